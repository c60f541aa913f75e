//! Tickets for the display socket, and for transfers of files: each is good for one use within 30 seconds. Time is an argument.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::limits::{self, Exhausted, Quota, Share};
use crate::os;
use crate::state::share_link::ShareLink;

const LIFETIME: Duration = Duration::from_secs(30);

pub(super) struct Tickets<T> {
    open: HashMap<String, (Instant, Share, T)>,
    quota: Quota,
}

impl<T> Default for Tickets<T> {
    fn default() -> Self {
        Self { open: HashMap::new(), quota: Quota::new(limits::TICKETS) }
    }
}

impl<T> Tickets<T> {
    pub(super) fn issue(
        &mut self,
        admission: T,
        link: Option<&ShareLink>,
        now: Instant,
    ) -> Result<String, Exhausted> {
        let share = self.quota.take(link).or_else(|_| {
            self.open.retain(|_, (expiry, ..)| *expiry > now);
            self.quota.take(link)
        })?;
        let ticket = os::random_text::<32>();
        self.open.insert(ticket.clone(), (now + LIFETIME, share, admission));
        Ok(ticket)
    }

    pub(super) fn redeem(&mut self, ticket: &str, now: Instant) -> Option<T> {
        self.open.remove(ticket).filter(|(expiry, ..)| *expiry > now).map(|(.., admission)| admission)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_and_for_thirty_seconds() {
        let (mut tickets, now) = (Tickets::default(), Instant::now());
        let (prompt, late) = (tickets.issue("a", None, now).unwrap(), tickets.issue("b", None, now).unwrap());
        assert_eq!(tickets.redeem(&prompt, now + Duration::from_secs(29)), Some("a"));
        assert_eq!(tickets.redeem(&prompt, now), None);
        assert_eq!(tickets.redeem(&late, now + Duration::from_secs(30)), None);
    }

    #[test]
    fn unused_tickets_are_limited_until_they_expire() {
        let (mut tickets, now) = (Tickets::default(), Instant::now());
        assert!((0..4096).all(|_| tickets.issue((), None, now).is_ok()));
        assert!(tickets.issue((), None, now).is_err());
        assert!(tickets.issue((), None, now + LIFETIME).is_ok());
    }
}
