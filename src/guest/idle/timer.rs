//! When a screen has been left alone for too long. It counts on the monotonic clock, so a step of
//! the wall clock stops nothing.

use std::time::{Duration, Instant, SystemTime};

/// A new limit stops nothing for this long. It may have been read while an editor had the file
/// half saved.
const NEW_LIMIT_DELAY: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Idle {
    limit: Option<Duration>,
    not_before: Instant,
    last_use: Instant,
    /// The modification time of `activity` at the last look.
    stamp: Option<SystemTime>,
}

impl Idle {
    pub(super) fn new(limit: Option<Duration>, now: Instant) -> Self {
        Self { limit, not_before: now, last_use: now, stamp: None }
    }

    pub(super) fn limit(&self) -> Option<Duration> {
        self.limit
    }

    pub(super) fn handle_limit(&mut self, limit: Option<Duration>, now: Instant) {
        if std::mem::replace(&mut self.limit, limit) != limit {
            self.not_before = now + NEW_LIMIT_DELAY;
        }
    }

    pub(super) fn handle_use(&mut self, now: Instant) {
        self.last_use = now;
    }

    /// Takes a look at `activity`. Only a stamp that is new is measured against the wall clock.
    pub(super) fn handle_stamp(&mut self, stamp: SystemTime, wall: SystemTime, now: Instant) {
        if self.stamp.replace(stamp) != Some(stamp) {
            let age = wall.duration_since(stamp).unwrap_or_default();
            self.last_use = now.checked_sub(age).unwrap_or(self.last_use);
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        Some(self.last_use.checked_add(self.limit?)?.max(self.not_before))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_mins(1);

    #[test]
    fn each_touch_puts_the_stop_off() {
        let (start, wall) = (Instant::now(), SystemTime::now());
        let mut idle = Idle::new(Some(30 * MINUTE), start);
        idle.handle_stamp(wall + 10 * MINUTE, wall + 12 * MINUTE, start + 12 * MINUTE);
        assert_eq!(idle.deadline(), Some(start + 40 * MINUTE));
    }

    #[test]
    fn a_limit_read_from_a_half_saved_file_stops_nothing() {
        let start = Instant::now();
        let (mut idle, now) = (Idle::new(None, start), start + 60 * MINUTE);
        idle.handle_limit(Some(30 * MINUTE), now);
        assert!(idle.deadline() > Some(now));
        idle.handle_limit(None, now);
        assert_eq!(idle.deadline(), None);
    }

    #[test]
    fn a_step_of_the_wall_clock_moves_nothing() {
        let (start, wall) = (Instant::now(), SystemTime::now());
        let mut idle = Idle::new(Some(30 * MINUTE), start);
        idle.handle_stamp(wall, wall, start);
        for stepped in [wall + 600 * MINUTE, wall - 600 * MINUTE] {
            idle.handle_stamp(wall, stepped, start + MINUTE);
            assert_eq!(idle.deadline(), Some(start + 30 * MINUTE));
        }
    }
}
