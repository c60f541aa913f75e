//! The lease: who may act on a screen, the agent or one person.
//!
//! [`rules`] decides transitions and does no I/O. [`file`] keeps the one authority, `lease.json`.

mod file;
mod help;
mod mirror;
mod rules;
mod viewer;

pub(crate) use file::LeaseFile;
pub(crate) use help::Help;
pub(crate) use mirror::{Glimpse, Mirror};
pub(crate) use rules::{Epoch, Holder, HumanHolds, Lease, Request};
pub(crate) use viewer::ViewerId;
