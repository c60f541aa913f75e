//! A screen's log.

use std::io::Write;

use super::{Result, Screen};
use crate::desktop::{self, Presence, State};

impl Screen {
    /// Copies the log to `output`. With `follow`, it goes on for good, across rotations and restarts.
    ///
    /// For a screen in a sandbox it is the desktop's log while that can be had, and otherwise the tether's.
    pub(crate) fn copy_log(&self, output: &mut impl Write, follow: bool) -> Result<()> {
        self.reattach();
        match self
            .remote()
            .filter(|_| !matches!(Presence::of(&self.state).state, State::Stopped | State::Unreachable))
        {
            Some(remote) => Ok(remote.copy_log(output, follow)?),
            None => Ok(desktop::copy_log(&self.state, output, follow, None)?),
        }
    }
}
