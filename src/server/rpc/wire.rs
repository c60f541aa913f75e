//! JSON-RPC envelopes and error codes, as Hermes's gateway has them.

use axum::extract::ws::{Message, Utf8Bytes};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::bridges::chat;
use crate::hermes::ProfileError;
use crate::protocol::OverLimit;
use crate::screen;

#[derive(Debug, Serialize)]
pub(super) struct Fault {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Detail>,
}

#[derive(Debug, Serialize)]
struct Detail {
    code: &'static str,
}

impl Fault {
    fn new(code: i32, message: impl std::fmt::Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub(super) fn unknown_method(method: &str) -> Self {
        Self::new(-32601, format_args!("method not found: {method:.100}"))
    }

    pub(super) fn bad_params(cause: impl std::fmt::Display) -> Self {
        Self::new(4000, format_args!("invalid params: {:.300}", cause.to_string()))
    }

    pub(super) fn display(cause: impl std::fmt::Display) -> Self {
        Self::new(5300, cause)
    }

    pub(super) fn chat(error: &chat::Error) -> Self {
        let code = match error {
            chat::Error::Invalid(_) => return Self::new(4000, error),
            chat::Error::NoHermes => "no_hermes",
            chat::Error::Stale => "stale_prompt",
            chat::Error::Refused { .. } | chat::Error::NoPage(_) => "refused",
            _ => "gateway_down",
        };
        Self { data: Some(Detail { code }), ..Self::new(5400, error) }
    }

    pub(super) fn dsh(cause: impl std::fmt::Display) -> Self {
        Self::new(5500, cause)
    }

    pub(super) fn forbidden(cause: impl std::fmt::Display) -> Self {
        Self::new(4403, cause)
    }

    pub(super) fn link_lapsed() -> Self {
        Self {
            data: Some(Detail { code: "link_lapsed" }),
            ..Self::forbidden("this link has expired or been revoked")
        }
    }

    pub(super) fn unknown_viewer() -> Self {
        Self::viewer_mismatch("this connection was not given that viewer id; call display.observe first")
    }

    fn viewer_mismatch(cause: impl std::fmt::Display) -> Self {
        Self { data: Some(Detail { code: "viewer_mismatch" }), ..Self::display(cause) }
    }
}

impl From<ProfileError> for Fault {
    fn from(error: ProfileError) -> Self {
        Self::new(4064, error)
    }
}

impl From<chat::Error> for Fault {
    fn from(error: chat::Error) -> Self {
        Self::chat(&error)
    }
}

impl From<screen::Error> for Fault {
    fn from(error: screen::Error) -> Self {
        match error {
            screen::Error::Refused(_) => Self::viewer_mismatch(error),
            screen::Error::OverLimit(OverLimit::Text(_) | OverLimit::Presses(_)) => Self::bad_params(error),
            other => Self::display(other),
        }
    }
}

pub(in crate::server) struct Call {
    /// `None` for a notification, which gets no reply.
    pub(super) id: Option<Value>,
    pub(super) method: String,
    pub(super) params: Map<String, Value>,
}

/// As much of a frame as tells whom it is for.
#[derive(Deserialize)]
pub(super) struct Envelope<'a> {
    #[serde(default)]
    pub(super) id: Value,
    pub(super) method: Option<String>,
    #[serde(borrow)]
    pub(super) params: Option<&'a RawValue>,
}

impl<'a> Envelope<'a> {
    pub(super) fn of(message: &'a Message) -> Option<Self> {
        let bytes = match message {
            Message::Text(text) => text.as_bytes(),
            Message::Binary(bytes) => bytes,
            _ => return None,
        };
        // serde would also read a struct from a list.
        serde_json::from_slice(bytes).ok().filter(|_| bytes.trim_ascii_start().starts_with(b"{"))
    }
}

pub(in crate::server) enum Incoming {
    Call(Call),
    /// The client's answer to a request of ours. An error counts as a null result.
    Answer {
        id: String,
        result: Value,
    },
    /// Holds the reply.
    Invalid(Utf8Bytes),
}

pub(in crate::server) fn parse(frame: &[u8]) -> Incoming {
    let invalid =
        |id: &Value, code, message: &str| Incoming::Invalid(reply(id, &Err(Fault::new(code, message))));
    let mut frame = match serde_json::from_slice(frame) {
        Ok(Value::Object(frame)) => frame,
        Ok(_) => return invalid(&Value::Null, -32600, "invalid request: expected one object"),
        Err(error) => return invalid(&Value::Null, -32700, &format!("parse error: {error}")),
    };
    let id = frame.remove("id");
    let echoed = id.clone().unwrap_or_default();
    if !matches!(echoed, Value::Null | Value::String(_) | Value::Number(_)) {
        return invalid(&Value::Null, -32600, "invalid request: the id must be a string or a number");
    }
    let is_answer = frame.contains_key("result") || frame.contains_key("error");
    match (frame.remove("method"), frame.remove("params").unwrap_or_default()) {
        (Some(Value::String(method)), Value::Object(params)) => Incoming::Call(Call { id, method, params }),
        (Some(Value::String(method)), Value::Null) => Incoming::Call(Call { id, method, params: Map::new() }),
        (Some(Value::String(_)), _) => invalid(&echoed, -32602, "invalid params: expected an object"),
        (None, _) if is_answer => Incoming::Answer {
            id: echoed.as_str().unwrap_or_default().to_owned(),
            result: frame.remove("result").unwrap_or_default(),
        },
        _ => invalid(&echoed, -32600, "invalid request: the method must be a string"),
    }
}

#[derive(Serialize)]
struct Versioned<T> {
    jsonrpc: &'static str,
    #[serde(flatten)]
    body: T,
}

fn frame(body: impl Serialize) -> Utf8Bytes {
    serde_json::to_string(&Versioned { jsonrpc: "2.0", body }).expect("wire types have string keys").into()
}

pub(super) fn reply(id: &Value, outcome: &Result<Value, Fault>) -> Utf8Bytes {
    #[derive(Serialize)]
    struct Reply<'a> {
        id: &'a Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<&'a Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a Fault>,
    }
    frame(Reply { id, result: outcome.as_ref().ok(), error: outcome.as_ref().err() })
}

/// A call from us to the client. Without an id it is a notification.
pub(super) fn request(id: Option<&str>, method: &str, params: impl Serialize) -> Utf8Bytes {
    #[derive(Serialize)]
    struct Request<'a, T> {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        method: &'a str,
        params: T,
    }
    frame(Request { id, method, params })
}

pub(in crate::server) fn event(kind: &str, payload: &impl Serialize) -> Utf8Bytes {
    #[derive(Serialize)]
    struct Event<'a, T> {
        r#type: &'a str,
        session_id: &'a str,
        payload: T,
    }
    request(None, "event", Event { r#type: kind, session_id: "", payload })
}
