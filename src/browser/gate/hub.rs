//! The one task that owns the browser. It does one job at a time, and launches the browser for the first.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::error::{GateError, Result};
use super::exchange::{Exchange, Line, Target};
use super::pages;
use super::switchboard::ClientId;
use crate::browser::Browser;
use crate::browser::chromium::Chromium;
use crate::hermes::StateDir;
use crate::lease::LeaseFile;
use crate::os::sys;
use crate::os::watch::Watch;

/// With no browser, the gate leaves after this long without a job.
const LINGER: Duration = Duration::from_secs(5);

/// How long a browser that has begun to quit may take to close its pipe.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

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
        reply: Reply<Line>,
    },
    Send(ClientId, String),
    Detach(ClientId),
}

pub(super) struct Hub {
    state: StateDir,
    port: u16,
    webgl: bool,
    exchange: Option<Exchange>,
    last_touch: Option<Instant>,
}

impl Hub {
    pub(super) fn new(state: StateDir, port: u16, webgl: bool) -> Self {
        Self { state, port, webgl, exchange: None, last_touch: None }
    }

    /// Returns when there is nothing left to serve.
    pub(super) async fn work(&mut self, jobs: &mut mpsc::Receiver<Job>) -> std::io::Result<()> {
        let watch = Watch::over(&[self.state.path()]).map_err(std::io::Error::other)?;
        let news = sys::register(&watch)?;
        loop {
            let Some(exchange) = &mut self.exchange else {
                let Ok(Some(job)) = tokio::time::timeout(LINGER, jobs.recv()).await else { return Ok(()) };
                self.do_job(job).await;
                continue;
            };
            tokio::select! {
                Some(job) = jobs.recv() => self.do_job(job).await,
                message = exchange.receive() => match message {
                    Some(message) => exchange.handle_browser(&message).await,
                    None => self.close_browser().await,
                },
                Ok(mut ready) = news.readable() => {
                    ready.clear_ready();
                    watch.drain();
                    exchange.enforce_lease().await;
                }
            }
        }
    }

    pub(super) async fn close_browser(&mut self) {
        if let Some(exchange) = self.exchange.take() {
            exchange.close().await;
        }
    }

    async fn do_job(&mut self, job: Job) {
        match (job, &mut self.exchange) {
            (Job::Call { method, params, reply }, _) => {
                let result = self.fenced(async |exchange| exchange.call(method, params.clone()).await).await;
                reply.send(result).ok();
            }
            (Job::List(reply), _) => drop(reply.send(self.fenced(Exchange::targets).await)),
            (Job::Show(reply), _) => drop(reply.send(self.fenced(pages::show).await)),
            (Job::DockIcon, _) => {
                if let Err(error) = async { pages::show(self.launch().await?).await }.await {
                    tracing::warn!("{error}");
                }
            }
            (Job::Attach { target, reply }, _) => {
                let line = self.fenced(async |exchange| exchange.attach(target.as_deref()).await).await;
                if let (Err(Ok(unwanted)), Some(exchange)) = (reply.send(line), &mut self.exchange) {
                    exchange.hang_up(&unwanted.id, GateError::Gone).await;
                }
            }
            (Job::Send(client, text), Some(exchange)) => {
                if exchange.handle_client(&client, &text).await {
                    self.note_use();
                }
            }
            (Job::Detach(client), Some(exchange)) => exchange.hang_up(&client, GateError::Gone).await,
            (Job::Send(..) | Job::Detach(_), None) => {}
        }
    }

    /// Does something for the agent. If it fails because the last window has just been closed, it is
    /// done again in a new browser.
    async fn fenced<T>(&mut self, work: impl AsyncFn(&mut Exchange) -> Result<T>) -> Result<T> {
        let outcome = self.attempt(&work).await;
        if let (Err(GateError::Gone | GateError::Refused(_)), Some(exchange)) = (&outcome, &mut self.exchange)
            && exchange.is_leaving(EXIT_PATIENCE).await
        {
            self.close_browser().await;
            return self.attempt(&work).await;
        }
        outcome
    }

    /// Does the work once the browser is up and holds no trace of a takeover.
    async fn attempt<T>(&mut self, work: &impl AsyncFn(&mut Exchange) -> Result<T>) -> Result<T> {
        let lease = LeaseFile::new(self.state.clone()).read();
        if !lease.agent_may_act() {
            return Err(GateError::HumanHolds);
        }
        self.note_use();
        let exchange = self.launch().await?;
        if !exchange.enforce_lease().await {
            pages::scrub(exchange).await?;
            exchange.open(lease);
        }
        // All that may have taken seconds, so the lease is read again before the work as well as after.
        let outcome =
            if exchange.enforce_lease().await { work(exchange).await } else { Err(GateError::HumanHolds) };
        if exchange.enforce_lease().await { outcome } else { Err(GateError::HumanHolds) }
    }

    async fn launch(&mut self) -> Result<&mut Exchange> {
        if self.exchange.is_none() {
            let browser = Browser::find(&self.state.resolved()?.home()).ok_or(GateError::NoBrowser)?;
            if let Some(occupant) = browser.occupant() {
                return Err(GateError::Occupied(occupant.to_string()));
            }
            browser.clear_singleton();
            let chromium = Chromium::launch(&browser, self.webgl).await?;
            let exchange = self.exchange.insert(Exchange::new(chromium, LeaseFile::new(self.state.clone())));
            browser.advertise(self.port)?;
            pages::await_first(exchange).await?;
        }
        self.exchange.as_mut().ok_or(GateError::Gone)
    }

    fn note_use(&mut self) {
        if self.last_touch.is_none_or(|last| last.elapsed() > Duration::from_millis(250)) {
            self.last_touch = Some(Instant::now());
            self.state.touch_activity();
        }
    }
}
