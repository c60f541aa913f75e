//! Cuts what Xvnc sends into messages, and an update into its rectangles. It decodes no pixels.
//!
//! It knows the encodings that [`is_followed`] lets a viewer ask for, at 24 bits of colour.

use bytes::{Buf as _, Bytes, BytesMut};

pub(super) const RECTANGLE_HEAD: usize = 8 /* area */ + 4 /* encoding */;
const UPDATE_HEAD: usize = 1 /* type */ + 1 /* padding */ + 2 /* count */;

/// More than the largest screen has in raw pixels.
pub(super) const MAX_UPDATE: usize = 80 << 20;

const RAW: i32 = 0;
const COPY: i32 = 1;
pub(super) const TIGHT: i32 = 7;
const LAST_RECTANGLE: i32 = -224;

/// Tight sends fewer bytes than this as they are.
const MIN_COMPRESSED: usize = 12;

/// Of the encodings that the gate lets through, these are not pixels, or are pixels whose length we can tell.
pub(super) fn is_followed(encoding: i32) -> bool {
    !matches!(encoding, 2 | 5 | 16 | 21 | -260)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("Xvnc has sent a message that cannot be read")]
pub(crate) struct Unreadable;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Area {
    pub(super) x: u16,
    pub(super) y: u16,
    pub(super) width: u16,
    pub(super) height: u16,
}

impl Area {
    pub(super) fn read(bytes: &[u8]) -> Self {
        let [x, y, width, height] = [0, 2, 4, 6].map(|at| u16::from_be_bytes([bytes[at], bytes[at + 1]]));
        Self { x, y, width, height }
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        [self.x, self.y, self.width, self.height].map(u16::to_be_bytes).concat()
    }

    pub(super) fn pixels(self) -> usize {
        usize::from(self.width) * usize::from(self.height)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Its area is the screen's size.
    Size,
    /// The cursor, the keyboard's lights, or the like.
    Notice,
    /// Pixels from elsewhere on the screen.
    Copy,
    /// Pixels that pass as they are.
    Pixels,
    /// More colours than a palette has, in Tight's first zlib stream. That begins at this offset.
    ManyColours(usize),
    /// From 3 to 256 colours, in Tight's third zlib stream. That begins at this offset.
    Palette(usize),
    /// What the recoder has sent in low quality.
    Blurred,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Rectangle {
    pub(super) area: Area,
    pub(super) kind: Kind,
    /// Its head too.
    pub(super) bytes: Bytes,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Update(pub(super) Vec<Rectangle>);

impl Update {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let count = u16::try_from(self.0.len()).expect("no more than the update's own u16 count");
        let head = [[0, 0], count.to_be_bytes()];
        let rectangles = self.0.iter().map(|rectangle| &rectangle.bytes[..]);
        std::iter::once(head.as_flattened()).chain(rectangles).collect::<Vec<_>>().concat()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ServerMessage {
    Update(Update),
    Other(Bytes),
}

#[derive(Default)]
pub(super) struct Scanner {
    pub(super) unread: BytesMut,
    /// The rectangles so far, their bytes, and how many more there may be.
    partial: Option<(Update, usize, u16)>,
}

enum Stop {
    Incomplete,
    Unreadable,
}

impl Scanner {
    /// `None` until more bytes have come. After an error, the stream cannot be followed any further.
    pub(super) fn next(&mut self) -> Result<Option<ServerMessage>, Unreadable> {
        match self.take_message() {
            Ok(message) => Ok(Some(message)),
            Err(Stop::Incomplete) => Ok(None),
            Err(Stop::Unreadable) => Err(Unreadable),
        }
    }

    fn take_message(&mut self) -> Result<ServerMessage, Stop> {
        if self.partial.is_none() {
            let length = match field(&self.unread, 0)? {
                [0] => None,
                // Bell and EndOfContinuousUpdates.
                [2 | 150] => Some(1),
                [3] => Some(8 + i32::from_be_bytes(field(&self.unread, 4)?).unsigned_abs() as usize),
                [248] => Some(9 + byte(&self.unread, 8)?),
                _ => return Err(Stop::Unreadable),
            };
            if let Some(length) = length {
                return take(&mut self.unread, length, MAX_UPDATE).map(ServerMessage::Other);
            }
            self.partial = Some((Update::default(), 0, u16::from_be_bytes(field(&self.unread, 2)?)));
            self.unread.advance(UPDATE_HEAD);
        }
        while let Some((update, size, left @ 1..)) = &mut self.partial {
            let encoding = i32::from_be_bytes(field(&self.unread, 8)?);
            if encoding == LAST_RECTANGLE {
                self.unread.advance(RECTANGLE_HEAD);
                break;
            }
            let area = Area::read(&self.unread);
            let (kind, length) = measure(encoding, area, &self.unread[RECTANGLE_HEAD..])?;
            let bytes = take(&mut self.unread, RECTANGLE_HEAD + length, MAX_UPDATE - *size)?;
            (*size, *left) = (*size + bytes.len(), *left - 1);
            update.0.push(Rectangle { area, kind, bytes });
        }
        Ok(ServerMessage::Update(self.partial.take().unwrap_or_default().0))
    }
}

fn take(unread: &mut BytesMut, length: usize, limit: usize) -> Result<Bytes, Stop> {
    if length > limit {
        Err(Stop::Unreadable)
    } else if length > unread.len() {
        Err(Stop::Incomplete)
    } else {
        Ok(unread.split_to(length).freeze())
    }
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N], Stop> {
    bytes.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or(Stop::Incomplete)
}

fn byte(bytes: &[u8], at: usize) -> Result<usize, Stop> {
    field(bytes, at).map(|[value]| value.into())
}

/// A rectangle's kind, and the length of its `body`.
fn measure(encoding: i32, area: Area, body: &[u8]) -> Result<(Kind, usize), Stop> {
    let (colours, mask) = (4 * area.pixels(), usize::from(area.width).div_ceil(8) * usize::from(area.height));
    let notice = match encoding {
        RAW => return Ok((Kind::Pixels, colours)),
        COPY => return Ok((Kind::Copy, 4)),
        TIGHT => return measure_tight(area, body),
        -223 /* DesktopSize */ => return Ok((Kind::Size, 0)),
        -308 /* ExtendedDesktopSize */ => return Ok((Kind::Size, 4 + 16 * byte(body, 0)?)),
        -239 /* Cursor */ => colours + mask,
        -240 /* XCursor */ => if mask == 0 { 0 } else { 6 + 2 * mask },
        -314 /* CursorWithAlpha, which Xvnc sends raw */ => 4 + colours,
        0x574D_5664 /* VMware's cursor */ => 2 + colours * if byte(body, 0)? == 0 { 2 } else { 1 },
        -258 /* QEMU's keys */ | 0x574D_5666 /* VMware's cursor position */ => 0,
        -261 /* LED state */ => 1,
        0x574D_5668 /* VMware's LED state */ => 4,
        -307 /* DesktopName */ => 4 + u32::from_be_bytes(field(body, 0)?) as usize,
        _ => return Err(Stop::Unreadable),
    };
    Ok((Kind::Notice, notice))
}

/// "Tight Encoding" in the community specification.
fn measure_tight(area: Area, body: &[u8]) -> Result<(Kind, usize), Stop> {
    let method = byte(body, 0)? >> 4;
    let (head, size) = match method {
        8 /* fill */ => return Ok((Kind::Pixels, 1 + 3)),
        9 /* JPEG */ => (1, usize::MAX),
        0..=3 => (1, 3 * area.pixels()),
        4..=7 if byte(body, 1)? == 1 /* palette */ => {
            let colours = byte(body, 2)? + 1;
            let row = if colours == 2 { area.width.div_ceil(8) } else { area.width };
            (3 + 3 * colours, usize::from(row) * usize::from(area.height))
        }
        4..=7 => (2, 3 * area.pixels()),
        _ => return Err(Stop::Unreadable),
    };
    if size < MIN_COMPRESSED {
        return Ok((Kind::Pixels, head + size));
    }
    let (mut length, mut start) = (0, head);
    for shift in [0, 7, 14] {
        let part = byte(body, start)?;
        start += 1;
        length |= (if shift == 14 { part } else { part & 0x7f }) << shift;
        if part < 0x80 {
            break;
        }
    }
    let kind = match (method, head) {
        (0, _) => Kind::ManyColours(RECTANGLE_HEAD + start),
        (6, 10.. /* with more than two colours */) => Kind::Palette(RECTANGLE_HEAD + start),
        _ => Kind::Pixels,
    };
    Ok((kind, start + length))
}
