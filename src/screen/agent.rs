//! The agent's hold on a screen: it starts the screen where that is allowed, counts each use as
//! activity, and gives nothing while a person has control.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt as _;

use serde::{Deserialize, Serialize};

use super::{Error, Result, Screen, Status};
use crate::browser::Browser;
use crate::desktop::keeper::{Record, StopCause};
use crate::desktop::{self, Presence, Published, lifecycle};
use crate::hermes::{Config, Placement};
use crate::lease::Epoch;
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
        let published = self.wake()?;
        let browser = Browser::find(self.screen.profile.home()).filter(|_| !self.screen.is_in_sandbox());
        Ok(published.binding_with(browser.as_ref()))
    }

    /// Runs a program on the screen, and gives its status. On this host we become the program, so its
    /// signals and terminal are all its own.
    pub(crate) fn exec(&self, words: &[OsString]) -> Result<u8> {
        let variables = self.screen.fenced(|_| self.variables())?;
        if let Some(remote) = self.screen.remote() {
            return Ok(remote.exec(words)?);
        }
        let mut command = desktop::bound_command(words, variables);
        let error = command.exec();
        let (complaint, status) = desktop::exec_failure(&command, &error);
        eprintln!("{complaint}");
        Ok(status)
    }

    /// Starts nothing, and works during a takeover.
    pub(crate) fn status(&self) -> Status {
        self.note_use();
        self.screen.status()
    }

    /// Puts off the idle stop of a screen that is running.
    pub(crate) fn note_use(&self) {
        if Presence::of(&self.screen.state).published.is_some() {
            self.screen.state.touch_activity();
        }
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

    /// Makes sure that the screen runs. One that stopped for idleness always comes back, and one in a
    /// sandbox always starts.
    pub(super) fn wake(&self) -> Result<Published> {
        let screen = &self.screen;
        let config = Config::load(screen.profile.home());
        let is_confined = config.as_ref().is_ok_and(|config| config.placement != Placement::Host);
        screen.reattach();
        if let Some(published) = lifecycle::settle(&screen.state)?.published {
            if is_confined && !screen.is_in_sandbox() {
                return Err(Error::Misplaced);
            }
            screen.state.touch_activity();
            return Ok(published);
        }
        let was_idle =
            Record::load(&screen.state).is_some_and(|record| record.last_stop().cause == StopCause::Idle);
        if !(self.auto_start || was_idle || is_confined || screen.is_in_sandbox() || config?.auto_start) {
            return Err(Error::Stopped);
        }
        screen.start(&|step| tracing::info!("{step}"))?;
        Presence::of(&screen.state).published.ok_or(Error::NotRunning)
    }
}
