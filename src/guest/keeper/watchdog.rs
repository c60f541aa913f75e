//! When to check a screen, and when silence is a hang. It does no I/O, and time is an argument.
//!
//! Silence is counted in checks, each weighed by what the silent part could have done meanwhile. So neither a machine that
//! was suspended nor one that is busy adds up to a hang.

use std::time::{Duration, Instant};

use crate::guest::health::{Component, Report};

pub(super) const PERIOD: Duration = Duration::from_secs(1);

/// A check waits this long, so that it does not slow the call that has caused it.
const FIRST_DELAY: Duration = Duration::from_millis(500);

/// One check sends the probes, and the next hears of them.
const CHECKS_FOR_A_LOOK: u32 = 2;
const CHECKS_AFTER_USE: u32 = 6;

/// In seconds of silence.
const HANG: f64 = 4.0;
const RESTART: f64 = 18.0;

#[derive(Default)]
pub(super) struct Watchdog {
    next: Option<Instant>,
    checks_left: u32,
    /// How many of those follow a use.
    used_checks_left: u32,
    report: Report,
    is_report_owed: bool,
    silence: Option<(Component, f64)>,
}

impl Watchdog {
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.next
    }

    pub(super) fn is_checking(&self) -> bool {
        self.checks_left > 0
    }

    pub(super) fn has_browser(&self) -> bool {
        self.report.has_browser
    }

    pub(super) fn handle_look(&mut self, now: Instant) {
        if !self.is_checking() {
            self.next = Some(now + FIRST_DELAY);
        }
        self.checks_left = self.checks_left.max(CHECKS_FOR_A_LOOK);
    }

    pub(super) fn handle_use(&mut self, now: Instant) {
        self.handle_look(now);
        self.used_checks_left = if self.has_browser() { CHECKS_AFTER_USE } else { CHECKS_FOR_A_LOOK };
        self.checks_left = self.checks_left.max(self.used_checks_left);
    }

    pub(super) fn handle_report(&mut self, report: Report, now: Instant) {
        let is_browser_new = report.has_browser && !self.has_browser();
        (self.report, self.is_report_owed) = (report, false);
        if is_browser_new {
            self.handle_use(now);
        } else if report.silent.is_some() || self.silence.is_some() {
            self.handle_look(now);
        } else if !self.is_checking() && self.next.is_some_and(|next| next <= now + PERIOD) {
            self.next = None;
        }
    }

    /// Has a look taken then, unless a check is due anyway.
    pub(super) fn look_again_at(&mut self, time: Instant) {
        self.next.get_or_insert(time);
    }

    /// Call it at the deadline, and then send a check. `weigh` gives the seconds that count against a part since the last one.
    /// The result says whether this check follows a use.
    pub(super) fn handle_deadline(&mut self, now: Instant, weigh: impl FnOnce(Component) -> f64) -> bool {
        let silent = if self.is_report_owed { Some(Component::Guest) } else { self.report.silent };
        let before =
            self.silence.filter(|(part, _)| Some(*part) == silent).map_or(0.0, |(_, seconds)| seconds);
        self.silence = silent.map(|part| (part, before + weigh(part).min(PERIOD.as_secs_f64())));
        self.checks_left = self.checks_left.checked_sub(1).unwrap_or(CHECKS_FOR_A_LOOK - 1);
        // The report of the last check takes this back.
        (self.next, self.is_report_owed) = (Some(now + PERIOD), true);
        let was_used = self.used_checks_left > 0;
        self.used_checks_left = self.used_checks_left.saturating_sub(1);
        was_used
    }

    pub(super) fn hung(&self) -> Option<Component> {
        self.silence.filter(|(_, seconds)| *seconds >= HANG).map(|(part, _)| part)
    }

    /// The part to restart now. Only the window manager can be restarted at no cost to a person's page.
    pub(super) fn poll_restart(&mut self, is_held: bool, has_consent: bool) -> Option<Component> {
        let (part, seconds) = self.silence?;
        let is_due = seconds >= RESTART && (!is_held || part == Component::WindowManager);
        (is_due || (has_consent && seconds >= HANG)).then(|| {
            self.forget_silence();
            part
        })
    }

    pub(super) fn forget_silence(&mut self) {
        (self.silence, self.report.silent, self.is_report_owed) = (None, None, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs checks until none is due, or until `limit` of them. Gives their number.
    fn run(dog: &mut Watchdog, silent: Option<Component>, weight: f64, limit: u32) -> u32 {
        (0..limit)
            .find(|_| {
                let Some(now) = dog.deadline() else { return true };
                dog.handle_deadline(now, |_| weight);
                dog.handle_report(Report { silent, has_browser: false }, now);
                false
            })
            .unwrap_or(limit)
    }

    fn needed() -> Watchdog {
        let mut dog = Watchdog::default();
        dog.handle_look(Instant::now());
        dog
    }

    #[test]
    fn a_healthy_screen_is_checked_twice_and_then_sets_no_timer() {
        assert_eq!(run(&mut needed(), None, 1.0, 100), 2);
    }

    #[test]
    fn a_part_that_waits_for_a_core_never_hangs_and_a_suspension_counts_as_one_second() {
        let mut dog = needed();
        assert_eq!(run(&mut dog, Some(Component::Xvnc), 0.0, 1000), 1000);
        run(&mut dog, Some(Component::Xvnc), 86_400.0, 3);
        assert_eq!(dog.hung(), None);
        run(&mut dog, Some(Component::Xvnc), 1.0, 1);
        assert_eq!(dog.hung(), Some(Component::Xvnc));
        assert!(run(&mut dog, None, 1.0, 100) < 10 && dog.hung().is_none());
    }

    #[test]
    fn during_a_hold_only_the_window_manager_is_restarted_unasked() {
        for (part, unasked) in [
            (Component::Tab, None),
            (Component::Xvnc, None),
            (Component::WindowManager, Some(Component::WindowManager)),
        ] {
            let mut dog = needed();
            run(&mut dog, Some(part), 1.0, 10);
            assert_eq!(dog.poll_restart(false, false), None);
            run(&mut dog, Some(part), 1.0, 100);
            assert_eq!(dog.poll_restart(true, false), unasked);
            assert_eq!(dog.poll_restart(true, true), unasked.is_none().then_some(part));
        }
    }
}
