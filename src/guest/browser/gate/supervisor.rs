//! The one task that owns the browser. It does one job at a time, and launches the browser for the first.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::error::{GateError, Result};
use super::files::Files;
use super::hold::Hold;
use super::plain::{self, PlainBrowser};
use super::router::ClientId;
use super::sessions::{Attachment, Sessions, Target};
use super::{pages, takeover};
use crate::guest::browser::chromium::{Chromium, Recipe};
use crate::guest::browser::{Browser, Options};
use crate::lease::{Side, Term};
use crate::protocol::{Choice, Keyboard};
use crate::state::{ControlDir, LeaseFile};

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
    /// Do what a change of lease calls for.
    Follow {
        is_held: bool,
        reply: Reply<()>,
    },
    Keyboard(Reply<Keyboard>),
    Choose(Choice, Reply<()>),
}

pub(super) struct Supervisor {
    state: ControlDir,
    port: u16,
    options: Options,
    followed: watch::Receiver<Term>,
    is_held: bool,
    sessions: Option<Sessions>,
    /// How the last browser was run.
    recipe: Option<Recipe>,
    /// It runs in place of `sessions`.
    plain: Option<PlainBrowser>,
    last_touch: Option<Instant>,
}

impl Supervisor {
    pub(super) fn new(port: u16, options: Options, followed: watch::Receiver<Term>) -> Self {
        let is_held = followed.borrow().side == Side::Human;
        let state = ControlDir::here();
        Self {
            state,
            port,
            options,
            followed,
            is_held,
            sessions: None,
            recipe: None,
            plain: None,
            last_touch: None,
        }
    }

    pub(super) async fn work(&mut self, jobs: &mut mpsc::Receiver<Job>, lease_changed: &Notify) {
        loop {
            let Some(sessions) = &mut self.sessions else {
                let Some(job) = jobs.recv().await else { return };
                self.do_job(job).await;
                continue;
            };
            let is_waiting = sessions.hold.as_ref().is_some_and(Hold::is_waiting);
            tokio::select! {
                Some(job) = jobs.recv() => self.do_job(job).await,
                message = sessions.receive() => match message {
                    Some(message) => sessions.handle_browser(&message).await,
                    None => self.close_browser().await,
                },
                () = lease_changed.notified() => drop(sessions.enforce_lease().await),
                () = tokio::time::sleep(takeover::TICK), if is_waiting => takeover::tick(sessions).await,
            }
        }
    }

    pub(super) async fn close_browser(&mut self) {
        if let Some(sessions) = self.sessions.take() {
            sessions.close().await;
        }
        if let Some(plain) = self.plain.take() {
            plain.close().await;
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
                if let Err(error) = self.show_for_person().await {
                    tracing::warn!("{error}");
                }
            }
            (Job::Follow { is_held, reply }, _) => {
                self.follow(is_held).await;
                reply.send(Ok(())).ok();
            }
            (Job::Keyboard(reply), sessions) => {
                let focus = sessions.as_mut().and_then(|sessions| sessions.hold.as_mut()).map(Hold::focus);
                if let Some(sessions) = sessions {
                    sessions.catch_up().await.ok();
                }
                let browser = Keyboard::Browser(focus.unwrap_or_default());
                reply.send(Ok(if self.plain.is_some() { Keyboard::PlainBrowser } else { browser })).ok();
            }
            (Job::Choose(Choice::PlainBrowser, reply), _) => drop(reply.send(self.reopen_plain().await)),
            (Job::Choose(choice, reply), sessions) => {
                if let Some(sessions) = sessions
                    && let Some(hold) = &mut sessions.hold
                {
                    hold.choose(choice, Instant::now());
                    sessions.send_for_hold().await;
                    sessions.catch_up().await.ok();
                }
                reply.send(Ok(())).ok();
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

    /// Ends any hold, and begins another if a person holds the lease. A browser that does not go along is closed.
    async fn follow(&mut self, is_held: bool) {
        self.is_held = false;
        let mut outcome = Ok(());
        if let Some(plain) = self.plain.take() {
            plain.close().await;
            outcome = self.launch().await.map(drop);
        }
        if let Some(sessions) = &mut self.sessions {
            outcome = takeover::end(sessions).await;
            if is_held && outcome.is_ok() {
                outcome = takeover::begin(sessions).await;
            }
        }
        self.is_held = is_held;
        if let Err(error) = outcome {
            tracing::warn!("the browser has not followed the lease, and is closed: {error}");
            self.close_browser().await;
        }
    }

    async fn show_for_person(&mut self) -> Result<()> {
        match &mut self.plain {
            Some(plain) => Ok(plain.show()?),
            None => pages::show(self.launch().await?).await,
        }
    }

    async fn reopen_plain(&mut self) -> Result<()> {
        if self.is_held && self.plain.is_none() {
            // A first launch shows how the browser can be run here.
            takeover::end(self.launch().await?).await?;
            self.close_browser().await;
            self.plain = self.recipe.clone().map(PlainBrowser::open).transpose()?;
        }
        Ok(())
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
        if *self.followed.borrow() != lease.term() {
            return Err(GateError::CleanUpOwed);
        }
        self.note_use();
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
            if plain::has_left_forms(&browser) {
                self.launch_without_forms(&browser).await?;
            } else {
                self.start(&browser).await?;
            }
            if let Some(sessions) = self.sessions.as_mut().filter(|_| self.is_held) {
                takeover::begin(sessions).await?;
            }
        }
        self.sessions.as_mut().ok_or(GateError::Gone)
    }

    /// Only a browser that restores a session can tell which tabs it has. They are then opened anew, with nothing else.
    async fn launch_without_forms(&mut self, browser: &Browser) -> Result<()> {
        plain::interrupt(browser).await;
        let restored = async { pages::pages(self.start(browser).await?).await }.await;
        self.close_browser().await;
        let urls: Vec<_> = restored?.into_iter().map(|page| page.url).collect();
        plain::forget_forms(browser);
        pages::replace_all(self.start(browser).await?, &urls).await
    }

    async fn start(&mut self, browser: &Browser) -> Result<&mut Sessions> {
        if let Some(occupant) = browser.occupant() {
            return Err(GateError::Occupied(occupant.to_string()));
        }
        browser.clear_singleton();
        let (chromium, recipe) = Chromium::launch(browser, &self.options).await?;
        self.recipe = Some(recipe);
        let downloads = self.state.resolved()?.desktop().downloads();
        let files = self.options.policy.clone().map(|policy| Files::new(policy, downloads));
        let sessions =
            self.sessions.insert(Sessions::new(chromium, LeaseFile::new(self.state.clone()), files));
        browser.advertise(self.port)?;
        pages::await_first(sessions).await.map(|()| sessions)
    }

    fn note_use(&mut self) {
        if self.last_touch.is_none_or(|last| last.elapsed() > Duration::from_millis(250)) {
            self.last_touch = Some(Instant::now());
            self.state.touch_activity();
        }
    }
}
