//! What keeps a bot's name, once it is free again, from leading to what the earlier bot has left outside its folder.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::ControlDir;
use crate::hermes::Profile;
use crate::os::{self, file};

/// `storage.json`.
#[derive(Serialize, Deserialize)]
struct Storage {
    name: String,
    /// A copy of the folder has another home, and so storage of its own.
    home: String,
}

/// Call it before a bot gives up its name.
pub(crate) fn retire(profile: &Profile) -> os::Result<()> {
    let marker = marker(profile);
    marker.parent().map(file::create_private_dir).transpose()?;
    file::save(&marker, hex::encode(os::random::<4>()))
}

/// Says whether another bot has had this one's name.
pub(super) fn is_reused(profile: &Profile) -> bool {
    marker(profile).exists()
}

/// The name under which a sandbox keeps the bot's logins and files. It outlasts a rename.
pub(crate) fn in_sandbox(profile: &Profile) -> String {
    let kept = file::load_record::<Storage>(&ControlDir::of(profile).storage_record());
    match (kept.filter(|kept| kept.home == profile.key()), file::peek(&marker(profile))) {
        (Some(kept), _) => kept.name,
        (None, Some(suffix)) => format!("{:.50}-{suffix}", profile.name()),
        (None, None) => profile.name().to_owned(),
    }
}

pub(crate) fn keep_in_sandbox(profile: &Profile, name: String) -> os::Result<()> {
    file::save(
        &ControlDir::of(profile).storage_record(),
        file::encode_record(&Storage { name, home: profile.key() }),
    )
}

fn marker(profile: &Profile) -> PathBuf {
    profile.root().own_folder().join("retired").join(profile.name())
}
