//! The variables that Hermes would see for a profile: its `.env` laid over our own environment.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use super::dotenv;
use crate::os::{self, Step as _, file};

const MAX_FILE: u64 = 1024 * 1024;

/// Holds API keys, so it has no `Debug`.
#[derive(Default)]
pub(crate) struct Variables(HashMap<String, String>);

impl Variables {
    pub(crate) fn load(home: &Path) -> os::Result<Self> {
        let path = home.join(".env");
        let text = file::read_text(&path, MAX_FILE)?.unwrap_or_default();
        // UTF-16 spoils every name. A stray byte in a value matters only where that is one of our settings.
        let is_garbled = |(name, value): (&String, &String)| {
            let is_setting = ["AGENT_BROWSER_", "TERMINAL_"].iter().any(|prefix| name.starts_with(prefix));
            name.contains('\0') || (is_setting && value.contains(char::REPLACEMENT_CHARACTER))
        };
        let cause = match dotenv::parse(&text, |name| std::env::var(name).ok()) {
            None => format!("its values grow past {} MiB", dotenv::MAX_EXPANDED >> 20),
            Some(all) if all.iter().any(is_garbled) => "it is not saved as UTF-8".to_owned(),
            Some(all) => return Ok(Self(all)),
        };
        Err(io::Error::other(cause)).step("read", path)
    }

    pub(crate) fn all_in_file(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// What `.env` alone says.
    pub(crate) fn in_file(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        // This is what Hermes gives an MCP server for a variable that it was to pass on and does not have.
        let is_set = |value: &String| *value != Self::reference(name);
        self.in_file(name).or_else(|| std::env::var(name).ok().filter(is_set))
    }

    /// How `config.yaml` refers to a variable.
    pub(crate) fn reference(name: &str) -> String {
        format!("${{{name}}}")
    }

    /// The names of the variables that [`Self::expand`] would leave as written.
    pub(super) fn unset_in(&self, text: &str) -> Vec<String> {
        let names = text
            .split("${")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0.trim_start_matches("env:")));
        names.filter(|name| self.get(name).is_none()).map(str::to_owned).collect()
    }

    /// Fills in each `${NAME}` and `${env:NAME}`. Like Hermes, leaves those that are unset as written.
    pub(super) fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((name, after)) = rest.split_once('}')
        {
            let value = self.get(name.strip_prefix("env:").unwrap_or(name));
            expanded += before;
            expanded += &value.unwrap_or_else(|| Self::reference(name));
            text = after;
        }
        expanded + text
    }
}
