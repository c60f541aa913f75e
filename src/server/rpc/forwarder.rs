//! One client's own connection to the gateway that we stand in front of. Frames cross it unchanged.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, close_code};
use futures_util::{SinkExt as _, StreamExt as _};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::{self, Message as Upstream};

use super::caller::Caller;
use super::methods::ROSTER;
use super::wire::{self, Envelope, Fault};
use crate::bridges::chat::{self, gateway::Socket};
use crate::os::lock;
use crate::server::proxy::Mask;
use crate::server::{App, roster};

pub(super) const GREETING_TIMEOUT: Duration = Duration::from_secs(3);

/// How many frames may wait for the gateway. A client may send a burst of calls at once.
const MAX_WAITING: usize = 4096;

/// The id under which we repeat a client's `client.capabilities`. Its answer is not for the client.
const OUR_CALL: &str = "botscreen-capabilities";

pub(super) struct Forwarder {
    to_gateway: mpsc::Sender<Message>,
    /// It ends, after any close frame, when the gateway has ended the connection.
    pub(super) from_gateway: mpsc::Receiver<Message>,
    /// Otherwise we have greeted the client, and so answer the calls that belong to a greeting.
    pub(super) gateway_greets: bool,
}

struct Relay {
    app: Arc<App>,
    from_client: mpsc::Receiver<Message>,
    to_client: mpsc::Sender<Message>,
}

impl Forwarder {
    /// Unless `at_once`, or if the gateway is down, it is dialled for the first frame that has to cross.
    pub(super) async fn open(app: &Arc<App>, at_once: bool) -> Self {
        let ((to_gateway, from_client), (to_client, from_gateway)) =
            (mpsc::channel(MAX_WAITING), mpsc::channel(16));
        let relay = Relay { app: Arc::clone(app), from_client, to_client };
        // A client waits only seconds for its greeting, and a gateway that hangs must not cost it the screens.
        let dialled =
            if at_once { tokio::time::timeout(GREETING_TIMEOUT, relay.dial()).await.ok() } else { None };
        let dialled = dialled.and_then(Result::ok);
        let gateway_greets = dialled.is_some();
        tokio::spawn(relay.run(dialled));
        Self { to_gateway, from_gateway, gateway_greets }
    }

    /// Says whether a client's message is for the gateway and not for us.
    pub(super) fn takes(&self, message: &Message, caller: &Caller) -> bool {
        let Some(Envelope { id, method, params }) = Envelope::of(message) else {
            return !matches!(message, Message::Ping(_) | Message::Pong(_));
        };
        match method.as_deref() {
            Some(method @ "client.capabilities") if !self.gateway_greets => {
                // We answer it, but the gateway has to hear of it too, or it would ask the client nothing.
                self.send(Message::Text(wire::request(Some(OUR_CALL), method, params)));
                false
            }
            Some("gateway.ping") => self.gateway_greets,
            Some(method) => !method.starts_with("display.") && !method.starts_with("botscreen."),
            None => !id.as_str().is_some_and(|id| caller.has_asked(id)),
        }
    }

    /// Never waits, so that a stuck gateway holds up no call of ours. Rather than lose a frame, it gives the
    /// close with which the client's connection has to end.
    pub(super) fn send(&self, message: Message) -> Option<Message> {
        let is_full = matches!(self.to_gateway.try_send(message), Err(mpsc::error::TrySendError::Full(_)));
        is_full.then(|| {
            Message::Close(Some(CloseFrame {
                code: close_code::AGAIN,
                reason: "the gateway does not keep up".into(),
            }))
        })
    }
}

impl Relay {
    async fn dial(&self) -> chat::Result<(Socket, Mask)> {
        let gateway = self.app.chats.gateways.front().await?;
        Ok((gateway.for_all_profiles().dial().await?, Mask::of(&gateway, false)))
    }

    async fn run(mut self, mut dialled: Option<(Socket, Mask)>) -> Option<()> {
        let (mut first, mut capabilities) = (None, None);
        while dialled.is_none() {
            let message =
                self.from_client.recv().await.filter(|message| !matches!(message, Message::Close(_)))?;
            if Envelope::of(&message).is_some_and(|call| call.id == OUR_CALL) {
                capabilities = Some(message);
                continue;
            }
            match self.dial().await {
                Ok(connection) => (dialled, first) = (Some(connection), Some(message)),
                Err(error) => {
                    let waiting = std::iter::from_fn(|| self.from_client.try_recv().ok());
                    for frame in [message].into_iter().chain(waiting).collect::<Vec<_>>() {
                        let reply = match roster_call(&frame) {
                            Some(id) => Some(own_roster(&self.app, &id).await),
                            None => refusal(&frame, &error),
                        };
                        if let Some(reply) = reply {
                            self.to_client.send(reply).await.ok()?;
                        }
                    }
                }
            }
        }
        let (socket, mask) = dialled?;
        self.carry(socket, &mask, capabilities.into_iter().chain(first).collect()).await;
        Some(())
    }

    async fn carry(&mut self, socket: Socket, mask: &Mask, first: Vec<Message>) {
        let (mut sink, mut stream) = socket.split();
        let roster_calls = Mutex::new(Vec::new());
        let up = async {
            let later = futures_util::stream::poll_fn(|context| self.from_client.poll_recv(context));
            let mut frames = futures_util::stream::iter(first).chain(later).map(|message| {
                let mut open = lock(&roster_calls);
                let has_room = open.len() < MAX_WAITING;
                open.extend(roster_call(&message).filter(|_| has_room));
                Ok(upstream(message))
            });
            if sink.send_all(&mut frames).await.is_err() {
                // The other direction learns how the gateway closed.
                std::future::pending::<()>().await;
            }
        };
        let down = async {
            while let Some(Ok(message)) = stream.next().await {
                let Some(mut message) = downstream(message, mask) else { continue };
                let unknown = unknown_roster_call(&mut lock(&roster_calls), &message);
                if let Some(id) = unknown {
                    message = own_roster(&self.app, &id).await;
                }
                if self.to_client.send(message).await.is_err() {
                    // The client's last frames, and its close code, may still be on their way up.
                    std::future::pending::<()>().await;
                }
            }
        };
        tokio::select! {
            () = up => {}
            () = down => {}
        }
    }
}

/// The id of a client's call, if that asks for the list of bots.
fn roster_call(message: &Message) -> Option<Value> {
    Envelope::of(message)
        .filter(|call| call.method.as_deref() == Some(ROSTER) && !call.id.is_null())
        .map(|call| call.id)
}

/// Strikes off the call that a frame answers, and gives its id if the gateway lacks the method.
fn unknown_roster_call(open: &mut Vec<Value>, frame: &Message) -> Option<Value> {
    open.first()?;
    let reply: Value = serde_json::from_str(frame.to_text().ok()?).ok()?;
    let id = open.remove(open.iter().position(|id| *id == reply["id"] && reply["method"].is_null())?);
    (reply["error"]["code"] == -32601).then_some(id)
}

async fn own_roster(app: &App, id: &Value) -> Message {
    Message::Text(wire::reply(id, &Ok(json!(roster::read(app).await))))
}

/// The error that answers a call which cannot be passed on.
fn refusal(message: &Message, error: &chat::Error) -> Option<Message> {
    let call = Envelope::of(message)
        .filter(|call| call.method.is_some() && !call.id.is_null() && call.id != OUR_CALL)?;
    Some(Message::Text(wire::reply(&call.id, &Err(Fault::chat(error)))))
}

fn upstream(message: Message) -> Upstream {
    match message {
        Message::Text(text) => Upstream::text(text.as_str()),
        Message::Close(frame) => Upstream::Close(frame.map(|CloseFrame { code, reason }| {
            tungstenite::protocol::CloseFrame { code: code.into(), reason: reason.as_str().into() }
        })),
        other => Upstream::Binary(other.into_data()),
    }
}

fn downstream(message: Upstream, mask: &Mask) -> Option<Message> {
    #[derive(Deserialize)]
    struct Params {
        r#type: String,
    }
    let message = match message {
        Upstream::Text(text) => Message::Text(mask.whole(text.into()).try_into().ok()?),
        Upstream::Binary(bytes) => Message::Binary(mask.whole(bytes)),
        Upstream::Close(frame) => Message::Close(
            frame.map(|frame| CloseFrame { code: frame.code.into(), reason: frame.reason.as_str().into() }),
        ),
        Upstream::Ping(_) | Upstream::Pong(_) | Upstream::Frame(_) => return None,
    };
    let is_kept_back = Envelope::of(&message).is_some_and(|Envelope { id, method, params }| {
        let kind = params
            .filter(|_| method.as_deref() == Some("event"))
            .and_then(|params| serde_json::from_str::<Params>(params.get()).ok());
        // We tell of the screens ourselves.
        id == OUR_CALL || kind.is_some_and(|params| params.r#type.starts_with("display."))
    });
    (!is_kept_back).then_some(message)
}
