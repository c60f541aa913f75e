//! A screen whose keeper is in a sandbox, and whose owner on this host is a tether.

use std::time::Duration;

use super::{Error, Result, Screen};
use crate::desktop::keeper::{Record, Stop, StopCause};
use crate::desktop::{Owner, Presence, State, lifecycle};
use crate::hermes::{Config, ConfigFile, DockerTerminal, Placement, Terminal};
use crate::os::{self, Step, file, process};
use crate::place::{Place, PlaceError, Progress, docker};
use crate::tether::{self, Remote, RemoteError, Whereabouts};

/// How long a command waits for a tether that was started again to say how things stand.
const REATTACH_PATIENCE: Duration = Duration::from_secs(10);

impl Screen {
    /// Says whether the screen is in a sandbox now, as opposed to where the config would start it.
    pub(crate) fn is_in_sandbox(&self) -> bool {
        self.whereabouts().is_some()
    }

    /// Settles which of the containers that Hermes has made for the profile is meant.
    pub(crate) fn choose_container(&self, name: &str) -> Result<()> {
        run(docker::prefer(&self.profile, &self.docker_terminal()?, name))
    }

    /// Has the screen run on this host from its next start, wherever the bot's terminal is.
    pub(crate) fn place_on_host(&self) -> Result<()> {
        let mut config = ConfigFile::open(self.profile.home())?;
        config.set("bot_desktop", "placement", &"gateway".into())?;
        Ok(config.save()?)
    }

    /// Gives up on a screen whose sandbox cannot be reached. Whatever runs there is left running.
    pub(crate) fn forget_sandbox(&self) -> Result<()> {
        let _start_lock = lifecycle::lock(&self.state)?;
        if matches!(Owner::find(&self.state), Some(Owner::Hidden)) {
            return Err(Error::OutOfReach);
        }
        let stop = Stop::new(StopCause::Requested, "its sandbox was given up on");
        match self.whereabouts() {
            Some(Ok(whereabouts)) => self.conclude(&whereabouts, stop)?,
            Some(Err(_)) => Whereabouts::erase(&self.state),
            None => {}
        }
        Ok(())
    }

    pub(super) fn whereabouts(&self) -> Option<std::result::Result<Whereabouts, PlaceError>> {
        let is_on_host = || matches!(Owner::find(&self.state), Some(Owner::Keeper(_) | Owner::Launcher(_)));
        Whereabouts::of(&self.profile).filter(|_| !is_on_host())
    }

    pub(super) fn remote(&self) -> Option<Remote<'_>> {
        self.is_in_sandbox().then_some(Remote(&self.state))
    }

    pub(super) fn docker_terminal(&self) -> Result<DockerTerminal> {
        match Config::load(self.profile.home())?.placement {
            Placement::Sandbox(Terminal::Docker(settings)) => Ok(settings),
            _ => Err(Error::Impossible("this profile's screen does not go in a Docker container".to_owned())),
        }
    }

    /// Brings back the tether of a screen in a sandbox, if it has been killed. It starts no screen.
    pub(super) fn reattach(&self) {
        // A screen that has been marked as running is not starting: another command has just brought its tether back.
        if self.relaunch_tether() || self.state.sandbox_marker().exists() {
            lifecycle::await_state(&self.state, REATTACH_PATIENCE, |state| state != State::Starting).ok();
        }
    }

    /// Says whether the screen was adrift, and this command or another has seen to it.
    fn relaunch_tether(&self) -> bool {
        let is_adrift = || self.is_in_sandbox() && Owner::find(&self.state).is_none();
        if !is_adrift() {
            return false;
        }
        // A command that holds the lock for longer sees to the tether itself.
        let Ok(_start_lock) = file::lock(&self.state.start_lock(), Duration::from_secs(2)) else {
            return false;
        };
        if is_adrift()
            && let Some(Ok(whereabouts)) = self.whereabouts()
            && let Err(error) = tether::host::launch(&self.profile, &whereabouts)
        {
            tracing::warn!("{error}");
        }
        true
    }

    /// For a command that holds the start lock: the sandbox that the screen is in, with its tether running.
    pub(super) fn hold_sandbox(&self) -> Result<Option<Whereabouts>> {
        let Some(whereabouts) = self.whereabouts().transpose()? else { return Ok(None) };
        if let Err(Error::Place(PlaceError::Gone(how))) = run(whereabouts.place.check()) {
            return self.conclude(&whereabouts, Stop::new(StopCause::SandboxGone, how)).map(|()| None);
        }
        if Owner::find(&self.state).is_none() {
            tether::host::launch(&self.profile, &whereabouts)?;
        }
        Ok(Some(whereabouts))
    }

    pub(super) fn start_in_sandbox(
        &self,
        terminal: &Terminal,
        config: &Config,
        progress: Progress<'_>,
    ) -> Result<()> {
        let whereabouts = run(async {
            let whereabouts =
                Whereabouts::new(&self.profile, Place::provide(&self.profile, terminal, progress).await?);
            // Tried from here first, so that a sandbox where it cannot work never comes on record.
            let tried = async {
                whereabouts.place.check_programs(&self.state).await?;
                whereabouts.anchor(&self.state, progress).await
            };
            if let Err(error) = tried.await {
                whereabouts.place.leave(&self.state).await;
                return Err(error);
            }
            Ok(whereabouts)
        });
        let whereabouts =
            whereabouts.map_err(|error| self.with_image_advice(error)).inspect_err(|error| {
                // Status asks no SSH host and starts no instance, so this is how it learns of the cause.
                Record::save(
                    &self.state,
                    State::Stopped,
                    Some(Stop::new(StopCause::StartFailed, error.to_string())),
                )
                .ok();
            })?;
        tether::host::launch(&self.profile, &whereabouts)?;
        self.start_tethered(&whereabouts, config)
    }

    pub(super) fn start_tethered(&self, whereabouts: &Whereabouts, config: &Config) -> Result<()> {
        if let Err(error) = Remote(&self.state).start(config) {
            // A screen that is there all the same, or may be, has to stay on record.
            if let RemoteError::Failed(cause) = &error
                && Remote(&self.state).is_vacant()
            {
                let cause = cause.lines().next().unwrap_or_default();
                self.conclude(whereabouts, Stop::new(StopCause::StartFailed, cause))?;
            }
            return Err(error.into());
        }
        self.state.touch_activity();
        let Presence { state, .. } = lifecycle::settle(&self.state)?;
        if state == State::Running { Ok(()) } else { Err(Error::Unsettled(state)) }
    }

    pub(super) fn stop_tethered(&self, whereabouts: &Whereabouts) -> Result<bool> {
        let was_running = Remote(&self.state).stop()?;
        self.conclude(whereabouts, Stop::requested()).map(|()| was_running)
    }

    fn conclude(&self, whereabouts: &Whereabouts, stop: Stop) -> Result<()> {
        if let Some(Owner::Tether(tether)) = Owner::find(&self.state) {
            process::end(&[tether], Duration::from_secs(1));
        }
        run(async {
            whereabouts.conclude(&self.state, stop).await;
            Ok(())
        })
    }
}

/// Does a place's work on the calling thread.
pub(super) fn run<T>(work: impl Future<Output = std::result::Result<T, PlaceError>>) -> Result<T> {
    Ok(os::runtime().step("set up", "a runtime")?.block_on(work)?)
}
