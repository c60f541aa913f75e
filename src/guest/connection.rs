//! The protocol on a socket. Each side first sends its version. A frame is then two lengths, a JSON message and a
//! body of plain bytes. The other side may be in a sandbox, so all that is received has a limit of size and of time.

use std::io::{self, Read, Write as _};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os;
use crate::protocol::{Call, Reply, VERSION};

const HEADER_LEN: usize = 4 /* the message's length */ + 4 /* the body's */;

/// Room for the longest command line.
const MAX_MESSAGE: usize = 8 << 20;

/// Room for a screenshot of the largest screen.
const MAX_BODY: usize = 64 << 20;

const SEND_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    /// The other side's own words.
    #[error("{0}")]
    Failed(String),
    #[error("another version of botscreen started this screen; run `botscreen stop`, then `botscreen start`")]
    OtherVersion,
    /// Nobody knows what became of the call.
    #[error("the screen does not answer: {}", os::describe(.0))]
    Lost(#[from] io::Error),
    #[error("the screen gave an answer that makes no sense")]
    Nonsense,
    #[error("the call was cancelled")]
    Cancelled,
}

pub(crate) struct Connection {
    socket: UnixStream,
    /// Keeps the frames of two threads apart.
    sending: Mutex<()>,
    /// The other side's version, once it has been read.
    version: OnceLock<u32>,
}

impl Connection {
    pub(crate) fn new(socket: UnixStream) -> io::Result<Self> {
        (&socket).write_all(&VERSION.to_be_bytes())?;
        Ok(Self { socket, sending: Mutex::new(()), version: OnceLock::new() })
    }

    /// Serves one end of a new socket on a thread of its own, and gives the other end.
    pub(crate) fn on_thread(serve: impl FnOnce(Self) + Send + 'static) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        let client = Self::new(theirs)?;
        std::thread::Builder::new().spawn(|| serve(client)).map(|_| ours)
    }

    /// Opens a connection with a call.
    pub(crate) fn open(socket: UnixStream, call: &Call) -> io::Result<Self> {
        socket.set_write_timeout(Some(SEND_TIMEOUT))?;
        let connection = Self::new(socket)?;
        connection.send(call, &[])?;
        connection.socket.set_write_timeout(None).map(|()| connection)
    }

    /// Reads the call with which a client opens, and sends the reply. The client gets only the text of an error.
    pub(crate) fn serve<E: std::fmt::Display>(&self, answer: impl FnOnce(Call) -> Result<Reply, E>) {
        let Ok((call, _)) = self.receive(None) else { return };
        let mut reply = answer(call).unwrap_or_else(|error| Reply::Failed(error.to_string()));
        let body = if let Reply::Picture(picture) = &mut reply {
            std::mem::take(&mut picture.bytes)
        } else {
            vec![]
        };
        // If the client has gone, there is nobody to tell.
        self.send(&reply, &body).ok();
    }

    /// The next reply to our call, with the frame's body.
    pub(crate) fn reply(&self, timeout: Option<Duration>) -> Result<(Reply, Vec<u8>), CallError> {
        match self.receive(timeout)? {
            (Reply::Failed(cause), _) => Err(CallError::Failed(os::quote(&cause))),
            (Reply::Picture(mut picture), body) if body.starts_with(picture.format.signature()) => {
                picture.bytes = body;
                Ok((Reply::Picture(picture), Vec::new()))
            }
            (Reply::Picture(_), _) => Err(CallError::Nonsense),
            frame => Ok(frame),
        }
    }

    /// Says whether a frame has begun to arrive, or the connection has ended, by the deadline.
    pub(crate) fn is_readable_by(&self, deadline: Instant) -> Result<bool, CallError> {
        let is_readable = || os::readable(&[self.as_fd()], Some(deadline))[0];
        if self.version.get().is_none() && is_readable() {
            self.check_version(Some(Instant::now() + SEND_TIMEOUT))?;
        }
        Ok(self.version.get().is_some() && is_readable())
    }

    pub(crate) fn send(&self, message: &impl Serialize, body: &[u8]) -> io::Result<()> {
        let message = serde_json::to_vec(message)?;
        let lengths = [message.len(), body.len()].map(|length| u32::try_from(length).unwrap_or(u32::MAX));
        let _turn = self.sending.lock();
        (&self.socket).write_all(&[lengths.map(u32::to_be_bytes).as_flattened(), &message, body].concat())
    }

    /// `timeout` covers the whole frame, so a trickle of bytes cannot prolong the wait.
    pub(crate) fn receive<T: DeserializeOwned>(
        &self,
        timeout: Option<Duration>,
    ) -> Result<(T, Vec<u8>), CallError> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        self.check_version(deadline)?;
        let mut source = Timed { socket: &self.socket, deadline };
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
        let message =
            serde_json::from_slice(&part(lengths[0], MAX_MESSAGE)?).map_err(|_| CallError::Nonsense)?;
        Ok((message, part(lengths[1], MAX_BODY)?))
    }

    fn check_version(&self, deadline: Option<Instant>) -> Result<(), CallError> {
        if self.version.get().is_none() {
            let mut version = [0; 4];
            Timed { socket: &self.socket, deadline }.read_exact(&mut version)?;
            self.version.get_or_init(|| u32::from_be_bytes(version));
        }
        if self.version.get() == Some(&VERSION) { Ok(()) } else { Err(CallError::OtherVersion) }
    }
}

impl AsFd for Connection {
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

    fn outcome(version: u32, bytes: &[u8], hang_up: bool) -> Result<(u8, Vec<u8>), CallError> {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let connection = Connection::new(ours).unwrap();
        theirs.read_exact(&mut [0; 4]).unwrap();
        theirs.write_all(&[&version.to_be_bytes(), bytes].concat()).unwrap();
        if hang_up {
            theirs.shutdown(std::net::Shutdown::Write).unwrap();
        }
        connection.receive(Some(Duration::ZERO))
    }

    #[test]
    fn a_frame_is_whole_in_time_and_within_its_limits_or_it_is_an_error() {
        use io::ErrorKind::{InvalidData, TimedOut, UnexpectedEof};
        assert_eq!(outcome(VERSION, b"\0\0\0\x01\0\0\0\x027ab", false).unwrap(), (7, b"ab".to_vec()));
        for (bytes, hang_up, kind) in [
            (&b"\0\0\0\x01\0\0\0\x027a"[..], true, UnexpectedEof),
            (b"\0\0\0\x01\0\0\0\x027a", false, TimedOut),
            (b"\xff\xff\xff\xff\0\0\0\0", false, InvalidData),
            (b"\0\0\0\x01\xff\xff\xff\xff7", false, InvalidData),
        ] {
            let failure = outcome(VERSION, bytes, hang_up).unwrap_err();
            assert!(matches!(failure, CallError::Lost(error) if error.kind() == kind), "{bytes:?}");
        }
        assert!(matches!(outcome(VERSION, b"\0\0\0\x01\0\0\0\0x", false), Err(CallError::Nonsense)));
    }

    #[test]
    fn another_version_is_refused_before_its_frame_is_read() {
        assert!(matches!(
            outcome(VERSION + 1, b"\0\0\0\x01\0\0\0\x007", false),
            Err(CallError::OtherVersion)
        ));
    }
}
