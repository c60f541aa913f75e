//! The container that we make for a profile that has no Hermes to make one.

use std::fs::File;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HostConfig};
use bollard::query_parameters::{CreateContainerOptions, RemoveContainerOptions};

use super::choice::{self, Containers};
use super::failed;
use crate::os::file;
use crate::place::sandbox::{Progress, Result, digest};

/// With Docker's usual 64 MB, Chromium would fall back to slower files. It costs only what is used.
const SHARED_MEMORY: i64 = 2 << 30;

/// It differs for each Hermes root, since two users of one engine each have a profile called "default".
pub(super) fn name(containers: &Containers<'_>) -> String {
    let root = containers.profile.root().path().as_os_str().as_encoded_bytes();
    format!("botscreen-{}-{}", choice::label(containers.profile, containers.settings), digest(root))
}

/// Starts the container, which is made first if need be, and gives its id.
pub(super) async fn start(containers: &Containers<'_>, progress: Progress<'_>) -> Result<String> {
    let (engine, name) = (&containers.engine, name(containers));
    if containers.own.is_none() {
        engine.fetch(&containers.settings.image, progress).await?;
    }
    let _turn = take_turn(containers)?;
    if engine.inspect(&name).await?.is_none() {
        create(containers, &containers.settings.image).await?;
    }
    engine.client.start_container(&name, None).await.map_err(failed(format!("start container {name}")))?;
    Ok(engine.inspect(&name).await?.and_then(|container| container.id).unwrap_or(name))
}

/// Makes the container anew from an image that is there. Only its volumes carry over.
pub(super) async fn replace(containers: &Containers<'_>, image: &str) -> Result<()> {
    let (name, options) =
        (name(containers), RemoveContainerOptions { force: true, ..RemoveContainerOptions::default() });
    let _turn = take_turn(containers)?;
    let removed = containers.engine.client.remove_container(&name, Some(options)).await;
    removed.map_err(failed(format!("remove container {name}")))?;
    create(containers, image).await
}

async fn create(containers: &Containers<'_>, image: &str) -> Result<()> {
    let name = name(containers);
    let body = ContainerCreateBody {
        image: Some(image.to_owned()),
        entrypoint: Some(vec!["sleep".to_owned()]),
        cmd: Some(vec!["infinity".to_owned()]),
        labels: Some(
            [("botscreen.profile".to_owned(), choice::label(containers.profile, containers.settings))].into(),
        ),
        host_config: Some(HostConfig {
            init: Some(true),
            shm_size: Some(SHARED_MEMORY),
            // The browser's logins are in one of these, and outlive the container.
            binds: Some(vec![format!("{name}:/home"), format!("{name}-root:/root/.hermes")]),
            network_mode: (!containers.settings.has_network).then(|| "none".to_owned()),
            ..HostConfig::default()
        }),
        ..ContainerCreateBody::default()
    };
    let options = CreateContainerOptions { name: Some(name.clone()), ..CreateContainerOptions::default() };
    let created = containers.engine.client.create_container(Some(options), body).await;
    created.map(drop).map_err(failed(format!("create container {name}")))
}

/// Keeps two profiles that share the container from making it at once.
fn take_turn(containers: &Containers<'_>) -> Result<File> {
    Ok(file::lock(&containers.profile.root().own_lock("containers")?, Duration::from_mins(2))?)
}
