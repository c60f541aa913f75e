//! The DevTools gate: Chromium's debugging port, but for our own OS user alone and behind the lease.
//!
//! [`http`] answers clients, [`supervisor`] owns the browser, [`sessions`] carries messages while the lease allows
//! it, and [`router`] sorts those of several clients on the one pipe. [`hold`] keeps a person's secrets from the agent's pages,
//! and [`client`] carries a connection across a hold.

mod admission;
mod client;
mod contexts;
mod dormant;
mod downloads;
mod error;
mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod hold;
mod http;
mod logins;
mod message;
mod own_client;
mod pages;
mod plain;
mod protocol_json;
mod pulse;
mod router;
mod sessions;
mod sleep;
mod supervisor;
mod tab_record;
mod tabs;
mod takeover;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt as _;
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use self::admission::Peer;
pub(crate) use self::error::GateError;
use self::error::Result;
use self::hold::Hold;
pub(super) use self::own_client::OwnClient;
pub(crate) use self::plain::is_downloading;
use self::pulse::Pulse;
use self::supervisor::{Job, Reply, Supervisor};
pub(super) use self::tab_record::UnloadedTab;
pub(super) use self::tabs::{Dialog, Tab};
use super::{Options, port};
use crate::guest::health::{Check, Report};
use crate::guest::{Folder, LastUse, Recorder};
use crate::lease::Term;
use crate::protocol::{Area, Choice, Keyboard, Site};
use crate::state::{ControlDir, LeaseFile};

/// How long a client waits for the clean-up after a hold.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(20);

/// A handle to the gate's tasks. The browser is launched for the first job.
#[derive(Clone)]
pub(crate) struct Gate {
    jobs: mpsc::Sender<Job>,
    lease_changed: watch::Sender<()>,
    followed: watch::Receiver<Term>,
    closing: CancellationToken,
    is_exposed: Arc<AtomicBool>,
    pulse: Arc<Pulse>,
    pub(crate) downloads: Folder,
}

impl Gate {
    /// No client is let in before `followed` has caught up with the lease. Call it on a `LocalSet`.
    pub(crate) fn start(
        listener: std::net::TcpListener,
        icon: std::fs::File,
        options: Options,
        followed: watch::Receiver<Term>,
        last_use: LastUse,
        recorder: Recorder,
    ) -> std::io::Result<Self> {
        let (jobs, mut queue) = mpsc::channel(16);
        let gate = Self {
            jobs,
            lease_changed: watch::Sender::default(),
            followed: followed.clone(),
            closing: CancellationToken::new(),
            is_exposed: Arc::default(),
            pulse: Arc::default(),
            downloads: options.downloads.clone(),
        };
        let mut supervisor = Supervisor::new(
            listener.local_addr()?.port(),
            options,
            followed,
            Arc::clone(&gate.is_exposed),
            Arc::clone(&gate.pulse),
            last_use,
            recorder,
        );
        let (lease_changed, closing) = (gate.lease_changed.subscribe(), gate.closing.clone());
        tokio::spawn(port::lend(&ControlDir::here(), &listener)?);
        tokio::spawn(http::serve(tokio::net::TcpListener::from_std(listener)?, gate.clone()));
        // The icon does not use the port, because it must work during a takeover.
        let (mut presses, jobs) = (pipe::Receiver::from_file(icon)?, gate.jobs.clone());
        tokio::spawn(async move {
            while presses.read(&mut [0; 64]).await.is_ok() && jobs.send(Job::DockIcon).await.is_ok() {}
        });
        tokio::task::spawn_local(async move {
            closing.run_until_cancelled(Box::pin(supervisor.work(&mut queue, lease_changed))).await;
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

    /// `window` is where the browser is on the screen, if it has the focus.
    pub(crate) async fn keyboard(&self, window: Option<Area>) -> Result<Keyboard> {
        self.queue(|reply| Job::Keyboard(window, reply)).await
    }

    /// Enlarges every page for the rest of the hold.
    pub(crate) async fn fit(&self, zoom: f64, is_resized: bool) -> Result<()> {
        self.change_hold(move |hold| hold.fit(zoom, is_resized)).await
    }

    pub(crate) async fn scroll(&self, window: Area, at: [f64; 2], by: [f64; 2]) -> Result<()> {
        self.change_hold(move |hold| hold.scroll(window, at, by)).await
    }

    async fn change_hold(&self, change: impl FnOnce(&mut Hold) + Send + 'static) -> Result<()> {
        self.queue(|reply| Job::ChangeHold(Box::new(change), reply)).await
    }

    pub(crate) async fn choose(&self, choice: Choice) -> Result<()> {
        self.queue(|reply| Job::Choose(choice, reply)).await
    }

    pub(crate) async fn choose_files(&self, origin: String, paths: Vec<std::path::PathBuf>) -> Result<()> {
        self.queue(|reply| Job::ChooseFiles(origin, paths, reply)).await
    }

    pub(crate) async fn sites(&self) -> Result<Vec<Site>> {
        self.ask(Job::Sites).await
    }

    /// With no site, of all.
    pub(crate) async fn sign_out(&self, site: Option<String>) -> Result<()> {
        self.ask(|reply| Job::SignOut(site, reply)).await
    }

    /// Says whether a browser runs. If so, [`Self::restore_page`] leaves that one alone.
    pub(crate) async fn keep_tabs(&self) -> Result<bool> {
        self.queue(Job::KeepTabs).await
    }

    pub(crate) async fn restore_page(&self, url: String) -> Result<()> {
        self.queue(|reply| Job::RestorePage(url, reply)).await
    }

    /// Call it before the agent gets any means to put code in a page: DevTools, or input that can reach the address bar
    /// or the F12 window. Until then, a hold has no reason to reload one.
    pub(crate) fn expose(&self) {
        self.is_exposed.store(true, Ordering::Relaxed);
    }

    /// Begins a check, and tells what the earlier ones have found. It never waits.
    pub(in crate::guest) fn check(&self, check: Check) -> Report {
        if (!self.pulse.has_check.swap(true, Ordering::Relaxed) || check.order.is_some())
            && self.jobs.try_send(Job::Check(check)).is_err()
        {
            self.pulse.has_check.store(false, Ordering::Relaxed);
        }
        self.pulse.report()
    }

    /// Has the gate shut its clients out if the lease has changed.
    pub(crate) fn check_lease(&self) {
        self.lease_changed.send_replace(());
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
