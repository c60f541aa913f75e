//! What a keeper watches besides its children: use of the screen, the lease, the settings and the clock.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::Instant;

use nix::sys::time::TimeSpec;
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

use super::{Orders, Stop};
use crate::desktop::{IdleWatch, display};
use crate::hermes::StateDir;
use crate::history;
use crate::lease::{Lease, LeaseFile};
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
    /// Missing in a sandbox, whose host follows the lease and runs the idle stop.
    at_home: Option<(IdleWatch, Lease)>,
    watch: Watch,
    /// Becomes readable when the wall clock is set.
    clock: TimerFd,
}

impl Vigil {
    pub(super) fn new(state: StateDir, orders: &Orders) -> os::Result<Self> {
        let flags = TimerFlags::TFD_CLOEXEC | TimerFlags::TFD_NONBLOCK;
        let vigil = Self {
            at_home: orders.guest.is_none().then(|| {
                (IdleWatch::new(state.clone(), orders.idle_stop), LeaseFile::new(state.clone()).read())
            }),
            watch: Watch::over(&[state.path(), &state.home()])?,
            clock: TimerFd::new(ClockId::CLOCK_REALTIME, flags).step("watch", "the clock")?,
            state,
        };
        vigil.watch_clock();
        vigil.write_launcher_pid()?;
        Ok(vigil)
    }

    pub(super) fn fds(&self) -> [BorrowedFd<'_>; 2] {
        [self.watch.as_fd(), self.clock.as_fd()]
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.at_home.as_ref()?.0.deadline()
    }

    pub(super) fn catch_up(&mut self) -> Option<News> {
        let changed = self.watch.changes();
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
        self.at_home.as_mut()?.0.handle_news(&changed);
        (changed(&self.state.lease()) && self.follow_lease()).then_some(News::HoldEndedByHermes)
    }

    /// The idle stop, if it is due.
    pub(super) fn idle_stop(&mut self, x_server: Option<i32>) -> Option<Stop> {
        self.at_home.as_mut()?.0.poll_stop(|| has_viewer(&self.state, x_server))
    }

    /// Says whether another program has ended a person's hold.
    fn follow_lease(&mut self) -> bool {
        let Some((idle, lease)) = &mut self.at_home else { return false };
        let file = LeaseFile::new(self.state.clone());
        let before = std::mem::replace(lease, file.read());
        if before.holder == lease.holder {
            return false;
        }
        idle.handle_use();
        if file.is_our_change(lease) {
            return false;
        }
        history::note_foreign_change(&self.state, &before, lease);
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
        // In a sandbox, Hermes expects the pid alone.
        let line = if self.at_home.is_some() {
            format!("{}{started:.2}", pid_prefix())
        } else {
            std::process::id().to_string()
        };
        if file::peek(&self.state.launcher_pid()).as_ref() == Some(&line) {
            return Ok(());
        }
        file::replace(&self.state.launcher_pid(), line)
    }
}

fn pid_prefix() -> String {
    format!("{} ", std::process::id())
}

/// Asks the kernel, so that viewers count whichever server relays them.
fn has_viewer(state: &StateDir, x_server: Option<i32>) -> bool {
    let sockets = x_server.and_then(Process::open).map(|server| server.sockets()).unwrap_or_default();
    display::unix_sockets().iter().any(|socket| {
        socket.connected
            && sockets.contains(&socket.inode)
            && Path::new(&socket.name).file_name() == state.rfb_socket().file_name()
    })
}
