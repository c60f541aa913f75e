//! Starting and stopping the desktop of one state folder, in any place. Both hold
//! `start.lock` throughout, and both repair whatever a killed command or keeper left behind.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::keeper::{self, LaunchError, Orders, Record, Stop, StopCause};
use super::{Owner, Presence, Scope, State, processes};
use crate::guest::browser::Browser;
use crate::os::watch::Watch;
use crate::os::{self, file, process};
use crate::state::ControlDir;
use crate::state::history::{Entry, Event};

/// Longer than any start or stop that may be under way.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(40);

/// A keeper needs less than this for its orderly shutdown.
const KEEPER_GRACE: Duration = Duration::from_secs(6);

pub(crate) fn lock(state: &ControlDir) -> os::Result<File> {
    state.create()?;
    file::lock(&state.start_lock(), TIMEOUT)
}

/// Waits for a screen that is starting, recovering or stopping to be done with it.
pub(crate) fn settle(state: &ControlDir) -> os::Result<Presence> {
    await_state(state, TIMEOUT, |now| matches!(now, State::Running | State::Stopped | State::Unreachable))
}

/// Gives the screen as it is once its state is wanted, or once `timeout` has run out.
pub(crate) fn await_state(
    state: &ControlDir,
    timeout: Duration,
    is_wanted: impl Fn(State) -> bool,
) -> os::Result<Presence> {
    let deadline = Instant::now() + timeout;
    let mut watch = None;
    loop {
        let presence = Presence::of(state);
        if is_wanted(presence.state) || Instant::now() >= deadline {
            return Ok(presence);
        }
        let Some(watch) = &watch else {
            // Look once more after the watch is set, or a change in between would be missed.
            watch = Some(Watch::over(&[state.path()])?);
            continue;
        };
        let owner = presence.owner.as_ref().and_then(Owner::process).map(AsFd::as_fd);
        os::readable(&owner.into_iter().chain([watch.as_fd()]).collect::<Vec<_>>(), Some(deadline));
        watch.drain();
    }
}

/// Starts a screen that has no owner, and returns once its desktop is usable.
pub(crate) fn launch(state: &ControlDir, orders: &Orders, start_lock: &File) -> Result<(), LaunchError> {
    keeper::launch(state, orders, start_lock).inspect_err(|_| {
        if let Some(Owner::Keeper(hung)) = Owner::find(state) {
            process::end(&[hung], KEEPER_GRACE);
        }
        repair(state, Scope::Desktop);
    })?;
    if let Some(mut browser) = Browser::find(&state.home())
        && let Some(port) = Record::load(state).and_then(|record| record.devtools_port)
    {
        browser.data = orders.browser_data.clone().unwrap_or(browser.data);
        browser.advertise_if_vacant(port);
    }
    Ok(())
}

/// Says whether the screen runs, once it has settled. If it does not, the way is cleared for [`launch`].
pub(crate) fn is_running_or_clear(state: &ControlDir) -> Result<bool, LaunchError> {
    match settle(state)?.state {
        State::Running => return Ok(true),
        State::Stopped => repair(state, Scope::Desktop),
        other => return Err(LaunchError::Unsettled(other)),
    }
    Ok(false)
}

/// Ends a keeper or Hermes's launcher, and all that is left of its screen. Says whether there was either.
pub(crate) fn end(state: &ControlDir) -> bool {
    let owner = Owner::find(state);
    let was_running = owner.is_some();
    match owner {
        Some(Owner::Keeper(keeper)) => process::end(&[keeper], KEEPER_GRACE),
        Some(Owner::Launcher(launcher)) => {
            processes::end_all(state, Some(&launcher), Scope::All);
            Entry::now(Event::Stop, Stop::requested().detail).record(state);
        }
        Some(Owner::Tether(_) | Owner::Hidden) | None => {}
    }
    repair(state, Scope::All);

    // From now on it counts as stopped by hand, so the agent's next use does not bring it back.
    if Record::load(state).is_some_and(|record| record.last_stop().cause != StopCause::Requested) {
        mark_stopped(state, Stop::requested());
    }
    was_running
}

/// Clears away the processes and files of a screen that has no owner.
fn repair(state: &ControlDir, scope: Scope) {
    let unfinished = Record::load(state).filter(|record| record.state != State::Stopped);
    // The search takes longer with every process on the machine, so a screen that ended well is spared it.
    if unfinished.is_some()
        || [state.launcher_pid(), state.env(), state.rfb_socket(), state.exec_lock()]
            .iter()
            .any(|path| path.exists())
    {
        processes::end_all(state, None, scope);
    }
    processes::unpublish(state);
    if let Some(record) = unfinished {
        record_stop(state, record.last_stop());
    }
}

/// Puts the end of a screen in its history and its record.
pub(crate) fn record_stop(state: &ControlDir, stop: Stop) {
    let event = if matches!(stop.cause, StopCause::Killed | StopCause::SandboxGone) {
        Event::Crash
    } else {
        Event::Stop
    };
    Entry::now(event, &stop.detail).record(state);
    mark_stopped(state, stop);
}

fn mark_stopped(state: &ControlDir, stop: Stop) {
    // The screen is stopped whether or not the disk has room to say why.
    if let Err(error) = Record::save(state, State::Stopped, Some(stop)) {
        tracing::warn!("{error}");
    }
}
