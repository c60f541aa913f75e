//! What a keeper watches besides its children: use of the screen, the lease, the settings and the clock.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

use super::idle::Idle;
use super::{Stop, StopCause};
use crate::desktop::display;
use crate::hermes::{Config, StateDir};
use crate::history::Entry;
use crate::lease::{Help, Lease, LeaseFile};
use crate::os::process::Process;
use crate::os::watch::Watch;
use crate::os::{self, Step, file};

/// What the keeper has to act on.
pub(super) enum News {
    /// Hermes does not tidy the screen after a person, so that is left to us.
    HoldEndedByHermes,
    /// The state folder is being deleted, after which no command could find the screen.
    Deleted,
}

pub(super) struct Vigil {
    state: StateDir,
    idle: Idle,
    /// False where we would read another limit than our starter did, as through a symlinked state folder.
    follows_config: bool,
    lease: Lease,
    /// Missing where the user is out of inotify instances. The idle stop works without it.
    watch: Option<Watch>,
    /// Becomes readable when the wall clock is set.
    clock: TimerFd,
}

impl Vigil {
    pub(super) fn new(state: StateDir, idle_stop: Option<Duration>) -> os::Result<Self> {
        let watch = Watch::new().and_then(|watch| {
            watch.folder(state.path())?;
            watch.folder(&state.home())?;
            Ok(watch)
        });
        let flags = TimerFlags::TFD_CLOEXEC | TimerFlags::TFD_NONBLOCK;
        let vigil = Self {
            idle: Idle::new(idle_stop, Instant::now()),
            follows_config: Config::load_idle_stop(&state.home()).ok().is_none_or(|limit| limit == idle_stop),
            lease: LeaseFile::new(state.clone()).read(),
            watch: watch.inspect_err(|error| tracing::warn!("{error}")).ok(),
            clock: TimerFd::new(ClockId::CLOCK_REALTIME, flags).step("watch", "the clock")?,
            state,
        };
        vigil.watch_clock();
        vigil.write_launcher_pid()?;
        Ok(vigil)
    }

    pub(super) fn fds(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.watch.iter().map(AsFd::as_fd).chain([self.clock.as_fd()])
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.idle.deadline()
    }

    pub(super) fn catch_up(&mut self) -> Option<News> {
        let names: Vec<OsString> =
            self.watch.iter().flat_map(Watch::drain).filter_map(|event| event.name).collect();
        let changed = |path: &Path| names.iter().any(|name| Some(name.as_os_str()) == path.file_name());
        if changed(&self.state.keeper_lock()) && !self.state.keeper_lock().exists() {
            return Some(News::Deleted);
        }

        let stepped = os::is_readable(&self.clock);
        if stepped {
            self.watch_clock();
        }
        let is_ours =
            || file::peek(&self.state.launcher_pid()).is_some_and(|text| text.starts_with(&pid_prefix()));
        if (stepped || changed(&self.state.launcher_pid()))
            && is_ours()
            && let Err(error) = self.write_launcher_pid()
        {
            tracing::warn!("{error}");
        }
        if changed(&Config::file(&self.state.home())) || changed(Path::new(".env")) {
            self.look_at_limit();
        }
        if changed(&self.state.activity()) {
            self.look_at_activity();
        }
        (changed(&self.state.lease()) && self.follow_lease()).then_some(News::HoldEndedByHermes)
    }

    /// The idle stop, if it is due. A person in control or an attached viewer counts as use.
    pub(super) fn idle_stop(&mut self, x_server: Option<i32>) -> Option<Stop> {
        let is_due = |idle: &Idle| idle.deadline().is_some_and(|deadline| deadline <= Instant::now());
        if !is_due(&self.idle) {
            return None;
        }
        self.look_at_limit();
        self.look_at_activity();
        if !LeaseFile::new(self.state.clone()).read().agent_may_act() || self.has_viewer(x_server) {
            self.idle.handle_use(Instant::now());
        }
        let minutes = (self.idle.limit()?.as_secs_f64() / 60.0 * 1000.0).round() / 1000.0;
        let detail = format!("nobody used it for {minutes} min (bot_desktop.idle_stop_minutes)");
        is_due(&self.idle).then(|| Stop::new(StopCause::Idle, detail))
    }

    fn look_at_limit(&mut self) {
        match self.follows_config.then(|| Config::load_idle_stop(&self.state.home())) {
            Some(Ok(limit)) => self.idle.handle_limit(limit, Instant::now()),
            Some(Err(error)) => tracing::warn!("keeping the old idle limit: {error}"),
            None => {}
        }
    }

    fn look_at_activity(&mut self) {
        if let Ok(stamp) = std::fs::metadata(self.state.activity()).and_then(|file| file.modified()) {
            self.idle.handle_stamp(stamp, SystemTime::now(), Instant::now());
        }
    }

    /// Asks the kernel, so that viewers count whichever server relays them.
    fn has_viewer(&self, x_server: Option<i32>) -> bool {
        let sockets = x_server.and_then(Process::open).map(|server| server.sockets()).unwrap_or_default();
        display::unix_sockets().iter().any(|socket| {
            socket.connected
                && sockets.contains(&socket.inode)
                && Path::new(&socket.name).file_name() == self.state.rfb_socket().file_name()
        })
    }

    /// Says whether another program has ended a person's hold.
    fn follow_lease(&mut self) -> bool {
        let file = LeaseFile::new(self.state.clone());
        let before = std::mem::replace(&mut self.lease, file.read());
        if before.holder == self.lease.holder {
            return false;
        }
        self.idle.handle_use(Instant::now());
        if file.is_our_change(&self.lease) {
            return false;
        }
        Entry::of_change(&before, &self.lease, "by another program").record(&self.state);
        if self.lease.agent_may_act() {
            Help::withdraw_if_answered(&self.state, &self.lease);
        }
        !before.agent_may_act()
    }

    fn watch_clock(&self) {
        let never = Expiration::OneShot(TimeSpec::new(i64::from(u32::MAX), 0));
        // Reading clears the news of the last step. It fails with ECANCELED, or EAGAIN if there was none.
        nix::unistd::read(&self.clock, &mut [0; 8]).ok();
        let flags = TimerSetTimeFlags::TFD_TIMER_ABSTIME | TimerSetTimeFlags::TFD_TIMER_CANCEL_ON_SET;
        if let Err(error) = self.clock.set(never, flags) {
            tracing::warn!(%error, "cannot watch the clock");
        }
    }

    /// Hermes takes the screen for dead unless the start time in this file agrees with the present
    /// wall clock, so the file is corrected when the clock steps.
    fn write_launcher_pid(&self) -> os::Result<()> {
        let started = Process::open(std::process::id().cast_signed()).and_then(|us| us.start_time());
        let started = started.ok_or(std::io::ErrorKind::NotFound).step("read", "/proc/self/stat")?;
        let line = format!("{}{started:.2}", pid_prefix());
        if file::peek(&self.state.launcher_pid()).as_ref() == Some(&line) {
            return Ok(());
        }
        file::replace(&self.state.launcher_pid(), line)
    }
}

fn pid_prefix() -> String {
    format!("{} ", std::process::id())
}
