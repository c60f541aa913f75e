//! Adding to a timeline, and keeping it within its size and age.

use std::fs;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::{MAX_SEGMENT, Moment, Part, Timeline};
use crate::hermes::{Config, Keeps, TimelineSettings};
use crate::os::{self, file};
use crate::state::{ControlDir, journal};

/// What is left free on the disk, so that the lease and the logins can still be written.
const RESERVE: u64 = 8 << 20;
const RESERVE_FOR_PICTURES: u64 = 32 << 20;

const PRUNE_PERIOD: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

pub(crate) struct Writer {
    timeline: Timeline,
    settings: TimelineSettings,
    /// Unset if the settings are fixed.
    home: Option<PathBuf>,
    /// The config's modification time when it was last read.
    stamp: Option<SystemTime>,
    /// When the timeline was last pruned, and the bytes written since.
    pruned: (Instant, u64),
    is_failing: bool,
}

impl Writer {
    /// With no settings `given`, it follows the config, and records nothing until that can be read.
    pub(crate) fn new(state: ControlDir, given: Option<TimelineSettings>) -> Self {
        // The limits on record may be higher than the usual ones, so nothing is pruned either.
        let off = TimelineSettings { keeps: Keeps::Nothing, max_mb: u32::MAX.into(), max_age: Duration::MAX };
        let home = state.home();
        Self {
            timeline: Timeline(state),
            settings: given.or_else(|| Config::load_timeline(&home).ok()).unwrap_or(off),
            home: given.is_none().then_some(home),
            stamp: None,
            pruned: (Instant::now(), 0),
            is_failing: false,
        }
    }

    /// It follows the config, and stays as it was while that cannot be read.
    pub(crate) fn keeps(&mut self) -> Keeps {
        if let Some(home) = &self.home {
            let stamp = Config::file(home).metadata().and_then(|about| about.modified()).ok();
            // A file's time is coarse, so one that is this new may have changed again within the same tick.
            let is_new =
                stamp.is_some_and(|time| time.elapsed().is_ok_and(|age| age < Duration::from_millis(50)));
            if std::mem::replace(&mut self.stamp, stamp.filter(|_| !is_new)) != stamp {
                self.settings = Config::load_timeline(home).unwrap_or(self.settings);
            }
        }
        self.settings.keeps
    }

    /// `picture` is empty unless the moment is one. What cannot be written is left out, with one warning.
    pub(crate) fn put(&mut self, moment: Moment, picture: &[u8]) {
        let (needs, reserve) = if picture.is_empty() {
            (Keeps::Events, RESERVE)
        } else {
            (Keeps::Pictures, RESERVE_FOR_PICTURES)
        };
        if self.keeps() < needs {
            return;
        }
        let has_room = file::free_space(self.timeline.0.path()).is_none_or(|free| free > reserve);
        let outcome = if has_room {
            self.write(moment, picture).map_err(|error| error.to_string())
        } else {
            Err("the disk is nearly full".to_owned())
        };
        if let Err(cause) = &outcome
            && !self.is_failing
        {
            tracing::warn!("the timeline is not being recorded in full: {cause}");
        }
        self.is_failing = outcome.is_err() || (self.is_failing && needs < self.settings.keeps);
    }

    fn write(&mut self, mut moment: Moment, picture: &[u8]) -> os::Result<()> {
        let timeline = &self.timeline;
        // Not recursively, which would bring back the folder of a bot that has been deleted.
        for part in Part::ALL {
            fs::DirBuilder::new().mode(0o700).create(timeline.folder_of(part)).ok();
        }
        if !picture.is_empty() {
            let path = timeline.path_at(moment.at, Part::Picture);
            file::replace(&path, picture)?;
            moment.picture = path.file_name().map(|name| name.to_string_lossy().into_owned());
        }
        let (line, older) =
            (file::encode_record(&moment), || timeline.path_at(os::unix_time(), Part::Entries));
        let has_moved = journal::append(&timeline.current(), &line, MAX_SEGMENT, older)?;
        self.pruned.1 += (line.len() + picture.len()) as u64;
        if has_moved || self.pruned.1 > self.slack() / 2 || self.pruned.0.elapsed() > PRUNE_PERIOD {
            self.prune();
        }
        Ok(())
    }

    /// Pruning leaves this much of the size free, for what is written until the next time.
    fn slack(&self) -> u64 {
        ((self.settings.max_mb << 20) / 16).max(4 * MAX_SEGMENT)
    }

    /// Removes what is too old, and then the oldest pictures while there is too much. Events can have a quarter of the size.
    pub(crate) fn prune(&mut self) {
        self.pruned = (Instant::now(), 0);
        let (timeline, TimelineSettings { keeps, max_mb, max_age }) = (&self.timeline, self.settings);
        if let Ok(about) = timeline.current().metadata()
            && let Ok(changed) = about.modified()
            && about.created().unwrap_or(changed).elapsed().is_ok_and(|age| age > max_age.min(DAY))
        {
            let end = changed.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
            // A file's time comes from a coarser clock than its entries'.
            fs::rename(timeline.current(), timeline.path_at(end + 0.05, Part::Entries)).ok();
        }
        let (oldest, mut room) = (os::unix_time() - max_age.as_secs_f64(), (max_mb << 20) - self.slack());
        for (part, share) in
            [(Part::Entries, if keeps == Keeps::Pictures { 4 } else { 1 }), (Part::Picture, 1)]
        {
            let (limit, mut total) = (room / share, 0);
            for (time, path) in timeline.named(part).into_iter().rev() {
                let size = path.metadata().map_or(0, |about| about.len());
                total += size;
                if time < oldest || total > limit {
                    file::remove(&path);
                } else {
                    room -= size;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::timeline::{Kind, Stretch};

    fn writer(home: &tempfile::TempDir, settings: TimelineSettings) -> Writer {
        let state = ControlDir::in_home(home.path());
        state.create().unwrap();
        Writer::new(state, Some(settings))
    }

    #[test]
    fn pictures_make_way_before_events_do_and_any_stretch_reads_in_order() {
        let (home, settings) =
            (tempfile::tempdir().unwrap(), TimelineSettings { max_mb: 2, ..TimelineSettings::default() });
        let mut writer = writer(&home, settings);
        for number in 0..3000 {
            writer.put(Moment::now(Kind::Type).with_length(number), &[]);
            if number % 30 == 0 {
                writer.put(Moment::now(Kind::Picture), &vec![1; 50_000]);
                let files = Part::ALL.map(|part| writer.timeline.named(part)).concat();
                assert!(
                    files.iter().map(|(_, path)| path.metadata().unwrap().len()).sum::<u64>()
                        < (2 << 20) - MAX_SEGMENT
                );
            }
        }
        let read = |stretch| writer.timeline.read(stretch, &settings).unwrap().moments;
        let all = read(Stretch::since(0.0));
        assert!(all.iter().filter_map(|moment| moment.length).eq(0..3000));
        let kept: Vec<_> = all
            .iter()
            .filter_map(|moment| moment.picture.as_ref())
            .map(|name| writer.timeline.picture(name).is_some())
            .collect();
        assert!(kept.is_sorted() && !kept[0] && kept[99], "{kept:?}");
        for end in [150, 1500, 3099] {
            assert_eq!(read(Stretch { after: 0.0, before: all[end].at, limit: 100 }), all[end - 100..end]);
        }
    }

    #[test]
    fn what_is_too_old_is_neither_shown_nor_kept() {
        let (home, settings) = (tempfile::tempdir().unwrap(), TimelineSettings::default());
        let (mut writer, long_ago) = (writer(&home, settings), SystemTime::now() - 8 * DAY);
        let at = long_ago.duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
        writer.put(Moment { at, ..Moment::now(Kind::Picture) }, b"old");
        assert_eq!(writer.timeline.read(Stretch::since(0.0), &settings).unwrap().moments, []);
        fs::rename(writer.timeline.current(), writer.timeline.path_at(at, Part::Entries)).unwrap();
        writer.put(Moment::now(Kind::Picture), b"new");
        writer.prune();
        assert_eq!(Part::ALL.map(|part| writer.timeline.named(part).len()), [0, 1]);
    }
}
