//! The calls that differ between Hermes's dialects.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::connection::Connection;
use super::events::{Row, Snapshot};
use super::{Error, Result};

/// The title of the one chat that each bot has with its person.
const TITLE: &str = "Bot Chat";

const BUILD_TIMEOUT: Duration = Duration::from_secs(30);
const BUILD_POLL: Duration = Duration::from_millis(250);

const NO_SUCH_SESSION: i64 = 4007;
const TITLE_TAKEN: i64 = 4022;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// `hermes serve` of 0.19.0.
    Legacy,
    /// A later `hermes serve`, which asks by reverse request.
    Intermediate,
    /// `hermes-gateway-v1`, of the `hermes gateway` daemon.
    Canonical,
}

/// A session that a standalone gateway has in memory.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Live {
    pub(super) id: String,
    pub(super) message_count: usize,
    /// Its id in Hermes's store.
    pub(super) session_key: String,
    title: String,
    status: String,
}

impl Live {
    pub(super) fn is_busy(&self) -> bool {
        matches!(self.status.as_str(), "working" | "waiting") || self.is_starting()
    }

    /// Its agent is being built, as for its first message.
    pub(super) fn is_starting(&self) -> bool {
        self.status == "starting"
    }

    pub(super) async fn history(&self, connection: &mut Connection) -> Result<Snapshot> {
        connection.call("session.history", json!({"session_id": self.id})).await
    }

    /// Asking does not take any session's stream.
    async fn all(connection: &mut Connection) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct List {
            sessions: Vec<Live>,
        }
        let list: Option<List> = connection.try_call("session.active_list", json!({})).await?;
        Ok(list.map(|list| list.sessions).unwrap_or_default())
    }

    /// A session that is starting may have a message waiting or may only have been opened. No call tells which,
    /// and only its own client hears when that is over.
    pub(super) async fn all_once_built(connection: &mut Connection) -> Result<Vec<Self>> {
        let deadline = Instant::now() + BUILD_TIMEOUT;
        loop {
            let all = Self::all(connection).await?;
            if !all.iter().any(Self::is_starting) || Instant::now() >= deadline {
                return Ok(all);
            }
            tokio::time::sleep(BUILD_POLL).await;
        }
    }

    /// Each compression of a chat numbers its title.
    pub(super) fn is_bot_chat(&self) -> bool {
        self.title.strip_prefix(TITLE).is_some_and(|rest| rest.is_empty() || rest.starts_with(" #"))
    }

    pub(super) async fn bot_chat(connection: &mut Connection) -> Result<Option<Self>> {
        Ok(Self::all(connection).await?.into_iter().find(Self::is_bot_chat))
    }
}

impl Dialect {
    pub(super) async fn of(connection: &mut Connection) -> Result<Self> {
        // Without this, later gateways fail each approval at once.
        match connection.call::<Value>("client.capabilities", json!({"server_requests": true})).await {
            Ok(_) | Err(Error::Refused { .. }) => {}
            Err(error) => return Err(error),
        }
        for (method, dialect) in
            [("runtime.describe", Self::Canonical), ("profiles.list", Self::Intermediate)]
        {
            if connection.try_call::<Value>(method, json!({})).await?.is_some() {
                return Ok(dialect);
            }
        }
        Ok(Self::Legacy)
    }

    /// Subscribes to the bot's chat, which is made if there is none. No call names a profile that Hermes
    /// might not know: 0.19.0 would answer with the default one's chat.
    pub(super) async fn attach(self, connection: &mut Connection, profile: &str) -> Result<Snapshot> {
        if let Some(snapshot) = self.resume(connection, profile).await? {
            return Ok(snapshot);
        }
        let refusal = match self.create(connection, profile).await {
            Ok(snapshot) => return Ok(snapshot),
            Err(refusal @ Error::Refused { code, .. }) if self == Self::Canonical || code == TITLE_TAKEN => {
                refusal
            }
            Err(error) => return Err(error),
        };
        // Another client may have made it first.
        self.resume(connection, profile).await?.ok_or(refusal)
    }

    /// Says whether a turn is under way. Of a canonical gateway, only the chat of the connection's bot can be asked.
    pub(super) async fn is_working(self, connection: &mut Connection) -> Result<bool> {
        if self != Self::Canonical {
            return Ok(Live::all_once_built(connection).await?.iter().any(Live::is_busy));
        }
        let roster: Value = connection.call("profiles.list", json!({"include_sessions": true})).await?;
        let id = roster["profiles"]
            .as_array()
            .into_iter()
            .flatten()
            .find_map(|row| row["canonical_session"]["id"].as_str());
        match id {
            Some(id) => Ok(resume_by_id(connection, id).await?.running),
            None => Ok(false),
        }
    }

    /// The chat's rows, with the stream left to whoever has it.
    pub(super) async fn peek(self, connection: &mut Connection, profile: &str) -> Result<Vec<Row>> {
        let live = if self == Self::Canonical { None } else { Live::bot_chat(connection).await? };
        let snapshot = match live {
            Some(live) => Some(live.history(connection).await?),
            None => self.resume(connection, profile).await?,
        };
        Ok(snapshot.unwrap_or_default().messages)
    }

    /// `None` if there is no chat yet.
    pub(super) async fn resume(self, connection: &mut Connection, profile: &str) -> Result<Option<Snapshot>> {
        if self != Self::Canonical {
            return match connection.call("session.resume", json!({"session_id": TITLE})).await {
                Err(Error::Refused { code: NO_SUCH_SESSION, .. }) => Ok(None),
                outcome => outcome.map(Some),
            };
        }
        let roster: Value = connection.call("profiles.list", json!({"include_sessions": true})).await?;
        let ours = roster["profiles"].as_array().into_iter().flatten().find(|row| row["name"] == profile);
        let session = &ours
            .ok_or_else(|| Error::Invalid(format!("Hermes's gateway does not serve {profile:?}")))?["canonical_session"];
        match session["resolved_id"].as_str().or(session["id"].as_str()) {
            Some(id) => resume_by_id(connection, id).await.map(Some),
            None => Ok(None),
        }
    }

    async fn create(self, connection: &mut Connection, profile: &str) -> Result<Snapshot> {
        if self == Self::Canonical {
            let params =
                json!({"profile": profile, "title": TITLE, "source": "gui", "follow_profile_config": true});
            let created: Snapshot = connection.call("session.create", params).await?;
            return resume_by_id(connection, &created.session_id).await;
        }
        // A title given at creation is not stored until the first turn has ended.
        let created: Snapshot = connection.call("session.create", json!({"source": "gui"})).await?;
        connection
            .call::<Value>("session.title", json!({"session_id": created.session_id, "title": TITLE}))
            .await?;
        Ok(created)
    }
}

pub(super) async fn resume_by_id(connection: &mut Connection, id: &str) -> Result<Snapshot> {
    connection.call("session.resume", json!({"session_id": id, "defer_history": true})).await
}

/// Hermes 0.19.0 asks for these by event, and waits minutes for an answer. Gives the call that declines one.
pub(super) fn declining(event: &str) -> Option<(&'static str, &'static str)> {
    match event {
        "sudo.request" => Some(("sudo.respond", "password")),
        "secret.request" => Some(("secret.respond", "value")),
        "terminal.read.request" => Some(("terminal.read.respond", "text")),
        _ => None,
    }
}
