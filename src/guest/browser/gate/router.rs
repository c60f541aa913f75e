//! Lets several DevTools clients share one pipe. It does no I/O.
//!
//! Each client gets a session of its own from Chromium, its root. What the client sends with no
//! session goes to that root, and what comes from the root reaches the client with no session.
//! Sessions that open beneath it belong to the same client. Call ids need no rewriting, since they
//! only have to be unique within a session.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::message::{Message, ReplyTo};

/// Ids from here up are for the gate's own calls, whose replies reach no client.
pub(super) const FIRST_OWN_ID: i32 = 1 << 30;

const HERMES_DIALOG_SCRIPT: &str = "__hermesDialogBridgeInstalled";

/// A client, known by its root session.
pub(super) type ClientId = String;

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
    /// An event that tells a client of a target which was there before it asked to be attached to all.
    Introduction {
        client: ClientId,
        target: String,
        text: String,
    },
    /// The client's root session has ended, as when its page closes.
    HangUp(ClientId),
}

#[derive(Default)]
pub(super) struct Router {
    owners: HashMap<String, ClientId>,
    /// The id of each client's `Target.setAutoAttach` for the whole browser, until that is answered.
    attaching: HashMap<ClientId, i32>,
    /// The target of each session that has one.
    targets: HashMap<String, String>,
}

impl Router {
    pub(super) fn connect(&mut self, client: &ClientId) {
        self.owners.insert(client.clone(), client.clone());
    }

    pub(super) fn set_target(&mut self, session: &str, target: &str) {
        self.targets.insert(session.to_owned(), target.to_owned());
    }

    pub(super) fn target_of(&self, session: &str) -> Option<&str> {
        self.targets.get(session).map(String::as_str)
    }

    pub(super) fn is_attached_to(&self, target: &str) -> bool {
        self.targets.values().any(|attached| attached == target)
    }

    pub(super) fn disconnect(&mut self, client: &ClientId) {
        self.owners.retain(|_, owner| owner != client);
        self.targets.retain(|session, _| self.owners.contains_key(session));
        self.attaching.remove(client);
    }

    pub(super) fn handle_client(&mut self, client: &ClientId, text: &str) -> Order {
        let Ok(Message { id: Some(id @ ..FIRST_OWN_ID), method: Some(method), params, session_id, .. }) =
            serde_json::from_str(text)
        else {
            return Order::Answer(ReplyTo::malformed());
        };
        let session =
            session_id.clone().filter(|session| !session.is_empty()).unwrap_or_else(|| client.clone());
        let reply_to = ReplyTo::new(id, session_id.as_deref().unwrap_or_default());
        if self.owners.get(&session) != Some(client) {
            return Order::Answer(reply_to.unknown_session());
        }
        if method == "Target.setAutoAttach" && session == *client {
            self.attaching.insert(client.clone(), id);
        }
        let forward = |raise: bool, reply_to| Order::Forward {
            reply_to,
            text: Message {
                id: Some(id),
                method: Some(method.clone()),
                params,
                session_id: Some(session.clone()),
                ..Message::default()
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
        let subject = || message.params::<About>().map(|about| about.session_id);
        let client = message.session_id.as_ref().and_then(|session| self.owners.get(session)).cloned();
        match (message.method.as_deref(), &client) {
            (Some("Target.attachedToTarget"), Some(client)) => {
                self.owners.extend(subject().map(|child| (child, client.clone())));
                let event = message.params::<Value>().unwrap_or_default();
                self.targets
                    .extend(subject().zip(event["targetInfo"]["targetId"].as_str().map(str::to_owned)));
            }
            (Some("Target.detachedFromTarget"), _) => {
                let ended = subject()?;
                self.targets.remove(&ended);
                if self.owners.remove(&ended).as_ref() == Some(&ended) {
                    return Some(Route::HangUp(ended));
                }
            }
            _ => {}
        }
        let client = client.filter(|_| message.id.is_none_or(|id| id < FIRST_OWN_ID))?;
        message.session_id.take_if(|session| *session == client);
        let text = message.encode();
        if let Some(attaching) = self.attaching.get(&client).filter(|_| message.session_id.is_none()) {
            if message.id == Some(*attaching) {
                self.attaching.remove(&client);
            } else if message.method.as_deref() == Some("Target.attachedToTarget") {
                let event: Value = message.params()?;
                return Some(Route::Introduction {
                    client,
                    target: event["targetInfo"]["targetId"].as_str()?.to_owned(),
                    text,
                });
            }
        }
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
                reply_to: ReplyTo::new(1, ""),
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
        let may_use = |router: &mut Router, client: &str| {
            let route =
                router.handle_client(&client.to_owned(), r#"{"id":2,"method":"X.y","sessionId":"page"}"#);
            matches!(route, Order::Forward { .. })
        };
        from_browser(
            &mut router,
            r#"{"method":"Target.attachedToTarget","params":{"sessionId":"page"},"sessionId":"A"}"#,
        );
        assert!(may_use(&mut router, "A") && !may_use(&mut router, "B"));
        from_browser(
            &mut router,
            r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"page"},"sessionId":"A"}"#,
        );
        assert!(!may_use(&mut router, "A"));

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
