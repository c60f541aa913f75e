//! What the agent can do with the pointer, the keyboard and the windows.

use std::time::{Duration, Instant};

use super::{Agent, Error, Result, Screen};
use crate::desktop::x11::{Button, Chord, Display, Picture, Point, Typist, WindowInfo, XError};
use crate::lease::Lease;
use crate::os::file;

/// The pause between two strokes of one action. Programs get to keep up, and a takeover gets its
/// turn at the lease's lock.
const STROKE_GAP: Duration = Duration::from_millis(4);

/// Programs tell a drag from a click by the moves on the way.
const DRAG_STEPS: i32 = 12;
const DRAG_GAP: Duration = Duration::from_millis(15);

/// How long to wait for another process's action to end.
const TURN_PATIENCE: Duration = Duration::from_mins(2);

#[derive(Debug)]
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

impl Agent {
    /// A takeover, or `is_cancelled`, stops the action between two strokes.
    pub(crate) fn perform(&self, action: Action, is_cancelled: &dyn Fn() -> bool) -> Result<Outcome> {
        let outcome = self.on_display(|display, lease| {
            Turn { screen: &self.screen, display, lease, is_cancelled }.perform(action)
        })?;
        self.screen.state.touch_activity();
        Ok(outcome)
    }
}

/// One action under one lease.
struct Turn<'a> {
    screen: &'a Screen,
    display: &'a Display,
    lease: &'a Lease,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl Turn<'_> {
    fn perform(&self, action: Action) -> Result<Outcome> {
        let display = self.display;
        match action {
            Action::Screenshot => Ok(Outcome::Picture(display.capture()?)),
            Action::Zoom(region) => {
                let whole = display.capture()?;
                let refusal = || {
                    format!("{region:?} is not [left, top, right, bottom] within the {} screen", whole.size)
                };
                Ok(Outcome::Picture(
                    whole.part(region).ok_or_else(|| Error::Impossible(refusal()))?.scaled_to(whole.size),
                ))
            }
            Action::CursorPosition => Ok(Outcome::Position(display.pointer()?)),
            Action::ListWindows => Ok(Outcome::Windows(display.windows()?)),
            Action::Wait(duration) => self.wait(duration).map(|()| Outcome::Done),
            Action::FocusWindow(id) => self.exclusively(|| self.focus(id)),
            Action::Move(to) => self.exclusively(|| self.move_to(to)),
            Action::Drag { from, to } => self.exclusively(|| self.drag(from, to)),
            Action::Click { button, count, at, holding } => self.exclusively(|| {
                let keys = display.keymap()?.keycodes(&holding)?;
                at.map_or(Ok(()), |at| self.move_to(at))?;
                self.stroke(|| display.press(&keys, Some((button, count))))
            }),
            Action::Keys(chords) => self.exclusively(|| {
                let keymap = display.keymap()?;
                let strokes: Vec<_> = chords
                    .iter()
                    .map(|chord| keymap.keycodes(chord))
                    .collect::<std::result::Result<_, _>>()?;
                strokes.iter().try_for_each(|keys| self.press(keys))
            }),
            Action::Type(text) => self.exclusively(|| {
                let mut typist = Typist::new(display, &text)?;
                while let Some(keys) = typist.next_stroke()? {
                    self.press(&keys)?;
                }
                Ok(())
            }),
        }
    }

    /// Keeps the input of two agent processes from interleaving.
    fn exclusively(&self, input: impl FnOnce() -> Result<()>) -> Result<Outcome> {
        let _turn = file::lock(&self.screen.state.input_lock(), TURN_PATIENCE)?;
        self.check(&self.screen.lease.read())?;
        input().map(|()| Outcome::Done)
    }

    /// Sends input under the lease's lock, so that none can land after a takeover has returned.
    fn stroke(&self, send: impl FnOnce() -> std::result::Result<(), XError>) -> Result<()> {
        let locked = self.screen.lease.lock()?;
        self.check(&locked.read())?;
        Ok(send()?)
    }

    fn check(&self, now: &Lease) -> Result<()> {
        if now != self.lease {
            return Err(Error::HumanHolds);
        }
        if (self.is_cancelled)() { Err(Error::Cancelled) } else { Ok(()) }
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
        Err(Error::Impossible(format!("{point:?} is outside the {size} screen")))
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
            return Err(Error::Impossible(format!("there is no window {id}")));
        }
        self.stroke(|| self.display.request_focus(id))?;
        let refusal =
            || Error::Impossible(format!("window {id} did not take the focus; it may have a dialog open"));
        self.display.await_focus(id)?.then_some(()).ok_or_else(refusal)
    }

    fn wait(&self, duration: Duration) -> Result<()> {
        let deadline = Instant::now() + duration;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            self.check(&self.screen.lease.read())?;
            self.screen.state.touch_activity();
            std::thread::sleep(left.min(Duration::from_millis(200)));
        }
        Ok(())
    }
}
