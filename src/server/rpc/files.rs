//! The `botscreen.files.*` methods. A link reaches only the files that have come during a hold of its own.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::{DONE, Done};
use super::pane::person;
use super::wire::Fault;
use crate::lease::{Holder, ViewerId};
use crate::os::{self, lock};
use crate::protocol::{Listing, MAX_FILE, Request};
use crate::screen::{self, Screen};
use crate::server::screen_events::ScreenEvents;
use crate::server::transfers::{Direction, ROUTE, Transfer};
use crate::state::history;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ListParams {
    /// One that an earlier connection of the same link has had.
    viewer_id: String,
}

pub(super) async fn list(
    caller: &Caller,
    events: &ScreenEvents,
    ListParams { viewer_id }: ListParams,
) -> Result<Listing, Fault> {
    let viewers = caller.link.as_ref().map(|link| {
        let offered = ViewerId::claimed(&viewer_id).filter(|viewer| link.has_minted(viewer));
        caller.viewers().iter().chain(&offered).map(ViewerId::hash).collect::<Vec<_>>()
    });
    let list = move |screen: &Screen| {
        let (mut listing, now) = (screen.list_files()?, os::unix_time());
        if let Some(viewers) = viewers {
            let holds = history::holds_of(&screen.state, &viewers)?;
            listing.files.retain(|file| {
                holds.iter().any(|(start, end)| (*start..=end.unwrap_or(now)).contains(&(now - file.age)))
            });
            listing.folder.clear();
        }
        screen::Result::Ok(listing)
    };
    Ok(events.run(list).await?)
}

#[derive(Serialize)]
pub(super) struct Ticket {
    /// Relative to the pane.
    url: String,
}

fn issue(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    name: String,
    direction: Direction,
) -> Result<Ticket, Fault> {
    let transfer = Transfer { events: Arc::clone(events), link: caller.link.clone(), name, direction };
    let ticket = lock(&caller.app.transfers)
        .issue(transfer, caller.link.as_ref(), Instant::now())
        .map_err(Fault::display)?;
    Ok(Ticket { url: format!("{ROUTE}/{ticket}") })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GetParams {
    name: String,
    #[serde(default)]
    viewer_id: String,
}

pub(super) async fn get(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    GetParams { name, viewer_id }: GetParams,
) -> Result<Ticket, Fault> {
    let Listing { files, .. } = list(caller, events, ListParams { viewer_id }).await?;
    if !files.iter().any(|file| file.name == name && !file.is_downloading) {
        return Err(Fault::display("there is no such file, or it is still being downloaded"));
    }
    issue(caller, events, name, Direction::Out)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PutParams {
    name: String,
    size: u64,
    /// A link that has expired serves only the holder, who is known by this.
    #[serde(default, rename = "viewer_id")]
    _viewer_id: String,
}

pub(super) async fn put(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    PutParams { name, size, .. }: PutParams,
) -> Result<Ticket, Fault> {
    if size > MAX_FILE {
        return Err(Fault::bad_params(format_args!("a file can have at most {} GiB", MAX_FILE >> 30)));
    }
    let holder = match (&caller.link, events.lease_for(None).await.map(|lease| lease.holder)) {
        (None, _) => None,
        (Some(_), Some(Holder::Human(holder))) if caller.owns(&holder) => Some(holder),
        (Some(_), _) => return Err(Fault::forbidden("a link can upload only while it has control")),
    };
    issue(caller, events, name, Direction::In { size, holder })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RemoveParams {
    name: String,
}

pub(super) async fn remove(
    _: &Caller,
    events: &ScreenEvents,
    RemoveParams { name }: RemoveParams,
) -> Result<Done, Fault> {
    Ok(events.run(move |screen| screen.remove_file(&name)).await.map(|()| DONE)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ChooseParams {
    viewer_id: String,
    names: Vec<String>,
    /// That of the chooser which the person has been shown. Another may have opened since.
    origin: String,
}

pub(super) async fn choose(
    caller: &Caller,
    events: &ScreenEvents,
    ChooseParams { viewer_id, names, origin }: ChooseParams,
) -> Result<Done, Fault> {
    let person = person(caller, &viewer_id)?;
    Ok(events
        .run(move |screen| screen.call(&person, Request::ChooseFiles { origin, names }))
        .await
        .map(|_| DONE)?)
}
