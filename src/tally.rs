//! `tally.json`: a screen's running totals. The history forgets old events, and a counter must not.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::hermes::StateDir;
use crate::os::file;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    pub(crate) takeovers: u64,
    /// Of the desktop or a part of it, after a crash.
    pub(crate) restarts: u64,
    /// How long the last start took.
    pub(crate) start_seconds: Option<f64>,
}

impl Tally {
    pub(crate) fn load(state: &StateDir) -> Self {
        file::load_record(&state.tally_record()).unwrap_or_default()
    }

    /// What is being counted has happened already, so a failure here is only logged.
    pub(crate) fn update(state: &StateDir, change: impl FnOnce(&mut Self)) {
        let path = state.tally_record();
        let updated = file::lock(&path.with_extension("lock"), Duration::from_secs(1)).and_then(|_turn| {
            let mut tally = Self::load(state);
            change(&mut tally);
            file::save_record(&path, &tally)
        });
        if let Err(error) = updated {
            tracing::warn!("{error}");
        }
    }
}
