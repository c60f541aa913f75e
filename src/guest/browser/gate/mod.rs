//! The DevTools gate: Chromium's debugging port, but for our own OS user alone and behind the lease.
//!
//! [`http`] answers clients, [`supervisor`] owns the browser, [`sessions`] carries messages while the lease allows
//! it, and [`router`] sorts those of several clients on the one pipe. [`hold`] keeps a person's secrets from the agent's pages.

mod admission;
mod error;
mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod hold;
mod http;
mod pages;
mod plain;
mod router;
mod sessions;
mod supervisor;
mod takeover;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt as _;
use tokio::net::unix::pipe;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use self::admission::Peer;
pub(crate) use self::error::GateError;
use self::error::Result;
pub(crate) use self::plain::is_downloading;
use self::supervisor::{Job, Reply, Supervisor};
use super::Options;
use crate::lease::Term;
use crate::protocol::{Choice, Keyboard};
use crate::state::{ControlDir, LeaseFile};

/// How long a client waits for the clean-up after a hold.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(20);

/// A handle to the gate's tasks. The browser is launched for the first job.
#[derive(Clone)]
pub(crate) struct Gate {
    jobs: mpsc::Sender<Job>,
    lease_changed: Arc<Notify>,
    followed: watch::Receiver<Term>,
    closing: CancellationToken,
}

impl Gate {
    /// No client is let in before `followed` has caught up with the lease. Call it on a `LocalSet`.
    pub(crate) fn start(
        listener: std::net::TcpListener,
        icon: std::fs::File,
        options: Options,
        followed: watch::Receiver<Term>,
    ) -> std::io::Result<Self> {
        let (jobs, mut queue) = mpsc::channel(16);
        let gate = Self {
            jobs,
            lease_changed: Arc::default(),
            followed: followed.clone(),
            closing: CancellationToken::new(),
        };
        let mut supervisor = Supervisor::new(listener.local_addr()?.port(), options, followed);
        let (lease_changed, closing) = (Arc::clone(&gate.lease_changed), gate.closing.clone());
        tokio::spawn(http::serve(tokio::net::TcpListener::from_std(listener)?, gate.clone()));
        // The icon does not use the port, because it must work during a takeover.
        let (mut presses, jobs) = (pipe::Receiver::from_file(icon)?, gate.jobs.clone());
        tokio::spawn(async move {
            while presses.read(&mut [0; 64]).await.is_ok() && jobs.send(Job::DockIcon).await.is_ok() {}
        });
        tokio::task::spawn_local(async move {
            closing.run_until_cancelled(supervisor.work(&mut queue, &lease_changed)).await;
            supervisor.close_browser().await;
            drop(queue);
        });
        Ok(gate)
    }

    /// Brings the browser forward for the agent, with `url` in a new tab.
    pub(crate) async fn open(&self, url: Option<String>) -> Result<()> {
        match url {
            Some(url) => self.new_tab(&url).await.map(drop),
            None => self.ask(Job::Show).await,
        }
    }

    /// Returns once no secret of an earlier hold is left in the browser, and a person who holds the lease can begin.
    pub(crate) async fn follow(&self, is_held: bool) {
        self.queue(|reply| Job::Follow { is_held, reply }).await.ok();
    }

    pub(crate) async fn keyboard(&self) -> Result<Keyboard> {
        self.queue(Job::Keyboard).await
    }

    pub(crate) async fn choose(&self, choice: Choice) -> Result<()> {
        self.queue(|reply| Job::Choose(choice, reply)).await
    }

    /// Has the gate close its clients if the lease has changed.
    pub(crate) fn check_lease(&self) {
        self.lease_changed.notify_one();
    }

    /// Returns once the browser has saved its cookies and quit.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.jobs.closed().await;
    }

    /// Gives the tab's id.
    async fn new_tab(&self, url: &str) -> Result<String> {
        let created = self.call("Target.createTarget", json!({"url": url})).await?;
        let id = created["targetId"].as_str().unwrap_or_default().to_owned();
        self.call("Target.activateTarget", json!({"targetId": id})).await.map(|_| id)
    }

    async fn call(&self, method: &'static str, params: Value) -> Result<Value> {
        self.ask(|reply| Job::Call { method, params, reply }).await
    }

    /// Does a job for the agent, once the clean-up after any hold is done.
    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let is_settled = |followed: &Term| {
            let lease = LeaseFile::new(ControlDir::here()).read();
            !lease.agent_may_act() || lease.term() == *followed
        };
        tokio::time::timeout(CLEAN_UP_TIMEOUT, self.followed.clone().wait_for(is_settled)).await.ok();
        self.queue(job).await
    }

    async fn queue<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.jobs.send(job(reply)).await.ok();
        answer.await.unwrap_or(Err(GateError::Gone))
    }
}
