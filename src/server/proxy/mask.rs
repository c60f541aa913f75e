//! Keeps Hermes's token from clients, by writing a stand-in of the same length over it.

use bytes::Bytes;

use crate::bridges::chat::gateway::Gateway;

/// A token shorter than this may be an ordinary word, which must not be changed in every reply and download.
const UNMISTAKABLE: usize = 12;

const STAND_IN: u8 = b'x';

pub(in crate::server) struct Mask {
    /// Empty where there is nothing to hide.
    token: Vec<u8>,
    /// The end of the last piece, which may be the start of the token.
    held: Vec<u8>,
}

impl Mask {
    /// Hermes's page is known to hold the token, so there it is hidden however short it is.
    pub(in crate::server) fn of(gateway: &Gateway, is_page: bool) -> Self {
        let token = gateway.token().filter(|token| is_page || token.len() >= UNMISTAKABLE);
        Self { token: token.unwrap_or_default().into(), held: Vec::new() }
    }

    pub(in crate::server) fn whole(&self, bytes: Bytes) -> Bytes {
        if self.token.is_empty() || memchr::memmem::find(&bytes, &self.token).is_none() {
            return bytes;
        }
        let mut masked = bytes.to_vec();
        for start in memchr::memmem::find_iter(&bytes, &self.token) {
            masked[start..start + self.token.len()].fill(STAND_IN);
        }
        masked.into()
    }

    /// Takes the next piece of a stream, or `None` at its end, and gives what is safe to pass on.
    pub(super) fn piece(&mut self, piece: Option<Bytes>) -> Bytes {
        let held = std::mem::take(&mut self.held);
        let Some(piece) = piece else { return held.into() };
        let mut bytes = self.whole(if held.is_empty() { piece } else { [&held[..], &piece].concat().into() });
        let doubtful = (1..self.token.len()).rev().find(|length| bytes.ends_with(&self.token[..*length]));
        self.held = bytes.split_off(bytes.len() - doubtful.unwrap_or(0)).into();
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_hidden_wherever_the_stream_is_cut() {
        let text = "sesame=sesesame-1; sesame-1sesame-1 sesam";
        for size in 1..=text.len() {
            let mut mask = Mask { token: "sesame-1".into(), held: Vec::new() };
            let pieces =
                text.as_bytes().chunks(size).map(|piece| Some(Bytes::from_static(piece))).chain([None]);
            let passed: Vec<_> = pieces.flat_map(|piece| mask.piece(piece)).collect();
            assert_eq!(String::from_utf8(passed).unwrap(), "sesame=sexxxxxxxx; xxxxxxxxxxxxxxxx sesam");
        }
    }
}
