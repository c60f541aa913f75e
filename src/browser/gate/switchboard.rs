//! Lets several DevTools clients share one pipe. It does no I/O.
//!
//! Each client gets a session of its own from Chromium, its root. What the client sends with no
//! session goes to that root, and what comes from the root reaches the client with no session.
//! Sessions that open beneath it belong to the same client. Call ids need no rewriting, since they
//! only have to be unique within a session.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// A client, known by its root session.
pub(super) type ClientId = String;

/// A message in either direction. Bodies, which may be megabytes, are passed on unparsed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    params: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<String>,
}

impl<'a> Message<'a> {
    pub(super) fn call(id: i32, session: Option<&str>, method: &str, params: &'a RawValue) -> String {
        let (method, session_id) = (Some(method.to_owned()), session.map(str::to_owned));
        Self { id: Some(id), method, params: Some(params), result: None, error: None, session_id }.encode()
    }

    fn encode(&self) -> String {
        serde_json::to_string(self).expect("a struct of plain fields")
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Route {
    ToBrowser(String),
    ToClient(ClientId, String),
    /// The client's root session has ended, as when its page closes.
    HangUp(ClientId),
}

#[derive(Default)]
pub(super) struct Switchboard {
    owners: HashMap<String, ClientId>,
}

impl Switchboard {
    pub(super) fn connect(&mut self, client: &ClientId) {
        self.owners.insert(client.clone(), client.clone());
    }

    pub(super) fn disconnect(&mut self, client: &ClientId) {
        self.owners.retain(|_, owner| owner != client);
    }

    pub(super) fn owns(&self, message: &Message<'_>) -> bool {
        message.session_id.as_ref().is_some_and(|session| self.owners.contains_key(session))
    }

    pub(super) fn handle_client(&self, client: &ClientId, text: &str) -> Route {
        let refuse = |id: Option<i32>, session_id: Option<String>, code: i32, reason: &str| {
            #[derive(Serialize)]
            struct Fault<'a> {
                code: i32,
                message: &'a str,
            }
            let error = serde_json::value::to_raw_value(&Fault { code, message: reason }).ok();
            let reply =
                Message { id, method: None, params: None, result: None, error: error.as_deref(), session_id };
            Route::ToClient(client.clone(), reply.encode())
        };
        let Ok(Message { id: id @ Some(_), method: Some(method), params, session_id, .. }) =
            serde_json::from_str(text)
        else {
            return refuse(
                None,
                None,
                -32600,
                "Message must be an object with an integer id and a string method",
            );
        };
        let session =
            session_id.clone().filter(|session| !session.is_empty()).unwrap_or_else(|| client.clone());
        if self.owners.get(&session) != Some(client) {
            return refuse(id, session_id, -32001, "Session with given id not found.");
        }
        // It would give a page a DevTools connection of its own, which no takeover could close.
        if method == "Target.exposeDevToolsProtocol" {
            return refuse(id, session_id, -32000, "botscreen does not allow this method");
        }
        Route::ToBrowser(
            Message {
                id,
                method: Some(method),
                params,
                result: None,
                error: None,
                session_id: Some(session),
            }
            .encode(),
        )
    }

    /// `None` for a message that is no client's.
    pub(super) fn handle_browser(&mut self, mut message: Message<'_>) -> Option<Route> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct About {
            session_id: String,
        }
        let subject =
            || serde_json::from_str::<About>(message.params?.get()).ok().map(|about| about.session_id);
        let client = message.session_id.as_ref().and_then(|session| self.owners.get(session)).cloned();
        match (message.method.as_deref(), &client) {
            (Some("Target.attachedToTarget"), Some(client)) => {
                self.owners.extend(subject().map(|child| (child, client.clone())));
            }
            (Some("Target.detachedFromTarget"), _) => {
                let ended = subject()?;
                if self.owners.remove(&ended).as_ref() == Some(&ended) {
                    return Some(Route::HangUp(ended));
                }
            }
            _ => {}
        }
        let client = client?;
        message.session_id.take_if(|session| *session == client);
        Some(Route::ToClient(client, message.encode()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_clients() -> Switchboard {
        let mut board = Switchboard::default();
        board.connect(&"A".to_owned());
        board.connect(&"B".to_owned());
        board
    }

    fn from_browser(board: &mut Switchboard, text: &str) -> Option<Route> {
        board.handle_browser(serde_json::from_str(text).unwrap())
    }

    #[test]
    fn a_clients_root_session_is_added_on_the_way_in_and_hidden_on_the_way_out() {
        let mut board = two_clients();
        assert_eq!(
            board.handle_client(&"A".to_owned(), r#"{"id":1,"method":"X.y","params":{"lone":"\ud800"}}"#),
            Route::ToBrowser(
                r#"{"id":1,"method":"X.y","params":{"lone":"\ud800"},"sessionId":"A"}"#.to_owned()
            )
        );
        assert_eq!(
            from_browser(&mut board, r#"{"id":1,"result":{},"sessionId":"B"}"#),
            Some(Route::ToClient("B".to_owned(), r#"{"id":1,"result":{}}"#.to_owned()))
        );
        assert_eq!(from_browser(&mut board, r#"{"method":"Target.targetCreated","params":{}}"#), None);
    }

    #[test]
    fn a_session_can_be_used_only_by_the_client_that_opened_it_and_only_while_it_lasts() {
        let mut board = two_clients();
        let may_use = |board: &Switchboard, client: &str| {
            let route =
                board.handle_client(&client.to_owned(), r#"{"id":2,"method":"X.y","sessionId":"page"}"#);
            matches!(route, Route::ToBrowser(_))
        };
        from_browser(
            &mut board,
            r#"{"method":"Target.attachedToTarget","params":{"sessionId":"page"},"sessionId":"A"}"#,
        );
        assert!(may_use(&board, "A") && !may_use(&board, "B"));
        from_browser(
            &mut board,
            r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"page"},"sessionId":"A"}"#,
        );
        assert!(!may_use(&board, "A"));

        let root_ended =
            from_browser(&mut board, r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"B"}}"#);
        assert_eq!(root_ended, Some(Route::HangUp("B".to_owned())));
    }

    #[test]
    fn what_could_escape_the_gate_never_reaches_the_browser() {
        for text in [
            r#"{"id":1,"method":"Target.expose\u0044evToolsProtocol"}"#,
            "{\"id\":1,\"method\":\"X.y\"}\0{\"id\":2,\"method\":\"X.y\"}",
            r#"{"id":1,"method":"X.y","sessionId":"B"}"#,
            r#"{"method":"X.y"}"#,
        ] {
            assert!(
                matches!(two_clients().handle_client(&"A".to_owned(), text), Route::ToClient(..)),
                "{text}"
            );
        }
    }
}
