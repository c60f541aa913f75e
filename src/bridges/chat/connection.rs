//! One JSON-RPC connection to a gateway.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::{SinkExt as _, StreamExt as _};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::events::{Event, ReverseRequest};
use super::gateway::{Gateway, Socket};
use super::{Error, Result, prompts};

/// The first prompt of a session waits for its agent to be built.
const CALL_TIMEOUT: Duration = Duration::from_mins(1);

/// After this much silence we ping, and after twice as much the attached counts as dead.
const PING_AFTER: Duration = Duration::from_secs(20);

pub(super) const METHOD_NOT_FOUND: i64 = -32601;

/// What a gateway sends of its own accord.
#[derive(Debug)]
pub(super) enum Push {
    Event(Event),
    Request(ReverseRequest),
}

pub(super) struct Connection {
    socket: Socket,
    calls: u64,
    /// What came while we waited for a result. Events can overtake the result of the call that caused them.
    pub(super) backlog: VecDeque<Push>,
    last_heard: Instant,
    has_pinged: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Frame {
    id: Value,
    method: Option<String>,
    params: Value,
    result: Value,
    error: Value,
}

impl Connection {
    pub(super) async fn to(gateway: &Gateway) -> Result<Self> {
        let socket = gateway.dial().await?;
        Ok(Self { socket, calls: 0, backlog: VecDeque::new(), last_heard: Instant::now(), has_pinged: false })
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T> {
        self.calls += 1;
        let id = self.calls;
        let exchange = async {
            self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await?;
            loop {
                if let Some(response) = self.read().await?.filter(|response| response.id == id) {
                    return Result::Ok(response);
                }
            }
        };
        let Frame { result, error, .. } = timeout(CALL_TIMEOUT, exchange)
            .await
            .map_err(|_| Error::Down(format!("it does not answer {method}")))??;
        if error.is_null() {
            return T::deserialize(result)
                .map_err(|error| Error::Invalid(format!("Hermes's {method} makes no sense: {error}")));
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Err(Error::Refused {
            code: error["code"].as_i64().unwrap_or_default(),
            reason: text(&error["data"]["reason"]),
            message: text(&error["message"]),
        })
    }

    /// Like [`Self::call`], with `None` where this dialect has no such method.
    pub(super) async fn try_call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: Value,
    ) -> Result<Option<T>> {
        match self.call(method, params).await {
            Err(Error::Refused { code: METHOD_NOT_FOUND, .. }) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub(super) async fn reply(&mut self, id: Value, result: Value) -> Result<()> {
        self.send(json!({"jsonrpc": "2.0", "id": id, "result": result})).await
    }

    /// Tells the gateway at once that nobody here can answer, so that the bot does not wait.
    pub(super) async fn decline(&mut self, ReverseRequest { id, method, .. }: &ReverseRequest) -> Result<()> {
        let error = json!({"code": METHOD_NOT_FOUND, "message": format!("botscreen cannot answer {method}")});
        self.send(json!({"jsonrpc": "2.0", "id": id, "error": error})).await
    }

    /// Returns once the backlog has something. Cancelling it loses nothing.
    pub(super) async fn listen(&mut self) -> Result<()> {
        while self.backlog.is_empty() {
            self.read().await?;
        }
        Ok(())
    }

    /// Reads one message. A response is given, and anything else goes to the backlog.
    async fn read(&mut self) -> Result<Option<Frame>> {
        let deadline = self.last_heard + PING_AFTER * (1 + u32::from(self.has_pinged));
        let Ok(message) = tokio::time::timeout_at(deadline, self.socket.next()).await else {
            if std::mem::replace(&mut self.has_pinged, true) {
                return Err(Error::down("it does not answer"));
            }
            return self
                .socket
                .send(Message::Ping(bytes::Bytes::new()))
                .await
                .map(|()| None)
                .map_err(Error::down);
        };
        (self.last_heard, self.has_pinged) = (Instant::now(), false);
        let text = match message.transpose().map_err(Error::down)? {
            Some(Message::Text(text)) => text,
            Some(Message::Close(_)) | None => return Err(Error::down("it closed the connection")),
            Some(_) => return Ok(None),
        };
        let mut frame: Frame = serde_json::from_str(&text).unwrap_or_default();
        match frame.method.take() {
            None => return Ok(Some(frame)),
            Some(_) if frame.id.is_null() => {
                self.backlog.extend(Event::deserialize(frame.params).ok().map(Push::Event));
            }
            Some(method) => {
                let request = ReverseRequest { id: frame.id, method, params: frame.params };
                if prompts::is_supported(&request) {
                    self.backlog.push_back(Push::Request(request));
                } else {
                    self.decline(&request).await?;
                }
            }
        }
        Ok(None)
    }

    async fn send(&mut self, frame: Value) -> Result<()> {
        self.socket.send(Message::text(frame.to_string())).await.map_err(Error::down)
    }
}
