//! Running the agent's own programs on a screen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::process::Command;

use super::FOREIGN;

/// A program and its arguments, with the `variables` of a screen in place of those of any other.
pub(crate) fn bound_command(words: &[OsString], variables: BTreeMap<String, String>) -> Command {
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1)).envs(variables);
    for name in FOREIGN {
        command.env_remove(name);
    }
    command
}

/// What a shell would print, and exit with, for a program that cannot be run.
pub(crate) fn exec_failure(command: &Command, error: &io::Error) -> (String, u8) {
    let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    (format!("botscreen: cannot run {}: {error}", command.get_program().display()), status)
}
