//! What a tether puts in the state folder, for commands and for Hermes to read.

use std::time::{Duration, Instant};

use crate::desktop::keeper::Record;
use crate::desktop::{Published, State};
use crate::hermes::{Marker, StateDir};
use crate::history::{Entry, Event};
use crate::os;
use crate::place::PlaceError;
use crate::tether::Whereabouts;
use crate::tether::wire::Report;

/// A sandbox may add this many entries to the history, so it cannot crowd out the takeovers.
const MAX_EVENTS: usize = 100;
const MAX_REASON: usize = 200;

#[derive(PartialEq)]
enum Notice {
    Running { published: Published, has_gate: bool },
    Passing(State),
    Unreachable(String),
}

pub(super) struct Notices {
    state: StateDir,
    whereabouts: Whereabouts,
    devtools_port: Option<u16>,
    last: Option<Notice>,
    has_run: bool,
    lost_at: Option<Instant>,
    events: usize,
}

impl Notices {
    pub(super) fn new(state: StateDir, whereabouts: Whereabouts, devtools_port: Option<u16>) -> Self {
        Self { state, whereabouts, devtools_port, last: None, has_run: false, lost_at: None, events: 0 }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.last, Some(Notice::Running { .. }))
    }

    pub(super) fn post(&mut self, report: Report) -> os::Result<()> {
        if self.lost_at.take().is_some() {
            tracing::info!("reached {} again", self.whereabouts.place);
        }
        if report.was_used {
            self.state.touch_activity();
        }
        let events =
            report.events.into_iter().filter(|entry| matches!(entry.event, Event::Start | Event::Crash));
        for Entry { event, reason, restarts, .. } in events.take(MAX_EVENTS - self.events) {
            self.events += 1;
            let reason: String = os::quote(&reason).chars().take(MAX_REASON).collect();
            Entry { restarts, ..Entry::now(event, reason) }.record(&self.state);
        }
        let notice = match (report.state, Published::reported(report.variables)) {
            (State::Running, Some(published)) => Notice::Running { published, has_gate: report.has_gate },
            (state @ (State::Recovering | State::Stopping), _) => Notice::Passing(state),
            // A command holds the start lock, and is about to start the screen or has just stopped it.
            (State::Stopped, _) if self.has_run => Notice::Passing(State::Stopping),
            _ => Notice::Passing(State::Starting),
        };
        self.put_up(notice, &report.folder)
    }

    pub(super) fn post_stopping(&mut self) {
        self.put_up(Notice::Passing(State::Stopping), "").ok();
    }

    /// Gives the time since the sandbox last answered.
    pub(super) fn post_trouble(&mut self, error: &PlaceError) -> Duration {
        let notice = Notice::Unreachable(error.to_string());
        if self.last.as_ref() != Some(&notice) {
            tracing::warn!("{error}");
        }
        self.put_up(notice, "").ok();
        self.lost_at.get_or_insert_with(Instant::now).elapsed()
    }

    /// The marker and `env` stay whatever else is posted: the screen is there until it is known to be gone.
    fn put_up(&mut self, notice: Notice, folder: &str) -> os::Result<()> {
        let is_missing =
            || self.is_running() && !(self.state.sandbox_marker().exists() && self.state.env().exists());
        if self.last.as_ref() == Some(&notice) && !is_missing() {
            return Ok(());
        }
        match &notice {
            Notice::Running { published, has_gate } => {
                self.has_run = true;
                published.save(&self.state)?;
                let (display, profile) = (published.display.to_string(), self.whereabouts.profile.clone());
                Marker { display, dir: os::quote(folder), profile, ..self.whereabouts.place.marker() }
                    .save(&self.state)?;
                Record::save_running(&self.state, None, self.devtools_port.filter(|_| *has_gate))?;
            }
            Notice::Passing(state) => Record::save(&self.state, *state, None)?,
            Notice::Unreachable(trouble) => Record::save_unreachable(&self.state, trouble.clone())?,
        }
        self.last = Some(notice);
        Ok(())
    }
}
