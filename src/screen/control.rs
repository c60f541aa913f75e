//! Taking over and handing back.

use super::{Result, Screen};
use crate::lease::{Change, HumanHolds, Lease};
use crate::os;
use crate::protocol::Refusal;
use crate::state::history::Entry;
use crate::state::{Help, Outcome};

impl Screen {
    pub(super) fn refuse_during_hold(&self) -> Result<()> {
        let lease = self.lease.read();
        if lease.agent_may_act() { Ok(()) } else { Err(Refusal::of_hold(&lease).into()) }
    }

    /// Applies a change under the lease's lock, puts it in the history, and returns the lease that then stands. A
    /// hand-back ends any request for help with this outcome and note.
    pub(super) fn change_lease(&self, change: &Change, outcome: Outcome, note: &str) -> Result<Lease> {
        let locked = self.lease.lock()?;
        let before = locked.read();
        let Some(after) =
            before.after(change, os::unix_time()).map_err(|HumanHolds| Refusal::of_hold(&before))?
        else {
            return Ok(before);
        };
        locked.write(&after)?;
        let how = if matches!(change, Change::Release { .. }) { "forced" } else { "by the holder" };
        Entry::of_change(&before, &after, how).record(&self.state);
        let end = |help: &mut Option<Help>| {
            if let Some(help) = help.as_mut().filter(|help| help.ending.is_none() && after.agent_may_act()) {
                help.end(outcome, super::help::note(note), after.epoch, after.since);
            }
        };
        // The lease has changed whatever becomes of this, and without it the request counts as done.
        Help::update(&self.state, &before, end).unwrap_or_else(|error| tracing::warn!("{error}"));
        drop(locked);
        self.await_guest();
        Ok(after)
    }
}
