//! `/api/ws`: JSON-RPC 2.0, one object to a text frame. `docs/protocol.md` lists the methods.

mod caller;
mod install;
mod methods;
mod wire;

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt as _;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use tokio::sync::mpsc;

use self::caller::Caller;
use self::wire::Incoming;
pub(super) use self::wire::event;
use super::access::{self, Credential};
use super::{App, ping_timer};

const MAX_FRAME: usize = 1024 * 1024;

/// With this many calls unanswered, a connection is not read until one ends.
const MAX_CALLS: usize = 64;

pub(super) async fn upgrade(
    State(app): State<Arc<App>>,
    credential: Credential,
    socket: WebSocketUpgrade,
) -> Response {
    if credential != Credential::Right {
        return (StatusCode::FORBIDDEN, "the token is missing or wrong\n").into_response();
    }
    socket
        .protocols([access::SUBPROTOCOL])
        .read_buffer_size(4096)
        .max_message_size(MAX_FRAME)
        .max_frame_size(MAX_FRAME)
        .on_upgrade(|socket| converse(app, socket))
}

async fn converse(app: Arc<App>, mut socket: WebSocket) {
    #[derive(Serialize)]
    struct Greeting {
        skin: serde_json::Map<String, serde_json::Value>,
        change_events: bool,
        heartbeat: bool,
        replay_epoch: (),
    }
    let mut events = app.news.subscribe();
    let (outbox, mut outgoing) = mpsc::unbounded_channel();
    let caller = Caller::new(app, outbox);
    // Calls run side by side, so that a slow start never holds up a heartbeat.
    let mut calls = FuturesUnordered::new();
    let mut pings = ping_timer();

    let greeting =
        Greeting { skin: serde_json::Map::new(), change_events: false, heartbeat: true, replay_epoch: () };
    let mut next = Some(Message::Text(event("gateway.ready", &greeting)));
    loop {
        if let Some(message) = next
            && socket.send(message).await.is_err()
        {
            return;
        }
        next = tokio::select! {
            Some(reply) = calls.next() => Option::map(reply, Message::Text),
            Some(frame) = outgoing.recv() => Some(Message::Text(frame)),
            event = events.recv() => match event {
                Ok(frame) => Some(Message::Text(frame)),
                // It has missed news. Reconnecting makes it ask for the present state.
                Err(_lagged) => return,
            },
            _ = pings.tick() => Some(Message::Ping(bytes::Bytes::new())),
            message = socket.recv(), if calls.len() < MAX_CALLS => match message {
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => match wire::parse(&message.into_data()) {
                    Incoming::Call(call) => {
                        calls.push(methods::answer(&caller, call));
                        None
                    }
                    Incoming::Answer { id, result } => {
                        caller.handle_answer(&id, result);
                        None
                    }
                    Incoming::Invalid(reply) => Some(Message::Text(reply)),
                },
                Some(Ok(_)) => None,
                Some(Err(_)) | None => return,
            },
        };
    }
}
