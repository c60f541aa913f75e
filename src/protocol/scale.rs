//! Between the pixels of a screen and those of its picture.

use super::Point;
use crate::hermes::Geometry;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale {
    pub(crate) screen: Geometry,
    /// It has the screen's shape, and is no larger.
    pub(crate) picture: Geometry,
}

impl Scale {
    pub(crate) fn new(screen: Geometry, bounds: Option<Geometry>) -> Self {
        let too_small = bounds.filter(|bounds| bounds.width < screen.width || bounds.height < screen.height);
        Self { screen, picture: too_small.map_or(screen, |bounds| screen.fitted_to(bounds)) }
    }

    /// `None` for a point outside the picture.
    pub(crate) fn to_screen(self, point @ [x, y]: Point) -> Option<Point> {
        let fits = |position: i16, length| u16::try_from(position).is_ok_and(|position| position < length);
        (fits(x, self.picture.width) && fits(y, self.picture.height))
            .then(|| convert(point, self.picture, self.screen))
    }

    pub(crate) fn to_picture(self, point: Point) -> Point {
        convert(point, self.screen, self.picture)
    }

    pub(crate) fn size_in_picture(self, size: [u16; 2]) -> [u16; 2] {
        stretch(size, self.screen, self.picture)
    }

    pub(crate) fn region_on_screen(self, [left, top, right, bottom]: [u16; 4]) -> [u16; 4] {
        let [[left, top], [right, bottom]] =
            [[left, top], [right, bottom]].map(|corner| stretch(corner, self.picture, self.screen));
        [left, top, right, bottom]
    }
}

/// Gives the pixel in which the centre of another lies.
fn convert([x, y]: Point, from: Geometry, to: Geometry) -> Point {
    [(x, from.width, to.width), (y, from.height, to.height)].map(|(position, from, to)| {
        let converted = ((2 * i64::from(position) + 1) * i64::from(to)).div_euclid(2 * i64::from(from));
        i16::try_from(converted).unwrap_or(i16::MAX)
    })
}

fn stretch([width, height]: [u16; 2], from: Geometry, to: Geometry) -> [u16; 2] {
    [(width, from.width, to.width), (height, from.height, to.height)].map(|(length, from, to)| {
        u16::try_from((u32::from(length) * u32::from(to)).div_ceil(from.into())).unwrap_or(u16::MAX)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pixel_of_a_picture_is_on_the_screen_and_comes_back_as_itself() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [screen, bounds] =
                [(); 2].map(|()| Geometry { width: random.u16(200..=8192), height: random.u16(200..=8192) });
            let scale = Scale::new(screen, Some(bounds));
            let Geometry { width, height } = scale.picture;
            assert!(width <= bounds.width.min(screen.width) && height <= bounds.height.min(screen.height));
            for point in [[0, 0], [width - 1, height - 1], [random.u16(..width), random.u16(..height)]] {
                let point = point.map(u16::cast_signed);
                let on_screen = scale.to_screen(point).unwrap();
                assert!(Scale::new(screen, None).to_screen(on_screen).is_some(), "{scale:?} {point:?}");
                assert_eq!(scale.to_picture(on_screen), point, "{scale:?}");
            }
            assert_eq!(scale.to_screen([width.cast_signed(), 0]), None);
            assert_eq!(scale.region_on_screen([0, 0, width, height]), [0, 0, screen.width, screen.height]);
        }
    }
}
