//! The real binary against real Xvnc, Xfce and Chromium. Input is judged by what X received.
//!
//! Run these through `tests/run`, which installs what they need and runs them as root.

#![expect(clippy::unwrap_used, reason = "a fixture fails its test by panicking")]

mod fixture;

mod agent;
mod away;
mod browser;
mod budget;
mod chaos;
mod chat;
mod clients;
mod dialects;
mod disk;
mod docker;
mod dsh;
mod errand;
mod front;
mod graphics;
mod idle;
mod init;
mod input;
mod install;
mod lease;
mod lifecycle;
mod limits;
mod links;
mod manage;
mod metrics;
mod operator;
mod overview;
mod pane;
mod pane_chat;
mod peers;
mod phone;
mod places;
mod recovery;
mod server;
mod shipping;
mod slow_link;
mod ssh;
mod timeline;
mod tools;
mod unattended;
mod upgrade;
mod wall;
