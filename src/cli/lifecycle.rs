//! `start`, `stop`, `shutdown`, `release` and `image`.

use anyhow::{Context as _, anyhow, ensure};

use super::arguments::ImageCommand;
use super::output::{self, say};
use super::reports;
use crate::hermes::Root;
use crate::os::side_by_side;
use crate::protocol::{Actor, Refusal, Request};
use crate::screen::{Error, Screen};

pub(super) fn start(screen: &Screen, container: Option<&str>) -> anyhow::Result<()> {
    container.map(|name| screen.choose_container(name)).transpose()?;
    start_quietly(screen)?;
    Ok(say!("{}", reports::headline(&screen.status()))?)
}

pub(super) fn start_quietly(screen: &Screen) -> anyhow::Result<()> {
    output::while_spinning("Starting the desktop", |progress| screen.start(progress))
        .with_context(|| format!("cannot start screen {:?}", screen.profile.name()))
}

pub(super) fn stop(screen: &Screen, force: bool, forget: bool) -> anyhow::Result<()> {
    let name = screen.profile.name();
    let outcome = match screen.stop(force) {
        Ok(true) => Ok("stopped"),
        Ok(false) => Ok("was not running"),
        Err(error @ Error::Place(_)) if !forget => {
            Err(anyhow!("{error}\nIf the sandbox is gone for good, pass --forget."))
        }
        Err(Error::Place(_)) => {
            screen.forget().map(|()| "forgotten; it may still run in its sandbox").map_err(Into::into)
        }
        Err(error) => Err(suggest_force(error)),
    };
    Ok(say!("{name}: {}", outcome.with_context(|| format!("cannot stop screen {name:?}"))?)?)
}

/// Side by side, since the machine that is going down may not wait long.
pub(super) fn shut_down(root: &Root) -> anyhow::Result<()> {
    let mut profiles = root.profiles();
    // `HERMES_HOME` may name a home that is none of the root's.
    profiles.extend(root.select(None).ok().filter(|own| own.address().is_none()));
    let outcomes = side_by_side(&profiles, |profile| Screen::new(profile.clone()).shut_down());
    let mut failures = Vec::new();
    for (profile, outcome) in profiles.iter().zip(outcomes) {
        match outcome {
            Ok(true) => eprintln!("{}: stopped", profile.name()),
            Ok(false) => {}
            Err(error) => failures.push(format!("cannot stop screen {:?}: {error}", profile.name())),
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

pub(super) fn image(screen: &Screen, answer: ImageCommand) -> anyhow::Result<()> {
    let approve = answer == ImageCommand::Switch;
    let switch =
        output::while_spinning("Asking Docker", |progress| screen.answer_image_switch(approve, progress))?;
    let outcome = match (approve, switch.is_ours) {
        (false, _) => format!("keeping {}", switch.current_image),
        (true, true) => format!("switched to {}", switch.target_image),
        (true, false) => {
            format!(
                "set to {}; Hermes recreates the container when it next uses it (0.19.0 only once you have removed it)",
                switch.target_image
            )
        }
    };
    Ok(say!("{}: {}", screen.profile.name(), output::inert(&outcome))?)
}

pub(super) fn release(screen: &Screen, force: bool) -> anyhow::Result<()> {
    let name = screen.profile.name();
    let released = screen.call(&Actor::Operator, Request::Release { force, note: String::new() });
    released.map_err(suggest_force).with_context(|| format!("cannot release screen {name:?}"))?;
    say!("{name}: the bot has control")?;
    // There may be no server to do it.
    Ok(screen.run_handback_command()?)
}

fn suggest_force(error: Error) -> anyhow::Error {
    match error {
        Error::Refused(Refusal::HumanHolds) => anyhow!("{error}; ask them to hand back, or pass --force"),
        other => other.into(),
    }
}
