//! Who makes a request, and who may.

use crate::lease::{Holder, Lease, ViewerId};

#[derive(Debug, Clone)]
pub(crate) enum Actor {
    /// With `auto_start`, a stopped screen is started for it whatever the config says.
    Agent {
        auto_start: bool,
    },
    Person(ViewerId),
    /// Whoever runs botscreen or looks on, in nobody's name.
    Operator,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// The agent, while it holds the lease.
    Agent,
    /// The agent or a person, while they hold the lease.
    Holder,
    /// Anyone, while the agent holds the lease.
    Onlooker,
    AgentAtAnyTime,
    Person,
    Operator,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("a person has control of this screen (human_has_control)")]
    HumanHolds,
    #[error(
        "lease.json is damaged, which counts as human_has_control; `botscreen release --force` repairs it"
    )]
    LeaseDamaged,
    #[error("you do not have control of this screen")]
    NotHolder,
    #[error("this request is not yours to make")]
    WrongActor,
}

impl Refusal {
    /// Why a lease that the agent does not hold shuts it out.
    pub(crate) fn of_hold(lease: &Lease) -> Self {
        if lease.holder == Holder::Unknown { Self::LeaseDamaged } else { Self::HumanHolds }
    }
}

impl Access {
    pub(crate) fn check(self, actor: &Actor, lease: &Lease) -> Result<(), Refusal> {
        match (self, actor) {
            (Self::Agent | Self::Holder, Actor::Agent { .. }) | (Self::Onlooker, _) => {
                lease.agent_may_act().then_some(()).ok_or_else(|| Refusal::of_hold(lease))
            }
            (Self::Holder, Actor::Person(viewer)) => {
                lease.is_held_by(viewer).then_some(()).ok_or(Refusal::NotHolder)
            }
            (Self::AgentAtAnyTime, Actor::Agent { .. })
            | (Self::Person, Actor::Person(_))
            | (Self::Operator, Actor::Operator) => Ok(()),
            _ => Err(Refusal::WrongActor),
        }
    }

    /// Says whether a request is bound to the lease that let it in: a change of lease stops it and voids its result.
    pub(crate) fn is_fenced(self) -> bool {
        matches!(self, Self::Agent | Self::Holder | Self::Onlooker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_access_lets_in_just_the_actors_that_it_names() {
        let id = |name| ViewerId::claimed(name).unwrap();
        let actors = [
            ("agent", Actor::Agent { auto_start: false }),
            ("ann", Actor::Person(id("ann"))),
            ("bob", Actor::Person(id("bob"))),
            ("operator", Actor::Operator),
        ];
        for (access, expected) in [
            (Access::Agent, ["agent", "", ""]),
            (Access::Holder, ["agent", "ann", ""]),
            (Access::Onlooker, ["agent ann bob operator", "", ""]),
            (Access::AgentAtAnyTime, ["agent"; 3]),
            (Access::Person, ["ann bob"; 3]),
            (Access::Operator, ["operator"; 3]),
        ] {
            let let_in = [Holder::Agent, Holder::Human(id("ann")), Holder::Unknown].map(|holder| {
                let lease = Lease { holder, ..Lease::default() };
                let allowed = actors.iter().filter(|(_, actor)| access.check(actor, &lease).is_ok());
                allowed.map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
            });
            assert_eq!(let_in, expected, "{access:?}");
        }
    }
}
