//! Carrying the summaries that DSH writes when it compacts a conversation into Hermes's memory, each exactly once.
//!
//! A pass has three steps, each of which can be cut short and repeated: archives are read into the ledger, pending
//! summaries are delivered, and waiting pointers are added to `MEMORY.md`.

mod archives;
mod chat;
mod filing;
mod frames;
mod ledger;
mod lines;
mod pointers;
mod section;
mod watch;

use std::collections::HashSet;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use self::filing::{Filed, Filing};
use self::frames::Walker;
use self::ledger::{Ledger, Pending};
use super::old_plugins::importer::{self as old_importer, Lock};
use super::{Bridge, Error, Result, refuse};
use crate::hermes::Profile;
use crate::hermes::scan::Scanner;
use crate::os::{self, Step as _, file, typed_path};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Mode {
    /// The whole summary goes into its project's AGENTS.md, and a pointer into MEMORY.md
    #[default]
    File,
    /// Hermes reads the summary and stores what matters; if it does not, as `file`
    Chat,
}

pub(crate) struct Options {
    pub(crate) mode: Mode,
    pub(crate) chat_timeout: Duration,
    pub(crate) dry_run: bool,
}

pub(crate) enum Notice {
    Done(String),
    /// Nothing is lost, but it has not gone the usual way.
    Note(String),
    Failed(String),
}

pub(crate) struct Importer<'a> {
    dsh_home: PathBuf,
    bot: Profile,
    options: Options,
    ledger: Ledger,
    walker: Walker,
    tell: &'a mut dyn FnMut(Notice),
    /// What holds for many passes is said once.
    told: HashSet<String>,
    _locks: Option<(Lock, File)>,
}

impl<'a> Importer<'a> {
    pub(crate) fn open(bridge: &Bridge, options: Options, tell: &'a mut dyn FnMut(Notice)) -> Result<Self> {
        let dsh_home = bridge.dsh.home.path().to_owned();
        if !dsh_home.is_dir() {
            refuse!("there is no DSH home at {}; set DSH_HOME", dsh_home.display());
        }
        let bot = bridge.bot_for_import()?;
        let old_state = path_in("BRIDGE_STATE")?.unwrap_or_else(|| dsh_home.join("bridge-state.json"));
        let path = old_state.with_extension("botscreen.db");
        let locks = if options.dry_run {
            None
        } else {
            let shared =
                Lock::take(&path_in("BRIDGE_LOCK")?.unwrap_or_else(|| dsh_home.join("bridge-daemon.lock")))?;
            path.parent().map(file::create_private_dir).transpose()?;
            // This lock also gives the ledger its mode, and holds against an importer that was given another BRIDGE_LOCK.
            Some((shared, file::lock(&path, Duration::ZERO)?))
        };
        let ledger =
            match Ledger::open(&path, options.dry_run).and_then(|ledger| Ok((ledger.version()?, ledger))) {
                Ok((ledger::VERSION, ledger)) => ledger,
                Ok(_) => refuse!("{} is from a later version of botscreen", path.display()),
                Err(error) => refuse!("cannot open {}: {error}", path.display()),
            };
        let transaction = ledger.begin()?;
        old_importer::imported(&old_state)?.iter().try_for_each(|id| ledger.settle(id))?;
        transaction.commit()?;
        let walker = Walker::new().step("set up", "zstd")?;
        Ok(Self { dsh_home, bot, options, ledger, walker, tell, told: HashSet::new(), _locks: locks })
    }

    pub(crate) fn once(&mut self) -> Result<()> {
        self.pass(
            archives::folders_in(&self.dsh_home.join("sessions"))
                .iter()
                .flat_map(|project| archives::folders_in(project)),
        )
    }

    fn pass(&mut self, conversations: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let (transaction, mut damaged) = (self.ledger.begin()?, Vec::new());
        for conversation in conversations {
            let newest = archives::newest_in(&conversation).step("read", &conversation);
            for archive in newest.inspect_err(|error| damaged.push(error.to_string())).unwrap_or_default() {
                let damage = archives::read(&archive, &self.ledger, &mut self.walker)?;
                damaged.extend(
                    damage.map(|damage| format!("cannot read all of {}: {damage}", archive.display())),
                );
            }
        }
        transaction.commit()?;
        for damage in damaged {
            self.tell_once(Notice::Failed, damage);
        }

        let mut scanner = Scanner::new(&self.bot);
        for batch in self.ledger.pending_ids()?.chunk_by(|one, other| one.0 == other.0) {
            let ids: Vec<_> = batch.iter().map(|(_, id)| id.as_str()).collect();
            match self.deliver(batch[0].0.as_deref(), &ids, &mut scanner) {
                Err(error @ Error::Ledger(_)) => return Err(error),
                Err(error) => self.tell_once(Notice::Failed, format!("a summary waits: {error}")),
                Ok(()) => {}
            }
        }
        self.add_pointers(&mut scanner)
    }

    /// `ids` are those of one project, oldest first.
    fn deliver(&mut self, project: Option<&str>, ids: &[&str], scanner: &mut Scanner) -> Result<()> {
        let mut rest = Vec::new();
        for id in ids {
            if !self.distil(&self.ledger.pending(id)?)? {
                rest.push(*id);
            }
        }
        let newest = &rest[rest.len().saturating_sub(section::KEPT)..];
        let summaries =
            newest.iter().map(|id| Ok(self.ledger.pending(id)?.summary)).collect::<Result<Vec<_>>>()?;
        let filing = Filing { hermes_home: self.bot.home(), scanner, dry_run: self.options.dry_run };
        let (filed, notes) = filing.file(project, &summaries)?;
        let transaction = self.ledger.begin()?;
        rest.iter().try_for_each(|id| self.ledger.settle(id))?;
        filed.iter().try_for_each(|filed| self.ledger.set_pointer(&filed.pointer, true))?;
        transaction.commit()?;

        for Filed { file, count, .. } in filed.iter().filter(|filed| filed.count > 0) {
            let noun = if *count == 1 { "summary" } else { "summaries" };
            self.done("put", &format!("{count} {noun} into {}", file.display()));
        }
        let left_out = rest.len() - filed.iter().map(|filed| filed.count).sum::<usize>();
        if left_out > 0 {
            (self.tell)(Notice::Note(format!(
                "A file keeps its newest {}. Older ones left out: {left_out}.",
                section::KEPT
            )));
        }
        for note in notes {
            self.tell_once(Notice::Note, note);
        }
        Ok(())
    }

    /// Says whether Hermes has taken the summary into its memory. It is never asked twice.
    fn distil(&mut self, pending: &Pending) -> Result<bool> {
        let id = &pending.summary.id;
        let outcome = if pending.was_asked {
            if self.options.dry_run { Ok(()) } else { chat::recover(&self.bot, pending) }
        } else if self.options.mode == Mode::Chat {
            self.ledger.note_asked(id)?;
            if self.options.dry_run {
                Ok(())
            } else {
                chat::distil(&self.bot, pending, self.options.chat_timeout)
            }
        } else {
            return Ok(false);
        };
        match &outcome {
            Ok(()) => {
                self.ledger.settle(id)?;
                self.done("let", &format!("Hermes distil the summary {id}"));
            }
            Err(error) => {
                (self.tell)(Notice::Note(format!("The summary {id} goes into a file instead: {error}.")));
            }
        }
        Ok(outcome.is_ok())
    }

    fn add_pointers(&mut self, scanner: &mut Scanner) -> Result<()> {
        for pointer in self.ledger.pointers()? {
            match pointers::add(self.bot.home(), &pointer, scanner, self.options.dry_run) {
                Ok(written) => {
                    self.ledger.set_pointer(&pointer, false)?;
                    if let Some(file) = written {
                        self.done("put", &format!("a pointer into {}", file.display()));
                    }
                }
                Err(error) => self.tell_once(
                    Notice::Note,
                    format!("A pointer waits, and is tried again at each pass ({pointer}): {error}."),
                ),
            }
        }
        Ok(())
    }

    fn done(&mut self, verb: &str, rest: &str) {
        let would = if self.options.dry_run { "would " } else { "" };
        (self.tell)(Notice::Done(format!("{would}{verb} {rest}")));
    }

    fn tell_once(&mut self, kind: fn(String) -> Notice, text: String) {
        if self.told.insert(text.clone()) {
            (self.tell)(kind(text));
        }
    }
}

fn path_in(variable: &str) -> Result<Option<PathBuf>> {
    let path = os::variable(variable).map(|path| typed_path(&path.to_string_lossy()));
    Ok(path.map(|path| std::path::absolute(&path).step("find", &path)).transpose()?)
}
