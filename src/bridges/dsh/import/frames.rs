//! Walking an archive from one whole unit to the next: a zstd frame, or a line of plain JSONL.
//!
//! The decoder follows the frames' own structure, so magic bytes within one mislead nobody. Nothing counts until its
//! unit has ended and passed its checksum, since DSH cuts off a torn tail and writes other bytes in its place.

use std::io::{self, BufRead};

use zstd::stream::raw::{DParameter, Decoder, Operation as _};

use super::lines::{Found, Lines};

const MIB: u64 = 1024 * 1024;

/// Decompressed.
const MAX_FRAME: u64 = 256 * MIB;
const MAX_ARCHIVE: u64 = 2048 * MIB;

/// A frame may ask for 16 MiB of memory. DSH's ask for 2.
const MAX_WINDOW_LOG: u32 = 24;

/// The end of a whole unit, where a later pass can go on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Position {
    pub(super) offset: u64,
    pub(super) decompressed: u64,
}

/// It is kept from one archive to the next, for its buffers.
pub(super) struct Walker {
    decoder: Decoder<'static>,
    output: Vec<u8>,
}

impl Walker {
    pub(super) fn new() -> io::Result<Self> {
        let mut decoder = Decoder::new()?;
        decoder.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG))?;
        Ok(Self { decoder, output: vec![0; 128 * 1024] })
    }

    /// Reads `input`, which is at `position`, and moves that past each whole unit. A torn tail is no error.
    pub(super) fn walk(
        &mut self,
        mut input: impl BufRead,
        is_compressed: bool,
        position: &mut Position,
        mut take: impl FnMut(Found) -> io::Result<()>,
    ) -> io::Result<()> {
        self.decoder.reinit()?;
        let (mut lines, mut ahead) = (Lines::new(position.decompressed == 0), *position);
        loop {
            let available = input.fill_buf()?;
            let (read, piece, has_ended) = if is_compressed {
                let status = self.decoder.run_on_buffers(available, &mut self.output)?;
                (status.bytes_read, &self.output[..status.bytes_written], status.remaining == 0)
            } else {
                let whole = memchr::memrchr(b'\n', available).map_or(available.len(), |end| end + 1);
                (whole, &available[..whole], true)
            };
            if read == 0 && piece.is_empty() {
                return Ok(());
            }
            lines.feed(piece);
            ahead = Position {
                offset: ahead.offset + read as u64,
                decompressed: ahead.decompressed + piece.len() as u64,
            };
            input.consume(read);
            for (size, limit, what) in [
                (ahead.decompressed - position.decompressed, MAX_FRAME, "a frame"),
                (ahead.decompressed, MAX_ARCHIVE, "it"),
            ] {
                if size > limit {
                    return Err(io::Error::other(format!("{what} holds more than {} MiB", limit / MIB)));
                }
            }
            if has_ended && lines.is_between_lines() {
                lines.found.drain(..).try_for_each(&mut take)?;
                *position = ahead;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Write as _};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn frame(content: &[u8]) -> Vec<u8> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.include_checksum(true).unwrap();
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    /// A header, then one unit for each noise, with a summary after a line that has the magic number in it.
    fn units(noises: &[Vec<u8>], is_compressed: bool) -> Vec<Vec<u8>> {
        let summary = |(index, noise): (usize, &Vec<u8>)| {
            let data =
                json!({"compactionId": index.to_string(), "summary": [{"type": "text", "text": "中"}]});
            let line = format!("\n{}\n", json!({"type": "compaction/summary", "data": data}));
            [noise, &[0x28, 0xb5, 0x2f, 0xfd][..], line.as_bytes()].concat()
        };
        let plain = std::iter::once(b"{\"type\":\"session\"}\n".to_vec())
            .chain(noises.iter().enumerate().map(summary));
        plain.map(|unit| if is_compressed { frame(&unit) } else { unit }).collect()
    }

    fn walk(
        bytes: &[u8],
        is_compressed: bool,
        buffer: usize,
        position: &mut Position,
    ) -> io::Result<Vec<Found>> {
        let (input, mut found) = (
            BufReader::with_capacity(buffer, &bytes[usize::try_from(position.offset).unwrap()..]),
            Vec::new(),
        );
        let take = |item| {
            found.push(item);
            Ok(())
        };
        Walker::new().unwrap().walk(input, is_compressed, position, take).map(|()| found)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_cut_at_any_byte_loses_and_repeats_nothing(
            noises in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..40), 1..4),
            is_compressed: bool,
            buffer in 1_usize..300,
        ) {
            let units = units(&noises, is_compressed);
            let whole = units.concat();
            let all = walk(&whole, is_compressed, buffer, &mut Position::default()).unwrap();
            prop_assert_eq!(all.len(), units.len());
            for cut in 0..=whole.len() {
                let mut position = Position::default();
                let mut found = walk(&whole[..cut], is_compressed, buffer, &mut position).unwrap();
                prop_assert_eq!(found.len(), (1..=units.len()).filter(|&count| units[..count].concat().len() <= cut).count());
                found.extend(walk(&whole, is_compressed, buffer, &mut position).unwrap());
                prop_assert_eq!(&found, &all);
                prop_assert_eq!(position.offset, whole.len() as u64);
            }
        }
    }

    #[test]
    fn a_frame_with_a_wrong_checksum_gives_nothing() {
        let units = units(&[Vec::new()], true);
        let (mut bytes, mut position) = (units.concat(), Position::default());
        *bytes.last_mut().unwrap() ^= 1;
        assert!(walk(&bytes, true, 7, &mut position).is_err());
        assert_eq!(position.offset, units[0].len() as u64);
    }

    #[test]
    fn a_small_frame_that_unpacks_without_end_is_refused() {
        // RFC 8878, 3.1.1: a header with a window of 128 KiB, then blocks that each repeat one byte that often.
        let bomb = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38][..], &[0x02, 0, 0x10, b'x'].repeat(100_000)].concat();
        let error = walk(&bomb, true, 4096, &mut Position::default()).unwrap_err();
        assert_eq!(error.to_string(), "a frame holds more than 256 MiB");
    }
}
