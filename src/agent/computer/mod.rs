//! The parameters of the `computer` tool, under the names that computer-use models know.
//! The doc comments on parameters are what the model reads.

mod dialects;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::chords::{chord, chords};
use super::schema;
use crate::protocol::{Button, Chord, Point, Request, Text};
use crate::screen::Error;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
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
    LeftMouseDown,
    LeftMouseUp,
    Scroll,
    Key,
    HoldKey,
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

// A parameter that was ignored could make a click land elsewhere.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Computer {
    action: Name,
    /// The x and y to click, scroll or move at, or where a drag ends. Without it, the pointer stays where it is.
    coordinate: Option<[f32; 2]>,
    /// The x and y where a drag begins.
    start_coordinate: Option<[f32; 2]>,
    /// For `type`, any text; a line feed presses Return. For `key` and `hold_key`, such as "Return" or "ctrl+s"; `key`
    /// takes several with spaces between. For clicks, drags and scrolls, keys to hold, such as "shift".
    text: Option<String>,
    /// For `key`, how many times to press it.
    repeat: Option<usize>,
    scroll_direction: Option<Direction>,
    /// Wheel clicks; 3 if left out.
    scroll_amount: Option<u8>,
    /// For `wait` and `hold_key`, the seconds, up to 60.
    duration: Option<f64>,
    /// For `zoom`, the left, top, right and bottom of the part to see in full detail. Other actions still take
    /// coordinates of the whole screenshot.
    region: Option<[f32; 4]>,
    /// Return a screenshot too, once the screen has settled.
    #[serde(default)]
    screenshot: bool,
    /// The points that a drag passes on its way.
    #[serde(default)]
    #[schemars(skip)]
    via: Vec<[f32; 2]>,
}

impl Computer {
    /// Gives the request, and whether a screenshot is to follow it.
    pub(super) fn read(mut arguments: Map<String, Value>) -> crate::screen::Result<(Request, bool)> {
        dialects::translate(&mut arguments).map_err(Error::Impossible)?;
        let mut computer: Self = schema::read(arguments)?;
        computer.text.take_if(|text| text.is_empty());
        let wants_picture = computer.screenshot && !matches!(computer.action, Name::Screenshot | Name::Zoom);
        computer
            .check_unused()
            .and_then(|()| computer.into_request())
            .map(|request| (request, wants_picture))
            .map_err(Error::Impossible)
    }

    /// Refuses a parameter that would change what input does, if the action took it. Some models fill every parameter
    /// with a zero.
    fn check_unused(&self) -> Result<(), String> {
        let is_given =
            |point: Option<[f32; 2]>| point.is_some_and(|point| point.iter().any(|axis| *axis != 0.0));
        Err(match self.action {
            Name::Screenshot | Name::Zoom | Name::CursorPosition | Name::Wait => return Ok(()),
            Name::Type | Name::Key | Name::HoldKey if is_given(self.coordinate) => {
                "keys go where the focus is, and take no `coordinate`; click there first, in a call of its own"
            }
            action if action != Name::LeftClickDrag && (is_given(self.start_coordinate) || !self.via.is_empty()) => {
                "only `left_click_drag` has a start; give this action a `coordinate`"
            }
            action if action != Name::Key && self.repeat.is_some_and(|repeat| repeat > 1) => {
                "only `key` takes `repeat`; there are `double_click`, `triple_click` and `scroll_amount`"
            }
            action if action != Name::HoldKey && self.duration.is_some_and(|seconds| seconds != 0.0) => {
                "this action takes no `duration`; use `hold_key`, or `left_mouse_down`, `wait` and `left_mouse_up`"
            }
            Name::MouseMove | Name::LeftMouseDown | Name::LeftMouseUp if self.text.is_some() => {
                "this action holds no keys; `left_click_drag` holds those in `text`"
            }
            _ => return Ok(()),
        }
        .to_owned())
    }

    /// The error tells the model what to correct.
    fn into_request(self) -> Result<Request, String> {
        let (text, at) = (self.text, self.coordinate.map(point).transpose()?);
        let holding = || text.as_deref().map_or(Ok(Chord::default()), chord);
        let click =
            |button, count| Ok::<_, String>(Request::Click { button, count, at, holding: holding()? });
        Ok(match self.action {
            Name::Screenshot if self.screenshot => Request::SettledScreenshot,
            Name::Screenshot => Request::Screenshot(None),
            Name::Zoom => {
                Request::Zoom(needs(self.region, "region")?.map(|edge| pixel(edge).cast_unsigned()))
            }
            Name::LeftClick => click(Button::Left, 1)?,
            Name::RightClick => click(Button::Right, 1)?,
            Name::MiddleClick => click(Button::Middle, 1)?,
            Name::DoubleClick => click(Button::Left, 2)?,
            Name::TripleClick => click(Button::Left, 3)?,
            Name::MouseMove => Request::Move(needs(at, "coordinate")?),
            Name::LeftClickDrag => Request::Drag {
                from: self.start_coordinate.map(point).transpose()?,
                path: self
                    .via
                    .into_iter()
                    .map(point)
                    .chain([needs(at, "coordinate")])
                    .collect::<Result<_, _>>()?,
                holding: holding()?,
            },
            Name::LeftMouseDown => Request::SetButton { is_down: true, at },
            Name::LeftMouseUp => Request::SetButton { is_down: false, at },
            Name::Scroll => {
                let wheel = match needs(self.scroll_direction, "scroll_direction")? {
                    Direction::Up => Button::WheelUp,
                    Direction::Down => Button::WheelDown,
                    Direction::Left => Button::WheelLeft,
                    Direction::Right => Button::WheelRight,
                };
                click(wheel, self.scroll_amount.filter(|amount| *amount > 0).unwrap_or(3))?
            }
            Name::Key => Request::Keys {
                chords: chords(&needs(text, "text")?)?,
                repeat: self.repeat.unwrap_or(1).max(1),
            },
            Name::HoldKey => Request::HoldKeys {
                chord: chord(&needs(text, "text")?)?,
                seconds: needs(self.duration, "duration")?,
            },
            Name::Type => Request::Type(Text::new(needs(text, "text")?)),
            Name::CursorPosition => Request::CursorPosition,
            Name::Wait => Request::Wait { seconds: self.duration.unwrap_or(1.0) },
        })
    }
}

#[expect(clippy::cast_possible_truncation, reason = "it saturates, and so stays outside the screen")]
fn pixel(position: f32) -> i16 {
    position.round() as i16
}

fn point(position: [f32; 2]) -> Result<Point, String> {
    if position.iter().all(|axis| (0.0..=1.0).contains(axis))
        && position.iter().any(|axis| axis.fract() != 0.0)
    {
        return Err("coordinates are pixels of the screenshot, such as [640, 400], and not fractions of it"
            .to_owned());
    }
    Ok(position.map(pixel))
}

fn needs<T>(parameter: Option<T>, name: &str) -> Result<T, String> {
    parameter.ok_or_else(|| format!("this action needs `{name}`"))
}
