//! YAML as Hermes's reader, `PyYAML`, takes it: the last of two equal keys wins and `<<` merges.
//! This is the only module that names `serde_yaml`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, VariantAccess as _};

const NO_BREAK_SPACE: char = '\u{a0}';

/// A YAML value. Scalars stay text, since YAML 1.1 and 1.2 disagree on what `off` or `1_000` is,
/// and only the key can tell what was meant.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub(crate) enum Node {
    Null,
    Scalar(String),
    List(Vec<Node>),
    Map(BTreeMap<String, Node>),
}

impl Node {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Scalar(text) = self { Some(text) } else { None }
    }

    /// Anything but a list is a list of itself alone.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            other => std::slice::from_ref(other),
        }
    }
}

/// What is not there is null.
impl std::ops::Index<&str> for Node {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        if let Self::Map(entries) = self { entries.get(key).unwrap_or(&Self::Null) } else { &Self::Null }
    }
}

/// A line's indentation, or `None` if it is blank or a comment.
pub(crate) fn depth(line: &str) -> Option<usize> {
    let text = line.trim_start();
    (!text.is_empty() && !text.starts_with('#')).then(|| line.len() - text.len())
}

/// The error names the line and column.
pub(crate) fn parse(text: &str) -> Result<Node, String> {
    // JSON escapes a character beyond the first plane in a way that our parser of YAML refuses.
    if let Ok(document @ Node::Map(_)) = serde_json::from_str(text) {
        return Ok(document);
    }
    let document = serde_yaml::from_str(&super::yaml_scan::prepare(text)?).map_err(|error| {
        if error.location().is_none()
            && let Some((number, _)) =
                (1..).zip(text.lines()).filter(|(_, line)| line.trim_end() == "---").last()
        {
            return format!("{error} (see the --- at line {number})");
        }
        let near = error.location().map_or(0, |location| location.line());
        // The scanner may stumble only on the line after the cause.
        let hint = text.lines().take(near).skip(near.saturating_sub(2)).filter_map(invisible_cause).last();
        format!("{error}{}", hint.unwrap_or_default())
    })?;
    // Lines indented with no-break spaces parse, but as top-level keys that nothing reads.
    match &document {
        Node::Map(top) if top.keys().any(|key| key.starts_with(NO_BREAK_SPACE)) => {
            let line = text.lines().position(|line| line.starts_with(NO_BREAK_SPACE)).unwrap_or(0) + 1;
            Err(format!("line {line} is indented with no-break spaces; use plain ones"))
        }
        _ => Ok(document),
    }
}

/// What text pasted from a web page or a chat brings along, and an editor does not show as wrong.
fn invisible_cause(line: &str) -> Option<&'static str> {
    if line.trim_start_matches(' ').starts_with('\t') {
        Some(" (indent with spaces, not tabs)")
    } else if line.contains(NO_BREAK_SPACE) {
        Some(" (replace the no-break space with a plain one)")
    } else {
        line.starts_with("```").then_some(" (remove the ``` lines)")
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty,)*) => {
        $(fn $method<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Scalar(value.to_string()))
        })*
    };
}

impl<'de> de::Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML value")
    }

    visit_scalars! {
        visit_bool: bool,
        visit_i64: i64,
        visit_i128: i128,
        visit_u64: u64,
        visit_u128: u128,
        visit_f64: f64,
        visit_str: &str,
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let (mut map, mut merged) = (BTreeMap::new(), Vec::new());
        while let Some(entry) = entries.next_entry()? {
            match entry {
                (Node::Scalar(key), Node::List(sources)) if key == "<<" => merged.extend(sources),
                (Node::Scalar(key), source) if key == "<<" => merged.push(source),
                (Node::Scalar(key), value) => drop(map.insert(key, value)),
                _ => {}
            }
        }
        for source in merged {
            let Node::Map(source) = source else {
                return Err(de::Error::custom("`<<` can only merge mappings"));
            };
            for (key, value) in source {
                map.entry(key).or_insert(value);
            }
        }
        Ok(Node::Map(map))
    }

    /// A tagged value, such as `!secret name`, stands for something else. As a mapping, it is never taken for text.
    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        let (tag, value) = tagged.variant::<String>()?;
        Ok(Node::Map([(format!("!{tag}"), value.newtype_variant()?)].into()))
    }
}
