//! The `hermes` program, where it is installed.

use std::path::PathBuf;
use std::process::Command;

use super::Profile;
use crate::os;

/// `HERMES_EXE`, else the one on `PATH`, else where Hermes's installer puts it, which a service's `PATH` lacks.
pub(crate) fn find() -> Option<PathBuf> {
    if let Some(chosen) = os::variable("HERMES_EXE") {
        return which::which(chosen).ok();
    }
    which::which("hermes").ok().or_else(|| which::which(std::env::home_dir()?.join(".local/bin/hermes")).ok())
}

/// Hermes, for this profile and no other, whatever `active_profile` says.
pub(crate) fn command(profile: &Profile) -> Option<Command> {
    let mut command = Command::new(find()?);
    match profile.address() {
        Some(name) => command.env("HERMES_HOME", profile.root().path()).args(["--profile", name]),
        None => command.env("HERMES_HOME", profile.home()),
    };
    // The bot's terminal inherits Hermes's environment, and our token would let it take the lease.
    command
        .env_remove("BOTSCREEN_TOKEN")
        .current_dir(std::env::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()));
    Some(command)
}
