//! Sequence numbers. The server counts the gate's own requests among a client's, and the client must not notice.

use std::collections::VecDeque;

/// The wire has only 16 bits of a number, so the server must answer at least this often for the rest to be known.
const MAX_UNANSWERED: u64 = 1 << 15;

/// All numbers are by the server's count.
#[derive(Default)]
pub(super) struct Sequence {
    sent: u64,
    /// The last request that the server is known to have dealt with.
    seen: u64,
    last_marker: u64,
    /// The gate's requests after `seen`.
    ours_ahead: VecDeque<u64>,
    /// How many of them there are up to `seen`, and the last of those.
    ours_behind: (u64, Option<u64>),
}

impl Sequence {
    pub(super) fn count_theirs(&mut self) {
        self.sent += 1;
    }

    pub(super) fn count_ours(&mut self) {
        self.sent += 1;
        self.ours_ahead.push_back(self.sent);
    }

    /// Counts a request of ours that the server answers, and gives its number.
    pub(super) fn count_marker(&mut self) -> u64 {
        self.count_ours();
        self.last_marker = self.sent;
        self.sent
    }

    pub(super) fn needs_marker(&self) -> bool {
        self.sent - self.last_marker >= MAX_UNANSWERED
    }

    /// Notes the number on a message from the server.
    pub(super) fn see(&mut self, number: u16) {
        self.seen += u64::from(number.wrapping_sub(low_bits(self.seen)));
        while let Some(ours) = self.ours_ahead.pop_front_if(|ours| *ours <= self.seen) {
            self.ours_behind = (self.ours_behind.0 + 1, Some(ours));
        }
    }

    pub(super) fn has_reached(&self, marker: u64) -> bool {
        self.seen >= marker
    }

    /// Says whether the last number seen is that of a request of ours.
    pub(super) fn is_at_ours(&self) -> bool {
        self.ours_behind.1 == Some(self.seen)
    }

    /// The last number seen, by the client's count.
    pub(super) fn for_client(&self) -> u16 {
        low_bits(self.seen - self.ours_behind.0)
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the wire has no more")]
fn low_bits(number: u64) -> u16 {
    number as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_never_waits_for_an_answer_keeps_its_own_count() {
        let mut sequence = Sequence::default();
        let mut markers = Vec::new();
        for _ in 0..200_000 {
            sequence.count_theirs();
            markers.extend(sequence.needs_marker().then(|| sequence.count_marker()));
        }
        for marker in markers {
            sequence.see(low_bits(marker));
            assert!(sequence.is_at_ours() && sequence.has_reached(marker));
        }
        sequence.see(low_bits(sequence.sent));
        assert_eq!((sequence.for_client(), sequence.is_at_ours()), (low_bits(200_000), false));
    }
}
