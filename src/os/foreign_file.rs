//! Finding and opening files on behalf of another process of ours.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd as _, OwnedFd};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use nix::libc;
use rustix::fs::{Mode, OFlags};

/// A file that a path has led to. The path may change, and this does not.
pub(crate) struct Pinned(OwnedFd);

impl Pinned {
    /// The file itself, even if it is a symbolic link.
    pub(crate) fn exactly(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Follows a path as a thread would, from a descriptor of its own or else from its working directory. A link can
    /// still lead out of its root: `openat2` could prevent that, but systemd's `RestrictSUIDSGID` forbids the call.
    pub(crate) fn as_seen_by(thread: i32, start: Option<i32>, path: &Path) -> io::Result<Self> {
        let own = PathBuf::from(format!("/proc/{thread}"));
        let whole = match (path.strip_prefix("/proc/self"), path.strip_prefix("/"), start) {
            (Ok(rest), ..) => own.join(rest),
            (_, Ok(rest), _) => own.join("root").join(rest),
            (.., Some(start)) => own.join(format!("fd/{start}")).join(path).components().collect(),
            (.., None) => own.join("cwd").join(path),
        };
        Ok(Self(rustix::fs::open(whole, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Says whether it is on one of the mounts that a thread sees.
    pub(crate) fn is_mounted_for(&self, thread: i32) -> io::Result<bool> {
        let mount = describe(std::process::id().cast_signed(), self.0.as_raw_fd(), "mnt_id")?;
        let mounts = std::fs::read(format!("/proc/{thread}/mountinfo"))?;
        Ok(String::from_utf8_lossy(&mounts).lines().any(|line| line.split(' ').next() == Some(&mount)))
    }

    /// A path that leads to it for as long as this lives.
    pub(crate) fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

/// Reads a path out of a thread's memory.
pub(crate) fn read_path(thread: i32, at: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = File::open(format!("/proc/{thread}/mem"))?.read_at(&mut bytes, at)?;
    let path = CStr::from_bytes_until_nul(&bytes[..length]).map_err(io::Error::other)?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}

/// Opens the other end of a pseudo-terminal whose master a thread has.
pub(crate) fn open_terminal(thread: i32, master: i32) -> io::Result<OwnedFd> {
    let index = || describe(thread, master, "tty-index");
    let (before, flags) = (index()?, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC);
    let terminal = rustix::fs::open(format!("/dev/pts/{before}"), flags, Mode::empty())?;
    // The thread could have closed its master meanwhile, and left the index to someone else's terminal.
    if index()? == before { Ok(terminal) } else { Err(io::ErrorKind::NotFound.into()) }
}

/// One field of a descriptor's `fdinfo`.
pub(super) fn describe(thread: i32, number: i32, field: &str) -> io::Result<String> {
    let about = std::fs::read_to_string(format!("/proc/{thread}/fdinfo/{number}"))?;
    let value = about.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(value.ok_or(io::ErrorKind::InvalidData)?.trim().to_owned())
}
