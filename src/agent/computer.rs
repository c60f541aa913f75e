//! The parameters of the `computer` tool, under the names that computer-use models know.
//! The doc comments here are what the model reads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::{Button, Chord, Format, KeyError, Point, Request, Text};

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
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
#[schemars(inline)]
enum Direction {
    Up,
    Down,
    Left,
    Right,
}

// An ignored `x` and `y` would make a click land wherever the pointer is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
    pub(super) fn into_request(self) -> Result<Request, String> {
        let text = self.text.filter(|text| !text.is_empty());
        let coordinate = self.coordinate.map(point);
        let click = |button, count| {
            let holding = text.as_deref().map_or(Ok(Chord::default()), chord)?;
            Ok::<_, String>(Request::Click { button, count, at: coordinate, holding })
        };
        Ok(match self.action {
            Name::Screenshot => Request::Screenshot(Format::Png),
            Name::Zoom => Request::Zoom(needs(self.region, "region")?),
            Name::LeftClick => click(Button::Left, 1)?,
            Name::RightClick => click(Button::Right, 1)?,
            Name::MiddleClick => click(Button::Middle, 1)?,
            Name::DoubleClick => click(Button::Left, 2)?,
            Name::TripleClick => click(Button::Left, 3)?,
            Name::MouseMove => Request::Move(needs(coordinate, "coordinate")?),
            Name::LeftClickDrag => {
                Request::Drag { from: self.start_coordinate.map(point), to: needs(coordinate, "coordinate")? }
            }
            Name::Scroll => {
                let wheel = match needs(self.scroll_direction, "scroll_direction")? {
                    Direction::Up => Button::WheelUp,
                    Direction::Down => Button::WheelDown,
                    Direction::Left => Button::WheelLeft,
                    Direction::Right => Button::WheelRight,
                };
                click(wheel, self.scroll_amount.unwrap_or(3))?
            }
            Name::Key => {
                Request::Keys { chords: chords(&needs(text, "text")?)?, repeat: self.repeat.unwrap_or(1) }
            }
            Name::Type => Request::Type(Text::new(needs(text, "text")?)),
            Name::CursorPosition => Request::CursorPosition,
            Name::Wait => Request::Wait { seconds: self.duration.unwrap_or(1.0) },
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
    text.parse().map_err(|error: KeyError| error.to_string())
}

fn chords(text: &str) -> Result<Vec<Chord>, String> {
    let joined = if text.trim().is_empty() { "space".to_owned() } else { text.replace(" + ", "+") };
    joined.split_whitespace().map(chord).collect()
}
