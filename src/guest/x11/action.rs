//! The requests that go to X: pictures, windows, the pointer and the keyboard.

use std::time::Duration;

use super::capture::Image;
use super::typing::{TypingError, Typist};
use super::{Display, XError};
use crate::protocol::{Button, Format, KeyError, Point, Reply, Request};

/// The pause between two strokes of one action, so that programs keep up.
const STROKE_GAP: Duration = Duration::from_millis(4);

/// Programs tell a drag from a click by the moves on the way.
const DRAG_STEPS: i32 = 12;
const DRAG_GAP: Duration = Duration::from_millis(15);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ActionError {
    /// The lease has changed, or the client has hung up.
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
}

type Result<T> = std::result::Result<T, ActionError>;

impl Display {
    /// `check` is asked before each stroke of input, and its error stops the action there.
    pub(crate) fn perform(&self, request: Request, check: &dyn Fn() -> Result<()>) -> Result<Reply> {
        Action { display: self, check }.perform(request)
    }
}

/// One action in progress.
struct Action<'a> {
    display: &'a Display,
    check: &'a dyn Fn() -> Result<()>,
}

impl Action<'_> {
    fn perform(&self, request: Request) -> Result<Reply> {
        let display = self.display;
        match request {
            Request::Screenshot(format) => return Ok(Reply::Picture(display.capture()?.encode(format))),
            Request::Zoom(region) => return Ok(Reply::Picture(self.zoom(region)?.encode(Format::Png))),
            Request::Thumbnail => return Ok(Reply::Picture(display.capture()?.thumbnail())),
            Request::CursorPosition => return Ok(Reply::Position(display.pointer()?)),
            Request::ListWindows => return Ok(Reply::Windows(display.windows()?)),
            Request::Ping => drop(display.size()?),
            Request::FocusWindow(id) => self.focus(id)?,
            Request::Move(to) => self.move_to(to)?,
            Request::Drag { from, to } => self.drag(from, to)?,
            Request::Click { button, count, at, holding } => {
                let keys = display.keymap()?.keycodes(&holding)?;
                at.map_or(Ok(()), |at| self.move_to(at))?;
                self.stroke(|| display.press(&keys, Some((button, count))))?;
            }
            Request::Keys { chords, repeat } => {
                let keymap = display.keymap()?;
                let strokes: std::result::Result<Vec<_>, _> =
                    chords.iter().map(|chord| keymap.keycodes(chord)).collect();
                let count = chords.len().saturating_mul(repeat);
                strokes?.iter().cycle().take(count).try_for_each(|keys| self.press(keys))?;
            }
            Request::Type(text) => {
                let mut typist = Typist::new(display, &text.characters().collect::<String>())?;
                while let Some(keys) = typist.next_stroke()? {
                    self.press(&keys)?;
                }
            }
            other => return Err(ActionError::Impossible(format!("a guest cannot {}", other.redacted()))),
        }
        Ok(Reply::Done)
    }

    fn zoom(&self, region: [u16; 4]) -> Result<Image> {
        let whole = self.display.capture()?;
        let refusal =
            || format!("{region:?} is not [left, top, right, bottom] within the {} screen", whole.size);
        Ok(whole.part(region).ok_or_else(|| ActionError::Impossible(refusal()))?.scaled_to(whole.size))
    }

    fn stroke(&self, send: impl FnOnce() -> std::result::Result<(), XError>) -> Result<()> {
        (self.check)()?;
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
}
