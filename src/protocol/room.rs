//! The room that a person's device has for the screen, and where a page's fields are.

use serde::{Deserialize, Serialize};

use crate::hermes::Geometry;

/// Chromium's window goes no narrower.
const MIN_WIDTH: u16 = 500;
const MIN_HEIGHT: u16 = 200;

/// In the device's CSS pixels.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Room {
    width: u16,
    height: u16,
}

impl Room {
    pub(super) const ACCEPTED: &str = "a room has to be from 200 to 5120 wide, and from 100 to 2880 high";

    pub(super) fn is_accepted(self) -> bool {
        (200..=5120).contains(&self.width) && (100..=2880).contains(&self.height)
    }

    /// How much pages have to be enlarged on the screen, so that the device shows them at their own size.
    pub(crate) fn zoom(self) -> f64 {
        f64::from(self.width.max(MIN_WIDTH)) / f64::from(self.width)
    }

    pub(crate) fn screen(self) -> Geometry {
        let width = self.width.max(MIN_WIDTH);
        let height = u32::from(self.height) * u32::from(width) / u32::from(self.width);
        Geometry { width, height: u16::try_from(height).unwrap_or(Geometry::MAX_SIDE).max(MIN_HEIGHT) }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Area {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) width: f64,
    pub(crate) height: f64,
}

impl Area {
    pub(crate) fn within(self, outer: Self) -> Option<Self> {
        let (x, y) = (self.x.max(outer.x), self.y.max(outer.y));
        let width = (self.x + self.width).min(outer.x + outer.width) - x;
        let height = (self.y + self.height).min(outer.y + outer.height) - y;
        (width > 0.0 && height > 0.0).then_some(Self { x, y, width, height })
    }
}

/// A place where a tap begins typing. It has nothing of what is typed there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    #[serde(flatten)]
    pub(crate) area: Area,
    pub(crate) kind: FieldKind,
    pub(crate) mode: InputMode,
    pub(crate) has_focus: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FieldKind {
    Text,
    Username,
    Password,
    Code,
    Card,
}

/// As in HTML's `inputmode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputMode {
    Text,
    Email,
    Tel,
    Url,
    Search,
    Numeric,
    Decimal,
}
