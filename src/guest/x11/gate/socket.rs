//! The sockets of one connection through the gate. Nothing here waits.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd as _, BorrowedFd};
use std::os::unix::net::UnixStream;

use bytes::{Buf as _, BytesMut};
use x11rb::rust_connection::{DefaultStream, Stream as _};
use x11rb::utils::RawFdContainer;

use crate::os::PollFlags;

/// MIT-SHM passes descriptors, one for a request.
const MAX_DESCRIPTORS: usize = 16;

pub(super) struct Socket {
    stream: DefaultStream,
    /// The descriptors that have come from this socket, and have yet to go to the other.
    pub(super) received: Vec<RawFdContainer>,
    pub(super) has_ended: bool,
}

impl Socket {
    pub(super) fn new(socket: UnixStream) -> io::Result<Self> {
        Ok(Self {
            stream: DefaultStream::from_unix_stream(socket)?.0,
            received: Vec::new(),
            has_ended: false,
        })
    }

    /// What to poll it for. A hang-up is always reported.
    pub(super) fn interest(&self, wants_to_read: bool, output: &[u8]) -> Option<(BorrowedFd<'_>, PollFlags)> {
        let mut events = PollFlags::empty();
        events.set(PollFlags::POLLIN, wants_to_read);
        events.set(PollFlags::POLLOUT, !output.is_empty());
        (!self.has_ended).then(|| (self.stream.as_fd(), events))
    }

    pub(super) fn read<'a>(&mut self, buffer: &'a mut [u8]) -> &'a [u8] {
        let outcome = self.stream.read(buffer, &mut self.received);
        self.has_ended |= self.received.len() > MAX_DESCRIPTORS
            || outcome
                .as_ref()
                .map_or_else(|error| error.kind() != ErrorKind::WouldBlock, |length| *length == 0);
        &buffer[..outcome.unwrap_or(0)]
    }

    /// What cannot be sent because the peer has gone is dropped. What it has sent before can still be read.
    pub(super) fn write(&mut self, output: &mut BytesMut, descriptors: &mut Vec<RawFdContainer>) {
        if output.is_empty() {
            return;
        }
        match self.stream.write(output, descriptors) {
            Ok(length) => output.advance(length),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => output.clear(),
        }
        if output.is_empty() && output.capacity() > 1 << 16 {
            *output = BytesMut::new();
        }
    }
}
