//! The keeper's decisions: events in, actions out. It does no I/O, and time is an argument.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::{Stop, StopCause};
use crate::guest::parts::Part;

/// Long enough for many first starts at once on a small machine, and short of the 30 s in which
/// Hermes Desktop wants an answer.
pub(super) const START_LIMIT: Duration = Duration::from_secs(25);

/// The pause before each restart in a row. One more crash stops the screen.
///
/// The first is not zero, because Xfce's parts die with their X server and may be reaped before it.
const PAUSES_MS: [u64; 5] = [100, 250, 500, 1000, 2000];

/// A crash this long after the last one starts a new row.
const STEADY: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub(super) enum Event {
    Ready(Part),
    /// A part ended or could not be run. The text says how, as a whole clause.
    Failed(Part, String),
    /// Xvnc failed because another X server got to its number first.
    DisplayTaken,
    Stop(Stop),
    /// The time that [`Plan::deadline`] named has come.
    Deadline,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Choose a display, and start the X server and the bus.
    Launch,
    Spawn(Part),
    /// Tell the world that the desktop is usable.
    Publish,
    RecordCrash(String),
    /// End every process, in order to launch again.
    TearDown,
    /// End every process, and exit.
    Finish(Stop),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Waiting for the X server and the bus; `ready` of the two are.
    Core {
        ready: u8,
        limit: Instant,
    },
    /// Waiting for Xfce.
    Desktop {
        limit: Instant,
    },
    Running,
    Paused {
        until: Instant,
    },
    Finished,
}

/// A row of crashes.
#[derive(Debug, Default)]
struct Crashes {
    count: usize,
    last: Option<Instant>,
}

impl Crashes {
    /// When to try again, or `None` to give up.
    fn add(&mut self, now: Instant) -> Option<Instant> {
        let in_a_row = self.last.replace(now).is_some_and(|last| now - last < STEADY);
        self.count = if in_a_row { self.count + 1 } else { 0 };
        PAUSES_MS.get(self.count).map(|pause| now + Duration::from_millis(*pause))
    }
}

#[derive(Debug)]
pub(super) struct Plan {
    phase: Phase,
    /// Until the desktop has been up once, someone is waiting to hear of a failure.
    has_run: bool,
    desktop_crashes: Crashes,
    part_crashes: BTreeMap<Part, Crashes>,
    /// Parts that are down: when each is due, and how it ended. Empty unless `Running`.
    restarts: BTreeMap<Part, (Instant, String)>,
    actions: VecDeque<Action>,
}

impl Plan {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            phase: Phase::Core { ready: 0, limit: now + START_LIMIT },
            has_run: false,
            desktop_crashes: Crashes::default(),
            part_crashes: BTreeMap::new(),
            restarts: BTreeMap::new(),
            actions: [Action::Launch].into(),
        }
    }

    pub(super) fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Core { limit, .. } | Phase::Desktop { limit } => Some(limit),
            Phase::Running => self.restarts.values().map(|(due, _)| *due).min(),
            Phase::Paused { until } => Some(until),
            Phase::Finished => None,
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    pub(super) fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }

    pub(super) fn handle(&mut self, event: Event, now: Instant) {
        use Phase::{Core, Desktop, Finished, Paused, Running};
        self.phase = match (self.phase, event) {
            (Finished, _) => Finished,
            (_, Event::Stop(stop)) => self.finish(stop),

            (Core { ready: 0, limit }, Event::Ready(_)) => Core { ready: 1, limit },
            (Core { limit, .. }, Event::Ready(_)) => {
                self.actions.extend(Part::XFCE.map(Action::Spawn));
                self.actions.push_back(Action::Spawn(Part::Guest));
                Desktop { limit }
            }
            (Core { limit, .. }, Event::DisplayTaken) => {
                self.actions.extend([Action::TearDown, Action::Launch]);
                Core { ready: 0, limit }
            }
            (Core { .. }, Event::Deadline) => self.crash(too_slow("Xvnc or D-Bus"), now),

            (Desktop { .. }, Event::Ready(Part::Guest)) => {
                self.has_run = true;
                self.actions.push_back(Action::Publish);
                Running
            }
            (Desktop { .. }, Event::Deadline) => self.crash(too_slow("Xfce"), now),

            (Running, Event::Failed(part, how)) if !matches!(part, Part::XServer | Part::Bus) => {
                self.restart_later(part, how, now)
            }
            (Core { .. } | Desktop { .. } | Running, Event::Failed(_, how)) => self.crash(how, now),
            (Running, Event::Deadline) => {
                for (part, (_, how)) in self.restarts.extract_if(.., |_, (due, _)| *due <= now) {
                    self.actions.extend([Action::RecordCrash(how), Action::Spawn(part)]);
                }
                Running
            }

            (Paused { .. }, Event::Deadline) => {
                self.actions.push_back(Action::Launch);
                Core { ready: 0, limit: now + START_LIMIT }
            }

            // Late events of a desktop that is up already, or gone.
            (phase @ (Desktop { .. } | Running | Paused { .. }), Event::Ready(_) | Event::DisplayTaken)
            | (phase @ Paused { .. }, Event::Failed(..)) => phase,
        };
    }

    /// The guest or one Xfce part died. The X server stays, and so do its viewers.
    fn restart_later(&mut self, part: Part, how: String, now: Instant) -> Phase {
        let Some(due) = self.part_crashes.entry(part).or_default().add(now) else {
            return self.give_up(how);
        };
        self.restarts.insert(part, (due, how));
        Phase::Running
    }

    /// The desktop as a whole is lost.
    fn crash(&mut self, how: String, now: Instant) -> Phase {
        if !self.has_run {
            return self.finish(Stop::new(StopCause::StartFailed, how));
        }
        let Some(until) = self.desktop_crashes.add(now) else {
            return self.give_up(how);
        };
        self.restarts.clear();
        self.part_crashes.clear();
        self.actions.retain(|action| matches!(action, Action::RecordCrash(_)));
        self.actions.extend([Action::RecordCrash(how), Action::TearDown]);
        Phase::Paused { until }
    }

    fn give_up(&mut self, how: String) -> Phase {
        let detail = format!("it crashed {} times in a row; the last time, {how}", PAUSES_MS.len() + 1);
        let phase = self.finish(Stop::new(StopCause::CrashLoop, detail));
        self.actions.push_front(Action::RecordCrash(how));
        phase
    }

    fn finish(&mut self, stop: Stop) -> Phase {
        self.actions = [Action::Finish(stop)].into();
        Phase::Finished
    }
}

fn too_slow(what: &str) -> String {
    format!("{what} did not come up within {} s", START_LIMIT.as_secs())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Bench {
        plan: Plan,
        now: Instant,
    }

    impl Bench {
        fn starting() -> Self {
            let now = Instant::now();
            let mut plan = Plan::new(now);
            assert_eq!(plan.poll_action(), Some(Action::Launch));
            Self { plan, now }
        }

        fn running() -> Self {
            let mut bench = Self::starting();
            bench.come_up();
            bench
        }

        fn come_up(&mut self) {
            assert_eq!(self.send(Event::Ready(Part::Bus)), []);
            assert_eq!(self.send(Event::Ready(Part::XServer)).len(), 5);
            assert_eq!(self.send(Event::Ready(Part::Guest)), [Action::Publish]);
        }

        fn send(&mut self, event: Event) -> Vec<Action> {
            self.plan.handle(event, self.now);
            std::iter::from_fn(|| self.plan.poll_action()).collect()
        }

        fn kill(&mut self, part: Part) -> Vec<Action> {
            self.send(Event::Failed(part, format!("{part} died")))
        }

        /// Jumps to the deadline, and gives the time that passed with the actions.
        fn wait(&mut self) -> (u128, Vec<Action>) {
            let deadline = self.plan.deadline().unwrap();
            let passed = deadline - std::mem::replace(&mut self.now, deadline);
            (passed.as_millis(), self.send(Event::Deadline))
        }
    }

    fn crash(how: &str) -> Action {
        Action::RecordCrash(how.to_owned())
    }

    #[test]
    fn a_running_screen_sets_no_timer() {
        assert_eq!(Bench::running().plan.deadline(), None);
    }

    #[test]
    fn a_first_start_fails_at_once_or_at_the_limit() {
        let failed = |detail: &str| vec![Action::Finish(Stop::new(StopCause::StartFailed, detail))];
        assert_eq!(Bench::starting().kill(Part::XServer), failed("Xvnc died"));
        assert_eq!(Bench::starting().wait(), (25_000, failed("Xvnc or D-Bus did not come up within 25 s")));
    }

    #[test]
    fn a_crash_loop_backs_off_and_then_stops() {
        let mut bench = Bench::running();
        for pause in [100, 250, 500, 1000, 2000] {
            assert_eq!(bench.kill(Part::Panel), []);
            assert_eq!(bench.wait(), (pause, vec![crash("xfce4-panel died"), Action::Spawn(Part::Panel)]));
        }
        let stop =
            Stop::new(StopCause::CrashLoop, "it crashed 6 times in a row; the last time, xfce4-panel died");
        assert_eq!(bench.kill(Part::Panel), [crash("xfce4-panel died"), Action::Finish(stop)]);
    }

    #[test]
    fn rare_crashes_never_add_up() {
        let mut bench = Bench::running();
        for _ in 0..20 {
            assert_eq!(bench.kill(Part::Bus), [crash("dbus-daemon died"), Action::TearDown]);
            assert_eq!(bench.wait(), (100, vec![Action::Launch]));
            bench.come_up();
            bench.now += STEADY;
        }
    }

    #[test]
    fn parts_that_die_with_the_x_server_are_not_blamed() {
        let mut bench = Bench::running();
        assert_eq!(bench.kill(Part::Panel), []);
        assert_eq!(bench.kill(Part::XServer), [crash("Xvnc died"), Action::TearDown]);
        assert_eq!(bench.kill(Part::Desktop), []);
        assert_eq!(bench.wait().1, [Action::Launch]);
        bench.come_up();
        assert_eq!(bench.plan.deadline(), None);
    }

    #[test]
    fn losing_the_race_for_a_display_is_not_a_failure() {
        let mut bench = Bench::starting();
        bench.send(Event::Ready(Part::Bus));
        assert_eq!(bench.send(Event::DisplayTaken), [Action::TearDown, Action::Launch]);
        bench.come_up();
    }
}
