//! What happened to a screen: a bounded log of starts, stops, crashes and changes of holder.
//! It has no field that could hold a keystroke.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{ControlDir, Counters, Help};
use crate::lease::Lease;
use crate::os::{self, Step, file};

/// A full file replaces the one before it, so the history takes at most twice this.
const MAX_FILE: u64 = 128 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Start,
    Stop,
    Crash,
    Takeover,
    HandBack,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Unix seconds.
    pub(crate) time: f64,
    pub(crate) event: Event,
    pub(crate) viewer_hash: Option<String>,
    pub(crate) reason: String,
    /// Set on a crash after which the keeper starts again what has crashed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) restarts: bool,
}

impl Entry {
    pub(crate) fn now(event: Event, reason: impl Into<String>) -> Self {
        Self { time: os::unix_time(), event, viewer_hash: None, reason: reason.into(), restarts: false }
    }

    /// A change of holder. It names the person who took over, or the one whose hold ended.
    pub(crate) fn of_change(before: &Lease, after: &Lease, hand_back_reason: &str) -> Self {
        if after.agent_may_act() {
            Self { viewer_hash: before.viewer_hash(), ..Self::now(Event::HandBack, hand_back_reason) }
        } else {
            Self { viewer_hash: after.viewer_hash(), ..Self::now(Event::Takeover, &after.reason) }
        }
    }

    /// What is being recorded has happened already, so a failure here is only logged.
    pub(crate) fn record(&self, state: &ControlDir) {
        if let Err(error) = append(&state.history(), &file::encode_record(self)) {
            tracing::warn!("{error}");
        }
        if self.event == Event::Takeover {
            Counters::update(state, |counters| counters.takeovers += 1);
        } else if self.restarts {
            Counters::update(state, |counters| counters.restarts += 1);
        }
    }
}

/// Does for a change of holder that another program has made what our own changes do themselves.
pub(crate) fn note_foreign_change(state: &ControlDir, before: &Lease, after: &Lease) {
    Entry::of_change(before, after, "by another program").record(state);
    if after.agent_may_act() {
        Help::withdraw_if_answered(state, after);
    }
}

/// Oldest first.
pub(crate) fn read(state: &ControlDir) -> os::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in [older(&state.history()), state.history()] {
        let text = file::read_text(&path, 2 * MAX_FILE)?.unwrap_or_default();
        entries.extend(text.lines().filter_map(file::decode_record::<Entry>));
    }
    Ok(entries)
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

fn append(path: &Path, line: &str) -> os::Result<()> {
    let mut log = file::private().append(true).open(path).step("open", path)?;
    log.lock().step("lock", path)?;
    let length = log.metadata().step("measure", path)?.len();
    if let Err(error) = log.write_all(line.as_bytes()) {
        // Half a line, as a full disk leaves, would spoil the next entry too.
        log.set_len(length).step("repair", path)?;
        return Err(error).step("write", path);
    }
    // Measured by name: another writer may have moved the file while we waited for the lock.
    if std::fs::metadata(path).is_ok_and(|current| current.len() >= MAX_FILE) {
        std::fs::rename(path, older(path)).step("rotate", path)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_entries_make_way_and_the_rest_stay_in_order() {
        let home = tempfile::tempdir().unwrap();
        let state = ControlDir::in_home(home.path());
        state.create().unwrap();
        for number in 0..5000 {
            Entry::now(Event::Start, number.to_string()).record(&state);
        }
        let kept: Vec<usize> =
            read(&state).unwrap().iter().map(|entry| entry.reason.parse().unwrap()).collect();
        assert!((1000..3000).contains(&kept.len()), "{} entries", kept.len());
        assert!(kept.iter().copied().eq(5000 - kept.len()..5000));
    }
}
