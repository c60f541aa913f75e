//! Hermes's MCP servers as rows of DSH.
//!
//! A row names only the server. It runs `botscreen dsh mcp run`, which reads Hermes's entry when DSH connects, so no
//! secret is in DSH's files and an edit of the entry needs no new sync.

mod http;
mod relay;

use std::collections::HashSet;
use std::time::Duration;

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use super::bundle::{self, Row};
use super::old_plugins::{Legacy, SERVER_ROW};
use super::patch::Patch;
use super::{Bridge, Capability, Changes, Result, refuse};
use crate::hermes::Profile;
use crate::hermes::python::{Question, Worker};
use crate::hermes::servers::{self, Server};

const MAX_NAMESPACE: usize = 32;
const VET_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Synced,
    /// Hermes has it and DSH does not.
    Missing,
    /// Its row differs from what a sync would write.
    Changed,
    /// DSH has a row that a sync would remove.
    Stale,
    Skipped,
}

#[derive(Debug, Serialize)]
pub(crate) struct Standing {
    pub(crate) name: String,
    pub(crate) state: State,
    pub(crate) detail: Option<String>,
    #[serde(skip)]
    row: Option<Row>,
}

impl Standing {
    pub(crate) fn has_drifted(&self) -> bool {
        !matches!(self.state, State::Synced | State::Skipped)
    }
}

impl Bridge {
    /// Compares Hermes's servers with the bundle's rows.
    pub(crate) fn servers(&self) -> Result<Vec<Standing>> {
        let [own, _] = self.dsh.patches();
        self.compare(&Patch::load(&own)?)
    }

    pub(crate) fn sync_servers(&self, dry_run: bool) -> Result<Changes> {
        let (rows, notes) = split(self.servers()?);
        let mut changes = self.replace_server_rows(rows, dry_run)?;
        changes.notes = notes;
        Ok(changes)
    }

    pub(crate) fn clear_servers(&self, dry_run: bool) -> Result<Changes> {
        self.replace_server_rows(Vec::new(), dry_run)
    }

    /// A fault in Hermes's settings does not stop an install.
    pub(super) fn rows_in_place_of(&self, legacy: &Legacy, notes: &mut Vec<String>) -> Vec<Row> {
        let (rows, more) = match legacy.patch.as_ref().map(|patch| self.compare(patch)) {
            Some(Err(error)) => (Vec::new(), vec![format!("MCP servers are not synced: {error}")]),
            standings => split(standings.and_then(Result::ok).unwrap_or_default()),
        };
        notes.extend(more);
        rows
    }

    /// Speaks MCP on stdin and stdout for one of Hermes's servers.
    pub(crate) fn run_server(&self, name: &str) -> Result<()> {
        relay::run(|| {
            let bot = self.bot_for(Capability::Mcp)?;
            let server = match servers::all(bot.home())?.remove(name) {
                Some(Ok(server)) => server,
                Some(Err(cause)) => refuse!("the MCP server {name:?} cannot be used: {cause}"),
                None => refuse!("Hermes no longer has the MCP server {name:?}; run `botscreen dsh mcp sync`"),
            };
            if let Some(objection) = vet(&mut Worker::start(&bot).ok(), name, &server) {
                refuse!("the MCP server {name:?} cannot be used: {objection}");
            }
            Ok((server, bot))
        })
    }

    fn compare(&self, own_patch: &Patch) -> Result<Vec<Standing>> {
        let (bot, excluded): (Profile, _) = (self.existing_bot()?, self.settings()?.excluded_servers()?);
        let shared_patch = Patch::load(&self.dsh.patches()[1])?;
        let users_rows: Vec<_> = own_patch.inserted().chain(shared_patch.inserted()).collect();
        let (all, mut present) = (servers::all(bot.home())?, self.server_rows()?);
        let mut worker = (!all.is_empty()).then(|| Worker::start(&bot).ok()).flatten();
        // A name that is fine as it is keeps it.
        let mut taken: HashSet<_> = all.keys().cloned().chain([bundle::TOOLS.to_owned()]).collect();

        let mut standings = Vec::new();
        for (name, server) in all {
            let namespace = namespace(&name, &mut taken);
            let id = format!("{SERVER_ROW}{namespace}");
            let is_users = users_rows.iter().any(|row| {
                row["id"].text() == Some(&id) || row["config"]["serverName"].text() == Some(&namespace)
            });
            let server = match server {
                _ if name == bundle::TOOLS => Err("the screen capability gives DSH these tools".to_owned()),
                _ if name.contains(char::is_control) => Err("its name has a control character".to_owned()),
                _ if excluded.contains(&name) || excluded.contains(&namespace) => {
                    Err("it is in mcp.exclude".to_owned())
                }
                _ if is_users => Err("DSH has a server of that name already".to_owned()),
                Ok(server) => vet(&mut worker, &name, &server).map_or(Ok(server), Err),
                Err(cause) => Err(cause.to_string()),
            };
            let old = present.iter().position(|row| row.id == id).map(|index| present.remove(index));
            standings.push(match server {
                Ok(server) => {
                    let row = Row::server(
                        &self.dsh,
                        id,
                        &namespace,
                        &["mcp", "run", "--", &name],
                        server.call_timeout,
                    )?;
                    let state = old.map_or(State::Missing, |old| {
                        if old.config == row.config { State::Synced } else { State::Changed }
                    });
                    let detail = (!server.unset.is_empty())
                        .then(|| format!("Hermes's .env does not set {}", server.unset.join(", ")));
                    Standing { name, state, detail, row: Some(row) }
                }
                Err(cause) => Standing {
                    name,
                    state: if old.is_some() { State::Stale } else { State::Skipped },
                    detail: Some(cause),
                    row: None,
                },
            });
        }
        let gone = |row: Row| Standing {
            name: row.id.trim_start_matches(SERVER_ROW).to_owned(),
            state: State::Stale,
            detail: Some("Hermes no longer has it".to_owned()),
            row: None,
        };
        Ok(standings.into_iter().chain(present.into_iter().map(gone)).collect())
    }
}

/// The rows that a sync writes, and what it has to say.
fn split(standings: Vec<Standing>) -> (Vec<Row>, Vec<String>) {
    let note = |standing: &Standing| {
        let left_out = if standing.row.is_none() { " is left out" } else { "" };
        Some(format!("{}{left_out}: {}.", standing.name, standing.detail.as_ref()?))
    };
    let notes = standings.iter().filter_map(note).collect();
    (standings.into_iter().filter_map(|standing| standing.row).collect(), notes)
}

/// Hermes's own objection to an entry, where Hermes is there to be asked.
fn vet(worker: &mut Option<Worker>, name: &str, server: &Server) -> Option<String> {
    let findings: Vec<String> =
        worker.as_mut()?.ask(&Question::Vet { name, entry: server.entry.clone() }, VET_TIMEOUT).ok()?;
    (!findings.is_empty()).then(|| format!("Hermes finds it suspicious ({})", findings.join("; ")))
}

/// The old plugin's name for a server, unless that is another's.
fn namespace(name: &str, taken: &mut HashSet<String>) -> String {
    let safe =
        |character: char| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' };
    let plain: String = name.chars().map(safe).take(MAX_NAMESPACE).collect();
    if !plain.is_empty() && (plain == name || taken.insert(plain.clone())) {
        return plain;
    }
    format!("{plain:.25}_{}", hex::encode(&Sha256::digest(name)[..3]))
}
