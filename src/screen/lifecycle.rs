//! Starting and stopping. Both hold `start.lock` throughout, and both repair whatever
//! a killed command or keeper left behind.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::{Error, Result, Screen};
use crate::browser::endpoint;
use crate::desktop::keeper::{self, Orders, Record, Stop, StopCause};
use crate::desktop::{self, Owner, Presence, State, processes};
use crate::hermes::{Config, Placement};
use crate::history::{Entry, Event};
use crate::lease::Request;
use crate::os::watch::Watch;
use crate::os::{self, file, process};

/// Longer than any start or stop that may be under way.
const PATIENCE: Duration = Duration::from_secs(40);

/// A keeper needs less than this for its orderly shutdown.
const KEEPER_GRACE: Duration = Duration::from_secs(6);

impl Screen {
    /// Returns once the desktop is usable, and at once if it is already. Leaves the lease alone.
    pub(crate) fn start(&self) -> Result<()> {
        self.check_marker()?;
        let start_lock = self.lock_lifecycle()?;
        if self.settle()? == State::Running {
            self.state.touch_activity();
            return Ok(());
        }
        self.repair();

        let config = Config::load(self.profile.home())?;
        Self::check_placement(&config)?;
        let missing = desktop::missing_programs();
        if !missing.is_empty() {
            return Err(Error::Missing(missing));
        }
        let _reservation = Budget::reserve(&config)?;

        let orders = Orders {
            profile: self.profile.name().to_owned(),
            geometry: config.geometry,
            idle_stop: config.idle_stop,
            devtools_port: endpoint::port(&self.profile)?,
        };
        if let Err(error) = keeper::launch(&self.state, &orders, &start_lock) {
            if let Some(Owner::Keeper(hung)) = Owner::find(&self.state) {
                process::end(&[hung], KEEPER_GRACE);
            }
            self.repair();
            return Err(error.into());
        }
        self.advertise_gate();
        Ok(())
    }

    /// Says whether there was a screen to stop. `force` ends a person's hold, even with no screen.
    pub(crate) fn stop(&self, force: bool) -> Result<bool> {
        if !self.state.path().exists() {
            return Ok(false);
        }
        self.check_marker()?;
        let _start_lock = self.lock_lifecycle()?;
        let owner = Owner::find(&self.state);
        if matches!(owner, Some(Owner::HiddenKeeper)) {
            return Err(Error::OutOfReach);
        }
        // A forced stop goes ahead even if the lease cannot be written, and says so afterwards.
        let released = match self.change_lease(&Request::Release { force }) {
            Err(error) if !force => return Err(error),
            outcome => outcome,
        };

        let was_running = owner.is_some();
        match owner {
            Some(Owner::Keeper(keeper)) => process::end(&[keeper], KEEPER_GRACE),
            Some(Owner::Launcher(launcher)) => {
                processes::end_all(&self.state, Some(&launcher));
                Entry::now(Event::Stop, Stop::requested().detail).record(&self.state);
            }
            Some(Owner::HiddenKeeper) | None => {}
        }
        self.repair();

        // From now on it counts as stopped by hand, so the agent's next use does not bring it back.
        let last = Record::load(&self.state).map(Record::last_stop);
        if last.is_some_and(|stop| stop.cause != StopCause::Requested) {
            self.mark_stopped(Stop::requested());
        }
        released.map(|_| was_running).map_err(|error| Error::StillHeld(Box::new(error)))
    }

    /// A bot that is confined to a sandbox must never get a terminal on the host by accident.
    pub(super) fn check_placement(config: &Config) -> Result<()> {
        match &config.placement {
            Placement::Host => Ok(()),
            Placement::Sandbox(backend) => Err(Error::Placement(backend.clone())),
        }
    }

    /// While Hermes's marker stands, the other files in the folder describe a screen in a sandbox.
    pub(super) fn check_marker(&self) -> Result<()> {
        let marker =
            file::peek(&self.state.sandbox_marker()).and_then(|text| serde_json::from_str(&text).ok());
        let stands = marker.is_some_and(|marker: serde_json::Map<_, _>| !marker.is_empty());
        if stands && Owner::find(&self.state).is_none() { Err(Error::InSandbox) } else { Ok(()) }
    }

    fn lock_lifecycle(&self) -> Result<File> {
        self.state.create()?;
        Ok(file::lock(&self.state.start_lock(), PATIENCE)?)
    }

    /// Waits for a screen that is recovering or stopping to be either running or stopped.
    pub(super) fn settle(&self) -> Result<State> {
        let deadline = Instant::now() + PATIENCE;
        let mut watch = None;
        loop {
            let presence = Presence::of(&self.state);
            if matches!(presence.state, State::Running | State::Stopped) {
                return Ok(presence.state);
            }
            let Some(watch) = &watch else {
                // Look once more after the watch is set, or a change in between would be missed.
                watch.insert(Watch::new()?).folder(self.state.path())?;
                continue;
            };
            let owner = presence.owner.as_ref().and_then(Owner::process).map(AsFd::as_fd);
            let fds: Vec<_> = owner.into_iter().chain([watch.as_fd()]).collect();
            if !os::readable(&fds, Some(deadline)).contains(&true) || Instant::now() >= deadline {
                return Err(Error::Unsettled);
            }
            watch.drain();
        }
    }

    /// Clears away the processes and files of a screen that has no owner.
    fn repair(&self) {
        processes::end_all(&self.state, None);
        processes::unpublish(&self.state);
        if let Some(record) = Record::load(&self.state).filter(|record| record.state != State::Stopped) {
            let stop = record.last_stop();
            let event = if stop.cause == StopCause::Killed { Event::Crash } else { Event::Stop };
            Entry::now(event, &stop.detail).record(&self.state);
            self.mark_stopped(stop);
        }
    }

    fn mark_stopped(&self, stop: Stop) {
        // The screen is stopped whether or not the disk has room to say why.
        if let Err(error) = Record::save(&self.state, State::Stopped, Some(stop)) {
            tracing::warn!("{error}");
        }
    }
}
