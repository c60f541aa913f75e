//! Schemas that every model's API takes, and arguments as models really send them.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::screen::{Error, Result};

/// All that is kept of a schema. Gemini, for one, refuses a tool that has anything else.
const KEYWORDS: [&str; 8] =
    ["type", "description", "enum", "properties", "required", "items", "minItems", "maxItems"];

pub(super) fn of<T: JsonSchema>() -> Map<String, Value> {
    let mut schema = std::mem::take(schemars::schema_for!(T).ensure_object());
    simplify(&mut schema);
    schema.entry("properties").or_insert(json!({}));
    schema
}

/// Gives each parameter one plain type. One that may be left out is just not required.
pub(crate) fn simplify(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = schema.remove("anyOf")
        && let Some(Value::Object(choice)) = choices.into_iter().find(|choice| choice["type"] != "null")
    {
        schema.extend(choice);
    }
    schema.retain(|keyword, _| KEYWORDS.contains(&keyword.as_str()));
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("type", kinds @ Value::Array(_)) => *kinds = kinds[0].take(),
            ("enum", Value::Array(choices)) => choices.retain(|choice| !choice.is_null()),
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("items", Value::Object(item)) => simplify(item),
            ("properties", Value::Object(members)) => {
                members.values_mut().filter_map(Value::as_object_mut).for_each(simplify);
            }
            _ => {}
        }
    }
}

pub(super) fn read<T: DeserializeOwned + JsonSchema>(arguments: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(coerce(arguments.into(), &of::<T>().into()))
        .map_err(|error| Error::Impossible(format!("invalid arguments: {:.600}", error.to_string())))
}

/// Moves each member to its proper name, unless that is taken. It is then refused as unknown.
pub(super) fn rename(arguments: &mut Map<String, Value>, aliases: &[(&str, &str)]) {
    arguments.retain(|_, value| !value.is_null());
    for (alias, name) in aliases {
        if !arguments.contains_key(*name)
            && let Some(value) = arguments.remove(*alias)
        {
            arguments.insert((*name).to_owned(), value);
        }
    }
}

/// Gives a value the type that its schema has, where that leaves no doubt of what was meant. Any other stays as it is.
pub(super) fn coerce(value: Value, schema: &Value) -> Value {
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("string", Value::String(text)) if schema["enum"].is_array() => {
            text.trim().to_lowercase().replace(['-', ' '], "_").into()
        }
        ("string", scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string().into(),
        ("string", Value::String(text)) => text.into(),
        (kind, Value::String(text)) if !kind.is_empty() => {
            parse(&text, kind).map_or(text.into(), |value| coerce(value, schema))
        }
        ("integer", Value::Number(number)) => whole(&number).unwrap_or(number).into(),
        ("array", Value::Array(items)) => {
            items.into_iter().map(|item| coerce(item, &schema["items"])).collect()
        }
        ("array", Value::Object(point))
            if point.len() == 2
                && schema["maxItems"] == 2
                && point.contains_key("x")
                && point.contains_key("y") =>
        {
            coerce(json!([point["x"], point["y"]]), schema)
        }
        ("array", item @ Value::Object(_)) if schema["items"]["type"] == "object" => {
            coerce(json!([item]), schema)
        }
        ("object", Value::Object(members)) => {
            let coerced = members.into_iter().map(|(name, value)| {
                let value = coerce(value, &schema["properties"][&name]);
                (name, value)
            });
            Value::Object(coerced.filter(|(_, value)| !value.is_null()).collect())
        }
        (_, value) => value,
    }
}

/// Reads a value that has been sent as text. An empty one has been left out.
fn parse(text: &str, kind: &str) -> Option<Value> {
    let text = text.trim();
    let as_list = || {
        serde_json::from_str(&format!("[{}]", text.trim_matches(['(', ')']))).ok().filter(|_| kind == "array")
    };
    match text.to_lowercase().as_str() {
        "" | "null" | "none" => Some(Value::Null),
        truth @ ("true" | "false") => Some((truth == "true").into()),
        _ => serde_json::from_str(text).ok().or_else(as_list).filter(|value: &Value| !value.is_string()),
    }
}

fn whole(number: &serde_json::Number) -> Option<serde_json::Number> {
    number.to_string().strip_suffix(".0")?.parse().ok()
}
