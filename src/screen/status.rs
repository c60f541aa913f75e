//! The state of a screen, in the shape of Hermes's Status object.

use serde::Serialize;

use super::{Screen, install};
use crate::guest::health::{Component, Message};
use crate::guest::keeper::{Record, Stop};
use crate::guest::{Presence, State};
use crate::hermes::Config;
use crate::lease::Lease;
use crate::place::sandbox::docker::ImageSwitch;
use crate::place::{self, Description, PlaceError};
use crate::state::{Help, Plea};

/// `docs/protocol.md` describes each field.
#[derive(Debug, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "it is a wire format")]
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
    pub(crate) unresponsive: Option<Hang>,
    pub(crate) confinement: Option<&'static str>,
    blocker_kind: Option<BlockerKind>,
    pub(crate) last_stop: Option<Stop>,
    pub(crate) needs_you: Option<Plea>,
    pub(crate) has_agent: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Hang {
    part: Component,
    pub(crate) detail: String,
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

impl BlockerKind {
    fn of(error: &PlaceError) -> Self {
        match error {
            PlaceError::LowMemory(_) => Self::Memory,
            PlaceError::Refused(_) => Self::Placement,
            PlaceError::Config(_) => Self::Config,
            _ => Self::Sandbox,
        }
    }
}

impl Screen {
    /// Starts no process, writes no file and never fails: a broken setting shows up as the `blocker`. It has the keeper look
    /// whether all parts answer, which a later status then shows.
    pub(crate) fn status(&self) -> Status {
        let (presence, lease, config) =
            (Presence::of(&self.state), self.lease.read(), Config::load(self.profile.home()));
        let geometry = config.as_ref().map(|config| config.geometry).unwrap_or_default().to_string();
        let Description {
            backend,
            is_detached,
            last_display,
            missing,
            needs_install,
            blocker,
            image_switch,
            pid,
            socket,
            browser,
            memory,
            confinement,
        } = place::describe(&self.profile, &presence, config);
        let record = Record::load(&self.state);
        let hung = record
            .as_ref()
            .and_then(|record| record.hung)
            .filter(|_| presence.state == State::Running && !is_detached);
        let state = if is_detached {
            State::Unreachable
        } else {
            hung.map_or(presence.state, |_| State::Unresponsive)
        };
        // A stopped screen has nobody to tell.
        Message::Look.send(&self.state).ok();
        Status {
            profile: self.profile.name().to_owned(),
            profile_key: self.profile.key(),
            supported: true,
            installed: !needs_install,
            missing,
            running: presence.published.is_some(),
            pid,
            display: presence.published.map(|published| published.display.to_string()).or(last_display),
            socket: socket.map(|path| path.display().to_string()),
            geometry,
            install_command: needs_install.then(|| install::Needs::of(&self.profile, None).command).flatten(),
            browser: browser.map(|path| path.display().to_string()),
            blocker_kind: blocker.as_ref().map(BlockerKind::of),
            blocker: blocker.map(|error| error.to_string()),
            memory_available_mb: memory.map(|memory| memory.available_mb),
            memory_limit_mb: memory.map(|memory| memory.limit_mb),
            confinement: backend.is_some().then_some("sandbox").or(confinement),
            placement: backend.map_or_else(|| "gateway".to_owned(), |backend| format!("terminal:{backend}")),
            image_switch,
            needs_you: Help::open(&self.state, &lease).map(|help| help.plea),
            has_agent: self.has_agent(),
            lease,
            unresponsive: hung.map(|part| Hang { part, detail: format!("{part} does not answer") }),
            last_stop: record.filter(|_| state == State::Stopped).map(Record::last_stop),
            state,
        }
    }
}
