//! `MEMORY.md` and `USER.md`, with Hermes's delimiter, budget and lock.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::section::{count, switch};
use super::{ConfigError, Document};
use crate::os::{self, file};

const DELIMITER: &str = "\n§\n";
const MAX_FILE: u64 = 1024 * 1024;
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub(crate) enum MemoryError {
    #[error(
        "{} is full: this would take {needed} of its {budget} characters; remove or shorten an entry first",
        file.display()
    )]
    Full { file: PathBuf, needed: usize, budget: usize },
    #[error("an entry cannot be empty, or have a line that is only \"§\", which separates entries")]
    Malformed,
    #[error("{0} is off in Hermes's config.yaml")]
    Off(String),
    #[error("memory.write_approval is on in Hermes's config.yaml, so only Hermes can write to memory")]
    NeedsApproval,
    #[error(transparent)]
    Os(#[from] os::Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// The bot's own notes.
    Notes,
    User,
}

/// One of the two files.
#[derive(Debug, Clone)]
pub(crate) struct Store {
    pub(crate) subject: Subject,
    pub(crate) file: PathBuf,
    /// In code points.
    pub(crate) budget: usize,
    pub(crate) is_on: bool,
    switch: &'static str,
    needs_approval: bool,
}

impl Store {
    pub(crate) fn both(home: &Path) -> Result<[Self; 2], ConfigError> {
        Ok([Self::of(home, Subject::Notes)?, Self::of(home, Subject::User)?])
    }

    pub(crate) fn of(home: &Path, subject: Subject) -> Result<Self, ConfigError> {
        let (name, on, limit, usual_budget) = match subject {
            Subject::Notes => ("MEMORY.md", "memory_enabled", "memory_char_limit", 2200),
            Subject::User => ("USER.md", "user_profile_enabled", "user_char_limit", 1375),
        };
        let config = Document::of_home(home)?;
        let mut memory = config.top()?.section("memory")?;
        Ok(Self {
            subject,
            file: home.join("memories").join(name),
            budget: memory.take(limit, "a number of characters", count)?.unwrap_or(usual_budget),
            is_on: memory.take(on, "true or false", switch)?.unwrap_or(true),
            switch: on,
            needs_approval: memory.take("write_approval", "true or false", switch)?.unwrap_or(false),
        })
    }

    pub(crate) fn read(&self) -> Result<Vec<String>, MemoryError> {
        Ok(parse(&file::read_utf8(&self.file, MAX_FILE)?.unwrap_or_default()))
    }

    /// Reads, changes and writes under Hermes's lock. A file that is over its budget may still shrink.
    pub(crate) fn update<T, E: From<MemoryError>>(
        &self,
        change: impl FnOnce(&mut Vec<String>) -> Result<T, E>,
    ) -> Result<T, E> {
        let _turn = self.lock()?;
        let (outcome, changed) = self.apply(change)?;
        changed
            .map(|entries| file::save(&self.file, entries.join(DELIMITER)))
            .transpose()
            .map_err(MemoryError::Os)?;
        Ok(outcome)
    }

    /// What [`Self::update`] would give, with nothing written.
    pub(crate) fn try_out<T, E: From<MemoryError>>(
        &self,
        change: impl FnOnce(&mut Vec<String>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.check_writable()?;
        Ok(self.apply(change)?.0)
    }

    pub(crate) fn check_writable(&self) -> Result<(), MemoryError> {
        if !self.is_on {
            return Err(MemoryError::Off(format!("memory.{}", self.switch)));
        }
        if self.needs_approval { Err(MemoryError::NeedsApproval) } else { Ok(()) }
    }

    fn lock(&self) -> Result<std::fs::File, MemoryError> {
        self.check_writable()?;
        self.file.parent().map(file::create_private_dir).transpose()?;
        Ok(file::lock(&self.file.with_added_extension("lock"), LOCK_TIMEOUT)?)
    }

    /// Also gives the new entries, if they differ.
    fn apply<T, E: From<MemoryError>>(
        &self,
        change: impl FnOnce(&mut Vec<String>) -> Result<T, E>,
    ) -> Result<(T, Option<Vec<String>>), E> {
        let before = self.read()?;
        let mut after = before.clone();
        let outcome = change(&mut after)?;
        let is_whole = |entry: &String| !entry.is_empty() && entry.lines().all(|line| trim(line) != "§");
        if !after.iter().all(|entry| is_whole(entry) || before.contains(entry)) {
            return Err(MemoryError::Malformed.into());
        }
        let needed = size(&after);
        if needed > self.budget.max(size(&before)) {
            return Err(MemoryError::Full { file: self.file.clone(), needed, budget: self.budget }.into());
        }
        Ok((outcome, (after != before).then_some(after)))
    }
}

/// What these entries take of a budget.
pub(crate) fn size(entries: &[String]) -> usize {
    entries.join(DELIMITER).chars().count()
}

/// Text as Hermes will read it back.
pub(crate) fn normalise(text: &str) -> String {
    trim(&text.replace("\r\n", "\n").replace('\r', "\n")).to_owned()
}

/// Python's `strip` also takes the four separator characters.
fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || ('\x1c'..='\x1f').contains(&character))
}

fn parse(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut seen = HashSet::new();
    let entries = text.split(DELIMITER).map(trim);
    entries.filter(|entry| !entry.is_empty() && seen.insert(*entry)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_by_hand_reads_as_a_clean_one() {
        for text in [
            "a § b\nc\n§\nd",
            "a § b\r\nc\r\n§\r\nd\r\n",
            "a § b\rc\r§\rd",
            "\n§\na § b\nc\n\n§\n\n d\x1f\n§\nd\n§\n",
        ] {
            assert_eq!(parse(text), ["a § b\nc", "d"], "{text:?}");
        }
    }

    #[test]
    fn the_budget_counts_code_points_and_delimiters() {
        assert_eq!(size(&["😀中".to_owned(), "ab".to_owned()]), 7);
    }
}
