//! The bot's one Chromium: finding it, running it, and the DevTools gate in front of it.

mod chromium;
pub(crate) mod endpoint;
mod find;
pub(crate) mod gate;
mod preferences;
mod singleton;

pub(crate) use chromium::{Options, close_among};
pub(crate) use find::{Browser, DATA, VARIABLES};
pub(crate) use singleton::Occupant;
