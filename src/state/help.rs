//! The agent's request for a person. It stands until the next hand-back.

use serde::{Deserialize, Serialize};

use super::ControlDir;
use crate::lease::{Epoch, Lease};
use crate::os::{self, file};

const REPEAT_SECONDS: f64 = 600.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Help {
    pub(crate) reason: String,
    /// Unix seconds.
    since: f64,
    /// The lease's epoch when the agent asked.
    epoch: Epoch,
    /// The notify command has failed.
    #[serde(default)]
    unsent: bool,
}

impl Help {
    /// Call it under the lease's lock.
    pub(crate) fn ask(state: &ControlDir, reason: &str, lease: &Lease) -> os::Result<()> {
        let help =
            Self { reason: reason.to_owned(), since: os::unix_time(), epoch: lease.epoch, unsent: false };
        file::save_record(&state.help_record(), &help)
    }

    /// Call it under the lease's lock.
    pub(crate) fn mark_unsent(state: &ControlDir, lease: &Lease) -> os::Result<()> {
        let Some(help) = Self::pending(state, lease) else { return Ok(()) };
        file::save_record(&state.help_record(), &Self { unsent: true, ..help })
    }

    /// Says whether asking for `reason` now would only repeat this request.
    pub(crate) fn is_like(&self, reason: &str) -> bool {
        !self.unsent && self.reason == reason && os::unix_time() - self.since < REPEAT_SECONDS
    }

    pub(crate) fn pending(state: &ControlDir, lease: &Lease) -> Option<Self> {
        file::load_record::<Self>(&state.help_record())
            .filter(|help| !(lease.agent_may_act() && lease.epoch > help.epoch))
    }

    /// Removes a request that this lease has answered, so that a later takeover does not revive it.
    pub(crate) fn withdraw_if_answered(state: &ControlDir, lease: &Lease) {
        if Self::pending(state, lease).is_none() {
            file::remove(&state.help_record());
        }
    }
}
