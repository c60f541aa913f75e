//! The size of a screen.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Geometry {
    pub(crate) width: u16,
    pub(crate) height: u16,
}

impl Geometry {
    pub(crate) const ACCEPTED: &str = "WIDTHxHEIGHT, such as 1440x900, with each side from 200 to 8192";
    pub(crate) const MAX_SIDE: u16 = 8192;
    const SIDE: RangeInclusive<u16> = 200..=Self::MAX_SIDE;

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (width, height) = text.split_once(['x', 'X', '×', '*'])?;
        let side = |text: &str| text.trim().parse().ok().filter(|side| Self::SIDE.contains(side));
        Some(Self { width: side(width)?, height: side(height)? })
    }

    /// The largest size of the same shape that fits within `bounds`.
    pub(crate) fn fitted_to(self, bounds: Self) -> Self {
        let fit = |length: u16, bound: u16, (to, from): (u16, u16)| {
            let scaled = u32::from(length) * u32::from(to) / u32::from(from);
            u16::try_from(scaled).unwrap_or(bound).clamp(1, bound)
        };
        Self {
            width: fit(self.width, bounds.width, (bounds.height, self.height)),
            height: fit(self.height, bounds.height, (bounds.width, self.width)),
        }
    }
}

impl Default for Geometry {
    fn default() -> Self {
        Self { width: 1440, height: 900 }
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}
