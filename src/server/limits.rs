//! How much a client may take. The token's owner, each link and each agent draw on quotas of their own, so
//! nobody else can use up the owner's. It does no I/O, and time is an argument.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::os::lock;
use crate::state::share_link::ShareLink;

/// Open `/api/ws` connections.
pub(super) const CONNECTIONS: Limit = Limit { what: "connections", owner: 1024, other: 64, all_others: 1024 };
/// Viewers of one screen. A tether carries 64.
pub(super) const VIEWERS: Limit =
    Limit { what: "viewers of this screen", owner: 32, other: 16, all_others: 32 };
pub(super) const TRANSFERS: Limit =
    Limit { what: "transfers of this bot's files", owner: 12, other: 4, all_others: 12 };
pub(super) const TICKETS: Limit = Limit { what: "open tickets", owner: 4096, other: 64, all_others: 4096 };

/// The agent's door has quotas of its own, on which the owner does not draw.
pub(super) const AGENT_CALLS: Limit = Limit { what: "calls at once", owner: 0, other: 16, all_others: 128 };
pub(super) const AGENT_SOCKETS: Limit =
    Limit { what: "DevTools connections", owner: 0, other: 16, all_others: 1024 };
pub(super) const AGENT_TRANSFERS: Limit =
    Limit { what: "transfers at once", owner: 0, other: 4, all_others: 64 };

const MAX_FAILURES: u32 = 600;
pub(super) const FAILURE_WINDOW: Duration = Duration::from_mins(1);

#[derive(Clone, Copy)]
pub(super) struct Limit {
    what: &'static str,
    owner: usize,
    /// For one link, or one agent.
    other: usize,
    all_others: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("too many {what}: the limit is {limit}")]
pub(super) struct Exhausted {
    what: &'static str,
    limit: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Account {
    Owner,
    Other(String),
    AllOthers,
}

type Counts = Arc<Mutex<HashMap<Account, usize>>>;

pub(super) struct Quota {
    limit: Limit,
    /// It has no entry of zero.
    taken: Counts,
}

/// One unit of a quota, which is given back when this is dropped.
pub(super) struct Share {
    accounts: Vec<Account>,
    taken: Counts,
}

impl Quota {
    pub(super) fn new(limit: Limit) -> Self {
        Self { limit, taken: Counts::default() }
    }

    /// With no link, it is for the owner.
    pub(super) fn take(&self, link: Option<&ShareLink>) -> Result<Share, Exhausted> {
        match link {
            None => self.draw_on(vec![Account::Owner], [self.limit.owner]),
            Some(link) => self.take_as(link.tag()),
        }
    }

    /// For the link or the agent that is known by this tag.
    pub(super) fn take_as(&self, tag: &str) -> Result<Share, Exhausted> {
        self.draw_on(
            vec![Account::Other(tag.to_owned()), Account::AllOthers],
            [self.limit.other, self.limit.all_others],
        )
    }

    fn draw_on(
        &self,
        accounts: Vec<Account>,
        limits: impl IntoIterator<Item = usize>,
    ) -> Result<Share, Exhausted> {
        let mut taken = lock(&self.taken);
        if let Some((_, limit)) =
            accounts.iter().zip(limits).find(|(account, limit)| taken.get(account) >= Some(limit))
        {
            return Err(Exhausted { what: self.limit.what, limit });
        }
        for account in &accounts {
            *taken.entry(account.clone()).or_default() += 1;
        }
        Ok(Share { accounts, taken: Arc::clone(&self.taken) })
    }

    pub(super) fn in_use(&self) -> usize {
        let taken = lock(&self.taken);
        [Account::Owner, Account::AllOthers].iter().filter_map(|account| taken.get(account)).sum()
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut taken = lock(&self.taken);
        for account in self.accounts.drain(..) {
            if let Some(count @ 2..) = taken.remove(&account) {
                taken.insert(account, count - 1);
            }
        }
    }
}

/// Counts wrong tokens and tickets. It is one count for all, since behind a proxy all share an address.
/// A right credential is never asked about it.
#[derive(Default)]
pub(super) struct Failures {
    window: Option<Instant>,
    count: u32,
}

impl Failures {
    pub(super) fn add(&mut self, now: Instant) -> Result<(), Exhausted> {
        if self.window.is_none_or(|begun| now - begun >= FAILURE_WINDOW) {
            *self = Self { window: Some(now), count: 0 };
        }
        self.count = self.count.saturating_add(1);
        if self.count == MAX_FAILURES + 1 {
            tracing::warn!("more than {MAX_FAILURES} logins have failed within a minute");
        }
        if self.count > MAX_FAILURES {
            return Err(Exhausted { what: "failed logins in a minute", limit: MAX_FAILURES as usize });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_forgotten_after_a_minute() {
        let (mut failures, now) = (Failures::default(), Instant::now());
        assert!((0..MAX_FAILURES).all(|_| failures.add(now).is_ok()));
        assert!(failures.add(now + Duration::from_secs(59)).is_err());
        assert!(failures.add(now + FAILURE_WINDOW).is_ok());
    }
}
