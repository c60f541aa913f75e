//! Tickets for the display socket: each is good for one use within 30 seconds. Time is an argument.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::os;

const LIFETIME: Duration = Duration::from_secs(30);
const MAX_OPEN: usize = 4096;

#[derive(Debug, thiserror::Error)]
#[error("{MAX_OPEN} display tickets are open; try again in {} s", LIFETIME.as_secs())]
pub(super) struct TooManyTickets;

pub(super) struct Tickets<T>(HashMap<String, (Instant, T)>);

impl<T> Default for Tickets<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Tickets<T> {
    pub(super) fn issue(&mut self, admission: T, now: Instant) -> Result<String, TooManyTickets> {
        if self.0.len() >= MAX_OPEN {
            self.0.retain(|_, (expiry, _)| *expiry > now);
        }
        if self.0.len() >= MAX_OPEN {
            return Err(TooManyTickets);
        }
        let ticket = os::random_text::<32>();
        self.0.insert(ticket.clone(), (now + LIFETIME, admission));
        Ok(ticket)
    }

    pub(super) fn redeem(&mut self, ticket: &str, now: Instant) -> Option<T> {
        self.0.remove(ticket).filter(|(expiry, _)| *expiry > now).map(|(_, admission)| admission)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_and_for_thirty_seconds() {
        let (mut tickets, now) = (Tickets::default(), Instant::now());
        let (prompt, late) = (tickets.issue("a", now).unwrap(), tickets.issue("b", now).unwrap());
        assert_eq!(tickets.redeem(&prompt, now + Duration::from_secs(29)), Some("a"));
        assert_eq!(tickets.redeem(&prompt, now), None);
        assert_eq!(tickets.redeem(&late, now + Duration::from_secs(30)), None);
    }

    #[test]
    fn unused_tickets_are_limited_until_they_expire() {
        let (mut tickets, now) = (Tickets::default(), Instant::now());
        assert!((0..MAX_OPEN).all(|_| tickets.issue((), now).is_ok()));
        assert!(tickets.issue((), now).is_err());
        assert!(tickets.issue((), now + LIFETIME).is_ok());
    }
}
