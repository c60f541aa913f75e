//! What a keeper watches besides its children: its folder, use of the screen, and the clock.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::Instant;

use super::{Orders, Stop};
use crate::guest::IdleWatch;
use crate::os::process::Process;
use crate::os::watch::{ClockWatch, Watch};
use crate::os::{self, Step, file};
use crate::state::ControlDir;

pub(super) struct Watcher {
    state: ControlDir,
    idle: Option<IdleWatch>,
    records_start_time: bool,
    watch: Watch,
    clock: ClockWatch,
    /// The agent has acted or the lease has changed, since this was last taken.
    pub(super) has_seen_use: bool,
}

impl Watcher {
    pub(super) fn new(state: ControlDir, orders: &Orders) -> os::Result<Self> {
        let watcher = Self {
            watch: Watch::over(&[state.path(), &state.home()])?,
            idle: orders.idle_stop.as_ref().map(|stop| IdleWatch::new(state.clone(), stop.after)),
            records_start_time: orders.records_start_time,
            clock: ClockWatch::new()?,
            has_seen_use: false,
            state,
        };
        watcher.write_launcher_pid().map(|()| watcher)
    }

    pub(super) fn fds(&self) -> [BorrowedFd<'_>; 2] {
        [self.watch.as_fd(), self.clock.as_fd()]
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.idle.as_ref()?.deadline()
    }

    /// Takes in what has changed. False if the state folder is being deleted, after which no command could find the screen.
    pub(super) fn catch_up(&mut self) -> bool {
        let changed = self.watch.changes();
        if changed(&self.state.keeper_lock()) && !self.state.keeper_lock().exists() {
            return false;
        }
        let is_ours = || {
            file::peek(&self.state.launcher_pid())
                .is_some_and(|text| text.starts_with(&format!("{} ", std::process::id())))
        };
        if (self.clock.has_stepped() || changed(&self.state.launcher_pid()))
            && is_ours()
            && let Err(error) = self.write_launcher_pid()
        {
            tracing::warn!("{error}");
        }
        self.has_seen_use |= changed(&self.state.activity()) || changed(&self.state.lease());
        if let Some(idle) = &mut self.idle {
            idle.handle_changes(changed);
        }
        true
    }

    /// The idle stop, if it is due.
    pub(super) fn idle_stop(&mut self, x_server: Option<i32>) -> Option<Stop> {
        self.idle.as_mut()?.poll_stop(|| has_viewer(&self.state, x_server))
    }

    /// Hermes takes the screen for dead unless the start time in this file agrees with the present
    /// wall clock, so the file is corrected when the clock steps.
    fn write_launcher_pid(&self) -> os::Result<()> {
        let started = Process::current().and_then(|us| us.start_time());
        let started = started.ok_or(std::io::ErrorKind::NotFound).step("read", "/proc/self/stat")?;
        let pid = std::process::id();
        let line = if self.records_start_time { format!("{pid} {started:.2}") } else { pid.to_string() };
        if file::peek(&self.state.launcher_pid()).as_ref() == Some(&line) {
            return Ok(());
        }
        file::replace(&self.state.launcher_pid(), line)
    }
}

/// Asks the kernel, so that viewers count whichever server relays them.
pub(in crate::guest) fn has_viewer(state: &ControlDir, x_server: Option<i32>) -> bool {
    let sockets = x_server.and_then(Process::open).map(|server| server.sockets()).unwrap_or_default();
    os::net::unix_sockets().iter().any(|socket| {
        socket.connected
            && sockets.contains(&socket.inode)
            && Path::new(&socket.name).file_name() == state.rfb_socket().file_name()
    })
}
