//! Which profile a process of Hermes's works for. A cloned profile has the original's entries for botscreen in its
//! `config.yaml`, so what a client asks for does not tell whose it is.

use std::path::Path;

use super::{Profile, Root};
use crate::os::process::Process;

/// Says whether a command line is Hermes's. An interpreter may come first, with an option.
pub(crate) fn is_hermes(arguments: &[String]) -> bool {
    arguments.iter().take(2).any(|word| Path::new(word).ends_with("hermes"))
        || arguments.iter().take(3).any(|word| word.contains("hermes_cli"))
}

/// The profile of Hermes, or of a program that Hermes has started and given its home.
pub(crate) fn profile_of(process: &Process) -> Option<Profile> {
    let (arguments, home) =
        (process.arguments(), process.variable("HERMES_HOME").filter(|home| !home.is_empty()));
    if !is_hermes(&arguments) {
        return Profile::at(home?.as_ref()).ok();
    }
    let mut words = arguments.iter().map(String::as_str);
    let asked = std::iter::from_fn(|| {
        let word = words.next()?;
        Some(if matches!(word, "-p" | "--profile") { words.next() } else { word.strip_prefix("--profile=") })
    })
    .flatten()
    .next();
    let home = home.map(Into::into).or_else(|| process.variable("HOME").map(Root::usual_path))?;
    Root::of(&home).ok()?.select(asked).ok()
}

/// The profile of the Hermes that has started this process, directly or through a wrapper.
pub(crate) fn profile_of_parent() -> Option<Profile> {
    profile_of(&parent()?)
}

pub(super) fn variable_of_hermes(name: &str) -> Option<String> {
    parent()?.variable(name)?.into_string().ok()
}

fn parent() -> Option<Process> {
    let ancestors = std::iter::successors(Process::current(), |process| Process::open(process.stat()?.ppid));
    ancestors.skip(1).take(3).find(|process| is_hermes(&process.arguments()))
}
