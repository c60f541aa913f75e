//! The keeper's main loop: it turns signals and news into events, and actions into system calls.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::launch::ORDERS;
use super::log::Log;
use super::plan::{Action, Event, Plan};
use super::porter::Porter;
use super::session::{Secrets, Session};
use super::vigil::{News, Vigil};
use super::{Orders, Record, Stop, StopCause};
use crate::desktop::parts::Part;
use crate::desktop::{State, owner, processes};
use crate::hermes::StateDir;
use crate::history::{self, Entry};
use crate::os::daemon::{self, READY, answer};
use crate::os::{self, Step, file, process, sys};

/// After this long with nothing to do, the keeper makes itself small.
const LULL: Duration = Duration::from_secs(2);

/// Becomes the keeper of the screen whose state folder is the working directory. Stdin is the start
/// lock, stdout the pipe to whoever waits for the start, and stderr the log.
pub(crate) fn run() {
    match Keeper::detach() {
        Ok(keeper) => keeper.keep(),
        Err(error) => answer(&error.to_string()),
    }
}

struct Keeper {
    state: StateDir,
    orders: Orders,
    secrets: Secrets,
    plan: Plan,
    session: Option<Session>,
    has_run: bool,
    signals: SignalFd,
    log: Log,
    vigil: Vigil,
    porter: Porter,
    _claim: File,
}

impl Keeper {
    fn detach() -> os::Result<Self> {
        let orders = std::env::var(ORDERS).ok().and_then(|text| file::decode_record::<Orders>(&text));
        let orders = orders.ok_or(std::io::ErrorKind::InvalidInput).step("read", ORDERS)?;

        // Hermes stops a screen by signalling the group that `launcher.pid` leads.
        daemon::detach().step("detach", "the keeper")?;
        // Orphans come to us and not to init, so they can be found when the screen stops.
        nix::sys::prctl::set_child_subreaper(true).step("set up", "the keeper")?;
        let handled: SigSet = [
            Signal::SIGCHLD,
            Signal::SIGTERM,
            Signal::SIGINT,
            Signal::SIGHUP,
            Signal::SIGUSR1,
            Signal::SIGUSR2,
        ]
        .into_iter()
        .collect();
        let signals = handled
            .thread_block()
            .and_then(|()| SignalFd::with_flags(&handled, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK))
            .step("take signals in", "the keeper")?;

        let state = StateDir::here();
        let claim = owner::claim(&state.keeper_lock())?;
        Record::save(&state.resolved()?, State::Starting, None)?;
        Ok(Self {
            vigil: Vigil::new(state.clone(), &orders)?,
            porter: Porter::new(&orders),
            log: Log::new().step("open a pipe for", state.log())?,
            plan: Plan::new(Instant::now()),
            secrets: Secrets::fresh(),
            session: None,
            has_run: false,
            _claim: claim,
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
                    Action::Finish(stop) => return self.finish(&stop),
                }
            }
            match self.attend() {
                Some(idle) => self.handle(Event::Stop(idle)),
                None => self.wait(),
            }
        }
    }

    /// The duties of a running screen. Gives the idle stop if it is due.
    fn attend(&mut self) -> Option<Stop> {
        let session = self.session.as_ref().filter(|_| self.plan.is_running())?;
        self.porter.attend(session, &self.log);
        self.vigil.idle_stop(session.x_server_pid())
    }

    /// Sleeps until something happens, and tells the plan.
    fn wait(&mut self) {
        let running = self.plan.is_running();
        let deadline =
            self.plan.deadline().into_iter().chain(self.vigil.deadline().filter(|_| running)).min();
        let bus = self.session.as_ref().and_then(Session::bus_output);
        let door = self.porter.door().filter(|_| running);
        let mut fds = vec![self.signals.as_fd(), self.log.as_fd()];
        fds.extend(self.vigil.fds().into_iter().chain(bus).chain(door));
        let lull = Instant::now() + LULL;
        if deadline.is_none_or(|deadline| deadline > lull) && !os::readable(&fds, Some(lull)).contains(&true)
        {
            sys::unmap_idle_code();
        }
        os::readable(&fds, deadline);

        self.log.pump(&self.state);
        match self.vigil.catch_up() {
            Some(News::HoldEndedByHermes) => self.tidy(),
            Some(News::Deleted) => self.vanish(),
            None => {}
        }
        for event in self.take_events() {
            self.handle(event);
        }
        if self.plan.deadline().is_some_and(|deadline| deadline <= Instant::now()) {
            self.handle(Event::Deadline);
        }
    }

    fn take_events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        while let Ok(Some(signal)) = self.signals.read_signal() {
            match (Signal::try_from(signal.ssi_signo.cast_signed()), &mut self.session) {
                (Ok(Signal::SIGTERM | Signal::SIGINT), _) => events.push(Event::Stop(Stop::requested())),
                (Ok(Signal::SIGUSR1), Some(session)) => {
                    events.extend(session.handle_sigusr1(signal.ssi_pid.cast_signed()));
                }
                (Ok(Signal::SIGUSR2), _) => self.porter.handle_dock_icon(),
                _ => {}
            }
        }
        events.extend(self.session.as_mut().and_then(Session::hear_bus));
        for (pid, status) in process::reap() {
            self.porter.handle_exit(pid, status);
            events.extend(self.session.as_mut().and_then(|session| session.handle_exit(pid, status)));
        }
        events
    }

    fn handle(&mut self, event: Event) {
        self.plan.handle(event, Instant::now());
    }

    fn launch(&mut self) {
        match Session::prepare(&self.orders, &self.secrets) {
            Ok(session) => {
                self.session = Some(session);
                self.spawn(Part::XServer);
                self.spawn(Part::Bus);
            }
            Err(error) => self.handle(Event::Failed(Part::XServer, error.to_string())),
        }
    }

    fn spawn(&mut self, part: Part) {
        if self.plan.is_running() {
            processes::kill_named(&self.state, &part.to_string());
        }
        if let Some(session) = &mut self.session
            && let Err(error) = session.spawn(part, &self.log)
        {
            self.handle(Event::Failed(part, error.to_string()));
        }
    }

    fn publish(&mut self) {
        let Some(session) = &self.session else { return };
        let display = session.published.display;
        let published = self.state.resolved().and_then(|state| {
            session.published.save(&state)?;
            Record::save_running(&state, session.x_server_pid(), self.porter.port())
        });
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

    /// Does for a hand-back made by Hermes what our own does before it frees the lease.
    fn tidy(&self) {
        let Some(session) = self.session.as_ref().filter(|_| self.plan.is_running()) else { return };
        let mut command = sys::ourselves("tidy");
        if let Err(error) =
            session.bind(&mut command, &self.log).and_then(|()| command.spawn().step("run", "tidy"))
        {
            tracing::warn!("{error}");
        }
    }

    /// `env` stays meanwhile: Hermes would start a second screen beside a launcher that has none.
    fn tear_down(&mut self) {
        if self.has_run {
            self.save(State::Recovering, None);
        }
        // Reserved twice: the X server may be dead already, or be the last to be ended.
        let display = self.session.take().map(|session| session.published.display);
        display.inspect(|display| display.reserve());
        self.end_processes();
        display.inspect(|display| display.reserve());
    }

    fn finish(mut self, stop: &Stop) {
        self.save(State::Stopping, Some(stop.clone()));
        self.end_processes();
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
        // The claim goes first, so that whoever hears the answer finds the screen stopped.
        drop(self);
        answer(&stop.detail);
    }

    /// Nothing gets the time to save its state, which would bring the deleted folder back.
    fn vanish(&mut self) -> ! {
        processes::kill_all(&self.state);
        process::reap();
        if let Some(session) = &self.session {
            session.published.display.vacate();
        }
        std::process::exit(0)
    }

    fn end_processes(&mut self) {
        self.log.pump(&self.state);
        processes::end_all(&self.state, None);
        process::reap();
        self.porter.forget_gate();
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
