//! The commands that the operator has named in the config.

use std::io::{self, Read as _, Seek as _};
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::Screen;
use crate::hermes::Variables;
use crate::os::process::{self, Process, Signal, describe_exit};
use crate::os::sys::Spawn as _;
use crate::os::{self, Step as _};

impl Screen {
    /// Runs the script of a setting. Others' words reach it only as variables, so no shell ever reads them as code.
    pub(super) fn run_hook(&self, script: &str, values: &[(&str, &str)], limit: Duration) -> os::Result<()> {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.profile.home()).stdin(Stdio::null());
        command
            .envs(Variables::load(self.profile.home())?.all_in_file())
            .env("BOTSCREEN_BOT", self.profile.name())
            .env("BOTSCREEN_BOT_NAME", os::quote(&self.profile.card().display_name))
            .envs(values.iter().map(|(name, value)| (name, os::quote(value))));
        run(&mut command, limit).step("run", "the command")
    }
}

/// An error has what the command has printed. That may hold its secrets, so it is not for the agent.
pub(super) fn run(command: &mut Command, limit: Duration) -> io::Result<()> {
    let mut output = tempfile::tempfile()?;
    command.stdout(output.try_clone()?).stderr(output.try_clone()?);
    let mut child = command.process_group(0).close_inherited_files().spawn()?;
    if Process::open(child.id().cast_signed()).is_some_and(|process| !process.wait(Instant::now() + limit)) {
        process::signal_group(child.id(), Signal::KILL);
    }
    let (status, mut words) = (child.wait()?, Vec::new());
    output.rewind()?;
    output.take(1000).read_to_end(&mut words)?;
    let failure = format!("it {}: {}", describe_exit(status), os::quote(&String::from_utf8_lossy(&words)));
    if status.success() { Ok(()) } else { Err(io::Error::other(failure)) }
}
