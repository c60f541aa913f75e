//! `--watch`: a pass over each conversation that changes, and over all of them once a minute.

use std::collections::{BTreeSet, HashMap};
use std::os::fd::AsFd as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Importer, archives};
use crate::bridges::dsh::Result;
use crate::os;
use crate::os::watch::{Watch, WatchDescriptor};

const RESCAN: Duration = Duration::from_mins(1);

/// Between passes over everything while some folder cannot be watched.
const POLL: Duration = Duration::from_secs(1);

/// DSH writes in bursts, and one pass serves a whole burst.
const DEBOUNCE: Duration = Duration::from_millis(200);

/// How far below DSH's home a conversation's folder is: `sessions/<project>/<conversation>`.
const CONVERSATION: usize = 3;

struct Folders {
    watch: Watch,
    /// Each with its depth.
    known: HashMap<WatchDescriptor, (PathBuf, usize)>,
    is_complete: bool,
}

impl Folders {
    /// Watches a folder and those below it, each before it is listed, and collects the conversations.
    fn cover(&mut self, folder: &Path, depth: usize, conversations: &mut BTreeSet<PathBuf>) {
        match self.watch.add_with_writes(folder) {
            Some(descriptor) => drop(self.known.insert(descriptor, (folder.to_owned(), depth))),
            None => self.is_complete &= depth > 0 && !folder.exists(),
        }
        match depth {
            0 => self.cover(&folder.join("sessions"), 1, conversations),
            CONVERSATION => drop(conversations.insert(folder.to_owned())),
            _ => archives::folders_in(folder)
                .iter()
                .for_each(|inner| self.cover(inner, depth + 1, conversations)),
        }
    }

    /// The conversations that have changed. `None` if that could be any.
    fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
        let mut conversations = BTreeSet::new();
        for event in self.watch.drain()? {
            match (self.known.get(&event.wd).cloned(), event.name) {
                (Some((folder, CONVERSATION)), _) => drop(conversations.insert(folder)),
                (Some((folder, depth)), Some(name)) if depth > 0 || name == "sessions" => {
                    self.cover(&folder.join(name), depth + 1, &mut conversations);
                }
                _ => {}
            }
        }
        Some(conversations)
    }
}

impl Importer<'_> {
    /// Returns only with an error.
    pub(crate) fn watch(&mut self) -> Result<()> {
        let mut folders = Folders { watch: Watch::over(&[])?, known: HashMap::new(), is_complete: true };
        loop {
            let mut all = BTreeSet::new();
            (folders.known, folders.is_complete) = (HashMap::new(), true);
            folders.cover(&self.dsh_home.clone(), 0, &mut all);
            self.pass(all)?;
            let last = Instant::now();
            loop {
                let due = last + if folders.is_complete { RESCAN } else { POLL };
                if Instant::now() >= due || !os::readable(&[folders.watch.as_fd()], Some(due))[0] {
                    break;
                }
                std::thread::sleep(DEBOUNCE);
                match folders.changed() {
                    Some(changed) if changed.is_empty() => {}
                    Some(changed) => self.pass(changed)?,
                    None => break,
                }
            }
        }
    }
}
