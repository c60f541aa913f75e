//! What happened to a screen: a bounded log of starts, stops, crashes, hangs, losses, changes of holder and requests for help.
//! It has no field that could hold a keystroke.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{ControlDir, Counters, Help, journal};
use crate::lease::Lease;
use crate::os::{self, file};

/// A full file replaces the one before it, so the history takes at most twice this.
const MAX_FILE: u64 = 128 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Start,
    Stop,
    Crash,
    /// A part has stopped answering, and has been restarted.
    Hang,
    /// A limit has cost the bot a tab, a program or a download.
    Loss,
    Takeover,
    HandBack,
    /// The agent has asked for help.
    Request,
    /// That request has ended.
    Answer,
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
        let path = state.history();
        if let Err(error) = journal::append(&path, &file::encode_record(self), MAX_FILE, || older(&path)) {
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
    // If the lock cannot be had, whoever next reads the request puts its ending on record.
    if let Ok(_lock) = file::lock(&state.lease_lock(), std::time::Duration::from_millis(100)) {
        Help::update(state, after, |_| ()).ok();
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

/// When each hold of these viewers began, and when it ended if it has.
pub(crate) fn holds_of(state: &ControlDir, viewers: &[String]) -> os::Result<Vec<(f64, Option<f64>)>> {
    let mut changes = read(state)?;
    changes.retain(|entry| matches!(entry.event, Event::Takeover | Event::HandBack));
    let is_theirs = |entry: &Entry| {
        entry.event == Event::Takeover
            && entry.viewer_hash.as_ref().is_some_and(|hash| viewers.contains(hash))
    };
    let holds = changes.iter().enumerate().filter(|(_, entry)| is_theirs(entry));
    Ok(holds.map(|(place, entry)| (entry.time, changes.get(place + 1).map(|next| next.time))).collect())
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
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
