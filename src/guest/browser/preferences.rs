//! The few Chromium settings that have no flag.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::os::{self, file};

const MAX_FILE: u64 = 64 << 20;

/// Adds our settings to a profile that no browser has open, except where someone has chosen otherwise.
pub(super) fn complete(data: &Path) -> os::Result<()> {
    let wanted = [
        // "Continue where you left off". Without it, closing the last window drops session cookies.
        (&["session", "restore_on_startup"][..], json!(1)),
        // An offer to save a password or a card would show it to the agent at one click.
        (&["credentials_enable_service"], json!(false)),
        (&["autofill", "credit_card_enabled"], json!(false)),
        // A page could go on recording the screen during a hold.
        (&["hardware", "screen_capture_enabled"], json!(false)),
        // An address that a person has visited may be a link that signs in.
        (&["history", "saving_disabled"], json!(true)),
    ];
    let folder = data.join("Default");
    let path = folder.join("Preferences");
    let stored = file::read(&path, MAX_FILE)?.unwrap_or_else(|| b"{}".to_vec());
    // A damaged file is left for Chromium, which sets it aside.
    let Ok(before) = serde_json::from_slice::<Value>(&stored) else { return Ok(()) };

    let mut after = before.clone();
    for (keys, value) in wanted {
        let place = keys.iter().try_fold(&mut after, |section, key| {
            if section.is_null() {
                *section = Map::new().into();
            }
            Some(section.as_object_mut()?.entry(*key).or_insert(Value::Null))
        });
        if let Some(unset @ Value::Null) = place {
            *unset = value;
        }
    }
    if after == before {
        return Ok(());
    }
    file::create_private_dir(&folder)?;
    file::replace(&path, after.to_string())
}
