//! `display.install`: it returns at once, and reports through events.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::caller::Caller;
use super::methods::NoParams;
use super::wire::Fault;
use crate::screen::install::{Attendance, Installer, Needs, Password, Privilege};
use crate::screen::{Screen, Status};
use crate::server::blocking;
use crate::server::screen_events::ScreenEvents;

/// Values of `code` that are not the installer's exit status.
const CANCELLED: i32 = -1;
const NO_SUDO: i32 = -2;
const INTERNAL: i32 = 1;

#[derive(Serialize)]
pub(super) struct Accepted {
    started: bool,
    command: String,
    profile_key: String,
}

pub(super) async fn needs(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Needs, Fault> {
    let novnc_dir = caller.app.settings.novnc_dir.clone();
    Ok(events.run(move |screen| Needs::of(&screen.profile, novnc_dir.as_deref())).await)
}

pub(super) async fn install(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    params: NoParams,
) -> Result<Accepted, Fault> {
    #[derive(Serialize)]
    struct Question {
        session_id: &'static str,
        profile_key: String,
    }
    #[derive(Serialize)]
    struct Done {
        profile_key: String,
        code: i32,
        status: Status,
    }
    let needs = needs(caller, events, params).await?;
    if needs.command.is_none() && events.run(Screen::status).await.placement != "gateway" {
        return Err(Fault::display(
            "this profile's screen belongs in a sandbox, so packages on this host would not help",
        ));
    }
    let installer = blocking(move || Installer::begin(&needs)).await.map_err(Fault::display)?;
    let profile_key = events.screen.profile.key();
    let accepted =
        Accepted { started: true, command: installer.command.clone(), profile_key: profile_key.clone() };

    let question = (installer.privilege == Privilege::SudoWithPassword).then(|| {
        caller.ask("display.install.sudo", Question { session_id: "", profile_key: profile_key.clone() })
    });
    let events = Arc::clone(events);
    tokio::spawn(async move {
        let code = run(&events, installer, question).await;
        let status = events.run(Screen::status).await;
        events.emit("display.install.done", &Done { profile_key, code, status });
    });
    Ok(accepted)
}

async fn run(
    events: &Arc<ScreenEvents>,
    installer: Installer,
    question: Option<impl Future<Output = Option<Value>>>,
) -> i32 {
    #[derive(Deserialize)]
    struct Answer {
        value: Password,
    }
    if installer.privilege == Privilege::None {
        log(events, &format!("There is no sudo here. Run this as root: {}", installer.command));
        return NO_SUDO;
    }
    let password = match question {
        None => None,
        Some(question) => match question.await.and_then(|answer| Answer::deserialize(answer).ok()) {
            Some(Answer { value }) if !value.is_empty() => Some(value),
            _ => return CANCELLED,
        },
    };
    log(events, &format!("$ {}", installer.command));
    let events = Arc::clone(events);
    blocking(move || {
        installer.run(Attendance::Detached(password), |line| log(&events, line)).unwrap_or_else(|error| {
            log(&events, &error.to_string());
            INTERNAL
        })
    })
    .await
}

fn log(events: &ScreenEvents, line: &str) {
    #[derive(Serialize)]
    struct Line<'a> {
        profile_key: String,
        line: &'a str,
    }
    events.emit("display.install.log", &Line { profile_key: events.screen.profile.key(), line });
}
