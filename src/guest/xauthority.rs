//! The cookie that X clients must present, in the file format of Xau(3).

use std::path::Path;

use super::DisplayNumber;
use crate::os::{self, file};

pub(super) const SCHEME: &[u8] = b"MIT-MAGIC-COOKIE-1";

const FAMILY_LOCAL: u16 = 256;
const FAMILY_WILD: u16 = 0xffff;

pub(super) fn write(path: &Path, display: DisplayNumber, cookie: &[u8; 16]) -> os::Result<()> {
    let host = os::hostname();
    let number = display.0.to_string();
    let mut bytes = Vec::new();
    // Some X libraries match only the host's name. The wild entry outlasts a change of that name.
    for (family, address) in [(FAMILY_LOCAL, host.as_encoded_bytes()), (FAMILY_WILD, &[])] {
        bytes.extend(family.to_be_bytes());
        for field in [address, number.as_bytes(), SCHEME, cookie] {
            bytes.extend(u16::try_from(field.len()).expect("no field exceeds 255 bytes").to_be_bytes());
            bytes.extend(field);
        }
    }
    file::replace(path, bytes)
}

/// The cookie of the first entry. A screen's file holds no other.
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let bytes = file::read(path, file::MAX_STATE_FILE).ok()??;
    let mut rest = bytes.get(size_of::<u16>()..)?;
    let mut field = || {
        let (length, tail) = rest.split_first_chunk()?;
        let (field, tail) = tail.split_at_checked(u16::from_be_bytes(*length).into())?;
        rest = tail;
        Some(field)
    };
    let (_address, _number, scheme, cookie) = (field()?, field()?, field()?, field()?);
    (scheme == SCHEME).then(|| cookie.to_vec())
}
