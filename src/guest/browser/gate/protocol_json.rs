//! The description of the DevTools protocol. Chromium serves it on its port and not on its pipe, so it is read from the
//! archive of resources that the browser has open.

use std::io::Read as _;

use crate::guest::browser::{Browser, Occupant};
use crate::os::file;
use crate::state::ControlDir;

const MAX_ARCHIVE: u64 = 256 << 20;
const MAX_DESCRIPTION: u64 = 16 << 20;

const HEADER_LEN: usize = 4 /* version */ + 4 /* encoding */ + 2 /* resources */ + 2 /* aliases */;
const ENTRY_LEN: usize = 2 /* id */ + 4 /* offset */;

/// A resource that begins with these bytes has its size in the next six, and is then compressed with Brotli.
const BROTLI_MARK: [u8; 2] = [0x1e, 0x9b];

/// Call it while the browser runs.
pub(super) fn read() -> Option<Vec<u8>> {
    let browser = Browser::find(&ControlDir::here().resolved().ok()?.home())?;
    let Occupant::Here(process) = browser.occupant()? else { return None };
    let path = process.files().into_iter().find(|path| path.ends_with("resources.pak"))?;
    let archive = file::read(&path, MAX_ARCHIVE).ok()??;

    // Its id changes with each version. An extra entry marks the end of the last resource.
    let count = u16::from_le_bytes(*archive.get(8..)?.first_chunk()?);
    let entries = archive.get(HEADER_LEN..)?.as_chunks::<ENTRY_LEN>().0.iter().take(usize::from(count) + 1);
    let offsets: Vec<_> = entries.map(|[_, _, offset @ ..]| u32::from_le_bytes(*offset) as usize).collect();
    let mut compressed: Vec<_> = offsets
        .windows(2)
        .filter_map(|ends| archive.get(ends[0]..ends[1])?.strip_prefix(&BROTLI_MARK)?.get(6..))
        .collect();
    compressed.sort_by_key(|resource| std::cmp::Reverse(resource.len()));
    compressed.into_iter().find_map(|resource| {
        let mut text = Vec::new();
        brotli_decompressor::Decompressor::new(resource, 4096)
            .take(MAX_DESCRIPTION)
            .read_to_end(&mut text)
            .ok()?;
        let start = String::from_utf8_lossy(text.get(..200)?);
        (start.starts_with('{') && start.contains("\"domains\"")).then_some(text)
    })
}
