//! The agent's actions, each under one lease.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::agent::Awake;
use super::{Agent, Error, Result};
use crate::desktop::x11::{Action, ActionError, Display, Outcome, Picture};
use crate::os::file;

/// How long to wait for another process's action to end.
const TURN_PATIENCE: Duration = Duration::from_mins(2);

/// How often a long action counts as use.
const TOUCH_PERIOD: Duration = Duration::from_millis(200);

impl Agent {
    /// A takeover, or `is_cancelled`, stops the action between two strokes.
    pub(crate) fn perform(&self, action: Action, is_cancelled: &dyn Fn() -> bool) -> Result<Outcome> {
        let screen = &self.screen;
        let outcome = screen.fenced(|lease| {
            let Awake { published, remote } = self.wake()?;
            // Keeps the input of two agent processes from interleaving.
            let _turn = action
                .is_input()
                .then(|| file::lock(&screen.state.input_lock(), TURN_PATIENCE))
                .transpose()?;

            let last_touch = Cell::new(Instant::now());
            // Input is sent under the lease's lock, so that none can land after a takeover has returned.
            let permit = || {
                if last_touch.get().elapsed() >= TOUCH_PERIOD {
                    last_touch.set(Instant::now());
                    screen.state.touch_activity();
                }
                let locked = screen.lease.lock()?;
                if locked.read() != *lease || is_cancelled() {
                    Err(ActionError::Interrupted)
                } else {
                    Ok(locked)
                }
            };
            // The turn may have been long in coming, and typing changes the keyboard before its first stroke.
            if screen.lease.read() != *lease {
                return Err(Error::HumanHolds);
            }
            Ok(match remote {
                Some(remote) => remote.perform(action, &permit)?,
                None => Display::connect(&screen.state, published.display)?.perform(action, &permit)?,
            })
        })?;
        screen.state.touch_activity();
        Ok(outcome)
    }

    pub(crate) fn screenshot(&self) -> Result<Picture> {
        match self.perform(Action::Screenshot, &|| false)? {
            Outcome::Picture(picture) => Ok(picture),
            _ => Err(crate::tether::RemoteError::Nonsense.into()),
        }
    }
}
