//! X display numbers, shared out by the rules that Hermes follows.

use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, Write as _};
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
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

    /// The number of the X server whose gate has this one.
    pub(super) fn behind_gate(self) -> Self {
        Self(self.0.saturating_add(NUMBERS.end))
    }

    /// Takes `preferred` if it is free, else the lowest free number, and gives the sockets for its gate. Clears what a
    /// dead server left there.
    pub(super) fn claim(preferred: Option<Self>) -> Option<(Self, [UnixListener; 2])> {
        let listening = listening_sockets();
        preferred.into_iter().chain(NUMBERS.map(Self)).find_map(|number| {
            let both = [number, number.behind_gate()];
            let is_free =
                both.iter().all(|number| !number.is_taken(&listening)) && both.into_iter().all(Self::clear);
            Some((number, is_free.then(|| number.listen())?.ok()?))
        })
    }

    /// The abstract socket, and the one in the folder. Where that is read-only, both are the first.
    fn listen(self) -> io::Result<[UnixListener; 2]> {
        let unnamed = UnixListener::bind_addr(&self.abstract_socket()?)?;
        if fs::create_dir(SOCKET_FOLDER).is_ok() {
            fs::set_permissions(SOCKET_FOLDER, Permissions::from_mode(0o1777))?;
        }
        if !socket_folder_is_writable() {
            return Ok([unnamed.try_clone()?, unnamed]);
        }
        let named = UnixListener::bind(self.socket())?;
        // As with any X server, the cookie decides who gets in.
        fs::set_permissions(self.socket(), Permissions::from_mode(0o777))?;
        Ok([unnamed, named])
    }

    pub(super) fn connect(self) -> io::Result<UnixStream> {
        // The abstract socket is there even where /tmp is private or read-only.
        UnixStream::connect_addr(&self.abstract_socket()?).or_else(|_| UnixStream::connect(self.socket()))
    }

    pub(super) fn is_in_use(self) -> bool {
        self.is_taken(&listening_sockets())
    }

    /// Writes the X lock of a number that we have claimed. It keeps the number from other screens while `pid` lives.
    pub(super) fn lock(self, pid: i32) {
        file::remove(&self.lock_file());
        let written = File::create_new(self.lock_file()).and_then(|mut lock| writeln!(lock, "{pid:10}"));
        if let Err(error) = written {
            tracing::warn!(%error, "cannot lock display {self}");
        }
    }

    /// Removes the locks and sockets that we or a killed server have left.
    pub(super) fn vacate(self) {
        for number in [self, self.behind_gate()] {
            if number.lock_pid().is_some() && !number.is_in_use() {
                number.clear();
            }
        }
    }

    /// The process that the X lock names.
    fn server(self) -> Option<Process> {
        Process::open(self.lock_pid()?)
    }

    fn abstract_socket(self) -> io::Result<SocketAddr> {
        SocketAddr::from_abstract_name(self.socket().as_os_str().as_encoded_bytes())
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

/// False where the folder is mounted read-only, as under `WSLg`.
pub(super) fn socket_folder_is_writable() -> bool {
    os::user::check_writable(SOCKET_FOLDER.as_ref()).is_ok()
}

/// The names of all bound Unix sockets, abstract ones without their `@`. They show an X server
/// whose lock is in another `/tmp`.
fn listening_sockets() -> HashSet<PathBuf> {
    let sockets = os::net::unix_sockets();
    sockets.into_iter().map(|socket| socket.name.trim_start_matches('@').into()).collect()
}
