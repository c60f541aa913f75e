//! `lease.json`, read and written by Hermes's rules: writers lock `lease.lock` and rename a new
//! file into place, and readers take no lock.

use std::fs::File;
use std::io::ErrorKind;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ControlDir, mirror};
use crate::lease::{Epoch, Holder, Lease, ViewerId};
use crate::os::{self, file};

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// More than the agent's lease takes.
const SPARE_LENGTH: usize = 512;

/// Clients keep the epoch in a double, which counts exactly up to here and a good way beyond.
const MAX_EPOCH: u64 = 1 << 52;

#[derive(Debug, Clone)]
pub(crate) struct LeaseFile(ControlDir);

/// What we remember beside `lease.json`, where Hermes would drop any field of ours.
#[derive(Default, Serialize, Deserialize)]
struct EpochRecord {
    /// The highest epoch that we have shown to anyone. It outlives damage to `lease.json`.
    floor: Epoch,
    /// The epoch of the last change that botscreen made.
    ours: Epoch,
}

impl LeaseFile {
    pub(crate) fn new(state: ControlDir) -> Self {
        Self(state)
    }

    /// The lease at this instant, with an epoch no lower than any on record. It writes nothing.
    pub(crate) fn read(&self) -> Lease {
        // The floor is read first. Read second, it could belong to a newer lease than the one in hand.
        let floor = self.record().floor;
        let lease = self.stored();
        Lease { epoch: lease.epoch.max(floor), ..lease }
    }

    /// Like [`Self::read`], for a process that follows the lease and has last seen the epoch `seen`. The result is
    /// never below that, even if the folder has been replaced, and its epoch is put on record.
    pub(crate) fn follow(&self, seen: Epoch) -> Lease {
        let lease = self.read();
        let epoch = lease.epoch.max(seen);
        // With no lease file the folder may be in mid-deletion, and must not be written to.
        if epoch > self.record().floor && self.0.lease().exists() {
            self.raise_floor(epoch);
        }
        Lease { epoch, ..lease }
    }

    /// Says whether botscreen made the change that led to this lease, as opposed to Hermes.
    pub(crate) fn is_our_change(&self, lease: &Lease) -> bool {
        self.record().ours == self.stored().epoch && lease.holder != Holder::Unknown
    }

    /// Shuts out other writers, Hermes included.
    pub(crate) fn lock(&self) -> os::Result<LockedLease<'_>> {
        self.0.create()?;
        Ok(LockedLease { file: self, _lock: file::lock(&self.0.lease_lock(), LOCK_TIMEOUT)? })
    }

    fn stored(&self) -> Lease {
        let unknown =
            |reason: &str| Lease { holder: Holder::Unknown, reason: reason.to_owned(), ..Lease::default() };
        match file::read(&self.0.lease(), file::MAX_STATE_FILE) {
            Ok(None) => Lease::default(),
            Ok(Some(bytes)) => match parse(&bytes) {
                Some(stored) if stored["mirror"] == true => mirror::read_if_live(&self.0)
                    .and_then(|bytes| parse(&bytes))
                    .map_or_else(|| unknown("the host is out of reach"), |stored| decode(&stored)),
                Some(stored) => decode(&stored),
                None => unknown(CORRUPT),
            },
            Err(_) => unknown("lease file unreadable"),
        }
    }

    fn record(&self) -> EpochRecord {
        file::load_record(&self.0.epoch_record()).unwrap_or_default()
    }

    /// It waits only as long as a writer takes to finish. If it fails, the next follower tries again.
    fn raise_floor(&self, epoch: Epoch) {
        let raised = file::lock(&self.0.lease_lock(), Duration::from_millis(100)).and_then(|_lock| {
            let record = self.record();
            file::save_record(
                &self.0.epoch_record(),
                &EpochRecord { floor: record.floor.max(epoch), ..record },
            )
        });
        if let Err(error) = raised {
            tracing::debug!("{error}");
        }
    }
}

pub(crate) struct LockedLease<'a> {
    file: &'a LeaseFile,
    _lock: File,
}

impl LockedLease<'_> {
    pub(crate) fn read(&self) -> Lease {
        self.file.read()
    }

    /// If this fails, the old lease stands whole. A takeover sets room aside, so that its hand-back works on a full disk.
    pub(crate) fn write(&self, lease: &Lease) -> os::Result<()> {
        #[derive(Serialize)]
        struct Stored<'a> {
            holder: &'a str,
            viewer_id: Option<&'a str>,
            since: f64,
            reason: &'a str,
            epoch: Epoch,
        }
        let viewer_id = match &lease.holder {
            Holder::Human(viewer) => Some(viewer.reveal()),
            Holder::Agent | Holder::Unknown => None,
        };
        let Lease { since, ref reason, epoch, .. } = *lease;
        let stored = Stored { holder: lease.holder_word(), viewer_id, since, reason, epoch };

        // The change is marked as ours before anyone can see it, and the floor rises only after.
        let state = &self.file.0;
        let (content, spare) =
            (serde_json::to_vec(&stored).expect("a struct of plain fields"), state.lease_spare());
        if viewer_id.is_some() {
            file::replace(&spare, [b' '; SPARE_LENGTH])?;
        }
        let marked =
            file::save_record(&state.epoch_record(), &EpochRecord { ours: epoch, ..self.file.record() });
        if let Err(error) = marked.and_then(|()| file::replace(&state.lease(), &content)) {
            let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            if !is_full
                || viewer_id.is_some()
                || file::replace_by_spare(&state.lease(), &spare, &content).is_err()
            {
                return Err(error);
            }
        }
        if let Err(error) =
            file::save_record(&state.epoch_record(), &EpochRecord { floor: epoch, ours: epoch })
        {
            tracing::warn!("{error}");
        }
        Ok(())
    }
}

const CORRUPT: &str = "lease file corrupt";

fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).ok()
}

/// As in Hermes, only the holder has to make sense; other fields fall back to their defaults.
fn decode(stored: &Value) -> Lease {
    let reason = stored["reason"].as_str().unwrap_or_default();
    let (holder, reason) =
        match (stored["holder"].as_str(), stored["viewer_id"].as_str().and_then(ViewerId::claimed)) {
            (Some("agent"), _) => (Holder::Agent, ""),
            (Some("human"), Some(viewer)) => (Holder::Human(viewer), reason),
            (Some("human"), None) => (Holder::Unknown, reason),
            _ => (Holder::Unknown, CORRUPT),
        };
    Lease {
        holder,
        since: stored["since"].as_f64().unwrap_or_default(),
        reason: reason.to_owned(),
        epoch: Epoch(stored["epoch"].as_u64().filter(|epoch| *epoch <= MAX_EPOCH).unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_reads_back_as_it_was_written_to_the_last_bit_of_its_time() {
        let folder = tempfile::tempdir().unwrap();
        let file = LeaseFile::new(ControlDir::at(folder.path().to_owned()));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let lease = Lease { since: 1.8e9 + random.f64() * 1e6, ..Lease::default() };
            file.lock().unwrap().write(&lease).unwrap();
            assert_eq!(file.read(), lease);
        }
    }
}
