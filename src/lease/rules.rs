//! The lease as a value, and the rules by which it changes. Time is an argument, and nothing expires.

use serde::{Deserialize, Serialize, Serializer};

use super::viewer::{self, ViewerId};

/// Counts the changes of holder. Clients drop a lease whose epoch is below one that they have seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Epoch(pub(crate) u64);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum Holder {
    #[default]
    Agent,
    Human(ViewerId),
    /// The file does not say. It may be a person, so the agent is locked out, and so is every viewer.
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Lease {
    pub(crate) holder: Holder,
    /// When the holder got it, in Unix seconds.
    pub(crate) since: f64,
    pub(crate) reason: String,
    pub(crate) epoch: Epoch,
}

#[derive(Debug, Clone)]
pub(crate) enum Change {
    /// The latest takeover wins.
    TakeOver { viewer: ViewerId, reason: String },
    /// Does nothing unless this viewer is the holder.
    HandBack(ViewerId),
    /// A release in nobody's name, which a person's hold refuses unless it is forced.
    Release { force: bool },
}

/// A refusal because a person has control.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct HumanHolds;

impl Lease {
    /// The lease after a change, or `None` if the holder stays the same. A needless new epoch
    /// would void the agent's call in flight.
    pub(crate) fn after(&self, change: &Change, now: f64) -> Result<Option<Self>, HumanHolds> {
        let (holder, reason) = match change {
            Change::TakeOver { viewer, reason } => (Holder::Human(viewer.clone()), reason.clone()),
            Change::HandBack(viewer) if !self.is_held_by(viewer) => return Ok(None),
            Change::Release { force: false } if !self.agent_may_act() => return Err(HumanHolds),
            Change::HandBack(_) | Change::Release { .. } => (Holder::Agent, String::new()),
        };
        let epoch = Epoch(self.epoch.0.saturating_add(1));
        Ok((holder != self.holder).then_some(Self { holder, since: now, reason, epoch }))
    }

    pub(crate) fn agent_may_act(&self) -> bool {
        self.holder == Holder::Agent
    }

    pub(crate) fn is_held_by(&self, viewer: &ViewerId) -> bool {
        matches!(&self.holder, Holder::Human(holder) if holder == viewer)
    }

    pub(crate) fn viewer_hash(&self) -> Option<String> {
        match &self.holder {
            Holder::Agent => None,
            Holder::Human(viewer) => Some(viewer.hash()),
            Holder::Unknown => Some(viewer::hash("unreadable-lease")),
        }
    }

    pub(crate) fn holder_word(&self) -> &'static str {
        if self.agent_may_act() { "agent" } else { "human" }
    }
}

/// The public form, in which the viewer's id is always null.
impl Serialize for Lease {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Public<'a> {
            holder: &'a str,
            viewer_id: (),
            viewer_hash: Option<String>,
            since: f64,
            reason: &'a str,
            epoch: Epoch,
        }
        Public {
            holder: self.holder_word(),
            viewer_id: (),
            viewer_hash: self.viewer_hash(),
            since: self.since,
            reason: &self.reason,
            epoch: self.epoch,
        }
        .serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(name: &str) -> ViewerId {
        ViewerId::claimed(name).unwrap()
    }

    #[test]
    fn every_holder_meets_every_request() {
        let human = |name| Holder::Human(id(name));
        let changes = [
            Change::TakeOver { viewer: id("a"), reason: String::new() },
            Change::HandBack(id("a")),
            Change::Release { force: false },
            Change::Release { force: true },
        ];
        let (same, refused, to) = (|| Ok(None), || Err(HumanHolds), |holder| Ok(Some((holder, Epoch(8)))));
        for (holder, outcomes) in [
            (Holder::Agent, [to(human("a")), same(), same(), same()]),
            (human("a"), [same(), to(Holder::Agent), refused(), to(Holder::Agent)]),
            (human("b"), [to(human("a")), same(), refused(), to(Holder::Agent)]),
            (Holder::Unknown, [to(human("a")), same(), refused(), to(Holder::Agent)]),
        ] {
            let lease = Lease { holder, epoch: Epoch(7), ..Lease::default() };
            for (change, expected) in changes.iter().zip(outcomes) {
                let outcome = lease.after(change, 1.0).map(|next| next.map(|next| (next.holder, next.epoch)));
                assert_eq!(outcome, expected, "{change:?} on {lease:?}");
            }
        }
    }

    #[test]
    fn the_viewer_id_shows_only_as_its_hash() {
        let lease = Lease { holder: Holder::Human(id("abc")), ..Lease::default() };
        for shown in [serde_json::to_string(&lease).unwrap(), format!("{lease:?}")] {
            // The SHA-256 of "abc" is the example in FIPS 180-2.
            assert!(shown.contains("ba7816bf8f01") && !shown.contains("abc"), "{shown}");
        }
    }
}
