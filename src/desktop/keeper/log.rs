//! `launcher.log`: the keeper's stderr, with all that the desktop's programs print copied into it.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use crate::hermes::StateDir;
use crate::os::{self, Step, file};

/// A full log replaces the one before it, so the logs take about twice this.
const MAX_FILE: i64 = 512 * 1024;

/// The default size of a pipe, so that one read empties it.
const CHUNK: usize = 64 * 1024;

/// Begins an empty log, and keeps the present one as `launcher.log.1`.
pub(crate) fn start(state: &StateDir) -> os::Result<File> {
    if state.log().exists() {
        std::fs::rename(state.log(), state.log().with_added_extension("1")).step("rotate", state.log())?;
    }
    file::private().append(true).open(state.log()).step("create", state.log())
}

/// For a process whose stderr is the log.
pub(crate) fn rotate_if_full(state: &StateDir) {
    if nix::sys::stat::fstat(io::stderr()).is_ok_and(|log| log.st_size >= MAX_FILE) {
        let rotated = start(state).is_ok_and(|fresh| nix::unistd::dup2_stderr(fresh).is_ok());
        if rotated {
            tracing::info!("the lines before this one are in launcher.log.1");
        } else {
            nix::unistd::ftruncate(io::stderr(), 0).ok();
        }
    }
}

/// The pipe that programs print to. Given the file itself, they could grow it without bound.
pub(super) struct Log {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Log {
    pub(super) fn new() -> io::Result<Self> {
        io::pipe().map(|(reader, writer)| Self { reader, writer })
    }

    pub(super) fn inlet(&self) -> io::Result<PipeWriter> {
        self.writer.try_clone()
    }

    /// Copies what is waiting in the pipe, if anything, and rotates a full log.
    pub(super) fn pump(&mut self, state: &StateDir) {
        if os::is_readable(&self.reader) {
            let mut chunk = vec![0; CHUNK];
            let length = self.reader.read(&mut chunk).unwrap_or(0);
            // On a full disk the text is lost. The desktop must not stall for it.
            io::stderr().write_all(&chunk[..length]).ok();
        }
        rotate_if_full(state);
    }
}

impl AsFd for Log {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }
}
