//! What a client that has come through a link may do and hear. All that is not listed here is refused.

use std::time::Duration;

use serde_json::{Map, Value};

use super::caller::Caller;
use super::wire::Fault;
use crate::lease::{LeaseFile, ViewerId};
use crate::link::Role;
use crate::server::feed::Event;

/// These show nothing of what is on the screen.
const ABOUT: [&str; 4] = ["gateway.ping", "client.capabilities", "botscreen.bots", "display.status"];
const WATCHING: [&str; 2] = ["display.observe", "display.thumbnail"];
const CONTROL: [&str; 4] =
    ["display.start", "display.lease.acquire", "display.lease.release", "botscreen.input"];

/// How long a connection that is made after the expiry has to show that it is the holder's.
const LATE_GRACE: Duration = Duration::from_secs(10);

impl Caller {
    pub(super) fn check_scope(&self, method: &str, params: &Map<String, Value>) -> Result<(), Fault> {
        let Some(link) = &self.link else { return Ok(()) };
        let text =
            |name| params.get(name).and_then(Value::as_str).map(str::trim).filter(|text| !text.is_empty());
        let lease = LeaseFile::new(link.profile.state()).read();
        // Past its time, the link serves the holder alone, who is known by their id.
        let viewer = text("viewer_id").and_then(ViewerId::claimed);
        if !link.stands(&lease, |holder| ABOUT.contains(&method) || Some(holder) == viewer.as_ref()) {
            return Err(Fault::link_lapsed());
        }
        let refusal = if text("profile").is_some_and(|name| !name.eq_ignore_ascii_case(link.profile.name())) {
            "this link is for another bot"
        } else if params.get("force").is_some_and(|force| force == true) {
            "a link cannot force anything"
        } else if link.role == Role::Watch && method == "display.observe" && !lease.agent_may_act() {
            "a person has control of this screen (human_has_control)"
        } else if ABOUT.contains(&method)
            || WATCHING.contains(&method)
            || (link.role == Role::Control && CONTROL.contains(&method))
        {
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
        let (news, link) = (&self.app.news, self.link.as_ref());
        if link.is_some_and(|link| link.time_left().is_zero()) {
            tokio::time::timeout(LATE_GRACE, news.lapse(link, |_| true)).await.ok();
        }
        news.lapse(link, |holder| self.owns(holder)).await;
    }
}
