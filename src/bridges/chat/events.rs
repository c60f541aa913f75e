//! What gateways send, with the fields of all dialects side by side. Any of them may be missing.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The `params` of an event frame.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(deserialize_with = "lenient")]
    pub(super) session_id: String,
    pub(super) payload: Value,
    pub(super) seq: Option<u64>,
    pub(super) replay_epoch: Value,
    pub(super) execution_generation: Option<u64>,
}

/// The events that make up a turn.
#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "type", content = "payload")]
pub(super) enum TurnEvent {
    #[serde(rename = "message.start")]
    Start(Option<Start>),
    #[serde(rename = "message.delta")]
    Delta(Delta),
    #[serde(rename = "message.interim")]
    Interim {
        #[serde(default, deserialize_with = "lenient")]
        text: String,
        #[serde(default, deserialize_with = "lenient")]
        already_streamed: bool,
    },
    #[serde(rename = "tool.start")]
    ToolStart(ToolEvent),
    #[serde(rename = "tool.complete")]
    ToolComplete(ToolEvent),
    #[serde(rename = "message.complete")]
    Complete {
        #[serde(default, deserialize_with = "lenient")]
        text: String,
        status: Option<String>,
        outcome: Option<String>,
    },
    #[serde(rename = "session.info")]
    Info { running: Option<bool>, model: Option<String> },
    /// The agent could not be built, and no completion follows.
    #[serde(rename = "error")]
    Failure { message: String },
}

impl Event {
    /// `None` for the many kinds that a chat does not show.
    pub(super) fn of_turn(&self) -> Option<TurnEvent> {
        TurnEvent::deserialize(serde_json::json!({"type": self.kind, "payload": self.payload})).ok()
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Start {
    /// The message that began the turn.
    #[serde(deserialize_with = "content")]
    pub(super) input: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Delta {
    /// Null ends the block.
    pub(super) text: Option<String>,
    pub(super) segment: u64,
    /// In UTF-16 code units from the start of the segment.
    pub(super) offset: Option<usize>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct ToolEvent {
    #[serde(deserialize_with = "lenient")]
    pub(super) tool_id: String,
    #[serde(deserialize_with = "lenient")]
    pub(super) name: String,
    pub(super) context: Option<String>,
    pub(super) preview: Option<String>,
    pub(super) args: Value,
    pub(super) result: Value,
    pub(super) summary: Option<String>,
}

/// The result of creating or resuming a session.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Snapshot {
    pub(super) session_id: String,
    /// The id in Hermes's store, where that is another.
    pub(super) session_key: Option<String>,
    pub(super) stored_session_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub(super) messages: Vec<Row>,
    #[serde(deserialize_with = "lenient")]
    pub(super) running: bool,
    pub(super) inflight: Option<Inflight>,
    pub(super) queued: Option<Inflight>,
    #[serde(deserialize_with = "lenient")]
    pub(super) info: Info,
    pub(super) execution_generation: Option<u64>,
    pub(super) replay_epoch: Value,
    pub(super) last_sequence: Option<u64>,
    #[serde(deserialize_with = "lenient")]
    pub(super) prompts: Vec<Value>,
    #[serde(deserialize_with = "lenient")]
    pub(super) open_requests: Vec<ReverseRequest>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Info {
    pub(super) model: Option<String>,
}

/// A turn that is under way, and so is not among the rows.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Inflight {
    pub(super) user: String,
    pub(super) assistant: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Row {
    pub(super) role: String,
    #[serde(deserialize_with = "content")]
    pub(super) text: String,
    #[serde(deserialize_with = "content")]
    pub(super) content: String,
    pub(super) name: Option<String>,
    pub(super) tool_name: Option<String>,
    pub(super) context: Option<String>,
}

/// A call from the gateway to us.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct ReverseRequest {
    pub(super) id: Value,
    pub(super) method: String,
    #[serde(default)]
    pub(super) params: Value,
}

/// One field of a type that we do not expect, such as null, must not cost the whole message.
pub(super) fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(field)?).unwrap_or_default())
}

/// A string, or parts of which some have `text`.
fn content<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    let text = |part: &Value| part.as_str().or(part["text"].as_str()).map(str::to_owned);
    Ok(match Value::deserialize(field)? {
        Value::Array(parts) => parts.iter().filter_map(text).collect::<Vec<_>>().join("\n"),
        whole => text(&whole).unwrap_or_default(),
    })
}
