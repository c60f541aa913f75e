//! Which container is a profile's: one that Hermes has labelled for it, or else our own.

use std::collections::HashMap;

use bollard::models::ContainerInspectResponse;
use bollard::query_parameters::ListContainersOptions;
use serde::{Deserialize, Serialize};

use super::{Container, Engine, engine_address, failed, own};
use crate::hermes::{DockerTerminal, Profile};
use crate::os::file;
use crate::place::sandbox::{PlaceError, Progress, Result, digest};
use crate::state::ControlDir;

/// The task of a container in which Hermes only looks at the image. It ignores `docker_network`, and stays.
const PROBE: &str = "prompt-backend-probe";

/// The containers that belong to a profile, running or not.
pub(crate) struct Containers<'a> {
    pub(super) profile: &'a Profile,
    pub(super) settings: &'a DockerTerminal,
    pub(super) engine: Engine,
    pub(super) labelled: Vec<Found>,
    /// Left out where Hermes makes the profile's containers, since it would never use ours.
    pub(super) own: Option<Found>,
}

#[derive(Debug)]
pub(super) struct Found {
    pub(super) id: String,
    pub(super) image: String,
    pub(super) is_running: bool,
    has_network: bool,
    pub(super) name: String,
    /// Hermes's `hermes-task-id`.
    task: String,
}

/// `container.json`: the user's answer to which of several containers is meant.
#[derive(Serialize, Deserialize)]
struct Preference {
    id: String,
}

pub(in crate::place::sandbox) async fn provide(
    profile: &Profile,
    settings: &DockerTerminal,
    progress: Progress<'_>,
) -> Result<Container> {
    let containers = Containers::of(profile, settings).await?;
    let id = match containers.running()? {
        Some(found) => found.id.clone(),
        None if containers.is_up_to_hermes() => return Err(terminal_first()),
        None => own::start(&containers, progress).await?,
    };
    let container = Container::new(containers.engine.address.clone(), &id);
    container.check().await.map(|()| container)
}

/// Settles which of Hermes's containers the profile's screen goes in, for as long as that one runs.
pub(crate) async fn prefer(profile: &Profile, settings: &DockerTerminal, wanted: &str) -> Result<()> {
    let containers = Containers::of(profile, settings).await?;
    let running: Vec<_> = containers.labelled.iter().filter(|found| found.is_running).collect();
    let is_meant =
        |found: &&&Found| found.name == wanted || (wanted.len() >= 12 && found.id.starts_with(wanted));
    let Some(found) = running.iter().find(is_meant) else {
        return Err(if running.is_empty() { terminal_first() } else { ask(&running) });
    };
    ControlDir::of(profile).create()?;
    Ok(file::save_record(&ControlDir::of(profile).container_record(), &Preference { id: found.id.clone() })?)
}

impl<'a> Containers<'a> {
    pub(crate) async fn of(profile: &'a Profile, settings: &'a DockerTerminal) -> Result<Self> {
        let engine = Engine::at(&engine_address(profile)?).await?;
        let labels =
            ["hermes-agent=1".to_owned(), format!("hermes-profile={}", label(profile.name(), settings))];
        let options = ListContainersOptions {
            all: true,
            filters: Some(HashMap::from([("label".to_owned(), labels.into())])),
            ..ListContainersOptions::default()
        };
        let mut labelled = Vec::new();
        // The list gives an image's id once its tag has moved on, so each one is inspected.
        for listed in engine.client.list_containers(Some(options)).await.map_err(failed("list containers"))? {
            labelled.extend(engine.inspect(&listed.id.unwrap_or_default()).await?.map(Found::from));
        }
        labelled.retain(|found: &Found| found.task != PROBE);
        let mut containers = Self { profile, settings, engine, labelled, own: None };
        if !containers.is_up_to_hermes() {
            containers.own = containers.engine.inspect(&own::name(&containers)).await?.map(Found::from);
        }
        Ok(containers)
    }

    /// Where a start would go now, or `None` if it would first make or start a container. It changes nothing.
    pub(super) fn destination(&self) -> Result<Option<Container>> {
        match self.running()? {
            None if self.is_up_to_hermes() => Err(terminal_first()),
            found => Ok(found.map(|found| Container::new(self.engine.address.clone(), &found.id))),
        }
    }

    /// Removes our container with its volumes, unless other bots share it. Says whether no container is left that the profile uses.
    pub(crate) async fn remove_own(&self) -> Result<bool> {
        if self.settings.shared_key.is_none() {
            own::remove(self).await?;
        }
        Ok(self.labelled.is_empty() && (self.settings.shared_key.is_none() || self.own.is_none()))
    }

    fn is_up_to_hermes(&self) -> bool {
        !self.labelled.is_empty() || self.profile.is_managed_by_hermes()
    }

    fn running(&self) -> Result<Option<&Found>> {
        let mut candidates: Vec<_> =
            self.labelled.iter().chain(&self.own).filter(|found| found.is_running).collect();
        let preferred = file::load_record::<Preference>(&ControlDir::of(self.profile).container_record());
        let is_preferred =
            |found: &Found| preferred.as_ref().is_some_and(|preferred| preferred.id == found.id);
        for rule in [&is_preferred as &dyn Fn(&Found) -> bool, &Found::is_persistent] {
            if candidates.iter().any(|found| rule(found)) {
                candidates.retain(|found| rule(found));
            }
        }
        if candidates.len() > 1 {
            return Err(ask(&candidates));
        }
        let running = candidates.pop();
        // With none running, a start would go in our own.
        match running.or(self.own.as_ref()) {
            Some(found) if found.has_network && !self.settings.has_network => Err(has_network(found)),
            _ => Ok(running),
        }
    }
}

impl Found {
    /// The others last for one conversation.
    fn is_persistent(&self) -> bool {
        self.task == "default" || self.task.starts_with("profile_") || self.task.starts_with("shared_")
    }
}

impl From<ContainerInspectResponse> for Found {
    fn from(container: ContainerInspectResponse) -> Self {
        let config = container.config.unwrap_or_default();
        Self {
            id: container.id.unwrap_or_default(),
            name: container.name.unwrap_or_default().trim_start_matches('/').to_owned(),
            is_running: container.state.and_then(|state| state.running).unwrap_or_default(),
            has_network: container.host_config.and_then(|host| host.network_mode).as_deref() != Some("none"),
            image: config.image.unwrap_or_default(),
            task: config.labels.and_then(|mut labels| labels.remove("hermes-task-id")).unwrap_or_default(),
        }
    }
}

/// The value of Hermes's label `hermes-profile`.
pub(super) fn label(name: &str, settings: &DockerTerminal) -> String {
    let clean = |text: &str, length| -> String {
        let is_kept = |character: &char| character.is_ascii_alphanumeric() || "_.-".contains(*character);
        text.chars().map(|character| Some(character).filter(is_kept).unwrap_or('_')).take(length).collect()
    };
    match &settings.shared_key {
        Some(key) => format!("{}-{}", clean(key, 50), digest(key)),
        None => clean(name, 63),
    }
}

fn has_network(found: &Found) -> PlaceError {
    PlaceError::Undecided(format!(
        "terminal.docker_network is off, but the container was made with a network; `docker rm -f {}` has it made anew",
        found.name
    ))
}

fn terminal_first() -> PlaceError {
    PlaceError::Undecided(
        "Hermes has no container running for this profile, and would not use one of ours; have the bot run a \
         terminal command first"
            .to_owned(),
    )
}

fn ask(candidates: &[&Found]) -> PlaceError {
    let describe = |found: &&Found| format!("{} (task {}, image {})", found.name, found.task, found.image);
    PlaceError::Undecided(format!(
        "which of this profile's containers is meant: {}? Choose with `botscreen start --container NAME`",
        candidates.iter().map(describe).collect::<Vec<_>>().join(" or ")
    ))
}
