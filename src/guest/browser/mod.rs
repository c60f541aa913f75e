//! The bot's one Chromium: finding it, running it, and the DevTools gate in front of it.

mod chromium;
pub(crate) mod endpoint;
mod find;
pub(crate) mod gate;
pub(crate) mod page;
pub(crate) mod port;
mod preferences;
mod singleton;
mod storage;

pub(crate) use chromium::{Options, close_among, thaw_among};
pub(crate) use find::{Browser, DATA, VARIABLES};
pub(crate) use singleton::Occupant;
pub(crate) use storage::clear_if_too_large;
