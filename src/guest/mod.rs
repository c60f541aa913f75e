//! The inside of a screen, which is the same in every place: its keeper, Xvnc and Xfce, and the guest, which is
//! the one process of ours that touches the X server or the browser.

mod account;
pub(crate) mod browser;
pub(crate) mod confine;
mod connection;
mod display;
mod environment;
pub(crate) mod exec;
mod folder;
pub(crate) mod health;
mod idle;
pub(crate) mod keeper;
mod last_use;
pub(crate) mod lifecycle;
mod logs;
mod owner;
mod parts;
mod process_list;
pub(crate) mod processes;
mod proxy;
mod recorder;
mod runtime_dir;
pub(crate) mod service;
mod x11;
mod xauthority;
mod xfce;

pub(crate) use connection::{CallError, Connection};
pub(crate) use display::DisplayNumber;
pub(crate) use environment::{FOREIGN, MARKER, Published};
pub(crate) use folder::Folder;
pub(crate) use idle::IdleWatch;
use last_use::LastUse;
pub(crate) use logs::copy_log;
pub(crate) use owner::{Owner, Presence, State};
pub(crate) use parts::{missing_programs, programs};
pub(crate) use process_list::{ProcessList, Scope};
use recorder::Recorder;
#[cfg(any(test, fuzzing))]
pub(crate) use x11::gate as x_gate;
