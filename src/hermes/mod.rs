//! A Hermes home: its profiles, their settings, and the state folder that we share with Hermes.
//! None of it needs Hermes to be installed.

mod card;
mod config;
mod edit;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod geometry;
mod marker;
mod profile;
pub(crate) mod program;
mod section;
mod state;
mod terminal;
mod variables;
mod yaml;

pub(crate) use config::{Config, ConfigError};
pub(crate) use edit::{ConfigFile, Edit, EditError};
pub(crate) use geometry::Geometry;
pub(crate) use marker::Marker;
pub(crate) use profile::{Profile, ProfileError, Root};
pub(crate) use state::StateDir;
pub(crate) use terminal::{DockerTerminal, Placement, SshTerminal, Terminal};
pub(crate) use variables::Variables;
