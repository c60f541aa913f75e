//! The settings that the pane and the command line can change. One that runs a command, weakens confinement or gives the bot a
//! link is not among them, and stays in the file alone.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::{Config, ConfigFile, Document, Edit, EditError};

const SECTION: &str = "bot_desktop";
const MAX_VALUE: usize = 2000;

/// Each with its default, as it would be written.
const SETTINGS: [(&str, &str); 14] = [
    ("geometry", "1440x900"),
    ("locale", ""),
    ("proxy", ""),
    ("auto_start", "false"),
    ("sleep_after_minutes", "5"),
    ("idle_stop_minutes", "30"),
    ("max_memory_mb", "2048"),
    ("min_free_memory_mb", "1536"),
    ("max_files_mb", "10240"),
    ("notify_url", ""),
    ("help_expires_hours", "24"),
    ("timeline", "pictures"),
    ("timeline_days", "7"),
    ("timeline_max_mb", "256"),
];

#[derive(Debug, thiserror::Error)]
pub(crate) enum SettingError {
    #[error("{0:?} cannot be changed here; these can: {keys}. Any other is changed in config.yaml", keys = SETTINGS.map(|(key, _)| key).join(", "))]
    NotHere(String),
    #[error("{0} must be one line of up to {MAX_VALUE} bytes, and can name a variable only in config.yaml")]
    NotPlain(String),
    #[error("{0}")]
    Value(String),
    #[error(transparent)]
    Edit(#[from] EditError),
}

#[derive(Serialize)]
pub(crate) struct Setting {
    pub(crate) key: &'static str,
    /// As it is written, without what is secret in it. It is unset where the default counts.
    pub(crate) value: Option<String>,
    pub(crate) default: &'static str,
}

pub(crate) fn read(home: &Path) -> Result<Vec<Setting>, EditError> {
    let file = ConfigFile::open(home)?;
    let value = |key| file.text(SECTION, key).filter(|text| !text.is_empty()).map(|text| masked(key, text));
    Ok(SETTINGS.into_iter().map(|(key, default)| Setting { key, value: value(key), default }).collect())
}

/// Makes all the changes or none. An empty value brings the default back.
pub(crate) fn change(home: &Path, changes: &[(String, String)]) -> Result<(), SettingError> {
    let mut file = ConfigFile::open(home)?;
    for (key, text) in changes {
        let key = key.trim().trim_start_matches("bot_desktop.");
        if !SETTINGS.iter().any(|(known, _)| *known == key) {
            return Err(SettingError::NotHere(key.chars().take(60).collect()));
        }
        match text.trim() {
            "" if file.entry(SECTION, key).is_none() => {}
            "" => file.undo(&Edit::addition(SECTION, key))?,
            text => drop(file.set(SECTION, key, &checked(key, text)?)?),
        }
    }
    Ok(file.save().map_err(EditError::from)?)
}

fn checked(key: &str, text: &str) -> Result<Value, SettingError> {
    if text.len() > MAX_VALUE || text.contains("${") || text.contains(char::is_control) {
        return Err(SettingError::NotPlain(key.to_owned()));
    } else if text.contains(HIDDEN) {
        return Err(SettingError::Value(format!("{key} has a part that was hidden; give it in full")));
    }
    let value =
        serde_json::from_str(text).ok().filter(|value: &Value| value.is_number() || value.is_boolean());
    let value = value.unwrap_or_else(|| text.into());
    let read =
        || Config::from_document(Document::of_text(&json!({SECTION: {key: value}}).to_string())?.top()?);
    read().map_err(|error| SettingError::Value(error.to_string().trim_start_matches(": ").to_owned()))?;
    Ok(value)
}

const HIDDEN: char = '…';

/// The path of an address for notifications is its secret.
fn masked(key: &str, text: String) -> String {
    match (key, Url::parse(&text), text.rsplit_once('@')) {
        ("notify_url", Ok(url), _) => format!("{}/{HIDDEN}", url.origin().ascii_serialization()),
        ("proxy", _, Some((before, host))) => {
            let scheme = before.find("://").map_or("", |end| &before[..end + 3]);
            format!("{scheme}{HIDDEN}@{host}")
        }
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_default_is_the_one_that_an_empty_file_gives() {
        let home = tempfile::tempdir().unwrap();
        let unset = Config::load(home.path()).unwrap();
        change(home.path(), &SETTINGS.map(|(key, default)| (key.to_owned(), default.to_owned()))).unwrap();
        assert!(
            read(home.path())
                .unwrap()
                .iter()
                .all(|setting| setting.value.as_deref().unwrap_or("") == setting.default)
        );
        assert_eq!(Config::load(home.path()).unwrap(), unset);
    }
}
