//! Talking to bots through Hermes's gateways, in one shape whichever dialect they speak. It knows
//! nothing of screens. `docs/chat.md` describes the dialects.
//!
//! [`gateway`] finds or starts a bot's gateway, and [`session`] is the one task that talks to it.
//! [`fold`] and [`prompts`] do no I/O: they turn its events into the [`model`] that viewers see.

mod attached;
mod connection;
mod dialect;
mod events;
mod fold;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod gateway;
mod model;
mod prompts;
mod session;
mod wake;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::{Mutex, broadcast, mpsc, oneshot};

use self::gateway::Gateways;
pub(crate) use self::model::{Answer, Block, Change, Chat, Connection, Level, Prompt, Request, Update};
use self::session::{Order, Reply};
use crate::hermes::{Profile, Root};
use crate::os;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("Hermes is not installed, or not on PATH; HERMES_EXE can name it")]
    NoHermes,
    #[error("Hermes's gateway did not start: {0}")]
    Launch(String),
    #[error("Hermes's gateway is down: {0}")]
    Down(String),
    #[error("Hermes's gateway is down: none runs for the profile {0:?}")]
    NoneRuns(String),
    #[error(
        "Hermes's gateway refuses our token; set HERMES_DASHBOARD_SESSION_TOKEN to its own, here or in the profile's .env"
    )]
    Unauthorized,
    #[error("Hermes refused: {message}")]
    Refused { code: i64, reason: String, message: String },
    #[error("the terminal view needs Hermes's dashboard, and this bot's gateway has none; {0}")]
    NoPage(&'static str),
    #[error("that request is no longer open")]
    Stale,
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Os(#[from] os::Error),
}

impl Error {
    fn down(cause: impl std::fmt::Display) -> Self {
        Self::Down(cause.to_string())
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Serialize)]
pub(crate) struct Bot {
    pub(crate) profile: String,
    profile_key: String,
    pub(crate) display_name: String,
    pub(crate) description: String,
}

/// It is read from disk, so no gateway has to run.
pub(crate) fn roster(root: &Root) -> Vec<Bot> {
    root.profiles().iter().map(Bot::of).collect()
}

impl Bot {
    pub(crate) fn of(profile: &Profile) -> Self {
        let card = profile.card();
        Self {
            profile: profile.name().to_owned(),
            profile_key: profile.key(),
            display_name: card.display_name,
            description: card.description,
        }
    }
}

/// The chats of all bots. Each has at most one connection, however many view it.
pub(crate) struct Chats {
    pub(crate) gateways: Arc<Gateways>,
    /// By home.
    sessions: Mutex<HashMap<PathBuf, mpsc::Sender<Order>>>,
}

impl Chats {
    pub(crate) fn new(gateways: Gateways) -> Self {
        Self { gateways: Arc::new(gateways), sessions: Mutex::default() }
    }

    /// Attaches to the bot's chat for as long as the receiver lives. It gives the updates that follow the chat.
    pub(crate) async fn open(&self, profile: &Profile) -> Result<(Chat, broadcast::Receiver<Update>)> {
        self.order(profile, Order::Open).await
    }

    /// What has been said so far. It takes the stream from no other client.
    pub(crate) async fn history(&self, profile: &Profile) -> Result<Vec<Block>> {
        self.order(profile, Order::History).await
    }

    /// Returns once Hermes has the message.
    pub(crate) async fn send(&self, profile: &Profile, text: String) -> Result<()> {
        if text.trim().is_empty() {
            return Err(Error::Invalid("the message is empty".to_owned()));
        }
        self.order(profile, |reply| Order::Send(text, reply)).await
    }

    /// Says whether there was a turn to interrupt. It starts no gateway.
    pub(crate) async fn interrupt(&self, profile: &Profile) -> Result<bool> {
        self.order(profile, Order::Interrupt).await
    }

    pub(crate) async fn answer(&self, profile: &Profile, prompt: String, answer: Answer) -> Result<()> {
        self.order(profile, |reply| Order::Answer(prompt, answer, reply)).await
    }

    /// A gateway that serves the dashboard's page, and the id under which that page finds the chat.
    pub(crate) async fn page(&self, profile: &Profile) -> Result<(gateway::Gateway, String)> {
        self.order(profile, Order::Page).await
    }

    async fn order<T>(&self, profile: &Profile, order: impl FnOnce(Reply<T>) -> Order) -> Result<T> {
        let mut sessions = self.sessions.lock().await;
        let session = sessions
            .entry(profile.home().to_owned())
            .or_insert_with(|| session::spawn(profile.clone(), Arc::clone(&self.gateways)))
            .clone();
        drop(sessions);
        let (reply, outcome) = oneshot::channel();
        session.send(order(reply)).await.ok();
        outcome.await.unwrap_or_else(|_| Err(Error::down("we are shutting down")))
    }
}
