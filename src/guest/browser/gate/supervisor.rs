//! The one task that owns the browser. It does one job at a time, and launches the browser for the first.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::error::{GateError, Result};
use super::pages;
use super::router::ClientId;
use super::sessions::{Attachment, Sessions, Target};
use crate::guest::browser::Browser;
use crate::guest::browser::chromium::Chromium;
use crate::lease::Term;
use crate::state::{ControlDir, LeaseFile};

/// How long a client waits for the clean-up after a hold.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a browser that has begun to quit may take to close its pipe.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) type Reply<T> = oneshot::Sender<Result<T>>;

pub(super) enum Job {
    /// One call on behalf of an HTTP client.
    Call {
        method: &'static str,
        params: Value,
        reply: Reply<Value>,
    },
    List(Reply<Vec<Target>>),
    /// Bring the browser forward, for the agent.
    Show(Reply<()>),
    /// The same for a person, whoever holds the lease.
    DockIcon,
    Attach {
        target: Option<String>,
        reply: Reply<Attachment>,
    },
    Send(ClientId, String),
    Detach(ClientId),
}

pub(super) struct Supervisor {
    state: ControlDir,
    port: u16,
    webgl: bool,
    followed: watch::Receiver<Term>,
    sessions: Option<Sessions>,
    last_touch: Option<Instant>,
}

impl Supervisor {
    pub(super) fn new(port: u16, webgl: bool, followed: watch::Receiver<Term>) -> Self {
        Self { state: ControlDir::here(), port, webgl, followed, sessions: None, last_touch: None }
    }

    pub(super) async fn work(&mut self, jobs: &mut mpsc::Receiver<Job>, lease_changed: &Notify) {
        loop {
            let Some(sessions) = &mut self.sessions else {
                let Some(job) = jobs.recv().await else { return };
                self.do_job(job).await;
                continue;
            };
            tokio::select! {
                Some(job) = jobs.recv() => self.do_job(job).await,
                message = sessions.receive() => match message {
                    Some(message) => sessions.handle_browser(&message).await,
                    None => self.close_browser().await,
                },
                () = lease_changed.notified() => drop(sessions.enforce_lease().await),
            }
        }
    }

    pub(super) async fn close_browser(&mut self) {
        if let Some(sessions) = self.sessions.take() {
            sessions.close().await;
        }
    }

    async fn do_job(&mut self, job: Job) {
        match (job, &mut self.sessions) {
            (Job::Call { method, params, reply }, _) => {
                // The browser may take long to launch, and a call that has been given up must not act after that.
                let call = async |sessions: &mut Sessions| {
                    if reply.is_closed() {
                        Ok(Value::Null)
                    } else {
                        sessions.call(method, params.clone()).await
                    }
                };
                let result = self.fenced(call).await;
                reply.send(result).ok();
            }
            (Job::List(reply), _) => drop(reply.send(self.fenced(Sessions::targets).await)),
            (Job::Show(reply), _) => drop(reply.send(self.fenced(pages::show).await)),
            (Job::DockIcon, _) => {
                if let Err(error) = async { pages::show(self.launch().await?).await }.await {
                    tracing::warn!("{error}");
                }
            }
            (Job::Attach { target, reply }, _) => {
                let attachment = self.fenced(async |sessions| sessions.attach(target.as_deref()).await).await;
                if let (Err(Ok(unwanted)), Some(sessions)) = (reply.send(attachment), &mut self.sessions) {
                    sessions.hang_up(&unwanted.id, GateError::Gone).await;
                }
            }
            (Job::Send(client, text), Some(sessions)) => {
                if sessions.handle_client(&client, &text).await {
                    self.note_use();
                }
            }
            (Job::Detach(client), Some(sessions)) => sessions.hang_up(&client, GateError::Gone).await,
            (Job::Send(..) | Job::Detach(_), None) => {}
        }
    }

    /// Does something for the agent. If it fails because the last window has just been closed, it is
    /// done again in a new browser.
    async fn fenced<T>(&mut self, work: impl AsyncFn(&mut Sessions) -> Result<T>) -> Result<T> {
        let outcome = self.attempt(&work).await;
        if let (Err(GateError::Gone | GateError::Refused(_)), Some(sessions)) = (&outcome, &mut self.sessions)
            && sessions.is_leaving(EXIT_TIMEOUT).await
        {
            self.close_browser().await;
            return self.attempt(&work).await;
        }
        outcome
    }

    /// Does the work once the browser is up and holds no trace of a takeover.
    async fn attempt<T>(&mut self, work: &impl AsyncFn(&mut Sessions) -> Result<T>) -> Result<T> {
        let lease = LeaseFile::new(self.state.clone()).read();
        if !lease.agent_may_act() {
            return Err(GateError::HumanHolds);
        }
        self.note_use();
        let is_followed =
            |term: &Term| *term == lease.term() || *term == LeaseFile::new(self.state.clone()).read().term();
        tokio::time::timeout(CLEAN_UP_TIMEOUT, self.followed.wait_for(is_followed))
            .await
            .map(drop)
            .map_err(|_| GateError::CleanUpOwed)?;
        let sessions = self.launch().await?;
        if !sessions.enforce_lease().await {
            pages::clear_consoles(sessions).await?;
            sessions.open(lease);
        }
        // All that may have taken seconds, so the lease is read again before the work as well as after.
        let outcome =
            if sessions.enforce_lease().await { work(sessions).await } else { Err(GateError::HumanHolds) };
        if sessions.enforce_lease().await { outcome } else { Err(GateError::HumanHolds) }
    }

    async fn launch(&mut self) -> Result<&mut Sessions> {
        if self.sessions.is_none() {
            let browser = Browser::find(&self.state.resolved()?.home()).ok_or(GateError::NoBrowser)?;
            if let Some(occupant) = browser.occupant() {
                return Err(GateError::Occupied(occupant.to_string()));
            }
            browser.clear_singleton();
            let chromium = Chromium::launch(&browser, self.webgl).await?;
            let sessions = self.sessions.insert(Sessions::new(chromium, LeaseFile::new(self.state.clone())));
            browser.advertise(self.port)?;
            pages::await_first(sessions).await?;
        }
        self.sessions.as_mut().ok_or(GateError::Gone)
    }

    fn note_use(&mut self) {
        if self.last_touch.is_none_or(|last| last.elapsed() > Duration::from_millis(250)) {
            self.last_touch = Some(Instant::now());
            self.state.touch_activity();
        }
    }
}
