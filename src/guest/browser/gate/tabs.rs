//! Follows every tab for as long as the browser runs. It does no I/O.
//!
//! Chromium tells of a dialog, and takes its answer, only in a session that was there when it opened. And it tells which
//! page is in a tab only to a session with that tab.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::dormant::Dormant;
use super::hold::Command;
use super::message::Message;
use super::router::ClientId;
use crate::guest::browser::chromium::is_blank;
use crate::state::timeline::without_secrets;

/// It is in the answer to a probe, and in no other that a tracked page gives.
const PROBE_ANSWER: &str = r#""type":"number""#;

/// An `alert`, a `confirm`, a `prompt`, or the question whether to leave a page.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Dialog {
    pub(crate) r#type: String,
    pub(crate) message: String,
    #[serde(default, rename = "defaultPrompt")]
    pub(crate) default_text: String,
}

#[derive(Clone)]
pub(crate) struct Tab {
    /// The id of its page's target.
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) url: String,
    /// It is in front in its own window.
    pub(crate) is_active: bool,
    pub(crate) dialog: Option<Dialog>,
}

pub(super) enum Order {
    Send(Command),
    Deliver(Vec<(ClientId, String)>),
}

struct Page {
    id: String,
    tab: String,
    dialog: Option<Dialog>,
    /// The clients that hear of this page once it answers again.
    introductions: Vec<(ClientId, String)>,
    /// Its `browserContextId`.
    context: String,
    state: State,
    /// It has yet to answer the last probe.
    is_owing: bool,
    last_in_front: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Loaded,
    /// It does not answer, and clients are not told of it.
    Hidden,
    /// It has crashed, or is being closed.
    Gone,
}

#[derive(Default)]
pub(super) struct Tracker {
    root: String,
    /// The id of each tab, by its session.
    tabs: HashMap<String, String>,
    /// By session.
    pages: HashMap<String, Page>,
    pub(super) dormant: Dormant,
    /// Until this is set, each new tab is one that Chromium has restored.
    pub(super) has_started: bool,
    /// A page has got another document or address since this was last taken.
    pub(super) has_navigated: bool,
    /// The last address of each tab, by its id, as the timeline would have it.
    addresses: HashMap<String, String>,
    /// The address that the last message has shown a tab to have gone to.
    pub(super) visit: Option<String>,
}

impl Tracker {
    pub(super) fn new(root: String) -> Self {
        Self { root, ..Self::default() }
    }

    pub(super) fn owns(&self, message: &Message<'_>) -> bool {
        let is_ours = |session: &String| {
            *session == self.root || self.tabs.contains_key(session) || self.pages.contains_key(session)
        };
        message.session_id.as_ref().is_some_and(is_ours)
    }

    pub(super) fn handle(&mut self, message: &Message<'_>) -> Option<Order> {
        let session = message.session_id.as_ref()?;
        let Some(params) = message.params.map(RawValue::get) else {
            return self.handle_answer(session, message.result?.get());
        };
        let event = || serde_json::from_str::<Value>(params).ok();
        let text = |value: &Value| value.as_str().map(str::to_owned);
        match message.method.as_deref()? {
            // With `Target.setAutoAttach` for the whole browser, Chromium would stop each pop-up until we let it run.
            "Target.targetCreated" if self.has_started => {
                let tab = event()?["targetInfo"].take();
                self.visit = self.change_address(&tab["targetId"], &tab["url"]);
                return Some(Order::Send(self.follow(&text(&tab["targetId"])?)));
            }
            "Target.targetCreated" => {
                let tab = event()?["targetInfo"].take();
                self.change_address(&tab["targetId"], &tab["url"]);
                self.dormant.add_tab(&tab);
            }
            "Target.targetDestroyed" => {
                let id = text(&event()?["targetId"])?;
                self.addresses.remove(&id);
                self.dormant.remove(&id);
            }
            "Target.attachedToTarget" => {
                let event = event()?;
                let (child, id) = (text(&event["sessionId"])?, text(&event["targetInfo"]["targetId"])?);
                let (method, params) = if let Some(tab) = self.tabs.get(session).cloned() {
                    let context = text(&event["targetInfo"]["browserContextId"]).unwrap_or_default();
                    let page = Page {
                        introductions: self.dormant.remove(&id),
                        id,
                        tab,
                        dialog: None,
                        context,
                        state: State::Loaded,
                        is_owing: false,
                        last_in_front: None,
                    };
                    self.pages.insert(child.clone(), page);
                    ("Page.enable", json!({}))
                } else {
                    self.tabs.insert(child.clone(), id);
                    (
                        "Target.setAutoAttach",
                        json!({"autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true, "filter": [{"type": "page"}]}),
                    )
                };
                return Some(Order::Send(Command { session: child, method, params }));
            }
            "Target.detachedFromTarget" => {
                let child = text(&event()?["sessionId"])?;
                let tab = self.tabs.remove(&child);
                self.pages.retain(|session, page| *session != child && Some(&page.tab) != tab.as_ref());
            }
            "Target.targetInfoChanged" => {
                let target = event()?["targetInfo"].take();
                let tab = self
                    .tabs
                    .get(session)
                    .map_or_else(|| target["targetId"].clone(), |tab| tab.as_str().into());
                (self.visit, self.has_navigated) = (self.change_address(&tab, &target["url"]), true);
            }
            "Page.navigatedWithinDocument" => {
                self.has_navigated = true;
                let (page, event) = (self.pages.get(session)?, event()?);
                let tab = (event["frameId"] == page.id).then(|| page.tab.as_str().into())?;
                self.visit = self.change_address(&tab, &event["url"]);
            }
            "Inspector.targetCrashed" => self.pages.get_mut(session)?.state = State::Gone,
            "Page.frameNavigated" => {
                let (page, frame) = (self.pages.get_mut(session)?, event()?["frame"].take());
                if frame["id"] == page.id {
                    (page.state, self.has_navigated) = (State::Loaded, true);
                    let tab = page.tab.as_str().into();
                    self.visit =
                        self.change_address(&tab, frame.get("unreachableUrl").unwrap_or(&frame["url"]));
                    return self.handle_answer(session, PROBE_ANSWER);
                }
            }
            "Page.javascriptDialogOpening" => {
                self.pages.get_mut(session)?.dialog = serde_json::from_str(params).ok();
            }
            "Page.javascriptDialogClosed" => {
                let page = self.pages.get_mut(session)?;
                page.dialog = None;
                return Some(Order::Deliver(std::mem::take(&mut page.introductions)));
            }
            _ => {}
        }
        None
    }

    /// Gives the address if it is new for the tab, and that of a page.
    fn change_address(&mut self, tab: &Value, url: &Value) -> Option<String> {
        let address =
            without_secrets(url.as_str().filter(|url| !is_blank(url) && !url.starts_with("about:"))?);
        (self.addresses.insert(tab.as_str()?.to_owned(), address.clone()).as_ref() != Some(&address))
            .then_some(address)
    }

    pub(super) fn follow(&self, tab: &str) -> Command {
        Command {
            session: self.root.clone(),
            method: "Target.attachToTarget",
            params: json!({"targetId": tab, "flatten": true}),
        }
    }

    /// Says whether every tab that is not dormant has its page.
    pub(super) fn has_all_of(&self, page_count: usize) -> bool {
        self.pages.len() + self.dormant.tab_count() >= page_count
    }

    /// Only the page's own process can give a probe's answer.
    fn handle_answer(&mut self, session: &str, result: &str) -> Option<Order> {
        let page = self
            .pages
            .get_mut(session)
            .filter(|page| result.contains(PROBE_ANSWER) && page.state != State::Gone)?;
        (page.state, page.is_owing) = (State::Loaded, false);
        page.dialog.is_none().then(|| Order::Deliver(std::mem::take(&mut page.introductions)))
    }

    /// One for each page that has answered the last.
    pub(super) fn poll_probes(&mut self) -> Vec<Command> {
        let is_due = |(session, page): (&String, &mut Page)| {
            (!std::mem::replace(&mut page.is_owing, true)).then(|| session.clone())
        };
        let probe = |session| Command {
            session,
            method: "Runtime.evaluate",
            params: json!({"expression": "0", "silent": true}),
        };
        self.pages.iter_mut().filter_map(is_due).map(probe).collect()
    }

    fn page(&self, id: &str) -> Option<&Page> {
        self.pages.values().find(|page| page.id == id)
    }

    fn change(&mut self, id: &str, change: impl FnOnce(&mut Page)) {
        self.pages.values_mut().find(|page| page.id == id).map(change);
    }

    /// So is a page that waits for its next document. The keeper tells that from a hang by what the processes are doing.
    pub(super) fn is_silent(&self, id: &str) -> bool {
        self.is_loaded(id) && self.page(id).is_some_and(|page| page.is_owing && page.dialog.is_none())
    }

    pub(super) fn is_loaded(&self, id: &str) -> bool {
        self.page(id).is_some_and(|page| page.state != State::Gone)
    }

    pub(super) fn hide(&mut self, id: &str) {
        self.change(id, |page| page.state = State::Hidden);
    }

    pub(super) fn handle_unload(&mut self, id: &str) {
        self.dormant.remove(id);
        self.change(id, |page| (page.state, page.last_in_front) = (State::Gone, None));
    }

    /// A tab that is new counts as having been in front.
    pub(super) fn handle_front(&mut self, tabs: &[Tab], now: Instant) {
        for tab in tabs {
            self.change(&tab.id, |page| {
                if tab.is_active || (page.last_in_front.is_none() && page.state != State::Gone) {
                    page.last_in_front = Some(now);
                }
            });
        }
    }

    /// The time since it was in front. `None` for a tab that is being closed.
    pub(super) fn age(&self, id: &str, now: Instant) -> Option<Duration> {
        if self.dormant.has_page(id) {
            Some(Duration::MAX)
        } else {
            Some(now - self.page(id)?.last_in_front?)
        }
    }

    /// The session of one loaded page in each browser context.
    pub(super) fn one_for_each_context(&self) -> Vec<String> {
        let loaded = self.pages.iter().filter(|(_, page)| self.is_loaded(&page.id));
        loaded
            .map(|(session, page)| (&page.context, session.clone()))
            .collect::<HashMap<_, _>>()
            .into_values()
            .collect()
    }

    /// Keeps back the event that introduces a page which cannot answer, or its tab. Playwright would wait for that page before
    /// it counts as connected. A client that `is_back` from a hold would instead take its page behind a dialog for closed.
    pub(super) fn unless_blocked(
        &mut self,
        target: &str,
        client: &ClientId,
        is_back: bool,
        text: String,
    ) -> Option<String> {
        let is_blocked = |page: &&mut Page| {
            let is_hidden = page.state == State::Hidden;
            (page.id == target && (is_hidden || (page.dialog.is_some() && !is_back)))
                || (page.tab == target && is_hidden)
        };
        let of_page = self.pages.values_mut().find(is_blocked).map(|page| &mut page.introductions);
        let Some(waiting) = of_page.or(self.dormant.introductions_of(target)) else { return Some(text) };
        waiting.push((client.clone(), text));
        None
    }

    pub(super) fn session_of(&self, id: &str) -> Option<String> {
        self.pages.iter().find(|(_, page)| page.id == id).map(|(session, _)| session.clone())
    }

    /// Joins two answers to `Target.getTargets`, one for tabs and one for pages.
    pub(super) fn tabs(&self, tabs: &Value, pages: &Value) -> Vec<Tab> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let [tabs, pages] = [tabs, pages]
            .map(|listed| listed["targetInfos"].as_array().map(Vec::as_slice).unwrap_or_default());
        let join = |target: &Value| {
            let page = self.pages.values().find(|page| target["targetId"] == page.id);
            let tab = page.and_then(|page| tabs.iter().find(|tab| tab["targetId"] == page.tab));
            let is_dormant_tab = |tab: &&Value| {
                tab["url"] == target["url"] && !self.tabs.values().any(|id| tab["targetId"] == *id)
            };
            let tab = tab.or_else(|| tabs.iter().find(is_dormant_tab));
            let place = tab.map_or(&Value::Null, |tab| &tab["embedderData"]);
            let tab = Tab {
                id: text(&target["targetId"]),
                title: text(&target["title"]),
                url: text(&target["url"]),
                is_active: place["tabActive"] == true && page.is_some(),
                dialog: page.and_then(|page| page.dialog.clone()),
            };
            (place["tabStripIndex"].as_u64(), tab)
        };
        // A page with a subtype is being prerendered.
        let mut joined: Vec<_> =
            pages.iter().filter(|target| target["subtype"].is_null()).map(join).collect();
        joined.sort_by_key(|(index, _)| *index);
        joined.into_iter().map(|(_, tab)| tab).collect()
    }
}
