//! Starting a detached copy of this program, and hearing from it whether it came up.

use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::os::fd::AsFd as _;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::sys::Spawn as _;

/// A daemon's answer when all is well. Any other answer is the cause of a failure.
pub(crate) const READY: &str = "ready";

/// Runs a command that calls [`detach`], and gives its [`answer`]. That is empty if it died or hangs.
pub(crate) fn spawn(command: &mut Command, timeout: Duration) -> io::Result<String> {
    let mut child = command.stdout(Stdio::piped()).close_inherited_files().spawn()?;
    let mut answers = child.stdout.take().expect("stdout was piped");
    // The child is gone at once. Its detached fork holds the other end of the pipe.
    child.wait()?;
    let mut answer = String::new();
    if super::readable(&[answers.as_fd()], Some(Instant::now() + timeout))[0] {
        answers.read_to_string(&mut answer)?;
    }
    Ok(answer)
}

/// Goes on in a fork that leads its own session and group. Call it before any thread is started.
pub(crate) fn detach() -> io::Result<()> {
    Ok(nix::unistd::daemon(true, true)?)
}

/// Tells the process that spawned us whether we came up, and closes its pipe and our stdin.
pub(crate) fn answer(text: &str) {
    // That process may have been killed, and then there is nobody to tell.
    io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()).ok();
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        nix::unistd::dup2_stdin(&null).and_then(|()| nix::unistd::dup2_stdout(&null)).ok();
    }
}
