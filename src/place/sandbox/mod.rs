//! Docker, SSH and Apptainer. A sandbox does one thing: it runs this same program there, and gives a byte stream to it.

mod apptainer;
mod channel;
pub(crate) mod docker;
mod program;
mod record;
mod ssh;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::apptainer::Instance;
pub(crate) use self::channel::Channel;
use self::docker::Container;
pub(crate) use self::program::identity;
pub(super) use self::record::SandboxRecord;
use super::{PlaceError, Progress, Result};
use crate::hermes::{Config, Profile, SshTerminal, Terminal};
use crate::os;
use crate::state::{ControlDir, Marker};

/// One sandbox, with all that it takes to find it again whatever the config says by then.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "backend", rename_all = "snake_case")]
pub(crate) enum Sandbox {
    Docker(Container),
    Ssh(SshTerminal),
    Singularity(Instance),
}

impl Sandbox {
    /// The sandbox of a profile's terminal. One that is ours to make is made and started.
    pub(crate) async fn provide(
        profile: &Profile,
        terminal: &Terminal,
        progress: Progress<'_>,
    ) -> Result<Self> {
        Ok(match terminal {
            Terminal::Docker(settings) => Self::Docker(docker::provide(profile, settings, progress).await?),
            Terminal::Ssh(host) => Self::Ssh(host.clone()),
            Terminal::Singularity { image } => {
                Self::Singularity(Instance::provide(profile, image, progress).await?)
            }
        })
    }

    /// The sandbox in which Hermes has started a screen.
    pub(crate) fn of_marker(marker: &Marker, profile: &Profile) -> Result<Self> {
        match (marker.backend.as_str(), &marker.container) {
            (Marker::DOCKER, Some(id)) => {
                Ok(Self::Docker(Container::new(docker::engine_address(profile)?, id)))
            }
            (Marker::SSH, _) => Ok(Self::Ssh(Config::load_ssh(profile.home())?)),
            _ => Err(PlaceError::Undecided(
                "Hermes runs this screen in a sandbox that its sandbox.json does not identify; stop it with \
                 `hermes computer-use screen stop`"
                    .to_owned(),
            )),
        }
    }

    /// The fields of a marker that name this place.
    pub(crate) fn marker(&self) -> Marker {
        let (backend, container) = match self {
            Self::Docker(container) => (Marker::DOCKER, Some(container.id.clone())),
            Self::Ssh(_) => (Marker::SSH, None),
            Self::Singularity(_) => (Marker::SINGULARITY, None),
        };
        let program = || std::env::var("HERMES_DOCKER_BINARY").unwrap_or_else(|_| "docker".to_owned());
        Marker {
            backend: backend.to_owned(),
            docker: container.is_some().then(program),
            container,
            ..Marker::default()
        }
    }

    pub(crate) fn is_named_by(&self, marker: &Marker) -> bool {
        let ours = self.marker();
        // Hermes may shorten the id.
        let same_container = |(ours, theirs): (String, &String)| ours.starts_with(theirs);
        ours.backend == marker.backend
            && ours.container.zip(marker.container.as_ref()).is_none_or(same_container)
    }

    /// Its name in `terminal.backend`.
    pub(crate) fn backend(&self) -> &'static str {
        match self {
            Self::Docker(_) => "docker",
            Self::Ssh(_) => "ssh",
            Self::Singularity(_) => "singularity",
        }
    }

    /// Asks the engine, not the sandbox, whether the sandbox is still there. An SSH host has no engine to ask.
    pub(crate) async fn check(&self) -> Result<()> {
        let check = async {
            match self {
                Self::Docker(container) => container.check().await,
                Self::Ssh(_) => Ok(()),
                Self::Singularity(instance) => instance.check().await,
            }
        };
        self.within(Duration::from_secs(10), check).await
    }

    /// Lets go of what we hold open for a screen that has stopped. A container stays, as the bot's work is in it.
    pub(crate) async fn leave(&self, state: &ControlDir) {
        let left = match self {
            Self::Docker(_) => return,
            Self::Ssh(host) => self.within(Duration::from_secs(5), ssh::hang_up(host, state)).await,
            Self::Singularity(instance) => self.within(Duration::from_secs(20), instance.stop()).await,
        };
        if let Err(error) = left {
            tracing::debug!("{error}");
        }
    }

    /// Runs one line of `sh` as the desktop's user. `state` is the screen's folder on the host.
    async fn open(&self, state: &ControlDir, script: &str) -> Result<Channel> {
        match self {
            Self::Docker(container) => container.open(script).await,
            Self::Ssh(host) => Ok(Channel::of(ssh::command(host, state, script))?),
            Self::Singularity(instance) => Ok(Channel::of(instance.command(script))?),
        }
    }

    async fn within<T>(&self, timeout: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(timeout, work)
            .await
            .unwrap_or_else(|_| Err(self.unreachable("it does not answer")))
    }

    pub(crate) fn unreachable(&self, cause: &str) -> PlaceError {
        let advice = if let Self::Ssh(host) = self { ssh::advice(host, cause) } else { None };
        PlaceError::Unreachable {
            place: self.to_string(),
            cause: os::quote(cause) + &advice.unwrap_or_default(),
        }
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Docker(container) => container.fmt(f),
            Self::Ssh(host) => write!(f, "SSH host {}", host.host),
            Self::Singularity(instance) => instance.fmt(f),
        }
    }
}

/// A short name that stands for a path or a key.
pub(crate) fn digest(text: impl AsRef<[u8]>) -> String {
    use sha2::Digest as _;
    hex::encode(&sha2::Sha256::digest(text)[..6])
}
