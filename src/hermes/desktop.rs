//! The settings that a desktop gets wherever it runs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::config::{megabytes, minutes_or_never};
use super::section::Section;
use super::{ConfigError, TimelineSettings};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DesktopSettings {
    /// Zero is no limit, for both.
    pub(crate) max_memory_mb: u64,
    pub(crate) max_files_mb: u64,
    /// How long the browser goes unused before it is frozen. It is unset for never.
    pub(crate) sleep_after: Option<Duration>,
    pub(crate) timeline: TimelineSettings,
    /// Such as `Asia/Tokyo`.
    pub(crate) timezone: Option<String>,
    /// Such as `de-DE`.
    pub(crate) locale: Option<String>,
}

impl Default for DesktopSettings {
    fn default() -> Self {
        Self {
            max_memory_mb: 2048,
            max_files_mb: 10_240,
            sleep_after: Some(Duration::from_mins(5)),
            timeline: TimelineSettings::default(),
            timezone: None,
            locale: None,
        }
    }
}

impl DesktopSettings {
    pub(super) fn read(top: &mut Section<'_>, ours: &mut Section<'_>) -> Result<Self, ConfigError> {
        let (default, variables, limit) =
            (Self::default(), top.variables, "a number of megabytes, or 0 for no limit");
        let given = |name: &str| variables.get(name).filter(|value| !value.trim().is_empty());
        let in_file = top.take_exact("timezone", "the name of a time zone, such as Asia/Tokyo", timezone)?;
        let names = ["LANGUAGE", "LC_ALL", "LANG"];
        let of_variables = || {
            names
                .map(|name| variables.in_file(name))
                .into_iter()
                .chain(names.map(given))
                .flatten()
                .find_map(|text| locale(&text))
        };
        Ok(Self {
            max_memory_mb: ours.take("max_memory_mb", limit, megabytes)?.unwrap_or(default.max_memory_mb),
            max_files_mb: ours.take("max_files_mb", limit, megabytes)?.unwrap_or(default.max_files_mb),
            sleep_after: minutes_or_never(ours, "sleep_after_minutes")?.unwrap_or(default.sleep_after),
            timeline: TimelineSettings::read(ours)?,
            // The order is Hermes's.
            timezone: given("HERMES_TIMEZONE")
                .and_then(|name| timezone(&name))
                .or(in_file)
                .or_else(|| timezone(&variables.in_file("TZ")?)),
            locale: ours
                .take("locale", "a language with any region, such as de or pt-BR", locale)?
                .or_else(of_variables),
        })
    }
}

/// In the database's own spelling. A machine with no database cannot tell a wrong name.
fn timezone(name: &str) -> Option<String> {
    let (database, name) = (jiff::tz::db(), name.trim());
    match database.get(name) {
        Ok(zone) => zone.iana_name().map(str::to_owned),
        Err(_) => database.is_definitively_empty().then(|| name.to_owned()),
    }
}

/// Reads `de_DE.UTF-8` too.
fn locale(text: &str) -> Option<String> {
    let mut parts = text.trim().split(['.', '@', ':']).next()?.split(['_', '-']);
    let language = parts.next().filter(|part| (2..=3).contains(&part.len()))?.to_lowercase();
    let tag = parts.fold(language, |tag, part| {
        format!("{tag}-{}", if part.len() == 2 { part.to_uppercase() } else { part.to_owned() })
    });
    (tag.len() <= 20
        && tag
            .split('-')
            .all(|part| !part.is_empty() && part.chars().all(|letter| letter.is_ascii_alphanumeric())))
    .then_some(tag)
}
