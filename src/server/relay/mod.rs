//! `/api/display/ws`: one viewer's connection to Xvnc. [`pixels`] go down at the pace of the link, and all
//! that comes up passes the gate.
//!
//! The two directions run side by side, and each waits for its own writes. A slow viewer thus holds
//! up only itself, and its keys are released on time even while it reads nothing.

mod pixels;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt as _, StreamExt as _};
use tokio::io::AsyncWriteExt as _;
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::broadcast::Receiver;
use tokio::time::timeout;

use self::pixels::{Pace, Pixels};
use super::limits::Exhausted;
use super::screen_events::{RelayEvent, ScreenEvents};
use super::sight::{Hidden, Sight};
use super::{App, access};
use crate::lease::{Epoch, Holder, Lease, Term, ViewerId};
use crate::os::lock;
use crate::protocol::{Actor, Request};
use crate::rfb::{FramingError, Gate, MAX_CLIPBOARD};
use crate::screen::Screen;
use crate::state::share_link::ShareLink;

/// Messages are written together up to this size, which Xvnc takes in one read.
const MAX_BATCH: usize = 1024;

const MAX_FRAME: usize = 4 * MAX_CLIPBOARD;

/// A viewer that answers no ping for this long is gone. It keeps the lease.
const SILENCE_LIMIT: Duration = Duration::from_mins(1);

/// How long a peer that has stopped reading can delay the end of its connection.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// What a ticket stands for.
pub(super) struct Admission {
    pub(super) events: Arc<ScreenEvents>,
    pub(super) viewer: ViewerId,
    /// The link through which the viewer has come.
    pub(super) link: Option<ShareLink>,
    /// The id of the viewer's device, if that is a remembered one.
    pub(super) device: Option<String>,
}

/// Why a connection ends.
enum Ending {
    BadTicket,
    NotRunning,
    Full(Exhausted),
    Oversize(CloseFrame),
    ScreenGone,
    ControlTaken,
    LinkLapsed,
    /// The viewer has come through a link, and another person has control.
    Private,
    Text,
    Framing(FramingError),
    ServerStopping,
    /// The viewer closed with 1000 or 1001.
    Left,
    Dropped,
}

impl From<Hidden> for Ending {
    fn from(hidden: Hidden) -> Self {
        match hidden {
            Hidden::Displaced => Self::ControlTaken,
            Hidden::OthersHold => Self::Private,
        }
    }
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
                Some(admission) => relay(&app, admission, leaving_hands_back, &mut sink, &mut stream).await,
                None => Ending::BadTicket,
            };
            let close = async {
                if let Some(frame) = ending.close_frame() {
                    sink.send(Message::Close(Some(frame))).await.ok();
                }
                // Reading on completes the closing handshake. The viewer's echo of our code means nothing.
                while let Some(Ok(_)) = stream.next().await {}
            };
            timeout(CLOSE_TIMEOUT, close).await.ok();
        }))
}

async fn relay(
    app: &App,
    Admission { events, viewer, link, device }: Admission,
    leaving_hands_back: bool,
    sink: &mut SplitSink<WebSocket, Message>,
    stream: &mut SplitStream<WebSocket>,
) -> Ending {
    if let Some((devices, id)) = device.clone().map(|id| (app.devices(), id))
        && !super::blocking(move || devices.has(&id)).await
    {
        return Ending::LinkLapsed;
    }
    let mut relay_events = events.relay_events.subscribe();
    // Read before Xvnc is dialled, so that no pixel can be older than it.
    let lease = events.lease_for(link.as_ref()).await;
    let Some(lease) = lease
        .filter(|lease| link.as_ref().is_none_or(|link| link.is_in_force(lease, |holder| *holder == viewer)))
    else {
        return Ending::LinkLapsed;
    };
    let sight = match link.as_ref().map(|_| Sight::under(&lease, viewer.clone())).transpose() {
        Ok(sight) => sight.map(Mutex::new),
        Err(hidden) => return hidden.into(),
    };
    let _share = match events.viewers.take(link.as_ref()) {
        Ok(share) => share,
        Err(refusal) => return Ending::Full(refusal),
    };
    if link.is_some() {
        // The screen may still show what the last holder has typed.
        events.await_guest().await;
    }
    let dialled = events.run(Screen::dial).await.and_then(crate::os::asynchronous);
    let Ok((pixels, xvnc)) = dialled.map(UnixStream::into_split) else {
        return Ending::NotRunning;
    };
    events.relay_events.send(RelayEvent::Attached(viewer.clone())).ok();
    let pace = Pace::default();
    let mut connection = RfbConnection {
        events: &events,
        viewer: &viewer,
        link: link.as_ref(),
        sight: sight.as_ref(),
        gate: Gate::default(),
        pace: &pace,
        xvnc,
        received: 0,
        torn: false,
        held: false,
        seen: Epoch::default(),
        cleared: None,
    };
    connection.follow(&lease);
    events.run(|screen| screen.state.touch_activity()).await;

    let mut shutdown = app.shutdown.subscribe();
    let ending = tokio::select! {
        ending = Pixels::new(&events, &pace, sight.as_ref()).send(pixels, sink) => ending,
        () = app.watcher.lapse(link.as_ref(), |holder| *holder == viewer) => Ending::LinkLapsed,
        () = app.revocation_of_device(device.as_deref()) => Ending::LinkLapsed,
        ending = connection.take_input(stream, &mut relay_events) => ending,
        _ = shutdown.changed() => Ending::ServerStopping,
    };

    connection.gate.let_go();
    timeout(CLOSE_TIMEOUT, connection.flush()).await.ok();
    if !matches!(ending, Ending::ScreenGone) {
        events.run(|screen| screen.state.touch_activity()).await;
    }
    if matches!(ending, Ending::Left)
        && leaving_hands_back
        && events.lease_for(link.as_ref()).await.is_some()
        && let Err(error) = events
            .change_lease(
                Actor::Person(viewer.clone()),
                Request::HandBack { declines: false, note: String::new() },
            )
            .await
    {
        tracing::warn!(profile = events.screen.profile.name(), "cannot hand back: {error}");
    }
    ending
}

/// The upward half of a viewer's connection.
struct RfbConnection<'a> {
    events: &'a ScreenEvents,
    viewer: &'a ViewerId,
    link: Option<&'a ShareLink>,
    sight: Option<&'a Mutex<Sight>>,
    gate: Gate,
    pace: &'a Pace,
    xvnc: OwnedWriteHalf,
    /// How many bytes the viewer has sent.
    received: u64,
    /// A write was cut short, so anything more would be read as the rest of that message.
    torn: bool,
    /// The viewer has held the lease since the agent last did.
    held: bool,
    seen: Epoch,
    /// The last term of this viewer's for which the guest has been given time to clean up.
    cleared: Option<Term>,
}

impl RfbConnection<'_> {
    async fn take_input(
        &mut self,
        stream: &mut SplitStream<WebSocket>,
        relay_events: &mut Receiver<RelayEvent>,
    ) -> Ending {
        let mut last_heard = tokio::time::Instant::now();
        loop {
            let ending = tokio::select! {
                biased;
                event = relay_events.recv() => match event {
                    Ok(RelayEvent::Lease(lease)) => self.follow(&lease),
                    Ok(RelayEvent::Attached(viewer)) => {
                        if viewer == *self.viewer {
                            self.gate.let_go();
                        }
                        None
                    }
                    Err(_lagged) => self.events.lease_for(None).await.and_then(|lease| self.follow(&lease)),
                },
                message = stream.next() => {
                    last_heard = tokio::time::Instant::now();
                    match message {
                        Some(Ok(message)) => self.handle(message).await,
                        Some(Err(error)) => Some(access::oversize(error).map_or(Ending::Dropped, Ending::Oversize)),
                        None => Some(Ending::Dropped),
                    }
                }
                () = self.pace.await_output() => None,
                () = tokio::time::sleep_until(last_heard + SILENCE_LIMIT) => Some(Ending::Dropped),
            };
            if let Some(ending) = ending {
                return ending;
            }
            if let Err(ending) = self.flush().await {
                return ending;
            }
            if self.held {
                self.events.holders_bytes.send_replace(self.received);
            }
        }
    }

    async fn handle(&mut self, message: Message) -> Option<Ending> {
        match message {
            Message::Binary(bytes) => {
                let holds_lease = self.holds_lease().await;
                let framed = self.gate.handle_bytes(&bytes, holds_lease);
                self.received += bytes.len() as u64;
                self.events.traffic.bytes_from_viewers.inc_by(bytes.len() as u64);
                self.events.traffic.dropped_input.inc_by(self.gate.poll_dropped());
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

    /// Reads the lease's file, since an event could come too late.
    async fn holds_lease(&mut self) -> bool {
        while let Some(lease) =
            self.events.lease_for(self.link).await.filter(|lease| lease.is_held_by(self.viewer))
        {
            self.held = true;
            if self.cleared.replace(lease.term()) == Some(lease.term()) {
                return true;
            }
            // Otherwise this viewer's first input could overtake the agent's last, or the clean-up after another person.
            self.events.await_guest().await;
        }
        false
    }

    /// A holder whom another person displaces is closed. A watcher who has the token never is.
    fn follow(&mut self, lease: &Lease) -> Option<Ending> {
        if lease.epoch < self.seen {
            return None;
        }
        self.seen = lease.epoch;
        if let Some(Err(hidden)) = self.sight.map(|sight| lock(sight).follow(lease)) {
            return Some(hidden.into());
        }
        if lease.is_held_by(self.viewer) {
            self.held = true;
            return None;
        }
        self.gate.let_go();
        self.held &= !lease.agent_may_act();
        (self.held && lease.holder != Holder::Unknown).then_some(Ending::ControlTaken)
    }

    async fn flush(&mut self) -> Result<(), Ending> {
        let mut messages =
            self.pace.pass(self.gate.poll_output()).map_err(Ending::Framing)?.into_iter().peekable();
        while let Some(mut batch) = messages.next() {
            while let Some(message) = messages.next_if(|message| batch.len() + message.len() <= MAX_BATCH) {
                batch.extend(message);
            }
            if std::mem::replace(&mut self.torn, true) {
                return Err(Ending::ScreenGone);
            }
            self.xvnc.write_all(&batch).await.map_err(|_| Ending::ScreenGone)?;
            self.torn = false;
        }
        Ok(())
    }
}
