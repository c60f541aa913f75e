//! What one RPC connection remembers: its viewer ids, its chats, and the questions that we have put to it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::ws::Utf8Bytes;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::chat::Subscriptions;
use super::wire;
use crate::lease::{Lease, ViewerId};
use crate::os::{self, lock};
use crate::server::App;
use crate::state::share_link::ShareLink;

/// Past this many, a connection's least recently used viewer id is forgotten.
const MAX_VIEWERS: usize = 1024;

const ANSWER_LIMIT: Duration = Duration::from_mins(5);

pub(super) struct Caller {
    pub(super) app: Arc<App>,
    /// Set if the client has come through a link, and not with the token. [`super::scope`] applies it.
    pub(super) link: Option<ShareLink>,
    /// The id of the remembered device that the client is, if it is one.
    pub(super) device: Option<String>,
    /// Fair, so that a connection's lease calls take effect in the order sent.
    pub(super) lease_turn: tokio::sync::Mutex<()>,
    /// The same for its text and keys.
    pub(super) input_turn: tokio::sync::Mutex<()>,
    /// By the name of the profile that a call asks for.
    pub(super) admissions: Turns,
    viewers: Mutex<VecDeque<ViewerId>>,
    questions: Mutex<HashMap<String, oneshot::Sender<Value>>>,
    /// How the ids of our questions begin. An answer to one, however late, must not go to a gateway.
    question_prefix: String,
    pub(super) outbox: mpsc::Sender<Utf8Bytes>,
    pub(super) chats: Subscriptions,
}

/// One fair lock for each key.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl Turns {
    pub(super) async fn take(&self, key: &str) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = {
            let mut turns = lock(&self.0);
            turns.retain(|_, turn| Arc::strong_count(turn) > 1);
            Arc::clone(turns.entry(key.to_owned()).or_default())
        };
        turn.lock_owned().await
    }
}

impl Caller {
    pub(super) fn new(
        app: Arc<App>,
        link: Option<ShareLink>,
        device: Option<String>,
        outbox: mpsc::Sender<Utf8Bytes>,
    ) -> Self {
        Self {
            app,
            link,
            device,
            lease_turn: tokio::sync::Mutex::new(()),
            input_turn: tokio::sync::Mutex::new(()),
            admissions: Turns::default(),
            viewers: Mutex::default(),
            questions: Mutex::default(),
            question_prefix: format!("srq-{}", hex::encode(os::random::<4>())),
            outbox,
            chats: Subscriptions::default(),
        }
    }

    pub(super) fn owns(&self, viewer: &ViewerId) -> bool {
        lock(&self.viewers).contains(viewer)
    }

    pub(super) fn viewers(&self) -> Vec<ViewerId> {
        lock(&self.viewers).iter().cloned().collect()
    }

    /// The offered id if it is this connection's or the holder's, else a new one. Only the holder
    /// knows the holder's id, so offering it is how control survives a new connection or a new server.
    pub(super) fn admit(&self, offered: Option<ViewerId>, lease: &Lease) -> ViewerId {
        let viewer = offered
            .filter(|viewer| self.owns(viewer) || lease.is_held_by(viewer))
            .filter(|viewer| self.link.as_ref().is_none_or(|link| link.has_minted(viewer)))
            .unwrap_or_else(|| self.link.as_ref().map_or_else(ViewerId::mint, ShareLink::mint_viewer));
        let mut viewers = lock(&self.viewers);
        viewers.retain(|known| *known != viewer);
        viewers.push_front(viewer.clone());
        viewers.truncate(MAX_VIEWERS);
        viewer
    }

    /// Puts a request to the client. The future gives `None` if it stays silent or hangs up.
    pub(super) fn ask<P: Serialize>(
        &self,
        method: &'static str,
        params: P,
    ) -> impl Future<Output = Option<Value>> + use<P> {
        #[derive(Serialize)]
        struct Cancel<'a> {
            id: &'a str,
            method: &'a str,
            reason: &'a str,
        }
        let id = format!("{}{}", self.question_prefix, hex::encode(os::random::<2>()));
        let (sender, answer) = oneshot::channel();
        let mut questions = lock(&self.questions);
        questions.retain(|_, waiting| !waiting.is_closed());
        questions.insert(id.clone(), sender);
        let outbox = self.outbox.clone();
        async move {
            outbox.send(wire::request(Some(&id), method, params)).await.ok()?;
            let Ok(answer) = tokio::time::timeout(ANSWER_LIMIT, answer).await else {
                outbox
                    .send(wire::event("request.cancel", &Cancel { id: &id, method, reason: "timeout" }))
                    .await
                    .ok();
                return None;
            };
            answer.ok()
        }
    }

    pub(super) fn has_asked(&self, id: &str) -> bool {
        id.starts_with(&self.question_prefix)
    }

    pub(super) fn handle_answer(&self, id: &str, result: Value) {
        if let Some(waiting) = lock(&self.questions).remove(id) {
            waiting.send(result).ok();
        }
    }
}
