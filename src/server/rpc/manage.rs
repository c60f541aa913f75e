//! The owner's methods for the bots themselves: their names, settings and logins.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::{DONE, Done, NoParams};
use super::wire::Fault;
use crate::hermes::settings::{self, Setting};
use crate::protocol::Site;
use crate::screen::{Losses, Screen};
use crate::server::screen_events::ScreenEvents;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NameParams {
    name: String,
}

#[derive(Serialize)]
pub(super) struct Named {
    profile: String,
}

pub(super) async fn create(_: &Caller, events: &ScreenEvents, params: NameParams) -> Result<Named, Fault> {
    let profile =
        events.run(move |screen| screen.profile.root().create(&params.name)).await.map_err(Fault::display)?;
    Ok(Named { profile: profile.name().to_owned() })
}

pub(super) async fn rename(_: &Caller, events: &ScreenEvents, params: NameParams) -> Result<Named, Fault> {
    let renamed = events.run(move |screen| screen.rename(&params.name)).await?;
    Ok(Named { profile: renamed.profile.name().to_owned() })
}

pub(super) async fn losses(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Losses, Fault> {
    Ok(events.run(Screen::losses).await?)
}

#[derive(Serialize)]
pub(super) struct Deleted {
    warning: Option<String>,
}

/// The bot is named twice, since a call that has lost its `profile` would mean the server's own.
pub(super) async fn delete(_: &Caller, events: &ScreenEvents, params: NameParams) -> Result<Deleted, Fault> {
    if params.name != events.screen.profile.name() {
        return Err(Fault::bad_params("name: it must be the same as `profile`"));
    }
    Ok(Deleted { warning: events.run(Screen::delete).await? })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SettingsParams {
    #[serde(default)]
    changes: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub(super) struct Settings {
    settings: Vec<Setting>,
    file: String,
}

/// With no changes, it only reads.
pub(super) async fn settings(
    _: &Caller,
    events: &ScreenEvents,
    params: SettingsParams,
) -> Result<Settings, Fault> {
    let work = |screen: &Screen| {
        let (home, changes) = (screen.profile.home(), Vec::from_iter(params.changes));
        if !changes.is_empty() {
            screen.change_settings(&changes)?;
        }
        let file = crate::hermes::Config::file(home).display().to_string();
        anyhow::Ok(Settings { settings: settings::read(home)?, file })
    };
    events.run(work).await.map_err(Fault::display)
}

#[derive(Serialize)]
pub(super) struct Sites {
    sites: Vec<Site>,
}

pub(super) async fn sites(_: &Caller, events: &Arc<ScreenEvents>, _: NoParams) -> Result<Sites, Fault> {
    let progress = events.progress();
    Ok(Sites { sites: events.run(move |screen| screen.sites(&progress)).await? })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SignOutParams {
    site: Option<String>,
    #[serde(default)]
    all: bool,
}

pub(super) async fn sign_out(
    _: &Caller,
    events: &Arc<ScreenEvents>,
    params: SignOutParams,
) -> Result<Done, Fault> {
    if params.all == params.site.is_some() {
        return Err(Fault::bad_params("give either `site` or `all`"));
    }
    let progress = events.progress();
    Ok(events.run(move |screen| screen.sign_out(params.site.as_deref(), &progress)).await.map(|()| DONE)?)
}
