//! The tabs that Chromium has restored and not loaded. It does no I/O.
//!
//! Chromium loads such a tab as soon as anyone follows it, and until then does not say which page is in it. So a tab and its
//! page are matched by their URL.

use std::collections::HashMap;

use serde_json::Value;

use super::router::ClientId;

#[derive(Default)]
pub(super) struct Dormant {
    /// The URL of each, by its id.
    tabs: HashMap<String, String>,
    pages: HashMap<String, Page>,
}

struct Page {
    url: String,
    /// The clients that hear of it once it has been loaded.
    introductions: Vec<(ClientId, String)>,
}

fn text(target: &Value, name: &str) -> String {
    target[name].as_str().unwrap_or_default().to_owned()
}

impl Dormant {
    pub(super) fn add_tab(&mut self, target: &Value) {
        self.tabs.insert(text(target, "targetId"), text(target, "url"));
    }

    pub(super) fn add_page(&mut self, id: String, url: String) {
        self.pages.insert(id, Page { url, introductions: Vec::new() });
    }

    pub(super) fn has_page(&self, id: &str) -> bool {
        self.pages.contains_key(id)
    }

    pub(super) fn tab_count(&self) -> usize {
        self.tabs.len()
    }

    /// Takes out the tabs that a listing shows in front. A Chromium that does not say which are gives all.
    pub(super) fn take_active(&mut self, listed: &[Value]) -> Vec<String> {
        let active = listed.iter().filter(|tab| tab["embedderData"]["tabActive"] != false);
        active.filter_map(|tab| Some(self.tabs.remove_entry(&text(tab, "targetId"))?.0)).collect()
    }

    /// Takes out the tabs that this page may be in.
    pub(super) fn take_tabs_of(&mut self, page: &str) -> Vec<String> {
        let Some(Page { url, .. }) = self.pages.get(page) else { return Vec::new() };
        self.tabs.extract_if(|_, own| own == url).map(|(id, _)| id).collect()
    }

    /// Gives the introductions that have waited for it.
    pub(super) fn remove(&mut self, id: &str) -> Vec<(ClientId, String)> {
        self.tabs.remove(id);
        self.pages.remove(id).map(|page| page.introductions).unwrap_or_default()
    }

    pub(super) fn introductions_of(&mut self, page: &str) -> Option<&mut Vec<(ClientId, String)>> {
        Some(&mut self.pages.get_mut(page)?.introductions)
    }
}
