//! A `cordis.patch.yml` of the user's: the rows that it inserts, and what it overrides.

use std::ops::Range;
use std::path::Path;

use super::{Result, refuse};
use crate::hermes::yaml::{self, Node, depth};
use crate::os::file;

const MAX_FILE: u64 = 1024 * 1024;

pub(super) struct Patch {
    pub(super) text: String,
    items: Vec<Node>,
}

impl Patch {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let text = file::read_text(path, MAX_FILE)?.unwrap_or_default();
        match Self::parse(text) {
            Ok(valid) => Ok(valid),
            Err(_) if file::read_utf8(path, MAX_FILE).is_err() => {
                refuse!("{} is not saved as UTF-8", path.display())
            }
            Err(cause) => refuse!("{} is not a valid patch: {cause}", path.display()),
        }
    }

    fn parse(text: String) -> std::result::Result<Self, String> {
        match read(&text)? {
            Node::List(items) => Ok(Self { text, items }),
            Node::Null => Ok(Self { text, items: Vec::new() }),
            _ => Err("it has to be a list".to_owned()),
        }
    }

    pub(super) fn inserted(&self) -> impl Iterator<Item = &Node> {
        self.items.iter().flat_map(|item| item["insert"].items())
    }

    pub(super) fn overrides<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Node> {
        self.items.iter().filter(move |item| item["id"].text() == Some(id))
    }

    /// Takes some of the rows out of a block between two comments, and the comments too. DSH saves rows of its own
    /// in such a block, so all else stays, line for line. `None` if the layout does not allow that.
    pub(super) fn without_block(
        &self,
        [begin, end]: [&str; 2],
        is_meant: impl Fn(&Node) -> bool,
    ) -> Option<(Self, Vec<Node>)> {
        let mut lines: Vec<_> = self.text.split_inclusive('\n').collect();
        let find = |marker: &str| lines.iter().position(|line| line.trim_start().starts_with(marker));
        let block = find(begin).unwrap_or(lines.len())..find(end).unwrap_or(lines.len());
        let mut removed = Vec::new();
        // From the bottom up, so that an `insert` is looked at after its rows.
        for start in block.rev() {
            let Some(item) = item_at(&lines, start) else { continue };
            let Ok(Node::List(parsed)) = read(&lines[item.clone()].concat()) else { continue };
            if parsed.iter().all(|row| is_meant(row) || is_empty_insert(row)) {
                removed.extend(parsed.into_iter().filter(&is_meant));
                lines.drain(item);
            }
        }
        lines.retain(|line| ![begin, end].iter().any(|marker| line.trim_start().starts_with(marker)));
        let mut text = lines.concat();
        // DSH does not start on a file that has no list.
        if text != self.text && lines.iter().all(|line| depth(line).is_none()) {
            text += if text.is_empty() || text.ends_with('\n') { "[]\n" } else { "\n[]\n" };
        }
        let edited = Self::parse(text).ok()?;
        (edited.content(&[]) == self.content(&removed) && self.is_cleared_by(&edited, begin, &is_meant))
            .then_some((edited, removed))
    }

    /// False if there was a block, and it is written in a way that has kept all of its rows from being found.
    fn is_cleared_by(&self, edited: &Self, begin: &str, is_meant: &impl Fn(&Node) -> bool) -> bool {
        let count = |patch: &Self| patch.inserted().filter(|row| is_meant(row)).count();
        !self.text.contains(begin) || count(self) == 0 || count(edited) < count(self)
    }

    /// Every inserted row but these, and every item that inserts nothing.
    fn content(&self, but: &[Node]) -> Vec<&Node> {
        let overrides =
            self.items.iter().filter(|item| item["insert"].items().is_empty() && !is_empty_insert(item));
        self.inserted().filter(|row| !but.contains(row)).chain(overrides).collect()
    }
}

/// DSH's reader allows tabs before a comment or on a blank line. Ours would also drop the `!!js` of an expression,
/// and keeps a tag with one `!`.
fn read(text: &str) -> std::result::Result<Node, String> {
    let lines = text.lines().map(|line| if depth(line).is_none() { line.trim_start() } else { line });
    yaml::parse(&lines.collect::<Vec<_>>().join("\n").replace("!!js", "!js"))
}

fn is_empty_insert(item: &Node) -> bool {
    matches!(item, Node::Map(keys) if keys.len() == 1 && keys.contains_key("insert"))
        && item["insert"].items().is_empty()
}

/// The lines of the list item that begins at this one.
fn item_at(lines: &[&str], start: usize) -> Option<Range<usize>> {
    let indent = depth(lines[start]).filter(|_| lines[start].trim_start().starts_with("- "))?;
    let following = (start + 1..lines.len()).filter_map(|index| Some((index, depth(lines[index])?)));
    let last = following.take_while(|(_, depth)| *depth > indent).last().map_or(start, |(index, _)| index);
    Some(start..last + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleared(text: &str) -> Option<String> {
        let is_old = |row: &Node| row["id"].text() == Some("old");
        Some(Patch::parse(text.to_owned()).unwrap().without_block(["# >>>", "# <<<"], is_old)?.0.text)
    }

    #[test]
    fn only_the_rows_that_are_meant_leave_a_block() {
        let old = "    - id: old\n      config:\n        {\n          args: [a]\n        }\n";
        let mine = "    - id: mine # why\n      config: !!js process.env.X\n";
        for (before, after) in [
            (format!("# top\n# >>>\n- insert:\n{old}# <<<\n"), "# top\n[]\n".to_owned()),
            (
                format!("# >>>\n- insert:\n{old}{mine}- id: ui\n\n# <<<\n"),
                format!("- insert:\n{mine}- id: ui\n\n"),
            ),
            (format!("# >>>\n- insert:\n{old}- id: ui\n"), "- id: ui\n".to_owned()),
            (
                format!("- id: a\n# >>>\n- insert:\n{old}# <<<\n").replace('\n', "\r\n"),
                "- id: a\r\n".to_owned(),
            ),
            (format!("- insert:\n{old}"), format!("- insert:\n{old}")),
        ] {
            assert_eq!(cleared(&before), Some(after));
        }
    }

    #[test]
    fn a_block_that_cannot_be_edited_by_the_line_is_left_alone() {
        assert_eq!(cleared("# >>>\n- insert: [{id: old}, {id: mine}]\n# <<<\n"), None);
    }
}
