//! The methods that our own pane needs beyond Hermes's contract.

use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::{DONE, Done, NoParams};
use super::wire::Fault;
use crate::bridges::chat::{self, Bot};
use crate::guest::CallError;
use crate::lease::ViewerId;
use crate::protocol::{Actor, Choice, Clipboard, Keyboard, Limits, Reply, Request, Room, Text};
use crate::screen::{self, Screen, Status};
use crate::server::screen_events::ScreenEvents;
use crate::server::{blocking, markdown};
use crate::state::share_link::{Role, ShareLink};

#[derive(Serialize)]
pub(super) struct Roster {
    bots: Vec<Bot>,
    /// The role of the link through which the client has come.
    link: Option<Role>,
    has_chat: bool,
    has_dsh: bool,
    /// The token of DSH's panel lasts for one run, and so would a device.
    has_devices: bool,
}

pub(super) async fn bots(caller: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Roster, Fault> {
    let link = caller.link.as_ref().map(|link| link.role);
    let bots = events.run(move |screen| {
        let own = &screen.profile;
        let mut bots = if link.is_none() { chat::roster(own.root()) } else { Vec::new() };
        // A home outside the root's profiles is in no roster.
        if link.is_some() || (own.address().is_none() && own.home().exists()) {
            bots.insert(0, Bot::of(own));
        }
        bots
    });
    Ok(Roster {
        bots: bots.await,
        link,
        has_chat: link.is_none() && caller.app.chats.gateways.are_available(),
        has_devices: link.is_none() && caller.app.settings.within_dsh.is_none(),
        has_dsh: link.is_none() && blocking(super::dsh::is_present).await,
    })
}

/// It has no `Debug`, because it holds keystrokes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InputParams {
    viewer_id: String,
    text: Option<Text>,
    keys: Option<Vec<String>>,
    #[serde(default)]
    after_bytes: u64,
}

/// Types the holder's text through the guest. Sent as RFB keysyms, all but about 20 foreign characters would be lost.
pub(super) async fn input(
    caller: &Caller,
    events: &ScreenEvents,
    params: InputParams,
) -> Result<Done, Fault> {
    let person = person(caller, &params.viewer_id)?;
    let request = match (params.text, params.keys) {
        (Some(text), None) => Request::Type(text),
        (None, Some(keys)) => {
            let chords = keys.iter().map(|chord| chord.parse()).collect::<Result<_, _>>();
            Request::Keys { chords: chords.map_err(Fault::bad_params)?, repeat: 1 }
        }
        _ => return Err(Fault::bad_params("give either `text` or `keys`")),
    };
    let _turn = caller.input_turn.lock().await;
    events.await_input(params.after_bytes).await;
    let link = caller.link.clone();
    let typing = move |screen: &Screen| {
        let _delay = link.as_ref().and_then(ShareLink::delay_revocation);
        let is_revoked = || link.as_ref().is_some_and(ShareLink::is_revoked);
        screen.call_unless(&person, request, Limits::default(), &is_revoked)
    };
    Ok(events.run(typing).await.map(|_| DONE)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HolderParams {
    viewer_id: String,
}

pub(super) async fn keyboard(
    caller: &Caller,
    events: &ScreenEvents,
    params: HolderParams,
) -> Result<Keyboard, Fault> {
    let person = person(caller, &params.viewer_id)?;
    match events.run(move |screen| screen.call(&person, Request::Keyboard)).await? {
        Reply::Keyboard(keyboard) => Ok(keyboard),
        _ => Err(screen::Error::from(CallError::Nonsense).into()),
    }
}

pub(super) async fn mend(
    caller: &Caller,
    events: &ScreenEvents,
    params: HolderParams,
) -> Result<Done, Fault> {
    act(caller, events, &params.viewer_id, Request::Mend).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FitParams {
    viewer_id: String,
    room: Option<Room>,
}

pub(super) async fn fit(caller: &Caller, events: &ScreenEvents, params: FitParams) -> Result<Done, Fault> {
    act(caller, events, &params.viewer_id, Request::Fit(params.room)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ScrollParams {
    viewer_id: String,
    at: [f64; 2],
    by: [f64; 2],
}

pub(super) async fn scroll(
    caller: &Caller,
    events: &ScreenEvents,
    ScrollParams { viewer_id, at, by }: ScrollParams,
) -> Result<Done, Fault> {
    act(caller, events, &viewer_id, Request::ScrollPage { at, by }).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClipboardParams {
    viewer_id: String,
    known: Option<String>,
    #[serde(default)]
    after_bytes: u64,
}

pub(super) async fn clipboard(
    caller: &Caller,
    events: &ScreenEvents,
    ClipboardParams { viewer_id, known, after_bytes }: ClipboardParams,
) -> Result<Clipboard, Fault> {
    let person = person(caller, &viewer_id)?;
    events.await_input(after_bytes).await;
    match events.run(move |screen| screen.call(&person, Request::Clipboard { known })).await? {
        Reply::Clipboard(clipboard) => Ok(clipboard),
        _ => Err(screen::Error::from(CallError::Nonsense).into()),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChoiceParams {
    viewer_id: String,
    choice: Choice,
}

pub(super) async fn choose(
    caller: &Caller,
    events: &ScreenEvents,
    params: ChoiceParams,
) -> Result<Done, Fault> {
    act(caller, events, &params.viewer_id, Request::Choose(params.choice)).await
}

async fn act(
    caller: &Caller,
    events: &ScreenEvents,
    viewer_id: &str,
    request: Request,
) -> Result<Done, Fault> {
    let person = person(caller, viewer_id)?;
    Ok(events.run(move |screen| screen.call(&person, request)).await.map(|_| DONE)?)
}

pub(super) fn person(caller: &Caller, viewer_id: &str) -> Result<Actor, Fault> {
    let viewer = ViewerId::claimed(viewer_id).filter(|viewer| caller.owns(viewer));
    viewer.map(Actor::Person).ok_or_else(Fault::unknown_viewer)
}

pub(super) async fn place_on_host(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Status, Fault> {
    Ok(events.run(|screen| screen.place_on_host().map(|()| screen.status())).await?)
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
    events: &ScreenEvents,
    MarkdownParams { text }: MarkdownParams,
) -> Result<Rendered, Fault> {
    let files = if text.contains(markdown::MEDIA) {
        events.run(|screen| screen.list_files().ok()).await
    } else {
        None
    };
    Ok(Rendered {
        steps: blocking(move || markdown::steps(&markdown::with_file_links(&text, files.as_ref()))).await,
    })
}
