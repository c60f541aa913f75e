//! Finds where each client message ends.
//!
//! If we and Xvnc ever disagreed on that, a watcher could hide input inside a harmless message.
//! So anything that some TigerVNC version would read differently is an error here.

/// The most clipboard data in one message. Xvnc gets the same figure as `-MaxCutText`.
pub(crate) const MAX_CLIPBOARD: usize = 256 * 1024;

const VERSION_LEN: usize = "RFB 003.008\n".len();
const SET_PIXEL_FORMAT_LEN: usize = 1 /* type */ + 3 /* padding */ + 16 /* format */;
pub(super) const SET_ENCODINGS_HEAD: usize = 1 /* type */ + 1 /* padding */ + 2 /* count */;
const UPDATE_REQUEST_LEN: usize = 1 /* type */ + 1 /* flag */ + 8 /* rectangle */;
const KEY_EVENT_LEN: usize = 1 /* type */ + 1 /* down */ + 2 /* padding */ + 4 /* keysym */;
pub(super) const POINTER_EVENT_LEN: usize = 1 /* type */ + 1 /* buttons */ + 4 /* position */;
const CUT_TEXT_HEAD: usize = 1 /* type */ + 3 /* padding */ + 4 /* length */;
const FENCE_HEAD: usize = 1 /* type */ + 3 /* padding */ + 4 /* flags */ + 1 /* length */;
const DESKTOP_SIZE_HEAD: usize = 1 /* type */ + 1 /* padding */ + 4 /* size */ + 1 /* count */ + 1 /* padding */;
const DESKTOP_SIZE_SCREEN: usize = 4 /* id */ + 8 /* rectangle */ + 4 /* flags */;
const QEMU_KEY_EVENT_LEN: usize = 1 /* type */ + 1 /* subtype */ + 2 /* down */ + 4 /* keysym */ + 4 /* keycode */;

const SECURITY_NONE: u8 = 1;

/// The first three texts are close reasons in Hermes's contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FramingError {
    #[error("unknown RFB client message type {0}")]
    UnknownType(u8),
    #[error("clipboard message too large")]
    ClipboardTooLarge,
    #[error("malformed extended clipboard message")]
    MalformedClipboard,
    #[error("unknown QEMU message subtype {0}")]
    UnknownSubtype(u8),
    #[error("unsupported RFB version")]
    Version,
    #[error("unsupported RFB security type {0}")]
    Security(u8),
    #[error("the pixel format must stay at 24 bits of colour")]
    PixelFormat,
}

/// What a message is, as far as the gate cares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Concerns only the sender's own view.
    Viewing,
    ClientInit,
    SetEncodings,
    Key,
    QemuKey,
    Pointer,
    /// Clipboard data or a resize.
    OtherInput,
}

#[derive(Debug, Clone, Copy, Default)]
enum Stage {
    #[default]
    Version,
    Security,
    Init,
    Messages,
}

#[derive(Default)]
pub(super) struct Framer {
    stage: Stage,
    /// The start of one message. Never longer than that message, whose length has been checked.
    partial: Vec<u8>,
}

/// A message's kind and length, or the number of bytes that it takes to learn more.
enum Measure {
    Needs(usize),
    Is(Kind, usize),
}

impl Framer {
    /// Takes bytes from the front of `input` until a message is whole. `None` means that `input`
    /// has run out. After an error, the stream cannot be followed any further.
    pub(super) fn next(&mut self, input: &mut &[u8]) -> Result<Option<(Kind, Vec<u8>)>, FramingError> {
        loop {
            let wanted = match self.measure()? {
                Measure::Is(kind, length) if length == self.partial.len() => {
                    self.advance()?;
                    return Ok(Some((kind, std::mem::take(&mut self.partial))));
                }
                Measure::Is(_, length) | Measure::Needs(length) => length,
            };
            if input.is_empty() {
                return Ok(None);
            }
            let (taken, rest) = input.split_at(input.len().min(wanted - self.partial.len()));
            self.partial.extend_from_slice(taken);
            *input = rest;
        }
    }

    fn measure(&self) -> Result<Measure, FramingError> {
        match self.stage {
            Stage::Version => Ok(Measure::Is(Kind::Viewing, VERSION_LEN)),
            Stage::Security => Ok(Measure::Is(Kind::Viewing, 1)),
            Stage::Init => Ok(Measure::Is(Kind::ClientInit, 1)),
            Stage::Messages => measure_message(&self.partial),
        }
    }

    /// Checks a whole handshake message and moves on (RFC 6143, section 7.1 and appendix A).
    fn advance(&mut self) -> Result<(), FramingError> {
        self.stage = match (self.stage, self.partial.as_slice()) {
            (Stage::Version, b"RFB 003.007\n" | b"RFB 003.008\n") => Stage::Security,
            // In 3.3 the server picks the security type, so the client sends no byte for it.
            (Stage::Version, b"RFB 003.003\n") | (Stage::Security, [SECURITY_NONE]) => Stage::Init,
            (Stage::Version, _) => return Err(FramingError::Version),
            (Stage::Security, choice) => return Err(FramingError::Security(choice[0])),
            (Stage::Init | Stage::Messages, _) => Stage::Messages,
        };
        Ok(())
    }
}

/// RFC 6143, section 7.5, and the extensions that TigerVNC reads.
fn measure_message(head: &[u8]) -> Result<Measure, FramingError> {
    use Measure::{Is, Needs};
    Ok(match *head {
        [] => Needs(1),
        [0, ..] => Is(Kind::Viewing, SET_PIXEL_FORMAT_LEN),
        [2, _, high, low, ..] => {
            Is(Kind::SetEncodings, SET_ENCODINGS_HEAD + 4 * usize::from(u16::from_be_bytes([high, low])))
        }
        [2, ..] => Needs(SET_ENCODINGS_HEAD),
        // FramebufferUpdateRequest and EnableContinuousUpdates have the same layout.
        [3 | 150, ..] => Is(Kind::Viewing, UPDATE_REQUEST_LEN),
        [4, ..] => Is(Kind::Key, KEY_EVENT_LEN),
        [5, ..] => Is(Kind::Pointer, POINTER_EVENT_LEN),
        [6, _, _, _, a, b, c, d, ref body @ ..] => measure_cut_text(i32::from_be_bytes([a, b, c, d]), body)?,
        [6, ..] => Needs(CUT_TEXT_HEAD),
        [248, _, _, _, _, _, _, _, length, ..] => Is(Kind::Viewing, FENCE_HEAD + usize::from(length)),
        [248, ..] => Needs(FENCE_HEAD),
        [251, _, _, _, _, _, screens, ..] => {
            Is(Kind::OtherInput, DESKTOP_SIZE_HEAD + DESKTOP_SIZE_SCREEN * usize::from(screens))
        }
        [251, ..] => Needs(DESKTOP_SIZE_HEAD),
        [255] => Needs(2),
        [255, 0, ..] => Is(Kind::QemuKey, QEMU_KEY_EVENT_LEN),
        [255, subtype, ..] => return Err(FramingError::UnknownSubtype(subtype)),
        [other, ..] => return Err(FramingError::UnknownType(other)),
    })
}

/// A negative length marks the "Extended Clipboard Pseudo-Encoding", whose body opens with flags.
fn measure_cut_text(announced: i32, body: &[u8]) -> Result<Measure, FramingError> {
    const FLAGS_LEN: usize = 4;
    const CAPS: u8 = 1;
    const REQUEST: u8 = 1 << 1;
    const PEEK: u8 = 1 << 2;
    const NOTIFY: u8 = 1 << 3;
    const PROVIDE: u8 = 1 << 4;

    let length = announced.unsigned_abs() as usize;
    if length > MAX_CLIPBOARD {
        return Err(FramingError::ClipboardTooLarge);
    }
    if announced >= 0 {
        return Ok(Measure::Is(Kind::OtherInput, CUT_TEXT_HEAD + length));
    }
    if length < FLAGS_LEN {
        return Err(FramingError::MalformedClipboard);
    }
    let [action, _, high, low, ..] = *body else {
        return Ok(Measure::Needs(CUT_TEXT_HEAD + FLAGS_LEN));
    };
    let formats = u16::from_be_bytes([high, low]).count_ones() as usize;
    // Except in a Provide, Xvnc reads what the flags call for and takes any surplus for the next
    // message, so the length has to be exact.
    let (kind, expected) = match action {
        // Capabilities carry no text. Sent once on connecting, they let a watcher paste after a takeover.
        _ if action & CAPS != 0 => (Kind::Viewing, FLAGS_LEN + 4 * formats),
        REQUEST | PEEK | NOTIFY => (Kind::OtherInput, FLAGS_LEN),
        PROVIDE => (Kind::OtherInput, length),
        _ => return Err(FramingError::MalformedClipboard),
    };
    if length != expected {
        return Err(FramingError::MalformedClipboard);
    }
    Ok(Measure::Is(kind, CUT_TEXT_HEAD + length))
}
