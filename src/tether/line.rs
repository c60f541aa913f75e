//! Frames on a socket. Each is two lengths, a JSON message and a body of plain bytes.

use std::io::{self, Read, Write as _};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os;

const HEADER_LEN: usize = 4 /* the message's length */ + 4 /* the body's */;

/// Room for the longest command line.
const MAX_MESSAGE: usize = 8 << 20;

/// Room for a screenshot of the largest screen.
const MAX_BODY: usize = 64 << 20;

pub(super) struct Line {
    socket: UnixStream,
    /// Keeps the frames of two threads apart.
    sending: Mutex<()>,
}

impl Line {
    pub(super) fn new(socket: UnixStream) -> Self {
        Self { socket, sending: Mutex::new(()) }
    }

    /// From now on, a send fails if the other end takes nothing for this long.
    pub(super) fn limit_sends(&self, patience: Duration) -> io::Result<()> {
        self.socket.set_write_timeout(Some(patience))
    }

    pub(super) fn send(&self, message: &impl Serialize, body: &[u8]) -> io::Result<()> {
        let message = serde_json::to_vec(message)?;
        let lengths = [message.len(), body.len()].map(|length| u32::try_from(length).unwrap_or(u32::MAX));
        let _turn = self.sending.lock();
        (&self.socket).write_all(&[lengths.map(u32::to_be_bytes).as_flattened(), &message, body].concat())
    }

    /// `patience` covers the whole frame, so a trickle of bytes cannot prolong the wait.
    pub(super) fn receive<T: DeserializeOwned>(
        &self,
        patience: Option<Duration>,
    ) -> io::Result<(T, Vec<u8>)> {
        let mut source =
            Timed { socket: &self.socket, deadline: patience.map(|patience| Instant::now() + patience) };
        let mut header = [0; HEADER_LEN];
        source.read_exact(&mut header)?;
        let (lengths, _) = header.as_chunks();
        let mut part = |length: [u8; 4], limit: usize| {
            let (length, mut bytes) = (u32::from_be_bytes(length), Vec::new());
            if length as usize > limit {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "a frame is too large"));
            }
            source.by_ref().take(length.into()).read_to_end(&mut bytes)?;
            if bytes.len() == length as usize { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
        };
        let message = serde_json::from_slice(&part(lengths[0], MAX_MESSAGE)?)
            .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "a frame makes no sense"))?;
        Ok((message, part(lengths[1], MAX_BODY)?))
    }
}

impl AsFd for Line {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

struct Timed<'a> {
    socket: &'a UnixStream,
    deadline: Option<Instant>,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if os::readable(&[self.socket.as_fd()], self.deadline)[0] {
            self.socket.read(buffer)
        } else {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(bytes: &[u8], hang_up: bool) -> io::Result<(u8, Vec<u8>)> {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        theirs.write_all(bytes).unwrap();
        let _open = (!hang_up).then_some(theirs);
        Line::new(ours).receive(Some(Duration::ZERO))
    }

    #[test]
    fn a_frame_is_whole_in_time_and_within_its_limits_or_it_is_an_error() {
        use io::ErrorKind::{InvalidData, TimedOut, UnexpectedEof};
        assert_eq!(outcome(b"\0\0\0\x01\0\0\0\x027ab", false).unwrap(), (7, b"ab".to_vec()));
        for (bytes, hang_up, kind) in [
            (&b"\0\0\0\x01\0\0\0\x027a"[..], true, UnexpectedEof),
            (b"\0\0\0\x01\0\0\0\x027a", false, TimedOut),
            (b"\xff\xff\xff\xff\0\0\0\0", false, InvalidData),
            (b"\0\0\0\x01\xff\xff\xff\xff7", false, InvalidData),
            (b"\0\0\0\x01\0\0\0\0x", false, InvalidData),
        ] {
            assert_eq!(outcome(bytes, hang_up).unwrap_err().kind(), kind, "{bytes:?}");
        }
    }
}
