//! Who sees the screen while a person has control: that person, and whoever has the token.

use crate::lease::{Lease, ViewerId};

/// What one viewer who has come through a link may see.
pub(super) struct Sight {
    viewer: ViewerId,
    /// The latest lease under which the viewer could see.
    last: Lease,
}

/// Why a viewer may see no more.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Hidden {
    /// Another person has taken over from this viewer.
    Displaced,
    OthersHold,
}

impl Sight {
    pub(super) fn under(lease: &Lease, viewer: ViewerId) -> Result<Self, Hidden> {
        let sight = Self { viewer, last: lease.clone() };
        if sight.is_open_under(lease) { Ok(sight) } else { Err(Hidden::OthersHold) }
    }

    /// Says whether pixels that were read before `lease` was may go to the viewer. They may not if a lease has been
    /// missed, since they could be from a hold that is over by now.
    pub(super) fn follow(&mut self, lease: &Lease) -> Result<(), Hidden> {
        if lease.epoch < self.last.epoch || *lease == self.last {
            return Ok(());
        }
        if self.is_open_under(lease) && lease.epoch.0 == self.last.epoch.0 + 1 {
            self.last = lease.clone();
            Ok(())
        } else if self.last.is_held_by(&self.viewer) && !self.is_open_under(lease) {
            Err(Hidden::Displaced)
        } else {
            Err(Hidden::OthersHold)
        }
    }

    fn is_open_under(&self, lease: &Lease) -> bool {
        lease.agent_may_act() || lease.is_held_by(&self.viewer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lease::{Epoch, Holder};

    #[test]
    fn a_link_sees_the_agent_and_its_own_hold_and_nothing_of_another() {
        let (me, other) = (ViewerId::mint(), ViewerId::mint());
        let (mine, others) = (Holder::Human(me.clone()), Holder::Human(other));
        let at = |holder: &Holder, epoch| Lease {
            holder: holder.clone(),
            epoch: Epoch(epoch),
            ..Lease::default()
        };
        for (first, then, expected) in [
            (&Holder::Agent, at(&Holder::Agent, 2), Ok(())),
            (&Holder::Agent, at(&mine, 3), Ok(())),
            (&mine, at(&Holder::Agent, 3), Ok(())),
            (&mine, at(&others, 1), Ok(())),
            (&mine, at(&others, 3), Err(Hidden::Displaced)),
            (&Holder::Agent, at(&others, 3), Err(Hidden::OthersHold)),
            (&Holder::Agent, at(&Holder::Unknown, 2), Err(Hidden::OthersHold)),
            (&Holder::Agent, at(&Holder::Agent, 4), Err(Hidden::OthersHold)),
            (&Holder::Agent, at(&mine, 4), Err(Hidden::OthersHold)),
        ] {
            assert_eq!(Sight::under(&at(first, 2), me.clone()).unwrap().follow(&then), expected, "{then:?}");
        }
        assert!(Sight::under(&at(&others, 1), me).is_err());
    }
}
