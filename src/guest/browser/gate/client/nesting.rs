//! Sessions in the older form, whose messages travel as text inside those of their parent. It does no I/O.
//!
//! Such a message could carry any method past the router. So Chromium gets flat sessions only, and they are nested here.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::guest::browser::gate::message::Message;

/// The router refuses a command that is carried deeper.
const MAX_DEPTH: usize = 8;

/// Sessions are known by their ids, and the client's root by the empty one.
#[derive(Default)]
pub(super) struct Nesting {
    /// The parent and the target of each nested session.
    nested: HashMap<String, (String, Value)>,
    /// The sessions that have asked to be attached to their children in the older form.
    nests_all: HashSet<String>,
    /// The session and the target of each `Target.attachToTarget` in that form, by its id, until that is answered.
    asked: HashMap<i32, (String, Value)>,
}

impl Nesting {
    pub(super) fn is_in_use(&self) -> bool {
        !(self.nested.is_empty() && self.nests_all.is_empty() && self.asked.is_empty())
    }

    /// Gives the command in its flat form, and the replies to the commands that have carried it.
    pub(super) fn handle_client(&mut self, mut text: String) -> (Option<String>, Vec<String>) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Carried {
            session_id: String,
            message: String,
        }
        let mut replies = Vec::new();
        while replies.len() < MAX_DEPTH
            && text.contains("\"Target.")
            && let Ok(message) = serde_json::from_str::<Message<'_>>(&text)
        {
            if message.method.as_deref() != Some("Target.sendMessageToTarget") {
                return (self.flatten(&message).or(Some(text)), replies);
            }
            let carried =
                message.params::<Carried>().filter(|carried| self.nested.contains_key(&carried.session_id));
            let inner = carried.as_ref().and_then(|Carried { session_id, message }| {
                let inner = serde_json::from_str::<Message<'_>>(message).ok()?;
                Some(Message { session_id: Some(session_id.clone()), ..inner }.encode())
            });
            let Some(inner) = inner else {
                let refusal =
                    message.reply_to().refusal(-32602, "No session with given id, or no valid message");
                replies.push(self.nest(refusal));
                return (None, replies);
            };
            replies.push(self.nest(message.reply_to().reply(&json!({}))));
            text = inner;
        }
        (Some(text), replies)
    }

    /// `None` if the command can stay as it is.
    fn flatten(&mut self, message: &Message<'_>) -> Option<String> {
        let session = message.session_id.clone().unwrap_or_default();
        let mut params = message.params::<Value>().filter(Value::is_object)?;
        let is_nested = params["flatten"] != true;
        match message.method.as_deref()? {
            "Target.setAutoAttach" if is_nested && params["autoAttach"] == true => {
                self.nests_all.insert(session);
            }
            "Target.setAutoAttach" => {
                self.nests_all.remove(&session);
            }
            "Target.attachToTarget" if is_nested => {
                self.asked.insert(message.id?, (session, params["targetId"].clone()));
            }
            _ => return None,
        }
        params["flatten"] = true.into();
        Some(Message { params: Some(&to_raw_value(&params).ok()?), ..message.clone() }.encode())
    }

    pub(super) fn handle_browser(&mut self, text: String) -> String {
        if !self.is_in_use() {
            return text;
        }
        let Ok(message) = serde_json::from_str::<Message<'_>>(&text) else { return text };
        let session = message.session_id.clone().unwrap_or_default();
        let event = || message.params::<Value>().unwrap_or_default();
        let child = |event: &Value| event["sessionId"].as_str().unwrap_or_default().to_owned();
        match message.method.as_deref() {
            None => self.asked.retain(|id, (asker, _)| Some(*id) != message.id || *asker != session),
            Some("Target.attachedToTarget") => {
                let event = event();
                let place = (session, event["targetInfo"]["targetId"].clone());
                if self.nests_all.contains(&place.0) || self.asked.values().any(|asked| *asked == place) {
                    self.nested.insert(child(&event), place);
                }
            }
            Some("Target.detachedFromTarget") => {
                let ended = child(&event());
                self.nested.remove(&ended);
                self.nests_all.remove(&ended);
            }
            Some(_) => {}
        }
        self.nest(text)
    }

    fn nest(&self, mut text: String) -> String {
        for _ in 0..MAX_DEPTH {
            let Ok(mut message) = serde_json::from_str::<Message<'_>>(&text) else { break };
            let Some((session, (parent, target))) =
                message.session_id.take().and_then(|session| self.nested.get_key_value(&session))
            else {
                break;
            };
            let params = json!({"sessionId": session, "targetId": target, "message": message.encode()});
            text = Message::event(parent, "Target.receivedMessageFromTarget", &params);
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carried_command_comes_out_flat_and_its_reply_goes_back_nested() {
        let mut nesting = Nesting::default();
        let read = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let attach = json!({"id": 1, "method": "Target.attachToTarget", "params": {"targetId": "T"}});
        assert_eq!(read(&nesting.handle_client(attach.to_string()).0.unwrap())["params"]["flatten"], true);
        let attached = json!({"sessionId": "S", "targetInfo": {"targetId": "T"}});
        nesting.handle_browser(Message::event("", "Target.attachedToTarget", &attached));

        let carry = |session| {
            let params =
                json!({"sessionId": session, "message": r#"{"id":5,"method":"X.y","sessionId":"other"}"#});
            json!({"id": 2, "method": "Target.sendMessageToTarget", "params": params}).to_string()
        };
        let (command, replies) = nesting.handle_client(carry("S"));
        assert_eq!(read(&command.unwrap()), json!({"id": 5, "method": "X.y", "sessionId": "S"}));
        assert_eq!(replies, [r#"{"id":2,"result":{}}"#]);
        let reply = read(&nesting.handle_browser(r#"{"id":5,"result":{},"sessionId":"S"}"#.to_owned()));
        assert_eq!(
            reply["params"],
            json!({"sessionId": "S", "targetId": "T", "message": r#"{"id":5,"result":{}}"#})
        );
        assert_eq!(nesting.handle_client(carry("unknown")).0, None);
    }
}
