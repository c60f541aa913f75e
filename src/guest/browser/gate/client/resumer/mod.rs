//! Carries a client's sessions across a hold. It does no I/O.
//!
//! The client keeps the session ids that it first got. After a hold, each session is opened anew, given its settings again, and
//! told of its page as if that had been loaded afresh. One whose target has gone is reported as detached.

mod restore;

use std::collections::{HashMap, HashSet};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::settings::{self, Settings};
use super::unfinished::Unfinished;
use crate::guest::browser::gate::GateError;
use crate::guest::browser::gate::message::{Message, ReplyTo};

/// Of the commands that wait for a hand-back.
const MAX_WAITING: usize = 1000;
const MAX_WAITING_BYTES: usize = 64 << 20;

/// The id of the client's root session.
const ROOT: &str = "";

pub(super) enum Output {
    ToClient(String),
    ToBrowser(String),
}

struct Command {
    id: i32,
    session: String,
    method: String,
    params: Option<Box<RawValue>>,
}

impl Command {
    /// A client cannot do without the answers to these while it sets up a page, and none of them acts on what the page shows.
    fn can_wait(&self) -> bool {
        settings::is_setting(&self.method)
            || ["Page.getFrameTree", "Runtime.runIfWaitingForDebugger"].contains(&self.method.as_str())
    }

    fn params(&self) -> Value {
        self.params.as_ref().and_then(|params| serde_json::from_str(params.get()).ok()).unwrap_or(json!({}))
    }

    fn size(&self) -> usize {
        self.params.as_ref().map_or(0, |params| params.get().len())
    }

    fn reply_to(&self) -> ReplyTo {
        ReplyTo::new(self.id, &self.session)
    }
}

#[derive(Default)]
struct Session {
    /// Unset for the root.
    parent: Option<String>,
    target: String,
    kind: String,
    /// The client has asked for this very session, and not for all of a kind.
    is_requested: bool,
    /// Its id in Chromium, while it has one.
    real: Option<String>,
    /// The calls by which it is being restored. The client's commands wait for them.
    own_calls: HashMap<i32, Purpose>,
    has_stale_contexts: bool,
    settings: Settings,
    unfinished: Unfinished,
    /// The targets that the client has been told of, and those of them that Chromium has yet to name again.
    discovered: HashSet<String>,
    unconfirmed: HashSet<String>,
    /// Names its top document.
    loader: Value,
}

impl Session {
    fn is_ready(&self) -> bool {
        self.real.is_some() && self.own_calls.is_empty()
    }
}

enum Purpose {
    FrameTree,
    Attach,
    Setting(usize),
}

pub(super) struct Resumer {
    /// By the ids that the client knows.
    sessions: HashMap<String, Session>,
    /// Those ids, by Chromium's.
    names: HashMap<String, String>,
    /// In the order sent. Only those that can wait have kept their parameters.
    unanswered: Vec<Command>,
    waiting: Vec<Command>,
    /// It counts up from the lowest id, far from any client's.
    last_call: i32,
    outputs: Vec<Output>,
}

impl Resumer {
    pub(super) fn new() -> Self {
        Self {
            sessions: HashMap::from([(
                ROOT.to_owned(),
                Session { real: Some(ROOT.to_owned()), ..Session::default() },
            )]),
            names: HashMap::from([(ROOT.to_owned(), ROOT.to_owned())]),
            unanswered: Vec::new(),
            waiting: Vec::new(),
            last_call: i32::MIN,
            outputs: Vec::new(),
        }
    }

    pub(super) fn poll_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.outputs)
    }

    pub(super) fn handle_client(&mut self, text: &str, is_held: bool) {
        let Ok(Message { id: Some(id), method: Some(method), params, session_id, .. }) =
            serde_json::from_str(text)
        else {
            return self.outputs.push(Output::ToClient(ReplyTo::malformed()));
        };
        self.submit(
            Command {
                id,
                session: session_id.unwrap_or_default(),
                method,
                params: params.map(ToOwned::to_owned),
            },
            is_held,
        );
    }

    fn submit(&mut self, command: Command, is_held: bool) {
        let answer = match self.sessions.get(&command.session) {
            None => command.reply_to().unknown_session(),
            Some(session) if session.is_ready() => return self.forward(command),
            // An open dialog keeps its page's session from being restored.
            Some(Session { real: Some(_), .. }) if command.method == "Page.handleJavaScriptDialog" => {
                return self.forward(command);
            }
            // Playwright sends this to learn that earlier events have all come.
            Some(session) if command.method == "Page.enable" && session.settings.has("Page.enable") => {
                command.reply_to().reply(&json!({}))
            }
            Some(_) if (is_held && !command.can_wait()) || !self.has_room_for(&command) => {
                command.reply_to().refusal(-32000, &GateError::HumanHolds.to_string())
            }
            Some(_) => return self.waiting.push(command),
        };
        self.outputs.push(Output::ToClient(answer));
    }

    fn has_room_for(&self, command: &Command) -> bool {
        self.waiting.len() < MAX_WAITING
            && self.waiting.iter().chain([command]).map(Command::size).sum::<usize>() <= MAX_WAITING_BYTES
    }

    fn forward(&mut self, mut command: Command) {
        let session = &self.sessions[&command.session];
        let translated = match command.method.as_str() {
            "Target.detachFromTarget" => {
                let child = command.params()["sessionId"].as_str().and_then(|child| self.sessions.get(child));
                child.and_then(|child| Some(json!({"sessionId": child.real.as_ref()?})))
            }
            method if settings::is_setting(method) => session.settings.translate(method, &command.params()),
            _ => None,
        };
        let translated = translated.and_then(|params| to_raw_value(&params).ok());
        let message = Message {
            id: Some(command.id),
            method: Some(command.method.clone()),
            params: translated.as_deref().or(command.params.as_deref()),
            session_id: session.real.clone().filter(|real| real != ROOT),
            ..Message::default()
        };
        self.outputs.push(Output::ToBrowser(message.encode()));
        if !command.can_wait() {
            command.params = None;
        }
        self.unanswered.push(command);
    }

    pub(super) fn handle_browser(&mut self, text: String) {
        let parsed = serde_json::from_str::<Message<'_>>(&text).ok();
        let name = parsed
            .as_ref()
            .and_then(|message| self.names.get(message.session_id.as_deref().unwrap_or(ROOT)).cloned());
        let Some((mut message, name)) = parsed.zip(name) else {
            return self.outputs.push(Output::ToClient(text));
        };
        let is_renamed = message.session_id.as_ref().is_some_and(|real| *real != name);
        message.session_id = Some(name.clone()).filter(|name| name != ROOT);
        let is_dealt_with = match message.method.as_deref() {
            Some(method) => self.handle_event(&name, method, &message),
            None => self.handle_reply(&name, &message),
        };
        if !is_dealt_with {
            self.outputs.push(Output::ToClient(if is_renamed { message.encode() } else { text }));
        }
    }

    /// Says whether the client is not to get the reply as it is.
    fn handle_reply(&mut self, name: &str, reply: &Message<'_>) -> bool {
        let Some((session, id)) = self.sessions.get_mut(name).zip(reply.id) else { return false };
        let result = || reply.result.and_then(|result| serde_json::from_str::<Value>(result.get()).ok());
        if let Some(purpose) = session.own_calls.remove(&id) {
            match purpose {
                Purpose::FrameTree => self.describe_page(name, &result().unwrap_or_default()["frameTree"]),
                Purpose::Setting(index) => {
                    session.settings.handle_replayed(index, &result().unwrap_or_default());
                }
                Purpose::Attach => {}
            }
            self.finish_if_restored(name);
            return true;
        }
        let Some(place) =
            self.unanswered.iter().position(|command| command.id == id && command.session == name)
        else {
            return false;
        };
        let command = self.unanswered.remove(place);
        match command.method.as_str() {
            "Page.getFrameTree" => {
                session.loader = result().unwrap_or_default()["frameTree"]["frame"]["loaderId"].clone();
            }
            "Target.attachToTarget" | "Target.attachToBrowserTarget" => {
                let child = result().and_then(|result| self.sessions.get_mut(result["sessionId"].as_str()?));
                if let Some(child) = child {
                    child.is_requested = true;
                }
            }
            method if settings::is_setting(method) => {
                if let Some(changed) = result()
                    .and_then(|result| session.settings.handle_success(method, command.params(), result))
                {
                    self.outputs.push(Output::ToClient(command.reply_to().reply(&changed)));
                    return true;
                }
            }
            _ => {}
        }
        false
    }

    /// Says whether the client is not to get the event as it is.
    fn handle_event(&mut self, name: &str, method: &str, event: &Message<'_>) -> bool {
        let Some(session) = self.sessions.get_mut(name) else { return false };
        let params = || event.params::<Value>().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match method {
            "Target.attachedToTarget" => {
                let params = params();
                let about = &params["targetInfo"];
                return self.handle_attached(
                    name,
                    text(&params["sessionId"]),
                    text(&about["targetId"]),
                    text(&about["type"]),
                );
            }
            "Target.detachedFromTarget" => {
                let child =
                    self.names.get(&text(&params()["sessionId"])).filter(|child| *child != ROOT).cloned();
                return child.inspect(|child| self.end(child)).is_some();
            }
            "Target.targetCreated" => {
                let params = params();
                let target = text(&params["targetInfo"]["targetId"]);
                if session.unconfirmed.remove(&target) {
                    self.emit(name, "Target.targetInfoChanged", &params);
                    return true;
                }
                session.discovered.insert(target);
            }
            "Target.targetDestroyed" => {
                session.discovered.remove(&text(&params()["targetId"]));
            }
            "Page.frameNavigated" => {
                let params = params();
                if params["frame"]["parentId"].is_null() {
                    session.loader = params["frame"]["loaderId"].clone();
                }
            }
            _ => session.unfinished.handle(method, event),
        }
        false
    }

    /// Says whether the new session takes the place of one from before a hold.
    fn handle_attached(&mut self, parent: &str, real: String, target: String, kind: String) -> bool {
        let is_predecessor = |old: &Session| {
            // The browser as a target has a new id for each session.
            old.real.is_none()
                && old.parent.as_deref() == Some(parent)
                && old.kind == kind
                && (old.target == target || kind == "browser")
        };
        if let Some(name) =
            self.sessions.iter().find(|(_, old)| is_predecessor(old)).map(|(name, _)| name.clone())
        {
            self.restore(&name, real);
            return true;
        }
        let session = Session {
            parent: Some(parent.to_owned()),
            target,
            kind,
            real: Some(real.clone()),
            ..Session::default()
        };
        self.sessions.entry(real.clone()).or_insert(session);
        self.names.insert(real.clone(), real);
        false
    }

    /// Tells the client that a session has ended, and those beneath it first.
    fn end(&mut self, name: &str) {
        for child in self.select(|child| child.parent.as_deref() == Some(name)) {
            self.end(&child);
        }
        let Some(Session { parent, target, real, .. }) = self.sessions.remove(name) else { return };
        real.map(|real| self.names.remove(&real));
        let is_its = |command: &mut Command| command.session == name;
        let refusals = self.unanswered.extract_if(.., is_its).chain(self.waiting.extract_if(.., is_its));
        self.outputs.extend(refusals.map(|command| Output::ToClient(command.reply_to().unknown_session())));
        self.emit(
            &parent.unwrap_or_default(),
            "Target.detachedFromTarget",
            &json!({"sessionId": name, "targetId": target}),
        );
    }

    fn select(&self, is_meant: impl Fn(&Session) -> bool) -> Vec<String> {
        self.sessions.iter().filter(|(_, session)| is_meant(session)).map(|(name, _)| name.clone()).collect()
    }

    fn emit(&mut self, name: &str, method: &str, params: &Value) {
        if self.sessions.contains_key(name) {
            self.outputs.push(Output::ToClient(Message::event(name, method, params)));
        }
    }
}

#[cfg(test)]
mod tests;
