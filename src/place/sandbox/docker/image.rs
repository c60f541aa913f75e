//! Pulling an image, and moving a profile to another one.

use std::collections::HashMap;
use std::time::Duration;

use bollard::query_parameters::CreateImageOptions;
use futures_util::StreamExt as _;
use serde::Serialize;

use super::choice::{Containers, Found};
use super::{Engine, failed, own, unless_missing};
use crate::hermes::{DockerTerminal, Profile, Terminal};
use crate::place::sandbox::{Sandbox, SandboxRecord};
use crate::place::{PlaceError, Progress, Result, block_on};

/// `status` does not wait longer than this for an engine.
const OUTLOOK_TIMEOUT: Duration = Duration::from_secs(5);

/// Containers that run another image than the config would give them, in the shape of Hermes's contract.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct ImageSwitch {
    pub(crate) current_image: String,
    pub(crate) target_image: String,
    containers: usize,
    /// The container is ours to recreate. Hermes sees to its own.
    #[serde(skip)]
    pub(crate) is_ours: bool,
}

/// What would keep a stopped screen from starting, and any pending switch. It only asks the engine.
pub(in crate::place) fn outlook(
    profile: &Profile,
    settings: &DockerTerminal,
    is_stopped: bool,
) -> (Option<PlaceError>, Option<ImageSwitch>) {
    let mut image_switch = None;
    let look = async {
        let containers = Containers::of(profile, settings).await?;
        image_switch = containers.image_switch();
        match containers.destination()?.filter(|_| is_stopped) {
            Some(container) => container.check_programs(&containers.engine).await,
            None => Ok(()),
        }
    };
    let verdict = block_on(async { Ok(tokio::time::timeout(OUTLOOK_TIMEOUT, look).await) });
    let blocker = verdict.ok().and_then(|in_time| in_time.ok()?.err());
    // As in Hermes, a switch for one of its containers shows only if programs are missing.
    let lacks_programs = matches!(blocker, Some(PlaceError::Missing { .. }));
    (blocker, image_switch.filter(|switch| switch.is_ours || lacks_programs))
}

/// A new image in the config does not mend a container that was made from the old one, so the error says what does.
pub(in crate::place) async fn with_image_advice(
    profile: &Profile,
    terminal: &Terminal,
    error: PlaceError,
) -> PlaceError {
    let (PlaceError::Missing { place, programs }, Terminal::Docker(settings)) = (&error, terminal) else {
        return error;
    };
    let Ok(containers) = Containers::of(profile, settings).await else { return error };
    let advice = match (containers.image_switch(), containers.outdated()) {
        (Some(_), _) => "Run `botscreen image switch`".to_owned(),
        // Hermes 0.19.0 goes on using a container whatever its image.
        (None, Some(name)) => format!(
            "It has an older image. Run `docker rm -f {name}`, which loses what is in it, and have the bot run a terminal command"
        ),
        (None, None) => return error,
    };
    PlaceError::Undecided(format!(
        "{place} lacks {}. {advice} to move it to {}, or set bot_desktop.placement to gateway",
        programs.join(", "),
        settings.image
    ))
}

impl Containers<'_> {
    pub(crate) fn image_switch(&self) -> Option<ImageSwitch> {
        // With a pinned image, the user has answered for Hermes's containers.
        let followers = self.labelled.iter().filter(|_| !self.settings.is_pinned).chain(&self.own);
        let stale: Vec<_> = followers.filter(|found| self.is_outdated(found)).collect();
        Some(ImageSwitch {
            current_image: stale.first()?.image.clone(),
            target_image: self.settings.image.clone(),
            containers: stale.len(),
            is_ours: self.own.is_some(),
        })
    }

    /// The name of a container of Hermes that runs another image than the config's.
    fn outdated(&self) -> Option<&str> {
        Some(&self.labelled.iter().find(|found| self.is_outdated(found))?.name)
    }

    fn is_outdated(&self, found: &Found) -> bool {
        with_tag(&found.image) != with_tag(&self.settings.image)
    }

    /// Says whether a profile's screen is in the container that [`Self::recreate`] would remove.
    pub(crate) fn own_has_screen_of(&self, profile: &Profile) -> bool {
        let sandbox = SandboxRecord::of(profile).and_then(Result::ok).map(|record| record.sandbox);
        matches!((sandbox, &self.own), (Some(Sandbox::Docker(container)), Some(own)) if container.id == own.id)
    }

    /// Gets the target image, and touches no container.
    pub(crate) async fn fetch_target(&self, progress: Progress<'_>) -> Result<()> {
        self.engine.fetch(&self.settings.image, progress).await
    }

    /// Call it after [`Self::fetch_target`], for a switch that is ours.
    pub(crate) async fn recreate(&self) -> Result<()> {
        own::replace(self, &self.settings.image).await
    }
}

impl Engine {
    /// Pulls an image unless it is there.
    pub(super) async fn fetch(&self, image: &str, progress: Progress<'_>) -> Result<()> {
        if unless_missing(self.client.inspect_image(image).await)
            .map_err(failed("inspect an image"))?
            .is_some()
        {
            return Ok(());
        }
        progress(&format!("Pulling {image}"));
        // With no tag, the engine would pull every one.
        let options =
            CreateImageOptions { from_image: Some(with_tag(image)), ..CreateImageOptions::default() };
        let (mut progress_items, mut pull) =
            (self.client.create_image(Some(options), None, None), Pull::default());
        while let Some(item) = progress_items.next().await {
            let item =
                item.map_err(failed(format!("pull {image} (for a private image, run `docker pull` first)")))?;
            let counts = item.progress_detail.and_then(|detail| detail.current.zip(detail.total));
            let layer = item.id.unwrap_or_default();
            if let Some(step) = pull.handle(layer, item.status.as_deref().unwrap_or_default(), counts) {
                progress(&format!("Pulling {image}: {step}"));
            }
        }
        Ok(())
    }
}

/// Sums up the engine's reports on single layers.
#[derive(Default)]
struct Pull {
    /// The bytes that have come of each layer, and its size once that is known.
    layers: HashMap<String, (i64, i64)>,
    unpacked: usize,
    told_mb: i64,
}

impl Pull {
    const STEP_MB: i64 = 25;

    /// Gives a line when there is something new to tell.
    fn handle(&mut self, layer: String, status: &str, counts: Option<(i64, i64)>) -> Option<String> {
        match status {
            "Pulling fs layer" => self.layers.insert(layer, (0, 0)),
            "Downloading" => self.layers.insert(layer, counts?),
            "Pull complete" => {
                self.unpacked += 1;
                return Some(format!("{} of {} layers unpacked", self.unpacked, self.layers.len()));
            }
            _ => return None,
        };
        let (done, size) = self.layers.values().fold((0, 0), |sum, layer| (sum.0 + layer.0, sum.1 + layer.1));
        let (done_mb, size_mb) = (done >> 20, size >> 20);
        (done_mb >= self.told_mb + Self::STEP_MB).then(|| {
            self.told_mb = done_mb;
            format!("{done_mb} of {size_mb} MB")
        })
    }
}

/// An image's name with the tag that Docker takes when none is given.
fn with_tag(image: &str) -> String {
    let has_one = image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
    if has_one { image.to_owned() } else { format!("{image}:latest") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registrys_port_is_not_a_tag() {
        assert_eq!(with_tag("host:5000/desktop"), "host:5000/desktop:latest");
        for complete in ["host:5000/desktop:2", "desktop@sha256:ab"] {
            assert_eq!(with_tag(complete), complete);
        }
    }

    #[test]
    fn a_pull_is_told_in_steps_over_all_its_layers() {
        let mut pull = Pull::default();
        let reports = [
            ("a", "Pulling fs layer", None),
            ("b", "Pulling fs layer", None),
            ("a", "Downloading", Some((20 << 20, 40 << 20))),
            ("b", "Downloading", Some((10 << 20, 60 << 20))),
            ("b", "Downloading", Some((11 << 20, 60 << 20))),
            ("a", "Extracting", Some((40 << 20, 40 << 20))),
            ("a", "Pull complete", None),
        ];
        let told = reports
            .into_iter()
            .filter_map(|(layer, status, counts)| pull.handle(layer.to_owned(), status, counts));
        assert_eq!(told.collect::<Vec<_>>(), ["30 of 100 MB", "1 of 2 layers unpacked"]);
    }
}
