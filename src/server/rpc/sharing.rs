//! The owner's methods for letting others at a bot: links for people, and tokens and snippets for agents.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::caller::Caller;
use super::methods::{DONE, Done, NoParams};
use super::wire::Fault;
use crate::screen::{AgentToken, Screen, Snippets};
use crate::server::parse_public_url;
use crate::server::screen_events::ScreenEvents;
use crate::state::Reach;
use crate::state::credentials::{Bearer, Credentials};
use crate::state::share_link::{self, ListedLink, Role, ShareLink};

impl Caller {
    /// The base of addresses that we hand out. `seen` is where the caller has found the pane, and counts if the server knows of
    /// no address beyond its own machine.
    pub(super) fn base(&self, seen: Option<&str>) -> Url {
        let own = self.app.settings.address.base();
        let seen = seen.filter(|_| Reach::of(&own) == Reach::ThisMachine);
        seen.and_then(|base| parse_public_url(base).ok()).unwrap_or(own)
    }
}

#[derive(Serialize)]
pub(super) struct Links {
    links: Vec<ListedLink>,
}

pub(super) async fn links(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Links, Fault> {
    Ok(Links { links: events.run(|screen| share_link::list(&screen.profile)).await })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LinkParams {
    role: Role,
    seconds: std::num::NonZeroU32,
    #[serde(default)]
    name: String,
    base: Option<String>,
}

#[derive(Serialize)]
pub(super) struct NewLink {
    id: String,
    url: String,
    reach: Reach,
}

pub(super) async fn create_link(
    caller: &Caller,
    events: &ScreenEvents,
    params: LinkParams,
) -> Result<NewLink, Fault> {
    let (base, lifetime) =
        (caller.base(params.base.as_deref()), Duration::from_secs(params.seconds.get().into()));
    let issue = move |screen: &Screen| ShareLink::issue(&screen.profile, params.role, lifetime, &params.name);
    let link = events.run(issue).await.map_err(Fault::display)?;
    Ok(NewLink { id: link.tag().to_owned(), url: link.url(&base), reach: Reach::of(&base) })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RevokeParams {
    pub(super) id: String,
}

pub(super) async fn revoke_link(
    _: &Caller,
    events: &ScreenEvents,
    params: RevokeParams,
) -> Result<Done, Fault> {
    let was_known = events.run(move |screen| share_link::revoke(&screen.profile, &params.id)).await;
    was_known.map_err(Fault::display)?.then_some(DONE).ok_or_else(|| Fault::display("there is no such link"))
}

#[derive(Serialize)]
pub(super) struct Tokens {
    tokens: Vec<Bearer>,
}

pub(super) async fn tokens(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Tokens, Fault> {
    Ok(Tokens { tokens: events.run(|screen| Credentials::of_agents(&screen.profile).list()).await })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TokenParams {
    #[serde(default)]
    name: String,
    base: Option<String>,
}

#[derive(Serialize)]
pub(super) struct NewToken {
    token: String,
    snippets: Snippets,
    is_unconfined: bool,
}

pub(super) async fn create_token(
    caller: &Caller,
    events: &ScreenEvents,
    params: TokenParams,
) -> Result<NewToken, Fault> {
    let base = caller.base(params.base.as_deref());
    let issued = events.run(move |screen| screen.issue_token(&params.name)).await;
    let AgentToken { token, is_unconfined } = issued.map_err(Fault::display)?;
    Ok(NewToken { snippets: events.screen.remote_snippets(&base, &token), token, is_unconfined })
}

pub(super) async fn revoke_token(
    _: &Caller,
    events: &ScreenEvents,
    params: RevokeParams,
) -> Result<Done, Fault> {
    let was_known =
        events.run(move |screen| Credentials::of_agents(&screen.profile).revoke(&params.id)).await;
    was_known.map_err(Fault::display)?.then_some(DONE).ok_or_else(|| Fault::display("there is no such token"))
}

pub(super) async fn snippets(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Snippets, Fault> {
    Ok(events.run(Screen::snippets).await?)
}
