//! The methods that our own pane needs beyond Hermes's contract.

use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::{DONE, Done, NoParams};
use super::wire::Fault;
use crate::chat::{self, Bot};
use crate::desktop::x11::Action;
use crate::lease::ViewerId;
use crate::link::{Link, Role};
use crate::screen::Status;
use crate::server::feed::Feed;
use crate::server::{blocking, markdown};

/// In characters, or in keys, of one call.
const MAX_INPUT: usize = 4096;

#[derive(Serialize)]
pub(super) struct Roster {
    bots: Vec<Bot>,
    /// The role of the link through which the client has come.
    link: Option<Role>,
    has_chat: bool,
    has_dsh: bool,
}

pub(super) async fn bots(caller: &Caller, feed: &Feed, _: NoParams) -> Result<Roster, Fault> {
    let link = caller.link.as_ref().map(|link| link.role);
    let bots = feed.run(move |screen| {
        let own = &screen.profile;
        let mut bots = if link.is_none() { chat::roster(own.root()) } else { Vec::new() };
        // A home outside the root's profiles is in no roster.
        if link.is_some() || own.address().is_none() {
            bots.insert(0, Bot::of(own));
        }
        bots
    });
    Ok(Roster {
        bots: bots.await,
        link,
        has_chat: link.is_none() && caller.app.chats.gateways.are_available(),
        has_dsh: link.is_none() && blocking(super::dsh::is_present).await,
    })
}

/// It has no `Debug`, because it holds keystrokes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InputParams {
    viewer_id: String,
    text: Option<String>,
    keys: Option<Vec<String>>,
}

/// Text sent as RFB keysyms is dropped in silence after about 20 foreign characters. This types it as the agent's is.
pub(super) async fn input(caller: &Caller, feed: &Feed, params: InputParams) -> Result<Done, Fault> {
    let viewer = ViewerId::claimed(&params.viewer_id).filter(|viewer| caller.owns(viewer));
    let viewer = viewer.ok_or_else(Fault::unknown_viewer)?;
    let action = match (params.text, params.keys) {
        (Some(text), None) if text.chars().count() <= MAX_INPUT => Action::Type(text),
        (None, Some(keys)) if keys.len() <= MAX_INPUT => Action::Keys(
            keys.iter().map(|chord| chord.parse()).collect::<Result<_, _>>().map_err(Fault::bad_params)?,
        ),
        _ => {
            return Err(Fault::bad_params(format_args!(
                "give either `text` or `keys`, with a length of up to {MAX_INPUT}"
            )));
        }
    };
    let _turn = caller.input_turn.lock().await;
    let link = caller.link.clone();
    let is_revoked = move || link.as_ref().is_some_and(Link::is_revoked);
    Ok(feed.run(move |screen| screen.perform_for(&viewer, action, &is_revoked)).await.map(|()| DONE)?)
}

pub(super) async fn place_on_host(_: &Caller, feed: &Feed, _: NoParams) -> Result<Status, Fault> {
    Ok(feed.run(|screen| screen.place_on_host().map(|()| screen.status())).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MarkdownParams {
    text: String,
}

#[derive(Serialize)]
pub(super) struct Rendered {
    steps: Vec<markdown::Step>,
}

pub(super) async fn markdown(
    _: &Caller,
    _: &Feed,
    MarkdownParams { text }: MarkdownParams,
) -> Result<Rendered, Fault> {
    Ok(Rendered { steps: blocking(move || markdown::steps(&text)).await })
}
