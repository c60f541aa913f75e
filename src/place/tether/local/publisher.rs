//! What a tether puts in the state folder, for commands and for Hermes to read.

use std::time::{Duration, Instant};

use crate::guest::health::Component;
use crate::guest::keeper::Record;
use crate::guest::{Published, State};
use crate::os;
use crate::place::PlaceError;
use crate::place::sandbox::SandboxRecord;
use crate::place::tether::wire::Report;
use crate::state::history::{Entry, Event};
use crate::state::{ControlDir, Marker};

/// A sandbox may add this many entries to the history in a day, so it cannot crowd out the takeovers.
const MAX_EVENTS: usize = 100;
const MAX_REASON: usize = 200;

#[derive(PartialEq)]
enum Condition {
    Running { published: Published, has_gate: bool, hung: Option<Component> },
    Passing(State),
    Unreachable(String),
}

pub(super) struct Publisher {
    state: ControlDir,
    record: SandboxRecord,
    devtools_port: Option<u16>,
    last: Option<Condition>,
    has_run: bool,
    lost_at: Option<Instant>,
    events: usize,
    events_since: Instant,
}

impl Publisher {
    pub(super) fn new(state: ControlDir, record: SandboxRecord, devtools_port: Option<u16>) -> Self {
        Self {
            state,
            record,
            devtools_port,
            last: None,
            has_run: false,
            lost_at: None,
            events: 0,
            events_since: Instant::now(),
        }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.last, Some(Condition::Running { .. }))
    }

    pub(super) fn publish(&mut self, report: Report) -> os::Result<()> {
        if self.lost_at.take().is_some() {
            tracing::info!("reached {} again", self.record.sandbox);
        }
        if report.was_used {
            self.state.touch_activity();
        }
        if self.events_since.elapsed() >= Duration::from_hours(24) {
            (self.events, self.events_since) = (0, Instant::now());
        }
        let events = report
            .events
            .into_iter()
            .filter(|entry| matches!(entry.event, Event::Start | Event::Crash | Event::Hang | Event::Loss));
        for Entry { event, reason, restarts, .. } in events.take(MAX_EVENTS - self.events) {
            self.events += 1;
            let reason: String = os::quote(&reason).chars().take(MAX_REASON).collect();
            Entry { restarts, ..Entry::now(event, reason) }.record(&self.state);
        }
        let condition = match (report.state, Published::reported(report.variables)) {
            (State::Running, Some(published)) => {
                Condition::Running { published, has_gate: report.has_gate, hung: report.hung }
            }
            (state @ (State::Recovering | State::Stopping), _) => Condition::Passing(state),
            // A command holds the start lock, and is about to start the screen or has just stopped it.
            (State::Stopped, _) if self.has_run => Condition::Passing(State::Stopping),
            _ => Condition::Passing(State::Starting),
        };
        self.write(condition, &report.folder)
    }

    pub(super) fn publish_stopping(&mut self) {
        self.write(Condition::Passing(State::Stopping), "").ok();
    }

    /// Gives the time since the sandbox last answered.
    pub(super) fn publish_trouble(&mut self, error: &PlaceError) -> Duration {
        let condition = Condition::Unreachable(error.to_string());
        if self.last.as_ref() != Some(&condition) {
            tracing::warn!("{error}");
        }
        self.write(condition, "").ok();
        self.lost_at.get_or_insert_with(Instant::now).elapsed()
    }

    /// The marker and `env` stay whatever else is published: the screen is there until it is known to be gone.
    fn write(&mut self, condition: Condition, folder: &str) -> os::Result<()> {
        let is_missing =
            || self.is_running() && !(self.state.sandbox_marker().exists() && self.state.env().exists());
        if self.last.as_ref() == Some(&condition) && !is_missing() {
            return Ok(());
        }
        match &condition {
            Condition::Running { published, has_gate, hung } => {
                self.has_run = true;
                published.save(&self.state)?;
                let (display, profile) = (published.display.to_string(), self.record.profile.clone());
                Marker { display, dir: os::quote(folder), profile, ..self.record.sandbox.marker() }
                    .save(&self.state)?;
                Record::save_running(
                    &self.state,
                    None,
                    self.devtools_port.filter(|_| *has_gate),
                    None,
                    *hung,
                )?;
            }
            Condition::Passing(state) => Record::save(&self.state, *state, None)?,
            Condition::Unreachable(trouble) => Record::save_unreachable(&self.state, trouble.clone())?,
        }
        self.last = Some(condition);
        Ok(())
    }
}
