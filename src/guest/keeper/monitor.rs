//! Carries out the [`Watchdog`]'s checks, and the cures and the [`Budget`] that follow from them.

use std::collections::HashMap;
use std::os::fd::{AsFd as _, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::members::{self, Member, Role};
use super::session::Session;
use super::watchdog::{PERIOD, Watchdog};
use crate::guest::health::{self, Check, Component, Message, Order};
use crate::os::process::{self, Signal};
use crate::os::{self, file};
use crate::state::history::{Entry, Event};
use crate::state::{ControlDir, LeaseFile};

/// How often a screen that is only watched is looked at.
const WATCHED_PERIOD: Duration = Duration::from_secs(2);

/// How often one that has a browser is, since a page can grow with nobody there.
const BROWSER_PERIOD: Duration = Duration::from_mins(1);

/// Up to this load for each core, a part that sleeps is not waiting for another that has had no turn.
const EASY_LOAD: f64 = 2.0;

pub(super) struct Monitor {
    state: ControlDir,
    socket: UnixDatagram,
    pub(super) watchdog: Watchdog,
    pub(super) budget: Budget,
    measured_at: Instant,
    /// The CPU time of each process of the silent part, at the last check.
    cpu_times: HashMap<i32, Duration>,
    has_consent: bool,
    /// A cure has taken the browser with it, which is opened again once there is a guest to do so.
    has_lost_browser: bool,
    is_reopening_due: bool,
}

impl Monitor {
    pub(super) fn new(state: ControlDir, max_memory_mb: u64) -> os::Result<Self> {
        Ok(Self {
            socket: file::bind(&state.keeper_socket())?,
            watchdog: Watchdog::default(),
            budget: Budget::new(max_memory_mb),
            measured_at: Instant::now(),
            cpu_times: HashMap::new(),
            has_consent: false,
            has_lost_browser: false,
            is_reopening_due: false,
            state,
        })
    }

    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    /// Takes in messages, and does what is due.
    pub(super) fn advance(&mut self, session: Option<&Session>, has_viewer: impl FnOnce() -> bool) {
        let (now, messages) = (Instant::now(), health::receive(&self.socket));
        let Some(session) = session else { return self.watchdog = Watchdog::default() };
        let has_heard = !messages.is_empty();
        if self.has_lost_browser {
            self.watchdog.handle_look(now);
        }
        for message in messages {
            match message {
                Message::Look => self.watchdog.handle_look(now),
                Message::Use => self.watchdog.handle_use(now),
                Message::Mend => self.has_consent = self.watchdog.hung().is_some(),
                Message::Report(report) => {
                    self.watchdog.handle_report(report, now);
                    if !report.has_browser && std::mem::take(&mut self.has_lost_browser) {
                        self.is_reopening_due = true;
                        self.watchdog.handle_look(now);
                    }
                }
            }
        }
        if self.watchdog.deadline().is_some_and(|deadline| deadline <= now) {
            self.check(session, now);
        } else if has_heard && self.watchdog.deadline().is_none() {
            let period = has_viewer()
                .then_some(WATCHED_PERIOD)
                .or(self.watchdog.has_browser().then_some(BROWSER_PERIOD));
            period.inspect(|period| self.watchdog.look_again_at(now + *period));
        }
    }

    fn check(&mut self, session: &Session, now: Instant) {
        let members = std::cell::LazyCell::new(|| members::list(session));
        let is_held = !LeaseFile::new(self.state.clone()).read().agent_may_act();
        let was_used = self.watchdog.handle_deadline(now, |part| weigh(part, &members, &mut self.cpu_times));
        let (mut order, has_hung_tab) = (
            std::mem::take(&mut self.is_reopening_due).then_some(Order::Reopen),
            self.watchdog.hung() == Some(Component::Tab),
        );
        if let Some(part) = self.watchdog.poll_restart(is_held, std::mem::take(&mut self.has_consent)) {
            order = self.restart(part, &members);
            self.watchdog.handle_look(now);
        }
        let is_measure_due = was_used || now - self.measured_at + PERIOD >= BROWSER_PERIOD;
        if is_measure_due {
            self.measured_at = now;
            order = order.or(self.budget.enforce(&members, is_held, &self.state).map(Order::FreeMemory));
        }
        if is_held || (is_measure_due && self.budget.is_unsettled) {
            self.watchdog.handle_use(now);
        }
        // A check that cannot be sent gets no report, which is all that there is to know.
        health::send(
            &self.state.checks_socket(),
            &Check { saves_logins: is_measure_due, has_hung_tab, order },
        )
        .ok();
    }

    /// The keeper's plan brings back what is killed here, as after any crash.
    fn restart(&mut self, part: Component, members: &[Member]) -> Option<Order> {
        let (cure, is_doomed): (_, &dyn Fn(Role) -> bool) = match part {
            Component::Tab => ("was unloaded; `tabs` lists it", &|_| false),
            Component::Chromium => ("was restarted", &Role::is_of_browser),
            _ => ("was restarted", &|role| role == Role::of(part)),
        };
        let reason = format!("{part} stopped answering, and {cure}");
        tracing::warn!("{reason}");
        Entry::now(Event::Hang, reason).record(&self.state);
        for member in members.iter().filter(|member| is_doomed(member.role)) {
            member.process.signal(Signal::KILL);
        }
        self.has_lost_browser =
            self.watchdog.has_browser() && !matches!(part, Component::Tab | Component::WindowManager);
        (part == Component::Tab).then_some(Order::UnloadHungTabs)
    }
}

/// How many seconds of its silence since the last check are a part's own fault: all if it is stopped, those that it has spent
/// running, and none while it waits for a core or a disk. A tab that sleeps is waiting for its site or for a dialog.
fn weigh(part: Component, members: &[Member], cpu_times: &mut HashMap<i32, Duration>) -> f64 {
    let earlier = std::mem::take(cpu_times);
    let weigh_one = |Member { process, .. }: &Member| {
        let time = *cpu_times.entry(process.pid()).or_insert(process.cpu_time());
        let spent = earlier
            .get(&process.pid())
            .map_or(Duration::ZERO, |earlier| time.saturating_sub(*earlier))
            .as_secs_f64();
        match process.stat().map(|stat| stat.state) {
            Some('T' | 't') => PERIOD.as_secs_f64(),
            Some('S') if part != Component::Tab => {
                spent.max(PERIOD.as_secs_f64() / (process::load_per_core() / EASY_LOAD).max(1.0))
            }
            Some('S') => 0.0,
            _ => spent,
        }
    };
    members.iter().filter(|member| member.role == Role::of(part)).map(weigh_one).fold(0.0, f64::max)
}
