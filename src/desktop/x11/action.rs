//! What the agent can do with the pointer, the keyboard and the windows.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::keys::KeyError;
use super::typing::{TypingError, Typist};
use super::{Button, Chord, Display, Picture, Point, WindowInfo, XError};
use crate::os;

/// The pause between two strokes of one action. Programs get to keep up, and a takeover gets its
/// turn at the lease's lock.
pub(crate) const STROKE_GAP: Duration = Duration::from_millis(4);

/// Programs tell a drag from a click by the moves on the way.
const DRAG_STEPS: i32 = 12;
const DRAG_GAP: Duration = Duration::from_millis(15);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ActionError {
    /// The permit was refused.
    #[error("the call was cancelled")]
    Interrupted,
    /// It cannot be done as it was asked for.
    #[error("{0}")]
    Impossible(String),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Typing(#[from] TypingError),
    #[error(transparent)]
    X(#[from] XError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

type Result<T> = std::result::Result<T, ActionError>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Action {
    Screenshot,
    /// Left, top, right and bottom.
    Zoom([u16; 4]),
    Move(Point),
    /// Also a turn of the wheel. With no point it happens where the pointer is.
    Click {
        button: Button,
        count: u8,
        at: Option<Point>,
        holding: Chord,
    },
    Drag {
        from: Option<Point>,
        to: Point,
    },
    Keys(Vec<Chord>),
    Type(String),
    CursorPosition,
    Wait(Duration),
    ListWindows,
    FocusWindow(u32),
}

pub(crate) enum Outcome {
    Done,
    Picture(Picture),
    Position(Point),
    Windows(Vec<WindowInfo>),
}

impl Action {
    pub(crate) fn is_input(&self) -> bool {
        !matches!(
            self,
            Self::Screenshot | Self::Zoom(_) | Self::CursorPosition | Self::Wait(_) | Self::ListWindows
        )
    }
}

impl Display {
    /// Each stroke of input is sent while a value from `permit` is alive. A refusal stops the action there.
    pub(crate) fn perform<P>(&self, action: Action, permit: &dyn Fn() -> Result<P>) -> Result<Outcome> {
        Turn { display: self, permit }.perform(action)
    }
}

/// One action in progress.
struct Turn<'a, P> {
    display: &'a Display,
    permit: &'a dyn Fn() -> Result<P>,
}

impl<P> Turn<'_, P> {
    fn perform(&self, action: Action) -> Result<Outcome> {
        let display = self.display;
        match action {
            Action::Screenshot => return Ok(Outcome::Picture(display.capture()?)),
            Action::Zoom(region) => return self.zoom(region).map(Outcome::Picture),
            Action::CursorPosition => return Ok(Outcome::Position(display.pointer()?)),
            Action::ListWindows => return Ok(Outcome::Windows(display.windows()?)),
            Action::Wait(duration) => self.wait(duration)?,
            Action::FocusWindow(id) => self.focus(id)?,
            Action::Move(to) => self.move_to(to)?,
            Action::Drag { from, to } => self.drag(from, to)?,
            Action::Click { button, count, at, holding } => {
                let keys = display.keymap()?.keycodes(&holding)?;
                at.map_or(Ok(()), |at| self.move_to(at))?;
                self.stroke(|| display.press(&keys, Some((button, count))))?;
            }
            Action::Keys(chords) => {
                let keymap = display.keymap()?;
                let strokes: std::result::Result<Vec<_>, _> =
                    chords.iter().map(|chord| keymap.keycodes(chord)).collect();
                strokes?.iter().try_for_each(|keys| self.press(keys))?;
            }
            Action::Type(text) => {
                let mut typist = Typist::new(display, &text)?;
                while let Some(keys) = typist.next_stroke()? {
                    self.press(&keys)?;
                }
            }
        }
        Ok(Outcome::Done)
    }

    fn zoom(&self, region: [u16; 4]) -> Result<Picture> {
        let whole = self.display.capture()?;
        let refusal =
            || format!("{region:?} is not [left, top, right, bottom] within the {} screen", whole.size);
        Ok(whole.part(region).ok_or_else(|| ActionError::Impossible(refusal()))?.scaled_to(whole.size))
    }

    fn stroke(&self, send: impl FnOnce() -> std::result::Result<(), XError>) -> Result<()> {
        let _permit = (self.permit)()?;
        Ok(send()?)
    }

    fn press(&self, keys: &[u8]) -> Result<()> {
        self.stroke(|| self.display.press(keys, None))?;
        std::thread::sleep(STROKE_GAP);
        Ok(())
    }

    fn on_screen(&self, point @ [x, y]: Point) -> Result<Point> {
        let size = self.display.size()?;
        let fits =
            |position: i16, length: u16| u16::try_from(position).is_ok_and(|position| position < length);
        if fits(x, size.width) && fits(y, size.height) {
            return Ok(point);
        }
        Err(ActionError::Impossible(format!("{point:?} is outside the {size} screen")))
    }

    fn move_to(&self, point: Point) -> Result<()> {
        let point = self.on_screen(point)?;
        self.stroke(|| self.display.move_pointer(point))
    }

    fn drag(&self, from: Option<Point>, to: Point) -> Result<()> {
        let (from, to) = (from.map_or_else(|| self.display.pointer(), Ok)?, self.on_screen(to)?);
        self.move_to(from)?;
        self.stroke(|| self.display.set_button(Button::Left, true))?;
        let moved = (1..=DRAG_STEPS).try_for_each(|step| {
            std::thread::sleep(DRAG_GAP);
            let between = |axis: usize| {
                i32::from(from[axis]) + (i32::from(to[axis]) - i32::from(from[axis])) * step / DRAG_STEPS
            };
            self.move_to([0, 1].map(|axis| i16::try_from(between(axis)).unwrap_or(to[axis])))
        });
        // The button comes up whoever holds the lease by now.
        self.display.set_button(Button::Left, false)?;
        moved
    }

    fn focus(&self, id: u32) -> Result<()> {
        if !self.display.windows()?.iter().any(|window| window.id == id) {
            return Err(ActionError::Impossible(format!("there is no window {id}")));
        }
        self.stroke(|| self.display.request_focus(id))?;
        let refusal = || {
            ActionError::Impossible(format!("window {id} did not take the focus; it may have a dialog open"))
        };
        self.display.await_focus(id)?.then_some(()).ok_or_else(refusal)
    }

    fn wait(&self, duration: Duration) -> Result<()> {
        let deadline = Instant::now() + duration;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            (self.permit)()?;
            std::thread::sleep(left.min(Duration::from_millis(200)));
        }
        Ok(())
    }
}
