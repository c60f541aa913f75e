//! Starting and stopping, and what that means for the lease.

use std::fs::File;

use super::{Error, Result, Screen};
use crate::guest::{Owner, lifecycle};
use crate::place::{self, Progress};
use crate::protocol::{Actor, Request};

impl Screen {
    /// Returns once the desktop is usable, and at once if it is already. Leaves the lease alone.
    pub(crate) fn start(&self, progress: Progress<'_>) -> Result<()> {
        Ok(place::start(&self.profile, progress)?)
    }

    /// Says whether there was a screen to stop. `force` ends a person's hold, even with no screen.
    pub(crate) fn stop(&self, force: bool) -> Result<bool> {
        if !self.state.path().exists() {
            return Ok(false);
        }
        self.stop_under(&self.lock()?, force)
    }

    /// Stops the screen for a machine that is going down. A hold stays, so that the agent does not come
    /// back to a login that is half done.
    pub(crate) fn shut_down(&self) -> Result<bool> {
        if matches!(Owner::find(&self.state), None | Some(Owner::Hidden)) {
            return Ok(false);
        }
        let _start_lock = self.lock()?;
        Ok(place::of(&self.profile).stop()?)
    }

    /// Gives up on a screen whose sandbox cannot be reached. Whatever runs there is left running.
    pub(crate) fn forget(&self) -> Result<()> {
        let _start_lock = self.lock()?;
        Ok(place::of(&self.profile).forget()?)
    }

    pub(super) fn stop_under(&self, _start_lock: &File, force: bool) -> Result<bool> {
        let place = place::of(&self.profile);
        if force {
            // A hold must not end for a stop that then cannot be made.
            place.check_reachable()?;
        }
        // A forced stop goes ahead even if the lease cannot be written, and says so afterwards.
        let released = match self.call(&Actor::Operator, Request::Release { force, note: String::new() }) {
            Err(error) if !force => return Err(error),
            outcome => outcome,
        };
        let was_running = place.stop()?;
        released.map(|_| was_running).map_err(|error| Error::StillHeld(Box::new(error)))
    }

    /// Takes `start.lock` for a screen that we can see.
    pub(super) fn lock(&self) -> Result<File> {
        let start_lock = lifecycle::lock(&self.state)?;
        if matches!(Owner::find(&self.state), Some(Owner::Hidden)) {
            Err(Error::OutOfReach)
        } else {
            Ok(start_lock)
        }
    }
}
