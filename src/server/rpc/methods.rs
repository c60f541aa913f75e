//! The methods: each reads its parameters, calls a use case and shapes the result.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::ws::Utf8Bytes;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::caller::Caller;
use super::wire::{self, Call, Fault};
use super::{chat, dsh, install, pane};
use crate::lease::{Lease, Request, ViewerId};
use crate::os::lock;
use crate::screen::{self, Screen, Status, Thumbnail};
use crate::server::feed::Feed;
use crate::server::relay::Admission;

pub(super) async fn answer(caller: &Caller, Call { id, method, params }: Call) -> Option<Utf8Bytes> {
    let outcome = dispatch(caller, &method, params).await;
    Some(wire::reply(&id?, &outcome))
}

async fn dispatch(caller: &Caller, method: &str, params: Map<String, Value>) -> Result<Value, Fault> {
    macro_rules! call {
        ($method:path) => {{
            let (feed, params) = read(caller, params)?;
            serde_json::to_value($method(caller, &feed, params).await?)
        }};
    }
    caller.check_scope(method, &params)?;
    let result = match method {
        "gateway.ping" | "client.capabilities" => serde_json::to_value(DONE),
        "display.status" => call!(status),
        "display.start" => call!(start),
        "display.stop" => call!(stop),
        "display.thumbnail" => call!(thumbnail),
        "display.observe" => call!(observe),
        "display.lease.acquire" => call!(acquire),
        "display.lease.release" => call!(release),
        "display.install" => call!(install::install),
        "display.switchSandboxImage" => call!(switch_image),
        "botscreen.bots" => call!(pane::bots),
        "botscreen.input" => call!(pane::input),
        "botscreen.markdown" => call!(pane::markdown),
        "botscreen.placeOnHost" => call!(pane::place_on_host),
        "botscreen.needs" => call!(install::needs),
        "botscreen.chat.list" => call!(chat::list),
        "botscreen.chat.open" => call!(chat::open),
        "botscreen.chat.close" => call!(chat::close),
        "botscreen.chat.history" => call!(chat::history),
        "botscreen.chat.send" => call!(chat::send),
        "botscreen.chat.interrupt" => call!(chat::interrupt),
        "botscreen.chat.answer" => call!(chat::answer),
        "botscreen.chat.terminal" => call!(chat::terminal),
        _ if method.starts_with(dsh::PREFIX) => return dsh::answer(caller, method, params).await,
        _ => return Err(Fault::unknown_method(method)),
    };
    Ok(result.expect("wire types have string keys"))
}

/// Splits parameters into the screen that they name and the method's own. Null counts as absent.
fn read<P: DeserializeOwned>(
    caller: &Caller,
    mut params: Map<String, Value>,
) -> Result<(Arc<Feed>, P), Fault> {
    params.retain(|_, value| !value.is_null());
    let name = params.remove("profile").map(String::deserialize).transpose();
    let name = name.map_err(|error| Fault::bad_params(format_args!("profile: {error}")))?;
    let own = serde_path_to_error::deserialize(Value::Object(params)).map_err(Fault::bad_params)?;

    let own_profile = caller.link.as_ref().map_or(&caller.app.settings.profile, |link| &link.profile);
    let profile = match name.filter(|name| !name.trim().is_empty() && name != own_profile.name()) {
        Some(name) if caller.link.is_none() => own_profile.root().profile(&name)?,
        _ => own_profile.clone(),
    };
    Ok((caller.app.news.feed(profile), own))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoParams {}

#[derive(Serialize)]
pub(super) struct Done {
    ok: bool,
}

pub(super) const DONE: Done = Done { ok: true };

async fn status(_: &Caller, feed: &Feed, _: NoParams) -> Result<Status, Fault> {
    Ok(feed.run(Screen::status).await)
}

async fn start(_: &Caller, feed: &Arc<Feed>, _: NoParams) -> Result<Status, Fault> {
    let progress = feed.progress();
    Ok(feed.run(move |screen| screen.start(&progress).map(|()| screen.status())).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SwitchParams {
    approve: Option<bool>,
}

#[derive(Serialize)]
struct Switched {
    #[serde(flatten)]
    status: Status,
    docker_image: String,
}

async fn switch_image(_: &Caller, feed: &Arc<Feed>, params: SwitchParams) -> Result<Switched, Fault> {
    let (approve, progress) = (params.approve.unwrap_or(true), feed.progress());
    let switch = feed.run(move |screen| screen.answer_image_switch(approve, &progress)).await?;
    feed.check_status();
    let docker_image = if approve { switch.target_image } else { switch.current_image };
    Ok(Switched { status: feed.run(Screen::status).await, docker_image })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StopParams {
    force: bool,
}

#[derive(Serialize)]
struct Stopped {
    #[serde(flatten)]
    status: Status,
    stopped: bool,
}

async fn stop(_: &Caller, feed: &Feed, StopParams { force }: StopParams) -> Result<Stopped, Fault> {
    Ok(feed
        .run(move |screen| screen.stop(force).map(|stopped| Stopped { stopped, status: screen.status() }))
        .await?)
}

#[derive(Serialize)]
struct Preview {
    data_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressed: Option<&'static str>,
}

async fn thumbnail(_: &Caller, feed: &Arc<Feed>, _: NoParams) -> Result<Preview, Fault> {
    let (data_url, suppressed) = match feed.thumbnail().await? {
        Thumbnail::Jpeg(bytes) => (Some(format!("data:image/jpeg;base64,{}", STANDARD.encode(bytes))), None),
        Thumbnail::Suppressed => (None, Some("human_has_control")),
        Thumbnail::NotRunning => (None, None),
    };
    Ok(Preview { data_url, suppressed })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ObserveParams {
    viewer_id: String,
}

#[derive(Serialize)]
struct Observation {
    #[serde(flatten)]
    status: Status,
    ticket: String,
    path: &'static str,
    viewer_id: String,
    /// Not in Hermes's contract. A page on plain HTTP has no `crypto.subtle` to compute it with.
    viewer_hash: String,
}

async fn observe(caller: &Caller, feed: &Arc<Feed>, params: ObserveParams) -> Result<Observation, Fault> {
    let status = feed.run(Screen::status).await;
    if !status.running {
        return Err(screen::Error::NotRunning.into());
    }
    let viewer = caller.admit(ViewerId::claimed(&params.viewer_id), &status.lease);
    let admission = Admission { feed: Arc::clone(feed), viewer: viewer.clone(), link: caller.link.clone() };
    let ticket = lock(&caller.app.tickets)
        .issue(admission, caller.link.as_ref(), Instant::now())
        .map_err(Fault::display)?;
    Ok(Observation {
        status,
        ticket,
        path: "/api/display/ws",
        viewer_id: viewer.reveal().to_owned(),
        viewer_hash: viewer.hash(),
    })
}

#[derive(Serialize)]
struct Changed {
    lease: Lease,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AcquireParams {
    viewer_id: String,
    #[serde(default)]
    reason: String,
}

async fn acquire(
    caller: &Caller,
    feed: &Feed,
    AcquireParams { viewer_id, reason }: AcquireParams,
) -> Result<Changed, Fault> {
    let viewer = ViewerId::claimed(&viewer_id).ok_or_else(|| Fault::display("viewer_id is blank"))?;
    if !caller.owns(&viewer) {
        return Err(Fault::unknown_viewer());
    }
    change(caller, feed, Request::TakeOver { viewer, reason }).await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ReleaseParams {
    viewer_id: String,
    force: bool,
}

async fn release(
    caller: &Caller,
    feed: &Feed,
    ReleaseParams { viewer_id, force }: ReleaseParams,
) -> Result<Changed, Fault> {
    let request = match ViewerId::claimed(&viewer_id) {
        None => Request::Release { force },
        // A link cannot vouch for an id with `force`, and has no need to.
        Some(viewer)
            if force
                || caller.owns(&viewer)
                || caller.link.as_ref().is_some_and(|link| link.has_minted(&viewer)) =>
        {
            Request::HandBack(viewer)
        }
        Some(_) => return Err(Fault::unknown_viewer()),
    };
    change(caller, feed, request).await
}

async fn change(caller: &Caller, feed: &Feed, request: Request) -> Result<Changed, Fault> {
    let _turn = caller.lease_turn.lock().await;
    Ok(Changed { lease: feed.change_lease(request).await? })
}
