//! The text that goes into DSH's system prompt: the persona, then the memory.

use std::fmt::Write as _;

use super::memory::Entry;
use super::{Bridge, Capability, Error, Result, refuse};
use crate::hermes::Profile;
use crate::hermes::memory::{self, Store, Subject};
use crate::hermes::scan::{Scanner, Scope};
use crate::os::file;

const MAX_FILE: u64 = 4 * 1024 * 1024;
const CUT: &str = "\n\n[… cut for length …]\n\n";

const MEMORY_HEADING: &str = "# Memory

You also run in Hermes Agent, and this memory is the same there. An entry marked [dsh] was written here, and one \
marked [hermes] there. [hermes?] means that it has no mark.";

impl Bridge {
    /// A part that cannot be read is replaced by the reason, which the model can pass on.
    pub(crate) fn prompt(&self) -> String {
        let mut scanner = None;
        let mut part = |capability, render: fn(&Self, &Profile, &mut Scanner) -> Result<String>| {
            let text = self
                .bot_for(capability)
                .and_then(|bot| render(self, &bot, scanner.get_or_insert_with(|| Scanner::new(&bot))));
            match text {
                Ok(text) => text,
                Err(Error::Off(_)) => String::new(),
                Err(error) => format!(
                    "Your {capability} from Hermes could not be read. If it matters, tell the user: {error}"
                ),
            }
        };
        let parts = [part(Capability::Persona, Self::persona), part(Capability::Memory, Self::memory)];
        parts.join("\n\n").trim().to_owned()
    }

    pub(super) fn persona(&self, bot: &Profile, scanner: &mut Scanner) -> Result<String> {
        let settings = self.settings()?.persona()?;
        let mut texts = Vec::new();
        for name in std::iter::once(&settings.file).chain(&settings.extra_files) {
            let path = bot.home().join(name);
            let text = match file::read_utf8(&path, MAX_FILE)? {
                Some(text) => memory::normalise(&text),
                None if name.as_os_str() == "SOUL.md" => continue,
                None => refuse!("there is no {}", path.display()),
            };
            if let Some(rules) = scanner.objection(&text, Scope::Context) {
                refuse!("Hermes's scanner blocks {} ({rules})", path.display());
            }
            texts.push(text);
        }
        Ok(shorten(texts.join("\n\n").trim(), settings.max_bytes))
    }

    fn memory(&self, bot: &Profile, scanner: &mut Scanner) -> Result<String> {
        let mut text = String::new();
        for store in Store::both(bot.home())?.iter().filter(|store| store.is_on) {
            let heading = match store.subject {
                Subject::Notes => "Your notes",
                Subject::User => "About the user",
            };
            let lines = match store.read() {
                Ok(entries) => entries.iter().map(|entry| Entry::shown(entry, scanner).as_item()).collect(),
                Err(error) => vec![format!("This could not be read. If it matters, tell the user: {error}")],
            };
            if !lines.is_empty() {
                write!(text, "\n\n## {heading}\n\n{}", lines.join("\n")).expect("a string can be written to");
            }
        }
        if text.is_empty() {
            return Ok(text);
        }
        Ok(shorten(&format!("{MEMORY_HEADING}{text}"), self.settings()?.memory_max_bytes()?))
    }
}

/// Like Hermes, it keeps the beginning and the end.
fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let Some(room) = max_bytes.checked_sub(CUT.len()) else { return String::new() };
    let (head, tail) =
        (text.floor_char_boundary(room - room / 4), text.ceil_char_boundary(text.len() - room / 4));
    [&text[..head], CUT, &text[tail..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cap_is_exceeded_or_splits_a_character() {
        let text = format!("start{}end", "中😀".repeat(40));
        assert!((0..400).all(|cap| shorten(&text, cap).len() <= cap));
        assert!(shorten(&text, 100).starts_with("start") && shorten(&text, 100).ends_with("end"));
        assert_eq!(shorten(&text, text.len()), text);
    }
}
