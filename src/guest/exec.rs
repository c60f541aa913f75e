//! Running the agent's own programs on a screen.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt as _;
use std::process::Command;

use super::environment::EXEC_MARKER;
use super::{FOREIGN, Published};
use crate::os::{self, Step as _, record_lock};
use crate::state::ControlDir;

/// Becomes the program, so that its signals and terminal are all its own. If it cannot be run, this prints and
/// returns what a shell would.
pub(crate) fn become_program(state: &ControlDir, words: &[OsString]) -> os::Result<u8> {
    let published = Published::load(state).ok_or(io::ErrorKind::NotFound).step("read", state.env())?;
    let _in_use = mark_in_use(state)?;
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1)).envs(published.binding_with_browser(state));
    command.envs(state.identity().map(|identity| (EXEC_MARKER, identity)));
    for name in FOREIGN {
        command.env_remove(name);
    }
    let error = command.exec();
    eprintln!("botscreen: cannot run {}: {error}", command.get_program().display());
    Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// Puts off the idle stop until the returned file is closed, and lets a stop find this process.
pub(crate) fn mark_in_use(state: &ControlDir) -> os::Result<OwnedFd> {
    record_lock::shared_across_exec(&state.exec_lock()).inspect(|_| state.touch_activity())
}
