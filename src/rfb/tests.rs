use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const HANDSHAKE: &[u8] = b"RFB 003.008\n\x01\x01";

fn open() -> Gate {
    let mut gate = Gate::default();
    assert_eq!(feed(&mut gate, HANDSHAKE, false), HANDSHAKE);
    gate
}

fn feed(gate: &mut Gate, bytes: &[u8], holds: bool) -> Vec<u8> {
    gate.handle_bytes(bytes, holds).unwrap();
    gate.poll_output().concat()
}

fn key(down: bool, keysym: u32) -> Vec<u8> {
    [[4, down.into(), 0, 0], keysym.to_be_bytes()].concat()
}

fn qemu_key(down: bool, keysym: u32, keycode: u32) -> Vec<u8> {
    [[255, 0, 0, down.into()], keysym.to_be_bytes(), keycode.to_be_bytes()].concat()
}

fn cut_text(length: i32, body: &[u8]) -> Vec<u8> {
    [&[6, 0, 0, 0], &length.to_be_bytes(), body].concat()
}

fn extended(body: &[u8]) -> Vec<u8> {
    cut_text(-i32::try_from(body.len()).unwrap(), body)
}

fn set_encodings(encodings: &[i32]) -> Vec<u8> {
    let head = [[2, 0], u16::try_from(encodings.len()).unwrap().to_be_bytes()].concat();
    head.into_iter().chain(encodings.iter().flat_map(|encoding| encoding.to_be_bytes())).collect()
}

fn bytes(count: impl Into<proptest::collection::SizeRange>) -> impl Strategy<Value = Vec<u8>> {
    // Type bytes are common, so that bodies often look like messages.
    vec(prop_oneof![any::<u8>(), 0..7_u8, Just(255)], count)
}

fn after(head: &'static [u8], body: usize) -> impl Strategy<Value = Vec<u8>> {
    bytes(body).prop_map(move |body| [head, &body].concat())
}

fn viewing() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        after(&[0], 19),
        after(&[3], 9),
        after(&[150], 9),
        vec(prop::sample::select(&[0, 7, -223, -258, -312]), 0..9).prop_map(|list| set_encodings(&list)),
        bytes(0..256).prop_map(|body| [
            &[248, 0, 0, 0, 0, 0, 0, 0, body.len().try_into().unwrap()],
            &body[..]
        ]
        .concat()),
        after(&[0x1f, 0, 0, 3], 8).prop_map(|capabilities| extended(&capabilities)),
    ]
}

fn input() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        after(&[4], 7),
        after(&[5], 5),
        after(&[255, 0], 10),
        after(&[251, 0, 4, 0, 3, 0, 2, 0], 32),
        bytes(0..300).prop_map(|text| cut_text(text.len().try_into().unwrap(), &text)),
        prop::sample::select(&[2, 4, 8]).prop_map(|action| extended(&[action, 0, 0, 1])),
        after(&[16, 0, 0, 1], 40).prop_map(|provide| extended(&provide)),
    ]
}

/// Well-formed messages, each marked with whether it is input.
fn messages() -> impl Strategy<Value = Vec<(bool, Vec<u8>)>> {
    vec(prop_oneof![(Just(false), viewing()), (Just(true), input())], 0..30)
}

/// Feeds a stream in pieces of the given sizes, over and over, up to the first error.
fn run(mut stream: &[u8], sizes: &[usize], holds: bool) -> (Vec<Vec<u8>>, Result<(), FramingError>) {
    let (mut gate, mut outcome) = (Gate::default(), Ok(()));
    for size in sizes.iter().cycle() {
        if stream.is_empty() || outcome.is_err() {
            break;
        }
        let piece = stream.split_off(..stream.len().min(*size)).unwrap();
        outcome = gate.handle_bytes(piece, holds);
    }
    (gate.poll_output(), outcome)
}

fn stream(messages: &[(bool, Vec<u8>)], tail: &[u8]) -> Vec<u8> {
    let body = messages.iter().flat_map(|(_, message)| message);
    HANDSHAKE.iter().chain(body).chain(tail).copied().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6143), failure_persistence: None, ..Default::default() })]

    #[test]
    fn output_does_not_depend_on_how_the_stream_is_cut(
        messages in messages(), noise in bytes(0..80), sizes in vec(1..40_usize, 1..8), holds: bool,
    ) {
        let stream = stream(&messages, &noise);
        prop_assert_eq!(run(&stream, &sizes, holds), run(&stream, &[usize::MAX], holds));
    }

    #[test]
    fn a_watcher_gets_through_exactly_its_viewing_messages(messages in messages(), sizes in vec(1..40_usize, 1..8)) {
        let (output, outcome) = run(&stream(&messages, &[]), &sizes, false);
        let expected: Vec<_> = messages.into_iter().filter(|(is_input, _)| !is_input).map(|(_, bytes)| bytes).collect();
        prop_assert_eq!((&output[3..], outcome), (&expected[..], Ok(())));
    }

    #[test]
    fn no_bytes_of_a_watcher_come_out_as_input(noise in bytes(0..400)) {
        for message in &run(&stream(&[], &noise), &[7], false).0[3..] {
            let capabilities = message[0] == 6 && message[4] >= 0x80 && message[8] & 1 == 1;
            prop_assert!([0, 2, 3, 150, 248].contains(&message[0]) || capabilities, "{message:?}");
        }
    }

    #[test]
    fn the_holder_gets_everything_through(mut messages in messages()) {
        messages.insert(0, (true, vec![5, 0, 0, 0, 0, 0]));
        let stream = stream(&messages, &[]);
        let mut output = run(&stream, &[11], true).0;
        // The taps on Shift that the gate adds have a test of their own.
        output.retain(|message| !matches!(message[..], [4, _, 0, 0, 0, 0, 0xff, 0xe1]));
        prop_assert_eq!(output.concat(), stream);
    }
}

#[test]
fn the_handshake_follows_the_version_and_is_always_shared() {
    for (sent, expected) in [
        (&b"RFB 003.003\n\x00"[..], &b"RFB 003.003\n\x01"[..]),
        (b"RFB 003.007\n\x01\x00", b"RFB 003.007\n\x01\x01"),
        (b"RFB 003.008\n\x01\x00", b"RFB 003.008\n\x01\x01"),
    ] {
        assert_eq!(feed(&mut Gate::default(), &[sent, &key(true, 97)].concat(), false), expected);
    }
}

#[test]
fn what_cannot_be_framed_is_an_error_for_holder_and_watcher_alike() {
    let opened = |message: &[u8]| [HANDSHAKE, message].concat();
    let hiding_a_key = |flags: &[u8]| opened(&extended(&[flags, &key(true, 97)].concat()));
    for (stream, error) in [
        (b"RFB 003.005\n".to_vec(), FramingError::Version),
        (b"RFB  +3.  8\n".to_vec(), FramingError::Version),
        (b"RFB 003.008\n\x02".to_vec(), FramingError::Security(2)),
        (opened(&[1]), FramingError::UnknownType(1)),
        (opened(&[255, 1]), FramingError::UnknownSubtype(1)),
        (opened(&cut_text(262_145, &[])), FramingError::ClipboardTooLarge),
        (opened(&cut_text(i32::MIN, &[])), FramingError::ClipboardTooLarge),
        (opened(&cut_text(-3, &[])), FramingError::MalformedClipboard),
        (hiding_a_key(&[1, 0, 0, 0]), FramingError::MalformedClipboard),
        (hiding_a_key(&[8, 0, 0, 1]), FramingError::MalformedClipboard),
        (hiding_a_key(&[24, 0, 0, 1]), FramingError::MalformedClipboard),
    ] {
        for holds in [false, true] {
            assert_eq!(run(&stream, &[usize::MAX], holds).1, Err(error), "{stream:?}");
        }
    }
}

#[test]
fn encodings_with_an_unknown_effect_are_removed() {
    let output = feed(&mut open(), &set_encodings(&[7, -316, 0, -309, 12345, -223]), true);
    assert_eq!(output, set_encodings(&[7, 0, -223]));
}

#[test]
fn shift_is_tapped_before_a_foreign_letter_unless_a_key_is_down() {
    let (tap, ya) = ([key(true, 0xffe1), key(false, 0xffe1)].concat(), 0x6d1);
    for (before, message, is_tapped) in [
        (vec![], key(true, ya), true),
        (vec![], qemu_key(true, ya, 44), true),
        (vec![], key(false, ya), false),
        (vec![], key(true, 97), false),
        (vec![], key(true, 0xff0d), false),
        (key(true, 0xffe1), key(true, ya), false),
    ] {
        let mut gate = open();
        feed(&mut gate, &before, true);
        let lead_in = if is_tapped { &tap[..] } else { &[] };
        assert_eq!(feed(&mut gate, &message, true), [lead_in, &message].concat());
    }
}

#[test]
fn losing_the_lease_releases_what_is_still_down_and_only_once() {
    let mut gate = open();
    // The key with code 30 goes down as `A` and up as `a`, as when Shift is let go first.
    let typed = [key(true, 0xffe1), qemu_key(true, 65, 30), qemu_key(false, 97, 30), qemu_key(true, 98, 48)];
    feed(&mut gate, &[&typed.concat()[..], &[5, 1, 0, 9, 0, 8]].concat(), true);

    let released = [vec![5, 0, 0, 9, 0, 8], qemu_key(false, 98, 48), key(false, 0xffe1)].concat();
    assert_eq!(feed(&mut gate, &key(true, 99), false), released);
    assert_eq!(feed(&mut gate, &key(true, 99), false), b"");
}

#[test]
fn every_key_is_released_however_many_are_pressed() {
    let mut gate = open();
    let mut output =
        feed(&mut gate, &(0..1000).flat_map(|keysym| key(true, keysym)).collect::<Vec<_>>(), true);
    gate.let_go();
    let at_the_end = gate.poll_output();
    assert_eq!(at_the_end.len(), 256);
    output.extend(at_the_end.concat());
    assert_eq!(output.chunks(8).filter(|message| message[1] == 0).count(), 1000);
}

#[test]
fn a_message_is_judged_when_its_last_byte_arrives() {
    let (mut gate, message) = (open(), key(true, 97));
    assert_eq!(feed(&mut gate, &message[..7], true), b"");
    assert_eq!(feed(&mut gate, &message[7..], false), b"");
}
