//! The one task that talks to a bot's gateway. It is attached while someone views the chat or a turn
//! is under way, and reconnects for as long.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::attached::{AttachedChat, Knowledge};
use super::connection::Connection;
use super::dialect::{Dialect, Live};
use super::gateway::{Gateway, Gateways, Need};
use super::model::{self, Answer, Block, Change, Chat, State, Update};
use super::{Error, Result, fold};
use crate::hermes::Profile;
use crate::os;

/// A viewer that reloads finds the connection still there.
const LINGER: Duration = Duration::from_secs(5);

/// After this much silence from a legacy gateway, we check that it has nothing to tell us.
const SUSPICION: Duration = Duration::from_secs(5);

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// A gateway that has gone may be restarting. We start one of our own only once retries are this far apart.
const START_AFTER: Duration = Duration::from_secs(8);

/// A viewer that falls this many updates behind has to open the chat again.
const MAX_BEHIND: usize = 4096;

pub(super) type Reply<T> = oneshot::Sender<Result<T>>;

pub(super) enum Order {
    Open(Reply<(Chat, broadcast::Receiver<Update>)>),
    History(Reply<Vec<Block>>),
    Send(String, Reply<()>),
    Interrupt(Reply<bool>),
    Answer(String, Answer, Reply<()>),
    Page(Reply<(Gateway, String)>),
}

enum Phase {
    Detached,
    Attached(Box<AttachedChat>),
    Reconnecting {
        trouble: String,
        pause: Duration,
    },
    /// We take the stream back only when a person asks for that.
    Displaced,
}

struct Session {
    profile: Profile,
    gateways: Arc<Gateways>,
    phase: Phase,
    known: Knowledge,
    viewers: broadcast::Sender<Update>,
    seq: u64,
    /// As the viewers have it.
    state: State,
}

pub(super) fn spawn(profile: Profile, gateways: Arc<Gateways>) -> mpsc::Sender<Order> {
    let (sender, orders) = mpsc::channel(16);
    let session = Session {
        profile,
        gateways,
        phase: Phase::Detached,
        known: Knowledge::default(),
        viewers: broadcast::Sender::new(MAX_BEHIND),
        seq: 0,
        state: State::default(),
    };
    tokio::spawn(session.run(orders));
    sender
}

impl Session {
    async fn run(mut self, mut orders: mpsc::Receiver<Order>) {
        // Orders do not move it, so a client that keeps asking cannot put off a retry.
        let mut since = Instant::now();
        loop {
            let (is_viewed, is_busy) = (self.viewers.receiver_count() > 0, self.is_busy());
            let pause = match &self.phase {
                Phase::Reconnecting { pause, .. } => Some(*pause),
                Phase::Attached(attached) if is_busy || is_viewed => {
                    (attached.dialect == Dialect::Legacy).then_some(SUSPICION)
                }
                Phase::Attached(_) | Phase::Displaced if !is_viewed => Some(LINGER),
                _ => None,
            };
            let (mut is_order, phase) = (false, std::mem::discriminant(&self.phase));
            let listen = async {
                let Phase::Attached(attached) = &mut self.phase else { return None };
                Some(attached.connection.listen().await)
            };
            let outcome = tokio::select! {
                order = orders.recv() => match order {
                    Some(order) => {
                        is_order = true;
                        self.obey(order).await;
                        Ok(())
                    }
                    None => return,
                },
                Some(heard) = listen => heard,
                () = self.viewers.closed(), if is_viewed => Ok(()),
                () = sleep_until(since + pause.unwrap_or_default()), if pause.is_some() => self.wake().await,
            };
            let outcome = match (outcome, &mut self.phase) {
                (Ok(()), Phase::Attached(attached)) => attached.catch_up(&mut self.known).await,
                (outcome, _) => outcome,
            };
            if let Err(error) = outcome {
                self.lose(&error);
            }
            self.publish();
            if !is_order || phase != std::mem::discriminant(&self.phase) {
                since = Instant::now();
            }
        }
    }

    fn is_busy(&self) -> bool {
        self.known.is_busy() || !self.state.prompts.is_empty()
    }

    /// A pause has passed with nothing heard.
    async fn wake(&mut self) -> Result<()> {
        let (is_viewed, is_busy) = (self.viewers.receiver_count() > 0, self.is_busy());
        match &mut self.phase {
            Phase::Reconnecting { pause, .. } if is_viewed || (is_busy && *pause < START_AFTER) => {
                let need = if *pause < START_AFTER { Need::Running } else { Need::Any };
                self.connect(need).await?;
            }
            Phase::Attached(attached) if is_busy || is_viewed => {
                if !attached.reconcile(&mut self.known).await? {
                    self.phase = Phase::Displaced;
                }
            }
            _ => (self.phase, self.known) = (Phase::Detached, Knowledge::default()),
        }
        Ok(())
    }

    fn lose(&mut self, error: &Error) {
        let pause = match self.phase {
            Phase::Reconnecting { pause, .. } => (pause * 2).min(LAST_RETRY),
            _ => FIRST_RETRY,
        };
        self.known.prompts.cast_doubt();
        self.phase = Phase::Reconnecting { trouble: error.to_string(), pause };
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Open(reply) => {
                let opened = self.take_stream().await;
                self.publish();
                let chat = Chat {
                    seq: self.seq,
                    blocks: self.known.transcript.blocks().to_vec(),
                    state: self.state.clone(),
                };
                self.answer_with(reply, opened.map(|()| (chat, self.viewers.subscribe())));
            }
            Order::History(reply) => drop(reply.send(self.history().await)),
            Order::Interrupt(reply) => drop(reply.send(self.interrupt().await)),
            Order::Send(text, reply) => {
                let sent = self.send(text).await;
                self.answer_with(reply, sent);
            }
            Order::Answer(id, answer, reply) => {
                let answered = self.answer(&id, &answer).await;
                self.answer_with(reply, answered);
            }
            Order::Page(reply) => drop(reply.send(self.page().await)),
        }
    }

    fn answer_with<T>(&mut self, reply: Reply<T>, outcome: Result<T>) {
        if let (Err(error @ Error::Down(_)), Phase::Attached(_)) = (&outcome, &self.phase) {
            self.lose(error);
        }
        reply.send(outcome).ok();
    }

    async fn attached(&self, need: Need) -> Result<AttachedChat> {
        let gateway = self.gateways.of(&self.profile, need).await?;
        AttachedChat::over(Connection::to(&gateway).await?, self.profile.name()).await
    }

    async fn connect(&mut self, need: Need) -> Result<()> {
        let mut attached = self.attached(need).await?;
        attached.attach(&mut self.known).await?;
        attached.catch_up(&mut self.known).await?;
        self.phase = Phase::Attached(Box::new(attached));
        Ok(())
    }

    /// Makes sure that we are attached and have missed nothing, as a person has asked for the chat.
    async fn take_stream(&mut self) -> Result<()> {
        let Phase::Attached(attached) = &mut self.phase else { return self.connect(Need::Any).await };
        // An intermediate gateway has no known way to tell whether another client has had the stream.
        let is_stale = !attached.has_stream(&mut self.known).await?
            || (attached.dialect == Dialect::Intermediate && !self.known.transcript.is_running());
        // A message that waits for its agent to be built is in no snapshot, and would be lost from view.
        if is_stale && self.known.transcript.queued.is_empty() {
            attached.attach(&mut self.known).await?;
        }
        Ok(())
    }

    async fn send(&mut self, text: String) -> Result<()> {
        let id = os::random_text::<16>();
        self.take_stream().await?;
        self.known.transcript.queued.push(text.clone());
        self.publish();
        let Phase::Attached(attached) = &mut self.phase else {
            unreachable!("the stream has just been taken")
        };
        let mut outcome = attached.submit(&mut self.known, &text, &id).await;
        if let (Err(error @ Error::Down(_)), Dialect::Canonical) = (&outcome, attached.dialect) {
            self.lose(error);
            if let (Ok(()), Phase::Attached(attached)) = (self.connect(Need::Running).await, &mut self.phase)
            {
                outcome = attached.submit(&mut self.known, &text, &id).await;
            }
        }
        if outcome.is_err() {
            self.known.transcript.queued.pop_if(|last| *last == text);
        }
        outcome
    }

    async fn answer(&mut self, id: &str, answer: &Answer) -> Result<()> {
        self.known.prompts.respond(id, answer)?;
        if !matches!(self.phase, Phase::Attached(_)) {
            self.connect(Need::Running).await?;
        }
        let Phase::Attached(attached) = &mut self.phase else { unreachable!("it has just connected") };
        if self.known.prompts.is_nameless(id) && !attached.has_stream(&mut self.known).await? {
            // Another client has had the chat, so what waits now may be another command.
            self.known.prompts.handle_answered(id);
            self.phase = Phase::Displaced;
            return Err(Error::Stale);
        }
        attached.answer(&mut self.known, id, answer).await
    }

    async fn history(&mut self) -> Result<Vec<Block>> {
        let mut spare = None;
        let attached = match &mut self.phase {
            Phase::Attached(attached) if attached.dialect == Dialect::Canonical => {
                return Ok(self.known.transcript.blocks().to_vec());
            }
            Phase::Attached(attached) => &mut **attached,
            Phase::Reconnecting { .. } => spare.insert(self.attached(Need::Running).await?),
            _ => spare.insert(self.attached(Need::Any).await?),
        };
        Ok(fold::history(&attached.dialect.peek(&mut attached.connection, self.profile.name()).await?))
    }

    async fn interrupt(&mut self) -> Result<bool> {
        let mut spare = None;
        let (attached, is_attached) = match &mut self.phase {
            Phase::Attached(attached) => (&mut **attached, true),
            _ => match self.attached(Need::Running).await {
                Err(Error::NoneRuns(_)) if !self.is_busy() => return Ok(false),
                attached => (spare.insert(attached?), false),
            },
        };
        let turn = match attached.dialect {
            // The turn may be another client's, and then its stream stays theirs.
            Dialect::Legacy | Dialect::Intermediate => Live::bot_chat(&mut attached.connection)
                .await?
                .filter(Live::is_busy)
                .map(|live| (live.id, None)),
            Dialect::Canonical if is_attached => None,
            Dialect::Canonical => {
                let snapshot = attached.dialect.resume(&mut attached.connection, self.profile.name()).await?;
                snapshot
                    .filter(|snapshot| snapshot.running)
                    .map(|snapshot| (snapshot.session_id, snapshot.execution_generation))
            }
        };
        let Some((session_id, generation)) = turn.or(self.known.turn().filter(|_| is_attached)) else {
            return Ok(false);
        };
        attached.interrupt(&session_id, generation).await.map(|()| true)
    }

    async fn page(&mut self) -> Result<(Gateway, String)> {
        let gateway = self.gateways.of(&self.profile, Need::Page).await?;
        // The page needs the chat to exist, and the gateway may be a new one.
        if !self.is_busy() {
            self.connect(Need::Page).await?;
        }
        Ok((gateway, self.known.stored_id.clone()))
    }

    fn publish(&mut self) {
        let (connection, trouble) = match &self.phase {
            Phase::Reconnecting { trouble, .. } => (model::Connection::Reconnecting, Some(trouble.clone())),
            Phase::Displaced => (model::Connection::Displaced, None),
            Phase::Attached(_) | Phase::Detached => (model::Connection::Open, None),
        };
        let transcript = &mut self.known.transcript;
        let state = State {
            connection,
            trouble,
            running: transcript.is_running(),
            model: transcript.model.clone(),
            queued: transcript.queued.clone(),
            prompts: self.known.prompts.shown(),
        };
        let mut changes = transcript.poll_changes();
        if std::mem::replace(&mut self.state, state) != self.state {
            changes.push(Change::State { state: self.state.clone() });
        }
        for change in changes {
            // `UsesComputer` is an event, and no change to the chat.
            self.seq += u64::from(change != Change::UsesComputer);
            self.viewers.send(Update { seq: self.seq, change }).ok();
        }
    }
}
