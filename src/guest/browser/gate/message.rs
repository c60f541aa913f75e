//! DevTools messages, as they are on the wire.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// A message in either direction. Bodies, which may be megabytes, are passed on unparsed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) method: Option<String>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) params: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) session_id: Option<String>,
}

impl Message<'_> {
    pub(super) fn call(id: i32, session: Option<&str>, method: &str, params: &Value) -> String {
        let (method, session_id, params) =
            (Some(method.to_owned()), session.map(str::to_owned), to_raw_value(params).ok());
        Message { id: Some(id), method, params: params.as_deref(), session_id, ..Message::default() }.encode()
    }

    /// The session is empty for a client's root.
    pub(super) fn event(session: &str, method: &str, params: &Value) -> String {
        let (method, params) = (Some(method.to_owned()), to_raw_value(params).ok());
        Message { method, params: params.as_deref(), session_id: unless_root(session), ..Message::default() }
            .encode()
    }

    pub(super) fn params<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.params?.get()).ok()
    }

    pub(super) fn reply_to(&self) -> ReplyTo {
        ReplyTo { id: self.id, session_id: self.session_id.clone() }
    }

    pub(super) fn encode(&self) -> String {
        serde_json::to_string(self).expect("a struct of plain fields")
    }
}

/// Whom an answer of the gate's own is for.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ReplyTo {
    id: Option<i32>,
    session_id: Option<String>,
}

fn unless_root(session: &str) -> Option<String> {
    Some(session.to_owned()).filter(|session| !session.is_empty())
}

impl ReplyTo {
    /// The session is empty for a client's root.
    pub(super) fn new(id: i32, session: &str) -> Self {
        Self { id: Some(id), session_id: unless_root(session) }
    }

    pub(super) fn malformed() -> String {
        let complaint = "Message must be an object with a string method and an integer id below 2^30";
        Self { id: None, session_id: None }.refusal(-32600, complaint)
    }

    pub(super) fn unknown_session(self) -> String {
        self.refusal(-32001, "Session with given id not found.")
    }

    /// Unset for the client's root.
    pub(super) fn session(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub(super) fn reply(self, result: &Value) -> String {
        let (Self { id, session_id }, result) = (self, to_raw_value(result).ok());
        Message { id, method: None, params: None, result: result.as_deref(), error: None, session_id }
            .encode()
    }

    pub(super) fn refusal(self, code: i32, message: &str) -> String {
        #[derive(Serialize)]
        struct Fault<'a> {
            code: i32,
            message: &'a str,
        }
        let (Self { id, session_id }, error) = (self, to_raw_value(&Fault { code, message }).ok());
        Message { id, method: None, params: None, result: None, error: error.as_deref(), session_id }.encode()
    }
}
