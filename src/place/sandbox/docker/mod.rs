//! A Docker container, through the engine's API.

mod choice;
mod image;
mod own;

use std::fmt;
use std::time::Duration;

use bollard::Docker;
use bollard::container::LogOutput;
use bollard::errors::Error;
use bollard::exec::{StartExecOptions, StartExecResults};
use bollard::models::{ContainerInspectResponse, ExecConfig};
use bollard::query_parameters::ContainerArchiveInfoOptions;
use futures_util::StreamExt as _;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

pub(super) use self::choice::provide;
pub(crate) use self::choice::{Containers, prefer};
pub(crate) use self::image::ImageSwitch;
pub(in crate::place) use self::image::{outlook, with_image_advice};
use super::channel::Piece;
use super::{Channel, PlaceError, Result};
use crate::hermes::{Profile, Variables};
use crate::{guest, os};

const USUAL_ENGINE: &str = "unix:///var/run/docker.sock";
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The engine sends output in frames of 32 KiB. With less room than that, each takes several reads and copies.
const READ_SIZE: usize = 256 << 10;

/// The unprivileged user of Hermes's images and of ours. Hermes's tools run as it wherever it exists.
const USER: &str = "pn";

/// Prints that user's home. Hermes mounts an empty /home in containers that do not persist.
const FIND_USER: &str =
    "id -u pn >/dev/null && { [ -d ~pn ] || { mkdir -p ~pn && chown pn: ~pn; }; echo ~pn; }";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Container {
    /// The engine's address, as in `DOCKER_HOST`.
    engine: String,
    pub(super) id: String,
    /// The home of [`USER`], if there is such a user.
    #[serde(skip)]
    home: OnceCell<Option<String>>,
}

impl Container {
    pub(super) fn new(engine: String, id: &str) -> Self {
        Self { engine, id: id.to_owned(), home: OnceCell::new() }
    }

    pub(super) async fn check(&self) -> Result<()> {
        let found = Engine::at(&self.engine).await?.inspect(&self.id).await?;
        let state =
            found.ok_or_else(|| PlaceError::Gone(format!("{self} was removed")))?.state.unwrap_or_default();
        if state.paused == Some(true) {
            return Err(PlaceError::Unreachable {
                place: self.to_string(),
                cause: "it is paused".to_owned(),
            });
        }
        if state.running == Some(true) {
            Ok(())
        } else {
            Err(PlaceError::Gone(format!("{self} has stopped")))
        }
    }

    /// Fails unless the desktop's programs are on the container's `PATH`. It starts no process there.
    async fn check_programs(&self, engine: &Engine) -> Result<()> {
        let variables =
            engine.inspect(&self.id).await?.and_then(|found| found.config?.env).unwrap_or_default();
        let path = variables.iter().find_map(|variable| variable.strip_prefix("PATH=")).unwrap_or(USUAL_PATH);
        let mut programs = Vec::new();
        'programs: for program in guest::programs() {
            // The last folders, such as /usr/bin, are the likeliest.
            for folder in path.rsplit(':') {
                let options = ContainerArchiveInfoOptions { path: format!("{folder}/{program}") };
                let found =
                    unless_missing(engine.client.get_container_archive_info(&self.id, Some(options)).await);
                if found.map_err(failed("look into a container"))?.is_some() {
                    continue 'programs;
                }
            }
            programs.push(program);
        }
        if programs.is_empty() {
            Ok(())
        } else {
            Err(PlaceError::Missing { place: self.to_string(), programs })
        }
    }

    pub(super) async fn open(&self, script: &str) -> Result<Channel> {
        let engine = Engine::at(&self.engine).await?;
        let find_user = async || {
            let said =
                self.exec(&engine, Some("0"), None, FIND_USER).await?.converse(tokio::io::empty()).await;
            let is_path = |home: &&str| home.starts_with('/') && !home.contains(char::is_control);
            Result::Ok(Some(said.output.trim()).filter(is_path).map(str::to_owned))
        };
        let home = self.home.get_or_try_init(find_user).await?.as_deref();
        self.exec(&engine, home.map(|_| USER), home, script).await
    }

    async fn exec(
        &self,
        engine: &Engine,
        user: Option<&str>,
        home: Option<&str>,
        script: &str,
    ) -> Result<Channel> {
        let config = ExecConfig {
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            user: user.map(str::to_owned),
            // An image may set these for its default user.
            env: home.map(|home| vec![format!("HOME={home}"), format!("USER={USER}")]),
            cmd: Some(["sh", "-c", script].map(str::to_owned).into()),
            ..ExecConfig::default()
        };
        let started = async {
            let exec = engine.client.create_exec(&self.id, config).await?;
            let options =
                StartExecOptions { output_capacity: Some(READ_SIZE), ..StartExecOptions::default() };
            engine.client.start_exec(&exec.id, Some(options)).await
        };
        let unreachable = |error| PlaceError::Unreachable { place: self.to_string(), cause: explain(&error) };
        let StartExecResults::Attached { input, output } = started.await.map_err(unreachable)? else {
            unreachable!("we did not ask to detach")
        };
        let pieces = output.map(|piece| match piece.map_err(std::io::Error::other)? {
            LogOutput::StdErr { message } => Ok(Piece::Complaint(message)),
            other => Ok(Piece::Output(other.into_bytes())),
        });
        Ok(Channel::of_pieces(input, pieces))
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "container {:.12}", self.id)
    }
}

/// `DOCKER_HOST`, as Hermes sees it.
pub(super) fn engine_address(profile: &Profile) -> Result<String> {
    let named = Variables::load(profile.home())?.get("DOCKER_HOST").filter(|host| !host.is_empty());
    Ok(named.unwrap_or_else(|| USUAL_ENGINE.to_owned()))
}

struct Engine {
    address: String,
    client: Docker,
}

impl Engine {
    async fn at(address: &str) -> Result<Self> {
        let client = async {
            let client = Docker::connect_with_host(address)?.with_timeout(Duration::from_secs(10));
            Ok(client.negotiate_version().await?.with_timeout(Duration::from_mins(2)))
        };
        let unreachable = |error| PlaceError::Unreachable {
            place: format!("the Docker engine at {address}"),
            cause: explain(&error),
        };
        Ok(Self { address: address.to_owned(), client: client.await.map_err(unreachable)? })
    }

    /// `None` if there is no such container.
    async fn inspect(&self, container: &str) -> Result<Option<ContainerInspectResponse>> {
        unless_missing(self.client.inspect_container(container, None).await)
            .map_err(failed("inspect a container"))
    }
}

fn unless_missing<T>(answer: std::result::Result<T, Error>) -> std::result::Result<Option<T>, Error> {
    match answer {
        Err(Error::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn failed(step: impl Into<String>) -> impl FnOnce(Error) -> PlaceError {
    |error| PlaceError::Failed { step: step.into(), cause: explain(&error) }
}

/// The engine's own words, or else the innermost cause.
fn explain(error: &Error) -> String {
    match error {
        Error::DockerResponseServerError { message, .. } | Error::DockerStreamError { error: message } => {
            os::quote(message)
        }
        Error::UnsupportedURISchemeError { .. } => "DOCKER_HOST must start with unix:// or tcp://".to_owned(),
        other => crate::http_client::cause(other),
    }
}
