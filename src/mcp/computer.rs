//! The parameters of the `computer` tool, under the names that computer-use models know.
//! The doc comments here are what the model reads.

use std::time::Duration;

use rmcp::schemars::JsonSchema;
use serde::Deserialize;

use crate::desktop::x11::{Action, Button, Chord, Point};

const MAX_TEXT: usize = 10_000;
const MAX_PRESSES: usize = 100;
const MAX_SCROLL: u8 = 100;
const MAX_WAIT: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(crate = "rmcp::schemars", inline)]
enum Name {
    Screenshot,
    Zoom,
    LeftClick,
    RightClick,
    MiddleClick,
    DoubleClick,
    TripleClick,
    MouseMove,
    LeftClickDrag,
    Scroll,
    Key,
    Type,
    CursorPosition,
    Wait,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(crate = "rmcp::schemars", inline)]
enum Direction {
    Up,
    Down,
    Left,
    Right,
}

// An ignored `x` and `y` would make a click land wherever the pointer is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub(super) struct Computer {
    action: Name,
    /// The x and y to click, scroll or move at, or where a drag ends. Without it, clicks and scrolls
    /// happen where the pointer is.
    coordinate: Option<[f32; 2]>,
    /// The x and y where a drag begins.
    start_coordinate: Option<[f32; 2]>,
    /// For `type`, any text; a line feed in it presses Return, and a tab presses Tab.
    /// For `key`, a key or a combination, such as "Return" or "ctrl+s", or
    /// several with spaces between. For clicks and scrolls, keys to hold, such as "shift".
    text: Option<String>,
    /// For `key`, how many times to press it.
    repeat: Option<usize>,
    /// For `scroll`.
    scroll_direction: Option<Direction>,
    /// For `scroll`, the number of wheel clicks; 3 if left out.
    scroll_amount: Option<u8>,
    /// For `wait`, the seconds, up to 60; 1 if left out.
    duration: Option<f64>,
    /// For `zoom`, the left, top, right and bottom of the part to enlarge. Coordinates for other
    /// actions still refer to the whole screenshot.
    region: Option<[u16; 4]>,
}

impl Computer {
    /// The error tells the model what to correct.
    pub(super) fn into_action(self) -> Result<Action, String> {
        let text = self.text.filter(|text| !text.is_empty());
        if text.as_ref().is_some_and(|text| text.chars().count() > MAX_TEXT) {
            return Err(format!("`text` can have at most {MAX_TEXT} characters; send it in parts"));
        }
        let coordinate = self.coordinate.map(point);
        let click = |button, count| {
            let holding = text.as_deref().map_or(Ok(Chord::default()), chord)?;
            Ok::<_, String>(Action::Click { button, count, at: coordinate, holding })
        };
        Ok(match self.action {
            Name::Screenshot => Action::Screenshot,
            Name::Zoom => Action::Zoom(needs(self.region, "region")?),
            Name::LeftClick => click(Button::Left, 1)?,
            Name::RightClick => click(Button::Right, 1)?,
            Name::MiddleClick => click(Button::Middle, 1)?,
            Name::DoubleClick => click(Button::Left, 2)?,
            Name::TripleClick => click(Button::Left, 3)?,
            Name::MouseMove => Action::Move(needs(coordinate, "coordinate")?),
            Name::LeftClickDrag => {
                Action::Drag { from: self.start_coordinate.map(point), to: needs(coordinate, "coordinate")? }
            }
            Name::Scroll => {
                let wheel = match needs(self.scroll_direction, "scroll_direction")? {
                    Direction::Up => Button::WheelUp,
                    Direction::Down => Button::WheelDown,
                    Direction::Left => Button::WheelLeft,
                    Direction::Right => Button::WheelRight,
                };
                let amount = Some(self.scroll_amount.unwrap_or(3)).filter(|amount| *amount <= MAX_SCROLL);
                click(wheel, amount.ok_or(format!("`scroll_amount` can be at most {MAX_SCROLL}"))?)?
            }
            Name::Key => Action::Keys(chords(&needs(text, "text")?, self.repeat.unwrap_or(1))?),
            Name::Type => Action::Type(needs(text, "text")?),
            Name::CursorPosition => Action::CursorPosition,
            Name::Wait => {
                let duration = Duration::try_from_secs_f64(self.duration.unwrap_or(1.0))
                    .ok()
                    .filter(|wait| *wait <= MAX_WAIT);
                Action::Wait(
                    duration.ok_or(format!("`duration` must be from 0 to {} seconds", MAX_WAIT.as_secs()))?,
                )
            }
        })
    }
}

#[expect(clippy::cast_possible_truncation, reason = "it saturates, and so stays outside the screen")]
fn point(position: [f32; 2]) -> Point {
    position.map(|axis| axis.round() as i16)
}

fn needs<T>(parameter: Option<T>, name: &str) -> Result<T, String> {
    parameter.ok_or_else(|| format!("this action needs `{name}`"))
}

fn chord(text: &str) -> Result<Chord, String> {
    text.parse().map_err(|error: crate::desktop::x11::KeyError| error.to_string())
}

fn chords(text: &str, repeat: usize) -> Result<Vec<Chord>, String> {
    let joined = if text.trim().is_empty() { "space".to_owned() } else { text.replace(" + ", "+") };
    let names: Vec<_> = joined.split_whitespace().collect();
    if names.len().saturating_mul(repeat) > MAX_PRESSES {
        return Err(format!("one call can press at most {MAX_PRESSES} keys"));
    }
    names.repeat(repeat).into_iter().map(chord).collect()
}
