//! Why a place cannot do what was asked.

use super::budget;
use crate::guest::CallError;
use crate::guest::keeper::LaunchError;
use crate::hermes::ConfigError;
use crate::os;

const WAYS_OUT: &str = "Use the desktop image that docs/placement.md describes, or set bot_desktop.placement to \
    gateway to run the screen on this host, outside the sandbox";

#[derive(Debug, thiserror::Error)]
pub(crate) enum PlaceError {
    #[error("cannot reach {place}: {cause}")]
    Unreachable { place: String, cause: String },
    /// The sandbox has stopped or been removed, and any screen in it has ended with it.
    #[error("{0}")]
    Gone(String),
    #[error("{place} lacks {}. {WAYS_OUT}", programs.join(", "))]
    Missing { place: String, programs: Vec<&'static str> },
    #[error("botscreen cannot run in {place}: {cause}. {WAYS_OUT}")]
    CannotRun { place: String, cause: String },
    /// The user has to choose or do something first.
    #[error("{0}")]
    Undecided(String),
    #[error("cannot {step}: {cause}")]
    Failed { step: String, cause: String },
    #[error("missing programs: {}; `botscreen install` installs them", .0.join(", "))]
    NotInstalled(Vec<&'static str>),
    #[error(
        "this profile's terminal runs in a {0} sandbox, where botscreen cannot run a screen; to run \
         it on this host, outside the sandbox, set bot_desktop.placement to gateway"
    )]
    Refused(String),
    #[error(
        "this screen runs on the host, but the profile's terminal is now in a sandbox; run `botscreen stop`, \
         or set bot_desktop.placement to gateway"
    )]
    Misplaced,
    /// The tether's own account of why the sandbox does not answer.
    #[error("{0}")]
    Disconnected(String),
    #[error(transparent)]
    LowMemory(#[from] budget::LowMemory),
    #[error(transparent)]
    Unconfined(#[from] crate::guest::confine::Unavailable),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Os(#[from] os::Error),
}
