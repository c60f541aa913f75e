//! `sandbox.json`: Hermes's note that a profile's screen runs in a sandbox.

use serde::{Deserialize, Serialize};

use super::ControlDir;
use crate::os::{self, file};

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Marker {
    pub(crate) display: String,
    /// The state folder inside the sandbox.
    pub(crate) dir: String,
    pub(crate) profile: String,
    /// The name of Hermes's class for the backend.
    pub(crate) backend: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) container: Option<String>,
    /// The program with which Hermes reaches the container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) docker: Option<String>,
}

impl Marker {
    pub(crate) const DOCKER: &str = "DockerEnvironment";
    pub(crate) const SSH: &str = "SSHEnvironment";
    pub(crate) const SINGULARITY: &str = "SingularityEnvironment";

    /// As in Hermes, a file that is empty or damaged is no marker.
    pub(crate) fn load(state: &ControlDir) -> Option<Self> {
        let marker = serde_json::from_str(&file::peek(&state.sandbox_marker())?).ok()?;
        (marker != Self::default()).then_some(marker)
    }

    pub(crate) fn save(&self, state: &ControlDir) -> os::Result<()> {
        file::replace(&state.sandbox_marker(), serde_json::to_vec(self).expect("a struct of plain fields"))
    }
}
