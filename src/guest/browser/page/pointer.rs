//! Real input for a page: the screen's own pointer and keys.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use xkeysym::Keysym;

use super::driver::{Driver, Handle};
use super::element::{Element, RETRY_DELAY, USABLE_TIMEOUT};
use super::error::{PageError, Result, unless_changed};
use crate::protocol::{Button, Chord, Point};

/// How long a page has to draw two frames.
const FRAME_TIMEOUT: Duration = Duration::from_millis(500);

/// How long it has to confirm a click or a key.
const INPUT_TIMEOUT: Duration = Duration::from_secs(5);

/// An element that still moves after this long is animated, and counts as still if it moves this little in two frames.
const SWAY_TIME: Duration = Duration::from_secs(1);
const MAX_SWAY: f64 = 2.0;

/// In CSS pixels of a viewport, or in the screen's own.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Position {
    x: f64,
    y: f64,
}

#[derive(Deserialize)]
struct Aim {
    point: Option<Position>,
    /// What lies over the element.
    cover: Option<String>,
}

#[derive(Deserialize)]
struct Viewport {
    origin: Position,
    zoom: f64,
}

impl Viewport {
    #[expect(
        clippy::cast_possible_truncation,
        reason = "it saturates, and X keeps the pointer on the screen"
    )]
    fn on_screen(&self, Position { x, y }: Position) -> Point {
        [self.origin.x + x * self.zoom, self.origin.y + y * self.zoom].map(|axis| axis.floor() as i16)
    }
}

impl Driver<'_> {
    /// Returns once the page says that the pointer is on the element, and that the element is not moving.
    pub(super) fn hover(&mut self, element: &Element) -> Result<()> {
        self.take_keyboard()?;
        let (begun, world, reference) = (Instant::now(), self.top_world()?, element.reference);
        let screen = self.action.display.size()?;
        let mut viewport: Viewport = self.run(&world, "viewport", &[screen.width.into()])?;
        let (mut blocked, mut missed) = (0, 0);
        loop {
            let fault = match self.aim(element, blocked)? {
                Aim { point: Some(point), .. } => {
                    self.move_pointer(viewport.on_screen(point))?;
                    self.run_within::<()>(&element.handle, "drawn", FRAME_TIMEOUT)?;
                    let sway = if begun.elapsed() >= SWAY_TIME { MAX_SWAY } else { 0.0 };
                    if !self
                        .aim(element, 0)?
                        .point
                        .is_some_and(|now| (now.x - point.x).hypot(now.y - point.y) <= sway)
                    {
                        PageError::failed(format!("{reference} keeps moving"))
                    } else if self.run(&element.handle, "isHovered", &[])? {
                        return Ok(());
                    } else {
                        missed += 1;
                        if missed % 4 == 2 {
                            self.measure(&world, &mut viewport, missed / 4)?;
                        }
                        PageError::failed(format!(
                            "the pointer does not reach {reference}, since a window or a bubble lies over the page; take a screenshot"
                        ))
                    }
                }
                Aim { cover, .. } => {
                    blocked += 1;
                    let cause = if cover.is_some() {
                        "is covered by another element"
                    } else {
                        "has no part on the screen"
                    };
                    PageError::Failed(
                        format!("{reference} {cause}"),
                        cover.map(|cover| format!("It is covered by: {cover}")),
                    )
                }
            };
            if begun.elapsed() >= USABLE_TIMEOUT {
                return Err(fault);
            }
            self.pause(RETRY_DELAY)?;
        }
    }

    /// Gives a point of the element in the top document's viewport.
    fn aim(&mut self, element: &Element, failures: u32) -> Result<Aim> {
        let mut aim: Aim = self.run(&element.handle, "aim", &[failures.into()])?;
        for frame in &element.frames {
            let Some(point) = aim.point else { break };
            aim = self.run(frame, "leaveFrame", &[json!(point)])?;
        }
        Ok(aim)
    }

    /// A page hears of no move that ends where the pointer is already.
    fn move_pointer(&mut self, point @ [x, y]: Point) -> Result<()> {
        if self.action.display.pointer()? == point {
            self.action.move_to([x.saturating_add(1), y])?;
        }
        self.action.move_to(point)?;
        Ok(self.action.display.await_active_window()?)
    }

    /// Finds where the viewport is from where the page sees the pointer. A side panel or an emulated device puts the estimate out.
    fn measure(&mut self, world: &Handle, viewport: &mut Viewport, attempt: u16) -> Result<()> {
        let screen = self.action.display.size()?;
        let point = [screen.width / (2 << (attempt % 4)), screen.height / (2 + attempt % 4)];
        let Some(expected) = self.fetch(world, "expectMove", &[])? else { return Ok(()) };
        self.move_pointer(point.map(u16::cast_signed))?;
        if let Some(Position { x, y }) = self.run_within(&expected, "outcome", FRAME_TIMEOUT)? {
            viewport.origin = Position {
                x: f64::from(point[0]) - x * viewport.zoom,
                y: f64::from(point[1]) - y * viewport.zoom,
            };
        }
        Ok(())
    }

    pub(super) fn click(&mut self, element: &Element, holding: &Chord) -> Result<()> {
        self.hover(element)?;
        let expected = self.fetch(&element.handle, "expectInput", &[])?;
        self.has_acted = true;
        self.action.click(Button::Left, 1, None, holding)?;
        if !self.await_input(expected, INPUT_TIMEOUT)? {
            self.report.notes.push(format!("The page has not confirmed the click on {}.", element.reference));
        }
        Ok(())
    }

    pub(super) fn press(&mut self, element: Option<&Element>, chords: &[Chord]) -> Result<()> {
        if !matches!(chords, [chord] if stays_in_page(chord)) {
            self.client.gate.expose();
        }
        let handle = match element {
            Some(element) => self.focus(element, false).map(|()| element.handle.clone())?,
            None => self.take_keyboard().and_then(|()| self.top_world())?,
        };
        let (action, Some((last, first))) = (self.action, chords.split_last()) else { return Ok(()) };
        action.press_chords(first, 1)?;
        action.display.await_active_window()?;
        self.run_within::<()>(&handle, "drawn", FRAME_TIMEOUT)?;
        // The browser keeps its own shortcuts, and a frame keeps its keys, so not every key is confirmed.
        let expected = self.fetch(&handle, "expectInput", &[])?;
        self.has_acted = true;
        action.press_chords(std::slice::from_ref(last), 1)?;
        action.display.await_active_window()?;
        self.await_input(expected, 2 * FRAME_TIMEOUT).map(drop)
    }

    /// Says whether the document has got the input.
    fn await_input(&mut self, expected: Option<Handle>, limit: Duration) -> Result<bool> {
        let Some(expected) = expected else { return Ok(false) };
        match unless_changed(self.run_within::<String>(&expected, "outcome", limit))? {
            Some(Some(complaint)) if !complaint.is_empty() => {
                let cause = "the input has arrived, but the browser has not sent the form, since a field is not valid";
                Err(PageError::Failed(cause.to_owned(), Some(complaint)))
            }
            Some(None) => Ok(self.tab.awaits_site),
            _ => Ok(true),
        }
    }
}

/// Says whether a chord can lead neither to the address bar nor to the F12 window, where code could be put in a page.
fn stays_in_page(Chord(keys): &Chord) -> bool {
    let edits = |key: &Keysym| {
        key.is_cursor_key() || [Keysym::Return, Keysym::BackSpace, Keysym::Delete].contains(key)
    };
    match &keys[..] {
        [key] => !key.is_function_key() && !key.is_modifier_key() && *key != Keysym::Menu,
        [Keysym::Shift_L, key] => edits(key),
        [Keysym::Control_L, key] => edits(key) || [Keysym::a, Keysym::c, Keysym::x, Keysym::z].contains(key),
        _ => false,
    }
}
