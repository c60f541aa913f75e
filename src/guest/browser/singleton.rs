//! Which Chromium, if any, has a browser profile open.
//!
//! Chromium's own `SingletonLock` names a host and a pid. It misleads once a container has been
//! replaced or a folder copied, so it is checked against what only a living browser can show.

use std::fmt;
use std::path::Path;

use super::Browser;
use super::chromium::PIPE_FLAG;
use crate::os::process::Process;
use crate::os::{file, record_lock};

/// Databases that a running Chromium keeps locked. The kernel shows such locks across containers.
const LOCKED_WHILE_OPEN: [&str; 3] =
    ["Default/History", "Default/Local Storage/leveldb/LOCK", "Default/Sync Data/LevelDB/LOCK"];

#[derive(Debug)]
pub(crate) enum Occupant {
    Here(Process),
    /// In another container, by the name in its lock.
    Elsewhere(String),
}

impl Occupant {
    pub(crate) fn of(data: &Path) -> Option<Self> {
        let name = data.join("SingletonLock").read_link().ok()?.to_string_lossy().into_owned();
        let lock_holder =
            LOCKED_WHILE_OPEN.iter().find_map(|database| record_lock::holder(&data.join(database)));
        let named = name.rsplit_once('-').and_then(|(_, pid)| Process::open(pid.parse().ok()?));
        // A Chromium that is just starting has locked nothing yet.
        let flag = format!("--user-data-dir={} ", data.display());
        let here = named.filter(|process| {
            (process.command_line() + " ").contains(&flag)
                || lock_holder.is_some_and(|holder| holder.pid == Some(process.pid()))
        });
        here.map(Self::Here).or_else(|| lock_holder.map(|_| Self::Elsewhere(name)))
    }

    /// False for one with a debugging port of its own, or with no DevTools at all.
    pub(crate) fn has_pipe(&self) -> bool {
        matches!(self, Self::Here(process) if process.command_line().contains(PIPE_FLAG))
    }
}

impl fmt::Display for Occupant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Here(process) => write!(f, "a Chromium with pid {}", process.pid()),
            Self::Elsewhere(name) => write!(f, "a Chromium in another container ({name})"),
        }
    }
}

impl Browser {
    pub(crate) fn occupant(&self) -> Option<Occupant> {
        Occupant::of(&self.data)
    }

    /// Call it only when there is no occupant.
    pub(super) fn clear_singleton(&self) {
        for name in ["SingletonLock", "SingletonSocket", "SingletonCookie"] {
            file::remove(&self.data.join(name));
        }
    }
}
