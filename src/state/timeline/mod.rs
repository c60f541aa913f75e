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

pub(crate) struct Timeline(pub(crate) ControlDir);

impl Timeline {
    /// Oldest first.
    pub(crate) fn read(&self, stretch: Stretch, settings: &TimelineSettings) -> os::Result<Vec<Moment>> {
        let Stretch { before, limit, .. } = stretch;
        let after = stretch.after.max(self.start(settings));
        let is_within = |moment: &Moment| after < moment.at && moment.at < before;
        let mut segments = self.named("jsonl");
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
        moments.extend(self.of_history(settings)?.into_iter().filter(is_within));
        moments.sort_by(|one, other| one.at.total_cmp(&other.at));
        moments.drain(..moments.len().saturating_sub(limit));
        Ok(moments)
    }

    /// The history's part of the timeline, oldest first.
    pub(crate) fn of_history(&self, settings: &TimelineSettings) -> os::Result<Vec<Moment>> {
        let (mut moments, start) = (moment::of_history(&history::read(&self.0)?), self.start(settings));
        moments.retain(|moment| moment.at > start && settings.keeps > Keeps::Nothing);
        Ok(moments)
    }

    /// A JPEG. `None` if it has made way for newer ones.
    pub(crate) fn picture(&self, name: &str) -> Option<Vec<u8>> {
        let number: u64 = name.strip_suffix(".jpg")?.parse().ok()?;
        file::read(&self.0.timeline().join("pictures").join(format!("{number}.jpg")), MAX_PICTURE).ok()?
    }

    /// The history keeps its events, and the timeline no longer shows them.
    pub(crate) fn clear(&self) -> os::Result<()> {
        if !self.0.path().exists() {
            return Ok(());
        }
        let at = os::unix_time();
        for path in self
            .named("jsonl")
            .into_iter()
            .chain(self.named("jpg"))
            .map(|(_, path)| path)
            .chain([self.current()])
        {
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

    fn folder_of(&self, extension: &str) -> PathBuf {
        self.0.timeline().join(if extension == "jpg" { "pictures" } else { "" })
    }

    /// The name is rounded up, so that no entry of a file is later than it.
    fn path_at(&self, time: f64, extension: &str) -> PathBuf {
        self.folder_of(extension).join(format!("{}.{extension}", (time * 1000.0).ceil()))
    }

    /// The files of one kind that are named by a time, with that time, oldest first.
    fn named(&self, extension: &str) -> Vec<(f64, PathBuf)> {
        let timed = |path: PathBuf| {
            let milliseconds: f64 = path.file_stem()?.to_str()?.parse().ok()?;
            (path.extension()? == extension).then(|| (milliseconds / 1000.0, path))
        };
        let entries = fs::read_dir(self.folder_of(extension)).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| timed(entry.path())).collect();
        files.sort_by(|one, other| one.0.total_cmp(&other.0));
        files
    }
}
