//! `tally.json`: a screen's running totals. The history forgets old events, and a counter must not.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ControlDir;
use crate::os::file;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Counters {
    pub(crate) takeovers: u64,
    /// Of the desktop or a part of it, after a crash.
    pub(crate) restarts: u64,
    /// How long the last start took.
    pub(crate) start_seconds: Option<f64>,
}

impl Counters {
    pub(crate) fn load(state: &ControlDir) -> Self {
        file::load_record(&state.counters_record()).unwrap_or_default()
    }

    /// What is being counted has happened already, so a failure here is only logged.
    pub(crate) fn update(state: &ControlDir, change: impl FnOnce(&mut Self)) {
        let path = state.counters_record();
        let updated = file::lock(&path.with_extension("lock"), Duration::from_secs(1)).and_then(|_turn| {
            let mut counters = Self::load(state);
            change(&mut counters);
            file::save_record(&path, &counters)
        });
        if let Err(error) = updated {
            tracing::warn!("{error}");
        }
    }
}
