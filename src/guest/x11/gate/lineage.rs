//! Whether a program that connects during a hold is one that the person has started.

use std::time::{Duration, Instant};

use crate::guest::confine::BUBBLEWRAP;
use crate::os::process::Process;

/// The kernel counts the start of a process in hundredths of a second.
const TICK: Duration = Duration::from_millis(20);

/// `awake` has the pid of each program that is awake, with the time since when it is.
///
/// The dock lets go of what it starts, so a new orphan counts too.
pub(super) fn is_started_by_person(pid: i32, awake: &[(i32, Instant)]) -> bool {
    let keeper = std::os::unix::process::parent_id().cast_signed();
    let adopts = |pid| {
        pid == keeper
            || Process::open(pid)
                .and_then(|process| process.stat())
                .is_some_and(|stat| stat.comm == BUBBLEWRAP)
    };
    let longest_awake = awake.iter().map(|(_, since)| since.elapsed() + TICK).max();
    let mut next = pid;
    while let Some(process) = Process::open(next)
        && let Some(stat) = process.stat()
    {
        let is_orphan = adopts(stat.ppid);
        if awake.iter().any(|(awake, _)| *awake == next) {
            return true;
        }
        let is_new = process.age().zip(longest_awake).is_some_and(|(age, awake)| age <= awake);
        if !is_new || is_orphan {
            return is_new;
        }
        next = stat.ppid;
    }
    false
}
