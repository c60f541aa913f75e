//! Taking over and handing back.

use super::{Result, Screen};
use crate::lease::{Change, HumanHolds, Lease};
use crate::os;
use crate::protocol::Refusal;
use crate::state::Help;
use crate::state::history::Entry;

impl Screen {
    /// Applies a change under the lease's lock, puts it in the history, and returns the lease that then stands.
    pub(super) fn change_lease(&self, change: &Change) -> Result<Lease> {
        let locked = self.lease.lock()?;
        let before = locked.read();
        let Some(after) =
            before.after(change, os::unix_time()).map_err(|HumanHolds| Refusal::of_hold(&before))?
        else {
            return Ok(before);
        };
        locked.write(&after)?;
        Help::withdraw_if_answered(&self.state, &after);
        let how = if matches!(change, Change::Release { .. }) { "forced" } else { "by the holder" };
        Entry::of_change(&before, &after, how).record(&self.state);
        drop(locked);
        self.await_guest();
        Ok(after)
    }
}
