//! Runs the target that `$TARGET` names.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let wanted = std::env::var("TARGET").unwrap_or_default();
    let found = botscreen::fuzz::TARGETS.into_iter().find(|(name, _)| *name == wanted);
    found.expect("TARGET names one of the targets in src/fuzz.rs").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
