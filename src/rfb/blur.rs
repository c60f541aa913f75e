//! The parts of a viewer's picture that have been sent in low quality.

use std::collections::BTreeSet;

use super::updates::Area;

const TILE: u16 = 64;

/// The row and the column of each tile.
#[derive(Default)]
pub(super) struct Blur(BTreeSet<(u16, u16)>);

impl Blur {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, area: Area, screen: Area) {
        let tiles = |start: u16, length: u16, limit: u16| {
            start.min(limit) / TILE..start.saturating_add(length).min(limit).div_ceil(TILE)
        };
        for row in tiles(area.y, area.height, screen.height) {
            self.0.extend(tiles(area.x, area.width, screen.width).map(|column| (row, column)));
        }
    }

    /// Takes out the first run of tiles, up to this many pixels.
    pub(super) fn take(&mut self, pixels: usize, screen: Area) -> Option<Area> {
        let (row, first) = self.0.pop_first()?;
        let mut count = 1;
        while usize::from(count + 1) * usize::from(TILE * TILE) <= pixels
            && self.0.remove(&(row, first + count))
        {
            count += 1;
        }
        let (x, y) = (first * TILE, row * TILE);
        let width = count.saturating_mul(TILE).min(screen.width - x);
        Some(Area { x, y, width, height: TILE.min(screen.height - y) })
    }
}
