//! A profile's Docker container before any screen is in it: whether one could start there, and the
//! switch to another image.

use std::time::Duration;

use super::sandbox::run;
use super::{Error, Result, Screen};
use crate::desktop::lifecycle;
use crate::hermes::{ConfigFile, DockerTerminal, Profile};
use crate::os::{self, Step};
use crate::place::docker::{ImageSwitch, Survey};
use crate::place::{PlaceError, Progress};
use crate::tether::Whereabouts;

/// Status does not wait longer than this for an engine.
const OUTLOOK_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Outlook {
    pub(super) blocker: Option<PlaceError>,
    pub(super) image_switch: Option<ImageSwitch>,
}

impl Screen {
    /// Starts nothing. As in Hermes, a switch for one of its containers shows only if programs are missing.
    pub(super) fn outlook(&self, settings: &DockerTerminal, is_stopped: bool) -> Outlook {
        let mut image_switch = None;
        let look = async {
            let survey = Survey::of(&self.profile, settings).await?;
            image_switch = survey.image_switch();
            match survey.destination()?.filter(|_| is_stopped) {
                Some(place) => place.check_programs(&self.state).await,
                None => Ok(()),
            }
        };
        let verdict = run(async { Ok(tokio::time::timeout(OUTLOOK_PATIENCE, look).await) });
        let blocker = verdict.ok().and_then(|in_time| in_time.ok()?.err());
        let lacks_programs = matches!(blocker, Some(PlaceError::Missing { .. }));
        Outlook { image_switch: image_switch.filter(|switch| switch.is_ours || lacks_programs), blocker }
    }

    /// A new image in the config does not mend a container that was made from the old one.
    pub(super) fn with_image_advice(&self, error: Error) -> Error {
        let (Error::Place(PlaceError::Missing { place, programs }), Ok(settings)) =
            (&error, self.docker_terminal())
        else {
            return error;
        };
        let Ok(survey) = run(Survey::of(&self.profile, &settings)) else { return error };
        let advice = match (survey.image_switch(), survey.outdated()) {
            (Some(_), _) => "Run `botscreen image switch`".to_owned(),
            // Hermes 0.19.0 goes on using a container whatever its image.
            (None, Some(name)) => format!(
                "It has an older image. Run `docker rm -f {name}`, which loses what is in it, and have the bot run a terminal command"
            ),
            (None, None) => return error,
        };
        Error::Impossible(format!(
            "{place} lacks {}. {advice} to move it to {}, or set bot_desktop.placement to gateway",
            programs.join(", "),
            settings.image
        ))
    }

    /// Moves to the new image, or stays with the old. Either way the answer is pinned in `config.yaml`.
    /// Gives the switch that was pending.
    pub(crate) fn answer_image_switch(&self, approve: bool, progress: Progress<'_>) -> Result<ImageSwitch> {
        let settings = self.docker_terminal().map_err(|error| match error {
            Error::Impossible(_) => Error::NoImageSwitch,
            other => other,
        })?;
        let runtime = os::runtime().step("set up", "a runtime")?;
        let survey = runtime.block_on(Survey::of(&self.profile, &settings))?;
        let switch = survey.image_switch().ok_or(Error::NoImageSwitch)?;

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
            runtime.block_on(survey.fetch_target(progress))?;
            let _start_lock = lifecycle::lock(&self.state)?;
            let mut others = self
                .profile
                .root()
                .profiles()
                .into_iter()
                .filter(|other| other.home() != self.profile.home());
            let is_in_it = |other: &Profile| {
                Whereabouts::of(other).is_some_and(|found| found.is_ok_and(|found| survey.owns(&found.place)))
            };
            if let Some(other) = others.find(is_in_it) {
                return Err(Error::Impossible(format!(
                    "the screen of {:?} is in the same container; stop it first",
                    other.name()
                )));
            }
            self.stop_under_lock(false)?;
            runtime.block_on(survey.recreate())?;
        }
        pin(image)?.save()?;
        Ok(switch)
    }
}
