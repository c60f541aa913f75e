//! The requests that go to X: pictures, windows and the keyboard. [`super::mouse`] has the pointer's.

use std::time::{Duration, Instant};

use super::capture::Image;
use super::typing::{TypingError, Typist};
use super::{Display, XError};
use crate::hermes::Geometry;
use crate::protocol::{Chord, Format, KeyError, Picture, Reply, Request, Scale, Text, WindowInfo};

/// The pause between two strokes of one action, so that programs keep up.
const STROKE_GAP: Duration = Duration::from_millis(4);

/// How often an action that waits looks whether it is still wanted.
const CHECK_PERIOD: Duration = Duration::from_millis(50);

/// A screen has settled once it has not changed for this long. A caret blinks more slowly.
const STILL: Duration = Duration::from_millis(300);

/// A video never settles.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ActionError {
    /// The lease has changed, or the client has hung up.
    #[error("the call was cancelled")]
    Interrupted,
    #[error("the call's time was up before the action was done")]
    OutOfTime,
    #[error(
        "the call's time was up, and only the first {0} characters were typed; send the rest in another call"
    )]
    PartlyTyped(usize),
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

pub(super) type Result<T> = std::result::Result<T, ActionError>;

/// One call's use of the screen.
#[derive(Clone, Copy)]
pub(crate) struct Action<'a> {
    pub(crate) display: &'a Display,
    /// It is asked before each stroke of input, and its error stops the action there.
    pub(crate) check: &'a dyn Fn() -> Result<()>,
    /// The size that pictures have to fit. Coordinates are in their pixels.
    pub(crate) bounds: Option<Geometry>,
    /// Returns once the browser's page, if that has the focus, has dealt with the input so far.
    pub(crate) await_page: &'a dyn Fn(),
}

impl Action<'_> {
    pub(crate) fn perform(&self, request: Request) -> Result<Reply> {
        let display = self.display;
        match request {
            Request::Screenshot(format) => {
                return Ok(Reply::Picture(self.picture(display.capture()?, format)));
            }
            Request::SettledScreenshot => {
                return Ok(Reply::Picture(self.picture(self.await_stillness()?, None)));
            }
            Request::Zoom(region) => return Ok(Reply::Picture(self.picture(self.zoom(region)?, None))),
            Request::Thumbnail => return Ok(Reply::Picture(display.capture()?.thumbnail())),
            Request::CursorPosition => {
                return Ok(Reply::Position(self.scale()?.to_picture(display.pointer()?)));
            }
            Request::ListWindows => return Ok(Reply::Windows(self.windows()?)),
            Request::Ping => drop(display.size()?),
            Request::FocusWindow(id) => self.focus(id)?,
            Request::Move(to) => self.move_to(self.on_screen(to)?)?,
            Request::Drag { from, path, holding } => self.drag(from, &path, &holding)?,
            Request::SetButton { is_down, at } => self.set_button(is_down, at)?,
            Request::Click { button, count, at, holding } => {
                return Ok(self.click(button, count, at, &holding)?.map_or(Reply::Done, Reply::Delivered));
            }
            Request::Keys { chords, repeat } => self.press_chords(&chords, repeat)?,
            Request::HoldKeys { chord, seconds } => {
                return self.while_holding(&chord, || Self::wait(seconds, self.check));
            }
            Request::Type(text) => self.type_text(&text)?,
            other => return Err(ActionError::Impossible(format!("a guest cannot {}", other.redacted()))),
        }
        Ok(Reply::Done)
    }

    pub(crate) fn wait(seconds: f64, check: &dyn Fn() -> Result<()>) -> Result<Reply> {
        let (begun, length) = (Instant::now(), Duration::try_from_secs_f64(seconds).unwrap_or_default());
        while let Some(left) = length.checked_sub(begun.elapsed()) {
            std::thread::sleep(left.min(CHECK_PERIOD));
            match check() {
                Err(ActionError::OutOfTime) => return Ok(Reply::CutShort(begun.elapsed().as_secs())),
                other => other?,
            }
        }
        Ok(Reply::Done)
    }

    pub(super) fn scale(&self) -> Result<Scale> {
        Ok(Scale::new(self.display.size()?, self.bounds))
    }

    fn picture(&self, image: Image, format: Option<Format>) -> Picture {
        let image = image.shrunk_to(self.bounds);
        match (format, self.bounds) {
            (None, Some(_)) => image.encode_for_model(),
            _ => image.encode(format.unwrap_or(Format::Png)),
        }
    }

    fn await_stillness(&self) -> Result<Image> {
        (self.await_page)();
        let (begun, mut since, mut last) = (Instant::now(), Instant::now(), self.display.capture()?);
        while since.elapsed() < STILL && begun.elapsed() < SETTLE_TIMEOUT && (self.check)().is_ok() {
            std::thread::sleep(CHECK_PERIOD);
            let next = self.display.capture()?;
            if next != last {
                (since, last) = (Instant::now(), next);
            }
        }
        Ok(last)
    }

    fn zoom(&self, region: [u16; 4]) -> Result<Image> {
        let whole = self.display.capture()?;
        let scale = Scale::new(whole.size, self.bounds);
        let refusal =
            || format!("{region:?} is not [left, top, right, bottom] within the {} screen", scale.picture);
        let part =
            whole.part(scale.region_on_screen(region)).ok_or_else(|| ActionError::Impossible(refusal()))?;
        let size = part.size.fitted_to(scale.picture);
        Ok(part.scaled_to(size))
    }

    fn windows(&self) -> Result<Vec<WindowInfo>> {
        let scale = self.scale()?;
        let in_picture = |window: WindowInfo| {
            let [x, y] = scale.to_picture([window.x, window.y]);
            let [width, height] = scale.size_in_picture([window.width, window.height]);
            WindowInfo { x, y, width, height, ..window }
        };
        Ok(self.display.windows()?.into_iter().map(in_picture).collect())
    }

    pub(super) fn stroke(&self, send: impl FnOnce() -> std::result::Result<(), XError>) -> Result<()> {
        (self.check)()?;
        Ok(send()?)
    }

    fn press(&self, keys: &[u8]) -> Result<()> {
        self.stroke(|| self.display.press(keys, None))?;
        std::thread::sleep(STROKE_GAP);
        Ok(())
    }

    pub(crate) fn press_chords(&self, chords: &[Chord], repeat: usize) -> Result<()> {
        let keymap = self.display.keymap()?;
        let strokes: std::result::Result<Vec<_>, _> =
            chords.iter().map(|chord| keymap.keycodes(chord)).collect();
        strokes?
            .iter()
            .cycle()
            .take(chords.len().saturating_mul(repeat))
            .try_for_each(|keys| self.press(keys))
    }

    pub(super) fn while_holding<T>(&self, chord: &Chord, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let keys = self.display.keymap()?.keycodes(chord)?;
        self.stroke(|| self.display.set_keys(&keys, true))?;
        let outcome = work();
        // The keys come up whoever holds the lease by now.
        self.display.set_keys(&keys, false)?;
        outcome
    }

    fn type_text(&self, text: &Text) -> Result<()> {
        let (mut typist, mut typed) = (Typist::new(self.display, &text.characters().collect::<String>())?, 0);
        while let Some(keys) = typist.next_stroke()? {
            match self.press(&keys) {
                Err(ActionError::OutOfTime) => return Err(ActionError::PartlyTyped(typed)),
                other => other?,
            }
            typed += 1;
        }
        Ok(())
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
