//! The downward half of a viewer's connection.

use std::sync::Mutex;
use std::time::Instant;

use axum::extract::ws::{Message, WebSocket};
use bytes::{Bytes, BytesMut};
use futures_util::SinkExt as _;
use futures_util::stream::SplitSink;
use tokio::io::AsyncReadExt as _;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::Notify;

use super::{CLOSE_TIMEOUT, Ending};
use crate::os::lock;
use crate::rfb::{FramingError, Pacer, Recoder, ServerMessage, Unreadable};
use crate::server::screen_events::ScreenEvents;
use crate::server::sight::Sight;
use crate::server::{blocking, ping_timer};

/// All that Xvnc's socket can hold.
const READ_SIZE: usize = 256 * 1024;

/// The pacer, which both halves of a connection use.
#[derive(Default)]
pub(super) struct Pace {
    pacer: Mutex<Pacer>,
    has_changed: Notify,
}

impl Pace {
    /// Takes what the gate has let through, and gives all that is due to go to Xvnc.
    pub(super) fn pass(&self, messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, FramingError> {
        let (mut pacer, now) = (lock(&self.pacer), Instant::now());
        messages.into_iter().try_for_each(|message| pacer.handle_viewer(message, now))?;
        Ok(pacer.poll_output(now))
    }

    /// Returns when [`Self::pass`] may have something.
    pub(super) async fn await_output(&self) {
        let deadline = lock(&self.pacer).deadline();
        match deadline {
            Some(deadline) => {
                drop(tokio::time::timeout_at(deadline.into(), self.has_changed.notified()).await);
            }
            None => self.has_changed.notified().await,
        }
    }
}

pub(super) struct Pixels<'a> {
    events: &'a ScreenEvents,
    pace: &'a Pace,
    /// With this, the connection ends at the first pixels that could show another person's hold.
    sight: Option<&'a Mutex<Sight>>,
    /// It is made for the first update that needs it.
    recoder: Option<Recoder>,
}

impl From<Unreadable> for Ending {
    fn from(error: Unreadable) -> Self {
        tracing::warn!("{error}");
        Self::ScreenGone
    }
}

impl<'a> Pixels<'a> {
    pub(super) fn new(events: &'a ScreenEvents, pace: &'a Pace, sight: Option<&'a Mutex<Sight>>) -> Self {
        Self { events, pace, sight, recoder: None }
    }

    pub(super) async fn send(
        mut self,
        mut xvnc: OwnedReadHalf,
        sink: &mut SplitSink<WebSocket, Message>,
    ) -> Ending {
        let (mut pings, mut buffer) = (ping_timer(), BytesMut::new());
        loop {
            buffer.reserve(READ_SIZE);
            let messages = tokio::select! {
                read = xvnc.read_buf(&mut buffer) => match read {
                    Ok(1..) => match self.prepare(buffer.split().freeze()).await {
                        Ok(messages) => messages,
                        Err(ending) => return ending,
                    },
                    Ok(0) | Err(_) => return Ending::ScreenGone,
                },
                _ = pings.tick() => {
                    // Hermes's idle watcher knows of our viewers only through this file.
                    self.events.run(|screen| screen.state.touch_activity()).await;
                    vec![Message::Ping(Bytes::new())]
                }
            };
            for message in messages {
                if sink.send(message).await.is_err() {
                    // The other direction learns how the connection ended, which decides what becomes of the lease.
                    tokio::time::sleep(CLOSE_TIMEOUT).await;
                    return Ending::Dropped;
                }
            }
        }
    }

    /// Turns the next bytes from Xvnc into what the viewer gets.
    async fn prepare(&mut self, bytes: Bytes) -> Result<Vec<Message>, Ending> {
        if let Some(sight) = self.sight
            && let Some(lease) = self.events.lease_for(None).await
        {
            lock(sight).follow(&lease)?;
        }
        let (messages, mut prepared) =
            (lock(&self.pace.pacer).handle_xvnc(bytes, Instant::now())?, Vec::new());
        for message in messages {
            let bytes = match message {
                ServerMessage::Other(bytes) => bytes,
                ServerMessage::Update(mut update) => {
                    if update.needs_recoding() {
                        let (mut recoder, budget) =
                            (self.recoder.take().unwrap_or_default(), lock(&self.pace.pacer).budget());
                        let recode =
                            move || recoder.recode(&mut update, budget).map(|()| (Some(recoder), update));
                        (self.recoder, update) = blocking(recode).await?;
                    }
                    lock(&self.pace.pacer).dispatch(&update, Instant::now()).into()
                }
            };
            self.events.traffic.bytes_to_viewers.inc_by(bytes.len() as u64);
            prepared.push(Message::Binary(bytes));
        }
        if lock(&self.pace.pacer).is_pacing() {
            self.pace.has_changed.notify_one();
        }
        Ok(prepared)
    }
}
