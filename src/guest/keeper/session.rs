//! One run of the desktop under a keeper: its display, its processes, and what they report.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{ChildStdout, Command, ExitStatus, Stdio};

use super::Orders;
use super::listeners::Listeners;
use super::log::Log;
use super::plan::Event;
use crate::guest::browser::{self, Browser};
use crate::guest::confine::Policies;
use crate::guest::environment::{self, MARKER, Published};
use crate::guest::parts::{OOM_BIAS, Part, Setting};
use crate::guest::proxy::Routes;
use crate::guest::runtime_dir::RuntimeDir;
use crate::guest::{DisplayNumber, Folder, account, display, xauthority, xfce};
use crate::hermes::Config;
use crate::os::process::{self, describe_exit};
use crate::os::sys::Spawn;
use crate::os::{self, Step, file};
use crate::state::ControlDir;

/// What stays the same when a desktop is brought back, so that published variables stay good.
pub(super) struct Secrets {
    cookie: [u8; 16],
    server_cookie: [u8; 16],
    pub(super) runtime: RuntimeDir,
}

impl Secrets {
    pub(super) fn fresh() -> Self {
        Self { cookie: os::random(), server_cookie: os::random(), runtime: RuntimeDir::fresh() }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SessionError {
    #[error("no X display number is free")]
    NoDisplay,
    #[error(transparent)]
    Os(#[from] os::Error),
}

pub(super) struct Session {
    setting: Setting,
    pub(super) published: Published,
    /// The sockets of the published display, on which the guest runs the X gate.
    gate_sockets: [UnixListener; 2],
    children: HashMap<i32, Part>,
    x_server_is_ready: bool,
    /// Held until the X server is ready.
    allocation: Option<File>,
    /// Where the bus prints its address once it listens.
    bus_output: Option<ChildStdout>,
}

impl Session {
    /// Chooses a display and writes the files that the parts will read.
    pub(super) fn prepare(
        orders: &Orders,
        secrets: &Secrets,
        routes: Option<Routes>,
    ) -> Result<Self, SessionError> {
        let state = ControlDir::here().resolved()?;
        let is_installed = Browser::find(&state.home()).is_some();
        if orders.confinement.is_some() {
            xfce::check_folder(&state.desktop().xdg())?;
        }
        browser::clear_if_too_large(&state.desktop().xdg().join(".cache"));
        xfce::seed(
            &state.desktop().xdg(),
            xfce::DockBrowser { command: &secrets.runtime.browser_icon_command(), is_installed },
        )?;

        // Without the lock we may lose a race for the number, and then choose again.
        let allocation = display::lock_allocation().inspect_err(|error| tracing::warn!("{error}")).ok();
        let (display, gate_sockets) =
            DisplayNumber::claim(DisplayNumber::recorded(&state)).ok_or(SessionError::NoDisplay)?;
        display.lock(std::process::id().cast_signed());
        file::replace(&state.display(), display.0.to_string())?;
        xauthority::write(&state.desktop().xauthority(), display, &secrets.cookie)?;
        xauthority::write(&state.server_xauthority(), display.behind_gate(), &secrets.server_cookie)?;
        file::remove(&state.rfb_socket());

        let published =
            Published::new(&state, display, &secrets.runtime.bus_address(), orders.browser_data.as_deref());
        secrets.runtime.remove();
        file::create_private_dir(&secrets.runtime.desktop())?;
        let confine = |confinement| Policies::prepare(confinement, &state, display, &secrets.runtime);
        let policies = orders.confinement.as_ref().map(confine).transpose()?;
        let policy = policies.as_ref().map(|policies| policies.browser.clone());
        let downloads = orders
            .browser_data
            .as_deref()
            .map_or_else(|| Folder(state.desktop().downloads()), Folder::beside);
        // Through a symlinked state folder, the guest would find another config than our starter has read.
        let is_other = |given: &_| Config::load_timeline(&state.home()).ok().as_ref() != Some(given);
        let timeline = Some(orders.settings.timeline).filter(is_other);
        let setting = Setting {
            state,
            profile: orders.profile.clone(),
            geometry: orders.geometry,
            browser: browser::Options {
                webgl: orders.webgl,
                extensions: orders.extensions.clone(),
                policy,
                downloads,
                max_files_mb: orders.settings.max_files_mb,
                sleep_after: orders.settings.sleep_after,
                timeline,
                locale: orders.settings.locale.clone(),
                routes,
            },
            timezone: orders.settings.timezone.clone(),
            policies,
            display,
            runtime: secrets.runtime.clone(),
            hides_folder: orders.hides_folder,
        };
        Ok(Self {
            setting,
            published,
            gate_sockets,
            children: HashMap::new(),
            x_server_is_ready: false,
            allocation,
            bus_output: None,
        })
    }

    /// With `announce`, a guest tells us when the desktop is usable.
    pub(super) fn spawn(
        &mut self,
        part: Part,
        log: &Log,
        listeners: &Listeners,
        announce: bool,
    ) -> os::Result<()> {
        if !part.is_wanted(&self.setting) {
            return Ok(());
        }
        let mut command = part.command(&self.setting);
        self.bind(&mut command, log)?;
        if part.is_trusted() {
            command.env("DISPLAY", self.setting.display.behind_gate().to_string());
            command.env("XAUTHORITY", self.setting.state.server_xauthority());
        }
        if part == Part::Bus {
            command.envs(account::stand_in(&self.setting.state.desktop())?);
            command.stdout(Stdio::piped());
        } else if part == Part::Guest {
            command.args(announce.then_some("--announce"));
            command.pass_files(listeners.copies(&self.gate_sockets).step("run", part.to_string())?);
        }
        let mut child = command.spawn().step("run", part.to_string())?;
        let pid = child.id().cast_signed();
        if part == Part::XServer {
            // Hermes looks there for a display's server.
            self.setting.display.lock(pid);
        } else if part.policy(&self.setting).is_none() {
            process::raise_oom_score(pid, OOM_BIAS);
        }
        self.bus_output = child.stdout.take().or(self.bus_output.take());
        self.children.insert(pid, part);
        Ok(())
    }

    /// Makes a command a child of the keeper, on this desktop.
    fn bind(&self, command: &mut Command, log: &Log) -> os::Result<()> {
        let inlet = || log.inlet().step("open", self.setting.state.log());
        let own: Vec<_> = command
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
            .collect();
        command
            .env_clear()
            .envs(own)
            .envs(environment::inherited())
            .envs(environment::FIXED)
            .envs(self.setting.timezone.iter().map(|zone| ("TZ", zone)))
            .envs(self.setting.browser.routes.iter().flat_map(Routes::variables))
            // It goes with the screen, and so does whatever a crash leaves there.
            .env("TMPDIR", self.setting.runtime.desktop())
            .envs(self.published.binding())
            .envs(std::env::var_os(MARKER).map(|marker| (MARKER, marker)))
            .stdin(Stdio::null())
            .stdout(inlet()?)
            .stderr(inlet()?)
            .supervised();
        Ok(())
    }

    pub(super) fn part_of(&self, child: i32) -> Option<Part> {
        self.children.get(&child).copied()
    }

    pub(super) fn x_server_pid(&self) -> Option<i32> {
        self.children.iter().find_map(|(pid, part)| (*part == Part::XServer).then_some(*pid))
    }

    pub(super) fn handle_sigusr1(&mut self, sender: i32) -> Option<Event> {
        match self.children.get(&sender)? {
            Part::XServer if !self.x_server_is_ready => {
                self.x_server_is_ready = true;
                self.allocation = None;
                Some(Event::Ready(Part::XServer))
            }
            Part::Guest => Some(Event::Ready(Part::Guest)),
            _ => None,
        }
    }

    pub(super) fn bus_output(&self) -> Option<BorrowedFd<'_>> {
        self.bus_output.as_ref().map(AsFd::as_fd)
    }

    pub(super) fn poll_bus(&mut self) -> Option<Event> {
        let length = self.bus_output.take_if(|output| os::is_readable(output))?.read(&mut [0; 256]).ok()?;
        (length > 0).then_some(Event::Ready(Part::Bus))
    }

    /// `None` for a process that is not a part, such as an orphan that we adopted.
    pub(super) fn handle_exit(&mut self, pid: i32, status: ExitStatus) -> Option<Event> {
        Some(match self.children.remove(&pid)? {
            Part::XServer if !self.x_server_is_ready && self.setting.display.behind_gate().is_in_use() => {
                Event::DisplayTaken
            }
            part => {
                // Bubblewrap tells of a signal as a shell does.
                let signal = status.code().filter(|code| *code > 128 && part.policy(&self.setting).is_some());
                let status = signal.map_or(status, |code| ExitStatus::from_raw(code - 128));
                Event::Failed(part, format!("{part} {}", describe_exit(status)))
            }
        })
    }
}
