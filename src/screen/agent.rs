//! What is particular to the agent's use of a screen: starting it where that is allowed, binding programs to it, and
//! knowing that a person has been there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Error, Result, Screen};
use crate::guest::browser::endpoint;
use crate::guest::keeper::{Record, StopCause};
use crate::guest::{Owner, Presence, Published, lifecycle};
use crate::hermes::Config;
use crate::lease::Epoch;
use crate::os::file;
use crate::place::{self, Place};
use crate::protocol::{Actor, Request};
use crate::state::history::{self, Entry, Event};
use crate::state::timeline::Kind;

/// The last lease under which an agent got a result. An agent's tools may run in a new process for
/// every turn, so this is on disk.
#[derive(Serialize, Deserialize)]
struct AgentRecord {
    seen: Epoch,
}

#[derive(Serialize, Deserialize)]
struct LossesRecord {
    told_until: f64,
}

impl Screen {
    /// The variables that bind a program to the screen. [`crate::guest::FOREIGN`] must be unset too.
    pub(crate) fn variables(&self) -> Result<BTreeMap<String, String>> {
        self.wake(false).map(|(place, published)| place.variables(&published))
    }

    /// Runs a program on the screen, and gives its status. It may replace this process.
    pub(crate) fn exec(&self, words: &[OsString]) -> Result<u8> {
        self.call(&Actor::Agent { auto_start: false }, Request::AdmitExec)?;
        // Its arguments may be typed text, and a mistake in quoting puts them in the first word.
        let first = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
        let path = first.split(|letter: char| letter.is_whitespace() || letter == '=').next();
        let program = path.and_then(|path| Path::new(path).file_name()).unwrap_or_default();
        self.note_action(Kind::Exec, &program.to_string_lossy());
        Ok(self.wake(false)?.0.exec(words)?)
    }

    /// The URL of the DevTools gate. Asking for it does not start the browser.
    pub(crate) fn browser_endpoint(&self) -> Result<String> {
        self.wake(false)?;
        self.gate_port().map(endpoint::url).ok_or(Error::NoGate)
    }

    /// Puts off the idle stop of a screen that is running.
    pub(crate) fn note_use(&self) {
        if Presence::of(&self.state).published.is_some() {
            self.state.touch_activity();
        }
    }

    /// Says whether a person has had the screen since the lease `seen`, and brings `seen` up to date.
    pub(crate) fn agent_missed_a_takeover(&self, seen: &mut Option<Epoch>) -> bool {
        let (record, lease) = (self.state.agent_record(), self.lease.read());
        let stored = file::load_record::<AgentRecord>(&record).map(|record| record.seen);
        let before = seen.or(stored).unwrap_or_default();
        if !lease.agent_may_act() {
            *seen = Some(before);
            return false;
        }
        *seen = Some(lease.epoch);
        if stored != Some(lease.epoch) {
            // Without the record, the next process only repeats the notice.
            file::save_record(&record, &AgentRecord { seen: lease.epoch }).ok();
        }
        before != lease.epoch
    }

    /// Says whether an agent has been set up for this bot, or has used it.
    pub(super) fn has_agent(&self) -> bool {
        let state = &self.state;
        [state.agent_record(), state.connect_record(), state.agent_tokens(), state.timeline()]
            .iter()
            .any(|path| path.exists())
    }

    /// The hangs and losses that no agent has been told of yet. They then count as told.
    pub(crate) fn take_losses(&self) -> Vec<String> {
        let (record, modified) = (self.state.losses_record(), |path: PathBuf| {
            path.metadata().and_then(|about| about.modified()).ok()
        });
        if !self.lease.read().agent_may_act() || modified(self.state.history()) < modified(record.clone()) {
            return Vec::new();
        }
        let told_until = file::load_record::<LossesRecord>(&record).map_or(0.0, |record| record.told_until);
        let entries = history::read(&self.state).unwrap_or_default();
        let Some(last) = entries.last() else { return Vec::new() };
        file::save_record(&record, &LossesRecord { told_until: last.time }).ok();
        let is_untold =
            |entry: &Entry| matches!(entry.event, Event::Hang | Event::Loss) && entry.time > told_until;
        entries.into_iter().filter(is_untold).map(|entry| entry.reason).collect()
    }

    /// Where the gate of a running screen listens.
    pub(super) fn gate_port(&self) -> Option<u16> {
        let keeper = Owner::find(&self.state).filter(|owner| !matches!(owner, Owner::Launcher(_)));
        keeper.and_then(|_| Record::load(&self.state)?.devtools_port)
    }

    /// Makes sure that the screen runs. One that stopped for idleness or failed to start is always tried again.
    pub(super) fn wake(&self, auto_start: bool) -> Result<(Box<dyn Place + '_>, Published)> {
        let mut place = self.attach();
        let mut presence = lifecycle::settle(&self.state)?;
        if presence.published.is_none() {
            let is_wanted = Record::load(&self.state).is_some_and(|record| {
                matches!(record.last_stop().cause, StopCause::Idle | StopCause::StartFailed)
            });
            if !(auto_start
                || is_wanted
                || place.starts_on_use()?
                || Config::load(self.profile.home())?.auto_start)
            {
                return Err(Error::Stopped);
            }
            self.start(&|step| tracing::info!("{step}"))?;
            presence = Presence::of(&self.state);
        }
        // Another command may have started the screen while we waited, and so moved it.
        place = place::of(&self.profile);
        if presence.has_moved(&self.state) {
            return Err(Error::Moved);
        }
        let published = presence.published.ok_or(Error::NotRunning)?;
        place.check_agent_belongs()?;
        self.state.touch_activity();
        Ok((place, published))
    }
}
