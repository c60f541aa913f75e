//! Watches every profile's state folder with one inotify instance, and tells its feed what other
//! processes have done.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::sys::inotify::{AddWatchFlags, InotifyEvent, WatchDescriptor};
use tokio::io::unix::AsyncFd;
use tokio::sync::{broadcast, watch};
use tokio::task::AbortHandle;

use super::feed::{Event, Feed};
use super::rpc;
use crate::hermes::{Profile, Root};
use crate::lease::ViewerId;
use crate::link::{self, Link};
use crate::os::watch::Watch;
use crate::os::{lock, sys};
use crate::screen::Screen;

pub(super) struct News {
    root: Root,
    launch_profile: Profile,
    events: broadcast::Sender<Event>,
    /// Gets a value when the key of links may have changed.
    revocations: watch::Sender<()>,
    /// Those of the profiles at the last look.
    homes: Mutex<Vec<String>>,
    /// By home, each with its task that follows the status.
    feeds: Mutex<HashMap<PathBuf, (Arc<Feed>, AbortHandle)>>,
}

/// The feed behind each watched state folder.
type Watched = HashMap<WatchDescriptor, Arc<Feed>>;

impl News {
    pub(super) fn start(launch_profile: Profile) -> anyhow::Result<Arc<Self>> {
        let watch = Watch::over(&[])?;
        let signal = sys::register(&watch)?;
        let news = Arc::new(Self {
            root: launch_profile.root().clone(),
            launch_profile,
            events: broadcast::Sender::new(1024),
            revocations: watch::Sender::new(()),
            homes: Mutex::default(),
            feeds: Mutex::default(),
        });
        tokio::spawn(Arc::clone(&news).follow(watch, signal));
        Ok(news)
    }

    /// The event frames of all screens.
    pub(super) fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    pub(super) fn feed(&self, profile: Profile) -> Arc<Feed> {
        let mut feeds = lock(&self.feeds);
        let (feed, _) = feeds.entry(profile.home().to_owned()).or_insert_with(|| {
            let feed = Arc::new(Feed::new(Screen::new(profile), self.events.clone()));
            (Arc::clone(&feed), tokio::spawn(feed.follow_status()).abort_handle())
        });
        Arc::clone(feed)
    }

    pub(super) fn feeds(&self) -> Vec<Arc<Feed>> {
        lock(&self.feeds).values().map(|(feed, _)| Arc::clone(feed)).collect()
    }

    /// Returns once a link no longer counts for the client whose viewers `is_ours` knows. With no link, it never does.
    pub(super) async fn lapse(&self, link: Option<&Link>, is_ours: impl Fn(&ViewerId) -> bool) {
        let Some(link) = link else { return std::future::pending().await };
        let feed = self.feed(link.profile.clone());
        let (mut revocations, mut bulletins) = (self.revocations.subscribe(), feed.bulletins.subscribe());
        while link.stands(&feed.screen.lease.read(), &is_ours) {
            // Timers stand still while the machine sleeps, and the wall clock does not.
            let left = link.time_left().min(Duration::from_mins(1));
            tokio::select! {
                () = tokio::time::sleep(left), if !left.is_zero() => {}
                _ = revocations.changed() => {}
                _ = bulletins.recv() => {}
            }
        }
    }

    async fn follow(self: Arc<Self>, watch: Watch, signal: AsyncFd<OwnedFd>) {
        if matches!(watch, Watch::Timer(_)) {
            tracing::warn!("no inotify instance is left, so changes are polled for; see `botscreen doctor`");
        }
        let is_key = |event: &InotifyEvent| event.name.as_deref() == link::key_file(&self.root).file_name();
        let mut watched = self.survey(&watch);
        while let Ok(mut ready) = signal.readable().await {
            ready.clear_ready();
            let is_dealt_with = |event: &InotifyEvent| !is_key(event) && dispatch(&watched, event);
            if !watch.drain().is_some_and(|events| events.iter().all(is_dealt_with)) {
                watched = self.survey(&watch);
            }
        }
    }

    /// Brings the feeds and watches in line with the profiles that exist, and checks them all.
    fn survey(&self, watch: &Watch) -> Watched {
        // A folder that is missing will be reported by its parent when it appears.
        let add = |folder: &Path| watch.add(folder);
        add(self.root.path());
        add(&self.root.profiles_folder());
        add(&self.root.own_folder());
        self.revocations.send_replace(());
        let mut profiles = self.root.profiles();
        profiles.push(self.launch_profile.clone());

        let homes: Vec<_> = profiles.iter().map(Profile::key).collect();
        let before = std::mem::replace(&mut *lock(&self.homes), homes.clone());
        if !before.is_empty() && before != homes {
            self.events
                .send(Event { frame: rpc::event("botscreen.bots", &serde_json::Map::new()), open_to: None })
                .ok();
        }
        lock(&self.feeds).retain(|home, (_, task)| {
            let exists = profiles.iter().any(|profile| profile.home() == home);
            if !exists {
                task.abort();
            }
            exists
        });
        let mut watched = Watched::new();
        for profile in profiles {
            add(profile.home());
            let feed = self.feed(profile);
            watched.extend(add(feed.screen.state.path()).map(|descriptor| (descriptor, Arc::clone(&feed))));
            feed.check_lease();
            feed.check_status();
        }
        watched
    }
}

/// Passes one event to its feed. False if folders came or went.
fn dispatch(watched: &Watched, event: &InotifyEvent) -> bool {
    let Some(feed) = watched.get(&event.wd) else {
        return !event.mask.contains(AddWatchFlags::IN_ISDIR);
    };
    let state = &feed.screen.state;
    let concerns = |path: &PathBuf| path.file_name() == event.name.as_deref();
    if concerns(&state.lease()) {
        feed.check_lease();
    } else if [
        state.env(),
        state.launcher_pid(),
        state.keeper_record(),
        state.help_record(),
        state.sandbox_marker(),
    ]
    .iter()
    .any(concerns)
    {
        feed.check_status();
    }
    true
}
