//! Actions on a screen, each under one lease: the agent's, and the text and keys that a person sends by RPC.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::{Agent, Error, Result, Screen};
use crate::desktop::x11::{Action, ActionError, Display, Outcome, Picture};
use crate::desktop::{Owner, Presence, Published};
use crate::lease::{Lease, ViewerId};
use crate::os::file;
use crate::tether::{Remote, RemoteError};

/// How long to wait for another process's action to end.
const TURN_PATIENCE: Duration = Duration::from_mins(2);

/// How often a long action counts as use.
const TOUCH_PERIOD: Duration = Duration::from_millis(200);

/// A running screen. Where it runs is settled here once: asked again after the screen had stopped, the
/// answer would be this host.
pub(super) struct Awake<'a> {
    pub(super) published: Published,
    pub(super) remote: Option<Remote<'a>>,
}

impl Screen {
    /// Acts for the person who has control. Their loss of it, or `is_cancelled`, stops the action between two strokes.
    pub(crate) fn perform_for(
        &self,
        viewer: &ViewerId,
        action: Action,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<()> {
        let lease = self.lease.read();
        if !lease.is_held_by(viewer) {
            return Err(Error::NotHolder);
        }
        let outcome = self.perform(&self.awake(Presence::of(&self.state))?, &lease, action, is_cancelled);
        outcome.map(drop).map_err(|error| if self.lease.read() == lease { error } else { Error::NotHolder })
    }

    pub(super) fn awake(&self, presence: Presence) -> Result<Awake<'_>> {
        let is_remote = matches!(presence.owner, Some(Owner::Tether(_))) || self.is_in_sandbox();
        Ok(Awake {
            published: presence.published.ok_or(Error::NotRunning)?,
            remote: is_remote.then_some(Remote(&self.state)),
        })
    }

    fn perform(
        &self,
        awake: &Awake<'_>,
        lease: &Lease,
        action: Action,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Outcome> {
        // Keeps the input of two processes from interleaving.
        let _turn =
            action.is_input().then(|| file::lock(&self.state.input_lock(), TURN_PATIENCE)).transpose()?;
        // The turn may have been long in coming, and typing changes the keyboard before its first stroke.
        if self.lease.read() != *lease || is_cancelled() {
            return Err(ActionError::Interrupted.into());
        }
        let last_touch = Cell::new(Instant::now());
        // Input is sent under the lease's lock, so that none can land after a takeover has returned.
        let permit = || {
            if last_touch.get().elapsed() >= TOUCH_PERIOD {
                last_touch.set(Instant::now());
                self.state.touch_activity();
            }
            let locked = self.lease.lock()?;
            if locked.read() != *lease || is_cancelled() { Err(ActionError::Interrupted) } else { Ok(locked) }
        };
        let outcome = match &awake.remote {
            Some(remote) => remote.perform(action, &permit)?,
            None => Display::connect(&self.state, awake.published.display)?.perform(action, &permit)?,
        };
        self.state.touch_activity();
        Ok(outcome)
    }
}

impl Agent {
    /// A takeover, or `is_cancelled`, stops the action between two strokes.
    pub(crate) fn perform(&self, action: Action, is_cancelled: &dyn Fn() -> bool) -> Result<Outcome> {
        self.screen.fenced(|lease| self.screen.perform(&self.wake()?, lease, action, is_cancelled))
    }

    pub(crate) fn screenshot(&self) -> Result<Picture> {
        match self.perform(Action::Screenshot, &|| false)? {
            Outcome::Picture(picture) => Ok(picture),
            _ => Err(RemoteError::Nonsense.into()),
        }
    }
}
