//! What can be done with a screen. Every door calls these, and none repeats them.
//!
//! All of it blocks and none of it keeps state: the truth is on disk and in the kernel.

mod agent;
mod call;
mod connect;
mod control;
pub(crate) mod doctor;
mod door_address;
mod files;
mod help;
mod hook;
pub(crate) mod install;
mod lifecycle;
mod logins;
mod notify;
pub(crate) mod novnc;
mod placement;
mod profiles;
mod reach;
mod snippets;
mod standby;
mod status;
mod timeline;

pub(crate) use door_address::DoorAddress;
pub(crate) use files::{Download, Upload};
pub(crate) use notify::{Attempt, Trial};
pub(crate) use profiles::Losses;
pub(crate) use snippets::{AgentToken, Snippets};
pub(crate) use status::Status;

use crate::guest::{CallError, ProcessList};
use crate::hermes::{ConfigError, EditError, Profile, ProfileError};
use crate::os;
use crate::place::{self, Place, PlaceError};
use crate::protocol::{OverLimit, Refusal};
use crate::state::history::{self, Entry};
use crate::state::{ControlDir, LeaseFile};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the screen is not running")]
    NotRunning,
    #[error(
        "the profile was moved or renamed while its screen ran; run `botscreen stop`, then `botscreen start`"
    )]
    Moved,
    #[error(
        "this screen has no DevTools gate, since botscreen did not start it; stop it and run `botscreen start`"
    )]
    NoGate,
    #[error("no switch of image is pending")]
    NoImageSwitch,
    #[error("its keeper runs in another container; give the command there")]
    OutOfReach,
    #[error(
        "the screen is stopped; run `botscreen start`, or let it start by itself with \
         bot_desktop.auto_start or `botscreen mcp --auto-start`"
    )]
    Stopped,
    #[error("it has stopped, but a person still holds its lease: {0}")]
    StillHeld(Box<Self>),
    /// A request that cannot be done as it was asked for.
    #[error("{0}")]
    Impossible(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(transparent)]
    Place(#[from] PlaceError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The screen of one profile, running or not.
#[derive(Debug, Clone)]
pub(crate) struct Screen {
    pub(crate) profile: Profile,
    pub(crate) state: ControlDir,
    pub(crate) lease: LeaseFile,
}

impl Screen {
    pub(crate) fn new(profile: Profile) -> Self {
        let state = ControlDir::of(&profile);
        Self { lease: LeaseFile::new(state.clone()), state, profile }
    }

    pub(crate) fn history(&self) -> Result<Vec<Entry>> {
        Ok(history::read(&self.state)?)
    }

    /// A new RFB connection to the screen's Xvnc. What goes into it must pass a gate first.
    pub(crate) fn dial(&self) -> std::io::Result<std::os::unix::net::UnixStream> {
        os::file::connect(&self.state.rfb_socket())
    }

    /// Restores our connection to a screen that runs, and gives its place. It starts no screen.
    pub(crate) fn attach(&self) -> Box<dyn Place + '_> {
        let place = place::of(&self.profile);
        place.attach();
        place
    }

    /// The memory of all the screen's processes, in bytes.
    pub(crate) fn memory(&self, processes: &ProcessList) -> Option<u64> {
        place::of(&self.profile).memory(processes)
    }

    /// The bytes that its logins, caches and files take.
    pub(crate) fn disk_use(&self) -> Option<u64> {
        place::of(&self.profile).disk_use()
    }
}
