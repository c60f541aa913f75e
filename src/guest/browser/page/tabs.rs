//! Finding, selecting and closing tabs.

use std::time::Duration;

use serde_json::json;

use super::driver::Driver;
use super::error::{PageError, Result, unless_changed};
use crate::guest::browser::gate::{Tab, UnloadedTab};

/// How long a tab has to say that it has the focus.
const FOCUS_TIMEOUT: Duration = Duration::from_millis(500);

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// The name by which the agent knows a tab. Unlike its place in the strip, it stays the same.
pub(super) fn name(id: &str) -> String {
    format!("t{}", id.get(..6).unwrap_or(id).to_lowercase())
}

fn is_named(id: &str, wanted: &str) -> bool {
    name(id).eq_ignore_ascii_case(wanted.trim_matches([' ', '[', ']']))
}

impl Driver<'_> {
    pub(super) fn tabs(&self) -> Result<Vec<Tab>> {
        let is_tool =
            |tab: &Tab| ["devtools://", "chrome://print"].iter().any(|start| tab.url.starts_with(start));
        Ok(self.client.tabs()?.into_iter().filter(|tab| !is_tool(tab)).collect())
    }

    /// The active tab of the window that is on top.
    pub(super) fn front(&mut self) -> Result<Tab> {
        let mut tabs = self.tabs()?;
        if tabs.iter().any(|tab| tab.is_active) {
            tabs.retain(|tab| tab.is_active);
        }
        if tabs.len() > 1 {
            // A window's title lags behind its tab's, and two may have the same.
            let title = self.action.display.browser_title()?.unwrap_or_default();
            let mut ranked = Vec::new();
            for tab in tabs {
                let has_focus = tab.dialog.is_some() || self.has_focus(&tab.id)?;
                ranked.push(((has_focus, title.starts_with(&tab.title), tab.title.len()), tab));
            }
            tabs = ranked.into_iter().max_by_key(|(rank, _)| *rank).into_iter().map(|(_, tab)| tab).collect();
        }
        tabs.pop().ok_or_else(|| PageError::failed("the browser has no tab; call `open_url`"))
    }

    fn has_focus(&mut self, id: &str) -> Result<bool> {
        let attached = unless_changed(
            self.call_browser("Target.attachToTarget", json!({"targetId": id, "flatten": true})),
        )?;
        let Some(session) = attached.as_ref().and_then(|attached| attached["sessionId"].as_str()) else {
            return Ok(false);
        };
        let asked = self
            .send(session, "Runtime.evaluate", json!({"expression": "document.hasFocus()"}))
            .whatever_blocks();
        let answer = unless_changed(self.answer_within::<serde_json::Value>(asked, FOCUS_TIMEOUT))?.flatten();
        Ok(answer.is_some_and(|answer| answer["result"]["value"] == true))
    }

    pub(super) fn attach_to_front(&mut self) -> Result<()> {
        let front = self.front()?;
        self.attach(&front.id)
    }

    fn named(&self, wanted: &str) -> Result<Tab> {
        let mut tabs = self.tabs()?;
        tabs.retain(|tab| is_named(&tab.id, wanted));
        let refusal = "there is no such tab; give an `id` from the list of tabs, such as t1a2b3c";
        tabs.pop().filter(|_| tabs.is_empty()).ok_or_else(|| PageError::failed(refusal))
    }

    /// Takes it off the list of unloaded tabs.
    fn take_unloaded(&self, name: &str) -> Result<Option<UnloadedTab>> {
        let found = self.client.unloaded_tabs(None)?.into_iter().find(|tab| is_named(&tab.id, name));
        found
            .map(|tab| self.client.unloaded_tabs(Some(tab.id.clone())).map(|_| tab))
            .transpose()
            .map_err(PageError::from)
    }

    pub(super) fn select_tab(&mut self, name: &str) -> Result<()> {
        if let Some(unloaded) = self.take_unloaded(name)? {
            return self.open(&unloaded.url);
        }
        let tab = self.named(name)?;
        self.attach(&tab.id)?;
        self.bring_to_front()
    }

    /// Raises the tab and its window, and gives its page the keyboard.
    pub(super) fn bring_to_front(&mut self) -> Result<()> {
        let asked = self.send(&self.tab.session.clone(), "Page.bringToFront", json!({})).whatever_blocks();
        self.answer::<serde_json::Value>(asked)?;
        Ok(self.action.display.await_active_window()?)
    }

    pub(super) fn close_tab(&mut self, name: Option<&str>) -> Result<()> {
        let tab = match name {
            Some(name) if self.take_unloaded(name)?.is_some() => return Ok(()),
            Some(name) => self.named(name)?,
            None => self.front()?,
        };
        if self.tabs()?.len() == 1 {
            // The browser would quit with its last tab.
            self.call_browser("Target.createTarget", json!({"url": "about:blank"}))?;
        }
        self.close(&tab.id)
    }

    pub(super) fn close(&mut self, id: &str) -> Result<()> {
        self.attach(id)?;
        self.call_browser("Target.closeTarget", json!({"targetId": id}))?;
        if self.wait_until(CLOSE_TIMEOUT, |driver| driver.tab.is_closed)? {
            Ok(())
        } else {
            Err(PageError::failed("the tab has not closed"))
        }
    }
}
