//! The state of a screen, in the shape of Hermes's Status object.

use serde::Serialize;

use super::budget::Budget;
use super::{Screen, install};
use crate::browser::Browser;
use crate::desktop::keeper::{Record, Stop};
use crate::desktop::{self, Owner, Presence, State, processes};
use crate::hermes::{Config, Placement};
use crate::lease::{Help, Lease};
use crate::os::process::Process;

/// `docs/protocol.md` describes each field.
#[derive(Debug, Serialize)]
pub(crate) struct Status {
    pub(crate) profile: String,
    profile_key: String,
    supported: bool,
    pub(crate) installed: bool,
    pub(crate) missing: Vec<&'static str>,
    pub(crate) running: bool,
    pub(crate) pid: Option<i32>,
    pub(crate) display: Option<String>,
    socket: Option<String>,
    pub(crate) geometry: String,
    pub(crate) install_command: Option<String>,
    pub(crate) browser: Option<String>,
    pub(crate) blocker: Option<String>,
    memory_available_mb: Option<u64>,
    memory_limit_mb: Option<u64>,
    pub(crate) placement: String,
    image_switch: (),
    pub(crate) lease: Lease,

    // The rest is not in Hermes's contract.
    pub(crate) state: State,
    pub(crate) last_stop: Option<Stop>,
    pub(crate) needs_you: Option<Help>,
}

impl Screen {
    /// Never fails and never starts anything: a broken setting shows up as the `blocker`.
    pub(crate) fn status(&self) -> Status {
        let Presence { owner, state, published } = Presence::of(&self.state);
        let missing = desktop::missing_programs();
        let budget = Budget::now();
        let lease = self.lease.read();
        let (config, blocker) = match Config::load(self.profile.home()) {
            Ok(config) => {
                let verdict = self
                    .check_marker()
                    .and_then(|()| Self::check_placement(&config))
                    .and_then(|()| Ok(budget.admits(&config)?));
                (config, verdict.err())
            }
            Err(error) => (Config::default(), Some(error.into())),
        };
        Status {
            profile: self.profile.name().to_owned(),
            profile_key: self.profile.key(),
            supported: true,
            installed: missing.is_empty(),
            running: published.is_some(),
            pid: owner.as_ref().and_then(Owner::process).map(Process::pid),
            socket: published.as_ref().map(|_| self.state.rfb_socket().display().to_string()),
            display: published.map(|published| published.display.to_string()),
            geometry: config.geometry.to_string(),
            install_command: (!missing.is_empty())
                .then(|| install::Needs::of(&self.profile, None).command)
                .flatten(),
            browser: Browser::find(self.profile.home())
                .map(|browser| browser.executable.display().to_string()),
            blocker: blocker.filter(|_| owner.is_none() && missing.is_empty()).map(|error| error.to_string()),
            memory_available_mb: budget.memory.map(|memory| memory.available_mb),
            memory_limit_mb: budget.memory.map(|memory| memory.limit_mb),
            placement: match config.placement {
                Placement::Sandbox(backend) if owner.is_none() => format!("terminal:{backend}"),
                _ => "gateway".to_owned(),
            },
            image_switch: (),
            needs_you: Help::pending(&self.state, &lease),
            lease,
            last_stop: owner.is_none().then(|| Record::load(&self.state)).flatten().map(Record::last_stop),
            missing,
            state,
        }
    }

    /// The memory of all the screen's processes, in MiB. It reads the whole process table.
    pub(crate) fn memory_mb(&self) -> Option<u64> {
        Some(processes::memory(&self.state, Owner::find(&self.state)?.process()?) >> 20)
    }
}
