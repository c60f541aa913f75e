//! The copy of a lease inside a sandbox. It counts only while its writer lives and holds a lock on it,
//! so a sandbox that has lost its host is closed to the agent.

use std::fs::{File, Metadata};
use std::io::{self, Read as _, Write as _};
use std::os::unix::fs::MetadataExt as _;
use std::time::Duration;

use serde_json::json;

use super::ControlDir;
use crate::lease::{Side, Term};
use crate::os::{self, Step, file};

pub(crate) struct Mirror {
    state: ControlDir,
    /// What we wrote last, and the file that we keep locked.
    written: Option<(Term, File)>,
}

impl Mirror {
    pub(crate) fn new(state: ControlDir) -> Self {
        Self { state, written: None }
    }

    /// Says whether some host is keeping this folder's lease up to date.
    pub(crate) fn is_live(state: &ControlDir) -> bool {
        read_if_live(state).is_some()
    }

    /// Makes `term` the sandbox's lease.
    pub(crate) fn write(&mut self, term: Term) -> os::Result<()> {
        let path = self.state.lease();
        let inode = |metadata: io::Result<Metadata>| metadata.ok().map(|metadata| metadata.ino());
        let stands = |(written, file): &(Term, File)| {
            *written == term && inode(file.metadata()) == inode(path.metadata())
        };
        if self.written.as_ref().is_some_and(stands) {
            return Ok(());
        }
        // Dropped first: whatever fails below, the old lease no longer counts.
        self.written = None;
        self.state.create()?;
        // Epochs are the host's to count. A floor here would make them differ.
        file::remove(&self.state.epoch_record());
        let stored = json!({
            "holder": if term.side == Side::Agent { "agent" } else { "human" },
            "viewer_id": (term.side == Side::Human).then_some("on-the-host"),
            "since": Duration::from_millis(term.since_ms).as_secs_f64(),
            "epoch": term.epoch,
            "mirror": true,
        });
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(self.state.path())?;
            draft.write_all(stored.to_string().as_bytes())?;
            draft.as_file().lock()?;
            io::Result::Ok(draft.persist(&path)?)
        };
        self.written = Some((term, write().step("write", &path)?));
        Ok(())
    }
}

/// The bytes of a mirror whose writer is alive.
pub(super) fn read_if_live(state: &ControlDir) -> Option<Vec<u8>> {
    let file = File::open(state.lease()).ok()?;
    let mut bytes = Vec::new();
    (&file).take(file::MAX_STATE_FILE).read_to_end(&mut bytes).ok()?;
    matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)).then_some(bytes)
}
