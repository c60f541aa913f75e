//! The idle stop: it follows the use of a screen, its lease, and the limit in its profile's config. It also puts a
//! change of holder that Hermes has made into the history.

mod timer;

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use self::timer::Idle;
use super::keeper::{Stop, StopCause};
use crate::hermes::Config;
use crate::lease::{Epoch, Lease};
use crate::os::record_lock;
use crate::state::{ControlDir, Help, LeaseFile, history};

pub(crate) struct IdleWatch {
    state: ControlDir,
    idle: Idle,
    /// False where we would read another limit than our starter did, as through a symlinked state folder.
    follows_config: bool,
    /// The program of an `exec` was running at the last look.
    had_command: bool,
    /// The lease at the last look.
    lease: Lease,
}

impl IdleWatch {
    pub(crate) fn new(state: ControlDir, limit: Option<Duration>) -> Self {
        Self {
            idle: Idle::new(limit, Instant::now()),
            follows_config: Config::load_idle_stop(&state.home()).ok().is_none_or(|read| read == limit),
            had_command: false,
            lease: LeaseFile::new(state.clone()).follow(Epoch::default()),
            state,
        }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.idle.deadline()
    }

    pub(crate) fn handle_use(&mut self) {
        self.idle.handle_use(Instant::now());
    }

    /// `changed` says whether a file in the state folder or the home may have changed.
    pub(crate) fn handle_changes(&mut self, changed: impl Fn(&Path) -> bool) {
        if changed(&self.state.lease()) {
            self.look_at_lease();
        }
        if changed(&Config::file(&self.state.home())) || changed(Path::new(".env")) {
            self.look_at_limit();
        }
        if changed(&self.state.activity()) {
            self.look_at_activity();
        }
        if changed(&self.state.activity()) || changed(&self.state.exec_lock()) {
            self.look_at_commands();
        }
    }

    /// The idle stop, if it is due. A person in control, an open request for one, an attached viewer or a running `exec`
    /// counts as use.
    pub(crate) fn poll_stop(&mut self, has_viewer: impl FnOnce() -> bool) -> Option<Stop> {
        let is_due = |idle: &Idle| idle.deadline().is_some_and(|deadline| deadline <= Instant::now());
        if !is_due(&self.idle) {
            return None;
        }
        self.look_at_limit();
        self.look_at_activity();
        self.look_at_commands();
        let lease = LeaseFile::new(self.state.clone()).read();
        if !lease.agent_may_act() || Help::open(&self.state, &lease).is_some() || has_viewer() {
            self.handle_use();
        }
        let minutes = (self.idle.limit()?.as_secs_f64() / 60.0 * 1000.0).round() / 1000.0;
        let detail = format!("nobody used it for {minutes} min (bot_desktop.idle_stop_minutes)");
        is_due(&self.idle).then(|| Stop::new(StopCause::Idle, detail))
    }

    fn look_at_lease(&mut self) {
        let file = LeaseFile::new(self.state.clone());
        let now = file.follow(self.lease.epoch);
        let before = std::mem::replace(&mut self.lease, now);
        if before.holder != self.lease.holder {
            self.handle_use();
            if !file.is_our_change(&self.lease) {
                history::note_foreign_change(&self.state, &before, &self.lease);
            }
        }
    }

    fn look_at_limit(&mut self) {
        match self.follows_config.then(|| Config::load_idle_stop(&self.state.home())) {
            Some(Ok(limit)) => self.idle.handle_limit(limit, Instant::now()),
            Some(Err(error)) => tracing::warn!("keeping the old idle limit: {error}"),
            None => {}
        }
    }

    /// The end of a command counts as use too.
    fn look_at_commands(&mut self) {
        if std::mem::replace(&mut self.had_command, record_lock::holder(&self.state.exec_lock()).is_some())
            || self.had_command
        {
            self.handle_use();
        }
    }

    fn look_at_activity(&mut self) {
        if let Ok(stamp) = std::fs::metadata(self.state.activity()).and_then(|file| file.modified()) {
            self.idle.handle_stamp(stamp, SystemTime::now(), Instant::now());
        }
    }
}
