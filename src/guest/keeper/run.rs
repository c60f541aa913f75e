//! The keeper's main loop: it turns signals and changes into events, and actions into system calls.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::Instant;

use super::launch::ORDERS;
use super::listeners::Listeners;
use super::log::Log;
use super::monitor::Monitor;
use super::plan::{Action, Event, Plan};
use super::session::{Secrets, Session};
use super::watcher::{self, Watcher};
use super::{Orders, Record, Stop, StopCause};
use crate::guest::health::Component;
use crate::guest::parts::Part;
use crate::guest::proxy::Routes;
use crate::guest::{Scope, State, browser, confine, processes};
use crate::os::daemon::{self, READY, answer};
use crate::os::process::{self, Signal};
use crate::os::signals::Signals;
use crate::os::{self, Step, file, record_lock};
use crate::state::ControlDir;
use crate::state::history::{self, Entry};

/// Becomes the keeper of the screen whose state folder is the working directory. Stdin is the start
/// lock, stdout the pipe to whoever waits for the start, and stderr the log.
pub(crate) fn run() {
    match Keeper::detach() {
        Ok(keeper) => keeper.keep(),
        Err(error) => answer(&error.to_string()),
    }
}

struct Keeper {
    state: ControlDir,
    orders: Orders,
    secrets: Secrets,
    plan: Plan,
    session: Option<Session>,
    has_run: bool,
    signals: Signals,
    log: Log,
    watcher: Watcher,
    listeners: Listeners,
    monitor: Monitor,
    /// The part that our record says does not answer.
    published_hang: Option<Component>,
    routes: Option<Routes>,
    _lock: File,
}

impl Keeper {
    fn detach() -> os::Result<Self> {
        let orders = std::env::var(ORDERS).ok().and_then(|text| file::decode_record::<Orders>(&text));
        let orders = orders.ok_or(std::io::ErrorKind::InvalidInput).step("read", ORDERS)?;

        // Hermes stops a screen by signalling the group that `launcher.pid` leads.
        daemon::detach().step("detach", "the keeper")?;
        // Orphans come to us and not to init, so they can be found when the screen stops.
        process::adopt_orphans().step("set up", "the keeper")?;
        let signals = Signals::take(&[Signal::CHILD, Signal::TERM, Signal::INT, Signal::HUP, Signal::USR1])
            .step("take signals in", "the keeper")?;

        let state = ControlDir::here();
        let lock = record_lock::exclusive(&state.keeper_lock())?;
        Record::save(&state.resolved()?, State::Starting, None)?;
        let monitor = Monitor::new(state.clone(), orders.settings.max_memory_mb)?;
        if let Some((parent, limit)) = orders.cgroup.as_ref().zip(monitor.budget.hard_limit()) {
            os::cgroup::enter(parent, limit)
                .unwrap_or_else(|error| tracing::warn!("the screen has no cgroup of its own: {error}"));
        }
        if orders.confinement.is_some() {
            confine::serve_broker(file::listen(&state.broker_socket())?).step("start", "a thread")?;
        }
        let proxies = file::read_text(&state.proxy_record(), file::MAX_STATE_FILE)?
            .map(|text| file::decode_record(&text));
        file::remove(&state.proxy_record());
        let routes = proxies.map(|proxies| Routes::open(proxies.ok_or(std::io::ErrorKind::InvalidData)?));
        Ok(Self {
            routes: routes.transpose().step("set up", "the proxy")?,
            monitor,
            published_hang: None,
            watcher: Watcher::new(state.clone(), &orders)?,
            listeners: Listeners::open(&state, orders.devtools_port)?,
            log: Log::new().step("open a pipe for", state.log())?,
            plan: Plan::new(Instant::now()),
            secrets: Secrets::fresh(),
            session: None,
            has_run: false,
            _lock: lock,
            state,
            orders,
            signals,
        })
    }

    fn keep(mut self) {
        loop {
            while let Some(action) = self.plan.poll_action() {
                match action {
                    Action::Launch => self.launch(),
                    Action::Spawn(part) => self.spawn(part),
                    Action::Publish => self.publish(),
                    Action::RecordCrash(how) => self.record(history::Event::Crash, &how),
                    Action::TearDown => self.tear_down(),
                    Action::Finish(stop) => return self.finish(stop),
                }
            }
            let session = self.session.as_ref().filter(|_| self.plan.is_running());
            match session.and_then(|session| self.watcher.idle_stop(session.x_server_pid())) {
                Some(idle) => self.handle(Event::Stop(idle)),
                None => self.wait(),
            }
        }
    }

    /// Sleeps until something happens, and tells the plan.
    fn wait(&mut self) {
        let running = self.plan.is_running();
        let of_running = [self.watcher.deadline(), self.monitor.watchdog.deadline()]
            .into_iter()
            .flatten()
            .filter(|_| running);
        let deadline = of_running.chain(self.plan.deadline()).min();
        let bus = self.session.as_ref().and_then(Session::bus_output);
        let mut fds: Vec<_> = self
            .listeners
            .fds()
            .into_iter()
            .filter(|_| running && !self.monitor.watchdog.is_checking())
            .collect();
        let listeners = fds.len();
        fds.extend(
            [self.signals.as_fd(), self.log.as_fd(), self.monitor.fd()]
                .into_iter()
                .chain(self.watcher.fds())
                .chain(bus),
        );
        if os::readable(&fds, deadline)[..listeners].contains(&true) {
            self.monitor.watchdog.handle_look(Instant::now());
        }

        self.log.pump(&self.state);
        if !self.watcher.catch_up() {
            self.kill_screen();
        }
        for event in self.take_events() {
            self.handle(event);
        }
        if self.plan.deadline().is_some_and(|deadline| deadline <= Instant::now()) {
            self.handle(Event::Deadline);
        }
        self.monitor();
    }

    fn monitor(&mut self) {
        if std::mem::take(&mut self.watcher.has_seen_use) {
            self.monitor.watchdog.handle_use(Instant::now());
        }
        let session = self.session.as_ref().filter(|_| self.plan.is_running());
        self.monitor
            .advance(session, || watcher::has_viewer(&self.state, session.and_then(Session::x_server_pid)));
        let hung = self.monitor.watchdog.hung();
        if std::mem::replace(&mut self.published_hang, hung) != hung && session.is_some() {
            self.save_running().unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }

    fn save_running(&self) -> os::Result<()> {
        let (x_server, method) = (
            self.session.as_ref().and_then(Session::x_server_pid),
            self.orders.confinement.as_ref().map(|confinement| confinement.method),
        );
        Record::save_running(
            &self.state.resolved()?,
            x_server,
            self.listeners.devtools_port(),
            method,
            self.published_hang,
        )
    }

    fn take_events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some((signal, sender)) = self.signals.pending() {
            match (signal, &mut self.session) {
                (Signal::TERM | Signal::INT, _) => events.push(Event::Stop(Stop::requested())),
                (Signal::USR1, Some(session)) => events.extend(session.handle_sigusr1(sender)),
                _ => {}
            }
        }
        events.extend(self.session.as_mut().and_then(Session::poll_bus));
        for (pid, status) in process::reap() {
            events.extend(self.session.as_mut().and_then(|session| session.handle_exit(pid, status)));
        }
        events
    }

    fn handle(&mut self, event: Event) {
        if matches!(event, Event::Failed(Part::Guest, _)) {
            // A browser that sleeps would never see that its pipe has closed.
            browser::thaw_among(&processes::members(&self.state, None, Scope::Desktop));
        }
        self.plan.handle(event, Instant::now());
    }

    fn launch(&mut self) {
        match Session::prepare(&self.orders, &self.secrets, self.routes.clone()) {
            Ok(session) => {
                self.session = Some(session);
                self.spawn(Part::XServer);
                self.spawn(Part::Bus);
            }
            Err(error) => self.handle(Event::Failed(Part::XServer, error.to_string())),
        }
    }

    fn spawn(&mut self, part: Part) {
        if part == Part::Guest {
            self.monitor.watchdog.forget_silence();
        }
        if self.plan.is_running() {
            processes::kill_named(&self.state, &part.to_string());
        }
        if let Some(session) = &mut self.session
            && let Err(error) = session.spawn(part, &self.log, &self.listeners, !self.plan.is_running())
        {
            self.handle(Event::Failed(part, error.to_string()));
        }
    }

    fn publish(&mut self) {
        let Some(session) = &self.session else { return };
        let display = session.published.display;
        let published = self
            .state
            .resolved()
            .and_then(|state| session.published.save(&state))
            .and_then(|()| self.save_running());
        if let Err(error) = published {
            return self.handle(Event::Stop(Stop::new(StopCause::StartFailed, error.to_string())));
        }
        if std::mem::replace(&mut self.has_run, true) {
            self.record(history::Event::Start, &format!("back on display {display} after a crash"));
        } else {
            self.state.touch_activity();
            self.record(history::Event::Start, &format!("display {display}"));
            answer(READY);
        }
    }

    /// `env` stays meanwhile: Hermes would start a second screen beside a launcher that has none.
    fn tear_down(&mut self) {
        if self.has_run {
            self.save(State::Recovering, None);
        }
        let display = self.session.take().map(|session| session.published.display);
        display.inspect(|display| display.lock(std::process::id().cast_signed()));
        self.end_processes(Scope::Desktop);
        if let Some(lost) = display.filter(|display| display.behind_gate().is_in_use()) {
            lost.vacate();
        }
    }

    fn finish(mut self, mut stop: Stop) {
        if matches!(stop.cause, StopCause::StartFailed | StopCause::CrashLoop)
            && let Some(shortage) = os::shortage(self.state.path())
        {
            // After a failed start, the agent's next use tries again.
            stop = Stop::new(StopCause::StartFailed, format!("{shortage}; {}", stop.detail));
        }
        self.save(State::Stopping, Some(stop.clone()));
        self.end_processes(if self.has_run { Scope::All } else { Scope::Desktop });
        self.session = None;
        self.secrets.runtime.remove();
        processes::unpublish(&self.state);
        if self.has_run {
            self.record(history::Event::Stop, &stop.detail);
        } else {
            // The number may be what made the start fail.
            file::remove(&self.state.display());
            Entry::now(history::Event::Crash, format!("could not start: {}", stop.detail))
                .record(&self.state);
        }
        self.save(State::Stopped, Some(stop.clone()));
        // The keeper's lock is dropped first, so that whoever hears the answer finds the screen stopped.
        drop(self);
        answer(&stop.detail);
    }

    /// For a deleted state folder. No program gets the time to save its settings, which would bring the folder back.
    fn kill_screen(&mut self) -> ! {
        processes::kill_all(&self.state);
        process::reap();
        if let Some(display) = self.session.take().map(|session| session.published.display) {
            display.vacate();
        }
        self.secrets.runtime.remove();
        std::process::exit(0)
    }

    fn end_processes(&mut self, scope: Scope) {
        self.log.pump(&self.state);
        processes::end_all(&self.state, None, scope);
        process::reap();
        // A failed start is told with the end of the log. Programs that lose their bus print pages of complaints.
        if self.has_run {
            self.log.pump(&self.state);
        }
    }

    fn save(&self, state: State, stop: Option<Stop>) {
        if let Err(error) = Record::save(&self.state, state, stop) {
            tracing::warn!("{error}");
        }
    }

    fn record(&self, event: history::Event, reason: &str) {
        tracing::info!(?event, "{reason}");
        let restarts = event == history::Event::Crash && !self.plan.is_finished();
        Entry { restarts, ..Entry::now(event, reason) }.record(&self.state);
    }
}
