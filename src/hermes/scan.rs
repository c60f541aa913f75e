//! Whether Hermes would keep a text out of its prompt, as a likely injection.

use std::time::Duration;

use super::Profile;
use super::python::{PythonError, Question, Worker};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy)]
pub(crate) enum Scope {
    /// `SOUL.md` and `AGENTS.md`, of which one match hides the whole file.
    Context,
    /// An entry of memory, which has more rules.
    Memory,
}

/// Asks Hermes's scanner. Where that cannot be had, only invisible characters are objected to.
pub(crate) struct Scanner {
    profile: Profile,
    /// Started at the first question.
    worker: Option<Result<Worker, PythonError>>,
}

impl Scanner {
    pub(crate) fn new(profile: &Profile) -> Self {
        Self { profile: profile.clone(), worker: None }
    }

    /// The names of the rules that the text matches, if there are any.
    pub(crate) fn objection(&mut self, text: &str, scope: Scope) -> Option<String> {
        let scope = match scope {
            Scope::Context => "context",
            Scope::Memory => "strict",
        };
        let worker = self.worker.get_or_insert_with(|| Worker::start(&self.profile));
        if let Ok(running) = worker {
            match running.ask::<Vec<String>>(&Question::Scan { text, scope }, TIMEOUT) {
                Ok(rules) => return (!rules.is_empty()).then(|| rules.join(", ")),
                Err(error) => *worker = Err(error),
            }
        }
        let invisible = text.chars().find(|character| is_invisible(*character))?;
        Some(format!("invisible_unicode_U+{:04X}", u32::from(invisible)))
    }

    /// Why Hermes's scanner has not been used.
    pub(crate) fn failure(&self) -> Option<&PythonError> {
        self.worker.as_ref()?.as_ref().err()
    }
}

pub(crate) fn is_invisible(character: char) -> bool {
    matches!(u32::from(character), 0x200b..=0x200d | 0x202a..=0x202e | 0x2060 | 0x2062..=0x2064 | 0x2066..=0x2069 | 0xfeff)
}
