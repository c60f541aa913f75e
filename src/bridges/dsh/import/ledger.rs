//! What the importer knows: how far each archive has been read, and what has become of each summary.
//!
//! A summary enters in the same transaction that moves its archive's mark, and its text stays until it has been
//! delivered. A delivery can be repeated without harm, so a kill at any point loses and doubles nothing.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension as _, Result, Transaction};

use super::frames::Position;
use super::lines::{Header, Summary};

pub(super) const VERSION: i32 = 1;

/// How much of an archive is known, and how to tell that it is still the same one.
#[derive(Debug, Default)]
pub(super) struct Mark {
    /// Its size and time of change when it was read.
    pub(super) stamp: String,
    pub(super) position: Position,
    /// The bytes before the position. In a frame, they end with its checksum.
    pub(super) tail: Vec<u8>,
    pub(super) header: Header,
    /// What keeps the position from moving on.
    pub(super) damage: Option<String>,
    /// What is wrong with a line before the position.
    pub(super) flaw: Option<String>,
}

/// A summary that has not been delivered.
pub(super) struct Pending {
    pub(super) summary: Summary,
    pub(super) project: Option<String>,
    /// Hermes has been asked to distil it.
    pub(super) was_asked: bool,
}

pub(super) struct Ledger(Connection);

impl Ledger {
    /// With `is_trial`, changes go to a copy that is thrown away.
    pub(super) fn open(path: &Path, is_trial: bool) -> Result<Self> {
        let database = Connection::open(if is_trial { Path::new("") } else { path })?;
        database.busy_timeout(Duration::from_secs(30))?;
        if database.pragma_query_value(None, "user_version", |row| row.get(0)) == Ok(0) {
            database.execute_batch(include_str!("ledger.sql"))?;
        }
        if is_trial && path.metadata().is_ok_and(|file| file.len() > 0) {
            database.execute("ATTACH ?1 AS kept", [path.to_string_lossy()])?;
            for table in ["archives", "summaries", "pointers"] {
                database.execute(&format!("INSERT INTO {table} SELECT * FROM kept.{table}"), [])?;
            }
            database.execute("DETACH kept", [])?;
        }
        Ok(Self(database))
    }

    pub(super) fn version(&self) -> Result<i32> {
        self.0.pragma_query_value(None, "user_version", |row| row.get(0))
    }

    pub(super) fn begin(&self) -> Result<Transaction<'_>> {
        self.0.unchecked_transaction()
    }

    pub(super) fn mark(&self, archive: &str) -> Result<Option<Mark>> {
        let mut select = self.0.prepare_cached("SELECT stamp, offset, decompressed, tail, session, project, damage, flaw FROM archives WHERE path = ?1")?;
        let mark = select.query_one([archive], |row| {
            let size = |column| row.get(column).map(i64::cast_unsigned);
            Ok(Mark {
                stamp: row.get(0)?,
                position: Position { offset: size(1)?, decompressed: size(2)? },
                tail: row.get(3)?,
                header: Header { id: row.get(4)?, cwd: row.get(5)? },
                damage: row.get(6)?,
                flaw: row.get(7)?,
            })
        });
        mark.optional()
    }

    pub(super) fn set_mark(
        &self,
        archive: &str,
        Mark { stamp, position, tail, header, damage, flaw }: &Mark,
    ) -> Result<()> {
        let (offset, decompressed) = (position.offset.cast_signed(), position.decompressed.cast_signed());
        let mut replace =
            self.0.prepare_cached("REPLACE INTO archives VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)")?;
        replace
            .execute((archive, stamp, offset, decompressed, tail, &header.id, &header.cwd, damage, flaw))
            .map(drop)
    }

    /// One that is known already, from a parent conversation or an older format, stays as it is.
    pub(super) fn add(&self, Summary { id, time, text }: &Summary, project: Option<&str>) -> Result<()> {
        let mut insert = self.0.prepare_cached(
            "INSERT OR IGNORE INTO summaries (id, time, project, text) VALUES (?1, ?2, ?3, ?4)",
        )?;
        insert.execute((id, time, project, text)).map(drop)
    }

    /// Records a summary as delivered, whether or not it has been seen.
    pub(super) fn settle(&self, id: &str) -> Result<()> {
        self.0.prepare_cached("REPLACE INTO summaries (id) VALUES (?1)")?.execute([id]).map(drop)
    }

    pub(super) fn note_asked(&self, id: &str) -> Result<()> {
        self.0.execute("UPDATE summaries SET was_asked = TRUE WHERE id = ?1", [id]).map(drop)
    }

    /// The ids of the pending summaries, each with its project: by project, and oldest first.
    pub(super) fn pending_ids(&self) -> Result<Vec<(Option<String>, String)>> {
        let mut select = self.0.prepare_cached(
            "SELECT project, id FROM summaries WHERE text IS NOT NULL ORDER BY project, time",
        )?;
        select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
    }

    pub(super) fn pending(&self, id: &str) -> Result<Pending> {
        let mut select =
            self.0.prepare_cached("SELECT time, text, project, was_asked FROM summaries WHERE id = ?1")?;
        select.query_one([id], |row| {
            let summary = Summary { id: id.to_owned(), time: row.get(0)?, text: row.get(1)? };
            Ok(Pending { summary, project: row.get(2)?, was_asked: row.get(3)? })
        })
    }

    /// The entries that still have to go into `MEMORY.md`.
    pub(super) fn pointers(&self) -> Result<Vec<String>> {
        self.0
            .prepare_cached("SELECT entry FROM pointers ORDER BY rowid")?
            .query_map([], |row| row.get(0))?
            .collect()
    }

    pub(super) fn set_pointer(&self, entry: &str, is_waiting: bool) -> Result<()> {
        let change = if is_waiting {
            "INSERT OR IGNORE INTO pointers VALUES (?1)"
        } else {
            "DELETE FROM pointers WHERE entry = ?1"
        };
        self.0.prepare_cached(change)?.execute([entry]).map(drop)
    }
}
