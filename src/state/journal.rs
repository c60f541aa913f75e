//! A file of lines that several processes add to, and that moves aside when it is full.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use crate::os::{self, Step as _, file};

/// Says whether the file has reached `limit`, and so has moved to the path that `older` gives.
pub(super) fn append(
    path: &Path,
    line: &str,
    limit: u64,
    older: impl FnOnce() -> PathBuf,
) -> os::Result<bool> {
    let mut log = file::private().append(true).open(path).step("open", path)?;
    log.lock().step("lock", path)?;
    let length = log.metadata().step("measure", path)?.len();
    if let Err(error) = log.write_all(line.as_bytes()) {
        // Half a line, as a full disk leaves, would spoil the next entry too.
        log.set_len(length).step("repair", path)?;
        return Err(error).step("write", path);
    }
    // Measured by name: another writer may have moved the file while we waited for the lock.
    let is_full = std::fs::metadata(path).is_ok_and(|current| current.len() >= limit);
    if is_full {
        std::fs::rename(path, older()).step("rotate", path)?;
    }
    Ok(is_full)
}
