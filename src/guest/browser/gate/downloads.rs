//! The browser's downloads. Each ends up in the bot's folder under its own name, whoever has begun it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use crate::guest::Folder;
use crate::os::file;
use crate::state::ControlDir;
use crate::state::history::{Entry, Event};
use crate::state::timeline::{Kind, Moment};

/// Of those that have ended.
const MAX_REMEMBERED: usize = 256;

struct Download {
    suggested_name: String,
    is_running: bool,
    path: Option<PathBuf>,
    /// How many bytes it may have. It is unset once it has been refused.
    room: Option<u64>,
}

pub(super) struct Downloads {
    folder: Folder,
    /// By Chromium's id.
    known: IndexMap<String, Download>,
    /// Zero is no limit.
    max_files_mb: u64,
    refused: Vec<String>,
    begun: Option<Moment>,
}

impl Downloads {
    pub(super) fn new(folder: Folder, max_files_mb: u64) -> Self {
        Self { folder, known: IndexMap::new(), max_files_mb, refused: Vec::new(), begun: None }
    }

    fn room(&self) -> u64 {
        if self.max_files_mb == 0 {
            u64::MAX
        } else {
            (self.max_files_mb << 20).saturating_sub(file::disk_use(&self.folder.0))
        }
    }

    /// The ids of those that have to be cancelled.
    pub(super) fn poll_refused(&mut self) -> Vec<String> {
        std::mem::take(&mut self.refused)
    }

    /// The download that the last event has begun.
    pub(super) fn poll_begun(&mut self) -> Option<Moment> {
        self.begun.take()
    }

    /// Takes `Browser.downloadWillBegin` and `Browser.downloadProgress`, which each session gets. Gives the id of a download
    /// that is complete.
    pub(super) fn handle(&mut self, event: &Value) -> Option<String> {
        let guid = event["guid"].as_str()?;
        if let Some(name) = event["suggestedFilename"].as_str() {
            if self.known.len() >= MAX_REMEMBERED {
                self.known
                    .values()
                    .position(|download| !download.is_running)
                    .map(|oldest| self.known.shift_remove_index(oldest));
            }
            let (room, url) = (Some(self.room()), event["url"].as_str().unwrap_or_default());
            self.begun = (!self.known.contains_key(guid))
                .then(|| Moment::now(Kind::Download).with_detail(name).with_url(url));
            self.known.entry(guid.to_owned()).or_insert(Download {
                suggested_name: name.to_owned(),
                is_running: true,
                path: None,
                room,
            });
            return None;
        }
        let download = self.known.get_mut(guid)?;
        let size = ["totalBytes", "receivedBytes"]
            .iter()
            .filter_map(|name| event[name].as_u64())
            .max()
            .unwrap_or_default();
        if download.room.take_if(|room| size > *room || *room == 0).is_some() {
            self.refused.push(guid.to_owned());
            let reason = format!(
                "a download was refused, since the bot's files would be over their {} MB (bot_desktop.max_files_mb)",
                self.max_files_mb
            );
            Entry::now(Event::Loss, reason).record(&ControlDir::here());
        }
        if event["state"] != "inProgress"
            && std::mem::take(&mut download.is_running)
            && event["state"] == "completed"
        {
            // A DevTools client has Chromium name a file by its id.
            let renamed = self.folder.rename(guid, &download.suggested_name).ok();
            download.path = renamed.or_else(|| event["filePath"].as_str().map(PathBuf::from));
            // A small one may be complete before it can be cancelled.
            if let Some(late) =
                download.path.take_if(|path| download.room.is_none() && path.parent() == Some(&self.folder.0))
            {
                file::remove(&late);
            }
        }
        (event["state"] == "completed").then(|| guid.to_owned())
    }

    pub(super) fn path(&self, guid: &str) -> Option<&Path> {
        self.known.get(guid)?.path.as_deref()
    }

    pub(super) fn are_running(&self) -> bool {
        self.known.values().any(|download| download.is_running)
    }
}
