//! One `SKILL.md`: its front matter, which need not be valid YAML, and its body.

use std::collections::BTreeMap;

use crate::hermes::yaml::{self, Node};

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Page {
    fields: BTreeMap<String, Node>,
    pub(super) body: String,
}

impl Page {
    pub(super) fn parse(text: &str) -> Self {
        let lines: Vec<_> = text.split("\r\n").flat_map(|line| line.split(['\n', '\r'])).collect();
        let lines = &lines[lines.iter().take_while(|line| line.trim().is_empty()).count()..];
        let mut rules = (0..lines.len()).filter(|&index| lines[index].trim_end() == "---");
        let (head, body) = match (rules.next(), rules.next()) {
            (Some(0), Some(end)) => (&lines[1..end], &lines[end + 1..]),
            _ => (&[][..], lines),
        };
        let fields = match yaml::parse(&head.join("\n")) {
            Ok(Node::Map(fields)) => fields,
            _ => head.iter().filter_map(|line| loose_field(line)).collect(),
        };
        Self { fields, body: body.join("\n").trim().to_owned() }
    }

    pub(super) fn name(&self) -> Option<String> {
        self.text("name").map(|name| name.chars().take(MAX_NAME).collect())
    }

    pub(super) fn description(&self) -> String {
        let first_line =
            || self.body.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        self.text("description")
            .or_else(first_line)
            .unwrap_or_default()
            .chars()
            .take(MAX_DESCRIPTION)
            .collect()
    }

    /// In lower case. One word is a list of one.
    pub(super) fn list(&self, key: &str) -> Vec<String> {
        let words = self.fields.get(key).map(Node::items).unwrap_or_default().iter().filter_map(Node::text);
        words.map(|word| word.trim().to_lowercase()).filter(|word| !word.is_empty()).collect()
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.text().map(str::trim).filter(|text| !text.is_empty())
    }
}

/// A line of a block that is not YAML as a whole, such as `description: Use when: it rains`.
fn loose_field(line: &str) -> Option<(String, Node)> {
    let (key, text) = line.split_once(':').filter(|_| !line.starts_with(char::is_whitespace))?;
    let is_marked = text.trim_start().starts_with(['[', '"', '\'']);
    let value = yaml::parse(text).ok().filter(|value| is_marked && !matches!(value, Node::Map(_)));
    Some((key.trim().to_owned(), value.unwrap_or_else(|| Node::Scalar(text.trim().to_owned()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_front_matter_reads_as_strict_front_matter() {
        for text in [
            "---\nname: a\ndescription: 'Use when: x'\nplatforms: [macOS]\n---\nOne\n---\nTwo",
            "---\r\nname: \"a\"\r\ndescription: Use when: x\r\nplatforms: [macos]\r\n--- \r\n\r\nOne\r\n---\r\nTwo\r\n",
            "\n---\rname:\ta \rdescription: Use when: x\rplatforms: macos\rmeta:\r  name: b\r---\rOne\r---\rTwo",
        ] {
            let page = Page::parse(text);
            assert_eq!(page.name().as_deref(), Some("a"), "{text:?}");
            assert_eq!((page.description().as_str(), page.body.as_str()), ("Use when: x", "One\n---\nTwo"));
            assert_eq!(page.list("platforms"), ["macos"]);
        }
    }

    #[test]
    fn without_front_matter_the_first_sentence_describes_it() {
        let page = Page::parse("# Title\n\nDoes things.\n---\nname: no\n---\n");
        assert_eq!((page.name(), page.description().as_str()), (None, "Does things."));
    }
}
