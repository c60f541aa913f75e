//! The traffic on one browser's pipe: the gate's own calls, and its clients'. The lease is read
//! before any message of a client passes, in either direction.

mod clients;
mod recording;
mod tracking;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use super::contexts::Contexts;
use super::downloads::Downloads;
use super::error::{GateError, Result};
use super::files::Files;
use super::hold::{Command, Hold};
use super::message::Message;
use super::pulse::Pulse;
use super::router::{ClientId, FIRST_OWN_ID, Route, Router};
use super::tab_record::TabRecord;
use super::tabs::Tracker;
use crate::guest::Recorder;
use crate::guest::browser::chromium::Chromium;
use crate::guest::browser::{Options, storage};
use crate::lease::Lease;
use crate::os;
use crate::state::LeaseFile;
use crate::state::timeline::Moment;

const CALL_LIMIT: Duration = Duration::from_secs(30);

/// What a client asks to be let in to.
#[derive(Clone, Default)]
pub(super) struct Admission {
    /// Unset for the browser as a whole.
    pub(super) target: Option<String>,
    /// It comes through the agent's door, so its paths are not this machine's.
    pub(super) is_remote: bool,
    /// It is a call of the page tools, which notes its own actions.
    pub(super) is_own: bool,
    /// What it was before a hold.
    pub(super) previous: Option<ClientId>,
}

/// The gate's end of a client.
struct Client {
    messages: mpsc::UnboundedSender<(String, OwnedSemaphorePermit)>,
    backlog: Arc<Semaphore>,
    hang_up: oneshot::Sender<GateError>,
    is_back_from_hold: bool,
    is_own: bool,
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
    pub(super) parent_frame_id: Option<String>,
}

pub(super) struct Sessions {
    pub(super) chromium: Chromium,
    lease: LeaseFile,
    /// The agent's lease under which clients are let in. There are none while this is unset.
    open_under: Option<Lease>,
    pub(super) router: Router,
    pub(super) tracker: Tracker,
    pub(super) record: TabRecord,
    pub(super) pulse: Arc<Pulse>,
    /// The browser's profile.
    data: PathBuf,
    /// When the last sync of its stores began. That has the lock.
    synced_at: Arc<tokio::sync::Mutex<SystemTime>>,
    locale: Option<String>,
    files: Files,
    pub(super) downloads: Downloads,
    contexts: Contexts,
    /// Its tabs are those that the agent had when it last asked for help.
    pub(super) has_asked_page: bool,
    clients: HashMap<ClientId, Client>,
    last_call: i32,
    /// Set while a person holds the lease, and until their secrets are gone.
    pub(super) hold: Option<Hold>,
    /// The browser may have yet to act on a command of the hold's.
    is_behind: bool,
    recorder: Recorder,
    /// A client's click, and the id of the call that asks where its page is on the screen.
    unplaced_click: Option<(i32, Moment)>,
}

impl Sessions {
    pub(super) fn new(
        chromium: Chromium,
        lease: LeaseFile,
        options: &Options,
        data: PathBuf,
        record: TabRecord,
        pulse: Arc<Pulse>,
        recorder: Recorder,
    ) -> Self {
        pulse.has_browser.store(true, Ordering::Relaxed);
        Self {
            record,
            pulse,
            data,
            synced_at: Arc::new(SystemTime::now().into()),
            locale: options.locale.clone().filter(|tag| tag != "en-US"),
            files: Files::new(options.policy.clone(), options.downloads.0.clone()),
            downloads: Downloads::new(options.downloads.clone(), options.max_files_mb),
            contexts: Contexts::default(),
            has_asked_page: false,
            chromium,
            lease,
            open_under: None,
            router: Router::default(),
            tracker: Tracker::default(),
            clients: HashMap::new(),
            last_call: 0,
            hold: None,
            is_behind: false,
            recorder,
            unplaced_click: None,
        }
    }

    pub(super) fn open(&mut self, under: Lease) {
        self.open_under = Some(under);
    }

    /// Says whether it has a client, a person or a download.
    pub(super) fn is_in_use(&self) -> bool {
        !self.clients.is_empty() || self.hold.is_some() || self.downloads.are_running()
    }

    /// Says whether the lease is still the one under which clients were let in. If not, they all go.
    pub(super) async fn enforce_lease(&mut self) -> bool {
        if self.open_under.take_if(|under| *under != self.lease.read()).is_some() {
            self.hang_up_all(|| GateError::HumanHolds).await;
        }
        self.open_under.is_some()
    }

    /// Says whether the browser has quit in good order.
    pub(super) async fn close(mut self) -> bool {
        self.hang_up_all(|| GateError::Gone).await;
        let has_quit = self.chromium.close().await;
        if has_quit {
            self.record.handle_quit();
        }
        self.pulse.has_browser.store(false, Ordering::Relaxed);
        self.pulse.has_silent_tab.store(false, Ordering::Relaxed);
        has_quit
    }

    /// The browser's next message, for [`Self::handle_browser`]. Cancelling it loses nothing.
    pub(super) async fn receive(&mut self) -> Option<Vec<u8>> {
        self.chromium.receive().await.inspect(|_| self.pulse.was_heard.store(true, Ordering::Relaxed))
    }

    pub(super) async fn handle_browser(&mut self, bytes: &[u8]) {
        let Ok(message) = serde_json::from_slice::<Message<'_>>(bytes) else { return };
        self.place_click(&message);
        let download = self.handle_download(&message).await;
        if self.tracker.owns(&message) {
            return self.handle_tracked(&message).await;
        }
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
        match self.router.handle_browser(message) {
            Some(Route::Introduction { client, target, text }) => {
                let is_back = self.clients.get(&client).is_some_and(|client| client.is_back_from_hold);
                if let Some(text) = self.tracker.unless_blocked(&target, &client, is_back, text) {
                    self.deliver(&client, text).await;
                }
            }
            Some(Route::ToClient(client, text)) => {
                if let Some((guid, path)) =
                    download.and_then(|guid| self.downloads.path(&guid).map(|path| (guid, path.to_owned())))
                {
                    self.files.copy_download(&client, &guid, path).await;
                }
                self.contexts.handle_reply(&client, &text);
                self.deliver(&client, text).await;
            }
            Some(Route::HangUp(client)) => self.hang_up(&client, GateError::Gone).await,
            None => {}
        }
    }

    /// Gives the id of a download that the message says is complete.
    async fn handle_download(&mut self, message: &Message<'_>) -> Option<String> {
        message.method.as_ref().filter(|method| method.starts_with("Browser.download"))?;
        let complete = self.downloads.handle(&message.params()?);
        if let Some(download) = self.downloads.poll_begun() {
            self.note_effect(download);
        }
        for guid in self.downloads.poll_refused() {
            self.send(None, "Browser.cancelDownload", &json!({"guid": guid})).await;
            for context in self.contexts.all() {
                self.send(
                    None,
                    "Browser.cancelDownload",
                    &json!({"guid": guid, "browserContextId": context}),
                )
                .await;
            }
        }
        self.close_abandoned_contexts().await;
        complete
    }

    /// A person may be signing in there, so none is closed during a hold.
    pub(super) async fn close_abandoned_contexts(&mut self) {
        if !self.downloads.are_running() && self.hold.is_none() && self.lease.read().agent_may_act() {
            for context in self.contexts.poll_abandoned() {
                self.send(None, "Target.disposeBrowserContext", &json!({"browserContextId": context})).await;
            }
        }
    }

    /// Chromium writes new cookies only every 30 s, but all of them after a deletion, even one that finds nothing to delete.
    pub(super) async fn save_logins(&mut self) {
        let nothing = json!({"origin": "https://botscreen.invalid", "storageTypes": "cookies"});
        for session in self.tracker.one_for_each_context() {
            self.send(Some(&session), "Storage.clearDataForOrigin", &nothing).await;
        }
        self.sync_stores();
    }

    /// Has what the browser has written since the last time reach the disk.
    pub(super) fn sync_stores(&self) {
        if let Ok(mut synced_at) = Arc::clone(&self.synced_at).try_lock_owned() {
            // A file's time comes from a coarser clock than ours.
            let (data, now) = (self.data.clone(), SystemTime::now() - Duration::from_millis(50));
            tokio::spawn(os::blocking(move || {
                storage::sync_stores(&data, std::mem::replace(&mut *synced_at, now));
            }));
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
        let _wait = self.pulse.wait();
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
        self.write(&Message::call(id, session, method, params)).await;
        id
    }

    async fn write(&mut self, text: &str) {
        let _wait = self.pulse.wait();
        self.chromium.send(text).await;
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
}
