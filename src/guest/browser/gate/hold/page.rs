//! One tab during a hold.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// Its documents have yet to report.
    Unknown,
    Free,
    /// The person is asked whether it may be reloaded.
    Asking,
    /// Its documents are saving their ordinary fields.
    Leaving,
    /// Its scripts are being turned off or on.
    Switching,
    /// It is being reloaded with no scripts, so that related tabs cannot pass code to and fro.
    Emptying,
    Emptied,
    Reloading,
    /// The new document is being filled in.
    Resuming,
}

impl State {
    pub(super) fn is_being_replaced(self) -> bool {
        !matches!(self, Self::Unknown | Self::Free | Self::Asking)
    }
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Page {
    pub(super) session: String,
    /// The page that may hold a handle to this one.
    pub(super) opener: Option<String>,
    /// Input reaches the page only while it is free.
    pub(super) state: State,
    pub(super) since: Instant,
    /// It is being replaced together with related pages.
    pub(super) is_in_group: bool,
    /// Its present entry in the history came from a form.
    pub(super) is_from_form: bool,
    /// The person has chosen to keep its present document, or it has had its one reload.
    pub(super) is_decided: bool,
    pub(super) has_navigated: bool,
    /// It had the keyboard, or was asking for it, when it began to be replaced.
    pub(super) had_focus: bool,
    /// The ordinary fields of the documents that are being replaced, by URL.
    pub(super) saved: HashMap<String, Value>,
    /// The requests under way that a reload must not cut short.
    pub(super) requests: HashSet<String>,
    /// The requests for a new top document that have not led to one yet.
    pub(super) loaders: HashSet<String>,
    pub(super) last_activity: Option<Instant>,
}

impl Page {
    pub(super) fn new(session: String, opener: Option<String>, now: Instant) -> Self {
        Self {
            session,
            opener,
            state: State::Free,
            since: now,
            is_in_group: false,
            is_from_form: false,
            is_decided: false,
            has_navigated: false,
            had_focus: false,
            saved: HashMap::new(),
            requests: HashSet::new(),
            loaders: HashSet::new(),
            last_activity: None,
        }
    }
}

/// A page, with all that have opened it or that those have opened.
pub(super) fn related(pages: &HashMap<String, Page>, id: &str) -> Vec<String> {
    let first_opener = |id: &str| {
        let chain = std::iter::successors(Some(id), |id| pages.get(*id)?.opener.as_deref());
        chain.take(pages.len() + 1).last().map(str::to_owned)
    };
    pages.keys().filter(|other| first_opener(other) == first_opener(id)).cloned().collect()
}
