//! Signals as a descriptor, for a process that has one thread and sleeps in `poll`.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::process::Signal;

/// Readable while a signal is pending.
pub(crate) struct Signals(SignalFd);

impl Signals {
    /// Blocks these signals, so that they arrive here alone.
    pub(crate) fn take(signals: &[Signal]) -> io::Result<Self> {
        let set = signals.iter().map(|signal| signal.as_raw().try_into()).collect::<Result<SigSet, _>>()?;
        set.thread_block()?;
        Ok(Self(SignalFd::with_flags(&set, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?))
    }

    /// The next pending signal, with the pid of its sender.
    pub(crate) fn pending(&self) -> Option<(Signal, i32)> {
        let info = self.0.read_signal().ok()??;
        Some((Signal::from_named_raw(info.ssi_signo.cast_signed())?, info.ssi_pid.cast_signed()))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
