//! A filter of system calls for a confined program, and the listener on which another process decides some of them
//! (`seccomp_unotify(2)`).

#![expect(unsafe_code, reason = "seccomp has no safe interface that covers listeners")]

use std::io;
use std::os::fd::{AsFd, AsRawFd as _, BorrowedFd, FromRawFd as _, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, c_long, sock_filter};

use super::PollFlags;

const ARCHITECTURE: u32 = if cfg!(target_arch = "aarch64") { 0xc000_00b7 } else { 0xc000_003e };

/// The calls of the x32 ABI have numbers from here up.
const X32: u32 = 0x4000_0000;

const SIGNAL_CALLS: [c_long; 5] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// `fcntl(2)`: chooses the signal that a descriptor sends to its owner.
const F_SETSIG: u32 = 10;

/// `ioctl_tty(2)`: opens the other end of a pseudo-terminal.
const TIOCGPTPEER: u32 = 0x5441;

/// These are newer than the `libc` crate's lists, and have one number on every architecture.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;

/// What the filter has to do beyond sending each `connect` to the listener.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct Duties {
    /// Send the listener each change of a file's mode, and each opening of a new terminal.
    pub(crate) files: bool,
    /// Send signals to the listener too.
    pub(crate) signals: bool,
    /// Refuse to truncate a file that is not opened for writing.
    pub(crate) truncation: bool,
    /// Refuse System V shared memory.
    pub(crate) shared_memory: bool,
}

/// Classic BPF, over `struct seccomp_data`.
#[derive(Default)]
struct Program(Vec<sock_filter>);

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "opcodes and call numbers are small"
)]
impl Program {
    fn push(&mut self, code: u32, k: u32, [jt, jf]: [u8; 2]) {
        self.0.push(sock_filter { code: code as u16, jt, jf, k });
    }

    fn load(&mut self, offset: u32) {
        self.push(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, [0, 0]);
    }

    fn unless_equal_skip(&mut self, value: u32, count: u8) {
        self.push(libc::BPF_JMP | libc::BPF_JEQ, value, [0, count]);
    }

    fn give(&mut self, action: u32) {
        self.push(libc::BPF_RET, action, [0, 0]);
    }

    fn on_call(&mut self, call: c_long, action: u32) {
        self.load(0);
        self.unless_equal_skip(call as u32, 1);
        self.give(action);
    }

    /// Acts if the low half of each argument, under a mask, has a value. Each condition is `[index, mask, value]`.
    fn on_arguments(&mut self, call: c_long, conditions: &[[u32; 3]], action: u32) {
        let mut left = 3 * conditions.len() as u8 + 1;
        self.load(0);
        self.unless_equal_skip(call as u32, left);
        for &[index, mask, value] in conditions {
            left -= 3;
            self.load(16 + 8 * index);
            self.push(libc::BPF_ALU | libc::BPF_AND, mask, [0, 0]);
            self.unless_equal_skip(value, left);
        }
        self.give(action);
    }
}

fn program(duties: Duties) -> Program {
    let fail = |error: i32| libc::SECCOMP_RET_ERRNO | error.cast_unsigned();
    let (missing, mut program) = (fail(libc::ENOSYS), Program::default());
    // Another ABI has other numbers for the same calls.
    program.load(4);
    program.push(libc::BPF_JMP | libc::BPF_JEQ, ARCHITECTURE, [1, 0]);
    program.give(missing);
    program.load(0);
    program.push(libc::BPF_JMP | libc::BPF_JGE, X32, [0, 1]);
    program.give(missing);

    program.on_call(libc::SYS_connect, libc::SECCOMP_RET_USER_NOTIF);
    // These connect too.
    program.on_call(libc::SYS_io_uring_setup, missing);
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        let fast_open = libc::MSG_FASTOPEN.cast_unsigned();
        program.on_arguments(call, &[[flags, fast_open, fast_open]], fail(libc::EOPNOTSUPP));
    }
    // A Unix socket for datagrams, which `SOCK_RAW` makes too, sends to any other with no `connect`.
    let is_unix = [0, !0, libc::AF_UNIX.cast_unsigned()];
    let is_for_datagrams = [1, 0b1110, libc::SOCK_DGRAM.cast_unsigned()];
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        program.on_arguments(call, &[is_unix, is_for_datagrams], fail(libc::EACCES));
    }
    // The user's keyring is in no file system.
    for call in [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key] {
        program.on_call(call, missing);
    }
    if duties.signals {
        for call in SIGNAL_CALLS {
            program.on_call(call, libc::SECCOMP_RET_USER_NOTIF);
        }
        program.on_call(libc::SYS_pidfd_send_signal, missing);
        program.on_arguments(libc::SYS_fcntl, &[[1, !0, F_SETSIG]], fail(libc::EPERM));
    }
    if duties.truncation {
        let [mask, read_only] =
            [libc::O_ACCMODE | libc::O_TRUNC, libc::O_RDONLY | libc::O_TRUNC].map(i32::cast_unsigned);
        program.on_call(libc::SYS_truncate, fail(libc::EACCES));
        program.on_call(libc::SYS_openat2, missing);
        program.on_arguments(libc::SYS_openat, &[[2, mask, read_only]], fail(libc::EACCES));
        #[cfg(target_arch = "x86_64")]
        program.on_arguments(libc::SYS_open, &[[1, mask, read_only]], fail(libc::EACCES));
    }
    if duties.files {
        #[cfg(target_arch = "x86_64")]
        program.on_call(libc::SYS_chmod, libc::SECCOMP_RET_USER_NOTIF);
        program.on_call(libc::SYS_fchmod, libc::SECCOMP_RET_USER_NOTIF);
        program.on_call(libc::SYS_fchmodat, libc::SECCOMP_RET_USER_NOTIF);
        program.on_call(SYS_FCHMODAT2, missing);
        // An access control list is a mode too.
        for call in [libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr, SYS_SETXATTRAT] {
            program.on_call(call, fail(libc::EOPNOTSUPP));
        }
        program.on_arguments(libc::SYS_ioctl, &[[1, !0, TIOCGPTPEER]], libc::SECCOMP_RET_USER_NOTIF);
    }
    if duties.shared_memory {
        program.on_call(libc::SYS_shmget, missing);
        program.on_call(libc::SYS_shmat, missing);
    }
    program.give(libc::SECCOMP_RET_ALLOW);
    program
}

/// Puts this process, and all that it starts, under the filter. Gives the descriptor for a [`Listener`].
pub(crate) fn install(duties: Duties) -> io::Result<OwnedFd> {
    nix::sys::prctl::set_no_new_privs()?;
    let Program(mut code) = program(duties);
    let filter =
        libc::sock_fprog { len: code.len().try_into().expect("it is short"), filter: code.as_mut_ptr() };
    let set = |flags: libc::c_ulong| {
        // Without SPEC_ALLOW, older kernels slow a filtered program down with a mitigation of their own.
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: `filter` and the code that it points to outlive the call, and the kernel only reads them.
        Errno::result(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const filter)
        })
    };
    // From Linux 5.19, a signal need not make a program repeat a call that has been carried out for it.
    let listener = set(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| set(0))?;
    // SAFETY: the kernel has just made this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(listener.try_into().expect("it is a descriptor")) })
}

pub(crate) enum Call {
    Connect {
        socket: i32,
        address_at: u64,
        length: usize,
    },
    /// With the first argument of `kill(2)`.
    Signal(i32),
    /// The file is at a path from a descriptor, or from the working directory. With no path, it is the descriptor's own.
    ChangeMode {
        start: Option<i32>,
        path_at: Option<u64>,
        mode: u32,
    },
    OpenTerminal {
        master: i32,
        flags: i32,
    },
}

impl Call {
    #[expect(clippy::cast_possible_truncation, reason = "those arguments have 32 bits")]
    fn of(data: &libc::seccomp_data) -> Self {
        let [first, second, third, ..] = data.args;
        let number = first as i32;
        let start = Some(number).filter(|number| *number != libc::AT_FDCWD);
        match c_long::from(data.nr) {
            libc::SYS_connect => {
                Self::Connect { socket: number, address_at: second, length: third as u32 as usize }
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => Self::ChangeMode { start: None, path_at: Some(first), mode: second as u32 },
            libc::SYS_fchmod => Self::ChangeMode { start, path_at: None, mode: second as u32 },
            libc::SYS_fchmodat => Self::ChangeMode { start, path_at: Some(second), mode: third as u32 },
            libc::SYS_ioctl => Self::OpenTerminal { master: number, flags: third as i32 },
            _ => Self::Signal(number),
        }
    }
}

/// A thread that waits in a system call.
pub(crate) struct Notification {
    id: u64,
    pub(crate) thread: i32,
    pub(crate) call: Call,
}

pub(crate) struct Listener(pub(crate) OwnedFd);

impl Listener {
    /// `None` once no process is left under the filter.
    pub(crate) fn next(&self) -> Option<Notification> {
        while super::poll(&[(self.0.as_fd(), PollFlags::POLLIN)], None)[0].contains(PollFlags::POLLIN) {
            // SAFETY: it is a struct of numbers, which the kernel wants zeroed.
            let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: that is the request's type. It fails if the thread has been killed meanwhile.
            if unsafe { self.ask(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw) }.is_ok() {
                return Some(Notification {
                    id: raw.id,
                    thread: raw.pid.cast_signed(),
                    call: Call::of(&raw.data),
                });
            }
        }
        None
    }

    /// Says whether the thread still waits, and so whether what has been read under its number is its own.
    pub(crate) fn is_waiting(&self, notification: &Notification) -> bool {
        // SAFETY: that is the request's type.
        unsafe { self.ask(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { notification.id }) }.is_ok()
    }

    /// Ends the call with this outcome, in the kernel's place.
    pub(crate) fn answer(&self, notification: &Notification, outcome: io::Result<()>) {
        self.respond(
            notification,
            outcome.map_or_else(|error| -error.raw_os_error().unwrap_or(libc::EACCES), |()| 0),
            0,
        );
    }

    /// Lets the kernel do the call. It is safe only if the decision rests on no pointer.
    pub(crate) fn allow(&self, notification: &Notification) {
        self.respond(notification, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE.try_into().expect("it is 1"));
    }

    /// Gives the thread a copy of `file`, in place of its descriptor `number`, or else as the result of its call.
    pub(crate) fn give_file(
        &self,
        notification: &Notification,
        number: Option<i32>,
        file: BorrowedFd<'_>,
        flags: i32,
    ) -> io::Result<()> {
        let how =
            if number.is_some() { libc::SECCOMP_ADDFD_FLAG_SETFD } else { libc::SECCOMP_ADDFD_FLAG_SEND };
        let mut request = libc::seccomp_notif_addfd {
            id: notification.id,
            flags: how.try_into().expect("it is 1 or 2"),
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.unwrap_or(0).cast_unsigned(),
            newfd_flags: (flags & libc::O_CLOEXEC).cast_unsigned(),
        };
        // SAFETY: that is the request's type.
        unsafe { self.ask(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    fn respond(&self, notification: &Notification, error: i32, flags: u32) {
        let mut response = libc::seccomp_notif_resp { id: notification.id, val: 0, error, flags };
        // SAFETY: that is the request's type. It fails if the thread has been killed meanwhile.
        unsafe { self.ask(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }.ok();
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` takes.
    unsafe fn ask<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
        // SAFETY: the caller vouches for the type, and the reference is good for the length of the call.
        Ok(Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) })
            .map(drop)?)
    }
}

/// The version of Landlock that the kernel has. The landlock crate keeps that to itself.
pub(super) fn landlock_version() -> i32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag, the call takes a null pointer and makes nothing.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, ASK_VERSION) };
    version.try_into().unwrap_or(0).max(0)
}
