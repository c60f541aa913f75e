//! How much a client may take. The token's owner and each link draw on quotas of their own, so
//! nobody else can use up the owner's. It does no I/O, and time is an argument.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::os::lock;
use crate::state::share_link::ShareLink;

/// Open `/api/ws` connections.
pub(super) const CONNECTIONS: Limit = Limit { what: "connections", owner: 1024, link: 64, all_links: 1024 };
/// Viewers of one screen. A tether carries 64.
pub(super) const VIEWERS: Limit =
    Limit { what: "viewers of this screen", owner: 32, link: 16, all_links: 32 };
pub(super) const TICKETS: Limit =
    Limit { what: "open display tickets", owner: 4096, link: 64, all_links: 4096 };

const MAX_FAILURES: u32 = 600;
pub(super) const FAILURE_WINDOW: Duration = Duration::from_mins(1);

#[derive(Clone, Copy)]
pub(super) struct Limit {
    what: &'static str,
    owner: usize,
    link: usize,
    all_links: usize,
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
    Link(String),
    AllLinks,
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
        let Limit { what, owner, link: each, all_links } = self.limit;
        let (accounts, limits) = match link {
            None => (vec![Account::Owner], vec![owner]),
            Some(link) => {
                (vec![Account::Link(link.tag().to_owned()), Account::AllLinks], vec![each, all_links])
            }
        };
        let mut taken = lock(&self.taken);
        if let Some((_, limit)) =
            accounts.iter().zip(limits).find(|(account, limit)| taken.get(account) >= Some(limit))
        {
            return Err(Exhausted { what, limit });
        }
        for account in &accounts {
            *taken.entry(account.clone()).or_default() += 1;
        }
        Ok(Share { accounts, taken: Arc::clone(&self.taken) })
    }

    pub(super) fn in_use(&self) -> usize {
        let taken = lock(&self.taken);
        [Account::Owner, Account::AllLinks].iter().filter_map(|account| taken.get(account)).sum()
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
