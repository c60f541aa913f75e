//! How a connection begins (X Window System Protocol, section 8). The gate checks the published cookie, and gives the
//! server another, which its programs never see.

use subtle::ConstantTimeEq as _;

use super::wire::Fields as _;
use crate::guest::xauthority::SCHEME;

const BYTE_ORDER: u8 = if cfg!(target_endian = "little") { b'l' } else { b'B' };
const HEADER_LEN: usize = 1 /* byte order */ + 1 /* padding */ + 4 /* version */ + 4 /* lengths */ + 2 /* padding */;
const VERSION: u16 = 11;

pub(super) enum Greeting {
    Incomplete,
    /// With its length.
    Accepted(usize),
    /// With the answer.
    Refused(Vec<u8>),
}

pub(super) fn check(bytes: &[u8], cookie: &[u8]) -> Greeting {
    if bytes.first().is_some_and(|order| *order != BYTE_ORDER) {
        return Greeting::Refused(Vec::new());
    }
    let (scheme, secret) = (usize::from(bytes.card16(6)), usize::from(bytes.card16(8)));
    let secret_at = HEADER_LEN + scheme.next_multiple_of(4);
    let length = secret_at + secret.next_multiple_of(4);
    if bytes.len() < length {
        Greeting::Incomplete
    } else if bytes[HEADER_LEN..][..scheme] == *SCHEME
        && bool::from(bytes[secret_at..][..secret].ct_eq(cookie))
    {
        Greeting::Accepted(length)
    } else {
        Greeting::Refused(refusal(b"No valid cookie: set XAUTHORITY as `botscreen env` does\n"))
    }
}

pub(super) fn greeting(cookie: &[u8]) -> Vec<u8> {
    let mut bytes = vec![BYTE_ORDER, 0];
    bytes
        .extend([VERSION, 0, length_of(SCHEME), length_of(cookie), 0].into_iter().flat_map(u16::to_ne_bytes));
    for field in [SCHEME, cookie] {
        bytes.extend(field);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    bytes
}

/// The length of the server's answer, of which `bytes` are the first 8 or more.
pub(super) fn answer_len(bytes: &[u8]) -> usize {
    8 + usize::from(bytes.card16(6)) * 4
}

/// The first of the resource ids that the answer grants, unless it is a refusal.
pub(super) fn resource_base(answer: &[u8]) -> Option<u32> {
    (answer.card8(0) == 1).then(|| answer.card32(12))
}

fn refusal(reason: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0, length_of(reason).to_le_bytes()[0]];
    bytes.extend([VERSION, 0, length_of(reason).div_ceil(4)].into_iter().flat_map(u16::to_ne_bytes));
    bytes.extend(reason);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn length_of(field: &[u8]) -> u16 {
    field.len().try_into().expect("a cookie or a line of text")
}
