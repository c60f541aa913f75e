//! X display numbers, shared out by the rules that Hermes follows.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::os::process::Process;
use crate::os::{self, file};
use crate::state::ControlDir;

pub(super) const SOCKET_FOLDER: &str = "/tmp/.X11-unix";

/// Hermes stops at 89. It uses a higher number readily once we have recorded it.
const NUMBERS: std::ops::Range<u16> = 20..1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct DisplayNumber(pub(super) u16);

/// Where this user's screens, ours and Hermes's, keep the locks that they share.
fn runtime_folder() -> PathBuf {
    let cache = || std::env::home_dir().unwrap_or_default().join(".cache");
    os::variable("XDG_RUNTIME_DIR").map_or_else(cache, PathBuf::from)
}

/// The lock to hold from choosing a number until the X server has claimed it.
pub(super) fn lock_allocation() -> os::Result<File> {
    let folder = runtime_folder();
    file::create_private_dir(&folder)?;
    file::lock(&folder.join("hermes-bot-desktop-alloc.lock"), Duration::from_secs(3))
}

impl DisplayNumber {
    /// The number that the screen had last.
    pub(super) fn recorded(state: &ControlDir) -> Option<Self> {
        file::peek(&state.display())?.parse().ok().filter(|number| NUMBERS.contains(number)).map(Self)
    }

    /// Parses the value of `DISPLAY`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        text.strip_prefix(':')?.split('.').next()?.parse().ok().map(Self)
    }

    /// `preferred` if it is free, else the lowest free number. Clears what a dead server left there.
    pub(super) fn choose(preferred: Option<Self>) -> Option<Self> {
        let listening = listening_sockets();
        let mut candidates = preferred.into_iter().chain(NUMBERS.map(Self));
        candidates.find(|number| !number.is_taken(&listening) && number.clear())
    }

    pub(super) fn is_in_use(self) -> bool {
        self.is_taken(&listening_sockets())
    }

    /// Keeps the number from other screens while we have no X server on it.
    pub(super) fn reserve(self) {
        if !self.is_in_use() && self.clear() {
            let reserved = File::create_new(self.lock_file()).and_then(|mut lock| {
                std::io::Write::write_all(&mut lock, format!("{:10}\n", std::process::id()).as_bytes())
            });
            if let Err(error) = reserved {
                tracing::warn!(%error, "cannot reserve display {self}");
            }
        }
    }

    /// Removes our reservation, or the lock and socket that a killed server left.
    pub(super) fn vacate(self) {
        if self.lock_pid().is_some() && !self.is_in_use() {
            self.clear();
        }
    }

    /// The process that the X lock names.
    fn server(self) -> Option<Process> {
        Process::open(self.lock_pid()?)
    }

    pub(super) fn socket(self) -> PathBuf {
        Path::new(SOCKET_FOLDER).join(format!("X{}", self.0))
    }

    fn lock_file(self) -> PathBuf {
        format!("/tmp/.X{}-lock", self.0).into()
    }

    fn lock_pid(self) -> Option<i32> {
        file::peek(&self.lock_file())?.parse().ok()
    }

    fn is_taken(self, listening: &HashSet<PathBuf>) -> bool {
        let someone_else = |server: Process| server.pid() != std::process::id().cast_signed();
        listening.contains(&self.socket()) || self.server().is_some_and(someone_else)
    }

    /// Says whether the way is clear. It is not if the leftovers are another user's.
    fn clear(self) -> bool {
        file::remove(&self.socket());
        file::remove(&self.lock_file());
        !self.lock_file().exists() && (!self.socket().exists() || !socket_folder_is_writable())
    }
}

impl fmt::Display for DisplayNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ":{}", self.0)
    }
}

/// False where the folder is mounted read-only, as under `WSLg`. A missing one is made by Xvnc.
pub(super) fn socket_folder_is_writable() -> bool {
    os::user::check_writable(SOCKET_FOLDER.as_ref())
        .map_or_else(|error| error.kind() == std::io::ErrorKind::NotFound, |()| true)
}

/// The names of all bound Unix sockets, abstract ones without their `@`. They show an X server
/// whose lock is in another `/tmp`.
fn listening_sockets() -> HashSet<PathBuf> {
    let sockets = os::net::unix_sockets();
    sockets.into_iter().map(|socket| socket.name.trim_start_matches('@').into()).collect()
}
