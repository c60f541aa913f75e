//! `place.json`: the sandbox in which a screen is, from just before it starts until it is known to have
//! stopped. It completes Hermes's `sandbox.json`, which has no room for an SSH host or an engine.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Channel, Sandbox, digest};
use crate::guest::keeper::Stop;
use crate::guest::lifecycle;
use crate::hermes::Profile;
use crate::os::{self, file};
use crate::place::{PlaceError, Progress};
use crate::state::{ControlDir, Marker, names};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SandboxRecord {
    #[serde(rename = "place")]
    pub(crate) sandbox: Sandbox,
    /// The screen's name in the sandbox, which it keeps if the profile is renamed.
    pub(crate) profile: String,
    /// The name under which its logins are kept there, if that is another.
    storage: Option<String>,
    /// Tells this profile from one of the same name in another home, or on another machine.
    tenant: String,
    /// The state folder in which this was written.
    folder: PathBuf,
}

impl SandboxRecord {
    pub(crate) fn new(profile: &Profile, sandbox: Sandbox) -> Self {
        let machine = os::hostname();
        let tenant = digest(format!("{} {}", machine.display(), profile.key()));
        Self {
            sandbox,
            tenant,
            storage: Some(names::in_sandbox(profile)),
            profile: profile.name().to_owned(),
            folder: ControlDir::of(profile).path().to_owned(),
        }
    }

    /// `None` unless the profile's screen is in a sandbox. Hermes's marker outranks our record.
    pub(crate) fn of(profile: &Profile) -> Option<Result<Self, PlaceError>> {
        let state = ControlDir::of(profile);
        let (ours, marker) = (Self::load(&state), Marker::load(&state));
        match (ours, marker) {
            (Some(ours), marker) if marker.as_ref().is_none_or(|marker| ours.sandbox.is_named_by(marker)) => {
                // The screen of a copied profile is the original's, and not the copy's to touch.
                (state.is_at(&ours.folder) != Some(false)).then_some(Ok(ours))
            }
            (_, marker) => {
                let marker =
                    marker.filter(|marker| marker.profile.is_empty() || marker.profile == profile.name())?;
                Some(Sandbox::of_marker(&marker, profile).map(|sandbox| Self::new(profile, sandbox)))
            }
        }
    }

    /// Runs a tether's remote end for the screen, and first gets this program there if need be.
    pub(crate) async fn open_channel(
        &self,
        state: &ControlDir,
        progress: Progress<'_>,
    ) -> Result<Channel, PlaceError> {
        let arguments = ["internal", "remote", "--", &self.profile, &self.tenant, self.storage()];
        self.sandbox.run_ourselves(state, &arguments, progress).await
    }

    /// Removes the bot's logins and files from the sandbox. Its screen must have stopped.
    pub(crate) async fn erase_storage(&self, state: &ControlDir) -> Result<(), PlaceError> {
        self.sandbox
            .run_ourselves(state, &["internal", "erase", "--", self.storage()], &|_| ())
            .await
            .map(drop)
    }

    fn storage(&self) -> &str {
        self.storage.as_ref().unwrap_or(&self.profile)
    }

    pub(crate) fn load(state: &ControlDir) -> Option<Self> {
        file::load_record(&state.place_record())
    }

    pub(crate) fn save(&self, state: &ControlDir) -> os::Result<()> {
        let folder = state.resolved()?.path().to_owned();
        file::save_record(&state.place_record(), &Self { folder, ..self.clone() })
    }

    /// Takes the screen for stopped from now on. Call it under `start.lock`, as its tether or with none left.
    pub(crate) async fn conclude(&self, state: &ControlDir, stop: Stop) {
        // Hermes may have started a screen elsewhere meanwhile.
        if Marker::load(state).is_none_or(|marker| self.sandbox.is_named_by(&marker)) {
            Self::erase(state);
        }
        file::remove(&state.place_record());
        lifecycle::record_stop(state, stop);
        self.sandbox.leave(state).await;
    }

    /// Removes all files that say there is a screen in a sandbox.
    pub(crate) fn erase(state: &ControlDir) {
        let sockets = [state.rfb_socket(), state.tether_socket(), state.guest_socket()];
        let records = [state.env(), state.activity(), state.sandbox_marker(), state.place_record()];
        sockets.iter().chain(&records).for_each(|path| file::remove(path));
    }
}
