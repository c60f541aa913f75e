//! The tools `ask_for_help` and `wait_for_person`, and the words in which an agent learns how its request has ended. The
//! doc comments on parameters are what the model reads.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::results::{json, text};
use super::{Content, Context};
use crate::guest::CallError;
use crate::protocol::{HelpSent, Notification, Reply, Request};
use crate::screen::Result;
use crate::state::{Ending, Outcome, Reach};

/// In seconds. The second leaves a call the time to look at the page.
const USUAL_WAIT: f64 = 45.0;
const MAX_WAIT: f64 = 50.0;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Asking {
    /// What the person should do, in a sentence, such as "Sign in to GitHub; the page is open".
    #[serde(default)]
    reason: String,
    /// Take back your open request instead.
    #[serde(default)]
    withdraw: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Waiting {
    /// The seconds to wait: 45 if left out, and at most 50.
    #[serde(alias = "timeout")]
    timeout_s: Option<f64>,
}

pub(super) fn wait_time(seconds: Option<f64>) -> Duration {
    Duration::try_from_secs_f64(seconds.unwrap_or(USUAL_WAIT).min(MAX_WAIT)).unwrap_or_default()
}

pub(super) fn ask(context: &Context<'_>, Asking { reason, withdraw }: Asking) -> Result<Vec<Content>> {
    if withdraw {
        return context.call(Request::WithdrawHelp).map(|_| text("Your request is withdrawn."));
    }
    let is_hermes = context.agent.options.can_be_woken();
    let Reply::HelpSent(HelpSent { id, notification, link, reach }) =
        context.call(Request::AskForHelp { reason, is_hermes })?
    else {
        return Err(CallError::Nonsense.into());
    };
    // With a link, an agent that is walled off could take over from a person.
    let link = link.filter(|_| context.agent.options.files_url.is_none());
    let has_link = link.is_some() || matches!(notification, Notification::Sent | Notification::Repeated);
    let flaw = reach.flaw().filter(|_| has_link);
    let notified = match notification {
        Notification::None => " No notification is set up.",
        Notification::Repeated => "",
        Notification::Sent if flaw.is_some() => " A notification has gone out.",
        Notification::Sent => " They have been notified.",
        Notification::Failed if reach == Reach::NoServer => " The notification could not be sent.",
        Notification::Failed => " The notification could not be sent, and will be tried again.",
        Notification::OverLimit => {
            " They have had enough notifications for this hour, and were not sent another."
        }
    };
    let flaw = flaw
        .map(|flaw| format!(" But the link to your screen {flaw}, so tell the user that too."))
        .unwrap_or_default();
    let next = if is_hermes {
        "Tell the user what you need, and end your turn: you get a message when they have answered."
    } else {
        "Tell the user what you need, and call `wait_for_person`."
    };
    let link = link.map(|link| format!("\nGive the user this link, and never open it yourself: {link}"));
    Ok(text(format!(
        "Your screen now shows that you need a person ({id}).{notified}{flaw} {next}{}",
        link.unwrap_or_default()
    )))
}

pub(super) fn wait(context: &Context<'_>, &Waiting { timeout_s }: &Waiting) -> Result<Vec<Content>> {
    let agent = context.agent;
    Ok(json(&agent.screen.await_person(
        Some(wait_time(timeout_s)),
        agent.options.can_be_woken(),
        context.is_cancelled,
    )?))
}

pub(super) fn describe(Ending { outcome, note, .. }: &Ending) -> String {
    let meaning = match outcome {
        Outcome::Done => "The person has handed the screen back.",
        Outcome::Declined => "The person will not do it, so do not ask for the same again.",
        Outcome::Expired => "Nobody has come in time.",
        Outcome::Withdrawn => "It has been taken back.",
    };
    let note = note.as_deref().map(|note| format!(" Their note: {}", Value::from(note)));
    format!(
        "Your request for help has ended, with the outcome {}. {meaning}{}",
        outcome.word(),
        note.unwrap_or_default()
    )
}

/// For an agent whose turn has ended. It may go to another conversation than the one that has asked.
pub(crate) fn wake_up_message(reason: &str, ending: &Ending) -> String {
    let next = if ending.outcome == Outcome::Done {
        "Look at the page, and carry on with your task."
    } else {
        "Tell the user where that leaves your task."
    };
    format!("[botscreen] {}\nYou had asked: {}. {next}", describe(ending), Value::from(reason))
}
