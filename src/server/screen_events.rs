//! One screen as the server sees it: its events, as they go out to RPC clients and to the relays of its viewers.
//!
//! All work on its files runs off the server's thread, so a slow disk stalls only the screens that are on it.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::Utf8Bytes;
use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use tokio::sync::{Mutex, Notify, Semaphore, broadcast, watch};

use super::limits::{self, Quota};
use super::{blocking, rpc, waker};
use crate::bridges::chat::Chats;
use crate::guest::{Owner, State};
use crate::lease::{Lease, ViewerId};
use crate::os::sys;
use crate::protocol::{Actor, Reply, Request};
use crate::screen::{self, Screen, Status};
use crate::state::share_link::ShareLink;

/// How many threads one screen may take for its calls, and again for reads of its lease.
const MAX_THREADS: usize = 16;

/// How long typed text or a hand-back waits for keys that are still on their way.
const INPUT_TIMEOUT: Duration = Duration::from_secs(5);

/// Together, they outlast the reload of a page.
const GUEST_TRIES: usize = 5;

/// A stopped screen's timeline ages too.
const PRUNE_PERIOD: Duration = Duration::from_hours(6);

/// What a relay has to hear of.
#[derive(Debug, Clone)]
pub(super) enum RelayEvent {
    Lease(Lease),
    /// This viewer has a new connection, so any older one may be dead with a button down.
    Attached(ViewerId),
}

/// An event for RPC clients.
#[derive(Clone)]
pub(super) struct Event {
    pub(super) frame: Utf8Bytes,
    /// The key of the profile whose links may hear of it too.
    pub(super) open_to: Option<Arc<str>>,
}

/// What has crossed the relays of a screen since the server started.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) bytes_to_viewers: Counter,
    pub(super) bytes_from_viewers: Counter,
    /// Messages that the gate has refused, for want of the lease.
    pub(super) dropped_input: Counter,
}

pub(super) struct ScreenEvents {
    pub(super) screen: Screen,
    pub(super) relay_events: broadcast::Sender<RelayEvent>,
    /// How many bytes the holder's connection has dealt with since it was opened.
    pub(super) holders_bytes: watch::Sender<u64>,
    pub(super) viewers: Quota,
    pub(super) transfers: Quota,
    pub(super) traffic: Traffic,
    /// Each capture holds a whole picture, so those of one screen are made one by one.
    capture_turn: Mutex<()>,
    /// Event frames for every RPC client.
    events: broadcast::Sender<Event>,
    last_lease: Mutex<Lease>,
    lease_may_have_changed: Notify,
    status_may_have_changed: Notify,
    pub(super) help_may_have_changed: Notify,
    pub(super) port_may_have_changed: Notify,
    call_threads: Arc<Semaphore>,
    lease_threads: Arc<Semaphore>,
}

impl ScreenEvents {
    pub(super) fn new(screen: Screen, events: broadcast::Sender<Event>) -> Self {
        Self {
            last_lease: Mutex::default(),
            lease_may_have_changed: Notify::new(),
            call_threads: Arc::new(Semaphore::new(MAX_THREADS)),
            lease_threads: Arc::new(Semaphore::new(MAX_THREADS)),
            relay_events: broadcast::Sender::new(64),
            status_may_have_changed: Notify::new(),
            help_may_have_changed: Notify::new(),
            port_may_have_changed: Notify::new(),
            transfers: Quota::new(limits::TRANSFERS),
            holders_bytes: watch::Sender::default(),
            viewers: Quota::new(limits::VIEWERS),
            traffic: Traffic::default(),
            capture_turn: Mutex::new(()),
            screen,
            events,
        }
    }

    /// Runs a use case on the screen.
    pub(super) async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Screen) -> T + Send + 'static) -> T {
        self.run_among(&self.call_threads, work).await
    }

    /// The lease at this instant, or `None` if the link has been revoked.
    pub(super) async fn lease_for(&self, link: Option<&ShareLink>) -> Option<Lease> {
        let link = link.cloned();
        let read =
            move |screen: &Screen| link.map_or_else(|| Some(screen.lease.read()), |link| link.refresh());
        self.run_among(&self.lease_threads, read).await
    }

    /// Returns once the guest has done what the present lease calls for, or seems to hang.
    pub(super) async fn await_guest(&self) {
        for _ in 0..GUEST_TRIES {
            if self.run(Screen::await_guest).await {
                return;
            }
        }
        tracing::warn!(profile = self.screen.profile.name(), "the screen has yet to follow the lease");
    }

    /// Keys travel on another socket than typed text and a hand-back, which could otherwise overtake the last of them.
    pub(super) async fn await_input(&self, bytes: u64) {
        let mut dealt_with = self.holders_bytes.subscribe();
        tokio::time::timeout(INPUT_TIMEOUT, dealt_with.wait_for(|count| *count >= bytes)).await.ok();
    }

    async fn run_among<T: Send + 'static>(
        &self,
        threads: &Arc<Semaphore>,
        work: impl FnOnce(&Screen) -> T + Send + 'static,
    ) -> T {
        let (permit, screen) = (Arc::clone(threads).acquire_owned().await, self.screen.clone());
        blocking(move || {
            let _permit = permit;
            work(&screen)
        })
        .await
    }

    /// It runs as a task of its own, so that a client who has stopped reading does not keep the turn.
    pub(super) async fn thumbnail(self: &Arc<Self>) -> screen::Result<Reply> {
        let events = Arc::clone(self);
        let capture = tokio::spawn(async move {
            let _turn = events.capture_turn.lock().await;
            events.run(|screen| screen.call(&Actor::Operator, Request::Thumbnail)).await
        });
        capture.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Makes a request that changes the lease, and announces the change before returning.
    pub(super) async fn change_lease(
        self: &Arc<Self>,
        actor: Actor,
        request: Request,
    ) -> screen::Result<Lease> {
        let Reply::Lease(lease) = self.run(move |screen| screen.call(&actor, request)).await? else {
            return Err(crate::guest::CallError::Nonsense.into());
        };
        let (events, changed) = (Arc::clone(self), lease.clone());
        // A task of its own, for the same reason as a thumbnail's.
        tokio::spawn(async move { events.announce(Some(changed)).await }).await.ok();
        Ok(lease)
    }

    pub(super) fn check_lease(&self) {
        self.lease_may_have_changed.notify_one();
        self.help_may_have_changed.notify_one();
    }

    pub(super) fn check_status(&self) {
        self.status_may_have_changed.notify_one();
        self.help_may_have_changed.notify_one();
    }

    pub(super) fn emit(&self, kind: &str, payload: &impl Serialize) {
        let open_to =
            matches!(kind, "display.status" | "display.lease").then(|| self.screen.profile.key().into());
        // Sending fails only when nobody is listening.
        self.events.send(Event { frame: rpc::event(kind, payload), open_to }).ok();
    }

    /// Passes on the steps of slow work, such as the pull of an image.
    pub(super) fn progress(self: &Arc<Self>) -> impl Fn(&str) + use<> {
        #[derive(Serialize)]
        struct Payload<'a> {
            profile_key: String,
            step: &'a str,
        }
        let events = Arc::clone(self);
        move |step| {
            events.emit("botscreen.progress", &Payload { profile_key: events.screen.profile.key(), step });
        }
    }

    /// Tells everyone of a lease, unless they know of it. With none given, it reads the present one.
    async fn announce(&self, changed: Option<Lease>) {
        #[derive(Serialize)]
        struct Payload<'a> {
            profile_key: String,
            lease: &'a Lease,
        }
        let mut last = self.last_lease.lock().await;
        let seen = last.epoch;
        // A lower epoch has been overtaken, or else the count has begun again.
        let lease = match changed.filter(|lease| lease.epoch >= seen) {
            Some(lease) => lease,
            None => self.run_among(&self.lease_threads, move |screen| screen.lease.follow(seen)).await,
        };
        if lease != *last {
            self.relay_events.send(RelayEvent::Lease(lease.clone())).ok();
            self.emit("display.lease", &Payload { profile_key: self.screen.profile.key(), lease: &lease });
            *last = lease;
        }
    }

    /// Emits the screen's events. Never returns.
    pub(super) async fn follow(self: Arc<Self>, chats: Arc<Chats>) {
        let follow_lease = async {
            loop {
                self.announce(None).await;
                self.lease_may_have_changed.notified().await;
            }
        };
        let keep_port = async {
            loop {
                self.screen.keep_port(false).await;
                self.port_may_have_changed.notified().await;
            }
        };
        let prune_timeline = async {
            loop {
                self.run(Screen::prune_timeline).await;
                tokio::time::sleep(PRUNE_PERIOD).await;
            }
        };
        tokio::join!(
            follow_lease,
            keep_port,
            prune_timeline,
            self.follow_status(),
            waker::follow(&self, &chats)
        );
    }

    /// Emits `display.status` whenever the screen comes, goes or asks for a person.
    async fn follow_status(&self) {
        let gist = |status: &Status| {
            (
                status.state,
                status.unresponsive.clone(),
                status.pid,
                status.display.clone(),
                status.last_stop.clone(),
                status.needs_you.clone(),
                status.image_switch.clone(),
                status.has_agent,
            )
        };
        let mut last = None;
        loop {
            let look = |screen: &Screen| {
                screen.attach();
                (screen.status(), Owner::find(&screen.state))
            };
            let (status, owner) = self.run(look).await;
            if owner.is_none() && !matches!(status.state, State::Stopped | State::Unreachable) {
                continue;
            }
            if last.replace(gist(&status)).is_none_or(|last| last != gist(&status)) {
                self.emit("display.status", &status);
            }
            // An owner that is killed changes no file.
            let ended =
                owner.as_ref().and_then(Owner::process).and_then(|process| sys::register(process).ok());
            tokio::select! {
                () = self.status_may_have_changed.notified() => {}
                Some(_) = async { ended.as_ref()?.readable().await.ok() } => {}
            }
        }
    }
}
