//! POSIX record locks. Unlike with `flock(2)`, the kernel names the holder, no child inherits the lock, and it
//! survives `exec`. Closing any descriptor of the file drops it, so a holder must not open the file again.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use rustix::process::{FlockType, Pid, fcntl_getlk};

use super::process::Process;
use super::{Result, Step as _, file};

/// A process that holds a lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Holder {
    /// `None` if the process is in a pid namespace that we cannot see.
    pub(crate) pid: Option<i32>,
}

pub(crate) fn exclusive(path: &Path) -> Result<File> {
    let lock = file::private().open(path).step("open", path)?;
    fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive).step("lock", path)?;
    Ok(lock)
}

/// Takes a shared lock that stays with this process when it becomes another program.
pub(crate) fn shared_across_exec(path: &Path) -> Result<OwnedFd> {
    /// Shell scripts reuse the low descriptors.
    const LOWEST_DESCRIPTOR: i32 = 100;
    let opened = file::private().read(true).open(path).step("open", path)?;
    let lock = fcntl_dupfd_cloexec(opened, LOWEST_DESCRIPTOR).step("open", path)?;
    fcntl_setfd(&lock, FdFlags::empty())
        .and_then(|()| fcntl_lock(&lock, FlockOperation::NonBlockingLockShared))
        .step("lock", path)?;
    Ok(lock)
}

/// One holder of a lock on the file, if there is any.
pub(crate) fn holder(path: &Path) -> Option<Holder> {
    let lock = fcntl_getlk(File::open(path).ok()?, &FlockType::WriteLock.into()).ok()??;
    Some(Holder { pid: lock.pid.map(Pid::as_raw_pid) })
}

/// Every holder of a lock on the file that we can see.
pub(crate) fn holders(path: &Path) -> Vec<Process> {
    let Ok(locked) = path.metadata() else { return Vec::new() };
    // On overlayfs and Btrfs, `/proc/locks` gives another device than `stat` does. So the inode only finds
    // candidates, and their open files decide.
    let has_it_open = |process: &Process| {
        let open =
            Path::new(&format!("/proc/{}/fd", process.pid())).read_dir().into_iter().flatten().flatten();
        open.filter_map(|entry| entry.path().metadata().ok())
            .any(|file| (file.dev(), file.ino()) == (locked.dev(), locked.ino()))
    };
    let locks = procfs::locks().unwrap_or_default().into_iter().filter(|lock| lock.inode == locked.ino());
    locks.filter_map(|lock| Process::open(lock.pid?)).filter(has_it_open).collect()
}
