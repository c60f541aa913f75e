//! Changing one entry of `config.yaml` and no other line.
//!
//! A YAML library would drop comments and reflow the file, so this works on lines. It then parses
//! the result, and refuses unless exactly the one entry changed.

mod lines;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::lines::{Layout, child_indent, find};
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
    /// Each with its line ending, even the last of a file that has none there.
    lines: Vec<String>,
    ends_in_mid_line: bool,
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
        let lines = lines::of_json(text, 0, newline)
            .unwrap_or_else(|| text.split_inclusive('\n').map(ended).collect());
        Ok(Self { path, bom, newline, lines, ends_in_mid_line: !text.is_empty() && !text.ends_with('\n') })
    }

    pub(crate) fn entry(&self, section: &str, key: &str) -> Option<Node> {
        self.split(section, key).1
    }

    /// An entry's text, which is empty for a mapping or a list. `None` if there is no such entry.
    pub(crate) fn text(&self, section: &str, key: &str) -> Option<String> {
        self.entry(section, key)
            .map(|entry| if let Node::Scalar(text) = entry { text } else { String::new() })
    }

    /// Says whether [`Self::set`] would change nothing.
    pub(crate) fn has(&self, section: &str, key: &str, value: &Value) -> bool {
        let current = self.entry(section, key);
        overlay(current.clone(), value) == current
    }

    /// Sets an entry. Of a mapping, only the given fields are set, and the user's others stay.
    pub(crate) fn set(&mut self, section: &str, key: &str, value: &Value) -> Result<Edit, EditError> {
        let (rest, current) = self.split(section, key);
        let place = find(&self.lines, 0, section).unwrap_or_else(|| self.place_for_a_section());
        let block = self.lines[place.clone()].to_vec();
        let step = child_indent(&block).filter(|indent| *indent > 0).unwrap_or(2);
        let layout = Layout { newline: self.newline, step };
        self.lines.splice(place, layout.with_value(&block, 0, section, &json!({key: value})));
        if rest.is_none() || self.split(section, key) != (rest, overlay(current, value)) {
            return Err(self.intricate(section, key));
        }
        Ok(Edit {
            section: section.to_owned(),
            key: key.to_owned(),
            old_entry: find(&block, step, key).map(|entry| block[entry].to_vec()).unwrap_or_default(),
            old_section: (block.len() < 2).then_some(block),
        })
    }

    /// Puts back the lines that an edit replaced, whatever the entry has become since.
    pub(crate) fn undo(
        &mut self,
        Edit { section, key, old_entry, old_section }: &Edit,
    ) -> Result<(), EditError> {
        let (rest, _) = self.split(section, key);
        let block = find(&self.lines, 0, section).ok_or_else(|| self.intricate(section, key))?;
        let indent = child_indent(&self.lines[block.clone()]).unwrap_or(2);
        let entry =
            find(&self.lines[block.clone()], indent, key).ok_or_else(|| self.intricate(section, key))?;
        // Hermes may have saved the file since, with another indentation.
        let old_indent = old_entry.first().and_then(|line| depth(line)).unwrap_or(0);
        let shifted = |line: &String| match line.strip_prefix(&" ".repeat(old_indent)) {
            Some(text) => format!("{}{text}", " ".repeat(indent)),
            None => line.clone(),
        };
        self.lines.splice(block.start + entry.start..block.start + entry.end, old_entry.iter().map(shifted));

        if let Some((old_section, block)) = old_section.as_ref().zip(find(&self.lines, 0, section)) {
            let plain = self.lines.clone();
            self.lines.splice(block, old_section.clone());
            if self.split(section, key).0 != rest {
                // The file has gained other entries, so the section stays as a block.
                self.lines = plain;
            }
        }
        if self.split(section, key).0 == rest { Ok(()) } else { Err(self.intricate(section, key)) }
    }

    pub(crate) fn content(&self) -> String {
        let text = self.lines.concat();
        let cut = text.strip_suffix(self.newline).filter(|_| self.ends_in_mid_line);
        format!("{}{}", self.bom, cut.unwrap_or(&text))
    }

    pub(crate) fn save(&self) -> os::Result<()> {
        file::save(&self.path, self.content())
    }

    /// The document without one entry, and that entry. An empty section counts as none, and a
    /// document that has no place for the entry gives `None`.
    fn split(&self, section: &str, key: &str) -> (Option<Node>, Option<Node>) {
        let entries = |node| match node {
            Node::Map(entries) => Some(entries),
            Node::Null => Some(BTreeMap::new()),
            Node::List(items) if items.is_empty() => Some(BTreeMap::new()),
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

    /// The end of the document, or the `{}` that `PyYAML` writes for an empty one.
    fn place_for_a_section(&self) -> Range<usize> {
        let line = |text| self.lines.iter().position(|line| line.trim_end() == text);
        let end = line("...").unwrap_or(self.lines.len());
        line("{}").map_or(end..end, |empty| empty..empty + 1)
    }

    fn intricate(&self, section: &str, key: &str) -> EditError {
        EditError::Intricate { file: self.path.clone(), setting: format!("{section}.{key}") }
    }
}

/// What an entry is after [`ConfigFile::set`].
fn overlay(current: Option<Node>, value: &Value) -> Option<Node> {
    let (Some(Node::Map(mut entries)), Value::Object(fields)) = (current, value) else {
        return yaml::parse(&value.to_string()).ok();
    };
    for (name, value) in fields {
        let field = overlay(entries.remove(name), value)?;
        entries.insert(name.clone(), field);
    }
    Some(Node::Map(entries))
}

#[cfg(test)]
mod tests;
