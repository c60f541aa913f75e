//! Starting and stopping, wherever the screen is or belongs.

use std::fs::File;
use std::time::Instant;

use super::budget::Budget;
use super::{Error, Result, Screen};
use crate::browser::{Browser, endpoint};
use crate::desktop::keeper::Orders;
use crate::desktop::{self, Owner, State, lifecycle};
use crate::hermes::{Config, Placement};
use crate::lease::Request;
use crate::os::Step as _;
use crate::place::Progress;
use crate::tally::Tally;
use crate::tether::{Remote, Whereabouts};

impl Screen {
    /// Returns once the desktop is usable, and at once if it is already. Leaves the lease alone.
    pub(crate) fn start(&self, progress: Progress<'_>) -> Result<()> {
        let start_lock = lifecycle::lock(&self.state)?;
        if let Some(whereabouts) = self.hold_sandbox()? {
            // It starts where it is on record, whatever the config says by now.
            return self.start_tethered(&whereabouts, &Config::load(self.profile.home()).unwrap_or_default());
        }
        match lifecycle::settle(&self.state)?.state {
            State::Stopped => lifecycle::repair(&self.state),
            State::Running => {
                self.state.touch_activity();
                return Ok(());
            }
            other => return Err(Error::Unsettled(other)),
        }
        // What a copied profile has of the original's sandbox.
        Whereabouts::erase(&self.state);

        let (config, begun) = (Config::load(self.profile.home())?, Instant::now());
        match &config.placement {
            Placement::Host => self.start_on_host(&config, &start_lock)?,
            Placement::Sandbox(terminal) => self.start_in_sandbox(terminal, &config, progress)?,
            // A bot that is confined to a sandbox must never get a terminal on the host by accident.
            Placement::Refused(backend) => return Err(Error::Placement(backend.clone())),
        }
        Tally::update(&self.state, |tally| tally.start_seconds = Some(begun.elapsed().as_secs_f64()));
        Ok(())
    }

    /// Says whether there was a screen to stop. `force` ends a person's hold, even with no screen.
    pub(crate) fn stop(&self, force: bool) -> Result<bool> {
        if !self.state.path().exists() {
            return Ok(false);
        }
        let _start_lock = lifecycle::lock(&self.state)?;
        self.stop_under_lock(force)
    }

    pub(super) fn stop_under_lock(&self, force: bool) -> Result<bool> {
        if matches!(Owner::find(&self.state), Some(Owner::Hidden)) {
            return Err(Error::OutOfReach);
        }
        let whereabouts = self.hold_sandbox()?;
        if whereabouts.is_some() && force {
            // A hold must not end for a stop that then cannot be made.
            Remote(&self.state).reach()?;
        }
        // A forced stop goes ahead even if the lease cannot be written, and says so afterwards.
        let released = match self.change_lease(&Request::Release { force }) {
            Err(error) if !force => return Err(error),
            outcome => outcome,
        };
        let was_running = self.end(whereabouts.as_ref())?;
        released.map(|_| was_running).map_err(|error| Error::StillHeld(Box::new(error)))
    }

    /// Stops the screen for a machine that is going down. A hold stays, so that the agent does not come
    /// back to a login that is half done.
    pub(crate) fn shut_down(&self) -> Result<bool> {
        if matches!(Owner::find(&self.state), None | Some(Owner::Hidden)) {
            return Ok(false);
        }
        let _start_lock = lifecycle::lock(&self.state)?;
        self.end(self.hold_sandbox()?.as_ref())
    }

    fn end(&self, whereabouts: Option<&Whereabouts>) -> Result<bool> {
        if let Some(whereabouts) = whereabouts {
            return self.stop_tethered(whereabouts);
        }
        let owner = Owner::find(&self.state);
        let was_running = owner.is_some();
        lifecycle::end(&self.state, owner);
        Ok(was_running)
    }

    fn start_on_host(&self, config: &Config, start_lock: &File) -> Result<()> {
        let missing = desktop::missing_programs();
        if !missing.is_empty() {
            return Err(Error::Missing(missing));
        }
        // Xvnc keeps its lock and compiles its keymap there, whatever `TMPDIR` says.
        nix::unistd::access("/tmp", nix::unistd::AccessFlags::W_OK).step("write in", "/tmp")?;
        let _reservation = Budget::reserve(config)?;
        let orders = Orders {
            profile: self.profile.name().to_owned(),
            geometry: config.geometry,
            webgl: config.webgl,
            idle_stop: config.idle_stop,
            devtools_port: endpoint::port(&self.profile)?,
            guest: None,
        };
        lifecycle::launch(&self.state, &orders, start_lock)?;
        if let Some((browser, port)) = Browser::find(self.profile.home()).zip(self.gate_port()) {
            browser.advertise_if_vacant(port);
        }
        Ok(())
    }
}
