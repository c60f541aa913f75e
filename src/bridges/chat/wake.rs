//! Giving a bot a message of our own, in the conversation that waits for it, and never in the middle of a turn.

use serde_json::{Value, json};

use super::connection::Connection;
use super::dialect::{self, Dialect, Live};
use super::events::Snapshot;
use super::gateway::Need;
use super::{Chats, Error, Result};
use crate::hermes::Profile;
use crate::hermes::conversations::Conversations;
use crate::os;

/// The conversations that a gateway's own clients show. A reply in any other, as in Telegram's or a terminal's, would
/// reach nobody.
const REACHABLE_SOURCES: [&str; 3] = ["gui", "tui", "desktop"];

/// A conversation that has no turn under way.
pub(crate) struct Listener(Conversation);

enum Conversation {
    BotChat,
    Other { connection: Box<Connection>, dialect: Dialect, session_id: String },
}

impl Chats {
    /// The conversation in which a tool's result has had `mark`, or else the bot's own chat. `None` while a turn that may be
    /// its own is under way. It starts a gateway if it has to.
    pub(crate) async fn listener(&self, profile: &Profile, mark: &str) -> Result<Option<Listener>> {
        let mut connection = Connection::to(&self.gateways.of(profile, Need::Any).await?).await?;
        let dialect = Dialect::of(&mut connection).await?;
        // Hermes stores a turn at its end, so the turns are asked for before the store is.
        let live = if dialect == Dialect::Canonical {
            Vec::new()
        } else {
            Live::all_once_built(&mut connection).await?
        };
        let (home, mark) = (profile.home().to_owned(), mark.to_owned());
        let Some((id, source)) =
            os::blocking(move || Conversations::open(&home).ok()?.with_tool_result(&mark).ok()?).await
        else {
            return Ok((!live.iter().any(Live::is_busy)).then_some(Listener(Conversation::BotChat)));
        };
        let own = live.iter().find(|live| live.session_key == id);
        let session_id = match own {
            Some(own) if own.is_busy() => return Ok(None),
            // Our own connection has that stream, for those who view the chat.
            Some(own) if own.is_bot_chat() => None,
            Some(own) => Some(own.id.clone()),
            None if REACHABLE_SOURCES.contains(&source.as_str()) => {
                match resume(&mut connection, dialect, &id).await {
                    Ok(snapshot) if snapshot.running => return Ok(None),
                    Ok(snapshot) => Some(snapshot.session_id),
                    Err(Error::Refused { .. }) => None,
                    Err(error) => return Err(error),
                }
            }
            None => None,
        };
        Ok(match session_id {
            Some(session_id) => {
                Some(Conversation::Other { connection: Box::new(connection), dialect, session_id })
            }
            None if live.iter().any(|live| live.is_bot_chat() && live.is_busy()) => None,
            None => Some(Conversation::BotChat),
        }
        .map(Listener))
    }

    pub(crate) async fn tell(
        &self,
        profile: &Profile,
        Listener(conversation): Listener,
        text: String,
    ) -> Result<()> {
        let Conversation::Other { mut connection, dialect, session_id } = conversation else {
            return self.send(profile, text).await;
        };
        let mut params = json!({"session_id": session_id, "text": text});
        if dialect == Dialect::Canonical {
            params["submission_id"] = os::random_text::<16>().into();
        }
        connection.call::<Value>("prompt.submit", params).await.map(drop)
    }
}

async fn resume(connection: &mut Connection, dialect: Dialect, id: &str) -> Result<Snapshot> {
    match dialect {
        Dialect::Canonical => dialect::resume_by_id(connection, id).await,
        _ => connection.call("session.resume", json!({"session_id": id})).await,
    }
}
