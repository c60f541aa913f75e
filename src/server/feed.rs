//! The news of one screen, as it goes out to RPC clients and to the relays of its viewers.

use std::sync::{Arc, Mutex};

use axum::extract::ws::Utf8Bytes;
use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use tokio::sync::{Notify, broadcast};

use super::limits::{self, Quota};
use super::{blocking, rpc};
use crate::desktop::{Owner, State};
use crate::lease::{Lease, Request, ViewerId};
use crate::os::{lock, sys};
use crate::screen::{self, Screen, Status, Thumbnail};

/// What a relay has to hear of.
#[derive(Debug, Clone)]
pub(super) enum Bulletin {
    Lease(Lease),
    /// This viewer has a new link, so any older one may be dead with a button down.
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

pub(super) struct Feed {
    pub(super) screen: Screen,
    pub(super) bulletins: broadcast::Sender<Bulletin>,
    pub(super) viewers: Quota,
    pub(super) traffic: Traffic,
    /// Each capture holds a whole picture, so those of one screen are made one by one.
    capture_turn: tokio::sync::Mutex<()>,
    /// Event frames for every RPC client.
    events: broadcast::Sender<Event>,
    last_lease: Mutex<Lease>,
    status_may_have_changed: Notify,
}

impl Feed {
    pub(super) fn new(screen: Screen, events: broadcast::Sender<Event>) -> Self {
        Self {
            last_lease: Mutex::new(screen.lease.read()),
            bulletins: broadcast::Sender::new(64),
            status_may_have_changed: Notify::new(),
            viewers: Quota::new(limits::VIEWERS),
            traffic: Traffic::default(),
            capture_turn: tokio::sync::Mutex::new(()),
            screen,
            events,
        }
    }

    /// Runs a use case on the screen.
    pub(super) async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Screen) -> T + Send + 'static) -> T {
        let screen = self.screen.clone();
        blocking(move || work(&screen)).await
    }

    /// It runs as a task of its own, so that a client who has stopped reading does not keep the turn.
    pub(super) async fn thumbnail(self: &Arc<Self>) -> screen::Result<Thumbnail> {
        let feed = Arc::clone(self);
        let capture = tokio::spawn(async move {
            let _turn = feed.capture_turn.lock().await;
            feed.run(Screen::thumbnail).await
        });
        capture.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Changes the lease and announces the change before returning.
    pub(super) async fn change_lease(&self, request: Request) -> screen::Result<Lease> {
        let lease = self.run(move |screen| screen.change_lease(&request)).await?;
        self.announce(lease.clone());
        Ok(lease)
    }

    pub(super) fn check_lease(&self) {
        self.announce(self.screen.lease.read());
    }

    pub(super) fn check_status(&self) {
        self.status_may_have_changed.notify_one();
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
        let feed = Arc::clone(self);
        move |step| feed.emit("botscreen.progress", &Payload { profile_key: feed.screen.profile.key(), step })
    }

    fn announce(&self, lease: Lease) {
        #[derive(Serialize)]
        struct Payload<'a> {
            profile_key: String,
            lease: &'a Lease,
        }
        let mut last = lock(&self.last_lease);
        // Either newer news has overtaken this, or the count has begun again.
        let lease = if lease.epoch < last.epoch { self.screen.lease.read_since(last.epoch) } else { lease };
        if lease != *last {
            self.bulletins.send(Bulletin::Lease(lease.clone())).ok();
            self.emit("display.lease", &Payload { profile_key: self.screen.profile.key(), lease: &lease });
            *last = lease;
        }
    }

    /// Emits `display.status` whenever the screen comes, goes or asks for a person. Never returns.
    pub(super) async fn follow_status(self: Arc<Self>) {
        let gist = |status: &Status| {
            (
                status.state,
                status.pid,
                status.display.clone(),
                status.last_stop.clone(),
                status.needs_you.clone(),
                status.image_switch.clone(),
            )
        };
        let mut last = None;
        loop {
            // In this order, since asking for the status brings back a tether that was killed.
            let (status, owner) = self.run(|screen| (screen.status(), Owner::find(&screen.state))).await;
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
