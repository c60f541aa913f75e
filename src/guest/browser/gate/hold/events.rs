//! How a hold follows the browser's events.

use std::time::Instant;

use serde_json::{Value, json};

use super::page::{self, Page, State};
use super::report::{Report, Step};
use super::{Hold, Session};

const BINDING: &str = "tellGuest";
const WATCHER: &str = concat!(
    include_str!("../../scripts/secret.js"),
    include_str!("../../scripts/view.js"),
    include_str!("../../scripts/watcher.js")
);

impl Hold {
    /// A reply has no `method`.
    pub(crate) fn handle(&mut self, session: &str, method: &str, body: &Value, now: Instant) {
        let text = |name: &str| body[name].as_str().unwrap_or_default();
        let id = self.sessions.get(session).map(|known| known.page.clone());
        match method {
            "Target.attachedToTarget" if id.is_some() || session == self.root => {
                self.attach(id.as_deref(), body, now);
            }
            "Target.detachedFromTarget" => self.detach(text("sessionId")),
            _ => {
                if let Some(id) = id {
                    self.handle_page(&id, session, method, body, now);
                }
            }
        }
        self.advance(now);
    }

    fn attach(&mut self, parent: Option<&str>, event: &Value, now: Instant) {
        let (target, is_new) = (&event["targetInfo"], event["waitingForDebugger"] == true);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (session, id) =
            (text(&event["sessionId"]), parent.map_or_else(|| text(&target["targetId"]), str::to_owned));
        self.sessions.insert(session.clone(), Session { page: id.clone(), has_reported: is_new });
        if parent.is_none() {
            // A page from before the hold may have taken a handle to its opener, and then disowned it.
            let opener = target["openerId"].as_str().filter(|_| !is_new || target["canAccessOpener"] == true);
            let page =
                Page { has_navigated: is_new, ..Page::new(session.clone(), opener.map(str::to_owned), now) };
            self.pages.insert(id.clone(), page);
            if self.zoom > 1.0 {
                self.apply_zoom(&session);
            }
            if !is_new {
                self.set_state(&id, State::Unknown, now);
                self.send(&session, "Page.getNavigationHistory", json!({}));
            }
        }
        let source = format!("globalThis.heldSince = {};\n{{{WATCHER}}}", self.since_ms);
        for (method, params) in [
            ("Target.setAutoAttach", super::auto_attach("iframe")),
            (
                "Network.enable",
                json!({"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}),
            ),
            // The agent can have installed a service worker, and have left scripts of its own in the memory cache.
            ("Network.setBypassServiceWorker", json!({"bypass": true})),
            ("Network.setCacheDisabled", json!({"cacheDisabled": true})),
            ("Network.setCacheDisabled", json!({"cacheDisabled": false})),
            ("Page.enable", json!({"enableFileChooserOpenedEvent": true})),
            ("Page.setInterceptFileChooserDialog", json!({"enabled": self.intercepts_choosers})),
            ("Runtime.enable", json!({})),
            ("Runtime.addBinding", json!({"name": BINDING, "executionContextName": self.world})),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                json!({"source": source, "worldName": self.world, "runImmediately": true}),
            ),
            ("Runtime.runIfWaitingForDebugger", json!({})),
        ] {
            self.send(&session, method, params);
        }
    }

    fn detach(&mut self, session: &str) {
        self.pages.retain(|_, page| page.session != session);
        self.sessions.retain(|other, known| other != session && self.pages.contains_key(&known.page));
        self.documents.retain(|(session, _), _| self.sessions.contains_key(session));
        self.chooser.take_if(|chooser| !self.sessions.contains_key(&chooser.session));
    }

    fn handle_page(&mut self, id: &str, session: &str, method: &str, body: &Value, now: Instant) {
        let Some(page) = self.pages.get_mut(id) else { return };
        let request = || body["requestId"].as_str().unwrap_or_default().to_owned();
        match method {
            "" if body["entries"].is_array() => {
                let entry = body["currentIndex"]
                    .as_u64()
                    .and_then(|index| body["entries"].get(usize::try_from(index).ok()?));
                page.is_from_form = entry.is_some_and(|entry| entry["transitionType"] == "form_submit");
            }
            "Network.requestWillBeSent"
                if body["type"] == "Document" || body["request"]["method"] != "GET" =>
            {
                page.requests.insert(request());
                if body["type"] == "Document" && body["frameId"] == id {
                    page.loaders.insert(request());
                }
            }
            "Network.loadingFinished" | "Network.loadingFailed" if page.requests.remove(&request()) => {
                page.last_activity = Some(now);
            }
            "" if body["frameTree"].is_object() && page.state == State::Switching => {
                if !page.is_in_group {
                    self.documents.forget(id);
                }
                self.reload(id, now);
            }
            "" if body["object"].is_object() => self.handle_input_element(session, &body["object"]),
            "Page.fileChooserOpened" => self.handle_chooser(session, body),
            "Page.frameRequestedNavigation" => page.last_activity = Some(now),
            "Page.navigatedWithinDocument" => page.has_navigated = true,
            "Page.frameNavigated" if body["frame"]["parentId"].is_null() && session == page.session => {
                (page.has_navigated, page.is_from_form) = (true, false);
                if body["frame"]["loaderId"].as_str().is_some_and(|loader| page.loaders.remove(loader)) {
                    self.documents.forget(id);
                }
                page.is_decided &= page.state.is_being_replaced();
                if page.state == State::Emptying {
                    self.set_state(id, State::Emptied, now);
                }
            }
            "Page.javascriptDialogOpening" if page.state.is_being_replaced() || self.ending.is_some() => {
                self.send(
                    session,
                    "Page.handleJavaScriptDialog",
                    json!({"accept": body["type"] == "beforeunload"}),
                );
            }
            "Runtime.executionContextDestroyed" => {
                self.documents
                    .retain(|(other, context), _| other != session || body["executionContextId"] != *context);
            }
            "Runtime.executionContextsCleared" | "Inspector.targetCrashed" => {
                self.documents.retain(|(other, _), _| other != session);
                self.chooser.take_if(|chooser| chooser.session == session);
            }
            "Runtime.bindingCalled" if body["name"] == BINDING => {
                let report = body["payload"].as_str().and_then(|payload| serde_json::from_str(payload).ok());
                if let Some((report, context)) = report.zip(body["executionContextId"].as_i64()) {
                    self.handle_report(id, &(session.to_owned(), context), report, now);
                }
            }
            _ => {}
        }
    }

    fn handle_report(&mut self, id: &str, context: &(String, i64), mut report: Report, now: Instant) {
        let related = page::related(&self.pages, id);
        let Some((page, session)) = self.pages.get_mut(id).zip(self.sessions.get_mut(&context.0)) else {
            return;
        };
        session.has_reported = true;
        let (step, is_top, is_new, url) = (report.step, report.is_top, report.is_new, report.url.clone());
        if step == Some(Step::Leaving) {
            page.saved.insert(if is_top { String::new() } else { url.clone() }, report.saved.take());
        }
        let is_first = self.documents.note(context.clone(), id, report, &related);
        match (page.state, step) {
            (State::Leaving, Some(Step::Leaving)) if is_top && page.is_in_group => {
                self.switch_scripts(id, false, now);
            }
            (State::Leaving, Some(Step::Leaving)) if is_top => self.reload(id, now),
            (State::Resuming, Some(Step::Ready)) if is_top => self.set_state(id, State::Free, now),
            (State::Reloading, _) if is_first && is_top => {
                let saved = page.saved.remove("").unwrap_or(json!([]));
                self.call_watcher(context, &format!("resume({saved})"));
                self.set_state(id, State::Resuming, now);
            }
            (State::Resuming | State::Free, _) if is_first && is_new => {
                if let Some(saved) = page.saved.remove(&url) {
                    self.call_watcher(context, &format!("resume({saved})"));
                }
            }
            _ => {}
        }
    }
}
