//! This process's standard streams.

use std::fs::File;
use std::io::{self, IsTerminal as _};
use std::os::fd::{AsFd, OwnedFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::termios::{FlushArg, tcflush};

/// The file behind stderr, to measure or truncate.
pub(crate) fn stderr_file() -> io::Result<File> {
    io::stderr().as_fd().try_clone_to_owned().map(File::from)
}

pub(crate) fn redirect_stderr(to: File) -> io::Result<()> {
    Ok(nix::unistd::dup2_stderr(to)?)
}

/// Makes a stream non-blocking, and gives a copy of its descriptor.
pub(crate) fn non_blocking(stream: impl AsFd) -> io::Result<OwnedFd> {
    fcntl(&stream, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    stream.as_fd().try_clone_to_owned()
}

/// Lets a pipe take as much as a socket does, so that its two ends take turns less often. It does nothing to any other file.
pub(crate) fn widen_pipe(pipe: impl AsFd) {
    fcntl(pipe, FcntlArg::F_SETPIPE_SZ(256 << 10)).ok();
}

/// False for a job in a terminal's background, which a read of stdin would stop.
pub(crate) fn may_read_stdin() -> bool {
    !io::stdin().is_terminal() || nix::unistd::tcgetpgrp(io::stdin()) == Ok(nix::unistd::getpgrp())
}

/// Drops what has been typed on the terminal and not yet read.
pub(crate) fn discard_typed_input() {
    tcflush(io::stdin(), FlushArg::TCIFLUSH).ok();
}
