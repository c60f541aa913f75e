//! Pictures of a screen.

use std::fs::File;
use std::os::unix::fs::FileExt as _;

use fast_image_resize::images::TypedImage;
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use x11rb::connection::Connection as _;
use x11rb::protocol::shm::ConnectionExt as _;
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat, ImageOrder};

use super::{Display, XError};
use crate::hermes::Geometry;
use crate::protocol::{Format, Picture, Scale};

const BYTES_PER_PIXEL: usize = 4;

/// The screen is copied through two small bands of shared memory by turns, since faulting in fresh pages for
/// all of it costs more than the copy.
const BAND_ROWS: u16 = 32;

const THUMBNAIL_BOUNDS: Geometry = Geometry { width: 960, height: 600 };
const THUMBNAIL_QUALITY: u8 = 72;
const JPEG_QUALITY: u8 = 90;

/// Under 1 MB as Base64, which is where some clients draw the line.
const MAX_BYTES_FOR_MODEL: usize = 740_000;

#[derive(PartialEq, Eq)]
pub(crate) struct Image {
    /// Neither side is zero.
    pub(crate) size: Geometry,
    /// Blue, green, red and an unused byte for each pixel of `size`, row by row.
    pixels: Vec<u8>,
}

impl Display {
    /// The size now, which the holder may have changed since the start.
    pub(crate) fn size(&self) -> Result<Geometry, XError> {
        let root = self.x.get_geometry(self.root)?.reply()?;
        Ok(Geometry { width: root.width, height: root.height })
    }

    pub(crate) fn capture(&self) -> Result<Image, XError> {
        let size = self.size()?;
        let pixels = match self.pixels_through_memory(size) {
            Some(pixels) => pixels,
            None => {
                self.x
                    .get_image(ImageFormat::Z_PIXMAP, self.root, 0, 0, size.width, size.height, !0)?
                    .reply()?
                    .data
            }
        };
        let expected = usize::from(size.width) * usize::from(size.height) * BYTES_PER_PIXEL;
        if pixels.len() != expected || self.x.setup().image_byte_order != ImageOrder::LSB_FIRST {
            return Err(XError::Lacks("24-bit little-endian pixels"));
        }
        Ok(Image { size, pixels })
    }

    /// Takes a third of the time of the socket. `None` where the server cannot share memory, as with no `/dev/shm`.
    fn pixels_through_memory(&self, Geometry { width, height }: Geometry) -> Option<Vec<u8>> {
        let (segment, row) = (self.x.generate_id().ok()?, usize::from(width) * BYTES_PER_PIXEL);
        let band = u32::try_from(row * usize::from(BAND_ROWS)).ok()?;
        let shared =
            File::from(self.x.shm_create_segment(segment, 2 * band, false).ok()?.reply().ok()?.shm_fd);
        let ask = |(top, offset): (u16, u32)| {
            let (rows, format) = (BAND_ROWS.min(height - top), ImageFormat::Z_PIXMAP.into());
            (
                self.x.shm_get_image(
                    self.root,
                    0,
                    top.cast_signed(),
                    width,
                    rows,
                    !0,
                    format,
                    segment,
                    offset,
                ),
                offset,
            )
        };
        let mut requests =
            (0..height).step_by(BAND_ROWS.into()).zip([0, band].into_iter().cycle()).map(ask).peekable();
        let mut pixels = vec![0; row * usize::from(height)];
        for part in pixels.chunks_mut(band as usize) {
            let (request, offset) = requests.next()?;
            // The server fills the other band while this one is read.
            requests.peek();
            let copied = request.ok()?.reply().ok()?;
            shared.read_exact_at(part, offset.into()).ok().filter(|()| copied.size as usize == part.len())?;
        }
        self.x.shm_detach(segment).ok().map(|_| pixels)
    }
}

impl Image {
    pub(crate) fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    pub(super) fn encode(&self, format: Format) -> Picture {
        let bytes = match format {
            Format::Png => self.png(),
            Format::Jpeg => self.jpeg(JPEG_QUALITY),
        };
        Picture { format, size: self.size, bytes }
    }

    /// A JPEG of the size and quality in Hermes's contract.
    pub(crate) fn thumbnail(self) -> Picture {
        let small = self.shrunk_to(Some(THUMBNAIL_BOUNDS));
        Picture { format: Format::Jpeg, size: small.size, bytes: small.jpeg(THUMBNAIL_QUALITY) }
    }

    /// A PNG if that is small enough, as it is for text, and else the best JPEG that is.
    pub(super) fn encode_for_model(&self) -> Picture {
        let mut picture = self.encode(Format::Png);
        for quality in [85, 70, 50, 25, 5] {
            if picture.bytes.len() > MAX_BYTES_FOR_MODEL {
                picture = Picture { format: Format::Jpeg, size: self.size, bytes: self.jpeg(quality) };
            }
        }
        picture
    }

    pub(super) fn shrunk_to(self, bounds: Option<Geometry>) -> Self {
        let size = Scale::new(self.size, bounds).picture;
        if size == self.size { self } else { self.scaled_to(size) }
    }

    pub(super) fn scaled_to(mut self, size: Geometry) -> Self {
        let mut pixels = vec![0; usize::from(size.width) * usize::from(size.height) * BYTES_PER_PIXEL];
        // With one type for both, the resizer's code is built once.
        let [source, mut target] =
            [(self.size, &mut self.pixels), (size, &mut pixels)].map(|(size, pixels)| {
                TypedImage::<U8x4>::from_buffer(size.width.into(), size.height.into(), pixels)
                    .expect("`pixels` covers `size`")
            });
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear)).use_alpha(false);
        Resizer::new().resize_typed(&source, &mut target, &options).expect("nothing is cropped");
        Self { size, pixels }
    }

    /// The part between two corners, of which the second is excluded. `None` unless they lie in order
    /// within the picture.
    pub(crate) fn part(&self, [left, top, right, bottom]: [u16; 4]) -> Option<Self> {
        if !(left < right && right <= self.size.width && top < bottom && bottom <= self.size.height) {
            return None;
        }
        let size = Geometry { width: right - left, height: bottom - top };
        let rows = self
            .pixels
            .chunks(usize::from(self.size.width) * BYTES_PER_PIXEL)
            .skip(top.into())
            .take(size.height.into());
        let columns = usize::from(left) * BYTES_PER_PIXEL..usize::from(right) * BYTES_PER_PIXEL;
        Some(Self { size, pixels: rows.map(|row| &row[columns.clone()]).collect::<Vec<_>>().concat() })
    }

    fn png(&self) -> Vec<u8> {
        let (pixels, _) = self.pixels.as_chunks::<BYTES_PER_PIXEL>();
        let colours: Vec<_> = pixels.iter().map(|&[blue, green, red, _]| [red, green, blue]).collect();
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size.width.into(), self.size.height.into());
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let written =
            encoder.write_header().and_then(|mut writer| writer.write_image_data(colours.as_flattened()));
        written.expect("`pixels` covers `size`, and memory takes any write");
        bytes
    }

    fn jpeg(&self, quality: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        jpeg_encoder::Encoder::new(&mut bytes, quality)
            .encode(&self.pixels, self.size.width, self.size.height, jpeg_encoder::ColorType::Bgra)
            .expect("`pixels` covers `size`, and memory takes any write");
        bytes
    }
}
