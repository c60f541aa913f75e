//! The DevTools gate: Chromium's debugging port, but for our own OS user alone and behind the lease.
//!
//! [`http`] answers clients, [`supervisor`] owns the browser, [`sessions`] carries messages while the lease allows
//! it, and [`router`] sorts those of several clients on the one pipe.

mod admission;
mod error;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod http;
mod pages;
mod router;
mod sessions;
mod supervisor;

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use self::admission::OTHER_USER;
pub(crate) use self::error::GateError;
use self::error::Result;
use self::supervisor::{Job, Reply, Supervisor};
use crate::lease::Term;

/// A handle to the gate's tasks. The browser is launched for the first job.
#[derive(Clone)]
pub(crate) struct Gate {
    jobs: mpsc::Sender<Job>,
    lease_changed: Arc<Notify>,
    closing: CancellationToken,
}

impl Gate {
    /// No client is let in before `followed` has caught up with the lease. Call it on a `LocalSet`.
    pub(crate) fn start(
        listener: std::net::TcpListener,
        webgl: bool,
        followed: watch::Receiver<Term>,
    ) -> std::io::Result<Self> {
        let (jobs, mut queue) = mpsc::channel(16);
        let gate = Self { jobs, lease_changed: Arc::default(), closing: CancellationToken::new() };
        let mut supervisor = Supervisor::new(listener.local_addr()?.port(), webgl, followed);
        let (lease_changed, closing) = (Arc::clone(&gate.lease_changed), gate.closing.clone());
        tokio::spawn(http::serve(tokio::net::TcpListener::from_std(listener)?, gate.clone()));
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

    /// Brings the browser forward whoever holds the lease. Call it outside the runtime.
    pub(crate) fn show_for_person(&self) {
        self.jobs.blocking_send(Job::DockIcon).ok();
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

    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.jobs.send(job(reply)).await.ok();
        answer.await.unwrap_or(Err(GateError::Gone))
    }
}
