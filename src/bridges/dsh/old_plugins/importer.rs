//! Living beside dsh-hermes-memory-bridge: its record of what it has imported, and its lock.

use std::fs::File;
use std::io::{ErrorKind, Write as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::time::Duration;

use crate::bridges::dsh::{Result, refuse};
use crate::os::process::Process;
use crate::os::{Step as _, file};

const MAX_STATE: u64 = 64 * 1024 * 1024;

/// Every UUID in its state file, whose shape is not documented. The file is never written.
pub(in crate::bridges::dsh) fn imported(state: &Path) -> Result<Vec<String>> {
    let bytes = file::read(state, MAX_STATE)?.unwrap_or_default();
    let is_uuid = |text: &&[u8]| {
        text.iter().enumerate().all(|(index, byte)| {
            if [8, 13, 18, 23].contains(&index) { *byte == b'-' } else { byte.is_ascii_hexdigit() }
        })
    };
    Ok(bytes.windows(36).filter(is_uuid).map(|uuid| String::from_utf8_lossy(uuid).to_lowercase()).collect())
}

/// A file that has our pid for the old tool to see, and an `flock` for others of our kind.
pub(in crate::bridges::dsh) struct Lock(File);

impl Lock {
    pub(in crate::bridges::dsh) fn take(path: &Path) -> Result<Self> {
        path.parent().map(file::create_private_dir).transpose()?;
        let text = || file::peek(path).unwrap_or_default();
        let mut file = match file::lock(path, Duration::ZERO) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                refuse!("another importer is running, as pid {} ({})", text(), path.display())
            }
            locked => locked?,
        };
        let pid = text()
            .split(|character: char| !character.is_ascii_digit())
            .find_map(|digits| digits.parse().ok());
        // A process that began after the file was written has only been given the same pid.
        let written = file.metadata().step("read", path)?.mtime();
        #[expect(clippy::cast_precision_loss, reason = "Unix seconds are far below 2^52")]
        let is_writer =
            |holder: &Process| holder.start_time().is_none_or(|start| start <= written as f64 + 2.0);
        if let Some(holder) = pid
            .filter(|pid| *pid != std::process::id().cast_signed())
            .and_then(Process::open)
            .filter(is_writer)
        {
            refuse!("another importer is running, as pid {} ({})", holder.pid(), path.display());
        }
        file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).step("write", path)?;
        Ok(Self(file))
    }
}

/// The file stays, or two importers could lock two files of the one name.
impl Drop for Lock {
    fn drop(&mut self) {
        self.0.set_len(0).ok();
    }
}
