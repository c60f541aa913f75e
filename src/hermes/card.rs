//! How a bot presents itself: its `profile.yaml`.

use super::Profile;
use super::yaml::{self, Node};
use crate::os::file;

const MAX_FILE: u64 = 1024 * 1024;

pub(crate) struct Card {
    pub(crate) display_name: String,
    pub(crate) description: String,
}

impl Profile {
    /// As in Hermes, a file that cannot be read leaves the bot with its plain name.
    pub(crate) fn card(&self) -> Card {
        let text = file::read_text(&self.home().join("profile.yaml"), MAX_FILE).ok().flatten();
        let document = text.and_then(|text| yaml::parse(&text).ok()).unwrap_or(Node::Null);
        let text_at = |path: &[&str]| {
            let text = path.iter().fold(&document, |node, key| &node[*key]).text()?;
            Some(text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        // Hermes fills in the plain name where there is no other.
        let chosen = text_at(&["display_name"]).filter(|name| name != self.name());
        Card {
            display_name: chosen
                .or_else(|| text_at(&["ui_meta", "hermes-bots", "title"]))
                .unwrap_or_else(|| self.name().to_owned()),
            description: text_at(&["description"]).unwrap_or_default(),
        }
    }
}
