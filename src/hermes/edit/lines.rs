//! Finding and rewriting an entry among the lines of a YAML block. Each line has its ending.

use std::ops::Range;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::hermes::yaml::{self, depth};

/// What is deeper in JSON stays on one line.
const MAX_INDENT: usize = 12;

/// How a file lays out its blocks.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) newline: &'static str,
    /// How much deeper a block's lines are than its key.
    pub(super) step: usize,
}

/// The lines of the last entry with this key and indentation, without the comments after it.
pub(super) fn find(lines: &[String], indent: usize, key: &str) -> Option<Range<usize>> {
    let has_key = |line: &str| {
        line.split_once(':').is_some_and(|(name, _)| name.trim().trim_matches(['"', '\'']) == key)
    };
    let start = lines.iter().rposition(|line| depth(line) == Some(indent) && has_key(line))?;
    let is_item = |index: usize| lines[index].trim_start().starts_with("- ");
    let following = (start + 1..lines.len()).filter_map(|index| Some((index, depth(&lines[index])?)));
    let last = following
        .take_while(|&(index, depth)| depth > indent || (depth == indent && is_item(index)))
        .last()
        .map_or(start, |(index, _)| index);
    Some(start..last + 1)
}

/// The indentation of the lines under an entry's key.
pub(super) fn child_indent(entry: &[String]) -> Option<usize> {
    entry.iter().skip(1).find_map(|line| depth(line))
}

impl Layout {
    /// An entry, which may have no lines yet, with a new value. A mapping keeps the fields that `value` lacks.
    pub(super) fn with_value(self, entry: &[String], indent: usize, key: &str, value: &Value) -> Vec<String> {
        if let Value::Object(fields) = value {
            let mut block = self.opened(entry, indent, key);
            let inner = child_indent(&block).unwrap_or(indent + self.step);
            for (name, value) in fields {
                let place = find(&block, inner, name).unwrap_or(block.len()..block.len());
                let field = self.with_value(&block[place.clone()], inner, name, value);
                block.splice(place, field);
            }
            return block;
        }
        value.as_array().and_then(|items| relisted(entry, items, self.newline)).unwrap_or_else(|| {
            let comment = entry.first().map_or("", |old| trailing_comment(old));
            // JSON is YAML, and its quoting keeps any text a plain string.
            vec![self.line(indent, &format!("{key}: {value}{comment}"))]
        })
    }

    /// An entry as an indented block, to which fields can be added.
    fn opened(self, entry: &[String], indent: usize, key: &str) -> Vec<String> {
        let line = match entry {
            [] => "",
            [line] => line.trim_end(),
            block => return block.to_vec(),
        };
        let comment = trailing_comment(line);
        let heading = self.line(indent, &format!("{key}:{comment}"));
        match line[..line.len() - comment.len()].split_once(':').map_or("", |(_, inline)| inline.trim()) {
            "" | "{}" | "[]" | "null" | "~" => vec![heading],
            // `{a: 1}` or an alias. Merged in, it keeps its text and its meaning.
            other => vec![heading, self.line(indent + self.step, &format!("<<: {other}"))],
        }
    }

    fn line(self, indent: usize, text: &str) -> String {
        format!("{}{text}{}", " ".repeat(indent), self.newline)
    }
}

/// A list with one item on each line, changed so that it has these. The comments stay, but for those of the items
/// that go. `None` for any other entry.
fn relisted(entry: &[String], items: &[Value], newline: &str) -> Option<Vec<String>> {
    let (heading, body) = entry.split_first()?;
    let indent = " ".repeat(body.iter().find_map(|line| depth(line))?);
    let (mut lines, mut wanted) = (vec![heading.clone()], items.iter().peekable());
    for line in body {
        if depth(line).is_some() {
            let item = yaml::parse(line.strip_prefix(&indent)?.strip_prefix("- ")?).ok()?;
            if wanted.next_if(|next| next.as_str() == item.text()).is_none() {
                continue;
            }
        }
        lines.push(line.clone());
    }
    lines.extend(wanted.map(|item| format!("{indent}- {item}{newline}")));
    if items.is_empty() {
        lines[0] = heading.replacen(':', ": []", 1);
    }
    Some(lines)
}

/// The comment at the end of a line, with the space before it. A `#` inside quotes begins none.
pub(super) fn trailing_comment(line: &str) -> &str {
    let line = line.trim_end();
    let mut starts =
        line.match_indices('#').map(|(start, _)| start).filter(|start| line[..*start].ends_with([' ', '\t']));
    let start = starts.find(|start| yaml::parse(&line[..*start]).is_ok());
    start.map_or("", |start| &line[line[..start].trim_end().len()..])
}

/// A JSON object as an indented block, which is how Hermes too would save it. `None` for any other text, or an empty object.
pub(super) fn of_json(text: &str, indent: usize, newline: &str) -> Option<Vec<String>> {
    let members: IndexMap<String, &RawValue> =
        serde_json::from_str(text).ok().filter(|_| indent < MAX_INDENT)?;
    let entry = |(key, value): (&String, &&RawValue)| {
        // A short word may be one that YAML reads as a switch or as null.
        let is_plain = key.starts_with(|first: char| first.is_ascii_alphabetic())
            && key.len() > 5
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let heading = format!(
            "{:indent$}{}:",
            "",
            if is_plain { key.clone() } else { Value::from(key.as_str()).to_string() }
        );
        Some(match of_json(value.get(), indent + 2, newline) {
            Some(block) => [vec![heading + newline], block].concat(),
            None => vec![format!("{heading} {}{newline}", serde_json::from_str::<Value>(value.get()).ok()?)],
        })
    };
    Some(members.iter().map(entry).collect::<Option<Vec<_>>>()?.concat()).filter(|lines| !lines.is_empty())
}
