//! Starting a keeper, and hearing from it whether the desktop came up.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::plan::START_LIMIT;
use crate::browser;
use crate::desktop::environment::{self, MARKER};
use crate::hermes::{Geometry, StateDir};
use crate::os::{self, Step, daemon, file, sys};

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
    pub(crate) idle_stop: Option<Duration>,
    /// Zero takes any free port.
    pub(crate) devtools_port: u16,
    pub(crate) guest: Option<Guest>,
}

/// Set for a keeper in a sandbox. The lease and the idle stop are then the host's concern.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Guest {
    /// The state folder is temporary there, so the logins are kept elsewhere.
    pub(crate) browser_data: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error("{cause}{log}")]
    Failed { cause: String, log: String },
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// Returns once the desktop is usable.
///
/// The keeper shares `start_lock` until then, so the lock holds even if the caller is killed.
pub(crate) fn launch(state: &StateDir, orders: &Orders, start_lock: &File) -> Result<(), LaunchError> {
    // A new file, so that a copy made of hard links does not share the original's lock.
    file::remove(&state.keeper_lock());
    file::remove(&state.keeper_record());

    let mut command = sys::ourselves("keeper");
    command
        .current_dir(state.path())
        .env_clear()
        .envs(environment::inherited())
        .envs(os::variable("XDG_RUNTIME_DIR").map(|folder| ("XDG_RUNTIME_DIR", folder)))
        .envs(state.identity().map(|identity| (MARKER, identity)))
        .envs(orders.guest.as_ref().map(|guest| (browser::DATA, &guest.browser_data)))
        .env(ORDERS, file::encode_record(orders))
        .stdin(start_lock.try_clone().step("share", state.start_lock())?)
        .stderr(super::log::start(state)?);
    let answer = daemon::summon(&mut command, START_LIMIT + Duration::from_secs(5))
        .step("start a keeper in", state.path())?;
    let cause = match answer.as_str() {
        daemon::READY => return Ok(()),
        "" => "its keeper was killed or hangs".to_owned(),
        _ => answer,
    };
    Err(LaunchError::Failed { cause, log: log_tail(state) })
}

fn log_tail(state: &StateDir) -> String {
    let log = std::fs::read(state.log()).unwrap_or_default();
    match String::from_utf8_lossy(&log[log.len().saturating_sub(LOG_TAIL)..]).trim() {
        "" => String::new(),
        tail => format!("\nThe end of {}:\n{tail}", state.log().display()),
    }
}
