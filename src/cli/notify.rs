//! `notify test`.

use std::process::ExitCode;

use super::arguments::Format;
use super::output::{self, printable, say};
use crate::screen::{Attempt, Screen};

pub(super) fn test(screen: &Screen, format: Format) -> anyhow::Result<ExitCode> {
    let trial = screen.test_notifications()?;
    if format.json {
        output::json(&trial)?;
    } else {
        for Attempt { setting, error } in &trial.attempts {
            say!("{setting}: {}", printable(error.as_deref().unwrap_or("sent")))?;
        }
        trial.reach.flaw().inspect(|flaw| eprintln!("The link {flaw}; see `botscreen doctor`."));
    }
    Ok(if trial.attempts.iter().all(|attempt| attempt.error.is_none()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
