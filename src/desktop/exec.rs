//! Running the agent's own programs on a screen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use rustix::process::{FlockType, fcntl_getlk};

use super::FOREIGN;
use crate::hermes::StateDir;
use crate::os::{self, Step, file};

/// A program and its arguments, with the `variables` of a screen in place of those of any other.
pub(crate) fn bound_command(words: &[OsString], variables: BTreeMap<String, String>) -> Command {
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1)).envs(variables);
    for name in FOREIGN {
        command.env_remove(name);
    }
    command
}

/// What a shell would print, and exit with, for a program that cannot be run.
pub(crate) fn exec_failure(command: &Command, error: &io::Error) -> (String, u8) {
    let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    (format!("botscreen: cannot run {}: {error}", command.get_program().display()), status)
}

/// Puts off the idle stop until the returned file is closed. A POSIX record lock stays with this process when it
/// becomes another program, and no child inherits it.
pub(crate) fn mark_in_use(state: &StateDir) -> os::Result<OwnedFd> {
    /// Scripts reuse the low ones.
    const LOWEST_DESCRIPTOR: i32 = 100;
    let path = state.exec_lock();
    // The first descriptor is closed before the lock is taken, since closing any would drop it.
    let opened = file::private().read(true).open(&path).step("open", &path)?;
    let lock = fcntl_dupfd_cloexec(opened, LOWEST_DESCRIPTOR).step("open", &path)?;
    fcntl_setfd(&lock, FdFlags::empty())
        .and_then(|()| fcntl_lock(&lock, FlockOperation::NonBlockingLockShared))
        .step("lock", path)?;
    state.touch_activity();
    Ok(lock)
}

pub(super) fn is_marked_in_use(state: &StateDir) -> bool {
    File::open(state.exec_lock()).is_ok_and(|lock| {
        fcntl_getlk(&lock, &FlockType::WriteLock.into()).is_ok_and(|holder| holder.is_some())
    })
}
