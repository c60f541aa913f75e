//! What has happened in a tab since a call attached to it. It does no I/O.

use std::collections::HashSet;

use serde::Deserialize as _;
use serde_json::Value;

use super::error::{PageError, Result};
use crate::guest::browser::gate::Dialog;

/// A frame that has a process, and so a session, of its own.
#[derive(Clone)]
pub(super) struct RemoteFrame {
    pub(super) id: String,
    pub(super) session: String,
    pub(super) parent_session: String,
}

pub(super) struct Download {
    pub(super) guid: String,
    pub(super) name: String,
    /// `inProgress`, `completed` or `canceled`.
    pub(super) state: String,
}

#[derive(Default)]
pub(super) struct Attached {
    /// The id of the page's target, which is also that of its top frame.
    pub(super) id: String,
    pub(super) session: String,
    pub(super) frames: Vec<RemoteFrame>,
    pub(super) dialog: Option<Dialog>,
    is_crashed: bool,
    pub(super) is_closed: bool,
    /// It goes up whenever the top frame sets out for another document, and when it gets there.
    pub(super) navigations: u32,
    pub(super) awaits_site: bool,
    /// The requests of scripts that are under way, and the frames that are loading.
    pub(super) pending: HashSet<String>,
    /// Chromium's code for why the last document could not be loaded.
    pub(super) load_error: Option<String>,
    document_request: String,
    /// The URL of a tab or a window that the page has asked for.
    pub(super) opened_window: Option<String>,
    /// The session in which a file chooser has opened, and the event.
    pub(super) file_chooser: Option<(String, Value)>,
    pub(super) downloads: Vec<Download>,
}

impl Attached {
    /// Downloads outlast the tab that has begun them.
    pub(super) fn switch(&mut self, id: String, session: String) {
        *self = Self { id, session, downloads: std::mem::take(&mut self.downloads), ..Self::default() };
    }

    /// Fails if the page can give no answer.
    pub(super) fn check(&self) -> Result<()> {
        match &self.dialog {
            _ if self.is_closed => Err(PageError::Closed),
            _ if self.is_crashed => Err(PageError::Crashed),
            Some(dialog) => Err(PageError::Dialog(dialog.clone())),
            None => Ok(()),
        }
    }

    pub(super) fn is_downloading(&self) -> bool {
        self.downloads.iter().any(|download| download.state == "inProgress")
    }

    /// Gives the session of a frame that is new.
    pub(super) fn handle(&mut self, session: &str, method: &str, event: &Value) -> Option<String> {
        let text = |name: &str| event[name].as_str().unwrap_or_default().to_owned();
        if method == "Target.detachedFromTarget" {
            self.is_closed |= event["sessionId"] == self.session;
            self.frames.retain(|frame| event["sessionId"] != frame.session);
        }
        if session != self.session && !self.frames.iter().any(|frame| frame.session == session) {
            return None;
        }
        let (is_own, is_top) = (session == self.session, event["frameId"] == self.id);
        match method {
            "Target.attachedToTarget" => {
                let id = event["targetInfo"]["targetId"].as_str()?.to_owned();
                self.frames.push(RemoteFrame {
                    id,
                    session: text("sessionId"),
                    parent_session: session.to_owned(),
                });
                return Some(text("sessionId"));
            }
            "Inspector.targetCrashed" if is_own => self.is_crashed = true,
            "Inspector.targetReloadedAfterCrash" if is_own => self.is_crashed = false,
            "Page.javascriptDialogOpening" => self.dialog = Dialog::deserialize(event).ok(),
            "Page.javascriptDialogClosed" => self.dialog = None,
            "Page.frameRequestedNavigation" if event["disposition"] != "currentTab" => {
                self.opened_window = Some(text("url")).filter(|_| event["disposition"] != "download");
            }
            "Page.frameRequestedNavigation" | "Page.frameStartedLoading" if is_top => self.navigations += 1,
            "Page.frameStartedLoading" => drop(self.pending.insert(text("frameId"))),
            "Page.frameStoppedLoading" if is_top => self.awaits_site = false,
            "Page.frameStoppedLoading" | "Page.frameDetached" => drop(self.pending.remove(&text("frameId"))),
            "Page.frameNavigated" if event["frame"]["id"] == self.id => {
                (self.navigations, self.awaits_site) = (self.navigations + 1, false);
                self.pending.clear();
            }
            "Network.requestWillBeSent" if event["type"] == "Document" && is_top => {
                (self.document_request, self.awaits_site, self.load_error) = (text("requestId"), true, None);
            }
            "Network.requestWillBeSent" if event["type"] == "XHR" || event["type"] == "Fetch" => {
                self.pending.insert(text("requestId"));
            }
            "Network.loadingFailed" if event["requestId"] == self.document_request => {
                self.awaits_site = false;
                self.load_error = Some(text("errorText")).filter(|_| event["canceled"] != true);
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.pending.remove(&text("requestId"));
            }
            "Page.windowOpen" => self.opened_window = Some(text("url")),
            "Page.fileChooserOpened" => self.file_chooser = Some((session.to_owned(), event.clone())),
            "Page.downloadWillBegin" => self.downloads.push(Download {
                guid: text("guid"),
                name: text("suggestedFilename"),
                state: "inProgress".to_owned(),
            }),
            "Page.downloadProgress" => {
                self.downloads.iter_mut().find(|download| event["guid"] == download.guid)?.state =
                    text("state");
            }
            _ => {}
        }
        None
    }

    /// A new document cures a crash.
    pub(super) fn forget_crash(&mut self) {
        self.is_crashed = false;
    }
}
