//! The Chromium settings that have no flag. They are written to a profile that no browser has open.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::os::{self, file};

const MAX_FILE: u64 = 64 << 20;

/// Chromium's own pages that stay open to the agent. With the others, it could turn on the saving of passwords, trust a
/// certificate of its own, or log traffic to a file.
const HARMLESS_PAGES: [&str; 13] = [
    "newtab",
    "new-tab-page",
    "new-tab-page-third-party",
    "bookmarks",
    "downloads",
    "print",
    "version",
    "gpu",
    "sandbox",
    "credits",
    // The browser's own window is made of these.
    "top-chrome",
    "resources",
    "theme",
];

/// For a browser that the agent can drive.
pub(super) fn restrict(data: &Path, downloads: &Path) -> os::Result<()> {
    let downloads = json!(downloads.to_string_lossy());
    write(
        data,
        [
            // "Continue where you left off". Without it, closing the last window drops session cookies.
            ("session.restore_on_startup", json!(1)),
            // An offer to save a password or a card would show it to the agent at one click.
            ("credentials_enable_service", json!(false)),
            ("autofill.credit_card_enabled", json!(false)),
            // No offer to sign in to Chromium itself.
            ("signin.allowed_on_next_startup", json!(false)),
            // A page could go on recording the screen during a hold.
            ("hardware.screen_capture_enabled", json!(false)),
            // An address that a person has visited may be a link that signs in.
            ("history.saving_disabled", json!(true)),
            ("download.default_directory", downloads.clone()),
            ("download.prompt_for_download", json!(false)),
            // Where the dialogs for saving and for choosing a file open.
            ("savefile.default_directory", downloads.clone()),
            ("selectfile.last_directory", downloads),
            ("policy.url_blocklist", json!(["chrome://*"])),
            ("policy.url_allowlist", json!(HARMLESS_PAGES.map(|host| format!("chrome://{host}")))),
        ],
    )
}

/// Opens Chromium's own pages again, for a person who runs a browser on this profile.
pub(super) fn unblock_pages(data: &Path) -> os::Result<()> {
    write(data, [("policy.url_blocklist", json!([]))])
}

fn write<const N: usize>(data: &Path, settings: [(&str, Value); N]) -> os::Result<()> {
    let folder = data.join("Default");
    let path = folder.join("Preferences");
    // Chromium too starts afresh from a damaged file.
    let before: Value = file::read(&path, MAX_FILE)?
        .and_then(|stored| serde_json::from_slice(&stored).ok())
        .unwrap_or_default();
    let mut after = before.clone();
    for (name, value) in settings {
        *name.split('.').fold(&mut after, |section, key| {
            if !section.is_object() {
                *section = Map::new().into();
            }
            &mut section[key]
        }) = value;
    }
    if after == before {
        return Ok(());
    }
    file::create_private_dir(&folder)?;
    file::replace(&path, after.to_string())
}
