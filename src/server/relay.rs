//! `/api/display/ws`: one viewer's link to Xvnc. Pixels go down untouched, and all that comes up
//! passes the gate.
//!
//! The two directions run side by side, and each waits for its own writes. A slow viewer thus holds
//! up only itself, and its keys are released on time even while it reads nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use bytes::Buf as _;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt as _, StreamExt as _};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::broadcast::Receiver;
use tokio::time::timeout;

use super::feed::{Bulletin, Feed};
use super::limits::Exhausted;
use super::{App, access, ping_timer};
use crate::lease::{Epoch, Holder, Lease, Request, ViewerId};
use crate::link::{Link, Role};
use crate::os::lock;
use crate::rfb::{FramingError, Gate, MAX_CLIPBOARD};
use crate::screen::Screen;

/// All that Xvnc's socket can hold.
const READ_SIZE: usize = 256 * 1024;

/// The library copies each frame to ten bytes past the start of a buffer. Where source and target are that
/// close within their pages, the copy takes 20 times as long on recent AMD processors, so ours starts here.
const SKEW: usize = 1024;

/// Xvnc writes a large update in pieces of 16 KiB, and a wake-up and a frame for each would cost more than
/// the bytes do. So once such a piece has been sent on, the next ones are left to gather for a moment.
const PIECE: std::ops::Range<usize> = 12 * 1024..READ_SIZE / 2;
const GATHERING: Duration = Duration::from_micros(100);

/// Messages are written together up to this size, which Xvnc takes in one read.
const MAX_BATCH: usize = 1024;

const MAX_FRAME: usize = 4 * MAX_CLIPBOARD;

/// A viewer that answers no ping for this long is gone. It keeps the lease.
const SILENCE_LIMIT: Duration = Duration::from_mins(1);

/// How long a peer that has stopped reading can delay the end of its link.
const FAREWELL: Duration = Duration::from_secs(2);

/// What a ticket stands for.
pub(super) struct Admission {
    pub(super) feed: Arc<Feed>,
    pub(super) viewer: ViewerId,
    /// The one through which the viewer has come.
    pub(super) link: Option<Link>,
}

/// Why a link ends.
enum Ending {
    BadTicket,
    NotRunning,
    Full(Exhausted),
    Oversize(CloseFrame),
    ScreenGone,
    ControlTaken,
    LinkLapsed,
    /// The viewer may only watch the agent, and a person has taken over.
    Private,
    Text,
    Framing(FramingError),
    ServerStopping,
    /// The viewer closed with 1000 or 1001.
    Left,
    Dropped,
}

impl Ending {
    /// The codes and texts are those of Hermes's contract, where it has the case.
    fn close_frame(&self) -> Option<CloseFrame> {
        let (code, reason) = match self {
            Self::BadTicket => (4401, "display ticket missing, expired or used".into()),
            Self::NotRunning => (4001, "Bot Desktop is not running".into()),
            Self::Full(refusal) => (close_code::AGAIN, refusal.to_string().into()),
            Self::Oversize(frame) => return Some(frame.clone()),
            Self::ScreenGone => (close_code::NORMAL, "".into()),
            Self::ControlTaken => (4000, "control-taken".into()),
            Self::LinkLapsed => (access::LINK_LAPSED, access::LINK_LAPSED_REASON.into()),
            Self::Private => (4423, "human_has_control".into()),
            Self::Text => (close_code::UNSUPPORTED, "RFB is binary".into()),
            Self::Framing(error) => (close_code::UNSUPPORTED, error.to_string().into()),
            Self::ServerStopping => (close_code::RESTART, "server stopping".into()),
            Self::Left | Self::Dropped => return None,
        };
        Some(CloseFrame { code, reason })
    }
}

pub(super) async fn upgrade(
    State(app): State<Arc<App>>,
    uri: Uri,
    headers: HeaderMap,
    socket: WebSocketUpgrade,
) -> Result<Response, Exhausted> {
    let ticket = access::from_subprotocol(&headers, "ticket")
        .map(str::to_owned)
        .or_else(|| access::from_query(&uri, "display_ticket"));
    let admission = ticket.and_then(|ticket| lock(&app.tickets).redeem(&ticket, Instant::now()));
    if admission.is_none() {
        lock(&app.failures).add(Instant::now())?;
    }
    // Browsers close with 1001 on a reload, so a web page asks that closing never hands back.
    let leaving_hands_back = access::from_query(&uri, "on_close").as_deref() != Some("keep");
    Ok(socket
        .protocols([access::SUBPROTOCOL])
        .read_buffer_size(4096)
        .write_buffer_size(0)
        .max_message_size(MAX_FRAME)
        .max_frame_size(MAX_FRAME)
        .on_upgrade(move |socket| async move {
            let (mut sink, mut stream) = socket.split();
            let ending = match admission {
                Some(admission) => attend(&app, admission, leaving_hands_back, &mut sink, &mut stream).await,
                None => Ending::BadTicket,
            };
            let farewell = async {
                if let Some(frame) = ending.close_frame() {
                    sink.send(Message::Close(Some(frame))).await.ok();
                }
                // Reading on completes the closing handshake. The viewer's echo of our code means nothing.
                while let Some(Ok(_)) = stream.next().await {}
            };
            timeout(FAREWELL, farewell).await.ok();
        }))
}

async fn attend(
    app: &App,
    Admission { feed, viewer, link }: Admission,
    leaving_hands_back: bool,
    sink: &mut SplitSink<WebSocket, Message>,
    stream: &mut SplitStream<WebSocket>,
) -> Ending {
    // Read before Xvnc is dialled, so that no pixel can be older than it.
    let lease = feed.screen.lease.read();
    if link.as_ref().is_some_and(|link| !link.stands(&lease, |holder| *holder == viewer)) {
        return Ending::LinkLapsed;
    }
    let only_under = link.as_ref().is_some_and(|link| link.role == Role::Watch).then_some(&lease);
    if only_under.is_some_and(|lease| !lease.agent_may_act()) {
        return Ending::Private;
    }
    let _share = match feed.viewers.take(link.as_ref()) {
        Ok(share) => share,
        Err(refusal) => return Ending::Full(refusal),
    };
    let dialled = feed.run(Screen::dial).await.and_then(crate::os::asynchronous);
    let Ok((pixels, xvnc)) = dialled.map(UnixStream::into_split) else {
        return Ending::NotRunning;
    };
    feed.bulletins.send(Bulletin::Attached(viewer.clone())).ok();
    let mut bulletins = feed.bulletins.subscribe();
    let mut seat = Seat {
        feed: &feed,
        viewer: &viewer,
        link: link.as_ref(),
        gate: Gate::default(),
        xvnc,
        torn: false,
        held: false,
        seen: Epoch::default(),
    };
    seat.follow(&feed.screen.lease.read());
    feed.screen.state.touch_activity();

    let mut shutdown = app.shutdown.subscribe();
    let ending = tokio::select! {
        ending = send_pixels(&feed, pixels, sink, only_under) => ending,
        () = app.news.lapse(link.as_ref(), |holder| *holder == viewer) => Ending::LinkLapsed,
        ending = seat.take_input(stream, &mut bulletins) => ending,
        _ = shutdown.changed() => Ending::ServerStopping,
    };

    seat.gate.let_go();
    timeout(FAREWELL, seat.flush()).await.ok();
    if !matches!(ending, Ending::ScreenGone) {
        feed.screen.state.touch_activity();
    }
    if matches!(ending, Ending::Left)
        && leaving_hands_back
        && !link.as_ref().is_some_and(Link::is_revoked)
        && let Err(error) = feed.change_lease(Request::HandBack(viewer.clone())).await
    {
        tracing::warn!(profile = feed.screen.profile.name(), "cannot hand back: {error}");
    }
    ending
}

/// With `only_under`, it ends at the first pixels that were read under any other lease.
async fn send_pixels(
    feed: &Feed,
    mut pixels: OwnedReadHalf,
    sink: &mut SplitSink<WebSocket, Message>,
    only_under: Option<&Lease>,
) -> Ending {
    let mut pings = ping_timer();
    let mut buffer = bytes::BytesMut::new();
    loop {
        buffer.reserve(SKEW + READ_SIZE);
        buffer.resize(SKEW, 0);
        buffer.advance(SKEW);
        let message = tokio::select! {
            read = pixels.read_buf(&mut buffer) => match read {
                Ok(1..) if only_under.is_some_and(|lease| *lease != feed.screen.lease.read()) => return Ending::Private,
                Ok(length @ 1..) => {
                    feed.traffic.bytes_to_viewers.inc_by(length as u64);
                    Message::Binary(buffer.split().freeze())
                }
                Ok(0) | Err(_) => return Ending::ScreenGone,
            },
            _ = pings.tick() => {
                // Hermes's idle watcher knows of our viewers only through this file.
                feed.screen.state.touch_activity();
                Message::Ping(bytes::Bytes::new())
            }
        };
        let is_piece = matches!(&message, Message::Binary(bytes) if PIECE.contains(&bytes.len()));
        if sink.send(message).await.is_err() {
            // The other direction learns how the link ended, which decides what becomes of the lease.
            tokio::time::sleep(FAREWELL).await;
            return Ending::Dropped;
        }
        if is_piece {
            tokio::time::sleep(GATHERING).await;
        }
    }
}

/// The upward half of a link.
struct Seat<'a> {
    feed: &'a Feed,
    viewer: &'a ViewerId,
    link: Option<&'a Link>,
    gate: Gate,
    xvnc: OwnedWriteHalf,
    /// A write was cut short, so anything more would be read as the rest of that message.
    torn: bool,
    /// The viewer has held the lease since the agent last did.
    held: bool,
    seen: Epoch,
}

impl Seat<'_> {
    async fn take_input(
        &mut self,
        stream: &mut SplitStream<WebSocket>,
        bulletins: &mut Receiver<Bulletin>,
    ) -> Ending {
        let mut last_heard = tokio::time::Instant::now();
        loop {
            let ending = tokio::select! {
                biased;
                bulletin = bulletins.recv() => match bulletin {
                    Ok(Bulletin::Lease(lease)) => self.follow(&lease),
                    Ok(Bulletin::Attached(viewer)) => {
                        if viewer == *self.viewer {
                            self.gate.let_go();
                        }
                        None
                    }
                    Err(_lagged) => self.follow(&self.feed.screen.lease.read()),
                },
                message = stream.next() => {
                    last_heard = tokio::time::Instant::now();
                    match message {
                        Some(Ok(message)) => self.handle(message),
                        Some(Err(error)) => Some(access::oversize(error).map_or(Ending::Dropped, Ending::Oversize)),
                        None => Some(Ending::Dropped),
                    }
                }
                () = tokio::time::sleep_until(last_heard + SILENCE_LIMIT) => Some(Ending::Dropped),
            };
            if let Some(ending) = ending {
                return ending;
            }
            if self.flush().await.is_err() {
                return Ending::ScreenGone;
            }
        }
    }

    fn handle(&mut self, message: Message) -> Option<Ending> {
        match message {
            Message::Binary(bytes) => {
                // The file, not the news, decides: there is no moment in which a stale answer is used.
                let holds_lease = || {
                    let holds = matches!(self.feed.screen.lease.holder(), Holder::Human(holder) if holder == *self.viewer);
                    self.held |= holds;
                    holds && !self.link.is_some_and(Link::is_revoked)
                };
                let framed = self.gate.handle_bytes(&bytes, holds_lease);
                self.feed.traffic.bytes_from_viewers.inc_by(bytes.len() as u64);
                self.feed.traffic.dropped_input.inc_by(self.gate.poll_dropped());
                framed.err().map(Ending::Framing)
            }
            Message::Text(_) => Some(Ending::Text),
            Message::Close(Some(CloseFrame { code: close_code::NORMAL | close_code::AWAY, .. })) => {
                Some(Ending::Left)
            }
            Message::Close(_) => Some(Ending::Dropped),
            Message::Ping(_) | Message::Pong(_) => None,
        }
    }

    /// A holder whom another person displaces is closed. A watcher never is.
    fn follow(&mut self, lease: &Lease) -> Option<Ending> {
        if lease.epoch < self.seen {
            return None;
        }
        self.seen = lease.epoch;
        if !lease.agent_may_act() && self.link.is_some_and(|link| link.role == Role::Watch) {
            return Some(Ending::Private);
        }
        if lease.is_held_by(self.viewer) {
            self.held = true;
            return None;
        }
        self.gate.let_go();
        self.held &= !lease.agent_may_act();
        (self.held && lease.holder != Holder::Unknown).then_some(Ending::ControlTaken)
    }

    async fn flush(&mut self) -> std::io::Result<()> {
        let mut messages = self.gate.poll_output().into_iter().peekable();
        while let Some(mut batch) = messages.next() {
            while let Some(message) = messages.next_if(|message| batch.len() + message.len() <= MAX_BATCH) {
                batch.extend(message);
            }
            if std::mem::replace(&mut self.torn, true) {
                return Err(std::io::ErrorKind::BrokenPipe.into());
            }
            self.xvnc.write_all(&batch).await?;
            self.torn = false;
        }
        Ok(())
    }
}
