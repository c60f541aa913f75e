//! The inside of a screen: its keeper, Xvnc and Xfce, and X11 access to them.

mod account;
mod census;
mod display;
mod environment;
mod exec;
mod idle;
pub(crate) mod keeper;
pub(crate) mod lifecycle;
mod logs;
mod owner;
mod parts;
pub(crate) mod processes;
pub(crate) mod x11;
mod xauthority;
mod xfce;

pub(crate) use census::Census;
pub(crate) use display::DisplayNumber;
pub(crate) use environment::{FOREIGN, MARKER, Published};
pub(crate) use exec::{bound_command, exec_failure, mark_in_use};
pub(crate) use idle::IdleWatch;
pub(crate) use logs::copy_log;
pub(crate) use owner::{Owner, Presence, State, claim};
pub(crate) use parts::{missing_programs, programs};
