//! Where a bot's terminal runs, and so its screen: the `terminal` section of `config.yaml`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::ConfigError;
use super::section::{Section, switch};

/// The image that Hermes uses unless told otherwise.
const DEFAULT_IMAGE: &str = "nousresearch/hermes-sandbox:desktop";

/// The variables that say where the terminal is and how to reach it, and that Hermes may have from its environment alone.
pub(crate) const TERMINAL_VARIABLES: [&str; 3] = ["TERMINAL_ENV", "DOCKER_HOST", "SSH_AUTH_SOCK"];

/// Where a screen has to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Placement {
    Host,
    Sandbox(Terminal),
    /// The terminal is in a sandbox of this backend, where no screen can follow it.
    Refused(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Terminal {
    Docker(DockerTerminal),
    Ssh(SshTerminal),
    Singularity { image: String },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct DockerTerminal {
    pub(crate) image: String,
    /// The user chose the image, so it does not follow Hermes's default.
    pub(crate) is_pinned: bool,
    /// Profiles with the same key share one container.
    pub(crate) shared_key: Option<String>,
    pub(crate) has_network: bool,
}

/// What is left unset comes from the user's own OpenSSH config.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SshTerminal {
    pub(crate) host: String,
    pub(crate) user: Option<String>,
    pub(crate) port: Option<u16>,
    pub(crate) key: Option<PathBuf>,
}

impl Placement {
    /// The backend's name in `terminal.backend`, unless the screen is on this host.
    pub(crate) fn backend(&self) -> Option<&str> {
        match self {
            Self::Host => None,
            Self::Sandbox(Terminal::Docker(_)) => Some("docker"),
            Self::Sandbox(Terminal::Ssh(_)) => Some("ssh"),
            Self::Sandbox(Terminal::Singularity { .. }) => Some("singularity"),
            Self::Refused(backend) => Some(backend),
        }
    }

    /// Follows the terminal. Only the keys of its backend are read.
    pub(super) fn of_terminal(mut terminal: Section<'_>) -> Result<Self, ConfigError> {
        const BACKEND: &str = "the name of a backend, such as local";
        let in_file = terminal.take_exact("backend", BACKEND, text)?;
        // Only some of Hermes's programs read this older key, so it cannot take a terminal out of a sandbox.
        let older = terminal.take("env_type", BACKEND, text)?.filter(|backend| backend != "local");
        let backend = match in_file.or(older) {
            None => terminal.take_or_variable("backend", "TERMINAL_ENV", BACKEND, text)?,
            backend => backend,
        };
        Ok(Self::Sandbox(match backend.unwrap_or_default().to_lowercase().as_str() {
            "local" | "" => return Ok(Self::Host),
            "docker" => Terminal::Docker(docker(terminal)?),
            "ssh" => Terminal::Ssh(ssh(terminal)?),
            "singularity" => Terminal::Singularity {
                image: take(&mut terminal, "singularity_image", "the path or URL of an image", operand)?
                    .map_or_else(|| format!("docker://{DEFAULT_IMAGE}"), |image| expand_home(&image)),
            },
            other => return Ok(Self::Refused(other.to_owned())),
        }))
    }
}

fn docker(mut terminal: Section<'_>) -> Result<DockerTerminal, ConfigError> {
    const IMAGE: &str = "the name of an image, such as botscreen-sandbox";
    let in_file = terminal.take_exact("docker_image", IMAGE, word)?;
    let in_variable = take(&mut terminal, "docker_image", IMAGE, word)?;
    let chosen = in_file.or(in_variable.filter(|image| image != DEFAULT_IMAGE));
    Ok(DockerTerminal {
        is_pinned: chosen.is_some(),
        image: chosen.unwrap_or_else(|| DEFAULT_IMAGE.to_owned()),
        shared_key: take(&mut terminal, "docker_shared_container_key", "any text", text)?,
        has_network: take(&mut terminal, "docker_network", "true or false", switch)?.unwrap_or(true),
    })
}

pub(super) fn ssh(mut terminal: Section<'_>) -> Result<SshTerminal, ConfigError> {
    const HOST: &str = "a host name or address, or a Host of your OpenSSH config";
    let host = |text: &str| word(text).filter(|host| host.matches(':').count() != 1);
    let port = |text: &str| text.parse().ok().filter(|port| *port != 0);
    let key = |text: &str| std::path::absolute(expand_home(text)).ok();
    Ok(SshTerminal {
        host: take(
            &mut terminal,
            "ssh_host",
            "a host name or address alone; the port goes in ssh_port",
            host,
        )?
        .ok_or_else(|| terminal.lacks("ssh_host", HOST))?,
        user: take(&mut terminal, "ssh_user", "a user name", word)?,
        // Hermes writes 22 for a port that is not set, and then lets the OpenSSH config decide.
        port: take(&mut terminal, "ssh_port", "a port number", port)?.filter(|port| *port != 22),
        key: take(&mut terminal, "ssh_key", "the path of a private key", key)?,
    })
}

/// A key, or else its variable `TERMINAL_<KEY>`.
fn take<T>(
    terminal: &mut Section<'_>,
    key: &str,
    accepted: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, ConfigError> {
    terminal.take_or_variable(key, &format!("TERMINAL_{}", key.to_uppercase()), accepted, parse)
}

fn text(text: &str) -> Option<String> {
    (!text.contains(char::is_control)).then(|| text.to_owned())
}

/// Text that a program cannot take for an option.
fn operand(value: &str) -> Option<String> {
    text(value).filter(|value| !value.starts_with('-'))
}

fn word(value: &str) -> Option<String> {
    operand(value).filter(|value| !value.contains(char::is_whitespace))
}

fn expand_home(path: &str) -> String {
    shellexpand::tilde(path).into_owned()
}
