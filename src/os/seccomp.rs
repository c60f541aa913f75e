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

/// What the filter has to do beyond sending each `connect` to the listener.
#[derive(Clone, Copy)]
pub(crate) struct Duties {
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

    /// Acts if the low half of an argument, under a mask, has a value.
    fn on_argument(&mut self, call: c_long, index: u32, [mask, value]: [u32; 2], action: u32) {
        self.load(0);
        self.unless_equal_skip(call as u32, 4);
        self.load(16 + 8 * index);
        self.push(libc::BPF_ALU | libc::BPF_AND, mask, [0, 0]);
        self.unless_equal_skip(value, 1);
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
        program.on_argument(call, flags, [libc::MSG_FASTOPEN.cast_unsigned(); 2], fail(libc::EOPNOTSUPP));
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
        program.on_argument(libc::SYS_fcntl, 1, [!0, F_SETSIG], fail(libc::EPERM));
    }
    if duties.truncation {
        let read_only =
            [libc::O_ACCMODE | libc::O_TRUNC, libc::O_RDONLY | libc::O_TRUNC].map(i32::cast_unsigned);
        program.on_call(libc::SYS_truncate, fail(libc::EACCES));
        program.on_call(libc::SYS_openat2, missing);
        program.on_argument(libc::SYS_openat, 2, read_only, fail(libc::EACCES));
        #[cfg(target_arch = "x86_64")]
        program.on_argument(libc::SYS_open, 1, read_only, fail(libc::EACCES));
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
    #[expect(clippy::cast_possible_truncation, reason = "those arguments have 32 bits")]
    pub(crate) fn next(&self) -> Option<Notification> {
        while super::poll(&[(self.0.as_fd(), PollFlags::POLLIN)], None)[0].contains(PollFlags::POLLIN) {
            // SAFETY: it is a struct of numbers, which the kernel wants zeroed.
            let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: that is the request's type. It fails if the thread has been killed meanwhile.
            if unsafe { self.ask(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw) }.is_ok() {
                let [first, address_at, length, ..] = raw.data.args;
                let call = if c_long::from(raw.data.nr) == libc::SYS_connect {
                    Call::Connect { socket: first as i32, address_at, length: length as u32 as usize }
                } else {
                    Call::Signal(first as i32)
                };
                return Some(Notification { id: raw.id, thread: raw.pid.cast_signed(), call });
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

    /// Makes a descriptor of the thread's a copy of `file`.
    pub(crate) fn replace(
        &self,
        notification: &Notification,
        number: i32,
        file: BorrowedFd<'_>,
        flags: i32,
    ) -> io::Result<()> {
        let mut request = libc::seccomp_notif_addfd {
            id: notification.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD.try_into().expect("it is 1"),
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.cast_unsigned(),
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
