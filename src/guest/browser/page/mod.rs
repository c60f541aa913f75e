//! The agent's page tools: a page as text, and steps on it.
//!
//! Each call is a client of the DevTools gate for as long as it lasts. It reads through [`snapshot`] into an [`outline`],
//! whose elements get [`references`]. Clicks and presses go through X, so a watcher sees them. Its own script,
//! `element.js`, runs in an isolated world and leaves nothing behind.

mod capture;
mod driver;
mod element;
mod error;
mod events;
mod navigation;
mod outline;
mod pointer;
mod references;
mod report;
mod snapshot;
mod steps;
mod tabs;
mod upload;

use std::time::{Duration, Instant};

use self::driver::Driver;
pub(crate) use self::error::PageError;
use self::error::Result;
pub(crate) use self::references::References;
use self::report::Reporter;
use super::gate::Gate;
use crate::guest::x11::Action;
use crate::protocol::{FrontPage, PageReport, PageRequest, Recipient};
use crate::state::timeline::Moment;

/// The time of a call that has named none.
const DEFAULT_TIME: Duration = Duration::from_mins(1);

const MAX_TITLE: usize = 200;
const MAX_URL: usize = 10_000;

/// How long a page that is busy can hold up a call of `computer`.
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) fn perform(
    gate: &Gate,
    action: Action<'_>,
    deadline: Option<Instant>,
    references: &mut References,
    note: &dyn Fn(Moment),
    request: PageRequest,
) -> Result<PageReport> {
    let driver = Driver::connect(gate, action, deadline.unwrap_or_else(|| Instant::now() + DEFAULT_TIME))?;
    let mut reporter = Reporter { driver, references };
    let outcome = match request {
        PageRequest::Open(url) => reporter.open(&url),
        PageRequest::Read { find, part } => reporter.read(find.as_deref(), part),
        PageRequest::Steps(steps) => reporter.take_steps(steps, note),
        PageRequest::ListTabs => reporter.list_tabs(),
        PageRequest::SelectTab(name) => reporter.driver.select_tab(&name).and_then(|()| reporter.list_tabs()),
        PageRequest::CloseTab(name) => {
            reporter.driver.close_tab(name.as_deref()).and_then(|()| reporter.list_tabs())
        }
    };
    reporter.finish(outcome)
}

/// `None` if no browser runs.
pub(crate) fn front(gate: &Gate, action: Action<'_>) -> Result<Option<FrontPage>> {
    if !tokio::runtime::Handle::current().block_on(gate.keep_tabs())? {
        return Ok(None);
    }
    let tab = Driver::connect(gate, action, Instant::now() + DEFAULT_TIME)?.front()?;
    Ok(Some(FrontPage {
        title: outline::shortened(&tab.title, MAX_TITLE),
        url: outline::shortened(&tab.url, MAX_URL),
    }))
}

/// Waits for the page that has the focus to deal with the input so far. Gives what would get a typed text, unless that
/// is one of its fields.
pub(crate) fn recipient(gate: &Gate, action: Action<'_>) -> Option<Recipient> {
    action.display.is_browser_active().ok().filter(|is_active| *is_active)?;
    action.display.await_active_window().ok()?;
    let mut driver = Driver::connect(gate, action, Instant::now() + PROBE_TIMEOUT).ok()?;
    match driver.attach_to_front().and_then(|()| driver.run_in_page::<String>("keyboard", &[])).as_deref() {
        Ok("browser") => Some(Recipient::BrowserItself),
        Ok("no_field") => Some(Recipient::PageWithoutField),
        Err(PageError::Dialog(_)) => Some(Recipient::PageDialog),
        _ => None,
    }
}
