//! Whether a screen runs, and which process owns it. Every answer is proved against the kernel, so
//! stale files, a copied folder, a reused pid or a step of the clock cannot mislead it.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::environment::Published;
use super::keeper::Record;
use crate::os::process::Process;
use crate::os::{file, record_lock};
use crate::state::ControlDir;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Starting,
    Running,
    /// It runs, and a part does not answer. Only a status has this state.
    Unresponsive,
    /// Xvnc or D-Bus died, and the keeper is bringing the desktop back.
    Recovering,
    Stopping,
    Stopped,
    /// Its sandbox does not answer. The screen may well be running there.
    Unreachable,
}

impl State {
    pub(crate) const ALL: [Self; 7] = [
        Self::Starting,
        Self::Running,
        Self::Unresponsive,
        Self::Recovering,
        Self::Stopping,
        Self::Stopped,
        Self::Unreachable,
    ];
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug)]
pub(crate) enum Owner {
    Keeper(Process),
    /// It stands in for a keeper that is in a sandbox.
    Tether(Process),
    /// A keeper or tether in another pid namespace, as when containers share a home.
    Hidden,
    /// Hermes's own launcher script.
    Launcher(Process),
}

impl Owner {
    pub(crate) fn find(state: &ControlDir) -> Option<Self> {
        claimant(state, &state.keeper_lock(), Self::Keeper)
            .or_else(|| claimant(state, &state.tether_lock(), Self::Tether))
            .or_else(|| launcher(state).map(Self::Launcher))
    }

    pub(crate) fn process(&self) -> Option<&Process> {
        match self {
            Self::Keeper(process) | Self::Tether(process) | Self::Launcher(process) => Some(process),
            Self::Hidden => None,
        }
    }
}

/// A screen as it is at one instant.
#[derive(Debug)]
pub(crate) struct Presence {
    pub(crate) owner: Option<Owner>,
    pub(crate) state: State,
    /// Set exactly when `state` is `Running`.
    pub(crate) published: Option<Published>,
}

impl Presence {
    pub(crate) fn of(folder: &ControlDir) -> Self {
        let owner = Owner::find(folder);
        let state = match (&owner, Record::load(folder)) {
            (None, _) => State::Stopped,
            (Some(Owner::Launcher(_)), _) => State::Running,
            (Some(_), None) => State::Starting,
            // A keeper takes a moment to notice that its X server has died.
            (Some(Owner::Keeper(_)), Some(Record { x_server: Some(pid), .. }))
                if Process::open(pid).is_none() =>
            {
                State::Recovering
            }
            (Some(_), Some(Record { state: State::Stopped, .. })) => State::Stopping,
            (Some(_), Some(record)) => record.state,
        };
        let published = (state == State::Running).then(|| Published::load(folder)).flatten();
        let state = if state == State::Running && published.is_none() { State::Starting } else { state };
        Self { owner, state, published }
    }

    /// True if the desktop's programs were given paths that no longer lead to its folder.
    pub(crate) fn has_moved(&self, folder: &ControlDir) -> bool {
        matches!(self.owner, Some(Owner::Keeper(_)))
            && self.published.as_ref().is_some_and(|published| !published.leads_to(folder))
    }
}

/// The holder of a keeper's or a tether's record lock. Looking drops a lock of our own, so neither may call it.
fn claimant(state: &ControlDir, lock: &Path, kind: fn(Process) -> Owner) -> Option<Owner> {
    let holder = || record_lock::holder(lock);
    let Some(pid) = holder()?.pid else {
        return Some(Owner::Hidden);
    };
    let process = Process::open(pid)?;
    // A copy made of hard links shares the lock, but the keeper works in the original.
    let elsewhere = state.is_at(ControlDir::of_process(process.pid()).path()) == Some(false);
    // Asked again now that we hold the process: the pid could have been reused in between.
    let is_owner = holder()?.pid == Some(pid) && !elsewhere;
    // A container's host sees its processes, but by other pids than those on record.
    is_owner.then(|| if process.is_in_inner_namespace() { Owner::Hidden } else { kind(process) })
}

/// The process in `launcher.pid`, if it leads the group of an Xvnc that serves this folder's socket.
/// The kernel does not reuse a pid while a group bears it, which makes this proof of identity.
fn launcher(state: &ControlDir) -> Option<Process> {
    let pid = file::peek(&state.launcher_pid())?.split(' ').next()?.parse().ok()?;
    let launcher = Process::open(pid)?;
    let is_its_server =
        |process: Process| process.stat().is_some_and(|stat| stat.pgrp == pid) && serves(&process, state);
    Process::all().any(is_its_server).then_some(launcher)
}

/// Hermes's test for a screen's X server: an Xvnc with the socket's path among its arguments.
pub(super) fn serves(process: &Process, state: &ControlDir) -> bool {
    let is_socket = |path: &Path| names(process, path, state, &state.rfb_socket());
    let arguments = process.arguments();
    arguments.first().is_some_and(|program| program.contains("Xvnc"))
        && arguments.iter().any(|argument| is_socket(Path::new(argument)))
}

/// Says whether a process means by `path` this very `file` of the state folder.
pub(super) fn names(process: &Process, path: &Path, state: &ControlDir, file: &Path) -> bool {
    path.file_name() == file.file_name()
        && path.parent().and_then(|folder| state.is_at(&process.resolve(folder)?)) == Some(true)
}
