//! The table of methods. Each is declared here once, with the scope that a client needs for it.

use std::sync::Arc;

use axum::extract::ws::Utf8Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::caller::Caller;
use super::scope::Scope;
use super::wire::{self, Call, Fault};
use super::{chat, devices, display, dsh, files, install, manage, pane, sharing, timeline};
use crate::server::blocking;
use crate::server::roster::{self, Roster};
use crate::server::screen_events::ScreenEvents;

/// In front of a gateway, we answer it only if that cannot.
pub(super) const ROSTER: &str = "profiles.list";

pub(super) async fn answer(caller: &Caller, Call { id, method, params }: Call) -> Option<Utf8Bytes> {
    let outcome = dispatch(caller, &method, params).await;
    Some(wire::reply(&id?, &outcome))
}

async fn dispatch(caller: &Caller, method: &str, params: Map<String, Value>) -> Result<Value, Fault> {
    macro_rules! methods {
        ($($name:pat => $scope:ident, $handler:path;)*) => {
            match method {
                $($name => {
                    let (screen, params) = admit(caller, Scope::$scope, params).await?;
                    let params = serde_path_to_error::deserialize(params).map_err(Fault::bad_params)?;
                    Ok(serde_json::to_value($handler(caller, &screen, params).await?).expect("wire types have string keys"))
                })*
                _ => {
                    caller.check_scope(Scope::Owner, &params).await?;
                    // The methods of DSH's settings page concern no screen, and are all the owner's.
                    if method.starts_with(dsh::PREFIX) { dsh::answer(caller, method, params).await } else { Err(Fault::unknown_method(method)) }
                }
            }
        };
    }
    methods! {
        "gateway.ping" | "client.capabilities" => About, acknowledge;
        ROSTER => Owner, list_profiles;
        "display.status" => About, display::status;
        "display.thumbnail" => Watch, display::thumbnail;
        "display.observe" => Watch, display::observe;
        "display.start" => Control, display::start;
        "display.lease.acquire" => Control, display::acquire;
        "display.lease.release" => Control, display::release;
        "display.stop" => Owner, display::stop;
        "display.install" => Owner, install::install;
        "display.switchSandboxImage" => Owner, display::switch_image;
        "botscreen.bots" => About, pane::bots;
        "botscreen.input" => Control, pane::input;
        "botscreen.keyboard" => Control, pane::keyboard;
        "botscreen.choose" => Control, pane::choose;
        "botscreen.fit" => Control, pane::fit;
        "botscreen.scroll" => Control, pane::scroll;
        "botscreen.mend" => Control, pane::mend;
        "botscreen.clipboard" => Control, pane::clipboard;
        "botscreen.help.decline" => Control, display::decline;
        "botscreen.files.list" => Control, files::list;
        "botscreen.files.get" => Control, files::get;
        "botscreen.files.put" => Control, files::put;
        "botscreen.files.choose" => Control, files::choose;
        "botscreen.files.remove" => Owner, files::remove;
        "botscreen.timeline.read" => Owner, timeline::read;
        "botscreen.timeline.picture" => Owner, timeline::picture;
        "botscreen.timeline.clear" => Owner, timeline::clear;
        "botscreen.bots.create" => Owner, manage::create;
        "botscreen.bots.rename" => Owner, manage::rename;
        "botscreen.bots.losses" => Owner, manage::losses;
        "botscreen.bots.delete" => Owner, manage::delete;
        "botscreen.settings" => Owner, manage::settings;
        "botscreen.sites.list" => Owner, manage::sites;
        "botscreen.sites.signOut" => Owner, manage::sign_out;
        "botscreen.links.list" => Owner, sharing::links;
        "botscreen.links.create" => Owner, sharing::create_link;
        "botscreen.links.revoke" => Owner, sharing::revoke_link;
        "botscreen.tokens.list" => Owner, sharing::tokens;
        "botscreen.tokens.create" => Owner, sharing::create_token;
        "botscreen.tokens.revoke" => Owner, sharing::revoke_token;
        "botscreen.snippets" => Owner, sharing::snippets;
        "botscreen.devices.list" => Owner, devices::list;
        "botscreen.devices.remember" => Owner, devices::remember;
        "botscreen.devices.pair" => Owner, devices::pair;
        "botscreen.devices.revoke" => Owner, devices::revoke;
        "botscreen.notify.test" => Owner, devices::test_notifications;
        "botscreen.markdown" => Owner, pane::markdown;
        "botscreen.placeOnHost" => Owner, pane::place_on_host;
        "botscreen.needs" => Owner, install::needs;
        "botscreen.chat.list" => Owner, chat::list;
        "botscreen.chat.open" => Owner, chat::open;
        "botscreen.chat.close" => Owner, chat::close;
        "botscreen.chat.history" => Owner, chat::history;
        "botscreen.chat.send" => Owner, chat::send;
        "botscreen.chat.interrupt" => Owner, chat::interrupt;
        "botscreen.chat.answer" => Owner, chat::answer;
        "botscreen.chat.terminal" => Owner, chat::terminal;
    }
}

/// Checks the scope, and splits the parameters into the screen that they name and the method's own. Null counts as
/// absent. A connection's calls for one screen come out of here in the order sent.
async fn admit(
    caller: &Caller,
    scope: Scope,
    mut params: Map<String, Value>,
) -> Result<(Arc<ScreenEvents>, Value), Fault> {
    params.retain(|_, value| !value.is_null());
    let own_profile = caller.link.as_ref().map_or(&caller.app.settings.profile, |link| &link.profile);
    let other = params.get("profile").and_then(Value::as_str).map(str::to_owned);
    let other =
        other.filter(|name| !name.trim().is_empty() && name != own_profile.name() && caller.link.is_none());
    let _turn = caller.admissions.take(other.as_deref().unwrap_or_default()).await;
    caller.check_scope(scope, &params).await?;

    let name = params.remove("profile").map(String::deserialize).transpose();
    name.map_err(|error| Fault::bad_params(format_args!("profile: {error}")))?;
    let mut profile = own_profile.clone();
    if let Some(name) = other {
        profile = blocking(move || profile.root().profile(&name)).await?;
    }
    Ok((caller.app.watcher.events_of(profile), params.into()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoParams {}

#[derive(Serialize)]
pub(super) struct Done {
    ok: bool,
}

pub(super) const DONE: Done = Done { ok: true };

fn acknowledge(_: &Caller, _: &ScreenEvents, _: Value) -> std::future::Ready<Result<Done, Fault>> {
    std::future::ready(Ok(DONE))
}

async fn list_profiles(caller: &Caller, _: &ScreenEvents, _: Value) -> Result<Roster, Fault> {
    Ok(roster::read(&caller.app).await)
}
