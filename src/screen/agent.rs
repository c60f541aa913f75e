//! The agent's hold on a screen: it starts the screen where that is allowed, counts each use as
//! activity, and gives nothing while a person has control.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt as _;

use serde::{Deserialize, Serialize};

use super::act::Awake;
use super::{Error, Result, Screen, Status};
use crate::browser::Browser;
use crate::desktop::keeper::{Record, StopCause};
use crate::desktop::{self, Presence, lifecycle};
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
        Ok(self.binding(&self.wake()?))
    }

    /// Runs a program on the screen, and gives its status. On this host we become the program, so its
    /// signals and terminal are all its own.
    pub(crate) fn exec(&self, words: &[OsString]) -> Result<u8> {
        let awake = self.screen.fenced(|_| self.wake())?;
        let _in_use = desktop::mark_in_use(&self.screen.state)?;
        if let Some(remote) = awake.remote {
            return Ok(remote.exec(words)?);
        }
        let mut command = desktop::bound_command(words, self.binding(&awake));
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

    /// Makes sure that the screen runs. One that stopped for idleness or failed to start is always tried again, and
    /// one in a sandbox always starts.
    pub(super) fn wake(&self) -> Result<Awake<'_>> {
        let screen = &self.screen;
        let is_confined = || Result::Ok(Config::load_placement(screen.profile.home())? != Placement::Host);
        screen.reattach();
        let mut presence = lifecycle::settle(&screen.state)?;
        if presence.published.is_none() {
            let is_wanted = Record::load(&screen.state).is_some_and(|record| {
                matches!(record.last_stop().cause, StopCause::Idle | StopCause::StartFailed)
            });
            let is_allowed = self.auto_start || is_wanted || screen.is_in_sandbox() || is_confined()?;
            if !(is_allowed || Config::load(screen.profile.home())?.auto_start) {
                return Err(Error::Stopped);
            }
            screen.start(&|step| tracing::info!("{step}"))?;
            presence = Presence::of(&screen.state);
        }
        if presence.has_moved(&screen.state) {
            return Err(Error::Moved);
        }
        let awake = screen.awake(presence)?;
        if awake.remote.is_none() && is_confined()? {
            return Err(Error::Misplaced);
        }
        screen.state.touch_activity();
        Ok(awake)
    }

    fn binding(&self, awake: &Awake<'_>) -> BTreeMap<String, String> {
        let browser = awake.remote.is_none().then(|| Browser::find(self.screen.profile.home())).flatten();
        awake.published.binding_with(browser.as_ref())
    }
}
