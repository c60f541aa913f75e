//! Whether a program that connects during a hold is one that the person has started.

use std::time::{Duration, Instant};

use crate::guest::parts::Part;
use crate::os::process::Process;

/// The kernel counts the start of a process in hundredths of a second.
const TICK: Duration = Duration::from_millis(20);

/// `awake` has the pid of each program that is awake, with the time since when it is.
///
/// The dock lets go of what it starts, which then becomes the keeper's child. So a new child of the keeper's counts too.
pub(super) fn is_started_by_person(pid: i32, awake: &[(i32, Instant)]) -> bool {
    let keeper = std::os::unix::process::parent_id().cast_signed();
    let longest_awake = awake.iter().map(|(_, since)| since.elapsed() + TICK).max();
    let mut next = pid;
    while let Some(process) = Process::open(next)
        && let Some(stat) = process.stat()
    {
        let is_restarted_part =
            stat.ppid == keeper && Part::XFCE.iter().any(|part| part.to_string() == stat.comm);
        if awake.iter().any(|(awake, _)| *awake == next) || (next == pid && is_restarted_part) {
            return true;
        }
        let is_new = process.age().zip(longest_awake).is_some_and(|(age, awake)| age <= awake);
        if !is_new || stat.ppid == keeper {
            return is_new;
        }
        next = stat.ppid;
    }
    false
}
