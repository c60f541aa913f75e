//! Letting clients in, passing on their commands, and hanging up on them.

use std::sync::Arc;

use serde_json::json;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{Admission, Attachment, Client, Sessions};
use crate::guest::browser::gate::error::{GateError, Result};
use crate::guest::browser::gate::router::{ClientId, Order};

/// A client with this many bytes unread is dropped, so that it cannot stall the others.
const MAX_BACKLOG: usize = 256 << 20;

impl Sessions {
    pub(in super::super) async fn attach(&mut self, admission: &Admission) -> Result<Attachment> {
        let target = admission.target.as_deref();
        let id = self.open_session(target).await?;
        if self.open_under.is_none() {
            self.end_session(&id).await;
            return Err(GateError::HumanHolds);
        }
        let ((sender, messages), (hang_up, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        self.router.connect(&id);
        admission.previous.as_ref().inspect(|previous| self.contexts.handle_return(previous, &id));
        if admission.is_remote {
            self.files.add_remote(&id);
        }
        target.inspect(|target| self.router.set_target(&id, target));
        self.clients.insert(
            id.clone(),
            Client {
                messages: sender,
                backlog: Arc::new(Semaphore::new(MAX_BACKLOG)),
                hang_up,
                is_back_from_hold: admission.previous.is_some(),
                is_own: admission.is_own,
            },
        );
        Ok(Attachment { id, messages, closed })
    }

    /// Says whether the client is still allowed to speak.
    pub(in super::super) async fn handle_client(&mut self, client: &ClientId, text: &str) -> bool {
        if !(self.enforce_lease().await && self.clients.contains_key(client)) {
            return false;
        }
        match self.router.handle_client(client, text) {
            Order::Forward { text, raise, reply_to } => {
                // A restored tab answers nothing until it has been loaded.
                if let Some(target) = self.router.target_of(reply_to.session().unwrap_or(client)) {
                    let tabs = self.tracker.dormant.take_tabs_of(target);
                    self.follow_tabs(tabs).await;
                }
                let text = match self.files.check(client, text, reply_to) {
                    Ok(checked) => self.contexts.handle_command(client, checked),
                    Err(answer) => {
                        self.deliver(client, answer).await;
                        return true;
                    }
                };
                if self.clients.get(client).is_some_and(|client| !client.is_own) {
                    self.note_command(&text).await;
                }
                if let Some(session) = raise {
                    self.send(Some(&session), "Page.bringToFront", &json!({})).await;
                }
                self.write(&text).await;
            }
            Order::Answer(text) => self.deliver(client, text).await,
            Order::ListTargets(reply_to, params) => {
                let answer = match self.list_targets(params.into()).await {
                    Ok(listed) => reply_to.reply(&listed),
                    Err(error) => reply_to.refusal(-32000, &error.to_string()),
                };
                if self.enforce_lease().await {
                    self.deliver(client, answer).await;
                }
            }
        }
        true
    }

    /// A client keeps its contexts through a hold.
    pub(in super::super) async fn hang_up(&mut self, id: &ClientId, why: GateError) {
        if !matches!(why, GateError::HumanHolds) {
            self.contexts.handle_departure(id);
        }
        if let Some(client) = self.clients.remove(id) {
            client.hang_up.send(why).ok();
            self.router.disconnect(id);
            self.files.forget(id);
            self.end_session(id).await;
        }
        self.close_abandoned_contexts().await;
    }

    pub(super) async fn hang_up_all(&mut self, why: fn() -> GateError) {
        for id in self.clients.keys().cloned().collect::<Vec<_>>() {
            self.hang_up(&id, why()).await;
        }
    }

    pub(super) async fn deliver(&mut self, id: &ClientId, text: String) {
        let queued = self.clients.get(id).and_then(|client| {
            let share =
                Arc::clone(&client.backlog).try_acquire_many_owned(text.len().try_into().ok()?).ok()?;
            client.messages.send((text, share)).ok()
        });
        if queued.is_none() {
            self.hang_up(id, GateError::Backlog).await;
        }
    }
}
