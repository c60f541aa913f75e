//! The one task that owns the browser. It does one job at a time, and reads the lease before it lets
//! any message pass in either direction.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use super::switchboard::{ClientId, Message, Route, Switchboard};
use crate::browser::Browser;
use crate::browser::chromium::{Chromium, LaunchError};
use crate::hermes::StateDir;
use crate::lease::{Lease, LeaseFile};
use crate::os::watch::Watch;
use crate::os::{self, sys};

/// With no browser, the gate leaves after this long without a job.
const LINGER: Duration = Duration::from_secs(5);

const CALL_LIMIT: Duration = Duration::from_secs(30);

/// How long to wait for pages to clear their consoles. One that is stuck, as behind an `alert`,
/// does so when it wakes, before it hears from any new client.
const SCRUB_LIMIT: Duration = Duration::from_secs(3);

/// A client with this many bytes unread is dropped, so that it cannot stall the others.
const MAX_BACKLOG: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum GateError {
    #[error("human_has_control")]
    HumanHolds,
    #[error("there is no Chromium that can show a window; see `botscreen doctor`")]
    NoBrowser,
    #[error("{0} holds the browser profile, and botscreen did not launch it; close it first")]
    Occupied(String),
    #[error("the browser has closed or does not answer")]
    Gone,
    #[error("the client reads too slowly")]
    Backlog,
    #[error("the browser refused: {0}")]
    Refused(String),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

pub(super) type Result<T> = std::result::Result<T, GateError>;

pub(super) enum Job {
    /// One call on behalf of an HTTP client.
    Call {
        method: &'static str,
        params: Value,
        reply: oneshot::Sender<Result<Value>>,
    },
    /// Bring the browser forward, for the agent.
    Show(oneshot::Sender<Result<()>>),
    /// The same for a person, whoever holds the lease.
    DockIcon,
    /// Admit a client to the browser as a whole, or to one target.
    Attach {
        target: Option<String>,
        reply: oneshot::Sender<Result<Line>>,
    },
    Send(ClientId, String),
    Detach(ClientId),
}

/// The hub's end of a client.
struct Client {
    messages: mpsc::UnboundedSender<(String, OwnedSemaphorePermit)>,
    backlog: Arc<Semaphore>,
    hang_up: oneshot::Sender<GateError>,
}

/// The client's end.
pub(super) struct Line {
    pub(super) id: ClientId,
    /// Each with its share of the backlog.
    pub(super) messages: mpsc::UnboundedReceiver<(String, OwnedSemaphorePermit)>,
    pub(super) hung_up: oneshot::Receiver<GateError>,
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

impl Target {
    pub(super) fn all_in(result: &Value) -> Vec<Self> {
        Vec::deserialize(&result["targetInfos"]).unwrap_or_default()
    }
}

pub(super) struct Hub {
    state: StateDir,
    port: u16,
    chromium: Option<Chromium>,
    board: Switchboard,
    clients: HashMap<ClientId, Client>,
    /// The agent's lease under which the consoles were last clean. Clients exist only while it stands.
    clean_under: Option<Lease>,
    last_call: i32,
    last_touch: Option<Instant>,
}

impl Hub {
    pub(super) fn new(state: StateDir, port: u16) -> Self {
        let (board, clients) = Default::default();
        Self {
            state,
            port,
            chromium: None,
            board,
            clients,
            clean_under: None,
            last_call: 0,
            last_touch: None,
        }
    }

    /// Returns when there is nothing left to serve.
    pub(super) async fn work(&mut self, jobs: &mut mpsc::Receiver<Job>) {
        // Without news, a silent client is closed at its next message instead of at once.
        let watch = Watch::new().and_then(|watch| watch.folder(self.state.path()).map(|_| watch)).ok();
        let news = watch.as_ref().and_then(|watch| sys::register(watch).ok());
        loop {
            let idle = self.chromium.is_none();
            tokio::select! {
                Some(job) = jobs.recv() => self.do_job(job).await,
                Some(message) = async { Some(self.chromium.as_mut()?.receive().await) } => match message {
                    Some(message) => self.dispatch(&message).await,
                    None => self.close_browser().await,
                },
                Some(mut ready) = async { news.as_ref()?.readable().await.ok() } => {
                    ready.clear_ready();
                    watch.as_ref().map(Watch::drain);
                    self.enforce_lease().await;
                }
                () = tokio::time::sleep(LINGER), if idle => return,
            }
        }
    }

    pub(super) async fn close_browser(&mut self) {
        let chromium = self.chromium.take();
        self.hang_up_all(|| GateError::Gone).await;
        if let Some(chromium) = chromium {
            chromium.close().await;
        }
    }

    async fn do_job(&mut self, job: Job) {
        match job {
            Job::Call { method, params, reply } => {
                drop(reply.send(self.fenced(async |hub| hub.call(method, params).await).await))
            }
            Job::Show(reply) => drop(reply.send(self.fenced(Self::show).await)),
            Job::DockIcon => {
                if let Err(error) = self.show().await {
                    tracing::warn!("{error}");
                }
            }
            Job::Attach { target, reply } => {
                if let Err(Ok(unwanted)) = reply.send(self.fenced(async |hub| hub.attach(target).await).await)
                {
                    self.hang_up(&unwanted.id, GateError::Gone).await;
                }
            }
            Job::Send(client, text) => {
                if self.enforce_lease().await && self.clients.contains_key(&client) {
                    self.note_use();
                    self.route(self.board.handle_client(&client, &text)).await;
                }
            }
            Job::Detach(client) => self.hang_up(&client, GateError::Gone).await,
        }
    }

    /// Does something for the agent, once the browser is up and holds no trace of a takeover.
    async fn fenced<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if !self.enforce_lease().await {
            let lease = LeaseFile::new(self.state.clone()).read();
            if !lease.agent_may_act() {
                return Err(GateError::HumanHolds);
            }
            self.scrub().await?;
            self.clean_under = Some(lease);
        }
        self.note_use();
        self.launch().await?;
        // A launch takes seconds, so the lease is read again before the work as well as after it.
        let outcome = if self.enforce_lease().await { work(self).await } else { Err(GateError::HumanHolds) };
        if self.enforce_lease().await { outcome } else { Err(GateError::HumanHolds) }
    }

    /// Says whether the lease is still the one under which clients were let in. If not, they all go.
    async fn enforce_lease(&mut self) -> bool {
        let lease = LeaseFile::new(self.state.clone()).read();
        if self.clean_under.take_if(|clean| *clean != lease).is_some() {
            self.hang_up_all(|| GateError::HumanHolds).await;
        }
        self.clean_under.is_some()
    }

    /// Chromium replays a page's console to each new client, and a login page may have logged the password.
    async fn scrub(&mut self) -> Result<()> {
        if self.chromium.is_none() {
            return Ok(());
        }
        let deadline = tokio::time::Instant::now() + SCRUB_LIMIT;
        for target in Target::all_in(&self.call("Target.getTargets", json!({})).await?) {
            let session = match self.open_session(Some(target.id)).await {
                // It has closed since it was listed.
                Err(GateError::Refused(_)) => continue,
                other => other?,
            };
            self.send(Some(&session), "Runtime.discardConsoleEntries", &json!({})).await;
            let last = self.send(Some(&session), "Log.clear", &json!({})).await;
            if tokio::time::timeout_at(deadline, self.reply_to(last)).await.is_ok() {
                self.end_session(&session).await;
            }
        }
        Ok(())
    }

    async fn launch(&mut self) -> Result<()> {
        if self.chromium.is_none() {
            let browser = Browser::find(&self.state.resolved()?.home()).ok_or(GateError::NoBrowser)?;
            if let Some(occupant) = browser.occupant() {
                return Err(GateError::Occupied(occupant.to_string()));
            }
            browser.clear_singleton();
            self.chromium = Some(Chromium::launch(&browser).await?);
            browser.advertise(self.port)?;
        }
        Ok(())
    }

    async fn show(&mut self) -> Result<()> {
        if self.chromium.is_none() {
            return self.launch().await;
        }
        let targets = Target::all_in(&self.call("Target.getTargets", json!({})).await?);
        match targets.iter().find(|target| target.r#type == "page") {
            Some(page) => self.call("Target.activateTarget", json!({"targetId": page.id})).await.map(drop),
            None => self.call("Target.createTarget", json!({"url": "about:blank"})).await.map(drop),
        }
    }

    async fn attach(&mut self, target: Option<String>) -> Result<Line> {
        let id = self.open_session(target).await?;
        if self.clean_under.is_none() {
            self.end_session(&id).await;
            return Err(GateError::HumanHolds);
        }
        let ((sender, messages), (hang_up, hung_up)) = (mpsc::unbounded_channel(), oneshot::channel());
        self.board.connect(&id);
        self.clients.insert(
            id.clone(),
            Client { messages: sender, backlog: Arc::new(Semaphore::new(MAX_BACKLOG)), hang_up },
        );
        Ok(Line { id, messages, hung_up })
    }

    async fn open_session(&mut self, target: Option<String>) -> Result<String> {
        let attached = match target {
            Some(target) => {
                self.call("Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?
            }
            None => self.call("Target.attachToBrowserTarget", json!({})).await?,
        };
        attached["sessionId"].as_str().map(str::to_owned).ok_or(GateError::Gone)
    }

    /// Chromium then ends the sessions beneath it, and lets go of the requests that they had paused.
    async fn end_session(&mut self, session: &str) {
        self.send(None, "Target.detachFromTarget", &json!({"sessionId": session})).await;
    }

    async fn hang_up(&mut self, id: &ClientId, why: GateError) {
        if let Some(client) = self.clients.remove(id) {
            client.hang_up.send(why).ok();
            self.board.disconnect(id);
            self.end_session(id).await;
        }
    }

    async fn hang_up_all(&mut self, why: fn() -> GateError) {
        for id in self.clients.keys().cloned().collect::<Vec<_>>() {
            self.hang_up(&id, why()).await;
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(None, method, &params).await;
        timeout(CALL_LIMIT, self.reply_to(id)).await.unwrap_or(Err(GateError::Gone))
    }

    /// Our own ids count down from the top. Chromium's refusal of a client's call to a session that
    /// has just ended comes back with no session, and must not pass for the reply to one of ours.
    async fn send(&mut self, session: Option<&str>, method: &str, params: &Value) -> i32 {
        self.last_call = (self.last_call + 1) % 1_000_000;
        let id = i32::MAX - self.last_call;
        let params = serde_json::value::to_raw_value(params).expect("it is JSON already");
        if let Some(chromium) = &mut self.chromium {
            chromium.send(&Message::call(id, session, method, &params)).await;
        }
        id
    }

    /// Waits for the reply to a call of ours, and meanwhile passes on what is for clients.
    async fn reply_to(&mut self, id: i32) -> Result<Value> {
        loop {
            let bytes =
                self.chromium.as_mut().ok_or(GateError::Gone)?.receive().await.ok_or(GateError::Gone)?;
            match serde_json::from_slice::<Message<'_>>(&bytes) {
                Ok(reply) if reply.id == Some(id) && !self.board.owns(&reply) => {
                    let result = reply.result.and_then(|result| serde_json::from_str(result.get()).ok());
                    return result.ok_or_else(|| {
                        GateError::Refused(reply.error.map(ToString::to_string).unwrap_or_default())
                    });
                }
                _ => self.dispatch(&bytes).await,
            }
        }
    }

    async fn dispatch(&mut self, bytes: &[u8]) {
        if self.enforce_lease().await
            && let Some(route) =
                serde_json::from_slice(bytes).ok().and_then(|message| self.board.handle_browser(message))
        {
            self.route(route).await;
        }
    }

    async fn route(&mut self, route: Route) {
        match route {
            Route::ToBrowser(text) => {
                if let Some(chromium) = &mut self.chromium {
                    chromium.send(&text).await;
                }
            }
            Route::ToClient(id, text) => {
                let queued = self.clients.get(&id).and_then(|client| {
                    let share = Arc::clone(&client.backlog)
                        .try_acquire_many_owned(text.len().try_into().ok()?)
                        .ok()?;
                    client.messages.send((text, share)).ok()
                });
                if queued.is_none() {
                    self.hang_up(&id, GateError::Backlog).await;
                }
            }
            Route::HangUp(id) => self.hang_up(&id, GateError::Gone).await,
        }
    }

    fn note_use(&mut self) {
        if self.last_touch.is_none_or(|last| last.elapsed() > Duration::from_millis(250)) {
            self.last_touch = Some(Instant::now());
            self.state.touch_activity();
        }
    }
}
