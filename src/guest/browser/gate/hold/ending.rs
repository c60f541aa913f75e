//! The end of a hold: every document that has got a secret is replaced.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Hold;
use super::documents::Context;
use super::report::Step;

/// How long the documents on show have to tell of the last keys.
const CHECK_TIMEOUT: Duration = Duration::from_secs(2);

/// How long a sign-in that has been sent may take before its page is replaced all the same.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// A page gets this long after an answer to store its token, or to go on to the next page.
const QUIET: Duration = Duration::from_millis(300);

pub(super) struct Ending {
    since: Instant,
    /// The documents on show that have yet to tell of the last keys.
    owed: Vec<Context>,
    is_checked: bool,
}

impl Hold {
    pub(crate) fn end(&mut self, now: Instant) {
        if self.ending.is_none() {
            let shown = self.documents.all().filter(|(_, document)| document.report.is_visible);
            let owed = shown.map(|(context, _)| context.clone()).collect();
            self.ending = Some(Ending { since: now, owed, is_checked: false });
            self.call_watchers(|_| true, "check()");
        }
    }

    /// Says whether no secret is left. If so, the last commands are ready to be polled.
    pub(crate) fn finish(&mut self) -> bool {
        let is_clean =
            |(id, page): (&String, &super::Page)| !self.has_secret(id) && !page.state.is_being_replaced();
        if !(self.ending.as_ref().is_some_and(|ending| ending.is_checked) && self.pages.iter().all(is_clean))
        {
            return false;
        }
        self.call_watchers(|_| true, "stop()");
        // An address that the person has visited may be a link that signs in.
        let visited = self.pages.values().filter(|page| page.has_navigated);
        for session in visited.map(|page| page.session.clone()).collect::<Vec<_>>() {
            self.send(&session, "Page.resetNavigationHistory", json!({}));
        }
        true
    }

    pub(super) fn advance_ending(&mut self, now: Instant) {
        let Some(Ending { since, owed, is_checked }) = &mut self.ending else { return };
        let waited = now - *since;
        owed.retain(|context| {
            self.documents
                .all()
                .any(|(other, document)| other == context && document.report.step != Some(Step::Checked))
        });
        *is_checked |= waited >= CHECK_TIMEOUT || owed.is_empty();
        if !*is_checked {
            return;
        }
        let due = self.pages.iter().filter(|(id, page)| {
            let is_quiet =
                page.requests.is_empty() && now - page.last_activity.unwrap_or(self.since) >= QUIET;
            self.has_secret(id) && !page.state.is_being_replaced() && (is_quiet || waited >= REQUEST_TIMEOUT)
        });
        for (id, session) in due.map(|(id, page)| (id.clone(), page.session.clone())).collect::<Vec<_>>() {
            // A dialog that is open would keep the document from answering.
            self.send(&session, "Page.handleJavaScriptDialog", json!({"accept": false}));
            self.replace(&id, false, now);
        }
    }

    pub(super) fn has_secret(&self, id: &str) -> bool {
        !self.keeps_secrets && self.documents.of(id).any(|document| document.has_secret)
    }

    /// Puts a new tab in the place of one that cannot be reloaded.
    pub(super) fn reopen(&mut self, id: &str) {
        let url = self.documents.top(id).map_or("about:blank", |top| &top.report.url);
        let (root, params) = (self.root.clone(), json!({"url": url}));
        self.send(&root, "Target.createTarget", params);
        self.send(&root, "Target.closeTarget", json!({"targetId": id}));
        self.pages.entry(id.to_owned()).and_modify(|page| page.since += super::RELOAD_TIMEOUT);
    }
}
