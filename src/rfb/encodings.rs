//! The encodings that a viewer may ask Xvnc for.
//!
//! An encoding can change how Xvnc reads later messages: after `ExtendedMouseButtons` (-316), some
//! pointer events are a byte longer. So only those pass whose effect on framing is known.

use super::framer::SET_ENCODINGS_HEAD;

#[expect(clippy::match_same_arms, reason = "the arms group encodings by why they are safe")]
fn is_known(encoding: i32) -> bool {
    const EXTENDED_CLIPBOARD: i32 = 0xC0A1_E5CE_u32.cast_signed();
    match encoding {
        // Pixels: Raw, CopyRect, RRE, Hextile, Tight, ZRLE, JPEG and TightPNG.
        0 | 1 | 2 | 5 | 7 | 16 | 21 | -260 => true,
        // Levels of JPEG quality, compression, fine quality and subsampling.
        -32..=-23 | -256..=-247 | -512..=-412 | -768..=-763 => true,
        // Notices for the viewer: DesktopSize, LastRect, Cursor, XCursor, LED state, DesktopName and
        // CursorWithAlpha, then VMware's cursor, cursor position and LED state.
        -223 | -224 | -239 | -240 | -261 | -307 | -314 => true,
        0x574D_5664 | 0x574D_5666 | 0x574D_5668 => true,
        // Messages that the framer reads: QEMU keys, SetDesktopSize, Fence, continuous updates.
        -258 | -308 | -312 | -313 | EXTENDED_CLIPBOARD => true,
        _ => false,
    }
}

/// A whole `SetEncodings` message with only the known encodings, in the same order.
pub(super) fn keep_known(offer: &[u8]) -> Vec<u8> {
    message(&of(offer).into_iter().filter(|encoding| is_known(*encoding)).collect::<Vec<_>>())
}

/// Those that a `SetEncodings` message names.
pub(super) fn of(offer: &[u8]) -> Vec<i32> {
    offer[SET_ENCODINGS_HEAD..].as_chunks().0.iter().copied().map(i32::from_be_bytes).collect()
}

pub(super) fn message(encodings: &[i32]) -> Vec<u8> {
    let count = u16::try_from(encodings.len()).expect("no more than a message's own u16 count");
    [2, 0]
        .into_iter()
        .chain(count.to_be_bytes())
        .chain(encodings.iter().flat_map(|one| one.to_be_bytes()))
        .collect()
}
