//! The entries of `MEMORY.md` that lead Hermes to files of summaries.

use std::path::{Path, PathBuf};

use super::filing::FOLDER;
use super::path_in;
use crate::bridges::dsh::memory::Origin;
use crate::bridges::dsh::{Result, refuse};
use crate::hermes::memory::{self, MemoryError, Store, Subject};
use crate::hermes::scan::{Scanner, Scope};
use crate::os::file;

const PHRASE: &str = " has DSH conversation summaries of ";
const MAX_INDEX: u64 = 16 * 1024 * 1024;

/// The same for every summary in a file, so that a project takes one entry. `project` is given if the file is not in it.
///
/// Hermes's scanner refuses a line that has a word such as "edit" and a space anywhere before `AGENTS.md`.
pub(super) fn word(file: &Path, project: Option<&str>) -> String {
    let path = file.to_string_lossy().replace(char::is_control, " ");
    let place = match path.rsplit_once('/') {
        Some((folder, name)) if folder.contains(char::is_whitespace) => format!("{name} in {folder}"),
        _ => path,
    };
    let subject = project.map_or("that project".to_owned(), |project| project.replace(char::is_control, " "));
    format!("{}{place}{PHRASE}{subject}", Origin::Dsh.tag())
}

/// Gives the file that it has gone into, unless that had it already.
///
/// Memory is small and Hermes's own. Once pointers have a quarter of it, further ones go into an index, to which one
/// entry leads. So does one whose path the scanner objects to.
pub(super) fn add(
    home: &Path,
    pointer: &str,
    scanner: &mut Scanner,
    dry_run: bool,
) -> Result<Option<PathBuf>> {
    let mut store = Store::of(home, Subject::Notes)?;
    if let Some(chosen) = path_in("HERMES_MEMORY")? {
        store.file = if chosen.is_dir() { chosen.join("MEMORY.md") } else { chosen };
    }
    let mut present = store.read()?;
    present.retain(|entry| entry.contains(PHRASE));
    if present.iter().any(|entry| entry == pointer) {
        return Ok(None);
    }
    if memory::size(&present) < store.budget.div_ceil(4)
        && scanner.objection(pointer, Scope::Memory).is_none()
    {
        return remember(&store, pointer, dry_run).map(|()| Some(store.file));
    }

    let index = home.join(FOLDER).join("index.md");
    let lead =
        format!("{}{} lists more files of DSH conversation summaries", Origin::Dsh.tag(), index.display());
    if let Some(rules) = scanner.objection(&lead, Scope::Memory) {
        refuse!("Hermes's scanner would block it ({rules})");
    }
    let (text, line) = (file::read_utf8(&index, MAX_INDEX)?.unwrap_or_default(), format!("- {pointer}"));
    let is_new = !text.lines().any(|old| old == line);
    if is_new && !dry_run {
        file::create_private_dir(&home.join(FOLDER))?;
        file::save(&index, format!("{line}\n{text}"))?;
    }
    remember(&store, &lead, dry_run).map(|()| is_new.then_some(index))
}

fn remember(store: &Store, entry: &str, dry_run: bool) -> Result<()> {
    let add = |entries: &mut Vec<String>| {
        if !entries.iter().any(|old| old == entry) {
            entries.push(entry.to_owned());
        }
        Ok::<_, MemoryError>(())
    };
    Ok(if dry_run { store.try_out(add) } else { store.update(add) }?)
}
