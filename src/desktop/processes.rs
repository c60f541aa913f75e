//! The processes that belong to a screen: finding them, and ending them in good order.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::environment::{MARKER, Published};
use super::{DisplayNumber, Owner, owner};
use crate::browser;
use crate::hermes::StateDir;
use crate::os::file;
use crate::os::process::{self, Process, Signal};

// With the time that kills take, these add up to less than the 5 s that Hermes allows a stop.
const BROWSER_GRACE: Duration = Duration::from_secs(3);
const PROGRAMS_GRACE: Duration = Duration::from_millis(600);
const X_SERVER_GRACE: Duration = Duration::from_millis(400);

/// How often to look again for processes that were forked while their parents were being ended.
const SWEEPS: usize = 5;

/// Every process of the screen but the caller: those that carry its marker, its X server, and
/// whatever descends from them or shares the group of `leader`.
///
/// Another screen that was started from this one's terminal has a marker of its own, and is left out.
pub(crate) fn members(state: &StateDir, leader: Option<&Process>) -> Vec<Process> {
    family(state, leader, |_| false)
}

fn family(state: &StateDir, leader: Option<&Process>, also: impl Fn(&Process) -> bool) -> Vec<Process> {
    let identity = state.identity();
    let group = leader.map(Process::pid);
    let mut found = Vec::new();
    let mut children: HashMap<i32, Vec<(i32, u64)>> = HashMap::new();
    for process in Process::all() {
        let Some(stat) = process.stat() else { continue };
        let marker = process.variable(MARKER);
        let belongs = match &marker {
            Some(marker) => marker.to_str() == identity.as_deref(),
            None => Some(stat.pgrp) == group || owner::serves(&process, state) || also(&process),
        };
        if belongs {
            found.push((stat.pid, stat.starttime));
        } else if marker.is_none() {
            children.entry(stat.ppid).or_default().push((stat.pid, stat.starttime));
        }
    }

    let mut members = Vec::new();
    let mut seen = HashSet::from([std::process::id().cast_signed()]);
    while let Some((pid, started)) = found.pop() {
        found.extend(children.remove(&pid).unwrap_or_default());
        let same = |process: &Process| process.stat().is_some_and(|stat| stat.starttime == started);
        members.extend(Process::open(pid).filter(|process| seen.insert(pid) && same(process)));
    }
    members
}

/// The screen's memory in bytes, with shared pages counted once. It includes what the agent has
/// opened on the screen.
pub(crate) fn memory(state: &StateDir) -> Option<u64> {
    let is_guest = |process: &Process| {
        let cookie = process.variable("XAUTHORITY");
        cookie.is_some_and(|path| owner::names(process, path.as_ref(), state, &state.xauthority()))
    };
    Some(
        family(state, Some(Owner::find(state)?.process()?), is_guest)
            .iter()
            .filter_map(Process::memory)
            .sum(),
    )
}

/// Kills every process of the screen but the caller, with no warning.
pub(super) fn kill_all(state: &StateDir) {
    for _ in 0..SWEEPS {
        let remaining = members(state, None);
        // All are frozen first, or some would see the others die and exit in good order.
        for process in &remaining {
            process.signal(Signal::STOP);
        }
        process::kill(&remaining);
    }
}

/// Ends every process of the screen but the caller. The browser goes first and the X server last,
/// so that logins and settings get saved.
pub(crate) fn end_all(state: &StateDir, leader: Option<&Process>) {
    let is_x_server = |process: &Process| process.arguments().iter().any(|word| word == "-rfbunixpath");
    let mut remaining = members(state, leader);
    browser::close_among(&remaining, BROWSER_GRACE);
    for sweep in 0..SWEEPS {
        if remaining.is_empty() {
            break;
        }
        let (server, programs): (Vec<_>, Vec<_>) = remaining.into_iter().partition(is_x_server);
        // An interactive shell ignores SIGTERM. It expects a hang-up.
        for program in programs.iter().filter(|program| program.stat().is_some_and(|stat| stat.tty_nr != 0)) {
            program.signal(Signal::HUP);
        }
        process::end(&programs, if sweep == 0 { PROGRAMS_GRACE } else { Duration::ZERO });
        process::end(&server, X_SERVER_GRACE);
        remaining = members(state, leader);
    }
}

/// Removes the files that say a screen runs. Call it only when none of its processes is left.
pub(crate) fn unpublish(state: &StateDir) {
    let published = Published::load(state).inspect(Published::remove_bus_socket);
    if let Some(display) = published.map(|env| env.display).or_else(|| DisplayNumber::recorded(state)) {
        display.vacate();
    }
    for path in [state.env(), state.launcher_pid(), state.activity(), state.rfb_socket()] {
        file::remove(&path);
    }
}
