//! What can be done with a screen. Every door calls these, and none repeats them.
//!
//! All of it blocks and none of it keeps state: the truth is on disk and in the kernel.

mod act;
mod agent;
mod browse;
mod budget;
mod connect;
mod control;
pub(crate) mod doctor;
mod help;
mod image;
pub(crate) mod install;
mod lifecycle;
mod logs;
mod memory;
pub(crate) mod novnc;
mod picture;
mod sandbox;
mod status;

pub(crate) use agent::Agent;
pub(crate) use picture::Thumbnail;
pub(crate) use status::Status;

use crate::browser::endpoint::EndpointError;
use crate::desktop::keeper::LaunchError;
use crate::desktop::x11::{ActionError, Display, XError};
use crate::desktop::{Presence, State};
use crate::hermes::{ConfigError, EditError, Profile, StateDir};
use crate::history::{self, Entry};
use crate::lease::{Holder, Lease, LeaseFile};
use crate::os;
use crate::place::PlaceError;
use crate::tether::RemoteError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("a person has control of this screen (human_has_control)")]
    HumanHolds,
    #[error(
        "lease.json is damaged, which counts as human_has_control; `botscreen release --force` repairs it"
    )]
    LeaseDamaged,
    #[error("you do not have control of this screen")]
    NotHolder,
    #[error("the screen is not running")]
    NotRunning,
    #[error("missing programs: {}; `botscreen install` installs them", .0.join(", "))]
    Missing(Vec<&'static str>),
    #[error(
        "this profile's terminal runs in a {0} sandbox, where botscreen cannot run a screen; to run \
         it on this host, outside the sandbox, set bot_desktop.placement to gateway"
    )]
    Placement(String),
    #[error(
        "this screen runs on the host, but the profile's terminal is now in a sandbox; run `botscreen stop`, \
         or set bot_desktop.placement to gateway"
    )]
    Misplaced,
    #[error(
        "the profile was moved or renamed while its screen ran; run `botscreen stop`, then `botscreen start`"
    )]
    Moved,
    #[error("no switch of image is pending")]
    NoImageSwitch,
    #[error("its keeper runs in another container; give the command there")]
    OutOfReach,
    #[error("it is still {0}; see `botscreen logs`")]
    Unsettled(State),
    #[error("a reason can have at most {} characters", control::MAX_REASON)]
    LongReason,
    #[error(
        "the screen is stopped; run `botscreen start`, or let it start by itself with \
         bot_desktop.auto_start or `botscreen mcp --auto-start`"
    )]
    Stopped,
    #[error("it has stopped, but a person still holds its lease: {0}")]
    StillHeld(Box<Self>),
    /// An action that cannot be done as it was asked for.
    #[error("{0}")]
    Impossible(String),
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Place(#[from] PlaceError),
    #[error(transparent)]
    Remote(#[from] RemoteError),
    #[error(transparent)]
    Browser(#[from] EndpointError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    LowMemory(#[from] budget::LowMemory),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    X(#[from] XError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

impl Error {
    /// Why a lease shuts the agent out.
    fn held(lease: &Lease) -> Self {
        if lease.holder == Holder::Unknown { Self::LeaseDamaged } else { Self::HumanHolds }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The screen of one profile, running or not.
#[derive(Debug, Clone)]
pub(crate) struct Screen {
    pub(crate) profile: Profile,
    pub(crate) state: StateDir,
    pub(crate) lease: LeaseFile,
}

impl Screen {
    pub(crate) fn new(profile: Profile) -> Self {
        Self { state: profile.state(), lease: LeaseFile::new(profile.state()), profile }
    }

    pub(crate) fn history(&self) -> Result<Vec<Entry>> {
        Ok(history::read(&self.state)?)
    }

    /// A new RFB connection to the screen's Xvnc. What goes into it must pass a gate first.
    pub(crate) fn dial(&self) -> std::io::Result<std::os::unix::net::UnixStream> {
        os::file::with_short_path(&self.state.rfb_socket(), std::os::unix::net::UnixStream::connect)
    }

    /// The X server of a screen on this host.
    fn display(&self) -> Result<Display> {
        let published = Presence::of(&self.state).published.ok_or(Error::NotRunning)?;
        Ok(Display::connect(&self.state, published.display)?)
    }
}
