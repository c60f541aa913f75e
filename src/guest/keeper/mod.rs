//! The keeper: the one small process that starts a screen's other processes, and restarts them.
//!
//! It is detached, leads its session, reaps the screen's orphans, and sleeps until something
//! happens. [`plan`] makes its decisions and [`run`] carries them out. [`launch`] is the other side,
//! which runs in the command that starts a screen.

mod budget;
mod launch;
mod listeners;
pub(crate) mod log;
mod members;
mod monitor;
mod plan;
mod record;
mod run;
mod session;
mod watchdog;
mod watcher;

pub(crate) use launch::{IdleStop, LaunchError, Orders, launch};
pub(crate) use record::{Record, Stop, StopCause};
pub(crate) use run::run;
pub(super) use watcher::has_viewer;
