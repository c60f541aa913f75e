//! The one task that owns the browser. It does one job at a time, and launches the browser for the first.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use super::error::{GateError, Result};
use super::hold::Hold;
use super::plain::{self, PlainBrowser};
use super::pulse::Pulse;
use super::router::ClientId;
use super::sessions::{Admission, Attachment, Sessions, Target};
use super::sleep::Sleep;
use super::tab_record::{TabRecord, UnloadedTab};
use super::tabs::Tab;
use super::{logins, pages, takeover, upkeep};
use crate::guest::browser::chromium::{Chromium, Recipe};
use crate::guest::browser::{Browser, Options, storage};
use crate::guest::health::{Check, Order};
use crate::guest::recorder::describe;
use crate::guest::{LastUse, Recorder};
use crate::lease::{Side, Term};
use crate::protocol::{Area, Choice, Keyboard, Site};
use crate::state::history::{Entry, Event};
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
    Tabs(Reply<Vec<Tab>>),
    /// With the parameters of `Page.handleJavaScriptDialog`.
    AnswerDialog {
        page: String,
        params: Value,
        reply: Reply<()>,
    },
    /// Bring the browser forward, for the agent.
    Show(Reply<()>),
    /// The same for a person, whoever holds the lease.
    DockIcon,
    Attach(Admission, Reply<Attachment>),
    Send(ClientId, String),
    Detach(ClientId),
    /// Do what a change of lease calls for.
    Follow {
        is_held: bool,
        reply: Reply<()>,
    },
    Keyboard(Option<Area>, Reply<Keyboard>),
    /// It does nothing if the browser is in no hold.
    ChangeHold(Box<dyn FnOnce(&mut Hold) + Send>, Reply<()>),
    Choose(Choice, Reply<()>),
    ChooseFiles(String, Vec<PathBuf>, Reply<()>),
    /// Says whether a browser runs, and notes that its tabs are what the agent has in mind.
    KeepTabs(Reply<bool>),
    /// Bring this URL to the front, unless the browser has run since [`Self::KeepTabs`].
    RestorePage(String, Reply<()>),
    Check(Check),
    /// Lists the tabs that we have unloaded, after forgetting the one with this id.
    Unloaded(Option<String>, Reply<Vec<UnloadedTab>>),
    Sites(Reply<Vec<Site>>),
    /// With no site, of all.
    SignOut(Option<String>, Reply<()>),
    /// Where the download of this id has been saved.
    SavedAs(String, Reply<Option<PathBuf>>),
}

pub(super) struct Supervisor {
    state: ControlDir,
    port: u16,
    options: Options,
    followed: watch::Receiver<Term>,
    is_held: bool,
    is_exposed: Arc<AtomicBool>,
    pulse: Arc<Pulse>,
    sessions: Option<Sessions>,
    /// How the last browser was run.
    recipe: Option<Recipe>,
    /// It runs in place of `sessions`.
    plain: Option<PlainBrowser>,
    last_touch: Option<Instant>,
    sleep: Sleep,
    recorder: Recorder,
}

impl Supervisor {
    pub(super) fn new(
        port: u16,
        options: Options,
        followed: watch::Receiver<Term>,
        is_exposed: Arc<AtomicBool>,
        pulse: Arc<Pulse>,
        last_use: LastUse,
        recorder: Recorder,
    ) -> Self {
        let is_held = followed.borrow().side == Side::Human;
        let state = ControlDir::here();
        Self {
            sleep: Sleep::new(options.sleep_after, options.downloads.clone(), last_use),
            recorder,
            state,
            port,
            options,
            followed,
            is_held,
            is_exposed,
            pulse,
            sessions: None,
            recipe: None,
            plain: None,
            last_touch: None,
        }
    }

    pub(super) async fn work(
        &mut self,
        jobs: &mut mpsc::Receiver<Job>,
        mut lease_changed: watch::Receiver<()>,
    ) {
        loop {
            let Some(sessions) = &mut self.sessions else {
                let Some(job) = jobs.recv().await else { return };
                self.do_job(job).await;
                continue;
            };
            let is_waiting = sessions.hold.as_ref().is_some_and(Hold::is_waiting);
            let is_frozen = sessions.chromium.is_frozen();
            tokio::select! {
                Some(job) = jobs.recv() => self.do_job(job).await,
                message = sessions.receive() => match message {
                    Some(message) => sessions.handle_browser(&message).await,
                    None => self.close_browser().await,
                },
                Ok(()) = lease_changed.changed() => drop(sessions.enforce_lease().await),
                () = tokio::time::sleep(takeover::TICK), if is_waiting => takeover::tick(sessions).await,
                () = self.sleep.next(is_frozen) => self.sleep.advance(sessions).await,
            }
        }
    }

    pub(super) async fn close_browser(&mut self) {
        if let Some(sessions) = self.sessions.take() {
            if !sessions.close().await {
                Entry::now(Event::Crash, "Chromium has crashed or been killed").record(&self.state);
            }
            self.recipe.iter().for_each(Recipe::unblock_pages);
        }
        if let Some(plain) = self.plain.take() {
            plain.close().await;
        }
    }

    async fn do_job(&mut self, job: Job) {
        if !matches!(job, Job::Check(_)) {
            self.sleep.last_use.note();
        }
        match (job, &mut self.sessions) {
            (Job::Call { method, params, reply }, _) => {
                // The browser may take long to launch, and a call that has been given up must not act after that.
                let call = async |sessions: &mut Sessions| {
                    if reply.is_closed() {
                        Ok(Value::Null)
                    } else {
                        describe::command(method, || params.clone())
                            .inspect(|moment| sessions.note_action(moment));
                        sessions.call(method, params.clone()).await
                    }
                };
                let result = self.fenced(call).await;
                reply.send(result).ok();
            }
            (Job::List(reply), _) => drop(reply.send(self.fenced(Sessions::targets).await)),
            (Job::Tabs(reply), _) => drop(reply.send(self.fenced(Sessions::tabs).await)),
            (Job::AnswerDialog { page, params, reply }, _) => {
                let answer =
                    async |sessions: &mut Sessions| sessions.answer_dialog(&page, params.clone()).await;
                reply.send(self.fenced(answer).await).ok();
            }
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
            (Job::ChangeHold(change, reply), _) => {
                self.change_hold(change).await;
                reply.send(Ok(())).ok();
            }
            (Job::Keyboard(window, reply), _) => {
                let focus = self.change_hold(|hold| hold.focus(window)).await;
                let browser = Keyboard::Browser(focus.unwrap_or_default());
                reply.send(Ok(if self.plain.is_some() { Keyboard::PlainBrowser } else { browser })).ok();
            }
            (Job::Choose(Choice::PlainBrowser, reply), _) => drop(reply.send(self.reopen_plain().await)),
            (Job::Choose(choice, reply), _) => {
                self.change_hold(|hold| hold.choose(choice, Instant::now())).await;
                reply.send(Ok(())).ok();
            }
            (Job::ChooseFiles(origin, paths, reply), _) => {
                let was_wanted = self.change_hold(|hold| hold.choose_files(&origin, &paths)).await.flatten();
                reply.send(was_wanted.ok_or(GateError::NoChooser)).ok();
            }
            (Job::KeepTabs(reply), sessions) => {
                reply
                    .send(Ok(sessions.as_mut().map(|sessions| sessions.has_asked_page = true).is_some()))
                    .ok();
            }
            (Job::Sites(reply), _) => drop(reply.send(self.fenced(logins::sites).await)),
            (Job::SignOut(site, reply), _) => drop(reply.send(self.sign_out(site).await)),
            (Job::Check(check), _) => self.check(check).await,
            (Job::Unloaded(forgotten, reply), _) => {
                let list = async |sessions: &mut Sessions| Ok(sessions.record.unloaded(forgotten.as_deref()));
                reply.send(self.fenced(list).await).ok();
            }
            (Job::RestorePage(url, reply), _) => drop(reply.send(self.restore_page(&url).await)),
            (Job::SavedAs(guid, reply), sessions) => {
                reply
                    .send(Ok(sessions
                        .as_ref()
                        .and_then(|sessions| sessions.downloads.path(&guid))
                        .map(PathBuf::from)))
                    .ok();
            }
            (Job::Attach(admission, reply), _) => {
                let attachment = self.fenced(async |sessions| sessions.attach(&admission).await).await;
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

    async fn check(&mut self, check: Check) {
        let outcome = match (check.order, &mut self.sessions) {
            (Some(Order::Reopen), None) => self.show_for_person().await,
            (None, Some(sessions)) if sessions.chromium.is_frozen() => {
                self.sleep.notice_viewer();
                Ok(())
            }
            (_, Some(sessions)) => upkeep::check(sessions, check).await,
            (_, None) => Ok(()),
        };
        self.pulse.has_check.store(false, Ordering::Relaxed);
        outcome.unwrap_or_else(|error| tracing::debug!("a check of the browser has failed: {error}"));
    }

    /// `None` if the browser is in no hold.
    async fn change_hold<T>(&mut self, change: impl FnOnce(&mut Hold) -> T) -> Option<T> {
        let sessions = self.sessions.as_mut()?;
        let outcome = change(sessions.hold.as_mut()?);
        sessions.send_for_hold().await;
        sessions.catch_up().await.ok();
        Some(outcome)
    }

    /// DevTools cannot list the sites that have stored something, so signing out of all goes by the files.
    async fn sign_out(&mut self, site: Option<String>) -> Result<()> {
        if let Some(site) = site {
            return self.fenced(async |sessions| logins::sign_out(sessions, &site).await).await;
        } else if !LeaseFile::new(self.state.clone()).read().agent_may_act() {
            return Err(GateError::HumanHolds);
        }
        let browser = Browser::find(&self.state.resolved()?.home()).ok_or(GateError::NoBrowser)?;
        self.close_browser().await;
        if let Some(occupant) = browser.occupant() {
            return Err(GateError::Occupied(occupant.to_string()));
        }
        TabRecord::load(&browser.data).forget(|_| true);
        Ok(storage::remove_logins(&browser.data)?)
    }

    async fn restore_page(&mut self, url: &str) -> Result<()> {
        if self.plain.is_some() {
            return Ok(());
        }
        let sessions = self.launch().await?;
        if std::mem::replace(&mut sessions.has_asked_page, true) {
            Ok(())
        } else {
            pages::show_url(sessions, url).await
        }
    }

    /// Ends any hold, and begins another if a person holds the lease. A browser that does not go along is closed.
    async fn follow(&mut self, is_held: bool) {
        self.is_held = false;
        let mut outcome = Ok(());
        if let Some(plain) = self.plain.take() {
            plain::await_downloads(&self.state, &self.options.downloads).await;
            plain.close().await;
            outcome = self.launch().await.map(drop);
        }
        if let Some(sessions) = &mut self.sessions {
            outcome = takeover::end(sessions).await;
            if is_held && outcome.is_ok() {
                outcome = takeover::begin(sessions, &self.is_exposed).await;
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
                takeover::begin(sessions, &self.is_exposed).await?;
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
        let mut record = TabRecord::load(&browser.data);
        if !record.handle_launch() {
            plain::forget_forms(browser);
        }
        let (chromium, recipe) = Chromium::launch(browser, &self.options).await?;
        self.recipe = Some(recipe);
        let sessions = self.sessions.insert(Sessions::new(
            chromium,
            LeaseFile::new(self.state.clone()),
            &self.options,
            browser.data.clone(),
            record,
            Arc::clone(&self.pulse),
            self.recorder.clone(),
        ));
        browser.advertise(self.port)?;
        sessions.track_tabs().await?;
        pages::await_first(sessions).await.map(|()| sessions)
    }

    fn note_use(&mut self) {
        if self.last_touch.is_none_or(|last| last.elapsed() > Duration::from_millis(250)) {
            self.last_touch = Some(Instant::now());
            self.state.touch_activity();
        }
    }
}
