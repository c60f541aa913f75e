//! The keeper: the one small process that owns a screen.
//!
//! It is detached, leads its session, reaps the screen's orphans, and sleeps until something
//! happens. [`plan`] makes its decisions and [`run`] carries them out. [`launch`] is the other side,
//! which runs in the command that starts a screen.

mod launch;
pub(crate) mod log;
mod plan;
mod porter;
mod record;
mod run;
mod session;
mod vigil;

pub(crate) use launch::{Guest, LaunchError, Orders, launch};
pub(crate) use porter::press_dock_icon;
pub(crate) use record::{Record, Stop, StopCause};
pub(crate) use run::run;
