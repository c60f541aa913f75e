//! Taking over and handing back.

use super::{Error, Result, Screen};
use crate::desktop::Presence;
use crate::history::Entry;
use crate::lease::{Help, HumanHolds, Lease, Request};
use crate::os;

pub(super) const MAX_REASON: usize = 500;

impl Screen {
    /// Applies a request under the lease's lock, and returns the lease that then stands.
    pub(crate) fn change_lease(&self, request: &Request) -> Result<Lease> {
        if let Request::TakeOver { reason, .. } = request {
            check_reason(reason)?;
        }
        let locked = self.lease.lock()?;
        let before = locked.read();
        let Some(after) =
            before.after(request, os::unix_time()).map_err(|HumanHolds| Error::held(&before))?
        else {
            return Ok(before);
        };
        // Before the write, so that the next holder never finds a pasted password or a key held down.
        // In a sandbox, the anchor does this before it lets the new lease count.
        let remote = self.remote();
        if !before.agent_may_act() && remote.is_none() {
            match self.display().and_then(|display| Ok(display.tidy()?)) {
                Ok(()) | Err(Error::NotRunning) => {}
                // A broken screen must not trap the person in control of it.
                Err(error) => tracing::warn!("cannot clear the clipboard: {error}"),
            }
        }
        locked.write(&after)?;
        Help::withdraw_if_answered(&self.state, &after);
        let how = if matches!(request, Request::Release { .. }) { "forced" } else { "by the holder" };
        Entry::of_change(&before, &after, how).record(&self.state);
        drop(locked);
        // If it does not answer, the sandbox closes its gate by itself.
        if let Some(Err(error)) =
            remote.filter(|_| Presence::of(&self.state).published.is_some()).map(|remote| remote.ping())
        {
            tracing::warn!("cannot tell the sandbox of the lease: {error}");
        }
        Ok(after)
    }

    /// Runs something that the agent, or a bystander, may see only while no person has control.
    /// If the lease changes meanwhile, even there and back, the outcome is thrown away.
    pub(super) fn fenced<T>(&self, work: impl FnOnce(&Lease) -> Result<T>) -> Result<T> {
        let lease = self.lease.read();
        if !lease.agent_may_act() {
            return Err(Error::held(&lease));
        }
        let outcome = work(&lease);
        if self.lease.read() == lease { outcome } else { Err(Error::HumanHolds) }
    }
}

pub(super) fn check_reason(reason: &str) -> Result<()> {
    if reason.chars().count() > MAX_REASON { Err(Error::LongReason) } else { Ok(()) }
}
