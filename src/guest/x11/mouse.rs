//! The pointer's actions.

use std::time::Duration;

use super::action::{Action, ActionError, Result};
use crate::protocol::{Button, Chord, Point, Recipient};

/// Programs tell a drag from a click by the moves on the way.
const DRAG_MOVES: usize = 12;
const DRAG_GAP: Duration = Duration::from_millis(15);

/// A drag begins this many pixels from the press, which is past every toolkit's threshold.
const DRAG_THRESHOLD: i16 = 10;

impl Action<'_> {
    pub(super) fn on_screen(&self, point: Point) -> Result<Point> {
        let scale = self.scale()?;
        let refusal =
            || ActionError::Impossible(format!("{point:?} is outside the {} screen", scale.picture));
        scale.to_screen(point).ok_or_else(refusal)
    }

    /// The point is in the screen's own pixels.
    pub(crate) fn move_to(&self, point: Point) -> Result<()> {
        self.stroke(|| self.display.move_pointer(point))
    }

    /// Gives whatever has kept the click from the window under the pointer.
    pub(crate) fn click(
        &self,
        button: Button,
        count: u8,
        at: Option<Point>,
        holding: &Chord,
    ) -> Result<Option<Recipient>> {
        let (display, keys) = (self.display, self.display.keymap()?.keycodes(holding)?);
        at.map_or(Ok(()), |at| self.move_to(self.on_screen(at)?))?;
        let (obstacle, active) = (display.obstacle_to_click()?, display.active_window()?);
        self.stroke(|| display.press(&keys, Some((button, count))))?;
        display.await_pointer()?;
        let has_focus_moved = display.active_window()? != active;
        if has_focus_moved {
            display.await_active_window()?;
        }
        Ok(obstacle.filter(|obstacle| matches!(obstacle, Recipient::Menu) || !has_focus_moved))
    }

    pub(super) fn set_button(&self, is_down: bool, at: Option<Point>) -> Result<()> {
        at.map_or(Ok(()), |at| self.move_to(self.on_screen(at)?))?;
        if !is_down {
            if !self.display.is_button_down()? {
                return Err(ActionError::Impossible("the button is not down".to_owned()));
            }
            self.dwell(self.display.pointer()?)?;
        }
        self.stroke(|| self.display.set_button(Button::Left, is_down))
    }

    pub(super) fn drag(&self, from: Option<Point>, path: &[Point], holding: &Chord) -> Result<()> {
        let from = from.map_or_else(|| Ok(self.display.pointer()?), |from| self.on_screen(from))?;
        let path = path.iter().map(|point| self.on_screen(*point)).collect::<Result<Vec<_>>>()?;
        self.move_to(from)?;
        self.while_holding(holding, || {
            self.stroke(|| self.display.set_button(Button::Left, true))?;
            let moved = self.follow(from, &path);
            // The button comes up whoever holds the lease by now.
            self.display.set_button(Button::Left, false)?;
            self.display.await_pointer()?;
            moved
        })
    }

    fn follow(&self, mut from: Point, path: &[Point]) -> Result<()> {
        self.catch_up()?;
        if let Some(next) = path.first() {
            let distance = (0..2).map(|axis| (next[axis] - from[axis]).abs()).max().unwrap_or(0);
            self.move_to(between(from, *next, DRAG_THRESHOLD.min(distance).into(), distance.max(1).into()))?;
            self.catch_up()?;
        }
        let moves = i32::try_from(DRAG_MOVES.div_ceil(path.len().max(1))).expect("it is small");
        for &to in path {
            for step in 1..=moves {
                std::thread::sleep(DRAG_GAP);
                self.move_to(between(from, to, step, moves))?;
            }
            from = to;
        }
        self.dwell(from)
    }

    /// A drop zone accepts a drop only once it has answered a move within it, which is not the one that enters it.
    fn dwell(&self, point @ [x, y]: Point) -> Result<()> {
        for point in [[(x - 1).abs(), y], point, [(x - 1).abs(), y], point] {
            self.move_to(point)?;
            self.catch_up()?;
        }
        Ok(())
    }

    fn catch_up(&self) -> Result<()> {
        self.display.await_active_window()?;
        (self.await_page)();
        Ok(())
    }
}

fn between(from: Point, to: Point, part: i32, whole: i32) -> Point {
    [0, 1].map(|axis| {
        let way = (i32::from(to[axis]) - i32::from(from[axis])) * part / whole;
        i16::try_from(i32::from(from[axis]) + way).unwrap_or(to[axis])
    })
}
