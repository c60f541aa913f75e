//! The container that we make for a profile that has no Hermes to make one.

use std::fs::File;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HostConfig};
use bollard::query_parameters::{CreateContainerOptions, RemoveContainerOptions, RemoveVolumeOptions};

use super::choice::{self, Containers};
use super::{failed, unless_missing};
use crate::os::file;
use crate::place::sandbox::{Progress, Result, digest};
use crate::state::names;

/// With Docker's usual 64 MB, Chromium would fall back to slower files. It costs only what is used.
const SHARED_MEMORY: i64 = 2 << 30;

/// It differs for each Hermes root, since two users of one engine each have a profile called "default".
pub(super) fn name(containers: &Containers<'_>) -> String {
    let root = containers.profile.root().path().as_os_str().as_encoded_bytes();
    format!("botscreen-{}-{}", label(containers), digest(root))
}

/// The container outlasts a rename of its bot.
fn label(containers: &Containers<'_>) -> String {
    choice::label(&names::in_sandbox(containers.profile), containers.settings)
}

fn volumes(name: &str) -> [String; 2] {
    [name.to_owned(), format!("{name}-root")]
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
    let _turn = take_turn(containers)?;
    remove_container(containers).await?;
    create(containers, image).await
}

/// The volumes go too.
pub(super) async fn remove(containers: &Containers<'_>) -> Result<()> {
    let _turn = take_turn(containers)?;
    remove_container(containers).await?;
    for volume in volumes(&name(containers)) {
        let removed = containers.engine.client.remove_volume(&volume, None::<RemoveVolumeOptions>).await;
        unless_missing(removed).map_err(failed(format!("remove volume {volume}")))?;
    }
    Ok(())
}

async fn remove_container(containers: &Containers<'_>) -> Result<()> {
    let (name, options) =
        (name(containers), RemoveContainerOptions { force: true, ..RemoveContainerOptions::default() });
    let removed = containers.engine.client.remove_container(&name, Some(options)).await;
    unless_missing(removed).map(drop).map_err(failed(format!("remove container {name}")))
}

async fn create(containers: &Containers<'_>, image: &str) -> Result<()> {
    let name = name(containers);
    let [home, root] = volumes(&name);
    let body = ContainerCreateBody {
        image: Some(image.to_owned()),
        entrypoint: Some(vec!["sleep".to_owned()]),
        cmd: Some(vec!["infinity".to_owned()]),
        labels: Some([("botscreen.profile".to_owned(), label(containers))].into()),
        host_config: Some(HostConfig {
            init: Some(true),
            shm_size: Some(SHARED_MEMORY),
            // The browser's logins are in one of these, and outlive the container.
            binds: Some(vec![format!("{home}:/home"), format!("{root}:/root/.hermes")]),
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
