//! A screen's files, in two grants. [`ControlDir`] has what decides who may act and records what happened.
//! [`DesktopDir`] has only what the desktop's programs need. `docs/architecture.md` gives each file's format.

mod control;
mod counters;
pub(crate) mod credentials;
mod desktop;
mod help;
pub(crate) mod history;
mod journal;
mod lease_file;
mod link_list;
mod marker;
mod mirror;
pub(crate) mod names;
mod reach;
pub(crate) mod served;
pub(crate) mod share_link;
pub(crate) mod timeline;

pub(crate) use control::ControlDir;
pub(crate) use counters::Counters;
pub(crate) use desktop::DesktopDir;
pub(crate) use help::{Ending, Help, Notice, Outcome, Plea};
pub(crate) use lease_file::LeaseFile;
pub(crate) use marker::Marker;
pub(crate) use mirror::Mirror;
pub(crate) use reach::Reach;
