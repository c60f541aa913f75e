//! Starting a keeper, and hearing from it whether the desktop came up.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::plan::START_LIMIT;
use crate::desktop::environment::{self, MARKER};
use crate::hermes::{Geometry, StateDir};
use crate::os::sys::{self, Spawn};
use crate::os::{self, Step, file};

/// The keeper's answer when all is well. Any other answer is the cause of a failure.
pub(super) const READY: &str = "ready";

/// The variable that carries the [`Orders`].
pub(super) const ORDERS: &str = "BOTSCREEN_ORDERS";

const LOG_TAIL: usize = 2000;

/// The settings that a keeper starts with. It cannot read them itself, since they may name
/// variables that are kept from it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Orders {
    pub(crate) profile: String,
    pub(crate) geometry: Geometry,
    pub(crate) idle_stop: Option<Duration>,
    pub(crate) devtools_port: u16,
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
        .env(ORDERS, file::encode_record(orders))
        .stdin(start_lock.try_clone().step("share", state.start_lock())?)
        .stdout(Stdio::piped())
        .stderr(super::log::start(state)?)
        .close_inherited_files();
    let mut child = command.spawn().step("start a keeper in", state.path())?;
    let mut answers = child.stdout.take().expect("stdout was piped");
    // The child is gone at once. Its detached fork is the keeper, and holds the other end of the pipe.
    child.wait().step("start a keeper in", state.path())?;

    let mut answer = String::new();
    if os::readable(&[answers.as_fd()], Some(Instant::now() + START_LIMIT + Duration::from_secs(5)))[0] {
        answers.read_to_string(&mut answer).step("hear from the keeper in", state.path())?;
    }
    let cause = match answer.as_str() {
        READY => return Ok(()),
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
