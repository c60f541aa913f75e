//! The socket to an X server, with a limit on every wait. A frozen screen must not freeze its callers.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use x11rb::rust_connection::{DefaultStream, PollMode, Stream};
use x11rb::utils::RawFdContainer;

use crate::guest::DisplayNumber;
use crate::os::{self, PollFlags};

pub(super) struct TimedStream {
    inner: DefaultStream,
    /// `None` waits for as long as it takes.
    pub(super) timeout: Cell<Option<Duration>>,
}

impl TimedStream {
    pub(super) fn connect(display: DisplayNumber) -> io::Result<Self> {
        let (inner, _) = DefaultStream::from_unix_stream(display.connect()?)?;
        Ok(Self { inner, timeout: Some(Duration::from_secs(5)).into() })
    }

    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        self.inner.as_fd()
    }
}

impl Stream for TimedStream {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        let mut events = PollFlags::empty();
        events.set(PollFlags::POLLIN, mode.readable());
        events.set(PollFlags::POLLOUT, mode.writable());
        let deadline = self.timeout.get().map(|timeout| Instant::now() + timeout);
        if os::poll(&[(self.fd(), events)], deadline)[0].is_empty() {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "it does not answer"));
        }
        Ok(())
    }

    fn read(&self, buffer: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.inner.read(buffer, fds)
    }

    fn write(&self, buffer: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.inner.write(buffer, fds)
    }
}
