//! Signs of life of the browser. They are shared, since the task that talks to it may be stuck waiting for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::guest::health::{Component, Report};

#[derive(Default)]
pub(super) struct Pulse {
    pub(super) has_browser: AtomicBool,
    pub(super) has_silent_tab: AtomicBool,
    /// A check is waiting its turn.
    pub(super) has_check: AtomicBool,
    /// A message has come since the last report.
    pub(super) was_heard: AtomicBool,
    waits: AtomicUsize,
}

/// While it lives, we are waiting for the browser's own process, and not for a page.
pub(super) struct Wait(Arc<Pulse>);

impl Pulse {
    pub(super) fn wait(self: &Arc<Self>) -> Wait {
        self.waits.fetch_add(1, Relaxed);
        Wait(Arc::clone(self))
    }

    pub(super) fn report(&self) -> Report {
        let is_silent = !self.was_heard.swap(false, Relaxed) && self.waits.load(Relaxed) > 0;
        let silent = is_silent
            .then_some(Component::Chromium)
            .or(self.has_silent_tab.load(Relaxed).then_some(Component::Tab));
        let has_browser = self.has_browser.load(Relaxed);
        Report { silent: silent.filter(|_| has_browser), has_browser }
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        self.0.waits.fetch_sub(1, Relaxed);
    }
}
