//! `place.json`: the sandbox in which a screen is, from just before it starts until it is known to have
//! stopped. It completes Hermes's `sandbox.json`, which has no room for an SSH host or an engine.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::desktop::keeper::Stop;
use crate::desktop::lifecycle;
use crate::hermes::{Marker, Profile, StateDir};
use crate::os::{self, file};
use crate::place::{self, Channel, Place, PlaceError, Progress};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Whereabouts {
    pub(crate) place: Place,
    /// The screen's name in the sandbox, which it keeps if the profile is renamed.
    pub(super) profile: String,
    /// Tells this profile from one of the same name in another home, or on another machine.
    tenant: String,
    /// The state folder in which this was written.
    folder: PathBuf,
}

impl Whereabouts {
    pub(crate) fn new(profile: &Profile, place: Place) -> Self {
        let machine = nix::unistd::gethostname().unwrap_or_default();
        let tenant = place::digest(format!("{} {}", machine.display(), profile.key()));
        Self { place, tenant, profile: profile.name().to_owned(), folder: profile.state().path().to_owned() }
    }

    /// `None` unless the profile's screen is in a sandbox. Hermes's marker outranks our record.
    pub(crate) fn of(profile: &Profile) -> Option<Result<Self, PlaceError>> {
        let state = profile.state();
        let (ours, marker) = (Self::load(&state), Marker::load(&state));
        match (ours, marker) {
            (Some(ours), marker) if marker.as_ref().is_none_or(|marker| ours.place.is_named_by(marker)) => {
                // The screen of a copied profile is the original's, and not the copy's to touch.
                (state.is_at(&ours.folder) != Some(false)).then_some(Ok(ours))
            }
            (_, marker) => {
                let marker =
                    marker.filter(|marker| marker.profile.is_empty() || marker.profile == profile.name())?;
                Some(Place::of_marker(&marker, profile).map(|place| Self::new(profile, place)))
            }
        }
    }

    /// Runs an anchor for the screen, and first gets this program there if need be.
    pub(crate) async fn anchor(
        &self,
        state: &StateDir,
        progress: Progress<'_>,
    ) -> Result<Channel, PlaceError> {
        self.place
            .run_ourselves(state, &["internal", "anchor", "--", &self.profile, &self.tenant], progress)
            .await
    }

    pub(super) fn load(state: &StateDir) -> Option<Self> {
        file::load_record(&state.place_record())
    }

    pub(super) fn save(&self, state: &StateDir) -> os::Result<()> {
        let folder = state.resolved()?.path().to_owned();
        file::save_record(&state.place_record(), &Self { folder, ..self.clone() })
    }

    /// Takes the screen for stopped from now on. Call it under `start.lock`, as its tether or with none left.
    pub(crate) async fn conclude(&self, state: &StateDir, stop: Stop) {
        // Hermes may have started a screen elsewhere meanwhile.
        if Marker::load(state).is_none_or(|marker| self.place.is_named_by(&marker)) {
            Self::erase(state);
        }
        file::remove(&state.place_record());
        lifecycle::record_stop(state, stop);
        self.place.leave(state).await;
    }

    /// Removes all files that say there is a screen in a sandbox.
    pub(crate) fn erase(state: &StateDir) {
        let sockets = [state.rfb_socket(), state.tether_socket()];
        let records = [state.env(), state.activity(), state.sandbox_marker(), state.place_record()];
        sockets.iter().chain(&records).for_each(|path| file::remove(path));
    }
}
