//! What a client that has come through a link may do and hear.

use std::time::Duration;

use serde_json::{Map, Value};

use super::caller::Caller;
use super::wire::Fault;
use crate::lease::ViewerId;
use crate::server::screen_events::Event;
use crate::state::share_link::Role;

/// What a client needs in order to call a method. Each scope includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// Any link. The method shows nothing of what is on the screen.
    About,
    /// Any link.
    Watch,
    /// A link that can take over.
    Control,
    /// The token.
    Owner,
}

/// How long a connection that is made after the expiry has to show that it is the holder's.
const LATE_GRACE: Duration = Duration::from_secs(10);

impl Caller {
    pub(super) async fn check_scope(&self, scope: Scope, params: &Map<String, Value>) -> Result<(), Fault> {
        let Some(link) = &self.link else { return Ok(()) };
        let text =
            |name| params.get(name).and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
        let lease = self.app.watcher.events_of(link.profile.clone()).lease_for(Some(link)).await;
        // Past its time, the link serves the holder alone, who is known by their id.
        let viewer = text("viewer_id").and_then(ViewerId::claimed);
        if !lease.is_some_and(|lease| {
            link.is_in_force(&lease, |holder| scope == Scope::About || Some(holder) == viewer.as_ref())
        }) {
            return Err(Fault::link_lapsed());
        }
        let refusal = if text("profile").is_some_and(|name| !name.eq_ignore_ascii_case(link.profile.name())) {
            "this link is for another bot"
        } else if params.get("force").is_some_and(|force| force == true) {
            "a link cannot force anything"
        } else if scope <= if link.role == Role::Control { Scope::Control } else { Scope::Watch } {
            return Ok(());
        } else {
            "this link does not allow that"
        };
        Err(Fault::forbidden(refusal))
    }

    pub(super) fn may_hear(&self, event: &Event) -> bool {
        self.link.as_ref().is_none_or(|link| event.open_to.as_deref() == Some(&link.profile.key()))
    }

    /// Returns when the connection has to end because its link has.
    pub(super) async fn lapse(&self) {
        let (watcher, link) = (&self.app.watcher, self.link.as_ref());
        if link.is_some_and(|link| link.time_left().is_zero()) {
            tokio::time::timeout(LATE_GRACE, watcher.lapse(link, |_| true)).await.ok();
        }
        watcher.lapse(link, |holder| self.owns(holder)).await;
    }
}
