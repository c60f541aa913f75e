//! Many streams on one channel, each with its own flow control, so that a slow viewer holds up no click.

use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _, BufWriter};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt as _, TokioAsyncReadCompatExt as _};
use tokio_util::io::InspectReader;

use super::wire::Purpose;
use crate::os::lock;

/// A heartbeat crosses the channel each way every second, so after this long the other end is cut off or frozen.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(8);

/// Yamux ends the whole channel at one stream too many, so the quotas of all purposes add up to less.
const MAX_STREAMS: usize = 320;

/// The most that the other end can make us hold, over all streams.
const MAX_BUFFERED: usize = MAX_STREAMS * yamux::DEFAULT_CREDIT as usize + (8 << 20);

/// Each piece wakes every process on its way, which costs more than its bytes do. This is half of a stream's first window.
const CHUNK: usize = 128 << 10;

/// With room for more than a chunk, a frame's header is not written by itself.
const WRITE_SIZE: usize = 3 * CHUNK;

pub(super) type Stream = Compat<yamux::Stream>;

/// Only the local end opens streams.
pub(super) enum Role<'a> {
    Local(mpsc::UnboundedReceiver<oneshot::Sender<Stream>>),
    Remote(&'a dyn Fn(Stream)),
}

#[derive(Clone)]
pub(super) struct Opener(mpsc::UnboundedSender<oneshot::Sender<Stream>>);

impl Opener {
    pub(super) fn new() -> (Self, Role<'static>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), Role::Local(receiver))
    }

    pub(super) async fn open(&self, purpose: Purpose) -> io::Result<Stream> {
        let (reply, opened) = oneshot::channel();
        self.0.send(reply).ok();
        let mut stream = opened.await.map_err(|_| io::ErrorKind::BrokenPipe)?;
        stream.write_u8(purpose as u8).await.map(|()| stream)
    }
}

/// Carries the streams until the channel ends, and says how it did.
pub(super) async fn drive(
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
    mut role: Role<'_>,
) -> io::Error {
    let last_heard = Arc::new(Mutex::new(Instant::now()));
    let reader = InspectReader::new(reader, |_: &[u8]| *lock(&last_heard) = Instant::now());
    let mut config = yamux::Config::default();
    config.set_max_num_streams(MAX_STREAMS).set_max_connection_receive_window(Some(MAX_BUFFERED));
    config.set_split_send_size(CHUNK);
    let mode = if matches!(role, Role::Local(_)) { yamux::Mode::Client } else { yamux::Mode::Server };
    let channel = tokio::io::join(reader, BufWriter::with_capacity(WRITE_SIZE, writer)).compat();
    let mut connection = yamux::Connection::new(channel, config, mode);

    let mut waiting = None;
    let carry = poll_fn(|context| {
        while let Role::Local(requests) = &mut role {
            if waiting.is_none() {
                let Poll::Ready(Some(request)) = requests.poll_recv(context) else { break };
                waiting = Some(request);
            }
            let Poll::Ready(stream) = connection.poll_new_outbound(context)? else { break };
            waiting.take().map(|request| request.send(stream.compat()));
        }
        while let Some(stream) = std::task::ready!(connection.poll_next_inbound(context)?) {
            if let Role::Remote(accept) = role {
                accept(stream.compat());
            }
        }
        Poll::Ready(Ok::<_, yamux::ConnectionError>(()))
    });
    let silence = async {
        let deadline = || *lock(&last_heard) + SILENCE_LIMIT;
        while deadline() > Instant::now() {
            tokio::time::sleep_until(deadline()).await;
        }
    };
    tokio::select! {
        // If it is we who were frozen, what has come meanwhile is read first.
        biased;
        carried = carry => carried.map_or_else(io::Error::other, |()| io::Error::other("the channel was closed")),
        () = silence => io::Error::other("it does not answer"),
    }
}

/// Joins a socket to a stream until both have ended. `prepare` runs before each write to the stream.
pub(super) async fn splice<F: Future<Output = ()>>(
    socket: impl AsyncRead + AsyncWrite,
    stream: Stream,
    prepare: impl Fn() -> F,
) {
    let ((socket_reader, socket_writer), (stream_reader, stream_writer)) =
        (tokio::io::split(socket), tokio::io::split(stream));
    tokio::join!(
        copy(socket_reader, stream_writer, prepare),
        copy(stream_reader, socket_writer, || async {})
    );
}

/// It reads on when nothing more can be written, so that the writer at the other end is never left stuck.
async fn copy<F: Future<Output = ()>>(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    prepare: impl Fn() -> F,
) {
    let mut buffer = vec![0; CHUNK];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        prepare().await;
        to.write_all(&buffer[..length]).await.ok();
    }
    to.shutdown().await.ok();
}
