//! Confinement: the desktop's programs and the browser see the system read-only, a home of the bot's own, and what
//! the user has shared.
//!
//! A confined program is started through [`enter`], which restricts its files with bubblewrap or Landlock. Neither
//! restricts what it connects to, so the keeper's [`broker`] makes its connections.

mod broker;
mod bubblewrap;
mod enter;
mod guarded_ports;
mod layout;
mod policy;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(super) use self::broker::{Peer, serve as serve_broker};
pub(super) use self::bubblewrap::PROGRAM as BUBBLEWRAP;
pub(crate) use self::enter::enter;
pub(super) use self::layout::Policies;
pub(crate) use self::policy::Policy;
use crate::hermes::{Profile, Share};
use crate::os::landlock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Method {
    Bubblewrap,
    /// With its version.
    Landlock(i32),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the bot's programs cannot be confined here: bubblewrap {0}, and the kernel has no Landlock of version 2 (Linux \
     5.19). Install bubblewrap and allow user namespaces, or set bot_desktop.confine: false, which gives the bot all \
     of this user's files and a way round a private takeover"
)]
pub(crate) struct Unavailable(String);

impl Method {
    /// It tries bubblewrap out.
    pub(crate) fn find() -> Result<Self, Unavailable> {
        match (bubblewrap::try_out(), landlock::version()) {
            (Ok(()), _) => Ok(Self::Bubblewrap),
            (Err(_), version @ landlock::OLDEST..) => Ok(Self::Landlock(version)),
            (Err(why), _) => Err(Unavailable(why)),
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock(_) => "landlock",
        }
    }
}

/// How one screen is confined.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub(crate) method: Method,
    shares: Vec<Share>,
    /// What stays out of sight even if it lies in a folder that is shown.
    hidden: Vec<PathBuf>,
}

impl Confinement {
    pub(crate) fn new(profile: &Profile, shares: Vec<Share>) -> Result<Self, Unavailable> {
        let hidden = [profile.root().path(), profile.home()]
            .map(PathBuf::from)
            .into_iter()
            .chain(std::env::home_dir());
        Ok(Self { method: Method::find()?, shares, hidden: hidden.collect() })
    }
}
