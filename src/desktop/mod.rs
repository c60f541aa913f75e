//! The inside of a screen: its keeper, Xvnc and Xfce, and X11 access to them.

mod display;
mod environment;
pub(crate) mod keeper;
mod owner;
mod parts;
pub(crate) mod processes;
pub(crate) mod x11;
mod xauthority;
mod xfce;

pub(crate) use display::{DisplayNumber, runtime_folder};
pub(crate) use environment::{FOREIGN, Published};
pub(crate) use owner::{Owner, Presence, State};
pub(crate) use parts::missing_programs;
