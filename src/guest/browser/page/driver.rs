//! DevTools calls on one tab. No wait for an answer outlasts the call's time, or anything that blocks the page.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::error::{PageError, Result};
use super::events::Attached;
use crate::guest::browser::gate::{Gate, OwnClient};
use crate::guest::x11::{Action, ActionError};
use crate::protocol::PageReport;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

/// How often a wait looks whether the call is still wanted.
const CHECK_PERIOD: Duration = Duration::from_millis(50);

/// How often a wait asks the browser whether something blocks the page.
const BLOCKER_PERIOD: Duration = Duration::from_millis(500);

const WORLD: &str = "botscreen";

const FUNCTION: &str = concat!(
    "function (name, ...values) {\n",
    include_str!("../scripts/secret.js"),
    include_str!("../scripts/element.js"),
    "return operations[name](this, ...values) }"
);

/// What an operation of `element.js` is called on: an object, or our world in a document.
#[derive(Clone)]
pub(super) struct Handle {
    pub(super) session: String,
    /// As `Runtime.callFunctionOn` takes it.
    subject: Value,
}

impl Handle {
    /// `None` unless the remote object is a true object.
    pub(super) fn of(session: &str, object: &Value) -> Option<Self> {
        Some(Self { session: session.to_owned(), subject: json!({"objectId": object["objectId"].as_str()?}) })
    }
}

/// A call whose answer has yet to be fetched.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    id: i32,
    is_for_page: bool,
}

impl Sent {
    /// For a call that gets its answer though a dialog or a crash blocks the attached page.
    pub(super) fn whatever_blocks(self) -> Self {
        Self { is_for_page: false, ..self }
    }
}

pub(super) struct Driver<'a> {
    pub(super) client: OwnClient<'a>,
    pub(super) action: Action<'a>,
    pub(super) deadline: Instant,
    pub(super) tab: Attached,
    pub(super) report: PageReport,
    /// The present step has sent its input.
    pub(super) has_acted: bool,
    answers: HashMap<i32, std::result::Result<Box<RawValue>, String>>,
}

impl<'a> Driver<'a> {
    pub(super) fn connect(gate: &'a Gate, action: Action<'a>, deadline: Instant) -> Result<Self> {
        let (client, action) = (OwnClient::connect(gate)?, Action { bounds: None, ..action });
        Ok(Self {
            client,
            action,
            deadline,
            tab: Attached::default(),
            report: PageReport::default(),
            has_acted: false,
            answers: HashMap::new(),
        })
    }

    pub(super) fn attach(&mut self, id: &str) -> Result<()> {
        if self.tab.id == id && !self.tab.is_closed {
            return Ok(());
        }
        let attached =
            match self.call_browser("Target.attachToTarget", json!({"targetId": id, "flatten": true})) {
                Err(PageError::Changed(_)) => return Err(PageError::Closed),
                other => other?,
            };
        let session = attached["sessionId"].as_str().unwrap_or_default();
        self.tab.switch(id.to_owned(), session.to_owned());
        self.subscribe(session);
        // By this answer, we have heard of a crash.
        self.call_browser("Browser.getVersion", json!({}))?;
        // Our own session hears only of dialogs that open from now on.
        self.tab.dialog = self.client.tabs()?.into_iter().find(|tab| tab.id == id).and_then(|tab| tab.dialog);
        Ok(())
    }

    /// The answers are not awaited, since a page that is blocked gives none.
    fn subscribe(&mut self, session: &str) {
        let frames = json!({"autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true, "filter": [{"type": "iframe"}]});
        for (method, params) in [
            ("Inspector.enable", json!({})),
            ("Page.enable", json!({"enableFileChooserOpenedEvent": true})),
            (
                "Network.enable",
                json!({"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}),
            ),
            ("Target.setAutoAttach", frames),
        ] {
            self.send(session, method, params);
        }
    }

    pub(super) fn send(&mut self, session: &str, method: &str, params: Value) -> Sent {
        Sent { id: self.client.send(Some(session), method, params), is_for_page: true }
    }

    pub(super) fn call(&mut self, session: &str, method: &str, params: Value) -> Result<Value> {
        let sent = self.send(session, method, params);
        self.answer(sent)
    }

    pub(super) fn call_page(&mut self, method: &str, params: Value) -> Result<Value> {
        self.call(&self.tab.session.clone(), method, params)
    }

    pub(super) fn call_browser(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.client.send(None, method, params);
        self.answer(Sent { id, is_for_page: false })
    }

    /// While the tab waits for a site, Chromium passes nothing on to its page, and the wait takes all of the call's time.
    pub(super) fn answer<T: DeserializeOwned>(&mut self, sent: Sent) -> Result<T> {
        loop {
            match self.answer_within(sent, ANSWER_TIMEOUT) {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) if self.tab.awaits_site => {}
                Ok(None) => return Err(PageError::Silent),
                Err(PageError::Action(ActionError::OutOfTime)) if self.tab.awaits_site => {
                    return Err(PageError::AwaitsSite);
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) fn answer_within<T: DeserializeOwned>(
        &mut self,
        sent: Sent,
        limit: Duration,
    ) -> Result<Option<T>> {
        let begun = Instant::now();
        while begun.elapsed() < limit {
            let is_over = |driver: &Self| {
                driver.answers.contains_key(&sent.id) || (sent.is_for_page && driver.tab.check().is_err())
            };
            self.wait_until(BLOCKER_PERIOD.min(limit.saturating_sub(begun.elapsed())), is_over)?;
            if let Some(answer) = self.answers.remove(&sent.id) {
                let parsed = serde_json::from_str(&well_formed(answer.map_err(PageError::Changed)?.get()));
                return parsed.map(Some).map_err(|error| PageError::Changed(error.to_string()));
            }
            if sent.is_for_page {
                self.tab.check()?;
                self.check_blockers()?;
            }
        }
        Ok(None)
    }

    fn check_blockers(&mut self) -> Result<()> {
        for tab in self.client.tabs()? {
            if tab.url.starts_with("chrome://print") {
                return Err(PageError::PrintPreview);
            } else if tab.id == self.tab.id {
                self.tab.dialog = tab.dialog;
            }
        }
        self.tab.check()
    }

    /// Takes in the browser's messages until a condition holds, and says whether it did in time.
    pub(super) fn wait_until(&mut self, limit: Duration, holds: impl Fn(&Self) -> bool) -> Result<bool> {
        let begun = Instant::now();
        while !holds(self) {
            (self.action.check)()?;
            if Instant::now() >= self.deadline {
                return Err(ActionError::OutOfTime.into());
            }
            let Some(left) = limit.checked_sub(begun.elapsed()) else { return Ok(false) };
            if let Some(text) = self.client.receive(left.min(CHECK_PERIOD))? {
                self.handle(&text);
            }
        }
        Ok(true)
    }

    pub(super) fn pause(&mut self, length: Duration) -> Result<()> {
        self.wait_until(length, |_| false).map(drop)
    }

    fn handle(&mut self, text: &str) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Message {
            id: Option<i32>,
            method: Option<String>,
            params: Option<Box<RawValue>>,
            result: Option<Box<RawValue>>,
            error: Option<Value>,
            session_id: Option<String>,
        }
        match serde_json::from_str(text) {
            Ok(Message { id: Some(id), result, error, .. }) => {
                self.answers.insert(id, result.ok_or_else(|| error.unwrap_or_default().to_string()));
            }
            Ok(Message { method: Some(method), params: Some(params), session_id, .. }) => {
                let event = serde_json::from_str(&well_formed(params.get())).unwrap_or_default();
                if let Some(frame) = self.tab.handle(&session_id.unwrap_or_default(), &method, &event) {
                    self.subscribe(&frame);
                }
            }
            _ => {}
        }
    }

    /// Our world in a frame's present document.
    pub(super) fn world(&mut self, session: &str, frame: &str) -> Result<Handle> {
        let mut made =
            self.call(session, "Page.createIsolatedWorld", json!({"frameId": frame, "worldName": WORLD}))?;
        Ok(Handle {
            session: session.to_owned(),
            subject: json!({"executionContextId": made["executionContextId"].take()}),
        })
    }

    pub(super) fn top_world(&mut self) -> Result<Handle> {
        self.world(&self.tab.session.clone(), &self.tab.id.clone())
    }

    /// Asks for a node as an object in a world. [`Self::node`] takes the answer.
    pub(super) fn ask_for_node(&mut self, world: &Handle, node: i64) -> Sent {
        let mut params = world.subject.clone();
        params["backendNodeId"] = node.into();
        self.send(&world.session, "DOM.resolveNode", params)
    }

    pub(super) fn node(&mut self, world: &Handle, asked: Sent) -> Result<Handle> {
        Handle::of(&world.session, &self.answer::<Value>(asked)?["object"])
            .ok_or(PageError::Changed(String::new()))
    }

    /// Begins an operation of `element.js`. [`Self::outcome`] takes the answer.
    pub(super) fn begin(&mut self, on: &Handle, operation: &str, values: &[Value]) -> Sent {
        self.call_function(on, operation, values, true)
    }

    fn call_function(&mut self, on: &Handle, operation: &str, values: &[Value], by_value: bool) -> Sent {
        let arguments = std::iter::once(json!({"value": operation}))
            .chain(values.iter().map(|value| json!({"value": value})));
        let mut params = on.subject.clone();
        params["functionDeclaration"] = FUNCTION.into();
        params["arguments"] = arguments.collect();
        (params["returnByValue"], params["awaitPromise"]) = (by_value.into(), true.into());
        self.send(&on.session, "Runtime.callFunctionOn", params)
    }

    pub(super) fn outcome<T: DeserializeOwned>(&mut self, begun: Sent) -> Result<T> {
        value_of(self.answer(begun)?)
    }

    pub(super) fn run<T: DeserializeOwned>(
        &mut self,
        on: &Handle,
        operation: &str,
        values: &[Value],
    ) -> Result<T> {
        let begun = self.begin(on, operation, values);
        self.outcome(begun)
    }

    pub(super) fn run_in_page<T: DeserializeOwned>(
        &mut self,
        operation: &str,
        values: &[Value],
    ) -> Result<T> {
        let world = self.top_world()?;
        self.run(&world, operation, values)
    }

    /// For an operation that waits. It may never end, since a document that can run no scripts has no timers or events.
    pub(super) fn run_within<T: DeserializeOwned>(
        &mut self,
        on: &Handle,
        operation: &str,
        limit: Duration,
    ) -> Result<Option<T>> {
        let begun = self.begin(on, operation, &[]);
        self.answer_within(begun, limit)?.map(value_of).transpose()
    }

    /// For an operation that gives an object.
    pub(super) fn fetch(&mut self, on: &Handle, operation: &str, values: &[Value]) -> Result<Option<Handle>> {
        let begun = self.call_function(on, operation, values, false);
        Ok(Handle::of(&on.session, &result_of(self.answer(begun)?)?))
    }
}

fn result_of(mut answer: Value) -> Result<Value> {
    match answer.get("exceptionDetails") {
        Some(exception) => Err(PageError::Changed(exception.to_string())),
        None => Ok(answer["result"].take()),
    }
}

fn value_of<T: DeserializeOwned>(answer: Value) -> Result<T> {
    serde_json::from_value(result_of(answer)?["value"].take())
        .map_err(|error| PageError::Changed(error.to_string()))
}

/// A page's text may have half a surrogate pair, which JSON can escape and a Rust string cannot hold.
fn well_formed(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit(at) {
            Some(0xd800..0xdc00) if matches!(unit(at + 6), Some(0xdc00..0xe000)) => next = at + 12,
            Some(0xd800..0xe000) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_becomes_the_replacement_character() {
        let json = r#""\ud83d\udd11 \ud83d \udd11\ud83d\ud83d\udd11 \\ud83d""#;
        let text: String = serde_json::from_str(&super::well_formed(json)).unwrap();
        assert_eq!(text, "🔑 \u{fffd} \u{fffd}\u{fffd}🔑 \\ud83d");
    }
}
