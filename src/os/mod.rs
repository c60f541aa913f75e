//! What every layer needs from Linux: private files, locks, processes, signals and randomness. No other module
//! names nix, rustix or procfs.

pub(crate) mod cgroup;
pub(crate) mod daemon;
pub(crate) mod file;
pub(crate) mod foreign_file;
pub(crate) mod foreign_socket;
pub(crate) mod landlock;
pub(crate) mod memory;
pub(crate) mod net;
pub(crate) mod process;
pub(crate) mod record_lock;
pub(crate) mod seccomp;
pub(crate) mod signals;
pub(crate) mod stdio;
pub(crate) mod sys;
mod threads;
pub(crate) mod user;
pub(crate) mod watch;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nix::errno::Errno;
pub(crate) use nix::poll::PollFlags;
use nix::poll::{PollFd, PollTimeout};

pub(crate) use self::threads::{blocking, reserve_thread, side_by_side};

const NO_TASKS: &str =
    "the limit of processes and threads has been reached (pids.max, TasksMax or ulimit -u)";

/// An OS error, with the step that met it and the path that it concerns.
#[derive(Debug, thiserror::Error)]
#[error("cannot {step} {}: {}", path.display(), describe(cause))]
pub(crate) struct Error {
    step: &'static str,
    path: PathBuf,
    cause: io::Error,
}

/// The kernel's own words for a refused `fork` do not say what has run out.
pub(crate) fn describe(error: &io::Error) -> String {
    if error.raw_os_error() == Some(nix::libc::EAGAIN) && !threads::has_room_for(8) {
        NO_TASKS.to_owned()
    } else {
        error.to_string()
    }
}

impl Error {
    pub(crate) fn kind(&self) -> io::ErrorKind {
        self.cause.kind()
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait Step<T> {
    /// Names the failed step, as a verb, and its object.
    fn step(self, step: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> Step<T> for std::result::Result<T, E> {
    fn step(self, step: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error { step, path: path.as_ref().to_owned(), cause: cause.into() })
    }
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("Linux has had getrandom(2) since 3.17");
    bytes
}

/// `N` random bytes as unpadded base64url.
pub(crate) fn random_text<const N: usize>() -> String {
    URL_SAFE_NO_PAD.encode(random::<N>())
}

/// The wall clock in Unix seconds, the form in which Hermes stores times.
pub(crate) fn unix_time() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// An environment variable, where an empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn hostname() -> std::ffi::OsString {
    nix::unistd::gethostname().unwrap_or_default()
}

/// A path as a person types it.
pub(crate) fn typed_path(text: &str) -> PathBuf {
    PathBuf::from(&*shellexpand::tilde(text.trim()))
}

/// Another machine's words, fit for a message: of bounded length, and with nothing that a terminal would obey.
pub(crate) fn quote(text: &str) -> String {
    text.trim().chars().filter(|character| is_printable(*character)).take(3000).collect()
}

/// False for control characters, and for those that reorder the text after them.
pub(crate) fn is_printable(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    !(character.is_control() || reorders) || matches!(character, '\n' | '\t')
}

/// The same JSON, with an escape for each character that is not printable. JSON itself escapes only those of ASCII.
pub(crate) fn printable_json(json: &str) -> String {
    let escape = |character| match character {
        _ if is_printable(character) => character.to_string(),
        _ => format!("\\u{:04x}", u32::from(character)),
    };
    json.chars().map(escape).collect()
}

/// Raises our soft limit of open files to `wanted`, or as far as the hard limit allows.
pub(crate) fn allow_open_files(wanted: u64) {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    let raised = getrlimit(RLIMIT_NOFILE)
        .and_then(|(soft, hard)| setrlimit(RLIMIT_NOFILE, wanted.clamp(soft, hard), hard));
    if let Err(error) = raised {
        tracing::warn!(%error, "cannot raise the limit of open files");
    }
}

/// Hands a socket over to the runtime that we are on.
pub(crate) fn asynchronous(socket: std::os::unix::net::UnixStream) -> io::Result<tokio::net::UnixStream> {
    socket.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(socket)
}

/// None of our mutexes guards an invariant that a panic could break halfway.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Names what this machine has too little of to run a desktop with its files in `folder`.
pub(crate) fn shortage(folder: &Path) -> Option<&'static str> {
    if [folder, "/tmp".as_ref()]
        .into_iter()
        .any(|folder| file::free_space(folder).is_some_and(|free| free < 1 << 20))
    {
        Some("the disk is full")
    } else if memory::Memory::now().is_some_and(|memory| memory.available_mb < 100) {
        Some("no memory is left")
    } else {
        (!threads::has_room_for(64)).then_some(NO_TASKS)
    }
}

/// Says whether a descriptor is among the last `count` that this process may have. The kernel hands out the lowest that is free.
pub(crate) fn is_among_last_files(file: BorrowedFd<'_>, count: u64) -> bool {
    use std::os::fd::AsRawFd as _;
    let limit = nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE);
    limit.is_ok_and(|(soft, _)| u64::from(file.as_raw_fd().cast_unsigned()) + count >= soft)
}

/// A runtime on the calling thread, for a process or a step that needs no more.
pub(crate) fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// Sleeps until a descriptor can be read or the deadline passes, and says which ones can be read.
pub(crate) fn readable(fds: &[BorrowedFd<'_>], deadline: Option<Instant>) -> Vec<bool> {
    let fds: Vec<_> = fds.iter().map(|fd| (*fd, PollFlags::POLLIN)).collect();
    poll(&fds, deadline).iter().map(|events| !events.is_empty()).collect()
}

/// Says whether a read would return without waiting.
pub(crate) fn is_readable(source: impl AsFd) -> bool {
    readable(&[source.as_fd()], Some(Instant::now()))[0]
}

/// Like [`readable`], for any events, and gives those that have happened. A hang-up is always among them.
pub(crate) fn poll(fds: &[(BorrowedFd<'_>, PollFlags)], deadline: Option<Instant>) -> Vec<PollFlags> {
    let mut polled: Vec<_> = fds.iter().map(|(fd, events)| PollFd::new(*fd, *events)).collect();
    loop {
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            // Rounded up, or the last millisecond would be spent spinning.
            let micros = deadline.saturating_duration_since(Instant::now()).as_micros();
            PollTimeout::try_from(micros.div_ceil(1000)).unwrap_or(PollTimeout::MAX)
        });
        if nix::poll::poll(&mut polled, timeout) != Err(Errno::EINTR) {
            return polled.iter().map(|fd| fd.revents().unwrap_or(PollFlags::POLLERR)).collect();
        }
    }
}
