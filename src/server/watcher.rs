//! Watches the profiles and their state folders with one inotify instance, and tells each screen's
//! [`ScreenEvents`] what other processes have done.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::unix::AsyncFd;
use tokio::sync::{Notify, broadcast, watch};
use tokio::task::AbortHandle;

use super::rpc;
use super::screen_events::{Event, ScreenEvents};
use crate::bridges::chat::Chats;
use crate::hermes::{Profile, Root};
use crate::lease::ViewerId;
use crate::os::watch::{InotifyEvent, Watch, WatchDescriptor};
use crate::os::{blocking, lock, sys};
use crate::screen::Screen;
use crate::state::credentials::Credentials;
use crate::state::share_link::{self, ShareLink};

pub(super) struct Watcher {
    root: Root,
    chats: Arc<Chats>,
    watch: Watch,
    events: broadcast::Sender<Event>,
    /// Gets a value when the key of links or a list of credentials may have changed.
    revocations: watch::Sender<()>,
    profiles_may_have_changed: Notify,
    /// By home, each with its task that follows it.
    screens: Mutex<HashMap<PathBuf, (Arc<ScreenEvents>, AbortHandle)>>,
    /// What each watched folder is. The root is a home too, so one folder can be several things.
    folders: Mutex<HashMap<WatchDescriptor, Vec<Folder>>>,
}

#[derive(Clone, PartialEq, Eq)]
enum Folder {
    Root,
    Profiles,
    /// The server's own, with the key of links and the list of devices.
    Own,
    Home(PathBuf),
    /// The state folder in this home.
    State(PathBuf),
}

impl Watcher {
    pub(super) fn start(launch_profile: Profile, chats: Arc<Chats>) -> anyhow::Result<Arc<Self>> {
        let watch = Watch::over(&[])?;
        if matches!(watch, Watch::Timer(_)) {
            tracing::warn!("no inotify instance is left, so changes are polled for; see `botscreen doctor`");
        }
        let ready = sys::register(&watch)?;
        let watcher = Arc::new(Self {
            root: launch_profile.root().clone(),
            chats,
            watch,
            events: broadcast::Sender::new(1024),
            revocations: watch::Sender::new(()),
            profiles_may_have_changed: Notify::new(),
            screens: Mutex::default(),
            folders: Mutex::default(),
        });
        tokio::spawn(Arc::clone(&watcher).follow_changes(ready));
        tokio::spawn(Arc::clone(&watcher).follow_profiles(launch_profile));
        Ok(watcher)
    }

    /// The event frames of all screens.
    pub(super) fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    pub(super) fn events_of(self: &Arc<Self>, profile: Profile) -> Arc<ScreenEvents> {
        let mut screens = lock(&self.screens);
        let (screen, _) = screens.entry(profile.home().to_owned()).or_insert_with(|| {
            let screen = Arc::new(ScreenEvents::new(Screen::new(profile), self.events.clone()));
            self.watch_screen(&screen);
            (Arc::clone(&screen), tokio::spawn(screen.follow(Arc::clone(&self.chats))).abort_handle())
        });
        Arc::clone(screen)
    }

    pub(super) fn screens(&self) -> Vec<Arc<ScreenEvents>> {
        lock(&self.screens).values().map(|(screen, _)| Arc::clone(screen)).collect()
    }

    /// Returns once a link no longer counts for the client whose viewers `is_ours` knows. With no link, it never does.
    pub(super) async fn lapse(
        self: &Arc<Self>,
        link: Option<&ShareLink>,
        is_ours: impl Fn(&ViewerId) -> bool,
    ) {
        let Some(link) = link else { return std::future::pending().await };
        let screen = self.events_of(link.profile.clone());
        let (mut revocations, mut leases) = (self.revocations.subscribe(), screen.relay_events.subscribe());
        loop {
            // Timers stand still while the machine sleeps, and the wall clock does not.
            let left = link.time_left().min(Duration::from_mins(1));
            if !screen.lease_for(Some(link)).await.is_some_and(|lease| link.is_in_force(&lease, &is_ours)) {
                return;
            }
            tokio::select! {
                () = tokio::time::sleep(left), if !left.is_zero() => {}
                _ = revocations.changed() => {}
                _ = leases.recv() => {}
            }
        }
    }

    /// Returns once a credential has been revoked.
    pub(super) async fn revocation(&self, credentials: &Credentials, id: &str) {
        let mut revocations = self.revocations.subscribe();
        loop {
            let (credentials, id) = (credentials.clone(), id.to_owned());
            if !blocking(move || credentials.has(&id)).await {
                return;
            }
            revocations.changed().await.ok();
        }
    }

    async fn follow_changes(self: Arc<Self>, ready: AsyncFd<OwnedFd>) {
        while let Ok(mut ready) = ready.readable().await {
            ready.clear_ready();
            if let Some(events) = self.watch.drain() {
                for event in &events {
                    self.handle(event);
                }
            } else {
                self.profiles_may_have_changed.notify_one();
                self.screens().iter().for_each(|screen| self.watch_screen(screen));
            }
        }
    }

    fn handle(self: &Arc<Self>, event: &InotifyEvent) {
        let concerns = |path: &Path| path.file_name() == event.name.as_deref();
        let screen_at = |home: &PathBuf| lock(&self.screens).get(home).map(|(screen, _)| Arc::clone(screen));
        let folders = lock(&self.folders).get(&event.wd).cloned();
        for folder in folders.unwrap_or_default() {
            match folder {
                Folder::Root
                    if !concerns(&self.root.profiles_folder()) && !concerns(&self.root.own_folder()) => {}
                Folder::Root => self.profiles_may_have_changed.notify_one(),
                Folder::Profiles => {
                    self.profiles_may_have_changed.notify_one();
                    // The home may have been replaced by another of the same name.
                    self.screens()
                        .iter()
                        .filter(|screen| concerns(screen.screen.profile.home()))
                        .for_each(|screen| self.watch_screen(screen));
                }
                Folder::Own
                    if concerns(&share_link::key_file(&self.root))
                        || concerns(Credentials::of_devices(&self.root).file()) =>
                {
                    self.revocations.send_replace(());
                }
                Folder::Own => {}
                Folder::Home(home) => {
                    if let Some(screen) =
                        screen_at(&home).filter(|screen| concerns(screen.screen.state.path()))
                    {
                        self.watch_screen(&screen);
                    }
                }
                Folder::State(home) => {
                    let Some(screen) = screen_at(&home) else { continue };
                    let state = &screen.screen.state;
                    let status_files = [
                        state.env(),
                        state.launcher_pid(),
                        state.keeper_record(),
                        state.help_record(),
                        state.sandbox_marker(),
                        state.agent_record(),
                        state.connect_record(),
                        state.timeline(),
                    ];
                    if concerns(&state.lease()) {
                        screen.check_lease();
                    } else if concerns(&state.agent_tokens()) || concerns(&state.links_record()) {
                        self.revocations.send_replace(());
                        screen.check_status();
                    } else if concerns(&state.devtools_record()) {
                        screen.port_may_have_changed.notify_one();
                    } else if status_files.iter().any(|file| concerns(file)) {
                        screen.check_status();
                    }
                }
            }
        }
    }

    /// Keeps the screens in line with the profiles that exist.
    async fn follow_profiles(self: Arc<Self>, launch_profile: Profile) {
        let mut last_homes = None;
        loop {
            let watcher = Arc::clone(&self);
            let mut profiles = blocking(move || {
                // A folder that is missing will be reported by its parent when it appears.
                watcher.add(watcher.root.path(), Folder::Root);
                watcher.add(&watcher.root.profiles_folder(), Folder::Profiles);
                watcher.add(&watcher.root.own_folder(), Folder::Own);
                watcher.root.profiles()
            })
            .await;
            profiles.push(launch_profile.clone());
            self.revocations.send_replace(());

            let homes: Vec<_> = profiles.iter().map(|profile| profile.home().to_owned()).collect();
            for (_, (_, task)) in lock(&self.screens).extract_if(|home, _| !homes.contains(home)) {
                task.abort();
            }
            for profile in profiles {
                self.events_of(profile);
            }
            if last_homes.replace(homes.clone()).is_some_and(|last| last != homes) {
                let frame = rpc::event("botscreen.bots", &serde_json::Map::new());
                self.events.send(Event { frame, open_to: None }).ok();
            }
            self.profiles_may_have_changed.notified().await;
        }
    }

    /// Watches a screen's folders as they are now, and has it look at its files again.
    fn watch_screen(self: &Arc<Self>, screen: &Arc<ScreenEvents>) {
        let (watcher, events) = (Arc::clone(self), Arc::clone(screen));
        tokio::spawn(async move {
            let add = move |screen: &Screen| {
                let home = screen.profile.home();
                watcher.add(home, Folder::Home(home.to_owned()));
                watcher.add(screen.state.path(), Folder::State(home.to_owned()));
            };
            events.run(add).await;
            events.check_lease();
            events.check_status();
            events.port_may_have_changed.notify_one();
        });
    }

    fn add(&self, path: &Path, folder: Folder) {
        let Some(descriptor) = self.watch.add(path) else { return };
        let mut folders = lock(&self.folders);
        // An older folder at this path has been moved or deleted.
        folders.retain(|_, known| {
            known.retain(|known| *known != folder);
            !known.is_empty()
        });
        folders.entry(descriptor).or_default().push(folder);
    }
}
