//! Finding DSH's archives, and bringing what is new in one into the ledger.

use std::fs::{self, DirEntry, File};
use std::io::{self, BufReader, ErrorKind, Seek as _, SeekFrom};
use std::os::unix::fs::{FileExt as _, MetadataExt as _};
use std::path::{Path, PathBuf};

use super::frames::Walker;
use super::ledger::{Ledger, Mark};
use super::lines::Found;

const TAIL: u64 = 64;

/// A conversation may be deleted at any time, so a folder that is gone is an empty one.
fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if is_gone(&error) => Ok(Vec::new()),
        entries => entries?.collect(),
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// One that cannot be listed stands for those in it, so that [`newest_in`] comes to report it.
pub(super) fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = entries(folder) else { return vec![folder.to_owned()] };
    let is_folder =
        |entry: &&DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir() || entry.path().is_dir());
    entries.iter().filter(is_folder).map(DirEntry::path).collect()
}

/// The archives of a conversation's newest format. An upgrade leaves the older ones beside them.
pub(super) fn newest_in(conversation: &Path) -> io::Result<Vec<PathBuf>> {
    let archive = |entry: &DirEntry| Some((format_of(entry.file_name().to_str()?)?, entry.path()));
    let all: Vec<_> = entries(conversation)?.iter().filter_map(archive).collect();
    let newest = all.iter().map(|(format, _)| *format).max();
    Ok(all.into_iter().filter(|(format, _)| Some(*format) == newest).map(|(_, path)| path).collect())
}

/// Of `session[.v<format>].jsonl[.zstd]`.
fn format_of(name: &str) -> Option<u32> {
    match name.strip_prefix("session")?.trim_end_matches(".zstd").strip_suffix(".jsonl")? {
        "" => Some(0),
        format => format.strip_prefix(".v")?.parse().ok(),
    }
}

/// Gives what is wrong with the archive, if anything is. The error is the ledger's own.
pub(super) fn read(path: &Path, ledger: &Ledger, walker: &mut Walker) -> rusqlite::Result<Option<String>> {
    let now = match path.metadata() {
        Ok(now) if now.is_file() => now,
        other => return Ok(other.err().filter(|error| !is_gone(error)).map(|error| error.to_string())),
    };
    let stamp = format!("{} {}.{}", now.len(), now.ctime(), now.ctime_nsec());
    let key = path.to_string_lossy();
    let mut mark = ledger.mark(&key)?.unwrap_or_default();
    if mark.stamp != stamp {
        let outcome = advance(path, &mut mark, ledger, walker);
        // The system's refusal may pass with no change to the file.
        let may_pass = outcome.as_ref().is_err_and(|error| error.raw_os_error().is_some());
        if let Err(error) = outcome {
            mark.damage =
                Some(error.downcast().map_or_else(|error| Ok(error.to_string()), Err::<_, rusqlite::Error>)?);
        }
        mark.stamp = if may_pass { String::new() } else { stamp };
        ledger.set_mark(&key, &mark)?;
    }
    Ok(mark.damage.or(mark.flaw))
}

fn advance(path: &Path, mark: &mut Mark, ledger: &Ledger, walker: &mut Walker) -> io::Result<()> {
    let mut file = File::open(path)?;
    // A file that has been mended or replaced is read again. Its known summaries stay known.
    if tail(&file, mark.position.offset).ok().as_ref() != Some(&mark.tail) {
        *mark = Mark::default();
    }
    mark.damage = None;
    file.seek(SeekFrom::Start(mark.position.offset))?;
    let is_compressed = path.extension().is_some_and(|extension| extension == "zstd");
    let outcome =
        walker.walk(BufReader::with_capacity(64 * 1024, &file), is_compressed, &mut mark.position, |found| {
            match found {
                Found::Header(header) => mark.header = header,
                Found::Summary(summary) => {
                    ledger.add(&summary, mark.header.cwd.as_deref()).map_err(io::Error::other)?;
                }
                Found::Flaw(flaw) => mark.flaw = Some(flaw),
            }
            Ok(())
        });
    mark.tail = tail(&file, mark.position.offset)?;
    outcome
}

fn tail(file: &File, end: u64) -> io::Result<Vec<u8>> {
    let start = end.saturating_sub(TAIL);
    let mut bytes: Vec<_> = (start..end).map(|_| 0).collect();
    file.read_exact_at(&mut bytes, start).map(|()| bytes)
}
