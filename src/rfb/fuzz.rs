//! The rules of the gate and of the scanner of updates, for any bytes.

use super::updates::Scanner;
use super::{Gate, Recoder, ServerMessage};

const HANDSHAKE: &[u8] = b"RFB 003.008\n\x01\x01";

/// The first byte is the size of the pieces in which the rest arrives, after a handshake if it is odd.
pub(crate) fn gate(bytes: &[u8]) {
    let [size @ 1..=u8::MAX, rest @ ..] = bytes else { return };
    let stream = [if size % 2 == 1 { HANDSHAKE } else { &[] }, rest].concat();
    let run = |size: usize, holds: bool| {
        let mut gate = Gate::default();
        let outcome = stream.chunks(size).try_for_each(|piece| gate.handle_bytes(piece, holds));
        gate.let_go();
        (gate.poll_output(), outcome)
    };
    let (watcher, holder) = (run(usize::from(*size), false), run(usize::from(*size), true));
    assert_eq!(watcher, run(usize::MAX, false), "the cuts make no difference");
    assert_eq!(holder, run(usize::MAX, true), "the cuts make no difference");
    assert_eq!(watcher.1, holder.1, "the lease makes no difference to framing");
    assert_eq!(read_as_xvnc(&watcher.0.concat()), Some(0), "no input of a watcher gets through");
    assert!(read_as_xvnc(&holder.0.concat()).is_some(), "only whole messages get through");
}

/// A second reader, written apart from the framer. It counts the messages that change the screen, and
/// gives `None` if the stream is not made of whole messages.
fn read_as_xvnc(stream: &[u8]) -> Option<usize> {
    let handshake = if stream.starts_with(b"RFB 003.003") { HANDSHAKE.len() - 1 } else { HANDSHAKE.len() };
    let (mut rest, mut inputs) = (stream.get(handshake..).unwrap_or_default(), 0);
    while let Some(kind) = rest.first() {
        let number = |at: usize, width: usize| {
            Some(rest.get(at..at + width)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
        };
        let (length, is_input) = match kind {
            0 => (20, false),
            2 => (4 + 4 * number(2, 2)?, false),
            3 | 150 => (10, false),
            248 => (9 + number(8, 1)?, false),
            4 => (8, true),
            5 => (6, true),
            251 => (8 + 16 * number(6, 1)?, true),
            6 if number(4, 1)? < 0x80 => (8 + number(4, 4)?, true),
            // Of an extended clipboard message, Xvnc reads what its flags call for, whatever its length says.
            6 if number(8, 1)? & 1 == 1 => (12 + 4 * number(10, 2)?.count_ones() as usize, false),
            6 if number(8, 1)? == 0x10 => (8 + (1 << 32) - number(4, 4)?, true),
            6 | 255 => (12, true),
            _ => return None,
        };
        rest = rest.get(length..)?;
        inputs += usize::from(is_input);
    }
    Some(inputs)
}

/// The Xvnc in a sandbox is not to be trusted. The first byte is the size of the pieces in which the rest arrives.
pub(crate) fn updates(bytes: &[u8]) {
    let [size @ 1..=u8::MAX, stream @ ..] = bytes else { return };
    let run = |size: usize| {
        let (mut scanner, mut messages) = (Scanner::default(), Vec::new());
        let outcome = stream.chunks(size).try_for_each(|piece| {
            scanner.unread.extend_from_slice(piece);
            std::iter::from_fn(|| scanner.next().transpose())
                .try_for_each(|next| next.map(|one| messages.push(one)))
        });
        (messages, outcome)
    };
    let whole = run(usize::MAX);
    assert_eq!(whole, run(usize::from(*size)), "the cuts make no difference");
    let mut recoder = Recoder::default();
    for message in whole.0 {
        let ServerMessage::Update(mut update) = message else { continue };
        if recoder.recode(&mut update, 0).is_err() {
            return;
        }
        let mut scanner = Scanner::default();
        scanner.unread.extend(update.to_bytes());
        assert!(
            matches!(scanner.next(), Ok(Some(_))) && scanner.unread.is_empty(),
            "a viewer gets whole updates"
        );
    }
}
