//! Changing one entry of `config.yaml` and no other line.
//!
//! A YAML library would drop comments and reflow the file, so this works on lines. It then parses
//! the result, and refuses unless exactly the one entry changed.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::MAX_FILE;
use super::yaml::{self, Node, depth};
use super::{Config, ConfigError};
use crate::os::{self, file};

#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error("cannot change {setting} in {} without disturbing the rest; write that section as an indented block, or make the change by hand", file.display())]
    Intricate { file: PathBuf, setting: String },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// One change, with the lines that it replaced.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub(crate) section: String,
    pub(crate) key: String,
    old_entry: Vec<String>,
    /// The section's first line, if it had no indented lines: nothing at all if there was no section.
    old_section: Option<Vec<String>>,
}

impl Edit {
    /// An edit that is undone by removing the entry.
    pub(crate) fn addition(section: &str, key: &str) -> Self {
        Self {
            section: section.to_owned(),
            key: key.to_owned(),
            old_entry: Vec::new(),
            old_section: Some(Vec::new()),
        }
    }
}

pub(crate) struct ConfigFile {
    path: PathBuf,
    bom: &'static str,
    newline: &'static str,
    /// Each with its line ending.
    lines: Vec<String>,
}

impl ConfigFile {
    pub(crate) fn open(home: &Path) -> Result<Self, EditError> {
        Self::at(&Config::file(home))
    }

    /// Any file of sections.
    pub(crate) fn at(path: &Path) -> Result<Self, EditError> {
        let path = path.to_owned();
        let syntax = |cause| ConfigError::Syntax { file: path.clone(), cause };
        let text = String::from_utf8(file::read(&path, MAX_FILE)?.unwrap_or_default())
            .map_err(|error| syntax(error.to_string()))?;
        let (bom, text) =
            text.strip_prefix('\u{feff}').map_or(("", text.as_str()), |rest| ("\u{feff}", rest));
        yaml::parse(text).map_err(syntax)?;
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let ended =
            |line: &str| if line.ends_with('\n') { line.to_owned() } else { format!("{line}{newline}") };
        Ok(Self { lines: text.split_inclusive('\n').map(ended).collect(), path, bom, newline })
    }

    /// An entry's text, which is empty for a mapping or a list. `None` if there is no such entry.
    pub(crate) fn text(&self, section: &str, key: &str) -> Option<String> {
        self.split(section, key)
            .1
            .map(|entry| if let Node::Scalar(text) = entry { text } else { String::new() })
    }

    /// Says whether [`Self::set`] would change nothing.
    pub(crate) fn has(&self, section: &str, key: &str, value: &Value) -> bool {
        let (_, current) = self.split(section, key);
        overlay(current.clone(), value) == current
    }

    /// Sets an entry. Of a mapping, only the given fields are set, and the user's others stay.
    pub(crate) fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<Edit, EditError> {
        let (rest, current) = self.split(section, key);
        let (block, old_section) = self.open_section(section);
        let indent = self.child_indent(&block);
        let mut place = self.entry(block.start + 1..block.end, indent, key).unwrap_or(block.end..block.end);
        let old_entry = self.lines[place.clone()].to_vec();
        let newline = self.newline;
        // JSON is YAML, and its quoting keeps any text a plain string.
        let line = |indent: usize, text: String| format!("{}{text}{newline}", " ".repeat(indent));
        if let Value::Object(fields) = value {
            if place.len() < 2 {
                self.lines.splice(place.clone(), [line(indent, format!("{key}:"))]);
                place.end = place.start + 1;
            }
            let inner = self.lines[place.start + 1..place.end]
                .iter()
                .find_map(|line| depth(line))
                .unwrap_or(2 * indent);
            for (name, value) in fields {
                let field =
                    self.entry(place.start + 1..place.end, inner, name).unwrap_or(place.end..place.end);
                place.end = place.end + 1 - field.len();
                self.lines.splice(field, [line(inner, format!("{name}: {value}"))]);
            }
        } else if let Some(list) = value.as_array().and_then(|items| relisted(&old_entry, items, newline)) {
            self.lines.splice(place, list);
        } else {
            let comment = old_entry.first().map_or("", |old| trailing_comment(old));
            self.lines.splice(place, [line(indent, format!("{key}: {value}{comment}"))]);
        }
        if rest.is_none() || self.split(section, key) != (rest, overlay(current, value)) {
            return Err(self.intricate(section, key));
        }
        Ok(Edit { section: section.to_owned(), key: key.to_owned(), old_entry, old_section })
    }

    /// Puts back the lines that an edit replaced, whatever the entry has become since.
    pub(crate) fn undo(
        &mut self,
        Edit { section, key, old_entry, old_section }: &Edit,
    ) -> Result<(), EditError> {
        let (rest, _) = self.split(section, key);
        let block =
            self.entry(0..self.lines.len(), 0, section).ok_or_else(|| self.intricate(section, key))?;
        let indent = self.child_indent(&block);
        let place = self
            .entry(block.start + 1..block.end, indent, key)
            .ok_or_else(|| self.intricate(section, key))?;
        // Hermes may have saved the file since, with another indentation.
        let old_indent = old_entry.first().and_then(|line| depth(line)).unwrap_or(0);
        let shifted = |line: &String| match line.strip_prefix(&" ".repeat(old_indent)) {
            Some(text) => format!("{}{text}", " ".repeat(indent)),
            None => line.clone(),
        };
        self.lines.splice(place, old_entry.iter().map(shifted));

        if let Some((old_section, block)) =
            old_section.as_ref().zip(self.entry(0..self.lines.len(), 0, section))
        {
            let plain = self.lines.clone();
            self.lines.splice(block, old_section.clone());
            if self.split(section, key).0 != rest {
                // The section has gained other entries, so it stays as a block.
                self.lines = plain;
            }
        }
        if self.split(section, key).0 == rest { Ok(()) } else { Err(self.intricate(section, key)) }
    }

    pub(crate) fn content(&self) -> String {
        self.bom.to_owned() + &self.lines.concat()
    }

    pub(crate) fn save(&self) -> os::Result<()> {
        file::save(&self.path, self.content())
    }

    /// The document without one entry, and that entry. An empty section counts as none, and a
    /// document that has no place for the entry gives `None`.
    fn split(&self, section: &str, key: &str) -> (Option<Node>, Option<Node>) {
        let entries = |node| match node {
            Node::Map(entries) => Some(entries),
            Node::Null => Some(std::collections::BTreeMap::new()),
            Node::Scalar(_) | Node::List(_) => None,
        };
        let parts = yaml::parse(&self.lines.concat()).ok().and_then(entries).and_then(|mut top| {
            let mut siblings = entries(top.remove(section).unwrap_or(Node::Null))?;
            let entry = siblings.remove(key);
            top.extend((!siblings.is_empty()).then(|| (section.to_owned(), Node::Map(siblings))));
            Some((Some(Node::Map(top)), entry))
        });
        parts.unwrap_or_default()
    }

    /// Makes a section an indented block, and gives its lines with what it was if it was no block.
    fn open_section(&mut self, section: &str) -> (Range<usize>, Option<Vec<String>>) {
        let heading = format!("{section}:{}", self.newline);
        let Some(block) = self.entry(0..self.lines.len(), 0, section) else {
            let end = self.lines.iter().position(|line| line.trim_end() == "...").unwrap_or(self.lines.len());
            self.lines.insert(end, heading);
            return (end..end + 1, Some(Vec::new()));
        };
        let first = self.lines[block.start].clone();
        let after_colon = first.split_once(':').map_or("", |(_, rest)| rest.trim_end());
        let (inline, comment) = after_colon.split_at(after_colon.find(" #").unwrap_or(after_colon.len()));
        let heading = format!("{section}:{comment}{}", self.newline);
        let replacement = match inline.trim() {
            _ if block.len() > 1 => return (block, None),
            "" | "{}" | "null" | "~" => vec![heading],
            // `{a: 1}` or an alias. Merged in, it keeps its text and its meaning.
            other => vec![heading, format!("  <<: {other}{}", self.newline)],
        };
        let opened = block.start..block.start + replacement.len();
        self.lines.splice(block, replacement);
        (opened, Some(vec![first]))
    }

    fn child_indent(&self, block: &Range<usize>) -> usize {
        self.lines[block.start + 1..block.end].iter().find_map(|line| depth(line)).unwrap_or(2)
    }

    /// The lines of the last entry with this key and indentation, without the comments after it.
    fn entry(&self, within: Range<usize>, indent: usize, key: &str) -> Option<Range<usize>> {
        let has_key = |line: &str| {
            line.split_once(':').is_some_and(|(name, _)| name.trim().trim_matches(['"', '\'']) == key)
        };
        let start = within
            .clone()
            .rfind(|&index| depth(&self.lines[index]) == Some(indent) && has_key(&self.lines[index]))?;
        let is_item = |index: usize| self.lines[index].trim_start().starts_with("- ");
        let following = (start + 1..within.end).filter_map(|index| Some((index, depth(&self.lines[index])?)));
        let last = following
            .take_while(|&(index, depth)| depth > indent || (depth == indent && is_item(index)))
            .last()
            .map_or(start, |(index, _)| index);
        Some(start..last + 1)
    }

    fn intricate(&self, section: &str, key: &str) -> EditError {
        EditError::Intricate { file: self.path.clone(), setting: format!("{section}.{key}") }
    }
}

/// What an entry is after [`ConfigFile::set`].
fn overlay(current: Option<Node>, value: &Value) -> Option<Node> {
    match (current, yaml::parse(&value.to_string()).ok()?) {
        (Some(Node::Map(old)), Node::Map(new)) => Some(Node::Map(old.into_iter().chain(new).collect())),
        (_, new) => Some(new),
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
fn trailing_comment(line: &str) -> &str {
    let line = line.trim_end();
    let mut starts =
        line.match_indices('#').map(|(start, _)| start).filter(|start| line[..*start].ends_with([' ', '\t']));
    let start = starts.find(|start| yaml::parse(&line[..*start]).is_ok());
    start.map_or("", |start| &line[line[..start].trim_end().len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str) -> Result<(tempfile::TempDir, Edit), EditError> {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(Config::file(home.path()), text).unwrap();
        let mut config = ConfigFile::open(home.path())?;
        let edit = config.set("browser", "cdp_url", &"new".into())?;
        config.save()?;
        Ok((home, edit))
    }

    fn text_in(home: &tempfile::TempDir) -> String {
        std::fs::read_to_string(Config::file(home.path())).unwrap()
    }

    fn undone(home: &tempfile::TempDir, edit: &Edit) -> String {
        let mut config = ConfigFile::open(home.path()).unwrap();
        config.undo(edit).unwrap();
        config.save().unwrap();
        text_in(home)
    }

    #[test]
    fn an_edit_touches_one_entry_and_undoing_it_restores_every_byte() {
        for (before, after) in [
            ("", "browser:\n  cdp_url: \"new\"\n"),
            ("# mine\na: 1\n...\n", "# mine\na: 1\nbrowser:\n  cdp_url: \"new\"\n...\n"),
            (
                "\u{feff}browser:\r\n    x: 1 # why\r\n\r\n# next\r\nb: 2\r\n",
                "\u{feff}browser:\r\n    x: 1 # why\r\n    cdp_url: \"new\"\r\n\r\n# next\r\nb: 2\r\n",
            ),
            (
                "browser:\n  # note\n  'cdp_url': old # mine\n  x: 1\n",
                "browser:\n  # note\n  cdp_url: \"new\" # mine\n  x: 1\n",
            ),
            (
                "browser:\n  x:\n    cdp_url: deep\n",
                "browser:\n  x:\n    cdp_url: deep\n  cdp_url: \"new\"\n",
            ),
            ("browser: {} # none\nb: 2\n", "browser: # none\n  cdp_url: \"new\"\nb: 2\n"),
            ("browser: {cdp_url: old, x: 1}\n", "browser:\n  <<: {cdp_url: old, x: 1}\n  cdp_url: \"new\"\n"),
            ("a: &a {x: 1}\nbrowser: *a\n", "a: &a {x: 1}\nbrowser:\n  <<: *a\n  cdp_url: \"new\"\n"),
        ] {
            let (home, edit) = edited(before).unwrap();
            assert_eq!(text_in(&home), after);
            assert!(ConfigFile::open(home.path()).unwrap().has("browser", "cdp_url", &"new".into()));
            assert_eq!(undone(&home, &edit), before);
        }
    }

    #[test]
    fn the_comment_on_a_replaced_line_stays() {
        for (line, comment) in [
            ("  a: 1  # why # so\r\n", "  # why # so"),
            ("  a: 'x # y' # z", " # z"),
            ("  a: x#y", ""),
            ("  a: # none", " # none"),
        ] {
            assert_eq!(trailing_comment(line), comment);
        }
    }

    #[test]
    fn undoing_keeps_what_the_user_has_done_since() {
        let (home, edit) = edited("a: 1\n").unwrap();
        std::fs::write(Config::file(home.path()), "browser:\n    cdp_url: new\n    headed: true\na: 2\n")
            .unwrap();
        assert_eq!(undone(&home, &edit), "browser:\n    headed: true\na: 2\n");
    }

    #[test]
    fn setting_fields_of_a_mapping_keeps_its_others() {
        let home = tempfile::tempdir().unwrap();
        // Hermes writes the items of a list as deep as its key.
        std::fs::write(Config::file(home.path()), "s:\n  k:\n    args:\n    - old\n    timeout: 300\n")
            .unwrap();
        let mut config = ConfigFile::open(home.path()).unwrap();
        config.set("s", "k", &serde_json::json!({"args": ["new"], "command": "x"})).unwrap();
        assert_eq!(
            config.lines.concat(),
            "s:\n  k:\n    args: [\"new\"]\n    timeout: 300\n    command: \"x\"\n"
        );
    }

    #[test]
    fn a_list_keeps_its_lines_and_comments() {
        let home = tempfile::tempdir().unwrap();
        let before = "s:\n  k: # off\n  - x # slow\n  # - y\n  - 'z' # broken\n";
        std::fs::write(Config::file(home.path()), before).unwrap();
        let mut config = ConfigFile::open(home.path()).unwrap();
        config.set("s", "k", &serde_json::json!(["z", "new"])).unwrap();
        assert_eq!(config.content(), "s:\n  k: # off\n  # - y\n  - 'z' # broken\n  - \"new\"\n");
        config.set("s", "k", &serde_json::json!([])).unwrap();
        assert_eq!(config.content(), "s:\n  k: [] # off\n  # - y\n");
    }

    #[test]
    fn an_edit_that_would_change_anything_else_is_refused() {
        for text in
            ["browser: &b\n  x: 1\nother: *b\n", "{browser: {x: 1}}\n", "browser: off\n", "- a list\n"]
        {
            assert!(matches!(edited(text), Err(EditError::Intricate { .. })), "{text}");
        }
    }
}
