//! Fits an update to a slow link.
//!
//! Xvnc's JPEG takes several times the bytes of lossless coding for text, and its lossless coding ten times those of JPEG for
//! a photo. So on a slow link it is asked for no JPEG. Rectangles with a palette, as most text has, then pass as they are,
//! and those with many colours are coded again here.

use std::io::{Cursor, Write as _};

use flate2::Compression;
use flate2::write::{ZlibDecoder, ZlibEncoder};

use super::updates::{Area, Kind, MAX_UPDATE, RECTANGLE_HEAD, Rectangle, Unreadable, Update};

/// The first counts as sharp.
const QUALITIES: [u8; 5] = [85, 55, 30, 15, 8];

/// Lossless coding needs no second pass, so where there is room it is kept at up to this multiple of a JPEG's size.
const WORTH_OF_LOSSLESS: usize = 2;

/// Xvnc's own limit for a rectangle.
const MAX_PIXELS: usize = 1 << 16;

/// The recoder is the far end of Xvnc's first zlib stream, and the near end of the viewer's.
pub(crate) struct Recoder {
    from_xvnc: ZlibDecoder<Cursor<Box<[u8]>>>,
    to_viewer: ZlibEncoder<Vec<u8>>,
    /// The index in [`QUALITIES`] of the last large picture.
    level: usize,
}

impl Default for Recoder {
    fn default() -> Self {
        Self {
            from_xvnc: ZlibDecoder::new(Cursor::default()),
            to_viewer: ZlibEncoder::new(Vec::new(), Compression::default()),
            level: 0,
        }
    }
}

impl Update {
    pub(crate) fn needs_recoding(&self) -> bool {
        self.0.iter().any(|rectangle| matches!(rectangle.kind, Kind::ManyColours(_)))
    }
}

impl Recoder {
    /// Picks the best quality that keeps the update within `budget` bytes. One with no more pixels than that is always sharp.
    pub(crate) fn recode(
        &mut self,
        Update(rectangles): &mut Update,
        budget: usize,
    ) -> Result<(), Unreadable> {
        let (mut pictures, mut pixels, mut room) = (Vec::new(), 0, budget);
        for rectangle in rectangles {
            let Kind::ManyColours(start) = rectangle.kind else {
                room = room.saturating_sub(rectangle.bytes.len());
                continue;
            };
            pixels += rectangle.area.pixels();
            if rectangle.area.pixels() > MAX_PIXELS || 3 * pixels > MAX_UPDATE {
                return Err(Unreadable);
            }
            let colours = self.inflate(&rectangle.bytes[start..], 3 * rectangle.area.pixels())?;
            pictures.push((rectangle, colours));
        }

        if pictures.iter().map(|(rectangle, _)| rectangle.bytes.len()).sum::<usize>() <= room {
            for (rectangle, colours) in pictures {
                rectangle.replace(Kind::Pixels, 0x00, &self.deflate(&colours));
            }
            return Ok(());
        }
        let is_large = pixels > budget;
        let mut level = if is_large { self.level.saturating_sub(1) } else { 0 };
        let jpegs = loop {
            let coded = pictures.iter().map(|(old, colours)| jpeg(colours, old.area, QUALITIES[level]));
            let jpegs = coded.collect::<Result<Vec<_>, _>>()?;
            if !is_large || level + 1 == QUALITIES.len() || jpegs.iter().map(Vec::len).sum::<usize>() <= room
            {
                break jpegs;
            }
            level += 1;
        };
        if is_large {
            self.level = level;
        }

        let mut spare =
            if is_large { room.saturating_sub(jpegs.iter().map(Vec::len).sum()) } else { usize::MAX };
        for ((rectangle, colours), jpeg) in pictures.into_iter().zip(jpegs) {
            let extra = rectangle.bytes.len().saturating_sub(jpeg.len());
            if rectangle.bytes.len() <= WORTH_OF_LOSSLESS * jpeg.len() && extra <= spare {
                spare -= extra;
                rectangle.replace(Kind::Pixels, 0x00, &self.deflate(&colours));
            } else {
                rectangle.replace(if level == 0 { Kind::Pixels } else { Kind::Blurred }, 0x90, &jpeg);
            }
        }
        Ok(())
    }

    fn inflate(&mut self, data: &[u8], size: usize) -> Result<Box<[u8]>, Unreadable> {
        *self.from_xvnc.get_mut() = Cursor::new(vec![0; size].into());
        self.from_xvnc.write_all(data).and_then(|()| self.from_xvnc.flush()).map_err(|_| Unreadable)?;
        let filled = std::mem::take(self.from_xvnc.get_mut());
        (filled.position() == size as u64).then(|| filled.into_inner()).ok_or(Unreadable)
    }

    fn deflate(&mut self, colours: &[u8]) -> Vec<u8> {
        self.to_viewer
            .write_all(colours)
            .and_then(|()| self.to_viewer.flush())
            .expect("memory takes any write");
        std::mem::take(self.to_viewer.get_mut())
    }
}

fn jpeg(colours: &[u8], area: Area, quality: u8) -> Result<Vec<u8>, Unreadable> {
    let mut bytes = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
    encoder.set_optimized_huffman_tables(true);
    encoder.encode(colours, area.width, area.height, jpeg_encoder::ColorType::Rgb).map_err(|_| Unreadable)?;
    Ok(bytes)
}

impl Rectangle {
    /// `control` is Tight's first byte.
    fn replace(&mut self, kind: Kind, control: u8, data: &[u8]) {
        let [low, middle, high] = [0, 7, 14].map(|shift| (data.len() >> shift).to_le_bytes()[0]);
        let length: &[u8] = match data.len() {
            ..0x80 => &[low],
            0x80..0x4000 => &[low | 0x80, middle],
            _ => &[low | 0x80, middle | 0x80, high],
        };
        (self.kind, self.bytes) =
            (kind, [&self.bytes[..RECTANGLE_HEAD], &[control], length, data].concat().into());
    }
}
