//! The `display.*` methods of Hermes's contract: each reads its parameters, calls a use case and shapes the result.

use std::sync::Arc;
use std::time::Instant;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::NoParams;
use super::wire::Fault;
use crate::guest::CallError;
use crate::lease::{Holder, Lease, ViewerId};
use crate::os::lock;
use crate::protocol::{Actor, Refusal, Reply, Request};
use crate::screen::{Error, Screen, Status};
use crate::server::relay::Admission;
use crate::server::screen_events::ScreenEvents;
use crate::state::share_link::Role;

const MAX_THUMBNAIL: usize = 2 << 20;

pub(super) async fn status(_: &Caller, events: &ScreenEvents, _: NoParams) -> Result<Status, Fault> {
    Ok(events.run(Screen::status).await)
}

pub(super) async fn start(_: &Caller, events: &Arc<ScreenEvents>, _: NoParams) -> Result<Status, Fault> {
    let progress = events.progress();
    let status = events.run(move |screen| screen.start(&progress).map(|()| screen.status())).await?;
    restore_asked_page(events, &status);
    Ok(status)
}

/// The browser may have crashed, or the machine have been restarted, since the bot asked. Nobody waits for this.
fn restore_asked_page(events: &Arc<ScreenEvents>, status: &Status) {
    if status.needs_you.is_some() {
        let events = Arc::clone(events);
        tokio::spawn(async move { events.run(Screen::restore_asked_page).await });
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SwitchParams {
    approve: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Switched {
    #[serde(flatten)]
    status: Status,
    docker_image: String,
}

pub(super) async fn switch_image(
    _: &Caller,
    events: &Arc<ScreenEvents>,
    params: SwitchParams,
) -> Result<Switched, Fault> {
    let (approve, progress) = (params.approve.unwrap_or(true), events.progress());
    let switch = events.run(move |screen| screen.answer_image_switch(approve, &progress)).await?;
    events.check_status();
    let docker_image = if approve { switch.target_image } else { switch.current_image };
    Ok(Switched { status: events.run(Screen::status).await, docker_image })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StopParams {
    force: bool,
}

#[derive(Serialize)]
pub(super) struct Stopped {
    #[serde(flatten)]
    status: Status,
    stopped: bool,
}

pub(super) async fn stop(
    _: &Caller,
    events: &ScreenEvents,
    StopParams { force }: StopParams,
) -> Result<Stopped, Fault> {
    Ok(events
        .run(move |screen| screen.stop(force).map(|stopped| Stopped { stopped, status: screen.status() }))
        .await?)
}

#[derive(Serialize)]
pub(super) struct Preview {
    data_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressed: Option<&'static str>,
}

pub(super) async fn thumbnail(_: &Caller, events: &Arc<ScreenEvents>, _: NoParams) -> Result<Preview, Fault> {
    let (data_url, suppressed) = match events.thumbnail().await {
        Ok(Reply::Picture(picture)) if picture.bytes.len() <= MAX_THUMBNAIL => (
            Some(format!("data:{};base64,{}", picture.format.media_type(), STANDARD.encode(picture.bytes))),
            None,
        ),
        Ok(_) => return Err(Fault::display(CallError::Nonsense)),
        // A person has control, and may be typing a secret.
        Err(Error::Refused(_)) => (None, Some("human_has_control")),
        Err(Error::NotRunning) => (None, None),
        Err(error) => return Err(error.into()),
    };
    Ok(Preview { data_url, suppressed })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ObserveParams {
    viewer_id: String,
}

#[derive(Serialize)]
pub(super) struct Observation {
    #[serde(flatten)]
    status: Status,
    ticket: String,
    path: &'static str,
    viewer_id: String,
    /// Not in Hermes's contract. A page on plain HTTP has no `crypto.subtle` to compute it with.
    viewer_hash: String,
}

pub(super) async fn observe(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    params: ObserveParams,
) -> Result<Observation, Fault> {
    let look = |screen: &Screen| {
        screen.attach();
        screen.status()
    };
    let status = events.run(look).await;
    if caller.link.as_ref().is_some_and(|link| link.role == Role::Watch) && !status.lease.agent_may_act() {
        return Err(Fault::forbidden(Refusal::HumanHolds));
    }
    if !status.running {
        return Err(Error::NotRunning.into());
    }
    if caller.link.as_ref().is_none_or(|link| link.role == Role::Control) {
        restore_asked_page(events, &status);
    }
    let viewer = caller.admit(ViewerId::claimed(&params.viewer_id), &status.lease);
    let admission = Admission {
        events: Arc::clone(events),
        viewer: viewer.clone(),
        link: caller.link.clone(),
        device: caller.device.clone(),
    };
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
pub(super) struct Changed {
    lease: Lease,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AcquireParams {
    viewer_id: String,
    #[serde(default)]
    reason: String,
}

pub(super) async fn acquire(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    AcquireParams { viewer_id, reason }: AcquireParams,
) -> Result<Changed, Fault> {
    let viewer = ViewerId::claimed(&viewer_id).ok_or_else(|| Fault::display("viewer_id is blank"))?;
    if !caller.owns(&viewer) {
        return Err(Fault::unknown_viewer());
    }
    change(caller, events, Actor::Person(viewer), Request::TakeOver { reason }).await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ReleaseParams {
    viewer_id: String,
    force: bool,
    /// These two are not in Hermes's contract.
    after_bytes: u64,
    note: String,
}

pub(super) async fn release(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    ReleaseParams { viewer_id, force, after_bytes, note }: ReleaseParams,
) -> Result<Changed, Fault> {
    let (actor, request) = match ViewerId::claimed(&viewer_id) {
        None => (Actor::Operator, Request::Release { force, note }),
        // A link cannot vouch for an id with `force`, and has no need to.
        Some(viewer)
            if force
                || caller.owns(&viewer)
                || caller.link.as_ref().is_some_and(|link| link.has_minted(&viewer)) =>
        {
            (Actor::Person(viewer), Request::HandBack { declines: false, note })
        }
        Some(_) => return Err(Fault::unknown_viewer()),
    };
    events.await_input(after_bytes).await;
    change(caller, events, actor, request).await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DeclineParams {
    note: String,
    viewer_id: String,
    after_bytes: u64,
}

/// From the holder, it hands back too.
pub(super) async fn decline(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    DeclineParams { note, viewer_id, after_bytes }: DeclineParams,
) -> Result<Changed, Fault> {
    let status = events.run(Screen::status).await;
    match status.lease.holder {
        _ if status.needs_you.is_none() => Err(Fault::display("no request for help is open")),
        Holder::Human(holder)
            if caller.owns(&holder) || ViewerId::claimed(&viewer_id).as_ref() == Some(&holder) =>
        {
            events.await_input(after_bytes).await;
            change(caller, events, Actor::Person(holder), Request::HandBack { declines: true, note }).await
        }
        _ => {
            let decline = move |screen: &Screen| {
                screen.call(&Actor::Operator, Request::Decline { note }).map(|_| screen.lease.read())
            };
            Ok(Changed { lease: events.run(decline).await? })
        }
    }
}

async fn change(
    caller: &Caller,
    events: &Arc<ScreenEvents>,
    actor: Actor,
    request: Request,
) -> Result<Changed, Fault> {
    let _turn = caller.lease_turn.lock().await;
    Ok(Changed { lease: events.change_lease(actor, request).await? })
}
