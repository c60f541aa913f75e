//! The memory check before a start on the host. A running screen is never touched by it.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::hermes::Config;
use crate::os::memory::Memory;
use crate::os::{self, Step, file};

/// What a start in progress counts as, since its desktop has not taken its memory yet.
const START_COST_MB: u64 = 250;

const RESERVATION_PREFIX: &str = "start-";

#[derive(Debug, thiserror::Error)]
#[error("only {free_mb} MB of {limit_mb} MB free{}, {needed_mb} needed (bot_desktop.min_free_memory_mb in config.yaml; 0 turns the check off)", match starts {
    0 => String::new(),
    starts => format!(" after {START_COST_MB} MB each for {starts} now starting"),
})]
pub(crate) struct LowMemory {
    free_mb: u64,
    limit_mb: u64,
    needed_mb: u64,
    starts: u64,
}

pub(crate) struct Budget {
    pub(crate) memory: Option<Memory>,
    /// This user's starts in progress, in any profile.
    starts: u64,
}

impl Budget {
    pub(crate) fn now() -> Self {
        // Counted first: a start that ends in between is then counted twice, not missed.
        let starts = reservations().filter(|(_, live)| *live).count() as u64;
        Self { memory: Memory::now(), starts }
    }

    /// Unknown memory never blocks a start.
    pub(crate) fn admits(&self, config: &Config) -> Result<(), LowMemory> {
        let Some(Memory { available_mb, limit_mb }) = self.memory else { return Ok(()) };
        let free_mb = available_mb.saturating_sub(self.starts * START_COST_MB);
        if free_mb >= config.min_free_memory_mb {
            return Ok(());
        }
        Err(LowMemory { free_mb, limit_mb, needed_mb: config.min_free_memory_mb, starts: self.starts })
    }

    /// Checks the budget and counts this start against it, as one step. It counts for as long as the
    /// returned file is locked, so a start that is killed stops counting.
    pub(crate) fn reserve(config: &Config) -> Result<Option<NamedTempFile>, LowMemory> {
        // With nowhere to keep count, the check still stands for each start alone.
        let turn = take_turn().inspect_err(|error| tracing::warn!("{error}")).ok();
        Self::now().admits(config)?;
        Ok(turn.and_then(|_turn| add_reservation().inspect_err(|error| tracing::warn!("{error}")).ok()))
    }
}

/// Not in `XDG_RUNTIME_DIR`, which a login has and a system service lacks.
fn folder() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(".cache/botscreen-starts")
}

fn take_turn() -> os::Result<File> {
    file::create_private_dir(&folder())?;
    file::lock(&folder().join("turn.lock"), Duration::from_secs(5))
}

fn add_reservation() -> os::Result<NamedTempFile> {
    reservations().filter(|(_, live)| !live).for_each(|(path, _)| file::remove(&path));
    let reservation =
        NamedTempFile::with_prefix_in(RESERVATION_PREFIX, folder()).step("write in", folder())?;
    reservation.as_file().lock().step("lock", reservation.path())?;
    Ok(reservation)
}

/// Each reservation, and whether its owner is alive.
fn reservations() -> impl Iterator<Item = (PathBuf, bool)> {
    let entries = folder().read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(RESERVATION_PREFIX)).map(|entry| {
        let live = File::open(entry.path()).is_ok_and(|file| file.try_lock_shared().is_err());
        (entry.path(), live)
    })
}
