//! What `status` reports of a screen's place. Finding it out starts no process and writes no file.

use std::path::PathBuf;

use super::budget::Budget;
use super::sandbox::SandboxRecord;
use super::sandbox::docker::{self, ImageSwitch};
use super::{PlaceError, is_tethered};
use crate::guest::browser::Browser;
use crate::guest::confine::Method;
use crate::guest::keeper::Record;
use crate::guest::{self, Owner, Presence, State};
use crate::hermes::{Config, ConfigError, Placement, Profile, Terminal};
use crate::os;
use crate::os::memory::Memory;
use crate::os::process::Process;
use crate::state::{ControlDir, Marker};

#[derive(Default)]
pub(crate) struct Description {
    /// The sandbox's name in `terminal.backend`. Unset for the host.
    pub(crate) backend: Option<String>,
    /// The screen is on record in a sandbox, and has no tether.
    pub(crate) is_detached: bool,
    /// The display that a detached screen had when it was last seen.
    pub(crate) last_display: Option<String>,
    pub(crate) missing: Vec<&'static str>,
    /// Says whether installing packages on this host would help.
    pub(crate) needs_install: bool,
    /// Why the screen cannot be started or reached.
    pub(crate) blocker: Option<PlaceError>,
    pub(crate) image_switch: Option<ImageSwitch>,
    // The rest is known only on the host.
    pub(crate) pid: Option<i32>,
    pub(crate) socket: Option<PathBuf>,
    pub(crate) browser: Option<PathBuf>,
    pub(crate) memory: Option<Memory>,
    /// It is known only of a screen that runs.
    pub(crate) confinement: Option<&'static str>,
}

pub(crate) fn describe(
    profile: &Profile,
    presence: &Presence,
    config: Result<Config, ConfigError>,
) -> Description {
    let state = ControlDir::of(profile);
    let placement = config.as_ref().map_or(&Placement::Host, |config| &config.placement);
    let mut description = Description::default();
    if is_tethered(profile) {
        let record = SandboxRecord::of(profile).transpose();
        let backend = record.as_ref().ok().and_then(|record| Some(record.as_ref()?.sandbox.backend()));
        description.backend = Some(backend.or(placement.backend()).unwrap_or("unknown").to_owned());
        let trouble = if presence.owner.is_some() {
            Record::load(&state).and_then(|record| record.trouble)
        } else {
            description.is_detached = true;
            description.last_display = Marker::load(&state).map(|marker| os::quote(&marker.display));
            Some("botscreen is not attached to its sandbox; `botscreen start` or any use of the screen attaches".to_owned())
        };
        description.blocker = record.err().or(trouble.map(PlaceError::Disconnected));
        if presence.published.is_none() {
            return description;
        }
    } else if presence.owner.is_some() || *placement == Placement::Host {
        return of_host(profile, presence, config);
    }
    description.backend = description.backend.or(placement.backend().map(str::to_owned));
    let is_stopped = presence.state == State::Stopped;
    match placement {
        Placement::Sandbox(Terminal::Docker(settings)) => {
            let (blocker, image_switch) = docker::outlook(profile, settings, is_stopped);
            if let Some(PlaceError::Missing { programs, .. }) = &blocker {
                description.missing.clone_from(programs);
            }
            (description.blocker, description.image_switch) = (blocker.filter(|_| is_stopped), image_switch);
        }
        Placement::Refused(backend) if is_stopped => {
            description.blocker = Some(PlaceError::Refused(backend.clone()));
        }
        _ => {}
    }
    description
}

fn of_host(profile: &Profile, presence: &Presence, config: Result<Config, ConfigError>) -> Description {
    let (budget, missing) = (Budget::now(), guest::missing_programs());
    let could_start = missing.is_empty() && presence.owner.is_none();
    let obstacle = config.map_err(PlaceError::from).and_then(|config| Ok(budget.admits(&config)?)).err();
    Description {
        needs_install: !missing.is_empty(),
        missing,
        blocker: obstacle.filter(|_| could_start),
        pid: presence.owner.as_ref().and_then(Owner::process).map(Process::pid),
        socket: presence.published.is_some().then(|| ControlDir::of(profile).rfb_socket()),
        browser: Browser::find(profile.home()).map(|browser| browser.executable),
        memory: budget.memory,
        confinement: presence.published.is_some().then(|| {
            Record::load(&ControlDir::of(profile))
                .and_then(|record| record.confinement)
                .map_or("none", Method::name)
        }),
        ..Description::default()
    }
}
