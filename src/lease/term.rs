//! One holder's time with the lease, without the holder's id or reason. It is all that a guest needs to know, and
//! all that goes into a sandbox.

use serde::{Deserialize, Serialize};

use super::{Epoch, Holder, Lease};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Term {
    pub(crate) side: Side,
    pub(crate) epoch: Epoch,
    /// Unix milliseconds. It tells two terms apart where Hermes has begun to count epochs anew.
    pub(crate) since_ms: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Side {
    #[default]
    Agent,
    Human,
    Unknown,
}

impl Lease {
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
    pub(crate) fn term(&self) -> Term {
        let side = match self.holder {
            Holder::Agent => Side::Agent,
            Holder::Human(_) => Side::Human,
            Holder::Unknown => Side::Unknown,
        };
        Term { side, epoch: self.epoch, since_ms: (self.since * 1000.0).round() as u64 }
    }
}

impl Term {
    /// Says whether a person's hold has ended since `earlier`, even one that neither term shows.
    pub(crate) fn ends_a_hold_since(self, earlier: Self) -> bool {
        let is_takeover =
            (earlier.side, self.side) == (Side::Agent, Side::Human) && self.epoch.0 <= earlier.epoch.0 + 1;
        self != earlier && !is_takeover
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_screen_is_cleaned_up_after_every_hold_and_not_before_one() {
        use Side::{Agent, Human};
        let at = |(side, epoch)| Term { side, epoch: Epoch(epoch), since_ms: 0 };
        for (earlier, now, is_due) in [
            ((Agent, 2), (Agent, 2), false),
            ((Agent, 2), (Human, 3), false),
            ((Human, 3), (Human, 3), false),
            ((Human, 3), (Human, 4), true),
            ((Human, 3), (Agent, 4), true),
            ((Agent, 2), (Agent, 4), true),
            ((Agent, 2), (Human, 4), true),
        ] {
            assert_eq!(at(now).ends_a_hold_since(at(earlier)), is_due, "{earlier:?} to {now:?}");
        }
        assert!(Term { since_ms: 1, ..at((Agent, 2)) }.ends_a_hold_since(at((Agent, 2))));
    }
}
