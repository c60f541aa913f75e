//! Freezes a browser that nobody uses, and wakes it at the next use.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::sessions::Sessions;
use crate::guest::keeper::{self, Record};
use crate::guest::{Folder, LastUse};
use crate::os::process::Process;
use crate::os::{self, net, record_lock};
use crate::state::{ControlDir, Help, LeaseFile};

/// How long the browser gets to write its newest logins.
const SAVE_TIME: Duration = Duration::from_secs(1);

pub(super) struct Sleep {
    /// Unset for never.
    after: Option<Duration>,
    folder: Folder,
    pub(super) last_use: LastUse,
    uses: watch::Receiver<Instant>,
    /// Set once the browser has been told to save its logins.
    freezes_at: Option<Instant>,
}

impl Sleep {
    pub(super) fn new(after: Option<Duration>, folder: Folder, last_use: LastUse) -> Self {
        Self { after, folder, uses: last_use.subscribe(), last_use, freezes_at: None }
    }

    /// Returns when it is time for [`Self::advance`]. Cancelling it loses nothing.
    pub(super) async fn next(&mut self, is_frozen: bool) {
        match self.freezes_at.or_else(|| self.due_at()) {
            _ if is_frozen => drop(self.uses.changed().await),
            Some(time) => tokio::time::sleep_until(time.into()).await,
            None => std::future::pending().await,
        }
    }

    pub(super) async fn advance(&mut self, sessions: &mut Sessions) {
        self.uses.mark_unchanged();
        let (has_saved, is_due) =
            (self.freezes_at.take().is_some(), self.due_at().is_some_and(|time| time <= Instant::now()));
        if sessions.chromium.is_frozen() || !is_due {
            sessions.chromium.thaw();
        } else if self.is_needed(sessions) {
            self.last_use.note();
        } else if has_saved {
            sessions.chromium.freeze();
            sessions.pulse.has_silent_tab.store(false, Ordering::Relaxed);
            sessions.sync_stores();
            tokio::spawn(os::blocking(os::cgroup::page_out));
        } else {
            sessions.save_logins().await;
            self.freezes_at = Some(Instant::now() + SAVE_TIME);
        }
    }

    /// A viewer that has come straight to Xvnc's socket has told nobody.
    pub(super) fn notice_viewer(&self) {
        if has_viewer(&ControlDir::here()) {
            self.last_use.note();
        }
    }

    fn due_at(&self) -> Option<Instant> {
        self.uses.borrow().checked_add(self.after?)
    }

    fn is_needed(&self, sessions: &Sessions) -> bool {
        let state = ControlDir::here();
        let lease = LeaseFile::new(state.clone()).read();
        sessions.is_in_use()
            || Help::open(&state, &lease).is_some()
            || state.help_mirror().exists()
            || record_lock::holder(&state.exec_lock()).is_some()
            || has_viewer(&state)
            || self.folder.is_receiving()
            || self.is_uploading(&sessions.chromium.processes())
    }

    /// A page's upload shows as bytes that wait in a socket. Over QUIC, it shows only by the file that it has open.
    fn is_uploading(&self, browser: &[Process]) -> bool {
        let sockets: Vec<_> = browser.iter().flat_map(Process::sockets).collect();
        net::tcp_sockets().any(|socket| socket.tx_queue > 0 && sockets.contains(&socket.inode))
            || browser.iter().flat_map(Process::files).any(|file| file.parent() == Some(&self.folder.0))
    }
}

fn has_viewer(state: &ControlDir) -> bool {
    keeper::has_viewer(state, Record::load(state).and_then(|record| record.x_server))
}
