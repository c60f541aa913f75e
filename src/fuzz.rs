//! The targets of `tests/fuzz/run`. Each feeds any bytes to parsers of ours, and panics if a rule is broken.

use crate::bridges::chat;
use crate::guest::{browser, x_gate};
use crate::{hermes, rfb, server};

type Target = fn(&[u8]);

/// Each has a file of seeds, `tests/fuzz/seeds/<name>`.
pub const TARGETS: [(&str, Target); 7] = [
    ("rfb", rfb::fuzz::gate),
    ("updates", rfb::fuzz::updates),
    ("config", hermes::fuzz::config),
    ("rpc", server::fuzz::frame),
    ("chat", chat::fuzz::frames),
    ("x11", x_gate::fuzz::traffic),
    ("devtools", browser::gate::fuzz::messages),
];

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_target_holds_for_its_seed_with_a_few_bytes_changed(changes in prop::collection::vec(any::<(Index, u8)>(), 0..4)) {
            for (name, target) in super::TARGETS {
                let mut bytes = std::fs::read(format!("tests/fuzz/seeds/{name}")).unwrap();
                for (place, byte) in &changes {
                    *place.get_mut(&mut bytes) = *byte;
                }
                target(&bytes);
            }
        }
    }
}
