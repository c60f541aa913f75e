//! Lets several DevTools clients share one pipe. It does no I/O.
//!
//! Each client gets a session of its own from Chromium, its root. What the client sends with no
//! session goes to that root, and what comes from the root reaches the client with no session.
//! Sessions that open beneath it belong to the same client. Call ids need no rewriting, since they
//! only have to be unique within a session.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

/// Ids from here up are for the gate's own calls, whose replies reach no client.
pub(super) const FIRST_OWN_ID: i32 = 1 << 30;

const HERMES_DIALOG_SCRIPT: &str = "__hermesDialogBridgeInstalled";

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

/// Whom an answer of the gate's own is for.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ReplyTo {
    id: Option<i32>,
    session_id: Option<String>,
}

impl ReplyTo {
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

/// What to do with a client's message.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// Pass it on, after bringing the page of the session in `raise` to the front.
    Forward {
        text: String,
        raise: Option<String>,
        reply_to: ReplyTo,
    },
    Answer(String),
    /// Answer with the targets, in a better order than Chromium's.
    ListTargets(ReplyTo, Map<String, Value>),
}

/// What to do with the browser's message.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Route {
    ToClient(ClientId, String),
    /// The client's root session has ended, as when its page closes.
    HangUp(ClientId),
}

#[derive(Default)]
pub(super) struct Router {
    owners: HashMap<String, ClientId>,
}

impl Router {
    pub(super) fn connect(&mut self, client: &ClientId) {
        self.owners.insert(client.clone(), client.clone());
    }

    pub(super) fn disconnect(&mut self, client: &ClientId) {
        self.owners.retain(|_, owner| owner != client);
    }

    pub(super) fn handle_client(&self, client: &ClientId, text: &str) -> Order {
        let Ok(Message { id: Some(id @ ..FIRST_OWN_ID), method: Some(method), params, session_id, .. }) =
            serde_json::from_str(text)
        else {
            let complaint = "Message must be an object with a string method and an integer id below 2^30";
            return Order::Answer(ReplyTo { id: None, session_id: None }.refusal(-32600, complaint));
        };
        let session =
            session_id.clone().filter(|session| !session.is_empty()).unwrap_or_else(|| client.clone());
        let reply_to = ReplyTo { id: Some(id), session_id };
        if self.owners.get(&session) != Some(client) {
            return Order::Answer(reply_to.refusal(-32001, "Session with given id not found."));
        }
        let forward = |raise: bool, reply_to| Order::Forward {
            reply_to,
            text: Message {
                id: Some(id),
                method: Some(method.clone()),
                params,
                result: None,
                error: None,
                session_id: Some(session.clone()),
            }
            .encode(),
            raise: raise.then(|| session.clone()),
        };
        let fields = || serde_json::from_str::<Map<String, Value>>(params.map_or("{}", RawValue::get)).ok();
        match method.as_str() {
            // The browser is shared. Hermes sends this at the end of every turn, just when it has asked for help.
            "Browser.close" => Order::Answer(reply_to.reply(&Value::Object(Map::new()))),
            // The first would give a page a DevTools connection of its own, which no takeover could close. The second
            // can carry any other method past us.
            "Target.exposeDevToolsProtocol" | "Target.sendMessageToTarget" => {
                Order::Answer(reply_to.refusal(-32000, "botscreen does not allow this method"))
            }
            // Cut off from Hermes by a takeover, that script would answer the person's every `confirm`
            // with Cancel. Without it, Hermes handles Chromium's own dialogs.
            "Runtime.evaluate" | "Page.addScriptToEvaluateOnNewDocument"
                if text.contains(HERMES_DIALOG_SCRIPT) =>
            {
                Order::Answer(reply_to.refusal(-32000, "botscreen keeps dialogs for the person to answer"))
            }
            "Target.createBrowserContext"
                if fields().is_none_or(|fields| fields.contains_key("proxyServer")) =>
            {
                Order::Answer(
                    reply_to
                        .refusal(-32000, "botscreen allows no proxy, which would get what a person sends"),
                )
            }
            "Target.getTargets" => Order::ListTargets(reply_to, fields().unwrap_or_default()),
            // What the agent works on is what a watcher, and the agent's own screenshots, should show.
            "Page.navigate" => forward(true, reply_to),
            _ => forward(false, reply_to),
        }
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
        let client = client.filter(|_| message.id.is_none_or(|id| id < FIRST_OWN_ID))?;
        message.session_id.take_if(|session| *session == client);
        let text = message.encode();
        let has_headers = message.method.as_deref() == Some("Network.requestWillBeSentExtraInfo");
        Some(Route::ToClient(client, if has_headers { without_basic_password(&text) } else { text }))
    }
}

/// The browser adds the password that a person has given its own dialog to every later request.
fn without_basic_password(text: &str) -> String {
    let mut pieces = text.split("\"Basic ");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |kept, rest| {
        kept + "\"Basic "
            + rest.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "+/=".contains(letter))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_clients() -> Router {
        let mut router = Router::default();
        router.connect(&"A".to_owned());
        router.connect(&"B".to_owned());
        router
    }

    fn from_browser(router: &mut Router, text: &str) -> Option<Route> {
        router.handle_browser(serde_json::from_str(text).unwrap())
    }

    #[test]
    fn a_clients_root_session_is_added_on_the_way_in_and_hidden_on_the_way_out() {
        let mut router = two_clients();
        assert_eq!(
            router.handle_client(&"A".to_owned(), r#"{"id":1,"method":"X.y","params":{"lone":"\ud800"}}"#),
            Order::Forward {
                text: r#"{"id":1,"method":"X.y","params":{"lone":"\ud800"},"sessionId":"A"}"#.to_owned(),
                raise: None,
                reply_to: ReplyTo { id: Some(1), session_id: None },
            }
        );
        assert_eq!(
            from_browser(&mut router, r#"{"id":1,"result":{},"sessionId":"B"}"#),
            Some(Route::ToClient("B".to_owned(), r#"{"id":1,"result":{}}"#.to_owned()))
        );
        assert_eq!(from_browser(&mut router, r#"{"method":"Target.targetCreated","params":{}}"#), None);
    }

    #[test]
    fn a_session_can_be_used_only_by_the_client_that_opened_it_and_only_while_it_lasts() {
        let mut router = two_clients();
        let may_use = |router: &Router, client: &str| {
            let route =
                router.handle_client(&client.to_owned(), r#"{"id":2,"method":"X.y","sessionId":"page"}"#);
            matches!(route, Order::Forward { .. })
        };
        from_browser(
            &mut router,
            r#"{"method":"Target.attachedToTarget","params":{"sessionId":"page"},"sessionId":"A"}"#,
        );
        assert!(may_use(&router, "A") && !may_use(&router, "B"));
        from_browser(
            &mut router,
            r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"page"},"sessionId":"A"}"#,
        );
        assert!(!may_use(&router, "A"));

        let root_ended =
            from_browser(&mut router, r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"B"}}"#);
        assert_eq!(root_ended, Some(Route::HangUp("B".to_owned())));
    }

    #[test]
    fn what_could_escape_the_gate_never_reaches_the_browser() {
        for text in [
            r#"{"id":1,"method":"Target.expose\u0044evToolsProtocol"}"#,
            "{\"id\":1,\"method\":\"X.y\"}\0{\"id\":2,\"method\":\"X.y\"}",
            r#"{"id":1,"method":"X.y","sessionId":"B"}"#,
            r#"{"method":"X.y"}"#,
            r#"{"id":2000000000,"method":"X.y"}"#,
            r#"{"id":1,"method":"Browser.close"}"#,
            r#"{"id":1,"method":"Target.sendMessageToTarget","params":{"message":"{}"}}"#,
            r#"{"id":1,"method":"Target.createBrowserContext","params":{"proxy\u0053erver":"127.0.0.1:1"}}"#,
        ] {
            assert!(matches!(two_clients().handle_client(&"A".to_owned(), text), Order::Answer(_)), "{text}");
        }
    }
}
