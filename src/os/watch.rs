//! Changes in folders, through inotify, and steps of the wall clock. An event only says where to look: the files
//! are the truth.
//!
//! A user has 128 inotify instances by default, and each desktop's programs take some. With none left,
//! a watch is a timer, whose every tick says that anything may have changed.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::Duration;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
pub(crate) use nix::sys::inotify::{InotifyEvent, WatchDescriptor};
use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

use super::{Result, Step};

const TICK: Duration = Duration::from_millis(500);
const TIMER_FLAGS: TimerFlags = TimerFlags::TFD_CLOEXEC.union(TimerFlags::TFD_NONBLOCK);

/// Entries that appear, go, are saved or are touched.
const ENTRIES: AddWatchFlags = AddWatchFlags::IN_CREATE
    .union(AddWatchFlags::IN_DELETE)
    .union(AddWatchFlags::IN_MOVE)
    .union(AddWatchFlags::IN_CLOSE_WRITE)
    .union(AddWatchFlags::IN_ATTRIB);

/// Readable when there are events.
#[derive(Debug)]
pub(crate) enum Watch {
    Inotify(Inotify),
    Timer(TimerFd),
}

impl Watch {
    /// Reports entries of these folders that appear, go, are saved or are touched.
    pub(crate) fn over(folders: &[&Path]) -> Result<Self> {
        Self::of(folders, ENTRIES)
    }

    /// Reports every write to a file in a folder.
    pub(crate) fn writes(folder: &Path) -> Result<Self> {
        Self::of(&[folder], AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_CREATE)
    }

    fn of(folders: &[&Path], events: AddWatchFlags) -> Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).and_then(|inotify| {
            folders
                .iter()
                .try_for_each(|folder| inotify.add_watch(*folder, events).map(drop))
                .map(|()| inotify)
        });
        inotify.map(Self::Inotify).or_else(|error| {
            tracing::debug!(%error, "cannot use inotify");
            let timer = TimerFd::new(ClockId::CLOCK_MONOTONIC, TIMER_FLAGS).step("start", "a timer")?;
            timer
                .set(Expiration::Interval(TICK.into()), TimerSetTimeFlags::empty())
                .step("set", "a timer")?;
            Ok(Self::Timer(timer))
        })
    }

    /// Adds a folder, if it is there.
    pub(crate) fn add(&self, folder: &Path) -> Option<WatchDescriptor> {
        self.add_for(folder, ENTRIES)
    }

    /// Like [`Self::add`], and also reports every write to a file in it.
    pub(crate) fn add_with_writes(&self, folder: &Path) -> Option<WatchDescriptor> {
        self.add_for(folder, ENTRIES | AddWatchFlags::IN_MODIFY)
    }

    fn add_for(&self, folder: &Path, events: AddWatchFlags) -> Option<WatchDescriptor> {
        let Self::Inotify(inotify) = self else { return None };
        inotify.add_watch(folder, events).ok()
    }

    /// Takes all pending events, without waiting. `None` means that anything may have changed.
    pub(crate) fn drain(&self) -> Option<Vec<InotifyEvent>> {
        match self {
            Self::Inotify(inotify) => {
                let events: Vec<_> = std::iter::from_fn(|| inotify.read_events().ok()).flatten().collect();
                (!events.iter().any(|event| event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW)))
                    .then_some(events)
            }
            Self::Timer(timer) => nix::unistd::read(timer, &mut [0; 8]).is_err().then(Vec::new),
        }
    }

    /// Takes all pending events, as a test of whether a file may have changed.
    pub(crate) fn changes(&self) -> impl Fn(&Path) -> bool + use<> {
        let events = self.drain();
        move |path| {
            let names = |event: &InotifyEvent| event.name.as_deref() == path.file_name();
            events.as_ref().is_none_or(|events| events.iter().any(names))
        }
    }
}

impl AsFd for Watch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Inotify(inotify) => inotify.as_fd(),
            Self::Timer(timer) => timer.as_fd(),
        }
    }
}

/// Readable once the wall clock has been set.
pub(crate) struct ClockWatch(TimerFd);

impl ClockWatch {
    pub(crate) fn new() -> Result<Self> {
        let watch = Self(TimerFd::new(ClockId::CLOCK_REALTIME, TIMER_FLAGS).step("watch", "the clock")?);
        watch.arm().step("watch", "the clock").map(|()| watch)
    }

    /// Says whether the clock has been set since the last call.
    pub(crate) fn has_stepped(&self) -> bool {
        nix::unistd::read(&self.0, &mut [0; 8]) == Err(nix::errno::Errno::ECANCELED) && self.arm().is_ok()
    }

    fn arm(&self) -> nix::Result<()> {
        let never = Expiration::OneShot(TimeSpec::new(i64::from(u32::MAX), 0));
        self.0.set(never, TimerSetTimeFlags::TFD_TIMER_ABSTIME | TimerSetTimeFlags::TFD_TIMER_CANCEL_ON_SET)
    }
}

impl AsFd for ClockWatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
