//! File mode: which file a project's summaries go into.

use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};

use super::lines::Summary;
use super::{pointers, section};
use crate::bridges::dsh::{Result, refuse};
use crate::hermes::Document;
use crate::hermes::scan::{Scanner, Scope};
use crate::hermes::section::count;
use crate::os::{Step as _, file};

/// In Hermes's home.
pub(super) const FOLDER: &str = "dsh-summaries";

const MAX_FILE: u64 = 32 * 1024 * 1024;

/// Hermes loads only the first kind of context file that it finds: these, then `AGENTS.md`, then the rivals.
const SUPERIORS: [&str; 2] = [".hermes.md", "HERMES.md"];
const RIVALS: [&str; 4] = ["CLAUDE.md", "claude.md", ".cursorrules", ".cursor/rules"];

/// In characters. Hermes may allow more for a model with a large window.
const SURE_LENGTH: usize = 20_000;

pub(super) struct Filing<'a> {
    pub(super) hermes_home: &'a Path,
    pub(super) scanner: &'a mut Scanner,
    pub(super) dry_run: bool,
}

/// A file that has been given summaries.
pub(super) struct Filed {
    pub(super) file: PathBuf,
    /// How many of them are among its newest.
    pub(super) count: usize,
    pub(super) pointer: String,
}

impl Filing<'_> {
    /// What the project's `AGENTS.md` cannot take is kept in Hermes's home. It also gives what the user should know.
    pub(super) fn file(
        mut self,
        project: Option<&str>,
        summaries: &[Summary],
    ) -> Result<(Vec<Filed>, Vec<String>)> {
        let (mut welcome, mut kept, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
        for summary in summaries {
            match self.objection(&section::harmless(&summary.text)) {
                None => welcome.push(summary),
                Some(reason) => {
                    reasons.push(reason);
                    kept.push(summary);
                }
            }
        }
        let (mut filed, mut notes) = (Vec::new(), Vec::new());
        if !welcome.is_empty() {
            match self.in_project(project, &welcome, &mut notes) {
                Ok(done) => filed.push(done),
                Err(error) => {
                    reasons.push(error.to_string());
                    kept.append(&mut welcome);
                }
            }
        }
        if !kept.is_empty() {
            let done = self.in_home(project, &kept)?;
            notes.extend(
                reasons.iter().map(|reason| format!("{} is used, since {reason}.", done.file.display())),
            );
            filed.push(done);
        }
        Ok((filed, notes))
    }

    fn in_project(
        &mut self,
        project: Option<&str>,
        summaries: &[&Summary],
        notes: &mut Vec<String>,
    ) -> Result<Filed> {
        let Some(project) = project.map(Path::new).filter(|project| project.is_absolute()) else {
            refuse!("the conversation has no project");
        };
        let file = agents_file(project)?;
        let (old, new) = merged(&file, summaries)?;
        let [before, managed, after] = section::split(&old).expect("it has been merged");
        let is_blank = [before, after].concat().trim_start_matches('\u{feff}').trim().is_empty();
        let rivals = RIVALS.iter().map(|name| project.join(name));
        let rival = rivals
            .filter(|_| is_blank)
            .find(|rival| rival.exists() && rival.canonicalize().ok() != file.canonicalize().ok());
        if let Some(rival) = rival.as_ref().filter(|_| managed.is_empty()) {
            refuse!(
                "an AGENTS.md would hide {} from Hermes; copy or link its rules into one to have summaries there",
                rival.display()
            );
        }
        let cap = context_cap(self.hermes_home);
        let is_cut = new.chars().count() > cap;
        // Of a longer file, Hermes keeps the first 70 % and the last 20 % of the cap.
        let [head, tail] = [before, after].map(|own| own.chars().count());
        if is_cut && (head > cap / 10 * 7 || tail > cap / 10 * 2) {
            refuse!(
                "{} would pass {cap} characters, and Hermes may then cut its rules; context_file_max_chars raises that",
                file.display()
            );
        }
        // A rule can match across two texts that each pass.
        let blocked = self.objection(&new);
        if let Some(reason) = blocked.as_ref().filter(|_| self.objection(&old).is_none()) {
            refuse!("{reason}");
        }
        if new != old && !self.dry_run {
            // The file is the project's, so a new one gets the usual mode, and a read-only one stays as it is.
            std::fs::File::options().create(true).append(true).open(&file).step("write", &file)?;
            file::save(&file, &new)?;
        }

        let doubts = [
            blocked.map(|_| "its scanner blocks the rest of that file".to_owned()),
            superior(project).map(|other| format!("it loads {} instead", other.display())),
            is_cut.then(|| format!("it is longer than {cap} characters; see context_file_max_chars")),
        ];
        notes.extend(
            doubts
                .iter()
                .flatten()
                .map(|doubt| format!("Hermes may not see all of {}: {doubt}.", file.display())),
        );
        notes.extend(rival.map(|rival| {
            format!("{} hides {} from Hermes; copy those rules into it.", file.display(), rival.display())
        }));
        notes.extend(self.scanner.failure().map(|cause| {
            format!("Summaries are not checked for words that make Hermes block an AGENTS.md: {cause}.")
        }));
        Ok(Filed { pointer: pointers::word(&file, None), count: section::count(&new, summaries), file })
    }

    fn in_home(&self, project: Option<&str>, summaries: &[&Summary]) -> Result<Filed> {
        let path = project.unwrap_or_default();
        let name = path
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .replace(|character: char| !character.is_alphanumeric(), "_");
        let folder = self.hermes_home.join(FOLDER);
        let file = folder.join(format!("{name:.40}-{}.md", hex::encode(&Sha256::digest(path)[..4])));
        let (_, new) = merged(&file, summaries)?;
        if !self.dry_run {
            file::create_private_dir(&folder)?;
            file::save(&file, &new)?;
        }
        Ok(Filed {
            pointer: pointers::word(&file, Some(project.unwrap_or("no project"))),
            count: section::count(&new, summaries),
            file,
        })
    }

    fn objection(&mut self, text: &str) -> Option<String> {
        let rules = self.scanner.objection(text.trim_start_matches('\u{feff}'), Scope::Context)?;
        Some(format!("Hermes's scanner would block the whole AGENTS.md for a summary ({rules})"))
    }
}

fn context_cap(hermes_home: &Path) -> usize {
    let set = || {
        Document::of_home(hermes_home)
            .ok()?
            .top()
            .ok()?
            .take("context_file_max_chars", "a number", count)
            .ok()?
    };
    set().unwrap_or(SURE_LENGTH)
}

fn agents_file(project: &Path) -> Result<PathBuf> {
    let Some(real) = project.canonicalize().ok().filter(|real| real.is_dir()) else {
        refuse!("{} is gone", project.display());
    };
    let [usual, other] = ["AGENTS.md", "agents.md"].map(|name| project.join(name));
    let file = if other.exists() && !usual.exists() { other } else { usual };
    // A checkout can bring a link to any file of the user's.
    if file.is_symlink() && !file.canonicalize().is_ok_and(|target| target.starts_with(&real)) {
        refuse!("{} leads out of the project", file.display());
    }
    Ok(file)
}

/// Hermes looks for these up to the top of the repository.
fn superior(project: &Path) -> Option<PathBuf> {
    let top = project.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    project
        .ancestors()
        .take(top + 1)
        .flat_map(|folder| SUPERIORS.map(|name| folder.join(name)))
        .find(|file| file.is_file())
}

/// The file as it is, and as it is to be.
fn merged(path: &Path, summaries: &[&Summary]) -> Result<(String, String)> {
    let old = String::from_utf8(file::read(path, MAX_FILE)?.unwrap_or_default());
    let Some(old) = old.ok().filter(|text| !text.contains('\0')) else {
        refuse!("{} is not saved as UTF-8", path.display());
    };
    match section::merge(&old, summaries) {
        Ok(new) => Ok((old, new)),
        Err(cause) => refuse!("{}: {cause}", path.display()),
    }
}
