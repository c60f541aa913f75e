//! Finding DSH's archives, and bringing what is new in one into the ledger.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek as _, SeekFrom};
use std::os::unix::fs::{FileExt as _, MetadataExt as _};
use std::path::{Path, PathBuf};

use super::frames::Walker;
use super::ledger::{Ledger, Mark};
use super::lines::Found;

const TAIL: u64 = 64;

pub(super) fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir() || entry.path().is_dir()))
        .map(|entry| entry.path())
}

/// The archives of a conversation's newest format. An upgrade leaves the older ones beside them.
pub(super) fn newest_in(conversation: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(conversation).into_iter().flatten().flatten();
    let all: Vec<_> =
        entries.filter_map(|entry| Some((format_of(entry.file_name().to_str()?)?, entry.path()))).collect();
    let newest = all.iter().map(|(format, _)| *format).max();
    all.into_iter().filter(|(format, _)| Some(*format) == newest).map(|(_, path)| path).collect()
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
    // A conversation may be deleted at any time.
    let Some(now) = path.metadata().ok().filter(fs::Metadata::is_file) else { return Ok(None) };
    let stamp = format!("{} {}.{}", now.len(), now.ctime(), now.ctime_nsec());
    let key = path.to_string_lossy();
    let mut mark = ledger.mark(&key)?.unwrap_or_default();
    if mark.stamp != stamp {
        if let Err(error) = advance(path, &mut mark, ledger, walker) {
            mark.damage =
                Some(error.downcast().map_or_else(|error| Ok(error.to_string()), Err::<_, rusqlite::Error>)?);
        }
        mark.stamp = stamp;
        ledger.set_mark(&key, &mark)?;
    }
    Ok(mark.damage)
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
                Found::Flaw(flaw) => mark.damage = Some(flaw),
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
