//! `/api/ws`: JSON-RPC 2.0, one object to a text frame. `docs/protocol.md` lists the methods.

mod caller;
mod chat;
mod devices;
mod display;
mod dsh;
mod files;
mod forwarder;
mod install;
mod manage;
mod methods;
mod pane;
mod scope;
mod sharing;
mod timeline;
pub(super) mod wire;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt as _;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use tokio::sync::mpsc;

use self::caller::Caller;
use self::forwarder::Forwarder;
use self::wire::Incoming;
pub(super) use self::wire::event;
use super::access::{self, Credential};
use super::{App, ping_timer};
use crate::bridges::chat::gateway;
use crate::state::share_link::ShareLink;

/// In front of a gateway, the limit is that of frames from it, since attachments cross as frames.
const MAX_FRAME: usize = 1024 * 1024;

/// With this many calls unanswered, a connection is not read until one ends.
const MAX_CALLS: usize = 64;
const MAX_CALLS_OF_LINK: usize = 16;

/// A client that takes longer over one frame has stopped reading.
const SEND_TIMEOUT: Duration = Duration::from_mins(2);

/// How many frames of its chats may wait for a client.
const OUTBOX: usize = 64;

pub(super) async fn upgrade(
    State(app): State<Arc<App>>,
    credential: Credential,
    socket: WebSocketUpgrade,
) -> Response {
    let (link, device) = match credential {
        Credential::Right => (None, None),
        Credential::Device(id) => (None, Some(id)),
        Credential::Link(link) => (Some(*link), None),
        Credential::Absent | Credential::Wrong => {
            return (StatusCode::FORBIDDEN, "the token is missing or wrong\n").into_response();
        }
    };
    let share = match app.connections.take(link.as_ref()) {
        Ok(share) => share,
        Err(refusal) => return refusal.into_response(),
    };
    let max_frame =
        if link.is_none() && app.chats.gateways.has_front() { gateway::MAX_FRAME } else { MAX_FRAME };
    socket
        .protocols([access::SUBPROTOCOL])
        .read_buffer_size(4096)
        .max_message_size(max_frame)
        .max_frame_size(max_frame)
        .on_upgrade(|socket| async move {
            converse(app, link, device, socket).await;
            drop(share);
        })
}

async fn converse(app: Arc<App>, link: Option<ShareLink>, device: Option<String>, mut socket: WebSocket) {
    #[derive(Serialize)]
    struct Greeting {
        skin: serde_json::Map<String, serde_json::Value>,
        change_events: bool,
        heartbeat: bool,
        replay_epoch: (),
    }
    let mut events = app.watcher.subscribe();
    let mut forwarder = None;
    if link.is_none() && app.chats.gateways.has_front() {
        // A client that speaks our subprotocol has come for us, and need not go down with the gateway.
        forwarder = Some(Forwarder::open(&app, socket.protocol().is_none()).await);
    }
    let (outbox, mut outgoing) = mpsc::channel(OUTBOX);
    let max_calls = if link.is_some() { MAX_CALLS_OF_LINK } else { MAX_CALLS };
    let caller = Caller::new(app, link, device, outbox);
    let mut lapse = std::pin::pin!(caller.lapse());
    let mut revocation = std::pin::pin!(caller.app.revocation_of_device(caller.device.as_deref()));
    // Calls run side by side, so that a slow start never holds up a heartbeat.
    let mut calls = FuturesUnordered::new();
    let mut pings = ping_timer();

    let greeting =
        Greeting { skin: serde_json::Map::new(), change_events: false, heartbeat: true, replay_epoch: () };
    let mut next = Some(Message::Text(event("gateway.ready", &greeting)));
    if let Some(forwarder) = forwarder.as_mut().filter(|forwarder| forwarder.gateway_greets) {
        next = tokio::time::timeout(forwarder::GREETING_TIMEOUT, forwarder.from_gateway.recv())
            .await
            .ok()
            .flatten()
            .or(next);
    }
    loop {
        if let Some(message) = next
            && !matches!(tokio::time::timeout(SEND_TIMEOUT, socket.send(message)).await, Ok(Ok(())))
        {
            return;
        }
        next = tokio::select! {
            Some(reply) = calls.next() => Option::map(reply, Message::Text),
            Some(frame) = outgoing.recv() => Some(Message::Text(frame)),
            Some(frame) = async { Some(forwarder.as_mut()?.from_gateway.recv().await) } => match frame {
                Some(frame) => Some(frame),
                None => return,
            },
            event = events.recv() => match event {
                Ok(event) => caller.may_hear(&event).then_some(Message::Text(event.frame)),
                // The client has missed events. Reconnecting makes it ask for the present state.
                Err(_lagged) => return,
            },
            // Once the calls under way are answered, such as the hand-back that has ended the link.
            () = &mut lapse, if calls.is_empty() => break,
            () = &mut revocation => break,
            _ = pings.tick() => Some(Message::Ping(bytes::Bytes::new())),
            message = socket.recv(), if calls.len() < max_calls => {
                let message = match message.map(|message| message.map_err(access::oversize)) {
                    Some(Ok(message)) => message,
                    Some(Err(frame @ Some(_))) => return drop(socket.send(Message::Close(frame)).await),
                    Some(Err(None)) | None => return,
                };
                if let Some(forwarder) = forwarder.as_ref().filter(|forwarder| forwarder.takes(&message, &caller)) {
                    next = forwarder.send(message);
                    continue;
                }
                let has_content = matches!(message, Message::Text(_) | Message::Binary(_));
                match has_content.then(|| wire::parse(&message.into_data())) {
                    Some(Incoming::Call(call)) => {
                        calls.push(methods::answer(&caller, call));
                        None
                    }
                    Some(Incoming::Answer { id, result }) => {
                        caller.handle_answer(&id, result);
                        None
                    }
                    Some(Incoming::Invalid(reply)) => Some(Message::Text(reply)),
                    None => None,
                }
            }
        };
    }
    let frame = CloseFrame { code: access::LINK_LAPSED, reason: access::LINK_LAPSED_REASON.into() };
    socket.send(Message::Close(Some(frame))).await.ok();
}
