//! The rules for what a client sends, for any bytes.

use serde_json::Value;

use super::markdown::{self, Step};
use super::parse_origin;
use super::rpc::wire::{self, Incoming};
use crate::protocol::Chord;

/// The bytes as an RPC frame, and as each kind of text that a frame or a flag can carry.
pub(crate) fn frame(bytes: &[u8]) {
    if let Incoming::Invalid(reply) = wire::parse(bytes) {
        let reply: Value = serde_json::from_str(&reply).expect("a refusal is JSON");
        assert!(reply["error"]["code"].is_i64(), "a refusal has a code");
    }
    let text = String::from_utf8_lossy(bytes);
    let depth = markdown::steps(&text).iter().try_fold(0_usize, |depth, step| match step {
        Step::Link(url) if !url.starts_with("http") && !url.starts_with("mailto:") => None,
        Step::Open(_) | Step::Link(_) | Step::File(_) | Step::Count(_) => Some(depth + 1),
        Step::Text(_) => Some(depth),
        Step::Close => depth.checked_sub(1),
    });
    assert_eq!(depth, Some(0), "elements are balanced, and links harmless");
    for line in text.lines() {
        line.parse::<Chord>().ok();
        if let Ok(origin) = parse_origin(line) {
            let is_plain = |character: char| character.is_ascii_graphic() && !";,'".contains(character);
            assert!(origin.chars().all(is_plain), "an origin cannot add to a header: {origin}");
        }
    }
}
