//! A connection that is attached to a bot's chat, and all that we know of that chat.

use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::{Connection, Push};
use super::dialect::{self, Dialect, Live};
use super::events::{Event, Snapshot};
use super::fold::Transcript;
use super::model::{Answer, Level};
use super::prompts::{self, Prompts, Response};
use super::{Error, Result};

/// What outlasts a connection.
#[derive(Default)]
pub(super) struct Knowledge {
    pub(super) transcript: Transcript,
    pub(super) prompts: Prompts,
    session_id: String,
    /// The id in Hermes's store.
    pub(super) stored_id: String,
    /// The rest is of the canonical dialect alone.
    generation: Option<u64>,
    /// The replay epoch, and the last event of it that the transcript has.
    position: Option<(Value, u64)>,
}

pub(super) struct AttachedChat {
    pub(super) connection: Connection,
    pub(super) dialect: Dialect,
    profile: String,
    /// How many messages the chat had when we last asked.
    message_count: usize,
}

impl AttachedChat {
    pub(super) async fn over(mut connection: Connection, profile: &str) -> Result<Self> {
        Ok(Self {
            dialect: Dialect::of(&mut connection).await?,
            connection,
            profile: profile.to_owned(),
            message_count: 0,
        })
    }

    /// Subscribes, and brings `known` up to date.
    pub(super) async fn attach(&mut self, known: &mut Knowledge) -> Result<()> {
        let snapshot = self.dialect.attach(&mut self.connection, &self.profile).await?;
        if !self.replay(known, &snapshot).await? {
            self.drop_what_is_in(&snapshot);
            let sent = known.transcript.queued.clone();
            known.transcript.restore(&snapshot);
            known.transcript.report_dropped(sent);
            known.position = snapshot.last_sequence.map(|last| (snapshot.replay_epoch.clone(), last));
        }
        known.prompts.restore(&snapshot);
        for request in snapshot.open_requests.iter().filter(|request| !prompts::is_supported(request)) {
            self.connection.decline(request).await?;
        }
        known.generation = snapshot.execution_generation;
        known.stored_id =
            snapshot.session_key.or(snapshot.stored_session_id).unwrap_or(snapshot.session_id.clone());
        known.session_id = snapshot.session_id;
        Ok(())
    }

    /// Folds in all that has come.
    pub(super) async fn catch_up(&mut self, known: &mut Knowledge) -> Result<()> {
        while let Some(push) = self.connection.backlog.pop_front() {
            match push {
                Push::Request(request) if request.params["session_id"] == known.session_id => {
                    known.prompts.handle_request(&request);
                }
                Push::Request(_) => {}
                // We read too slowly, and have lost the subscription for it.
                Push::Event(event) if event.kind == "session.replay_gap" => self.attach(known).await?,
                Push::Event(mut event) => {
                    self.decline(&event, known).await?;
                    if self.is_late_idle(&event, known).await? {
                        event.payload["running"] = true.into();
                    }
                    known.handle(&event, true);
                }
            }
        }
        if known.transcript.has_gaps && !known.transcript.is_running() && known.transcript.queued.is_empty() {
            known.position = None;
            self.attach(known).await?;
        }
        Ok(())
    }

    /// Says whether the chat's events still come to us. If so, `known` has every one up to now.
    ///
    /// Hermes 0.19.0 hands the stream to the last client that asked, and tells the one before nothing. Reading
    /// the title has it send `session.info` to whoever has the stream.
    pub(super) async fn has_stream(&mut self, known: &mut Knowledge) -> Result<bool> {
        if self.dialect != Dialect::Legacy {
            return Ok(true);
        }
        let earlier = self.connection.backlog.len();
        match self.connection.call::<Value>("session.title", json!({"session_id": known.session_id})).await {
            Ok(_) | Err(Error::Refused { .. }) => {}
            Err(error) => return Err(error),
        }
        let is_new = |push: &Push| matches!(push, Push::Event(event) if event.kind == "session.info" && event.session_id == known.session_id);
        let has_stream = self.connection.backlog.iter().skip(earlier).any(is_new);
        self.catch_up(known).await?;
        if !has_stream {
            known.prompts.cast_doubt();
        }
        Ok(has_stream)
    }

    /// Compares what we know with what a legacy gateway is doing, since that can drop a message, end a turn or
    /// give the stream away with no event. Says whether we are still its client.
    pub(super) async fn reconcile(&mut self, known: &mut Knowledge) -> Result<bool> {
        let live = Live::bot_chat(&mut self.connection).await?;
        self.catch_up(known).await?;
        match live {
            Some(live) if live.is_starting() => {}
            Some(live) if live.is_busy() => return self.has_stream(known).await,
            _ if known.is_busy() => self.attach(known).await?,
            Some(live) if live.message_count != self.message_count => {
                self.message_count = live.message_count;
                // Another client has had a whole turn since we last asked.
                if !self.has_stream(known).await? {
                    known.transcript.restore(&live.history(&mut self.connection).await?);
                }
            }
            _ => {}
        }
        Ok(true)
    }

    /// With the same `id`, a canonical gateway takes the message only once.
    pub(super) async fn submit(&mut self, known: &mut Knowledge, text: &str, id: &str) -> Result<()> {
        let mut params = json!({"session_id": known.session_id, "text": text});
        if self.dialect == Dialect::Canonical {
            params["submission_id"] = id.into();
        }
        if self.connection.call::<Value>("prompt.submit", params).await?["status"] == "steered" {
            known.transcript.steer();
        }
        Ok(())
    }

    pub(super) async fn interrupt(&mut self, session_id: &str, generation: Option<u64>) -> Result<()> {
        let mut params = json!({"session_id": session_id});
        if self.dialect == Dialect::Canonical {
            params["execution_generation"] = generation.into();
        }
        self.connection.call::<Value>("session.interrupt", params).await.map(drop)
    }

    pub(super) async fn answer(&mut self, known: &mut Knowledge, id: &str, answer: &Answer) -> Result<()> {
        let outcome = match known.prompts.respond(id, answer)? {
            Response::Result { id, result } => self.connection.reply(id, result).await,
            Response::Call { method, mut params } => {
                params["session_id"] = known.session_id.as_str().into();
                match self.connection.call::<Value>(method, params).await {
                    Ok(result) if result["resolved"] == 0 || result["status"] == "already_resolved" => {
                        Err(Error::Stale)
                    }
                    Err(Error::Refused { code, reason, .. })
                        if code == 4009 || reason == "stale_generation" =>
                    {
                        Err(Error::Stale)
                    }
                    outcome => outcome.map(drop),
                }
            }
        };
        // Once sent, it may have been taken, and must not be sent again.
        if !matches!(outcome, Err(Error::Refused { .. })) {
            known.prompts.handle_answered(id);
        }
        outcome
    }

    /// Fetches the events that we have missed, and says whether the gateway still had them.
    async fn replay(&mut self, known: &mut Knowledge, snapshot: &Snapshot) -> Result<bool> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Missed {
            events: Vec<Value>,
            snapshot_required: bool,
        }
        let Some((epoch, last)) = &known.position else { return Ok(false) };
        if *epoch != snapshot.replay_epoch || known.session_id != snapshot.session_id {
            return Ok(false);
        }
        let params = json!({"session_id": known.session_id, "replay_epoch": epoch, "last_sequence": last});
        let missed: Option<Missed> = self.connection.try_call("session.events.since", params).await?;
        let Some(missed) = missed.filter(|missed| !missed.snapshot_required) else { return Ok(false) };
        for frame in missed.events {
            Event::deserialize(frame.get("params").unwrap_or(&frame))
                .inspect(|event| known.handle(event, false))
                .ok();
        }
        Ok(true)
    }

    /// Text that overtook the snapshot may be in it already. With no offsets, only the text itself can tell.
    fn drop_what_is_in(&mut self, snapshot: &Snapshot) {
        let Some(inflight) = &snapshot.inflight else { return };
        let (mut text, mut covered) = (String::new(), 0);
        for (place, push) in self.connection.backlog.iter().enumerate() {
            if let Push::Event(event) = push
                && event.kind == "message.delta"
            {
                text += event.payload["text"].as_str().unwrap_or_default();
                covered = if inflight.assistant.ends_with(&text) { place + 1 } else { covered };
            }
        }
        self.connection.backlog.drain(..covered);
    }

    /// A standalone gateway reports that it is idle some time after each turn, by when the next may be under way.
    async fn is_late_idle(&mut self, event: &Event, known: &Knowledge) -> Result<bool> {
        let says_idle = event.kind == "session.info" && event.payload["running"] == false;
        if !says_idle || !known.transcript.is_running() || self.dialect == Dialect::Canonical {
            return Ok(false);
        }
        let is_busy = Live::bot_chat(&mut self.connection).await?.is_some_and(|live| live.is_busy());
        let is_completion =
            |push: &Push| matches!(push, Push::Event(event) if event.kind == "message.complete");
        Ok(is_busy || self.connection.backlog.iter().any(is_completion))
    }

    async fn decline(&mut self, event: &Event, known: &mut Knowledge) -> Result<()> {
        let Some((method, key)) = dialect::declining(&event.kind) else { return Ok(()) };
        known
            .transcript
            .notify(Level::Info, &format!("Hermes sent {}, which cannot be answered here.", event.kind));
        match self
            .connection
            .call::<Value>(method, json!({"request_id": event.payload["request_id"], key: ""}))
            .await
        {
            Ok(_) | Err(Error::Refused { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl Knowledge {
    pub(super) fn is_busy(&self) -> bool {
        self.transcript.is_running() || !self.transcript.queued.is_empty()
    }

    pub(super) fn turn(&self) -> Option<(String, Option<u64>)> {
        self.is_busy().then(|| (self.session_id.clone(), self.generation))
    }

    fn handle(&mut self, event: &Event, is_live: bool) {
        if !(event.session_id == self.session_id || event.kind == "request.cancel") {
            return;
        }
        let is_repeat = self.position.as_ref().is_some_and(|(epoch, last)| {
            *epoch == event.replay_epoch && event.seq.is_some_and(|seq| seq <= *last)
        });
        let generation = event.execution_generation.or(event.payload["execution_generation"].as_u64());
        let is_outdated =
            is_repeat || generation.is_some_and(|generation| Some(generation) < self.generation);
        if !is_outdated {
            self.position = event.seq.map(|seq| (event.replay_epoch.clone(), seq)).or(self.position.take());
            self.generation = generation.or(self.generation);
            if let Some(event) = event.of_turn() {
                self.transcript.handle(event, is_live);
            }
        }
        // A withdrawal counts however late it is, since a snapshot can be older than it.
        if !(is_outdated && event.kind.ends_with(".request")) {
            let turn = self.transcript.is_running().then(|| self.transcript.running_tools());
            self.prompts.handle_event(event, turn);
        }
    }
}
