//! The keeper's part in the browser: it holds the DevTools port, and starts the gate when a client
//! knocks or the dock's icon is pressed. Until then the browser costs no memory.

use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::ExitStatus;

use super::Orders;
use super::log::Log;
use super::session::{OOM_BIAS, Session};
use crate::browser::endpoint;
use crate::desktop::Owner;
use crate::hermes::StateDir;
use crate::os::process::{self, Process, Signal, describe_exit};
use crate::os::{self, Step, sys};

/// The command behind the dock's Browser icon. It names the keeper and no path, so it holds when the
/// profile is renamed or the program is upgraded.
pub(super) fn dock_command() -> String {
    format!("/proc/{0}/exe internal dock-icon {0}", std::process::id())
}

/// What that command does. It bypasses the gate's port, because it must work during a takeover.
pub(crate) fn press_dock_icon(keeper: i32) {
    if let Some(Owner::Keeper(keeper)) = Owner::find(&StateDir::of_process(keeper)) {
        keeper.signal(Signal::USR2);
    }
}

pub(super) struct Porter {
    /// Missing only if no loopback port could be had.
    listener: Option<TcpListener>,
    /// A child that has not been reaped, so the pid is still its own.
    gate: Option<i32>,
    icon_pressed: bool,
    webgl: bool,
}

impl Porter {
    pub(super) fn new(orders: &Orders) -> Self {
        Self {
            listener: endpoint::listen(orders.devtools_port),
            gate: None,
            icon_pressed: false,
            webgl: orders.webgl,
        }
    }

    pub(super) fn port(&self) -> Option<u16> {
        Some(self.listener.as_ref()?.local_addr().ok()?.port())
    }

    /// What to wait on for a knock. A running gate answers for itself.
    pub(super) fn door(&self) -> Option<BorrowedFd<'_>> {
        self.listener.as_ref().filter(|_| self.gate.is_none()).map(AsFd::as_fd)
    }

    pub(super) fn handle_dock_icon(&mut self) {
        self.icon_pressed = true;
    }

    pub(super) fn handle_exit(&mut self, pid: i32, status: ExitStatus) {
        if self.gate.take_if(|gate| *gate == pid).is_some() && !status.success() {
            tracing::warn!("the DevTools gate {}", describe_exit(status));
            self.turn_away();
        }
    }

    pub(super) fn forget_gate(&mut self) {
        self.gate = None;
    }

    pub(super) fn attend(&mut self, session: &Session, log: &Log) {
        let show = std::mem::take(&mut self.icon_pressed);
        if let Some(gate) = self.gate {
            if show && let Some(gate) = Process::open(gate) {
                gate.signal(Signal::USR2);
            }
        } else if (show || self.door().is_some_and(os::is_readable))
            && let Err(error) = self.start_gate(session, log, show)
        {
            tracing::warn!("{error}");
            self.turn_away();
        }
    }

    fn start_gate(&mut self, session: &Session, log: &Log, show: bool) -> os::Result<()> {
        const GATE: &str = "the DevTools gate";
        let Some(listener) = &self.listener else { return Ok(()) };
        let mut command = sys::ourselves("gate");
        session.bind(&mut command, log)?;
        command.args(show.then_some("--show")).args(self.webgl.then_some("--webgl"));
        command.stdin(OwnedFd::from(listener.try_clone().step("run", GATE)?));
        let pid = command.spawn().step("run", GATE)?.id().cast_signed();
        process::raise_oom_score(pid, OOM_BIAS);
        self.gate = Some(pid);
        Ok(())
    }

    /// Hangs up on those who wait. Left waiting, they would have us start a failing gate for ever.
    fn turn_away(&self) {
        while self.listener.as_ref().is_some_and(|listener| listener.accept().is_ok()) {}
    }
}
