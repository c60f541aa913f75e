//! Reading and following a screen's log.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;

use crate::os::watch::Watch;
use crate::os::{self, Step};
use crate::state::ControlDir;

/// Copies the log to `output`. With `follow`, it goes on across rotations and restarts, for good or
/// until `hang_up` can be read.
pub(crate) fn copy_log(
    state: &ControlDir,
    output: &mut impl Write,
    follow: bool,
    hang_up: Option<BorrowedFd<'_>>,
) -> os::Result<()> {
    let path = state.log();
    let watch = if follow {
        state.create()?;
        Some(Watch::writes(state.path())?)
    } else {
        None
    };
    let inode = |log: &File| log.metadata().ok().map(|metadata| metadata.ino());
    let mut current: Option<File> = None;
    loop {
        let newest = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.step("open", &path)?),
        };
        let successor = newest.filter(|newest| current.as_ref().and_then(inode) != inode(newest));
        // A log that was rotated away is read to its end before the one that follows it.
        for mut log in current.iter().chain(&successor) {
            io::copy(&mut log, output).and_then(|_| output.flush()).step("copy", &path)?;
        }
        current = successor.or(current);
        let Some(watch) = &watch else { return Ok(()) };
        let fds: Vec<_> = std::iter::once(watch.as_fd()).chain(hang_up).collect();
        if os::readable(&fds, None).get(1) == Some(&true) {
            return Ok(());
        }
        watch.drain();
    }
}
