//! `start`, `stop` and `release`.

use anyhow::{Context as _, anyhow};

use super::output::{self, say};
use super::reports;
use crate::lease::Request;
use crate::screen::{Error, Screen};

pub(super) fn start(screen: &Screen) -> anyhow::Result<()> {
    start_quietly(screen)?;
    Ok(say!("{}", reports::headline(&screen.status()))?)
}

pub(super) fn start_quietly(screen: &Screen) -> anyhow::Result<()> {
    output::while_spinning("Starting the desktop", || screen.start())
        .with_context(|| format!("cannot start screen {:?}", screen.profile.name()))
}

pub(super) fn stop(screen: &Screen, force: bool) -> anyhow::Result<()> {
    let name = screen.profile.name();
    let stopped =
        screen.stop(force).map_err(suggest_force).with_context(|| format!("cannot stop screen {name:?}"))?;
    Ok(say!("{name}: {}", if stopped { "stopped" } else { "was not running" })?)
}

pub(super) fn release(screen: &Screen, force: bool) -> anyhow::Result<()> {
    let name = screen.profile.name();
    let released = screen.change_lease(&Request::Release { force });
    released.map_err(suggest_force).with_context(|| format!("cannot release screen {name:?}"))?;
    Ok(say!("{name}: the bot has control")?)
}

fn suggest_force(error: Error) -> anyhow::Error {
    match error {
        Error::HumanHolds => anyhow!("{error}; ask them to hand back, or pass --force"),
        other => other.into(),
    }
}
