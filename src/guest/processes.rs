//! Ending the processes of a screen in good order.

use std::time::Duration;

use super::confine::BUBBLEWRAP;
use super::environment::Published;
use super::runtime_dir::RuntimeDir;
use super::{DisplayNumber, ProcessList, Scope};
use crate::guest::browser;
use crate::os::file;
use crate::os::process::{self, Process, Signal};
use crate::state::ControlDir;

// With the time that kills take, these add up to less than the 5 s that Hermes allows a stop.
const BROWSER_GRACE: Duration = Duration::from_secs(3);
const PROGRAMS_GRACE: Duration = Duration::from_millis(600);
const X_SERVER_GRACE: Duration = Duration::from_millis(400);

/// How often to look again for processes that were forked while their parents were being ended.
const SWEEPS: usize = 5;

/// Every process of the screen but the caller.
pub(crate) fn members(state: &ControlDir, leader: Option<&Process>, scope: Scope) -> Vec<Process> {
    ProcessList::take().family(state, leader, scope, |_| false)
}

/// Kills the screen's copies of a program. After `xfce4-panel --restart`, for one, ours could not start beside it.
pub(super) fn kill_named(state: &ControlDir, program: &str) {
    let mut copies = ProcessList::take().with_clients(state, None);
    copies.retain(|process| process.stat().is_some_and(|stat| stat.comm == program));
    process::kill(&copies);
}

/// Kills every process of the screen but the caller, with no warning.
pub(super) fn kill_all(state: &ControlDir) {
    for _ in 0..SWEEPS {
        let remaining = members(state, None, Scope::All);
        // All are frozen first, or some would see the others die and exit in good order.
        for process in &remaining {
            process.signal(Signal::STOP);
        }
        process::kill(&remaining);
    }
}

/// Ends every process of the screen but the caller. The browser goes first and the X server last,
/// so that logins and settings get saved.
pub(crate) fn end_all(state: &ControlDir, leader: Option<&Process>, scope: Scope) {
    // Bubblewrap would take its program with it. So would the bus take xfconfd, before that has saved the newest settings.
    let goes_last = |process: &Process| {
        process.arguments().iter().any(|word| word == "-rfbunixpath")
            || process.stat().is_some_and(|stat| stat.comm == BUBBLEWRAP || stat.comm == "dbus-daemon")
    };
    let mut remaining = members(state, leader, scope);
    browser::close_among(&remaining, BROWSER_GRACE);
    for sweep in 0..SWEEPS {
        if remaining.is_empty() {
            break;
        }
        let (server, programs): (Vec<_>, Vec<_>) = remaining.into_iter().partition(goes_last);
        // An interactive shell ignores SIGTERM. It expects a hang-up.
        for program in programs.iter().filter(|program| program.stat().is_some_and(|stat| stat.tty_nr != 0)) {
            program.signal(Signal::HUP);
        }
        process::end(&programs, if sweep == 0 { PROGRAMS_GRACE } else { Duration::ZERO });
        process::end(&server, X_SERVER_GRACE);
        remaining = members(state, leader, scope);
    }
    if scope == Scope::All {
        file::remove(&state.exec_lock());
    }
}

/// Removes the files that say a screen runs. Call it only when none of its processes is left.
pub(crate) fn unpublish(state: &ControlDir) {
    let published = Published::load(state);
    published.as_ref().and_then(Published::runtime_dir).inspect(RuntimeDir::remove);
    if let Some(display) = published.map(|env| env.display).or_else(|| DisplayNumber::recorded(state)) {
        display.vacate();
    }
    for path in [
        state.env(),
        state.launcher_pid(),
        state.activity(),
        state.rfb_socket(),
        state.guest_socket(),
        state.broker_socket(),
        state.keeper_socket(),
        state.checks_socket(),
        state.proxy_record(),
    ] {
        file::remove(&path);
    }
}
