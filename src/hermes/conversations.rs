//! Hermes's past conversations, in `state.db`. They are only ever read.
//!
//! A search reads the messages themselves, newest first. Hermes's full-text tables differ by release, and none
//! of them finds a Chinese word of two characters.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension as _, Row};
use serde::Serialize;
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(5);

/// In characters.
const EXCERPT: usize = 400;
const MAX_MESSAGE: usize = 4000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConversationError {
    #[error("Hermes has no conversations yet: there is no {}", .0.display())]
    Missing(PathBuf),
    #[error("Hermes has no conversation {0:?}")]
    Unknown(String),
    #[error("cannot read Hermes's state.db: {0}")]
    Database(#[from] rusqlite::Error),
}

#[derive(Debug, Serialize)]
pub(crate) struct Message {
    session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(rename = "message_id")]
    id: i64,
    role: String,
    time: Option<String>,
    text: String,
}

pub(crate) fn file(home: &Path) -> PathBuf {
    home.join("state.db")
}

pub(crate) struct Conversations {
    database: Connection,
    /// Selects the messages that have not been rewound. More conditions can follow.
    select: String,
}

impl Conversations {
    pub(crate) fn open(home: &Path) -> Result<Self, ConversationError> {
        let path = file(home);
        if !path.exists() {
            return Err(ConversationError::Missing(path));
        }
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        database.busy_timeout(TIMEOUT)?;
        let has = |column| database.column_exists(None, "messages", column);
        let standing = match (has("active")?, has("compacted")?) {
            (true, true) => "(m.active = 1 OR m.compacted = 1)",
            (true, false) => "m.active = 1",
            (false, _) => "1",
        };
        let select = format!(
            "SELECT m.session_id, s.title, m.id, m.role, strftime('%Y-%m-%dT%H:%M:%SZ', m.timestamp, 'unixepoch'), \
             CAST(m.content AS BLOB) FROM messages m CROSS JOIN sessions s ON s.id = m.session_id \
             WHERE {standing} AND m.content != ''"
        );
        Ok(Self { database, select })
    }

    /// The newest messages that have every word of the query, in any case and even within a longer word.
    pub(crate) fn search(
        &self,
        query: &str,
        with_tools: bool,
        limit: usize,
    ) -> Result<Vec<Message>, ConversationError> {
        let query = query.to_lowercase();
        let words: Vec<_> = query.split_whitespace().map(|word| word.trim_matches('"')).collect();
        let mut statement = self.database.prepare(&format!(
            "{} AND (?1 OR m.role IN ('user', 'assistant')) AND s.source NOT IN ('subagent', 'tool') ORDER BY m.id DESC",
            self.select
        ))?;
        let hit = |message: Message| {
            let text = message.text.to_lowercase();
            let first = text
                .find(words.first().unwrap_or(&""))
                .filter(|_| words.iter().all(|word| text.contains(word)))?;
            let start = text[..first].chars().count().saturating_sub(EXCERPT / 4);
            Some(Message { text: cut(&message.text, start, EXCERPT), ..message })
        };
        let hits = statement.query_map([with_tools], message)?.filter_map(|row| row.map(hit).transpose());
        Ok(hits.take(limit).collect::<Result<_, _>>()?)
    }

    /// What the tools have answered in the newest conversation that has a prompt with this beginning, if there is one.
    pub(crate) fn tool_results_of(&self, opening: &str) -> Result<Option<Vec<String>>, ConversationError> {
        let find =
            "SELECT session_id FROM messages WHERE role = 'user' AND instr(content, ?1) = 1 ORDER BY id DESC";
        let session: Option<String> =
            self.database.query_row(find, [opening], |row| row.get(0)).optional()?;
        let messages = session.map(|session| self.read(&session, 0, usize::MAX)).transpose()?;
        Ok(messages.map(|all| {
            all.into_iter().filter(|message| message.role == "tool").map(|message| message.text).collect()
        }))
    }

    /// The id and the source, such as `cli` or `telegram`, of the newest conversation in which one of the latest results of
    /// tools has this text.
    pub(crate) fn with_tool_result(&self, text: &str) -> Result<Option<(String, String)>, ConversationError> {
        let find = "SELECT s.id, s.source FROM (SELECT * FROM messages WHERE role = 'tool' ORDER BY id DESC LIMIT 20000) m \
            JOIN sessions s ON s.id = m.session_id WHERE instr(m.content, ?1) > 0 ORDER BY m.id DESC";
        Ok(self.database.query_row(find, [text], |row| Ok((row.get(0)?, row.get(1)?))).optional()?)
    }

    /// One conversation in order, from the message with this id on.
    pub(crate) fn read(
        &self,
        session: &str,
        from: i64,
        limit: usize,
    ) -> Result<Vec<Message>, ConversationError> {
        if !self.database.prepare("SELECT 1 FROM sessions WHERE id = ?1")?.exists([session])? {
            return Err(ConversationError::Unknown(session.chars().take(100).collect()));
        }
        let query = format!("{} AND m.session_id = ?1 AND m.id >= ?2 ORDER BY m.id", self.select);
        let mut statement = self.database.prepare(&query)?;
        let shorten =
            |message: Message| Message { text: cut(&message.text, 0, MAX_MESSAGE), title: None, ..message };
        let messages = statement.query_map((session, from), message)?.map(|row| row.map(shorten));
        Ok(messages.take(limit).collect::<Result<_, _>>()?)
    }
}

fn message(row: &Row<'_>) -> rusqlite::Result<Message> {
    Ok(Message {
        session_id: row.get(0)?,
        title: row.get(1)?,
        id: row.get(2)?,
        role: row.get(3)?,
        time: row.get(4)?,
        text: text_of(row.get_ref(5)?.as_bytes()?),
    })
}

/// A message with pictures is stored as a list of parts.
fn text_of(content: &[u8]) -> String {
    match content.strip_prefix(b"\0json:").map(serde_json::from_slice) {
        Some(Ok(Value::Array(parts))) => parts
            .iter()
            .filter_map(|part| part["text"].as_str().or(part.as_str()))
            .collect::<Vec<_>>()
            .join("\n"),
        Some(Ok(other)) => other.to_string(),
        _ => String::from_utf8_lossy(content).into_owned(),
    }
}

fn cut(text: &str, start: usize, length: usize) -> String {
    let mut rest = text.chars().skip(start);
    let kept: String = rest.by_ref().take(length).collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{kept}{}", mark(start > 0), mark(rest.next().is_some()))
}
