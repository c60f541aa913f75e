//! Calls that have no safe form, mostly what a child does between `fork` and `exec`. The crate's only
//! other `unsafe` is in `seccomp`.

#![expect(unsafe_code, reason = "this is the module for it")]

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd as _, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::signal::{SigHandler, SigSet, Signal};
use nix::unistd::{getpid, getppid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

const FIRST_PASSED: i32 = 3;

/// Lets a task wait until a descriptor, such as a pidfd or an inotify instance, can be read.
pub(crate) fn register(source: impl AsFd) -> io::Result<AsyncFd<OwnedFd>> {
    let own = source.as_fd().try_clone_to_owned()?;
    // SAFETY: the `AsyncFd` owns this descriptor, so it stays open and the same while registered.
    Ok(unsafe { AsyncFd::register_with_interest(own, Interest::READABLE) }?)
}

/// Takes the descriptors that [`Spawn::pass_files`] gave this process. Call it once, before any file is opened.
pub(crate) fn take_passed_files<const N: usize>() -> io::Result<[OwnedFd; N]> {
    let take = |number| {
        // SAFETY: `fcntl` takes no pointer here, and fails for a descriptor that is not open.
        nix::errno::Errno::result(unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) })?;
        // SAFETY: the descriptor is open, and nothing else in this process has opened it.
        io::Result::Ok(unsafe { OwnedFd::from_raw_fd(number) })
    };
    let files: Vec<_> = (FIRST_PASSED..).take(N).map(take).collect::<Result<_, _>>()?;
    Ok(files.try_into().expect("there are N"))
}

/// Has all threads allocate from one heap, so that [`trim_heap`] reaches all that is free.
pub(crate) fn share_one_heap() {
    // SAFETY: it takes no pointers, and glibc locks the heap itself.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Gives back to the kernel the freed memory that glibc has kept.
pub(crate) fn trim_heap() {
    // SAFETY: it takes no pointers, and glibc locks the heap itself.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Keeps a static build from loading this machine's name service modules, which are made for another
/// glibc and would crash it. Call it before any thread is started.
pub(crate) fn use_built_in_name_services() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")] {
        unsafe extern "C" {
            /// Declared in `<nss.h>`.
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: both are C strings that live for good, and no lookup can be under way with one thread.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

/// This same program under a hidden subcommand, even if an upgrade has replaced its file.
pub(crate) fn ourselves(subcommand: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("botscreen").args(["internal", subcommand]);
    command
}

pub(crate) trait Spawn {
    /// Passes on no descriptor but the standard three. A long-lived child would otherwise hold our
    /// caller's pipes and locks for months.
    fn close_inherited_files(&mut self) -> &mut Self;

    /// Gives the child its own process group and no blocked signals, and has the kernel send it
    /// SIGTERM when the calling thread ends.
    fn supervised(&mut self) -> &mut Self;

    fn unblock_signals(&mut self) -> &mut Self;

    /// Starts the child with SIGUSR1 ignored, which asks an X server to send that signal to its
    /// parent once it accepts clients (Xserver(1), "Signals").
    fn announce_with_sigusr1(&mut self) -> &mut Self;

    /// Gives the child these as its descriptors from 3 up.
    fn pass_files<const N: usize>(&mut self, files: [OwnedFd; N]) -> &mut Self;
}

impl Spawn for Command {
    fn pass_files<const N: usize>(&mut self, files: [OwnedFd; N]) -> &mut Self {
        let beyond = FIRST_PASSED + i32::try_from(N).expect("a few files");
        // SAFETY: `fcntl` and `dup2` are async-signal-safe, and the closure owns `files`. What those numbers
        // were before belongs to the parent, and the child was about to close it in `exec`.
        unsafe {
            self.pre_exec(move || {
                // Moved out of the way first, in case one has another's number already.
                let moved = files.each_ref().map(|file| rustix::io::fcntl_dupfd_cloexec(file, beyond));
                for (file, number) in moved.into_iter().zip(FIRST_PASSED..) {
                    let file = file?;
                    nix::errno::Errno::result(libc::dup2(file.as_raw_fd(), number))?;
                }
                Ok(())
            })
        }
    }

    fn close_inherited_files(&mut self) -> &mut Self {
        // SAFETY: the closure makes one system call, which takes no pointers. It only marks the
        // descriptors, so the pipe on which `spawn` learns of a failed `exec` still works.
        unsafe {
            self.pre_exec(|| {
                // Kernels before 5.11 refuse the flag, and then the descriptors are inherited.
                libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
                Ok(())
            })
        }
    }

    fn unblock_signals(&mut self) -> &mut Self {
        // SAFETY: `pthread_sigmask` is async-signal-safe.
        unsafe { self.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) }
    }

    fn supervised(&mut self) -> &mut Self {
        let parent = getpid();
        // SAFETY: the closure makes only async-signal-safe system calls and does not allocate.
        unsafe {
            self.process_group(0).unblock_signals().pre_exec(move || {
                nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?;
                // A parent that died before the line above will never send that signal.
                if getppid() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
            })
        }
    }

    fn announce_with_sigusr1(&mut self) -> &mut Self {
        // SAFETY: `signal` is async-signal-safe, and `SigIgn` installs no handler.
        unsafe {
            self.pre_exec(|| {
                nix::sys::signal::signal(Signal::SIGUSR1, SigHandler::SigIgn)?;
                Ok(())
            })
        }
    }
}
