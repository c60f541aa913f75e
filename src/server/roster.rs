//! The list of bots in the form of Hermes's own, for Hermes Desktop.

use serde::Serialize;

use super::App;
use crate::hermes::Profile;
use crate::os::blocking;

#[derive(Serialize)]
pub(super) struct Roster {
    profiles: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    display_name: String,
    description: String,
    path: String,
    is_default: bool,
}

pub(super) async fn read(app: &App) -> Roster {
    let root = app.settings.profile.root().clone();
    blocking(move || {
        let row = |profile: Profile| {
            let card = profile.card();
            Row {
                name: profile.name().to_owned(),
                display_name: card.display_name,
                description: card.description,
                path: profile.key(),
                is_default: profile.home() == root.path(),
            }
        };
        Roster { profiles: root.profiles().into_iter().map(row).collect() }
    })
    .await
}
