//! The agent's hold on a screen: it starts the screen where that is allowed, counts each use as
//! activity, and gives nothing while a person has control.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Error, Result, Screen, Status};
use crate::browser::Browser;
use crate::desktop::keeper::{Record, StopCause};
use crate::desktop::x11::{Display, Picture};
use crate::desktop::{Presence, Published, State};
use crate::hermes::Config;
use crate::lease::{Epoch, Lease};
use crate::os::file;

#[derive(Debug, Clone)]
pub(crate) struct Agent {
    pub(crate) screen: Screen,
    auto_start: bool,
}

/// The last lease under which an agent got a result. An agent's tools may run in a new process for
/// every turn, so this is on disk.
#[derive(Serialize, Deserialize)]
struct AgentRecord {
    seen: Epoch,
}

impl Agent {
    /// With `auto_start`, a stopped screen is started whatever the config says.
    pub(crate) fn new(screen: Screen, auto_start: bool) -> Self {
        Self { screen, auto_start }
    }

    /// The variables that bind a program to the screen. [`crate::desktop::FOREIGN`] must be unset too.
    pub(crate) fn variables(&self) -> Result<BTreeMap<String, String>> {
        let mut variables = self.wake()?.binding();
        for (name, path) in Browser::find(self.screen.profile.home()).iter().flat_map(Browser::variables) {
            variables.insert(name.to_owned(), path.display().to_string());
        }
        Ok(variables)
    }

    /// The same, for a program that is to run now.
    pub(crate) fn variables_for_a_run(&self) -> Result<BTreeMap<String, String>> {
        self.screen.fenced(|_| self.variables())
    }

    /// Starts nothing, and works during a takeover.
    pub(crate) fn status(&self) -> Status {
        self.note_use();
        self.screen.status()
    }

    /// Puts off the idle stop of a screen that is running.
    pub(crate) fn note_use(&self) {
        if self.screen.display_number().is_ok() {
            self.screen.state.touch_activity();
        }
    }

    pub(crate) fn screenshot(&self) -> Result<Picture> {
        self.on_display(|display, _| Ok(display.capture()?))
    }

    /// Says whether a person has had the screen since the lease `seen`, and brings `seen` up to date.
    pub(crate) fn missed_a_takeover(&self, seen: &mut Option<Epoch>) -> bool {
        let (record, lease) = (self.screen.state.agent_record(), self.screen.lease.read());
        let stored = file::load_record::<AgentRecord>(&record).map(|record| record.seen);
        let before = seen.or(stored).unwrap_or_default();
        if !lease.agent_may_act() {
            *seen = Some(before);
            return false;
        }
        *seen = Some(lease.epoch);
        if stored.unwrap_or_default() != lease.epoch {
            // Without the record, the next process only repeats the notice.
            file::save_record(&record, &AgentRecord { seen: lease.epoch }).ok();
        }
        before != lease.epoch
    }

    pub(super) fn on_display<T>(&self, work: impl FnOnce(&Display, &Lease) -> Result<T>) -> Result<T> {
        self.screen.fenced(|lease| work(&Display::connect(&self.screen.state, self.wake()?.display)?, lease))
    }

    /// Makes sure that the screen runs. One that stopped for idleness always comes back.
    pub(super) fn wake(&self) -> Result<Published> {
        let screen = &self.screen;
        if screen.settle()? == State::Running {
            screen.state.touch_activity();
        } else {
            let was_idle =
                Record::load(&screen.state).is_some_and(|record| record.last_stop().cause == StopCause::Idle);
            if !(self.auto_start || was_idle || Config::load(screen.profile.home())?.auto_start) {
                return Err(Error::Stopped);
            }
            screen.start()?;
        }
        Presence::of(&screen.state).published.ok_or(Error::NotRunning)
    }
}
