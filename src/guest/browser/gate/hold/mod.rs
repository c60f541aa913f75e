//! The browser's side of a hold. It does no I/O, and time is an argument.
//!
//! Code that is in a page cannot be taken out, and neither can a secret. So a document that the agent could change is
//! replaced before a person types a secret into it, and one that has got a secret is replaced when the hold ends.

mod chooser;
mod documents;
mod ending;
mod events;
mod page;
mod report;
mod view;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::chooser::Chooser;
use self::documents::{Context, Document, Documents};
use self::ending::Ending;
use self::page::{Page, State};
use crate::protocol::{Area, BrowserFocus, Choice};

/// How long the person's first input waits for a page that does not answer, as behind an `alert`.
const REPORT_TIMEOUT: Duration = Duration::from_secs(4);

/// How long it waits for tabs in the background, which may be frozen.
const BACKGROUND_TIMEOUT: Duration = Duration::from_millis(500);

/// With no word from a pane for this long, nobody is there to ask.
const PANE_TIMEOUT: Duration = Duration::from_secs(3);

/// A page that may run no scripts runs no timers, so its watcher is told when time has passed.
const NUDGE_PERIOD: Duration = Duration::from_millis(100);

const RELOAD_TIMEOUT: Duration = Duration::from_secs(8);

pub(super) struct Command {
    pub(super) session: String,
    pub(super) method: &'static str,
    pub(super) params: Value,
}

/// A session with a tab, or with a frame that has a process of its own.
struct Session {
    page: String,
    has_reported: bool,
}

pub(super) struct Hold {
    /// The session with the browser as a whole. All others are beneath it.
    root: String,
    /// The name of the watcher's world. It is random, so that the agent cannot have prepared it.
    world: String,
    since: Instant,
    since_ms: u64,
    last_nudge: Instant,
    sessions: HashMap<String, Session>,
    pages: HashMap<String, Page>,
    documents: Documents,
    has_pane: bool,
    intercepts_choosers: bool,
    chooser: Option<Chooser>,
    keeps_secrets: bool,
    /// How much pages are enlarged for a narrow device.
    zoom: f64,
    ending: Option<Ending>,
    commands: Vec<Command>,
}

/// Has Chromium attach us to every target of a type, before a new one loads anything.
pub(super) fn auto_attach(kind: &str) -> Value {
    json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": kind}]})
}

impl Hold {
    /// The agent may have put code in any document that is older than `since_ms`, by the wall clock.
    pub(super) fn new(root: String, world: String, since_ms: u64, now: Instant) -> Self {
        Self {
            root,
            world,
            since: now,
            since_ms,
            last_nudge: now,
            sessions: HashMap::new(),
            pages: HashMap::new(),
            documents: Documents::default(),
            has_pane: false,
            intercepts_choosers: false,
            chooser: None,
            keeps_secrets: false,
            zoom: 1.0,
            ending: None,
            commands: Vec::new(),
        }
    }

    pub(super) fn root(&self) -> &str {
        &self.root
    }

    pub(super) fn poll_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }

    /// Says whether [`Self::advance`] may have something to do later, with no event.
    pub(super) fn is_waiting(&self) -> bool {
        let waits =
            |page: &Page| page.state.is_being_replaced() || (page.state == State::Asking && !self.has_pane);
        self.pages.iter().any(|(id, page)| {
            waits(page) || (page.state == State::Unknown && self.documents.top(id).is_some())
        })
    }

    /// Says whether the person's first input can go ahead. A page that is not free takes none.
    pub(super) fn is_ready(&self, now: Instant) -> bool {
        let has_front =
            self.documents.all().any(|(_, document)| document.report.is_top && document.report.is_visible);
        let limit = if has_front { BACKGROUND_TIMEOUT } else { REPORT_TIMEOUT };
        self.pages.iter().all(|(id, page)| match page.state {
            State::Unknown => self.documents.top(id).is_none() && now - self.since >= limit,
            state => !state.is_being_replaced(),
        })
    }

    /// What the pane shows. Asking tells the hold that there is a pane.
    pub(super) fn focus(&mut self, window: Option<Area>) -> BrowserFocus {
        if !std::mem::replace(&mut self.has_pane, true) {
            self.intercept_choosers(true);
        }
        let focused = self.focused();
        let is_unsent = |document: &Document| {
            document.report.has_unsent_secret
                && self.pages.get(&document.page).is_some_and(|page| page.requests.is_empty())
        };
        let (page, fields) = window.and_then(|window| self.view(window)).unzip();
        BrowserFocus {
            page,
            fields: fields.unwrap_or_default(),
            origin: focused.map(|document| document.report.origin.clone()),
            is_exposed: focused.is_some_and(|document| document.is_exposed),
            asks: self.asking().and_then(|id| Some(self.documents.top(&id)?.report.origin.clone())),
            wants_file: self.wanted_file(),
            has_unsent_secret: !self.keeps_secrets
                && self.documents.all().any(|(_, document)| is_unsent(document)),
        }
    }

    pub(super) fn choose(&mut self, choice: Choice, now: Instant) {
        match (choice, self.asking().or_else(|| Some(self.focused()?.page.clone()))) {
            (Choice::LeaveSecrets, _) => self.keeps_secrets = true,
            (Choice::ScreenChooser, _) => self.show_chooser(),
            (Choice::NoFile, _) => self.chooser = None,
            (Choice::Reload, Some(id)) => self.replace_with_accomplices(&id, now),
            (Choice::KeepPage, Some(id)) => {
                self.pages.entry(id.clone()).and_modify(|page| page.is_decided = true);
                self.set_state(&id, State::Free, now);
            }
            _ => {}
        }
    }

    /// Does what the pages' states and the time call for.
    pub(super) fn advance(&mut self, now: Instant) {
        for id in self.pages.keys().cloned().collect::<Vec<_>>() {
            let Some(&Page { state, since, .. }) = self.pages.get(&id) else { continue };
            let has_reported = |session: &Session| session.page != id || session.has_reported;
            match state {
                _ if state.is_being_replaced() && now - since >= RELOAD_TIMEOUT => self.give_up(&id, now),
                State::Emptied
                    if self.pages.values().all(|page| !page.is_in_group || page.state == State::Emptied) =>
                {
                    self.refill_group(now);
                }
                State::Resuming if now - self.last_nudge >= NUDGE_PERIOD => {
                    self.last_nudge = now;
                    self.call_watchers(|document| document.page == id, "nudge()");
                }
                _ if self.ending.is_some() => {}
                State::Unknown
                    if self.documents.top(&id).is_some()
                        && (self.sessions.values().all(has_reported) || now - since >= REPORT_TIMEOUT) =>
                {
                    self.guard(&id, now);
                }
                State::Free => self.guard(&id, now),
                State::Asking if !self.wants_secret(&id) => self.set_state(&id, State::Free, now),
                State::Asking if !self.has_pane && now - since >= PANE_TIMEOUT => {
                    self.replace_with_accomplices(&id, now);
                }
                _ => {}
            }
        }
        self.advance_ending(now);
    }

    /// Frees a page, unless the person is about to type a secret where the agent's code could hear it.
    fn guard(&mut self, id: &str, now: Instant) {
        let Some((page, top)) = self.pages.get(id).zip(self.documents.top(id)) else { return };
        let wants_secret = self.wants_secret(id);
        // A dialog that has kept the page from answering has had its focus.
        let was_behind_dialog =
            page.state == State::Unknown && top.report.is_visible && now - page.since >= REPORT_TIMEOUT;
        let is_first_step = page.state == State::Unknown
            && top.is_exposed
            && top.report.is_visible
            && top.report.is_name_step;
        let is_due = !page.is_decided && (wants_secret || is_first_step);
        let loses_work = || {
            (page.is_from_form && !top.report.was_redirected)
                || self.documents.of(id).any(|document| document.report.loses_work)
                || !self.documents.accomplices(id, &page::related(&self.pages, id)).is_empty()
        };
        let next = match (is_due, is_due && loses_work()) {
            (true, false) => State::Leaving,
            (true, true) if wants_secret => State::Asking,
            _ => State::Free,
        };
        if was_behind_dialog || next == State::Asking {
            self.pages.entry(id.to_owned()).and_modify(|page| page.had_focus = true);
        }
        if next == State::Leaving { self.replace(id, false, now) } else { self.set_state(id, next, now) }
    }

    fn wants_secret(&self, id: &str) -> bool {
        self.documents.of(id).any(|Document { report, is_exposed, .. }| {
            *is_exposed && report.is_visible && report.wants_secret
        })
    }

    fn focused(&self) -> Option<&Document> {
        self.documents.all().map(|(_, document)| document).find(|document| document.report.has_focus)
    }

    fn asking(&self) -> Option<String> {
        self.pages
            .iter()
            .filter(|(_, page)| page.state == State::Asking)
            .min_by_key(|(_, page)| page.since)
            .map(|(id, _)| id.clone())
    }

    fn replace_with_accomplices(&mut self, id: &str, now: Instant) {
        let accomplices = self.documents.accomplices(id, &page::related(&self.pages, id));
        for id in accomplices.iter().map(String::as_str).chain([id]) {
            self.replace(id, !accomplices.is_empty(), now);
        }
    }

    fn replace(&mut self, id: &str, is_in_group: bool, now: Instant) {
        self.pages
            .entry(id.to_owned())
            .and_modify(|page| (page.is_in_group, page.is_decided) = (is_in_group, true));
        let has_focus = self.documents.of(id).any(|document| document.report.has_focus);
        self.set_state(id, State::Leaving, now);
        self.pages.entry(id.to_owned()).and_modify(|page| page.had_focus |= has_focus);
        self.call_watchers(|document| document.page == id, "leave()");
    }

    /// The watcher has made the page's entry a GET by now, so this sends no form again.
    fn reload(&mut self, id: &str, now: Instant) {
        let Some(Page { session, is_in_group, .. }) = self.pages.get(id) else { return };
        let (session, is_in_group) = (session.clone(), *is_in_group);
        self.send(&session, "Page.reload", json!({}));
        self.set_state(id, if is_in_group { State::Emptying } else { State::Reloading }, now);
    }

    /// The reload has to wait for the page's answer. Until then, Chromium would give a new document the old setting.
    fn switch_scripts(&mut self, id: &str, are_on: bool, now: Instant) {
        let Some(session) = self.pages.get(id).map(|page| page.session.clone()) else { return };
        self.send(&session, "Emulation.setScriptExecutionDisabled", json!({"value": !are_on}));
        self.send(&session, "Page.getFrameTree", json!({}));
        self.set_state(id, State::Switching, now);
    }

    fn refill_group(&mut self, now: Instant) {
        let group = self.pages.iter().filter(|(_, page)| page.is_in_group);
        for id in group.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.pages.entry(id.clone()).and_modify(|page| page.is_in_group = false);
            self.switch_scripts(&id, true, now);
        }
    }

    /// For a page that hangs, or whose site does not answer.
    fn give_up(&mut self, id: &str, now: Instant) {
        let Some(page) = self.pages.get_mut(id) else { return };
        if std::mem::take(&mut page.is_in_group) {
            let session = page.session.clone();
            self.send(&session, "Emulation.setScriptExecutionDisabled", json!({"value": false}));
        }
        if self.ending.is_some() && self.has_secret(id) {
            return self.reopen(id);
        }
        self.set_state(id, if self.wants_secret(id) { State::Asking } else { State::Free }, now);
    }

    fn set_state(&mut self, id: &str, state: State, now: Instant) {
        let Some(page) = self.pages.get_mut(id).filter(|page| page.state != state) else { return };
        let was_free = std::mem::replace(&mut page.state, state) == State::Free;
        page.since = now;
        tracing::debug!(id, ?state, "a page's state has changed");
        if was_free || state == State::Free {
            let (session, had_focus) = (page.session.clone(), std::mem::take(&mut page.had_focus));
            self.send(&session, "Input.setIgnoreInputEvents", json!({"ignore": was_free}));
            if !was_free && had_focus {
                // A page that ignores input has not been told that it has the focus.
                self.send(&session, "Page.bringToFront", json!({}));
            }
        }
    }

    fn call_watchers(&mut self, is_meant: impl Fn(&Document) -> bool, call: &str) {
        let meant = self.documents.all().filter(|(_, document)| is_meant(document));
        for context in meant.map(|(context, _)| context.clone()).collect::<Vec<_>>() {
            self.call_watcher(&context, call);
        }
    }

    fn call_watcher(&mut self, (session, context): &Context, call: &str) {
        self.send(
            session,
            "Runtime.evaluate",
            json!({"expression": format!("void watcher.{call}"), "contextId": context}),
        );
    }

    fn send(&mut self, session: &str, method: &'static str, params: Value) {
        self.commands.push(Command { session: session.to_owned(), method, params });
    }
}
