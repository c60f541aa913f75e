//! What the link to a viewer can carry, judged by how long the viewer takes to confirm each update.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A smaller update tells of the round trip, and nothing of the rate.
const LARGE: usize = 16 << 10;

/// In bytes a second. A link is slow from below the first until above the second.
const SLOW_RATE: f64 = 1e6;
const FAST_RATE: f64 = 2e6;

/// How long the link may take over one picture, where its quality is ours to choose.
const PICTURE_TIME: Duration = Duration::from_millis(300);

/// With the time that Xvnc takes, this holds a video to about 30 pictures a second. A key's echo is not large.
const PAUSE_AFTER_LARGE: Duration = Duration::from_millis(25);

const MAX_IN_FLIGHT: usize = 32;

pub(super) struct Bandwidth {
    /// The shortest so far.
    round_trip: Duration,
    /// Bytes and seconds of the large updates. Each counts twice as much as the one before.
    carried: Option<(f64, f64)>,
    is_slow: bool,
    /// The size of each update that has yet to be confirmed, and when it was sent.
    in_flight: VecDeque<(usize, Instant)>,
    confirmed_at: Instant,
    paused_until: Instant,
    /// How long each of the last two large updates has taken to come once it was asked for.
    coding_times: [Duration; 2],
}

#[expect(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "these are estimates of positive sizes"
)]
impl Bandwidth {
    pub(super) fn new(round_trip: Duration, now: Instant) -> Self {
        let in_flight = VecDeque::new();
        Self {
            round_trip,
            carried: None,
            is_slow: false,
            in_flight,
            confirmed_at: now,
            paused_until: now,
            coding_times: [Duration::ZERO; 2],
        }
    }

    pub(super) fn is_slow(&self) -> bool {
        self.is_slow
    }

    /// The bytes that one picture should stay within.
    pub(super) fn budget(&self) -> usize {
        self.bytes_in(PICTURE_TIME).max(LARGE)
    }

    pub(super) fn handle_sent(&mut self, size: usize, asked_at: Instant, now: Instant) {
        self.in_flight.push_back((size, now));
        if size >= LARGE {
            self.paused_until = now + PAUSE_AFTER_LARGE;
            self.coding_times = [self.coding_times[1], now - asked_at];
        }
    }

    pub(super) fn handle_confirmation(&mut self, now: Instant) {
        let Some((size, sent_at)) = self.in_flight.pop_front() else { return };
        self.round_trip = self.round_trip.min(now - sent_at);
        let begun = std::mem::replace(&mut self.confirmed_at, now).max(sent_at + self.round_trip);
        if size >= LARGE {
            let (bytes, seconds) = self.carried.unwrap_or_default();
            let taken = (now - begun).max(Duration::from_millis(1));
            self.carried = Some((bytes / 2.0 + size as f64, seconds / 2.0 + taken.as_secs_f64()));
            self.is_slow = self.rate() < if self.is_slow { FAST_RATE } else { SLOW_RATE };
        }
    }

    /// When the last byte so far will have got onto the link.
    pub(super) fn drained_at(&self) -> Instant {
        let start = self.confirmed_at.checked_sub(self.round_trip).unwrap_or(self.confirmed_at);
        self.in_flight.iter().fold(start, |time, (size, sent_at)| {
            time.max(*sent_at) + Duration::from_secs_f64(*size as f64 / self.rate())
        })
    }

    /// When to ask for another update, so that it is ready as the link gets free. `None` until a confirmation has come, which
    /// is what holds back a link that has got slower than we think.
    pub(super) fn free_at(&self) -> Option<Instant> {
        let unconfirmed = self.in_flight.iter().rev().skip(self.carried.is_some().into());
        let has_room = unconfirmed.map(|(size, _)| size).sum::<usize>()
            < self.carried.map_or(0, |_| self.bytes_in(self.round_trip)).max(LARGE);
        // However fast the link, no more large ones than this are on their way while it keeps up.
        let most_large = self.round_trip.div_duration_f64(PAUSE_AFTER_LARGE) as usize + 2;
        let large = self.in_flight.iter().filter(|(size, _)| *size >= LARGE).count();
        // One of the two may have waited for the screen to change.
        let lead = self.coding_times[0].min(self.coding_times[1]).min(PICTURE_TIME);
        let time = self.drained_at().checked_sub(lead).unwrap_or(self.paused_until);
        (has_room && large < most_large && self.in_flight.len() < MAX_IN_FLIGHT)
            .then(|| time.max(self.paused_until))
    }

    fn rate(&self) -> f64 {
        self.carried.map_or(SLOW_RATE, |(bytes, seconds)| bytes / seconds)
    }

    fn bytes_in(&self, time: Duration) -> usize {
        (self.rate() * time.as_secs_f64()) as usize
    }
}
