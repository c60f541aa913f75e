//! The traffic on one browser's pipe: the gate's own calls, and its clients'. The lease is read
//! before any message of a client passes, in either direction.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use super::error::{GateError, Result};
use super::files::Files;
use super::hold::{Command, Hold};
use super::router::{ClientId, FIRST_OWN_ID, Message, Order, Route, Router};
use crate::guest::browser::chromium::Chromium;
use crate::lease::Lease;
use crate::state::LeaseFile;

const CALL_LIMIT: Duration = Duration::from_secs(30);

/// A client with this many bytes unread is dropped, so that it cannot stall the others.
const MAX_BACKLOG: usize = 256 << 20;

/// The gate's end of a client.
struct Client {
    messages: mpsc::UnboundedSender<(String, OwnedSemaphorePermit)>,
    backlog: Arc<Semaphore>,
    hang_up: oneshot::Sender<GateError>,
}

/// The client's end.
pub(super) struct Attachment {
    pub(super) id: ClientId,
    /// Each with its share of the backlog.
    pub(super) messages: mpsc::UnboundedReceiver<(String, OwnedSemaphorePermit)>,
    pub(super) closed: oneshot::Receiver<GateError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Target {
    #[serde(rename = "targetId")]
    pub(super) id: String,
    pub(super) r#type: String,
    pub(super) title: String,
    pub(super) url: String,
}

pub(super) struct Sessions {
    chromium: Chromium,
    lease: LeaseFile,
    /// The agent's lease under which clients are let in. There are none while this is unset.
    open_under: Option<Lease>,
    router: Router,
    /// Set if the browser is confined.
    files: Option<Files>,
    clients: HashMap<ClientId, Client>,
    last_call: i32,
    /// Set while a person holds the lease, and until their secrets are gone.
    pub(super) hold: Option<Hold>,
    /// The browser may have yet to act on a command of the hold's.
    is_behind: bool,
}

impl Sessions {
    pub(super) fn new(chromium: Chromium, lease: LeaseFile, files: Option<Files>) -> Self {
        Self {
            files,
            chromium,
            lease,
            open_under: None,
            router: Router::default(),
            clients: HashMap::new(),
            last_call: 0,
            hold: None,
            is_behind: false,
        }
    }

    pub(super) fn open(&mut self, under: Lease) {
        self.open_under = Some(under);
    }

    /// Says whether the lease is still the one under which clients were let in. If not, they all go.
    pub(super) async fn enforce_lease(&mut self) -> bool {
        if self.open_under.take_if(|under| *under != self.lease.read()).is_some() {
            self.hang_up_all(|| GateError::HumanHolds).await;
        }
        self.open_under.is_some()
    }

    pub(super) async fn close(mut self) {
        self.hang_up_all(|| GateError::Gone).await;
        self.chromium.close().await;
    }

    /// Admits a client to one target, or to the browser as a whole.
    pub(super) async fn attach(&mut self, target: Option<&str>) -> Result<Attachment> {
        let id = self.open_session(target).await?;
        if self.open_under.is_none() {
            self.end_session(&id).await;
            return Err(GateError::HumanHolds);
        }
        let ((sender, messages), (hang_up, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        self.router.connect(&id);
        self.clients.insert(
            id.clone(),
            Client { messages: sender, backlog: Arc::new(Semaphore::new(MAX_BACKLOG)), hang_up },
        );
        Ok(Attachment { id, messages, closed })
    }

    /// Says whether the client is still allowed to speak.
    pub(super) async fn handle_client(&mut self, client: &ClientId, text: &str) -> bool {
        if !(self.enforce_lease().await && self.clients.contains_key(client)) {
            return false;
        }
        match self.router.handle_client(client, text) {
            Order::Forward { mut text, raise, reply_to } => {
                if let Some(files) = &mut self.files {
                    match files.check(client, text, reply_to) {
                        Ok(checked) => text = checked,
                        Err(answer) => {
                            self.deliver(client, answer).await;
                            return true;
                        }
                    }
                }
                if let Some(session) = raise {
                    self.send(Some(&session), "Page.bringToFront", &json!({})).await;
                }
                self.chromium.send(&text).await;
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

    /// The browser's next message, for [`Self::handle_browser`]. Cancelling it loses nothing.
    pub(super) async fn receive(&mut self) -> Option<Vec<u8>> {
        self.chromium.receive().await
    }

    pub(super) async fn handle_browser(&mut self, bytes: &[u8]) {
        if let Some(hold) = &mut self.hold
            && let Ok(message) = serde_json::from_slice::<Value>(bytes)
        {
            let text = |name: &str| message[name].as_str().unwrap_or_default();
            let body = message.get("params").unwrap_or(&message["result"]);
            hold.handle(text("sessionId"), text("method"), body, Instant::now());
            return self.send_for_hold().await;
        }
        if !self.enforce_lease().await {
            return;
        }
        match serde_json::from_slice(bytes).ok().and_then(|message| self.router.handle_browser(message)) {
            Some(Route::ToClient(client, text)) => {
                if let Some(files) = &self.files {
                    files.move_download(&client, &text).await;
                }
                self.deliver(&client, text).await;
            }
            Some(Route::HangUp(client)) => self.hang_up(&client, GateError::Gone).await,
            None => {}
        }
    }

    pub(super) async fn send_for_hold(&mut self) {
        for Command { session, method, params } in
            self.hold.as_mut().map(Hold::poll_commands).unwrap_or_default()
        {
            self.send(Some(&session), method, &params).await;
            self.is_behind = true;
        }
    }

    /// Returns once pages take or ignore input as the hold has ordered. A person's keys come by another way, and could
    /// overtake those orders.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_behind) {
            self.call("Browser.getVersion", json!({})).await?;
        }
        Ok(())
    }

    /// Says whether the browser has exited, or does so within `limit`.
    pub(super) async fn is_leaving(&mut self, limit: Duration) -> bool {
        let drain = async {
            while let Some(bytes) = self.receive().await {
                self.handle_browser(&bytes).await;
            }
        };
        timeout(limit, drain).await.is_ok()
    }

    pub(super) async fn hang_up(&mut self, id: &ClientId, why: GateError) {
        if let Some(client) = self.clients.remove(id) {
            client.hang_up.send(why).ok();
            self.router.disconnect(id);
            self.files.iter_mut().for_each(|files| files.forget(id));
            self.end_session(id).await;
        }
    }

    pub(super) async fn targets(&mut self) -> Result<Vec<Target>> {
        Ok(Vec::deserialize(&self.list_targets(json!({})).await?["targetInfos"]).unwrap_or_default())
    }

    /// `Target.getTargets`, with the page that is in front first. Chromium's own order is random, and
    /// agents take the first page, so after a hand-back they would miss the one that the person left.
    async fn list_targets(&mut self, params: Value) -> Result<Value> {
        let tabs = self.call("Target.getTargets", json!({"filter": [{"type": "tab"}]})).await?;
        let tabs = tabs["targetInfos"].as_array().into_iter().flatten();
        // A tab does not name its page, so the two are matched by address.
        let in_front: Vec<_> =
            tabs.filter(|tab| tab["embedderData"]["tabActive"] == true).map(|tab| &tab["url"]).collect();
        let mut listed = self.call("Target.getTargets", params).await?;
        if let Some(targets) = listed.get_mut("targetInfos").and_then(Value::as_array_mut) {
            targets.sort_by_key(|target| !in_front.contains(&&target["url"]));
        }
        Ok(listed)
    }

    pub(super) async fn open_session(&mut self, target: Option<&str>) -> Result<String> {
        let attached = match target {
            Some(target) => {
                self.call("Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?
            }
            None => self.call("Target.attachToBrowserTarget", json!({})).await?,
        };
        attached["sessionId"].as_str().map(str::to_owned).ok_or(GateError::Gone)
    }

    /// Chromium then ends the sessions beneath it, and lets go of the requests that they had paused.
    pub(super) async fn end_session(&mut self, session: &str) {
        self.send(None, "Target.detachFromTarget", &json!({"sessionId": session})).await;
    }

    pub(super) async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.call_in(None, method, params).await
    }

    pub(super) async fn call_in(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<Value> {
        let id = self.send(session, method, &params).await;
        timeout(CALL_LIMIT, self.reply_to(id)).await.unwrap_or(Err(GateError::Gone))
    }

    /// Makes a call of our own, and gives its id.
    pub(super) async fn send(&mut self, session: Option<&str>, method: &str, params: &Value) -> i32 {
        self.last_call = (self.last_call + 1) % FIRST_OWN_ID;
        let id = FIRST_OWN_ID + self.last_call;
        let params = serde_json::value::to_raw_value(params).expect("it is JSON already");
        self.chromium.send(&Message::call(id, session, method, &params)).await;
        id
    }

    /// Waits for the reply to a call of ours, and meanwhile passes on what is for clients.
    pub(super) async fn reply_to(&mut self, id: i32) -> Result<Value> {
        loop {
            let bytes = self.receive().await.ok_or(GateError::Gone)?;
            match serde_json::from_slice::<Message<'_>>(&bytes) {
                Ok(reply) if reply.id == Some(id) => {
                    let result = reply.result.and_then(|result| serde_json::from_str(result.get()).ok());
                    return result.ok_or_else(|| {
                        GateError::Refused(reply.error.map(ToString::to_string).unwrap_or_default())
                    });
                }
                _ => self.handle_browser(&bytes).await,
            }
        }
    }

    async fn hang_up_all(&mut self, why: fn() -> GateError) {
        for id in self.clients.keys().cloned().collect::<Vec<_>>() {
            self.hang_up(&id, why()).await;
        }
    }

    async fn deliver(&mut self, id: &ClientId, text: String) {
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
