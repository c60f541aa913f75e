//! A Hermes home: its profiles, and their settings, memory, skills and history. Only `program` and `python` need
//! Hermes to be installed.

pub(crate) mod caller;
mod card;
mod config;
pub(crate) mod conversations;
pub(crate) mod cron;
mod desktop;
mod document;
mod dotenv;
mod edit;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod geometry;
pub(crate) mod memory;
mod notify;
mod profile;
pub(crate) mod program;
pub(crate) mod provider;
mod proxy;
pub(crate) mod python;
mod rename;
pub(crate) mod scan;
pub(crate) mod section;
pub(crate) mod servers;
pub(crate) mod settings;
pub(crate) mod skills;
mod terminal;
mod timeline;
mod variables;
pub(crate) mod yaml;
mod yaml_scan;

pub(crate) use config::{Config, ConfigError, Share};
pub(crate) use desktop::DesktopSettings;
pub(crate) use document::Document;
pub(crate) use edit::{ConfigFile, Edit, EditError};
pub(crate) use geometry::Geometry;
pub(crate) use notify::{Channel, NotifySettings, Service, Webhook};
pub(crate) use profile::{Profile, ProfileError, Root};
pub(crate) use proxy::{Proxies, ProxySetting};
pub(crate) use terminal::{DockerTerminal, Placement, SshTerminal, TERMINAL_VARIABLES, Terminal};
pub(crate) use timeline::{Keeps, TimelineSettings};
pub(crate) use variables::Variables;
