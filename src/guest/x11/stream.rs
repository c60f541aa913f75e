//! The socket to an X server, with a limit on every wait. A frozen screen must not freeze its callers.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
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
        let path = display.socket();
        // The abstract socket is there even where /tmp is private or read-only.
        let socket =
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(path.as_os_str().as_encoded_bytes())?)
                .or_else(|_| UnixStream::connect(&path))?;
        let (inner, _) = DefaultStream::from_unix_stream(socket)?;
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
        if os::poll(&[self.fd()], events, deadline)[0] {
            Ok(())
        } else {
            Err(io::Error::new(io::ErrorKind::TimedOut, "it does not answer"))
        }
    }

    fn read(&self, buffer: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.inner.read(buffer, fds)
    }

    fn write(&self, buffer: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.inner.write(buffer, fds)
    }
}
