//! What we remember of a browser's tabs: those that we have unloaded, and whether the open ones are safe to restore.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tabs::Tab;
use crate::os::file;

/// With these, the record stays within the size of a state file.
const MAX_UNLOADED: usize = 25;
const MAX_OPEN: usize = 12;
const MAX_TITLE: usize = 80;
const MAX_URL: usize = 1200;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct UnloadedTab {
    /// That of the page's target, while it had one.
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) url: String,
}

impl UnloadedTab {
    fn of(tab: &Tab) -> Option<Self> {
        let is_worth_keeping =
            tab.url.len() <= MAX_URL && !tab.url.starts_with("about:") && !tab.url.starts_with("chrome");
        is_worth_keeping.then(|| Self {
            id: tab.id.clone(),
            title: tab.title.chars().take(MAX_TITLE).collect(),
            url: tab.url.clone(),
        })
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Content {
    /// The oldest first.
    unloaded: Vec<UnloadedTab>,
    /// The one in front first.
    open: Vec<UnloadedTab>,
    has_hung_tab: bool,
    /// The browser has been launched, and has not quit in good order.
    is_running: bool,
    /// The URL that was in front at the last crash.
    crashed_on: Option<String>,
}

pub(super) struct TabRecord {
    path: PathBuf,
    content: Content,
}

impl Content {
    /// A page that hangs in the middle of a navigation has no address, and keeps its last one.
    fn entry_for(&self, tab: &Tab) -> Option<UnloadedTab> {
        if tab.url.is_empty() {
            self.open.iter().find(|open| open.id == tab.id).cloned()
        } else {
            UnloadedTab::of(tab)
        }
    }
}

impl TabRecord {
    pub(super) fn load(browser_data: &Path) -> Self {
        let path = browser_data.join("botscreen-tabs.json");
        Self { content: file::load_record(&path).unwrap_or_default(), path }
    }

    fn change<T>(&mut self, change: impl FnOnce(&mut Content) -> T) -> T {
        let before = self.content.clone();
        let outcome = change(&mut self.content);
        self.content.unloaded.drain(..self.content.unloaded.len().saturating_sub(MAX_UNLOADED));
        if self.content != before {
            file::save_record(&self.path, &self.content).unwrap_or_else(|error| tracing::debug!("{error}"));
        }
        outcome
    }

    /// Says whether the last session may be restored. It may not if a tab has hung, or if the same page has been in front at two
    /// crashes in a row. Its tabs then count as unloaded.
    pub(super) fn handle_launch(&mut self) -> bool {
        self.change(|content| {
            let crashed_on =
                content.open.first().filter(|_| content.is_running).map(|front| front.url.clone());
            let is_safe = !std::mem::take(&mut content.has_hung_tab)
                && (crashed_on.is_none() || crashed_on != content.crashed_on);
            if !is_safe {
                content.unloaded.extend(content.open.drain(..).rev());
            }
            (content.crashed_on, content.is_running) = (crashed_on, true);
            is_safe
        })
    }

    pub(super) fn handle_quit(&mut self) {
        self.change(|content| content.is_running = false);
    }

    pub(super) fn handle_tabs(&mut self, tabs: &[Tab], has_hung_tab: bool) {
        let (front, others): (Vec<_>, Vec<_>) = tabs.iter().partition(|tab| tab.is_active);
        self.change(|content| {
            content.open = front
                .into_iter()
                .chain(others)
                .filter_map(|tab| content.entry_for(tab))
                .take(MAX_OPEN)
                .collect();
            content.has_hung_tab = has_hung_tab;
        });
    }

    pub(super) fn add(&mut self, tab: &Tab) {
        self.change(|content| {
            let Some(entry) = content.entry_for(tab) else { return };
            content.open.retain(|open| open.id != tab.id);
            content.unloaded.retain(|older| older.url != entry.url);
            content.unloaded.push(entry);
        });
    }

    /// Takes the tabs at such addresses off the record.
    pub(super) fn forget(&mut self, is_meant: impl Fn(&str) -> bool) {
        self.change(|content| {
            content.unloaded.retain(|tab| !is_meant(&tab.url));
            content.open.retain(|tab| !is_meant(&tab.url));
            content.crashed_on.take_if(|url| is_meant(url));
        });
    }

    /// Gives those that are left.
    pub(super) fn unloaded(&mut self, forgotten: Option<&str>) -> Vec<UnloadedTab> {
        self.change(|content| {
            content.unloaded.retain(|tab| Some(tab.id.as_str()) != forgotten);
            content.unloaded.clone()
        })
    }
}
