//! The user's answers about a profile's sandbox: which container, which image, or none at all.

use super::{Error, Result, Screen};
use crate::hermes::{Config, ConfigFile, DockerTerminal, Placement, Terminal};
use crate::os::{self, Step};
use crate::place::sandbox::docker::{self, Containers, ImageSwitch};
use crate::place::{self, Progress};

impl Screen {
    /// Settles which of the containers that Hermes has made for the profile is meant.
    pub(crate) fn choose_container(&self, name: &str) -> Result<()> {
        let refusal =
            || Error::Impossible("this profile's screen does not go in a Docker container".to_owned());
        Ok(place::block_on(docker::prefer(
            &self.profile,
            &self.docker_terminal()?.ok_or_else(refusal)?,
            name,
        ))?)
    }

    /// Has the screen run on this host from its next start, wherever the bot's terminal is.
    pub(crate) fn place_on_host(&self) -> Result<()> {
        let mut config = ConfigFile::open(self.profile.home())?;
        config.set("bot_desktop", "placement", &"gateway".into())?;
        Ok(config.save()?)
    }

    fn docker_terminal(&self) -> Result<Option<DockerTerminal>> {
        let Placement::Sandbox(Terminal::Docker(settings)) = Config::load(self.profile.home())?.placement
        else {
            return Ok(None);
        };
        Ok(Some(settings))
    }

    /// Moves to the new image, or stays with the old. Either way the answer is pinned in `config.yaml`.
    /// Gives the switch that was pending.
    pub(crate) fn answer_image_switch(&self, approve: bool, progress: Progress<'_>) -> Result<ImageSwitch> {
        let settings = self.docker_terminal()?.ok_or(Error::NoImageSwitch)?;
        let runtime = os::runtime().step("set up", "a runtime")?;
        let containers = runtime.block_on(Containers::of(&self.profile, &settings))?;
        let switch = containers.image_switch().ok_or(Error::NoImageSwitch)?;

        let pin = |image: &str| {
            let mut config = ConfigFile::open(self.profile.home())?;
            if !config.has("terminal", "docker_image", &image.into()) {
                config.set("terminal", "docker_image", &image.into())?;
            }
            Result::Ok(config)
        };
        let image = if approve { &switch.target_image } else { &switch.current_image };
        if approve && switch.is_ours {
            // The old container stays unless the new one can be made, and the answer be saved.
            pin(image)?;
            runtime.block_on(containers.fetch_target(progress))?;
            let start_lock = self.lock()?;
            let mut profiles = self.profile.root().profiles().into_iter();
            if let Some(other) = profiles
                .find(|other| other.home() != self.profile.home() && containers.own_has_screen_of(other))
            {
                return Err(Error::Impossible(format!(
                    "the screen of {:?} is in the same container; stop it first",
                    other.name()
                )));
            }
            self.stop_under(&start_lock, false)?;
            runtime.block_on(containers.recreate())?;
        }
        pin(image)?.save()?;
        Ok(switch)
    }
}
