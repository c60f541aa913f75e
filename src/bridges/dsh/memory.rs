//! Who wrote each entry of memory, and the changes that DSH may make.

use serde::Serialize;

use super::{Bridge, Capability, Result, refuse};
use crate::hermes::memory::{self, Store, Subject};
use crate::hermes::scan::{Scanner, Scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) enum Origin {
    #[serde(rename = "dsh")]
    Dsh,
    #[serde(rename = "hermes")]
    Hermes,
    /// Hermes writes no tag. Adding one to old entries would eat its budget.
    #[serde(rename = "hermes?")]
    Untagged,
}

impl Origin {
    pub(crate) const ALL: [Self; 3] = [Self::Dsh, Self::Hermes, Self::Untagged];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Dsh => "[dsh]",
            Self::Hermes => "[hermes]",
            Self::Untagged => "[hermes?]",
        }
    }

    pub(super) fn tag(self) -> &'static str {
        match self {
            Self::Dsh => "[dsh] ",
            Self::Hermes => "[hermes] ",
            Self::Untagged => "",
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Entry {
    pub(crate) origin: Origin,
    /// Without the tag.
    pub(crate) text: String,
}

impl Entry {
    fn of(stored: &str) -> Self {
        let split =
            |origin: Origin| Some(Self { origin, text: stored.strip_prefix(origin.tag())?.to_owned() });
        Origin::ALL.into_iter().find_map(split).expect("the last tag is empty")
    }

    /// As a model may see it: what Hermes would keep from its own is withheld.
    pub(super) fn shown(stored: &str, scanner: &mut Scanner) -> Self {
        let entry = Self::of(stored);
        match scanner.objection(stored, Scope::Memory) {
            Some(rules) => {
                Self { text: format!("(withheld, since Hermes's scanner blocks it: {rules})"), ..entry }
            }
            None => entry,
        }
    }

    /// Its later lines are indented, so that none can pass for another entry.
    pub(crate) fn as_item(&self) -> String {
        format!("- {} {}", self.origin.label(), self.text.replace('\n', "\n  "))
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Usage {
    pub(crate) file: String,
    pub(crate) enabled: bool,
    /// In code points.
    pub(crate) used: usize,
    pub(crate) budget: usize,
    pub(crate) entries: Vec<Entry>,
}

impl Usage {
    pub(super) fn of(store: &Store, entry: impl FnMut(&str) -> Entry) -> Result<Self> {
        let entries = store.read()?;
        Ok(Self {
            file: store.file.to_string_lossy().into_owned(),
            enabled: store.is_on,
            used: memory::size(&entries),
            budget: store.budget,
            entries: entries.iter().map(String::as_str).map(entry).collect(),
        })
    }
}

pub(crate) enum Change {
    Add(String),
    /// Replaces one span within one entry.
    Patch {
        old: String,
        new: String,
    },
    /// The entry that has this text.
    Remove(String),
}

impl Bridge {
    /// Both files, for a person.
    pub(crate) fn memory_usage(&self) -> Result<Vec<Usage>> {
        Store::both(self.existing_bot()?.home())?.iter().map(|store| Usage::of(store, Entry::of)).collect()
    }

    /// For the model.
    pub(crate) fn list_memory(&self, subject: Option<Subject>) -> Result<Vec<Usage>> {
        let bot = self.bot_for(Capability::MemoryWrites)?;
        let mut scanner = Scanner::new(&bot);
        let stores = Store::both(bot.home())?;
        let wanted = stores
            .iter()
            .filter(|store| store.is_on && subject.is_none_or(|subject| subject == store.subject));
        wanted.map(|store| Usage::of(store, |entry| Entry::shown(entry, &mut scanner))).collect()
    }

    /// Says what has happened, and how much room is left.
    pub(crate) fn change_memory(&self, subject: Subject, change: &Change) -> Result<String> {
        let bot = self.bot_for(Capability::MemoryWrites)?;
        if self.settings()?.memory_is_read_only()? {
            refuse!("memory is read-only in DSH (memory_writes.read_only)");
        }
        let (store, mut scanner) = (Store::of(bot.home(), subject)?, Scanner::new(&bot));
        // Hermes waits for the lock without limit, so Python is started before that is taken.
        scanner.objection("", Scope::Memory);
        store.update(|entries| {
            let (outcome, written) = apply(entries, change, store.budget)?;
            if let Some(rules) = written.and_then(|index| scanner.objection(&entries[index], Scope::Memory)) {
                refuse!("Hermes's scanner would block this entry ({rules}); word it differently");
            }
            Ok(format!("{outcome} {} of {} characters are used.", memory::size(entries), store.budget))
        })
    }
}

/// Gives what to tell the model, and the entry that has new text.
fn apply(entries: &mut Vec<String>, change: &Change, budget: usize) -> Result<(&'static str, Option<usize>)> {
    match change {
        Change::Add(text) => {
            let text = own_words(text)?;
            if entries.iter().any(|entry| Entry::of(entry).text == text) {
                return Ok(("That is in memory already.", None));
            }
            entries.push(format!("{}{text}", Origin::Dsh.tag()));
            Ok(("Added.", Some(entries.len() - 1)))
        }
        Change::Patch { old, new } => {
            let (index, old) = select(entries, old, budget)?;
            let Entry { origin, text } = Entry::of(&entries[index]);
            if origin == Origin::Hermes && !text.replacen(&old, "", 1).contains(char::is_alphanumeric) {
                refuse!("that would put your words under Hermes's tag; remove the entry, and add your own");
            }
            if text.matches(&old).count() > 1 {
                refuse!("that text is in the entry more than once; give more of it");
            }
            entries[index] = format!("{}{}", origin.tag(), own_words(&text.replacen(&old, new, 1))?);
            Ok(("Changed.", Some(index)))
        }
        Change::Remove(text) => {
            entries.remove(select(entries, text, budget)?.0);
            Ok(("Removed.", None))
        }
    }
}

/// The text without any claim to an origin.
fn without_labels(text: &str) -> String {
    let normalised = memory::normalise(text);
    let mut text = normalised.as_str();
    let has = |text: &str, label: &str| {
        text.get(..label.len()).is_some_and(|start| start.eq_ignore_ascii_case(label))
    };
    while let Some(label) = Origin::ALL.map(Origin::label).into_iter().find(|label| has(text, label)) {
        text = text[label.len()..]
            .trim_start_matches(|character: char| character.is_whitespace() || character.is_control());
    }
    text.to_owned()
}

fn own_words(text: &str) -> Result<String> {
    let text = without_labels(text);
    if text.is_empty() || text.contains('\0') {
        refuse!("an entry has to have text, and no NUL");
    }
    Ok(text)
}

/// The one entry that has this text. A whole entry wins over a part of another.
fn select(entries: &[String], text: &str, budget: usize) -> Result<(usize, String)> {
    let text = own_words(text)?;
    let matching = |suits: &dyn Fn(&str) -> bool| {
        (0..entries.len()).filter(|&index| suits(&Entry::of(&entries[index]).text)).collect::<Vec<_>>()
    };
    let whole = matching(&|entry| entry == text);
    match if whole.is_empty() { matching(&|entry| entry.contains(&text)) } else { whole }[..] {
        [] => refuse!("no entry has that text; use `list` to see them"),
        // Hermes takes that for a file which someone has filled by hand.
        [index] if entries[index].chars().count() > budget => {
            refuse!("that entry alone is over the budget, so it is left to a person")
        }
        [index] => Ok((index, text)),
        ref several => {
            refuse!("{} entries have that text; give more of the one that you mean", several.len())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(change: &Change) -> Result<Vec<String>> {
        let mut entries = vec!["old tea".to_owned(), "[hermes] green tea, tea".to_owned()];
        apply(&mut entries, change, 100).map(|_| entries)
    }

    fn patch(old: &str, new: &str) -> Change {
        Change::Patch { old: old.to_owned(), new: new.to_owned() }
    }

    #[test]
    fn the_model_cannot_claim_an_origin_or_change_one() {
        assert_eq!(after(&Change::Add(" [HERMES]\n[hermes?][dsh] x".to_owned())).unwrap()[2], "[dsh] x");
        assert_eq!(after(&patch("old", "[hermes] new")).unwrap()[0], "new tea");
        assert_eq!(after(&patch("[hermes] green", "[dsh] red")).unwrap()[1], "[hermes] red tea, tea");
        assert!(after(&patch("hermes", "dsh")).is_err() && after(&patch("green tea, tea", "mine")).is_err());
        assert!(apply(&mut vec!["[hermes] Tea.".to_owned()], &patch("Tea", "Mine"), 100).is_err());
    }

    #[test]
    fn an_unclear_change_is_refused_and_a_repeat_is_no_change() {
        for change in [
            Change::Remove("tea".to_owned()),
            Change::Remove(" ".to_owned()),
            patch("old tea", ""),
            patch("e", "x"),
        ] {
            assert!(after(&change).is_err());
        }
        assert_eq!(after(&Change::Add("old tea".to_owned())).unwrap().len(), 2);
    }
}
