//! One client's WebSocket, which outlasts a hold.
//!
//! A hold ends the client's sessions in Chromium, so nothing of the client's acts on a page or hears of one. Afterwards the
//! client is attached anew, with no more rights than a new one, and [`resumer`] makes that look like its old sessions.

#[cfg(any(test, fuzzing))]
pub(super) mod fuzz;
mod nesting;
mod resumer;
mod settings;
mod unfinished;

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::FutureExt as _;
use tokio::task::unconstrained;

use self::nesting::Nesting;
use self::resumer::{Output, Resumer};
use super::Gate;
use super::error::{GateError, Result};
use super::router::ClientId;
use super::sessions::{Admission, Attachment};
use super::supervisor::Job;
use crate::lease::Lease;
use crate::state::{ControlDir, LeaseFile};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// More frames than a socket holds.
const MAX_UNREAD: usize = 100_000;

/// The reason to give the client, or `None` if that has gone.
type End = Option<GateError>;

struct Client {
    gate: Gate,
    socket: WebSocket,
    id: ClientId,
    nesting: Nesting,
    resumer: Resumer,
}

pub(super) async fn serve(gate: Gate, admission: Admission, attachment: Attachment, socket: WebSocket) {
    let id = attachment.id.clone();
    let mut client = Client { gate, socket, id, nesting: Nesting::default(), resumer: Resumer::new() };
    let mut next = Ok(attachment);
    let end = loop {
        next = match next {
            Ok(attachment) => match client.carry(attachment).await {
                Some(GateError::HumanHolds) => client.await_hand_back(&admission).await,
                end => break end,
            },
            Err(end) => break end,
        };
    };
    client.close(end).await;
}

impl Client {
    async fn carry(&mut self, Attachment { mut messages, mut closed, .. }: Attachment) -> End {
        loop {
            self.flush().await?;
            tokio::select! {
                // A result that is still queued at a takeover is void, so the hang-up comes first.
                biased;
                why = &mut closed => return why.ok(),
                Some((text, _share)) = messages.recv() => self.resumer.handle_browser(text),
                received = self.socket.recv() => self.handle_frame(received?.ok()?, false).await?,
            }
        }
    }

    async fn await_hand_back(&mut self, admission: &Admission) -> std::result::Result<Attachment, End> {
        let gate = self.gate.clone();
        let mut attached = std::pin::pin!(reattach(&gate, admission, self.id.clone()));
        let (mut changes, mut known) = (gate.lease_changed.subscribe(), None);
        let mut frame = None;
        loop {
            self.follow_lease(&mut known, frame.take()).await.ok_or(None)?;
            tokio::select! {
                attachment = &mut attached => {
                    let attachment = attachment.map_err(Some)?;
                    self.id.clone_from(&attachment.id);
                    self.follow_lease(&mut known, None).await.ok_or(None)?;
                    self.resumer.handle_hand_back();
                    return Ok(attachment);
                }
                Ok(()) = changes.changed() => {}
                received = self.socket.recv() => frame = Some(received.and_then(std::result::Result::ok).ok_or(None)?),
            }
        }
    }

    /// Deals with any change of the lease since `known`, and with a frame that has come. `None` if the client has gone.
    async fn follow_lease(&mut self, known: &mut Option<Lease>, frame: Option<Message>) -> Option<()> {
        let lease = LeaseFile::new(ControlDir::here()).read();
        let (is_held, has_changed) = (!lease.agent_may_act(), known.as_ref() != Some(&lease));
        *known = Some(lease);
        if has_changed {
            self.resumer.handle_hold();
        }
        if let Some(frame) = frame {
            self.handle_frame(frame, is_held || has_changed).await?;
        }
        // Whatever has been sent by now may be older than a hold, even if that has ended.
        for _ in (0..MAX_UNREAD).take_while(|_| has_changed) {
            let Some(unread) = unconstrained(self.socket.recv()).now_or_never() else { break };
            self.handle_frame(unread?.ok()?, true).await?;
        }
        // Playwright then waits for the hand-back. pyppeteer would too, and is broken for good if such a wait is cancelled.
        if !is_held || !self.nesting.is_in_use() {
            self.resumer.void_contexts();
        }
        self.flush().await
    }

    /// `None` if the client has gone.
    async fn handle_frame(&mut self, frame: Message, is_held: bool) -> Option<()> {
        let Message::Text(text) = frame else { return Some(()) };
        let (command, replies) = self.nesting.handle_client(text.to_string());
        for reply in replies {
            self.socket.send(Message::text(reply)).await.ok()?;
        }
        command.inspect(|command| self.resumer.handle_client(command, is_held));
        Some(())
    }

    /// `None` if the client has gone.
    async fn flush(&mut self) -> Option<()> {
        for output in self.resumer.poll_outputs() {
            match output {
                Output::ToClient(text) => {
                    self.socket.send(Message::text(self.nesting.handle_browser(text))).await.ok()?;
                }
                Output::ToBrowser(text) => drop(self.gate.jobs.send(Job::Send(self.id.clone(), text)).await),
            }
        }
        Some(())
    }

    async fn close(mut self, end: End) {
        self.gate.jobs.send(Job::Detach(self.id)).await.ok();
        let Some(why) = end else { return };
        let frame = CloseFrame { code: close_code::AWAY, reason: format!("{:.100}", why.to_string()).into() };
        let close = async {
            self.socket.send(Message::Close(Some(frame))).await.ok();
            while let Some(Ok(_)) = self.socket.recv().await {}
        };
        tokio::time::timeout(CLOSE_TIMEOUT, close).await.ok();
    }
}

async fn reattach(gate: &Gate, admission: &Admission, previous: ClientId) -> Result<Attachment> {
    let mut followed = gate.followed.clone();
    loop {
        followed.mark_unchanged();
        let admission = Admission { previous: Some(previous.clone()), ..admission.clone() };
        match gate.ask(|reply| Job::Attach(admission, reply)).await {
            Err(GateError::HumanHolds | GateError::CleanUpOwed) => {
                followed.changed().await.map_err(|_| GateError::Gone)?;
            }
            outcome => return outcome,
        }
    }
}
