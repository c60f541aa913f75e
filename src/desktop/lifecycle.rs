//! Starting and stopping the desktop of one state folder, on the host or in a sandbox. Both hold
//! `start.lock` throughout, and both repair whatever a killed command or keeper left behind.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::keeper::{self, LaunchError, Orders, Record, Stop, StopCause};
use super::{Owner, Presence, State, processes};
use crate::hermes::StateDir;
use crate::history::{Entry, Event};
use crate::os::watch::Watch;
use crate::os::{self, file, process};

/// Longer than any start or stop that may be under way.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

/// A keeper needs less than this for its orderly shutdown.
const KEEPER_GRACE: Duration = Duration::from_secs(6);

pub(crate) fn lock(state: &StateDir) -> os::Result<File> {
    state.create()?;
    file::lock(&state.start_lock(), PATIENCE)
}

/// Waits for a screen that is starting, recovering or stopping to be done with it.
pub(crate) fn settle(state: &StateDir) -> os::Result<Presence> {
    await_state(state, PATIENCE, |now| matches!(now, State::Running | State::Stopped | State::Unreachable))
}

/// Gives the screen as it is once its state is wanted, or once `patience` has run out.
pub(crate) fn await_state(
    state: &StateDir,
    patience: Duration,
    is_wanted: impl Fn(State) -> bool,
) -> os::Result<Presence> {
    let deadline = Instant::now() + patience;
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
pub(crate) fn launch(state: &StateDir, orders: &Orders, start_lock: &File) -> Result<(), LaunchError> {
    keeper::launch(state, orders, start_lock).inspect_err(|_| {
        if let Some(Owner::Keeper(hung)) = Owner::find(state) {
            process::end(&[hung], KEEPER_GRACE);
        }
        repair(state);
    })
}

/// Ends a keeper or Hermes's launcher, and all that is left of its screen.
pub(crate) fn end(state: &StateDir, owner: Option<Owner>) {
    match owner {
        Some(Owner::Keeper(keeper)) => process::end(&[keeper], KEEPER_GRACE),
        Some(Owner::Launcher(launcher)) => {
            processes::end_all(state, Some(&launcher));
            Entry::now(Event::Stop, Stop::requested().detail).record(state);
        }
        Some(Owner::Tether(_) | Owner::Hidden) | None => {}
    }
    repair(state);

    // From now on it counts as stopped by hand, so the agent's next use does not bring it back.
    if Record::load(state).is_some_and(|record| record.last_stop().cause != StopCause::Requested) {
        mark_stopped(state, Stop::requested());
    }
}

/// Clears away the processes and files of a screen that has no owner.
pub(crate) fn repair(state: &StateDir) {
    let unfinished = Record::load(state).filter(|record| record.state != State::Stopped);
    // The search takes longer with every process on the machine, so a screen that ended well is spared it.
    if unfinished.is_some()
        || [state.launcher_pid(), state.env(), state.rfb_socket()].iter().any(|path| path.exists())
    {
        processes::end_all(state, None);
    }
    processes::unpublish(state);
    if let Some(record) = unfinished {
        record_stop(state, record.last_stop());
    }
}

/// Puts the end of a screen in its history and its record.
pub(crate) fn record_stop(state: &StateDir, stop: Stop) {
    let event = if matches!(stop.cause, StopCause::Killed | StopCause::SandboxGone) {
        Event::Crash
    } else {
        Event::Stop
    };
    Entry::now(event, &stop.detail).record(state);
    mark_stopped(state, stop);
}

fn mark_stopped(state: &StateDir, stop: Stop) {
    // The screen is stopped whether or not the disk has room to say why.
    if let Err(error) = Record::save(state, State::Stopped, Some(stop)) {
        tracing::warn!("{error}");
    }
}
