//! The bot's one Chromium: finding it and running it.

mod find;

pub(crate) use find::Browser;
