//! What a bot has done, in order, with pictures. The history's events are not stored here, and are merged in by a reader.
//!
//! Entries go to `current.jsonl`. That moves aside under the time in milliseconds when it is full, so a reader opens only the
//! files that its stretch needs. Each picture is a file, named by its time too.

mod moment;
mod writer;

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use self::moment::{Kind, Moment, without_secrets};
pub(crate) use self::writer::Writer;
use super::{ControlDir, history};
use crate::hermes::{Keeps, TimelineSettings};
use crate::os::{self, Step as _, file};

const MAX_SEGMENT: u64 = 64 << 10;
pub(crate) const MAX_PICTURE: u64 = 1 << 20;

/// In seconds. An entry has the time at which its action began, and may be written this much later.
pub(crate) const MAX_DISORDER: f64 = 120.0;

/// The newest `limit` entries between two times, both excluded.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    pub(crate) after: f64,
    pub(crate) before: f64,
    pub(crate) limit: usize,
}

impl Stretch {
    pub(crate) fn since(after: f64) -> Self {
        Self { after, before: f64::INFINITY, limit: usize::MAX }
    }
}

#[derive(Serialize, Deserialize)]
struct Cleared {
    at: f64,
}

/// The files that are named by a time.
#[derive(Clone, Copy)]
enum Part {
    Entries,
    Picture,
}

impl Part {
    const ALL: [Self; 2] = [Self::Entries, Self::Picture];

    fn extension(self) -> &'static str {
        match self {
            Self::Entries => "jsonl",
            Self::Picture => "jpg",
        }
    }
}

/// Both are oldest first.
pub(crate) struct Reading {
    pub(crate) moments: Vec<Moment>,
    /// Every request for help, whatever the stretch.
    pub(crate) requests: Vec<Moment>,
}

pub(crate) struct Timeline(pub(crate) ControlDir);

impl Timeline {
    pub(crate) fn read(&self, stretch: Stretch, settings: &TimelineSettings) -> os::Result<Reading> {
        let (Stretch { before, limit, .. }, start) = (stretch, self.start(settings));
        let after = stretch.after.max(start);
        let is_within = |moment: &Moment| after < moment.at && moment.at < before;
        let mut segments = self.named(Part::Entries);
        segments.push((f64::INFINITY, self.current()));

        let mut moments = Vec::new();
        while let Some((end, path)) = segments.pop() {
            let is_enough = moments.len() >= limit
                && moments.iter().filter(|moment: &&Moment| moment.at > end).count() >= limit;
            if end < after || is_enough {
                break;
            } else if segments.last().is_none_or(|(begins, _)| begins - MAX_DISORDER < before) {
                let text = file::read_text(&path, 16 * MAX_SEGMENT)?.unwrap_or_default();
                moments.extend(text.lines().filter_map(file::decode_record).filter(is_within));
            }
        }
        let mut events = moment::of_history(&history::read(&self.0)?);
        events.retain(|event| event.at > start && settings.keeps > Keeps::Nothing);
        let requests = events.iter().filter(|event| event.kind == Kind::Request).cloned().collect();
        moments.extend(events.into_iter().filter(is_within));
        moments.sort_by(|one, other| one.at.total_cmp(&other.at));
        moments.drain(..moments.len().saturating_sub(limit));
        Ok(Reading { moments, requests })
    }

    /// A JPEG. `None` if it has made way for newer ones.
    pub(crate) fn picture(&self, name: &str) -> Option<Vec<u8>> {
        let number: u64 = name.strip_suffix(".jpg")?.parse().ok()?;
        file::read(&self.folder_of(Part::Picture).join(format!("{number}.jpg")), MAX_PICTURE).ok()?
    }

    /// The history keeps its events, and the timeline no longer shows them.
    pub(crate) fn clear(&self) -> os::Result<()> {
        if !self.0.path().exists() {
            return Ok(());
        }
        let at = os::unix_time();
        let named = Part::ALL.into_iter().flat_map(|part| self.named(part));
        for path in named.map(|(_, path)| path).chain([self.current()]) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                outcome => outcome.step("remove", path)?,
            }
        }
        file::save_record(&self.cleared(), &Cleared { at })
    }

    /// Nothing from before this time is shown.
    fn start(&self, settings: &TimelineSettings) -> f64 {
        let cleared = file::load_record::<Cleared>(&self.cleared()).map_or(0.0, |cleared| cleared.at);
        cleared.max(os::unix_time() - settings.max_age.as_secs_f64())
    }

    fn cleared(&self) -> PathBuf {
        self.0.timeline().with_extension("json")
    }

    fn current(&self) -> PathBuf {
        self.0.timeline().join("current.jsonl")
    }

    fn folder_of(&self, part: Part) -> PathBuf {
        match part {
            Part::Entries => self.0.timeline(),
            Part::Picture => self.0.timeline().join("pictures"),
        }
    }

    /// The name is rounded up, so that no entry of a file is later than it.
    fn path_at(&self, time: f64, part: Part) -> PathBuf {
        self.folder_of(part).join(format!("{}.{}", (time * 1000.0).ceil(), part.extension()))
    }

    /// The files of one kind that are named by a time, with that time, oldest first.
    fn named(&self, part: Part) -> Vec<(f64, PathBuf)> {
        let timed = |path: PathBuf| {
            let milliseconds: f64 = path.file_stem()?.to_str()?.parse().ok()?;
            (path.extension()? == part.extension()).then(|| (milliseconds / 1000.0, path))
        };
        let entries = fs::read_dir(self.folder_of(part)).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| timed(entry.path())).collect();
        files.sort_by(|one, other| one.0.total_cmp(&other.0));
        files
    }
}
