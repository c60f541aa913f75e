//! The browser with no DevTools, for sites that refuse to sign in one that is under automation.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::process::Child;

use crate::guest::browser::chromium::Recipe;
use crate::guest::browser::{Browser, Occupant};
use crate::guest::{Folder, Scope, processes};
use crate::os::process::{self, Signal};
use crate::os::{self, file};
use crate::state::ControlDir;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_mins(1);

pub(super) struct PlainBrowser {
    recipe: Recipe,
    child: Child,
}

impl PlainBrowser {
    /// The browser with DevTools must have quit.
    pub(super) fn open(recipe: Recipe) -> os::Result<Self> {
        file::replace(&marker(recipe.browser()), "")?;
        // The agent can have installed a service worker, and with no DevTools it cannot be bypassed.
        std::fs::remove_dir_all(recipe.browser().data.join("Default/Service Worker")).ok();
        Ok(Self { child: recipe.run_plain()?, recipe })
    }

    /// Opens it again if the person has closed it.
    pub(super) fn show(&mut self) -> os::Result<()> {
        if !matches!(self.child.try_wait(), Ok(None)) {
            self.child = self.recipe.run_plain()?;
        }
        Ok(())
    }

    pub(super) async fn close(mut self) {
        interrupt(self.recipe.browser()).await;
        if tokio::time::timeout(CLOSE_TIMEOUT, self.child.wait()).await.is_err() {
            process::signal_group(self.child.id(), Signal::KILL);
        }
    }
}

/// Has a browser with no DevTools save its cookies and quit, even if it was an earlier guest's.
pub(super) async fn interrupt(browser: &Browser) {
    if let Some(Occupant::Here(process)) = browser.occupant() {
        process.signal(Signal::INT);
        os::blocking(move || process.wait(Instant::now() + CLOSE_TIMEOUT) || process.signal(Signal::KILL))
            .await;
    }
}

/// Says whether the saved session may have what a person has typed into a browser that nobody watched.
pub(super) fn has_left_forms(browser: &Browser) -> bool {
    marker(browser).exists()
}

/// Call it while no browser runs. Session cookies are not among these files.
pub(super) fn forget_forms(browser: &Browser) {
    for folder in ["Default/Sessions", "Default/Sessions_Encrypted"] {
        std::fs::remove_dir_all(browser.data.join(folder)).ok();
    }
    file::remove(&marker(browser));
}

pub(crate) fn is_downloading(state: &ControlDir) -> bool {
    let is_partial = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "crdownload");
    processes::members(state, None, Scope::Desktop)
        .iter()
        .any(|process| process.files().iter().any(is_partial))
}

/// A browser that closes cancels its downloads, so they get their time for as long as they grow.
pub(super) async fn await_downloads(state: &ControlDir, folder: &Folder) {
    let (mut progress, mut since) = (None, Instant::now());
    while is_downloading(state) && since.elapsed() < STALL_TIMEOUT {
        if std::mem::replace(&mut progress, folder.download_progress()) != progress {
            since = Instant::now();
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

fn marker(browser: &Browser) -> PathBuf {
    browser.data.join("botscreen-plain-session")
}
