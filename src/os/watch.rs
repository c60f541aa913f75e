//! News of changes in folders, through inotify. News only says where to look: the files are the truth.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor};

use super::{Result, Step};

#[derive(Debug)]
pub(crate) struct Watch(Inotify);

impl Watch {
    pub(crate) fn new() -> Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK);
        Ok(Self(inotify.step("start", "inotify (see sysctl fs.inotify.max_user_instances)")?))
    }

    /// A watch on some folders, for those who can do without one.
    pub(crate) fn over(folders: &[&Path]) -> Option<Self> {
        let watch = Self::new().and_then(|watch| {
            folders.iter().try_for_each(|folder| watch.folder(folder).map(drop)).map(|()| watch)
        });
        watch.inspect_err(|error| tracing::warn!("{error}")).ok()
    }

    /// Takes all pending news, as a test of whether it names a file.
    pub(crate) fn changes(watch: Option<&Self>) -> impl Fn(&Path) -> bool + use<> {
        let names: Vec<_> = watch.into_iter().flat_map(Self::drain).filter_map(|event| event.name).collect();
        move |path| names.iter().any(|name| Some(name.as_os_str()) == path.file_name())
    }

    /// Reports entries of a folder that appear, go, are saved or are touched.
    pub(crate) fn folder(&self, path: &Path) -> Result<WatchDescriptor> {
        let events = AddWatchFlags::IN_CREATE
            | AddWatchFlags::IN_DELETE
            | AddWatchFlags::IN_MOVE
            | AddWatchFlags::IN_CLOSE_WRITE
            | AddWatchFlags::IN_ATTRIB;
        self.0.add_watch(path, events).step("watch", path)
    }

    /// Reports every write to a file in a folder.
    pub(crate) fn writes(&self, path: &Path) -> Result<WatchDescriptor> {
        let events = AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_CREATE;
        self.0.add_watch(path, events).step("watch", path)
    }

    /// Takes all pending news, without waiting.
    pub(crate) fn drain(&self) -> Vec<InotifyEvent> {
        std::iter::from_fn(|| self.0.read_events().ok()).flatten().collect()
    }
}

impl AsFd for Watch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
