//! The remote side of a heartbeat: it takes in the lease, and tells how the screen is.

use std::fs::File;
use std::time::SystemTime;

use crate::guest::health::Message;
use crate::guest::keeper::Record;
use crate::guest::{Presence, Published, State};
use crate::os::{self, file};
use crate::place::tether::wire::{Heartbeat, Report};
use crate::state::history::{self, Entry};
use crate::state::{ControlDir, Mirror};

const HEARTBEATS_PER_LOOK: u64 = 3;

pub(super) struct Reporter {
    state: ControlDir,
    mirror: Mirror,
    /// The modification times of `activity` and of the history at the last report.
    stamps: [Option<SystemTime>; 2],
    /// The time of the last entry that was reported, or of our own start.
    told_until: f64,
    heartbeats: u64,
}

impl Reporter {
    pub(super) fn new(state: ControlDir) -> Self {
        Self {
            mirror: Mirror::new(state.clone()),
            stamps: stamps(&state),
            told_until: os::unix_time(),
            heartbeats: 0,
            state,
        }
    }

    pub(super) fn handle_heartbeat(
        &mut self,
        Heartbeat { term, has_open_help }: Heartbeat,
    ) -> os::Result<Report> {
        // The lock is looked at first: a start that ends between the two looks is then seen in one of them.
        let is_starting =
            File::open(self.state.start_lock()).is_ok_and(|lock| lock.try_lock_shared().is_err());
        let Presence { state, published, .. } = Presence::of(&self.state);
        self.mirror.write(term)?;
        match (has_open_help, self.state.help_mirror()) {
            (true, marker) if !marker.exists() => drop(file::replace(&marker, "")),
            (false, marker) => file::remove(&marker),
            _ => {}
        }

        let [activity, history] = std::mem::replace(&mut self.stamps, stamps(&self.state));
        let record = Record::load(&self.state);
        // Who needs the screen is known only on the host.
        self.heartbeats += 1;
        if self.heartbeats.is_multiple_of(HEARTBEATS_PER_LOOK) {
            Message::Look.send(&self.state).ok();
        }
        Ok(Report {
            state: if state == State::Stopped && is_starting { State::Starting } else { state },
            folder: self.state.path().to_string_lossy().into_owned(),
            variables: published.as_ref().map(Published::binding).unwrap_or_default(),
            has_gate: record.as_ref().is_some_and(|record| record.devtools_port.is_some()),
            hung: record.as_ref().and_then(|record| record.hung),
            stop: record.map(Record::last_stop),
            was_used: activity != self.stamps[0],
            events: if history == self.stamps[1] { Vec::new() } else { self.untold_events() },
        })
    }

    fn untold_events(&mut self) -> Vec<Entry> {
        let mut events = history::read(&self.state).unwrap_or_default();
        events.retain(|entry| entry.time > self.told_until);
        self.told_until = events.last().map_or(self.told_until, |entry| entry.time);
        events
    }
}

fn stamps(state: &ControlDir) -> [Option<SystemTime>; 2] {
    [state.activity(), state.history()].map(|path| path.metadata().and_then(|file| file.modified()).ok())
}
