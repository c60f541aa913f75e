//! What a hold takes from a client's sessions, and how a hand-back gives it back.

use serde_json::{Value, json};

use super::{Output, Purpose, ROOT, Resumer, Session};
use crate::guest::browser::gate::message::Message;

impl Resumer {
    /// Call it when Chromium's sessions have ended, and again at each change of the lease before new ones begin.
    pub(in super::super) fn handle_hold(&mut self) {
        self.names.clear();
        for session in self.sessions.values_mut() {
            session.own_calls.clear();
            session.has_stale_contexts |=
                session.real.take().is_some() && session.settings.has("Runtime.enable");
        }
        // Frames and workers come back as new targets, as they do after a navigation.
        for name in self.select(|child| {
            child.parent.is_some() && !child.is_requested && !["page", "tab"].contains(&child.kind.as_str())
        }) {
            self.end(&name);
        }
        let open: Vec<_> = self.unanswered.drain(..).chain(self.waiting.drain(..)).collect();
        for command in open {
            self.submit(command, true);
        }
    }

    /// Tells the client that its contexts and handles are void. It gets new ones when its sessions are restored.
    pub(in super::super) fn void_contexts(&mut self) {
        for (name, session) in &mut self.sessions {
            if std::mem::take(&mut session.has_stale_contexts) {
                self.outputs.push(Output::ToClient(Message::event(
                    name,
                    "Runtime.executionContextsCleared",
                    &json!({}),
                )));
            }
        }
    }

    /// Call it when the client has a new root session.
    pub(in super::super) fn handle_hand_back(&mut self) {
        self.void_contexts();
        self.restore(ROOT, ROOT.to_owned());
    }

    pub(super) fn restore(&mut self, name: &str, real: String) {
        let Some(session) = self.sessions.get_mut(name) else { return };
        session.real = Some(real.clone());
        self.names.insert(real, name.to_owned());
        if session.settings.has("Page.enable") {
            // The client has to know the frames before it hears of their contexts.
            self.call(name, "Page.getFrameTree", &json!({}), Purpose::FrameTree);
        } else {
            self.replay(name, false);
            self.finish_if_restored(name);
        }
    }

    pub(super) fn describe_page(&mut self, name: &str, tree: &Value) {
        let mut trees: Vec<_> = [tree].into_iter().filter(|tree| tree.is_object()).collect();
        while let Some(next) = trees.pop() {
            let frame = &next["frame"];
            if !std::ptr::eq(next, tree) {
                self.emit(
                    name,
                    "Page.frameAttached",
                    &json!({"frameId": frame["id"], "parentFrameId": frame["parentId"]}),
                );
            }
            self.emit(name, "Page.frameNavigated", &json!({"frame": frame, "type": "Navigation"}));
            trees.extend(next["childFrames"].as_array().into_iter().flatten().rev());
        }
        let loader = &tree["frame"]["loaderId"];
        let session = self.sessions.get_mut(name);
        let is_new_document =
            session.is_some_and(|session| std::mem::replace(&mut session.loader, loader.clone()) != *loader);
        self.replay(name, is_new_document);
    }

    fn replay(&mut self, name: &str, is_new_document: bool) {
        let Some(session) = self.sessions.get_mut(name) else { return };
        session.unconfirmed.clone_from(&session.discovered);
        let (mut events, settings) = (session.unfinished.finish(), session.settings.replay(is_new_document));
        events.extend(session.settings.has("DOM.enable").then(|| ("DOM.documentUpdated", json!({}))));
        for (method, params) in events {
            self.emit(name, method, &params);
        }
        for (index, (method, params)) in settings.into_iter().enumerate() {
            self.call(name, &method, &params, Purpose::Setting(index));
        }
        for child in self.select(|child| child.parent.as_deref() == Some(name) && child.is_requested) {
            let Session { kind, target, .. } = &self.sessions[&child];
            let (method, params) = match kind.as_str() {
                "browser" => ("Target.attachToBrowserTarget", json!({})),
                _ => ("Target.attachToTarget", json!({"targetId": target, "flatten": true})),
            };
            self.call(name, method, &params, Purpose::Attach);
        }
    }

    /// Once a session's settings have been answered, whatever Chromium has not named again has gone.
    pub(super) fn finish_if_restored(&mut self, name: &str) {
        let Some(session) = self.sessions.get_mut(name).filter(|session| session.is_ready()) else { return };
        let gone = std::mem::take(&mut session.unconfirmed);
        session.discovered.retain(|target| !gone.contains(target));
        for child in self.select(|child| child.parent.as_deref() == Some(name) && child.real.is_none()) {
            self.end(&child);
        }
        for target in gone {
            self.emit(name, "Target.targetDestroyed", &json!({"targetId": target}));
        }
        for command in std::mem::take(&mut self.waiting) {
            self.submit(command, false);
        }
    }

    fn call(&mut self, name: &str, method: &str, params: &Value, purpose: Purpose) {
        let Some(session) = self.sessions.get_mut(name) else { return };
        self.last_call += 1;
        session.own_calls.insert(self.last_call, purpose);
        let real = session.real.as_deref().filter(|real| *real != ROOT);
        self.outputs.push(Output::ToBrowser(Message::call(self.last_call, real, method, params)));
    }
}
