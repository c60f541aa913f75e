//! `launcher.log`: the keeper's stderr, with all that the desktop's programs print copied into it.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use crate::os::{self, Step, file, stdio};
use crate::state::ControlDir;

/// A full log replaces the one before it, so the logs take about twice this.
const MAX_FILE: u64 = 512 * 1024;

/// The default size of a pipe, so that one read empties it.
const CHUNK: usize = 64 * 1024;

/// Begins an empty log, and keeps the present one as `launcher.log.1`.
pub(crate) fn start(state: &ControlDir) -> os::Result<File> {
    if state.log().exists() {
        std::fs::rename(state.log(), state.log().with_added_extension("1")).step("rotate", state.log())?;
    }
    file::private().append(true).open(state.log()).step("create", state.log())
}

/// For a process whose stderr is the log.
pub(crate) fn rotate_if_full(state: &ControlDir) {
    let Ok(log) = stdio::stderr_file() else { return };
    if log.metadata().is_ok_and(|log| log.len() >= MAX_FILE) {
        if start(state).is_ok_and(|fresh| stdio::redirect_stderr(fresh).is_ok()) {
            tracing::info!("the lines before this one are in launcher.log.1");
        } else {
            log.set_len(0).ok();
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
    pub(super) fn pump(&mut self, state: &ControlDir) {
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
