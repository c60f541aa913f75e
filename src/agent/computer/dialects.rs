//! The actions and parameters of other computer-use tools, in our words.

use serde_json::{Map, Value, json};

use crate::agent::schema;
use crate::protocol::Chord;

/// How far Chromium scrolls for one click of the wheel.
const PIXELS_PER_CLICK: f64 = 120.0;

const PARAMETERS: [(&str, &str); 9] = [
    ("type", "action"),
    ("coordinates", "coordinate"),
    ("end_coordinate", "coordinate"),
    ("key", "text"),
    ("direction", "scroll_direction"),
    ("amount", "scroll_amount"),
    ("seconds", "duration"),
    ("scrollX", "scroll_x"),
    ("scrollY", "scroll_y"),
];

const ACTIONS: [(&str, &str); 8] = [
    ("click", "left_click"),
    ("move", "mouse_move"),
    ("hover", "mouse_move"),
    ("drag", "left_click_drag"),
    ("keypress", "key"),
    ("hotkey", "key"),
    ("mouse_down", "left_mouse_down"),
    ("mouse_up", "left_mouse_up"),
];

/// What it cannot place stays as it is, and is then refused as unknown.
pub(super) fn translate(arguments: &mut Map<String, Value>) -> Result<(), String> {
    schema::rename(arguments, &PARAMETERS);
    let given = arguments.get("action").and_then(Value::as_str).unwrap_or_default().trim().to_lowercase();
    let action = ACTIONS.iter().find(|(alias, _)| *alias == given).map_or(&*given, |(_, action)| action);
    let action = match arguments.remove("button").as_ref().map(|button| button.as_str().unwrap_or("?").to_lowercase()).as_deref() {
        None | Some("left" | "") => action,
        Some("right") if given == "click" || given == "right_click" => "right_click",
        Some("middle" | "wheel") if given == "click" || given == "middle_click" => "middle_click",
        Some(_) => return Err("only the left, right and middle buttons click, and only the left one drags; to go back, press alt+Left".to_owned()),
    };
    if !action.is_empty() {
        arguments.insert("action".to_owned(), action.into());
    }
    let mut found = Map::new();
    if arguments.contains_key("x") && arguments.contains_key("y") {
        found.insert("coordinate".to_owned(), json!([arguments.remove("x"), arguments.remove("y")]));
    }
    if let Some(milliseconds) = take_number(arguments, "ms") {
        found.insert("duration".to_owned(), (milliseconds / 1000.0).into());
    }
    found.extend(arguments.remove("keys").map(chord_of).transpose()?.map(|text| ("text".to_owned(), text)));
    found.extend(arguments.remove("path").map(drag_along).transpose()?.into_iter().flatten());
    found.extend(scroll_by(take_number(arguments, "scroll_x"), take_number(arguments, "scroll_y"))?);
    for (name, value) in found {
        if arguments.insert(name.clone(), value).is_some() {
            return Err(format!("`{name}` is given in two ways; give it once"));
        }
    }
    Ok(())
}

fn take_number(arguments: &mut Map<String, Value>, name: &str) -> Option<f64> {
    let number = schema::coerce(arguments.get(name)?.clone(), &json!({"type": "number"})).as_f64()?;
    arguments.remove(name).map(|_| number)
}

/// A list of keys is a chord if all but its last are modifiers. Any other could be meant as a sequence.
fn chord_of(keys: Value) -> Result<Value, String> {
    let list = json!({"type": "array", "items": {"type": "string"}});
    let Value::Array(keys) = schema::coerce(keys.clone(), &list) else { return Ok(keys) };
    let names: Vec<_> = keys.iter().map(|key| key.as_str().unwrap_or("?")).collect();
    let is_modifier = |name: &&str| {
        name.parse::<Chord>().is_ok_and(|chord| chord.0.iter().all(|key| key.is_modifier_key()))
    };
    if !names.iter().rev().skip(1).all(is_modifier) {
        return Err("give the keys as `text`: \"ctrl+a\" to press them together, or \"Tab Return\" to press them in turn".to_owned());
    }
    Ok(names.join("+").into())
}

fn drag_along(path: Value) -> Result<Map<String, Value>, String> {
    let points =
        json!({"type": "array", "items": {"type": "array", "maxItems": 2, "items": {"type": "number"}}});
    match schema::coerce(path, &points).as_array().map(Vec::as_slice) {
        Some([start, via @ .., end]) => {
            let members =
                [("start_coordinate", start.clone()), ("via", via.into()), ("coordinate", end.clone())];
            Ok(members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
        }
        _ => Err("`path` needs two points or more, such as [[10, 20], [300, 20]]".to_owned()),
    }
}

fn scroll_by(across: Option<f64>, down: Option<f64>) -> Result<Map<String, Value>, String> {
    let (pixels, directions) = match [across, down].map(|pixels| pixels.filter(|pixels| *pixels != 0.0)) {
        [None, None] => return Ok(Map::new()),
        [Some(pixels), None] => (pixels, ["left", "right"]),
        [None, Some(pixels)] => (pixels, ["up", "down"]),
        [Some(_), Some(_)] => return Err("one call scrolls in one direction".to_owned()),
    };
    let clicks = (pixels.abs() / PIXELS_PER_CLICK).round().max(1.0);
    let members = [
        ("scroll_direction", json!(directions[usize::from(pixels > 0.0)])),
        ("scroll_amount", json!(clicks)),
    ];
    Ok(members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}
