//! The copy of a lease inside a sandbox. It counts only while its writer lives and holds a lock on it,
//! so a sandbox that has lost its host is closed to the agent.

use std::fs::File;
use std::io::{Read as _, Write as _};
use std::os::unix::fs::MetadataExt as _;

use serde::{Deserialize, Serialize};

use super::{Epoch, Lease};
use crate::hermes::StateDir;
use crate::os::{self, Step, file};

/// All that a sandbox gets to know of a lease. The holder's id and reason stay on the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Glimpse {
    holder: Side,
    epoch: Epoch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Agent,
    Human,
}

impl Glimpse {
    pub(crate) fn of(lease: &Lease) -> Self {
        Self { holder: if lease.agent_may_act() { Side::Agent } else { Side::Human }, epoch: lease.epoch }
    }

    /// Says whether a person's hold has ended since `earlier`, even one that neither glimpse shows.
    fn ends_a_hold_since(self, earlier: Self) -> bool {
        let is_takeover = (earlier.holder, self.holder) == (Side::Agent, Side::Human)
            && self.epoch.0 <= earlier.epoch.0 + 1;
        self != earlier && !is_takeover
    }
}

pub(crate) struct Mirror {
    state: StateDir,
    /// What we wrote last, and the file that we keep locked.
    shown: Option<(Glimpse, File)>,
}

impl Mirror {
    pub(crate) fn new(state: StateDir) -> Self {
        Self { state, shown: None }
    }

    /// Says whether some host is feeding this folder its lease.
    pub(crate) fn is_live(state: &StateDir) -> bool {
        read_vouched(state).is_some()
    }

    /// Makes `glimpse` the sandbox's lease. If a person's hold has ended, `tidy` runs first.
    pub(crate) fn show(&mut self, glimpse: Glimpse, tidy: impl FnOnce()) -> os::Result<()> {
        #[derive(Serialize)]
        struct Stored {
            #[serde(flatten)]
            glimpse: Glimpse,
            since: f64,
            mirror: bool,
        }
        let path = self.state.lease();
        let inode =
            |metadata: std::io::Result<std::fs::Metadata>| metadata.ok().map(|metadata| metadata.ino());
        let stands = |(shown, file): &(Glimpse, File)| {
            *shown == glimpse && inode(file.metadata()) == inode(path.metadata())
        };
        if self.shown.as_ref().is_some_and(stands) {
            return Ok(());
        }
        // Dropped first: whatever fails below, the old lease no longer counts.
        self.shown = None;
        let earlier = file::peek(&path).and_then(|text| serde_json::from_str(&text).ok());
        if earlier.is_some_and(|earlier| glimpse.ends_a_hold_since(earlier)) {
            tidy();
        }
        self.state.create()?;
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(self.state.path())?;
            draft.write_all(&serde_json::to_vec(&Stored {
                glimpse,
                since: os::unix_time(),
                mirror: true,
            })?)?;
            draft.as_file().lock()?;
            std::io::Result::Ok(draft.persist(&path)?)
        };
        self.shown = Some((glimpse, write().step("write", &path)?));
        Ok(())
    }
}

/// The bytes of a mirror whose writer is alive.
pub(super) fn read_vouched(state: &StateDir) -> Option<Vec<u8>> {
    let file = File::open(state.lease()).ok()?;
    let mut bytes = Vec::new();
    (&file).take(file::MAX_STATE_FILE).read_to_end(&mut bytes).ok()?;
    matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_screen_is_tidied_after_every_hold_and_not_before_one() {
        use Side::{Agent, Human};
        let at = |(holder, epoch)| Glimpse { holder, epoch: Epoch(epoch) };
        for (earlier, now, is_due) in [
            ((Agent, 2), (Agent, 2), false),
            ((Agent, 2), (Human, 3), false),
            ((Human, 3), (Human, 3), false),
            ((Human, 3), (Human, 4), true),
            ((Human, 3), (Agent, 4), true),
            ((Agent, 2), (Agent, 4), true),
            ((Agent, 2), (Human, 4), true),
        ] {
            assert_eq!(at(now).ends_a_hold_since(at(earlier)), is_due, "{earlier:?} to {now:?}");
        }
    }
}
