//! Starting a keeper, and hearing from it whether the desktop came up.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::plan::START_LIMIT;
use crate::guest::confine::Confinement;
use crate::guest::environment::{self, MARKER};
use crate::guest::{State, browser};
use crate::hermes::{DesktopSettings, Geometry, Proxies};
use crate::os::{self, Step, daemon, file, sys};
use crate::state::ControlDir;

/// The variable that carries the [`Orders`].
pub(super) const ORDERS: &str = "BOTSCREEN_ORDERS";

const LOG_TAIL: usize = 2000;

/// The settings that a keeper starts with. It cannot read them itself, since they may name
/// variables that are kept from it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Orders {
    pub(crate) profile: String,
    pub(crate) geometry: Geometry,
    pub(crate) webgl: bool,
    pub(crate) extensions: Vec<PathBuf>,
    /// Unset in a sandbox, and where the user has turned it off.
    pub(crate) confinement: Option<Confinement>,
    /// Zero takes any free port.
    pub(crate) devtools_port: u16,
    /// Unset if another process runs the idle stop.
    pub(crate) idle_stop: Option<IdleStop>,
    /// Where the browser keeps its logins, if not in the state folder.
    pub(crate) browser_data: Option<PathBuf>,
    /// Keeps the state folder's path out of command lines.
    pub(crate) hides_folder: bool,
    /// Whether `launcher.pid` has the keeper's start time after its pid.
    pub(crate) records_start_time: bool,
    pub(crate) settings: DesktopSettings,
    /// They go in a file that the keeper removes, since its environment stays readable.
    #[serde(skip)]
    pub(crate) proxies: Option<Proxies>,
    /// Where the keeper may make a cgroup of its own.
    pub(crate) cgroup: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct IdleStop {
    /// Unset for never.
    pub(crate) after: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error("{cause}{log}")]
    Failed { cause: String, log: String },
    #[error("it is still {0}; see `botscreen logs`")]
    Unsettled(State),
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// Returns once the desktop is usable.
///
/// The keeper shares `start_lock` until then, so the lock holds even if the caller is killed.
pub(crate) fn launch(state: &ControlDir, orders: &Orders, start_lock: &File) -> Result<(), LaunchError> {
    // A new file, so that a copy made of hard links does not share the original's lock.
    file::remove(&state.keeper_lock());
    file::remove(&state.keeper_record());
    orders.proxies.as_ref().map(|proxies| file::save_record(&state.proxy_record(), proxies)).transpose()?;

    let mut command = sys::ourselves("keeper");
    command
        .current_dir(state.path())
        .env_clear()
        .envs(environment::inherited())
        .envs(os::variable("XDG_RUNTIME_DIR").map(|folder| ("XDG_RUNTIME_DIR", folder)))
        .envs(state.identity().map(|identity| (MARKER, identity)))
        .envs(orders.browser_data.as_ref().map(|data| (browser::DATA, data)))
        .env(ORDERS, file::encode_record(orders))
        .stdin(start_lock.try_clone().step("share", state.start_lock())?)
        .stderr(super::log::start(state)?);
    let answer = daemon::spawn(&mut command, START_LIMIT + Duration::from_secs(5))
        .step("start a keeper in", state.path())?;
    let cause = match answer.as_str() {
        daemon::READY => return Ok(()),
        "" => "its keeper was killed or hangs".to_owned(),
        _ => answer,
    };
    Err(LaunchError::Failed { cause, log: log_tail(state) })
}

fn log_tail(state: &ControlDir) -> String {
    let log = std::fs::read(state.log()).unwrap_or_default();
    match String::from_utf8_lossy(&log[log.len().saturating_sub(LOG_TAIL)..]).trim() {
        "" => String::new(),
        tail => format!("\nThe end of {}:\n{tail}", state.log().display()),
    }
}
