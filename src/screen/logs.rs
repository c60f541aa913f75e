//! Reading and following a screen's log.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use super::{Result, Screen};
use crate::os::watch::Watch;
use crate::os::{self, Step};

impl Screen {
    /// Copies the log to `output`. With `follow`, it goes on for good, across rotations and restarts.
    pub(crate) fn copy_log(&self, output: &mut impl Write, follow: bool) -> Result<()> {
        let path = self.state.log();
        let watch = if follow {
            self.state.create()?;
            let watch = Watch::new()?;
            watch.writes(self.state.path())?;
            Some(watch)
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
            os::readable(&[watch.as_fd()], None);
            watch.drain();
        }
    }
}
