//! Going to another document, and waiting for a page to come to rest.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::driver::Driver;
use super::error::{PageError, Result, unless_changed};
use crate::guest::browser::chromium::is_blank;

/// How long a document may take to be parsed, and then to load and stop changing.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// How long the requests of a page's scripts are waited for, in all. One may be meant to stay open.
const REQUESTS_TIMEOUT: Duration = Duration::from_secs(3);

/// How long a window that a page has asked for, or a download, may take to appear.
const APPEAR_TIMEOUT: Duration = Duration::from_secs(3);

/// A page that goes on from one document to the next for ever is read as it is.
const MAX_ROUNDS: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct About {
    /// It is 0 unless the document has come by HTTP.
    pub(super) status: u16,
    pub(super) r#type: String,
    pub(super) is_loading: bool,
    is_empty: bool,
}

impl Driver<'_> {
    /// Loads a URL in the tab in front if that is blank, and else in a new one.
    pub(super) fn open(&mut self, url: &str) -> Result<()> {
        let is_reused = self
            .attach_to_blank_tab()
            .or_else(|error| if error.is_fatal() { Err(error) } else { Ok(false) })?;
        if !is_reused {
            let made = self.call_browser("Target.createTarget", json!({"url": "about:blank"}))?;
            self.attach(made["targetId"].as_str().unwrap_or_default())?;
            // Sent on at once, the tab can crash under a client such as Playwright that is still setting it up.
            self.wait_for("loaded")?;
        }
        if !self.go_to(url)? && !is_reused {
            self.await_downloads()?;
            self.close(&self.tab.id.clone())?;
            self.attach_to_front()?;
        }
        Ok(())
    }

    fn attach_to_blank_tab(&mut self) -> Result<bool> {
        let front = self.front()?;
        if !is_blank(&front.url) {
            return Ok(false);
        }
        self.attach(&front.id)?;
        // A DevTools client may have written its own content into it.
        Ok(!front.url.starts_with("about:") || self.run_in_page::<About>("about", &[])?.is_empty)
    }

    /// Says whether the URL has led to a document, and not to a download.
    pub(super) fn go_to(&mut self, url: &str) -> Result<bool> {
        self.tab.forget_crash();
        self.tab.check()?;
        if url.starts_with("chrome:") {
            // The page of bookmarks can run a script in a tab.
            self.client.gate.expose();
        }
        (self.tab.awaits_site, self.has_acted) = (true, true);
        let asked = self.send(&self.tab.session.clone(), "Page.navigate", json!({"url": url}));
        let answer: serde_json::Value = match self.answer(asked) {
            Err(PageError::Changed(_)) => {
                return Err(PageError::failed("the browser does not take this URL"));
            }
            other => other?,
        };
        self.tab.awaits_site = false;
        if answer["isDownload"] == true {
            self.wait_until(APPEAR_TIMEOUT, |driver| !driver.tab.downloads.is_empty())?;
            return Ok(false);
        }
        let error = answer["errorText"].as_str().filter(|error| !error.is_empty()).map(str::to_owned);
        self.wait_for("loaded")?;
        self.tab.load_error = self.tab.load_error.take().or(error);
        self.check_load()?;
        Ok(true)
    }

    /// Fails if the tab shows Chromium's page for an error. A status of HTTP is the site's own answer, and no failure.
    pub(super) fn check_load(&mut self) -> Result<()> {
        let is_status = |error: &String| {
            error.ends_with("ERR_HTTP_RESPONSE_CODE_FAILURE")
                || error.ends_with("ERR_INVALID_AUTH_CREDENTIALS")
        };
        match self.tab.load_error.take().filter(|error| !is_status(error)) {
            Some(error) => Err(PageError::failed(format!("the browser could not load the page: {error}"))),
            None => Ok(()),
        }
    }

    pub(super) fn go_back(&mut self) -> Result<()> {
        let history = self.call_page("Page.getNavigationHistory", json!({}))?;
        let place =
            history["currentIndex"].as_u64().and_then(|index| usize::try_from(index.checked_sub(1)?).ok());
        let entry = place
            .map(|place| &history["entries"][place])
            .filter(|entry| !is_blank(entry["url"].as_str().unwrap_or_default()));
        let entry = entry.ok_or_else(|| PageError::failed("this tab has no earlier page"))?;
        let before = self.tab.navigations;
        self.has_acted = true;
        self.call_page("Page.navigateToHistoryEntry", json!({"entryId": entry["id"]}))?;
        self.wait_until(APPEAR_TIMEOUT, |driver| {
            driver.tab.navigations != before || driver.tab.dialog.is_some()
        })?;
        self.settle()?;
        self.check_load()
    }

    /// Waits for a document that is still being parsed, as one may be straight after a hand-back.
    pub(super) fn await_document(&mut self) -> Result<()> {
        match unless_changed(self.run_in_page::<About>("about", &[]))? {
            Some(About { is_loading: false, .. }) => Ok(()),
            _ => self.wait_for("loaded"),
        }
    }

    /// Waits for any navigation, for the requests that have begun, and for the changes that those lead to.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.wait_for("settled")
    }

    /// `operation` is what the script waits for at first. After a request, that is always the changes too.
    fn wait_for(&mut self, mut operation: &str) -> Result<()> {
        let mut requests_end = None;
        for _ in 0..MAX_ROUNDS {
            let before = self.tab.navigations;
            let Some(world) = unless_changed(self.top_world())? else { continue };
            let settled = unless_changed(self.run_within::<()>(&world, operation, LOAD_TIMEOUT))?;
            if settled.is_none() || self.tab.navigations != before {
                continue;
            }
            let left = requests_end
                .get_or_insert(Instant::now() + REQUESTS_TIMEOUT)
                .saturating_duration_since(Instant::now());
            let is_over = |driver: &Self| driver.tab.pending.is_empty() || driver.tab.check().is_err();
            if self.tab.pending.is_empty() || !self.wait_until(left, is_over)? {
                break;
            }
            operation = "settled";
        }
        Ok(())
    }

    /// Moves on to the tab that the last step has opened, or has left in front by closing its own. `known` has the ids of the
    /// tabs from before.
    pub(super) fn follow_tab(&mut self, known: &[String]) -> Result<()> {
        if let Some(url) = self.tab.opened_window.take() {
            let (begun, mut limit) = (Instant::now(), APPEAR_TIMEOUT);
            while begun.elapsed() < limit && self.tab.downloads.is_empty() {
                match self.tabs()?.into_iter().find(|tab| !known.contains(&tab.id)) {
                    Some(new) if !new.is_active => return Ok(()),
                    Some(new) if is_blank(&new.url) && !is_blank(&url) => limit = LOAD_TIMEOUT,
                    Some(new) => return self.attach(&new.id).and_then(|()| self.settle()),
                    // It has turned into a download.
                    None if limit == LOAD_TIMEOUT => break,
                    None => {}
                }
                self.pause(Duration::from_millis(25))?;
            }
        }
        if self.tab.is_closed { self.attach_to_front() } else { Ok(()) }
    }

    /// A small download is then reported as complete.
    pub(super) fn await_downloads(&mut self) -> Result<()> {
        self.wait_until(APPEAR_TIMEOUT, |driver| !driver.tab.is_downloading() || driver.tab.is_closed)
            .map(drop)
    }
}
