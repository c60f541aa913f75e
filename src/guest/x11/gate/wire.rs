//! The shapes of X11 messages, as far as the gate needs them (X Window System Protocol, appendix B).
//!
//! All numbers are in this machine's byte order, since a client with another is refused. A field beyond the end of its
//! message reads as zero and cannot be written: the server rejects such a request anyway.

use bytes::BytesMut;

/// The length of an error, of a core event, and of the fixed part of a reply.
pub(super) const MESSAGE_LEN: usize = 32;

/// What BIG-REQUESTS allows on Xvnc.
const MAX_REQUEST_LEN: usize = 16 << 20;

/// The message is not X11, and so nothing after it can be framed.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Malformed;

pub(super) trait Fields {
    fn bytes(&self) -> &[u8];

    fn card8(&self, at: usize) -> u8 {
        self.bytes().get(at).copied().unwrap_or(0)
    }

    fn card16(&self, at: usize) -> u16 {
        self.bytes().get(at..).and_then(<[u8]>::first_chunk).map_or(0, |field| u16::from_ne_bytes(*field))
    }

    fn card32(&self, at: usize) -> u32 {
        self.bytes().get(at..).and_then(<[u8]>::first_chunk).map_or(0, |field| u32::from_ne_bytes(*field))
    }
}

impl Fields for [u8] {
    fn bytes(&self) -> &[u8] {
        self
    }
}

pub(super) fn put(message: &mut [u8], at: usize, field: &[u8]) {
    if let Some(place) = message.get_mut(at..at + field.len()) {
        place.copy_from_slice(field);
    }
}

/// One whole request. Its fields are at the offsets that the specification gives, even if it is a big one.
pub(super) struct Request<'a> {
    pub(super) major: u8,
    /// The minor opcode, for an extension's request.
    pub(super) minor: u8,
    fields: &'a mut [u8],
}

impl<'a> Request<'a> {
    /// The length of the request that `bytes` begin with, once all of it is there.
    pub(super) fn frame(bytes: &[u8], may_be_big: bool) -> Result<Option<usize>, Malformed> {
        let length = match (bytes.len(), bytes.card16(2)) {
            (..4, _) => return Ok(None),
            (_, 0) if !may_be_big => return Err(Malformed),
            (..8, 0) => return Ok(None),
            (_, 0) if bytes.card32(4) < 2 => return Err(Malformed),
            (_, 0) => (bytes.card32(4) as usize).saturating_mul(4),
            (_, words) => usize::from(words) * 4,
        };
        if length > MAX_REQUEST_LEN { Err(Malformed) } else { Ok((bytes.len() >= length).then_some(length)) }
    }

    /// `bytes` must have been framed.
    pub(super) fn new(bytes: &'a mut [u8]) -> Self {
        let extended_length = if bytes.card16(2) == 0 { 4 } else { 0 };
        Self { major: bytes[0], minor: bytes[1], fields: &mut bytes[extended_length..] }
    }

    pub(super) fn put(&mut self, at: usize, field: &[u8]) {
        put(self.fields, at, field);
    }

    pub(super) fn from(&mut self, at: usize) -> &mut [u8] {
        self.fields.get_mut(at..).unwrap_or_default()
    }

    /// The same request in the short form, if it is small enough to keep.
    pub(super) fn copy(&self) -> Option<Vec<u8>> {
        (self.fields.len() <= 1024).then(|| request(self.major, self.minor, &[&self.fields[4..]]))
    }
}

impl Fields for Request<'_> {
    fn bytes(&self) -> &[u8] {
        self.fields
    }
}

/// A request of the gate's own making.
pub(super) fn request(major: u8, minor: u8, body: &[&[u8]]) -> Vec<u8> {
    let mut bytes = [&[major, minor, 0, 0], &body.concat()[..]].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let words = u16::try_from(bytes.len() / 4).expect("the gate makes no big request");
    put(&mut bytes, 2, &words.to_ne_bytes());
    bytes
}

/// Splits off the first `length` bytes, if there are that many.
pub(super) fn take(buffer: &mut BytesMut, length: usize) -> Option<BytesMut> {
    (buffer.len() >= length).then(|| buffer.split_to(length))
}
