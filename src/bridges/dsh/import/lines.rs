//! Finding the header and the summaries among an archive's lines, which come in pieces of any size.

use memchr::memmem::Finder;
use serde::Deserialize;
use sha2::{Digest as _, Sha256};

/// A longer line, such as one with a picture, is passed over without being held.
const MAX_LINE: usize = 4 * 1024 * 1024;
const SUMMARY: &str = "compaction/summary";

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub(super) struct Header {
    #[serde(default)]
    pub(super) id: String,
    /// The conversation's project.
    pub(super) cwd: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Summary {
    /// The `compactionId`, with only letters, digits and hyphens in it.
    pub(super) id: String,
    /// In Unix milliseconds.
    pub(super) time: i64,
    pub(super) text: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Found {
    Header(Header),
    Summary(Summary),
    /// A line that matters and cannot be read.
    Flaw(String),
}

pub(super) struct Lines {
    needle: Finder<'static>,
    /// The beginning of the line that has not ended yet.
    partial: Vec<u8>,
    is_first: bool,
    pub(super) found: Vec<Found>,
}

impl Lines {
    pub(super) fn new(is_at_start: bool) -> Self {
        let needle = Finder::new(&format!("\"{SUMMARY}\"")).into_owned();
        Self { needle, partial: Vec::new(), is_first: is_at_start, found: Vec::new() }
    }

    pub(super) fn is_between_lines(&self) -> bool {
        self.partial.is_empty()
    }

    pub(super) fn feed(&mut self, mut piece: &[u8]) {
        while let Some(end) = memchr::memchr(b'\n', piece) {
            if self.partial.is_empty() {
                self.look_at(&piece[..end]);
            } else {
                self.keep(&piece[..end]);
                let line = std::mem::take(&mut self.partial);
                self.look_at(&line);
            }
            piece = &piece[end + 1..];
        }
        self.keep(piece);
    }

    fn keep(&mut self, piece: &[u8]) {
        self.partial.extend_from_slice(&piece[..piece.len().min(MAX_LINE - self.partial.len())]);
    }

    fn look_at(&mut self, line: &[u8]) {
        if std::mem::take(&mut self.is_first) {
            let header = serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
            self.found.push(match header {
                Ok(First::Session(header)) => Found::Header(header),
                Err(_) => Found::Flaw("its first line is not a session's header".to_owned()),
            });
        } else if self.needle.find(line).is_some() {
            match serde_json::from_slice(line) {
                Ok(Event::Summary { time, data }) => {
                    self.found.extend(data.into_summary(time).map(Found::Summary));
                }
                Ok(Event::Other) => {}
                Err(_) if line.len() >= MAX_LINE => {
                    self.found.push(Found::Flaw("a summary is longer than 4 MiB".to_owned()));
                }
                Err(error) => self.found.push(Found::Flaw(format!("a summary cannot be read: {error}"))),
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum First {
    Session(Header),
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "compaction/summary")]
    Summary {
        #[serde(default)]
        time: i64,
        data: Data,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    compaction_id: String,
    summary: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
}

impl Data {
    fn into_summary(self, time: i64) -> Option<Summary> {
        let id = self.compaction_id.to_ascii_lowercase();
        let is_plain = (1..=64).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let id = if is_plain { id } else { hex::encode(Sha256::digest(&self.compaction_id)) };
        let text = self.summary.into_iter().filter_map(|block| block.text).collect::<Vec<_>>().join("\n\n");
        (!text.trim().is_empty()).then_some(Summary { id, time, text })
    }
}
