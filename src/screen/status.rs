//! The state of a screen, in the shape of Hermes's Status object.

use serde::Serialize;

use super::budget::Budget;
use super::image::Outlook;
use super::{Error, Screen, install};
use crate::browser::Browser;
use crate::desktop::keeper::{Record, Stop};
use crate::desktop::{self, Census, Owner, Presence, State};
use crate::hermes::{Config, Placement, Terminal};
use crate::lease::{Help, Lease};
use crate::os::process::Process;
use crate::place::PlaceError;
use crate::place::docker::ImageSwitch;
use crate::tether::RemoteError;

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
    pub(crate) image_switch: Option<ImageSwitch>,
    pub(crate) lease: Lease,

    // The rest is not in Hermes's contract.
    pub(crate) state: State,
    blocker_kind: Option<BlockerKind>,
    pub(crate) last_stop: Option<Stop>,
    pub(crate) needs_you: Option<Help>,
}

/// What a `blocker` is about, for a client that offers the way out.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum BlockerKind {
    Memory,
    Placement,
    Sandbox,
    Config,
}

impl Status {
    fn block(&mut self, error: Option<Error>) {
        self.blocker_kind = error.as_ref().map(|error| match error {
            Error::LowMemory(_) => BlockerKind::Memory,
            Error::Placement(_) => BlockerKind::Placement,
            Error::Place(_) | Error::Remote(_) => BlockerKind::Sandbox,
            _ => BlockerKind::Config,
        });
        self.blocker = error.map(|error| error.to_string());
    }
}

impl Screen {
    /// Never fails, and starts no screen or container: a broken setting shows up as the `blocker`.
    pub(crate) fn status(&self) -> Status {
        self.reattach();
        let Presence { owner, state, published } = Presence::of(&self.state);
        let (lease, record) = (self.lease.read(), Record::load(&self.state));
        let loaded = Config::load(self.profile.home());
        let mut status = Status {
            profile: self.profile.name().to_owned(),
            profile_key: self.profile.key(),
            supported: true,
            installed: true,
            missing: Vec::new(),
            running: published.is_some(),
            pid: None,
            socket: None,
            display: published.map(|published| published.display.to_string()),
            geometry: loaded.as_ref().map(|config| config.geometry).unwrap_or_default().to_string(),
            install_command: None,
            browser: None,
            blocker: None,
            memory_available_mb: None,
            memory_limit_mb: None,
            placement: "gateway".to_owned(),
            image_switch: None,
            needs_you: Help::pending(&self.state, &lease),
            lease,
            blocker_kind: None,
            last_stop: None,
            state,
        };
        let placement = loaded.as_ref().map_or(&Placement::Host, |config| &config.placement);
        match self.whereabouts() {
            Some(whereabouts) => {
                let backend =
                    whereabouts.as_ref().map_or(placement.backend(), |found| Some(found.place.backend()));
                status.placement = format!("terminal:{}", backend.unwrap_or("unknown"));
                if owner.is_none() {
                    status.state = State::Unreachable;
                }
                let trouble = match owner {
                    Some(_) => record.and_then(|record| record.trouble),
                    None => Some("its tether does not start; see `botscreen logs`".to_owned()),
                };
                status.block(
                    whereabouts
                        .err()
                        .map(Error::from)
                        .or(trouble.map(|cause| RemoteError::Unreachable(cause).into())),
                );
                if status.running {
                    self.describe_sandbox(&mut status, placement);
                }
            }
            None if matches!(owner, None | Some(Owner::Tether(_))) && *placement != Placement::Host => {
                status.placement = format!("terminal:{}", placement.backend().unwrap_or_default());
                status.last_stop = record.map(Record::last_stop);
                self.describe_sandbox(&mut status, placement);
            }
            None => {
                status.last_stop = record.filter(|_| owner.is_none()).map(Record::last_stop);
                self.describe_host(&mut status, owner.as_ref(), loaded.map_err(Error::from));
            }
        }
        status
    }

    fn describe_host(&self, status: &mut Status, owner: Option<&Owner>, config: Result<Config, Error>) {
        let budget = Budget::now();
        status.missing = desktop::missing_programs();
        status.installed = status.missing.is_empty();
        status.pid = owner.and_then(Owner::process).map(Process::pid);
        status.socket = status.running.then(|| self.state.rfb_socket().display().to_string());
        status.browser =
            Browser::find(self.profile.home()).map(|browser| browser.executable.display().to_string());
        status.memory_available_mb = budget.memory.map(|memory| memory.available_mb);
        status.memory_limit_mb = budget.memory.map(|memory| memory.limit_mb);
        if !status.installed {
            status.install_command = install::Needs::of(&self.profile, None).command;
        } else if owner.is_none() {
            status.block(config.and_then(|config| Ok(budget.admits(&config)?)).err());
        }
    }

    /// As in Hermes, `installed` stays true, since nothing that we could install would help.
    fn describe_sandbox(&self, status: &mut Status, placement: &Placement) {
        let is_stopped = status.state == State::Stopped;
        match placement {
            Placement::Sandbox(Terminal::Docker(settings)) => {
                let Outlook { blocker, image_switch } = self.outlook(settings, is_stopped);
                if let Some(PlaceError::Missing { programs, .. }) = &blocker {
                    status.missing.clone_from(programs);
                }
                status.block(blocker.filter(|_| is_stopped).map(Error::from));
                status.image_switch = image_switch;
            }
            Placement::Refused(backend) if is_stopped => {
                status.block(Some(Error::Placement(backend.clone())));
            }
            _ => {}
        }
    }

    /// The memory of all the screen's processes, in bytes.
    pub(crate) fn memory(&self, census: &Census) -> Option<u64> {
        match self.remote() {
            Some(remote) => Presence::of(&self.state).published.and_then(|_| remote.memory()),
            None => census.memory(&self.state),
        }
    }
}
