//! File mode: which file a project's summaries go into, and the pointer that leads Hermes to it.

use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};

use super::lines::Summary;
use super::section;
use crate::dsh::memory::Origin;
use crate::dsh::{Result, refuse};
use crate::hermes::scan::{Scanner, Scope};
use crate::os::file;

const MAX_FILE: u64 = 32 * 1024 * 1024;

/// Hermes loads only the first kind of context file that it finds, and looks for `AGENTS.md` before these.
const RIVALS: [&str; 4] = ["CLAUDE.md", "claude.md", ".cursorrules", ".cursor/rules"];

pub(super) struct Filing<'a> {
    pub(super) hermes_home: &'a Path,
    pub(super) scanner: &'a mut Scanner,
    pub(super) dry_run: bool,
}

/// Summaries that have gone into one file.
pub(super) struct Filed {
    pub(super) file: PathBuf,
    pub(super) count: usize,
    pub(super) pointer: String,
    /// Why that is not the project's own.
    pub(super) reason: Option<String>,
}

impl Filing<'_> {
    /// What the project's `AGENTS.md` cannot take is kept in Hermes's home.
    pub(super) fn file(&mut self, project: Option<&str>, summaries: &[Summary]) -> Result<Vec<Filed>> {
        let (mut welcome, mut kept, mut reason) = (Vec::new(), Vec::new(), None);
        for summary in summaries {
            match self.scanner.objection(&section::harmless(&summary.text), Scope::Context) {
                None => welcome.push(summary),
                Some(rules) => {
                    reason =
                        Some(format!("Hermes's scanner would block the whole AGENTS.md for it ({rules})"));
                    kept.push(summary);
                }
            }
        }
        let mut filed = Vec::new();
        if !welcome.is_empty() {
            match self.in_project(project, &welcome) {
                Ok(file) => filed.push(Filed {
                    pointer: pointer(&file, None),
                    file,
                    count: welcome.len(),
                    reason: None,
                }),
                Err(error) => {
                    reason = Some(error.to_string());
                    kept.append(&mut welcome);
                }
            }
        }
        if !kept.is_empty() {
            let file = self.in_home(project.unwrap_or_default(), &kept)?;
            filed.push(Filed { pointer: pointer(&file, project), file, count: kept.len(), reason });
        }
        Ok(filed)
    }

    fn in_project(&mut self, project: Option<&str>, summaries: &[&Summary]) -> Result<PathBuf> {
        let Some(project) = project.map(Path::new).filter(|project| project.is_absolute()) else {
            refuse!("the conversation has no project");
        };
        let Some(real) = project.canonicalize().ok().filter(|real| real.is_dir()) else {
            refuse!("{} is gone", project.display());
        };
        let present = ["AGENTS.md", "agents.md"]
            .map(|name| project.join(name))
            .into_iter()
            .find(|file| file.symlink_metadata().is_ok());
        if let (None, Some(rival)) = (&present, RIVALS.iter().find(|name| project.join(name).exists())) {
            refuse!(
                "a new AGENTS.md would hide {} from Hermes; create one to have summaries there",
                project.join(rival).display()
            );
        }
        let file = present.unwrap_or_else(|| project.join("AGENTS.md"));
        // A checkout can bring a link to any file of the user's.
        if file.is_symlink() && !file.canonicalize().is_ok_and(|target| target.starts_with(&real)) {
            refuse!("{} leads out of the project", file.display());
        }
        let (old, new) = merged(&file, summaries)?;
        // A rule can match across two texts that each pass.
        if let Some(rules) = self.scanner.objection(new.trim_start_matches('\u{feff}'), Scope::Context)
            && self.scanner.objection(old.trim_start_matches('\u{feff}'), Scope::Context).is_none()
        {
            refuse!("Hermes's scanner would block the whole AGENTS.md for it ({rules})");
        }
        if new != old && !self.dry_run {
            file::save(&file, new)?;
        }
        Ok(file)
    }

    fn in_home(&self, project: &str, summaries: &[&Summary]) -> Result<PathBuf> {
        let name = project
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .replace(|character: char| !character.is_alphanumeric(), "_");
        let folder = self.hermes_home.join("dsh-summaries");
        let file = folder.join(format!("{name:.40}-{}.md", hex::encode(&Sha256::digest(project)[..4])));
        let (_, new) = merged(&file, summaries)?;
        if !self.dry_run {
            file::create_private_dir(&folder)?;
            file::save(&file, new)?;
        }
        Ok(file)
    }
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

/// The same for every summary in a file, so that a project takes one entry of memory.
///
/// Hermes's scanner refuses a line that has a word such as "edit" and a space anywhere before `AGENTS.md`.
fn pointer(file: &Path, project: Option<&str>) -> String {
    let path = file.to_string_lossy().replace(char::is_control, " ");
    let place = match path.rsplit_once('/') {
        Some((folder, name)) if folder.contains(char::is_whitespace) => format!("{name} in {folder}"),
        _ => path,
    };
    let subject = project.map_or("that project".to_owned(), |project| project.replace(char::is_control, " "));
    format!("{}{place} has DSH conversation summaries of {subject}", Origin::Dsh.tag())
}
