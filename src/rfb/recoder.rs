//! Fits an update to a slow link.
//!
//! Xvnc's JPEG takes several times the bytes of lossless coding for text, and its lossless coding ten times those of JPEG for
//! a photo. So on a slow link it is asked for no JPEG, and what does not fit is coded again here: text in fewer colours, and
//! photos as JPEGs.

use std::io::{Cursor, Write as _};

use flate2::Compression;
use flate2::write::{ZlibDecoder, ZlibEncoder};

use super::palette::{self, Colour};
use super::updates::{Area, Kind, MAX_UPDATE, RECTANGLE_HEAD, Rectangle, Unreadable, Update};

/// The first counts as sharp.
const QUALITIES: [u8; 5] = [85, 55, 30, 15, 8];

/// Lossless coding needs no second pass, so where there is room it is kept at up to this multiple of a JPEG's size.
const WORTH_OF_LOSSLESS: usize = 2;

/// Xvnc's own limit for a rectangle.
const MAX_PIXELS: usize = 1 << 16;

/// In a smaller rectangle, a palette of ours would take more bytes than it saves.
const MIN_TEXT_BYTES: usize = 1000;

/// Tight's first byte for each of our codings. Those with zlib use its first stream.
const PLAIN: u8 = 0x00;
const FILTERED: u8 = 0x40;
const JPEG: u8 = 0x90;

const PALETTE_FILTER: u8 = 1;

type Inflater = ZlibDecoder<Cursor<Box<[u8]>>>;

/// The recoder is the far end of Xvnc's zlib streams for many colours and for palettes, and the near end of the viewer's first.
pub(crate) struct Recoder {
    many_colours: Inflater,
    palettes: Inflater,
    /// Only a slow link needs it.
    to_viewer: Option<ZlibEncoder<Vec<u8>>>,
    /// The viewer has missed a part of Xvnc's stream for palettes, and so can read no more of it.
    has_diverted_palettes: bool,
    /// The index in [`QUALITIES`] of the last large picture.
    level: usize,
}

impl Default for Recoder {
    fn default() -> Self {
        Self {
            many_colours: ZlibDecoder::new(Cursor::default()),
            palettes: ZlibDecoder::new(Cursor::default()),
            to_viewer: None,
            has_diverted_palettes: false,
            level: 0,
        }
    }
}

impl Update {
    pub(crate) fn needs_recoding(&self) -> bool {
        self.0.iter().any(|rectangle| matches!(rectangle.kind, Kind::ManyColours(_) | Kind::Palette(_)))
    }
}

/// A rectangle that has been inflated.
struct Part<'a> {
    rectangle: &'a mut Rectangle,
    /// Empty if `data` has colours, and not indices.
    palette: Vec<Colour>,
    data: Box<[u8]>,
    coding: Coding,
}

#[derive(PartialEq, Eq)]
enum Coding {
    Lossless,
    FewerColours,
    Jpeg(Kind, Vec<u8>),
}

impl Recoder {
    /// Picks the best quality that keeps the update within `budget` bytes. One with no more pixels than that is always sharp.
    pub(crate) fn recode(
        &mut self,
        Update(rectangles): &mut Update,
        budget: usize,
    ) -> Result<(), Unreadable> {
        let is_too_big = rectangles.iter().map(|rectangle| rectangle.bytes.len()).sum::<usize>() > budget;
        let (mut parts, mut pixels, mut room) = (Vec::new(), 0, budget);
        for rectangle in rectangles {
            let (Kind::ManyColours(start) | Kind::Palette(start)) = rectangle.kind else {
                room = room.saturating_sub(rectangle.bytes.len());
                continue;
            };
            pixels += rectangle.area.pixels();
            if rectangle.area.pixels() > MAX_PIXELS || 3 * pixels > MAX_UPDATE {
                return Err(Unreadable);
            }
            parts.push(self.inflate(rectangle, start)?);
        }
        if is_too_big {
            let (is_large, mut photos) = (pixels > budget, Vec::new());
            for part in &mut parts {
                let size = part.rectangle.bytes.len();
                // Without loss, a photo takes more than half a byte for a pixel.
                let pixels = part.rectangle.area.pixels();
                if part.palette.is_empty() && 2 * size > pixels {
                    photos.push(part);
                } else if is_large && size.min(pixels) >= MIN_TEXT_BYTES {
                    (part.coding, room) = (Coding::FewerColours, room.saturating_sub(size / 2));
                } else {
                    room = room.saturating_sub(size);
                }
            }
            self.fit_photos(photos, is_large.then_some(room))?;
        }
        for part in parts {
            self.write(part);
        }
        Ok(())
    }

    fn inflate<'a>(&mut self, rectangle: &'a mut Rectangle, start: usize) -> Result<Part<'a>, Unreadable> {
        let (pixels, body) = (rectangle.area.pixels(), &rectangle.bytes[RECTANGLE_HEAD..]);
        let (stream, size, palette) = match rectangle.kind {
            Kind::Palette(_) => (&mut self.palettes, pixels, &body[3..].as_chunks().0[..=body[2].into()]),
            _ => (&mut self.many_colours, 3 * pixels, &[][..]),
        };
        *stream.get_mut() = Cursor::new(vec![0; size].into());
        stream.write_all(&rectangle.bytes[start..]).and_then(|()| stream.flush()).map_err(|_| Unreadable)?;
        let filled = std::mem::take(stream.get_mut());
        if filled.position() != size as u64 {
            return Err(Unreadable);
        }
        Ok(Part { palette: palette.to_vec(), rectangle, data: filled.into_inner(), coding: Coding::Lossless })
    }

    /// With no `room` given, they have to be sharp.
    fn fit_photos(&mut self, photos: Vec<&mut Part<'_>>, room: Option<usize>) -> Result<(), Unreadable> {
        let mut level = room.map_or(0, |_| self.level.saturating_sub(1));
        let (jpegs, mut spare) = loop {
            let coded = photos.iter().map(|photo| jpeg(&photo.data, photo.rectangle.area, QUALITIES[level]));
            let jpegs = coded.collect::<Result<Vec<_>, _>>()?;
            let spare = room.unwrap_or(usize::MAX).checked_sub(jpegs.iter().map(Vec::len).sum());
            if spare.is_some() || level + 1 == QUALITIES.len() {
                break (jpegs, spare.unwrap_or(0));
            }
            level += 1;
        };
        if room.is_some() {
            self.level = level;
        }
        for (photo, jpeg) in photos.into_iter().zip(jpegs) {
            let size = photo.rectangle.bytes.len();
            match spare.checked_sub(size.saturating_sub(jpeg.len())) {
                Some(left) if size <= WORTH_OF_LOSSLESS * jpeg.len() => spare = left,
                _ => photo.coding = Coding::Jpeg(if level == 0 { Kind::Pixels } else { Kind::Blurred }, jpeg),
            }
        }
        Ok(())
    }

    fn write(&mut self, Part { rectangle, palette, data, coding }: Part<'_>) {
        self.has_diverted_palettes |= !palette.is_empty() && coding != Coding::Lossless;
        match coding {
            Coding::Jpeg(kind, jpeg) => rectangle.replace(kind, &[JPEG], &jpeg),
            Coding::FewerColours => {
                let (palette, indices) = if palette.is_empty() {
                    palette::reduce(data.as_chunks().0)
                } else {
                    let colour = |index: &u8| palette.get(usize::from(*index)).copied().unwrap_or_default();
                    palette::reduce(&data.iter().map(colour).collect::<Vec<_>>())
                };
                rectangle.replace(Kind::Blurred, &head_for(&palette), &self.deflate(&indices));
            }
            Coding::Lossless if palette.is_empty() => {
                rectangle.replace(Kind::Pixels, &[PLAIN], &self.deflate(&data));
            }
            Coding::Lossless if self.has_diverted_palettes => {
                rectangle.replace(Kind::Pixels, &head_for(&palette), &self.deflate(&data));
            }
            Coding::Lossless => {}
        }
    }

    fn deflate(&mut self, data: &[u8]) -> Vec<u8> {
        let stream =
            self.to_viewer.get_or_insert_with(|| ZlibEncoder::new(Vec::new(), Compression::default()));
        stream.write_all(data).and_then(|()| stream.flush()).expect("memory takes any write");
        std::mem::take(stream.get_mut())
    }
}

fn head_for(palette: &[Colour]) -> Vec<u8> {
    [&[FILTERED, PALETTE_FILTER, (palette.len() - 1).to_le_bytes()[0]], palette.as_flattened()].concat()
}

fn jpeg(colours: &[u8], area: Area, quality: u8) -> Result<Vec<u8>, Unreadable> {
    let mut bytes = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, quality);
    encoder.set_optimized_huffman_tables(true);
    encoder.encode(colours, area.width, area.height, jpeg_encoder::ColorType::Rgb).map_err(|_| Unreadable)?;
    Ok(bytes)
}

impl Rectangle {
    /// `head` is what Tight has before the length of the data.
    fn replace(&mut self, kind: Kind, head: &[u8], data: &[u8]) {
        let [low, middle, high] = [0, 7, 14].map(|shift| (data.len() >> shift).to_le_bytes()[0]);
        let length: &[u8] = match data.len() {
            ..0x80 => &[low],
            0x80..0x4000 => &[low | 0x80, middle],
            _ => &[low | 0x80, middle | 0x80, high],
        };
        (self.kind, self.bytes) = (kind, [&self.bytes[..RECTANGLE_HEAD], head, length, data].concat().into());
    }
}
