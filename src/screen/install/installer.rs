//! Running the package manager, as root or through sudo.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::Needs;
use crate::os::{self, Step};

/// Each step gets SIGTERM after this many seconds, and SIGKILL five later. `timeout` runs under
/// sudo, since we could not signal root's processes.
const STEP_LIMIT: u32 = 900;

/// A sudo password. It has no `Debug`, `Display` or `Serialize`, so it cannot end up in a log.
#[derive(Deserialize)]
pub(crate) struct Password(String);

impl Password {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Privilege {
    Root,
    Sudo,
    SudoWithPassword,
    None,
}

impl Privilege {
    pub(super) fn uses_sudo() -> bool {
        !os::user::is_root() && which::which("sudo").is_ok()
    }

    fn probe() -> Self {
        if !Self::uses_sudo() || !os::user::can_gain_privileges() {
            return if os::user::is_root() { Self::Root } else { Self::None };
        }
        let free = Command::new("timeout")
            .args(["3", "sudo", "-n", "true"])
            .output()
            .is_ok_and(|output| output.status.success());
        if free { Self::Sudo } else { Self::SudoWithPassword }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InstallError {
    #[error("nothing is missing")]
    Unneeded,
    #[error("no package has what is missing. {0}")]
    NoPackages(String),
    #[error("another install is running")]
    Busy,
    #[error(transparent)]
    Os(#[from] os::Error),
}

pub(crate) enum Attendance {
    /// On a terminal, where sudo can ask for its password and Ctrl+C ends the install.
    Terminal,
    /// For a server. The install goes on if that is ended, rather than leave packages half configured.
    Detached(Option<Password>),
}

/// The right to run the one install on this machine.
pub(crate) struct Installer {
    pub(crate) command: String,
    pub(crate) privilege: Privilege,
    steps: Vec<String>,
    _lock: File,
}

impl Installer {
    pub(crate) fn begin(needs: &Needs) -> Result<Self, InstallError> {
        let manager = needs.steps.first().and_then(|step| which::which(step.split(' ').next()?).ok());
        let Some((command, manager)) = needs.command.clone().zip(manager) else {
            let advice = needs.advice.join(" ");
            return Err(if needs.missing.is_empty() {
                InstallError::Unneeded
            } else {
                InstallError::NoPackages(advice)
            });
        };
        // The package manager's own file is the lock: every user and profile finds the same one.
        let lock = File::open(&manager).step("open", &manager)?;
        lock.try_lock().map_err(|_| InstallError::Busy)?;
        Ok(Self { command, privilege: Privilege::probe(), steps: needs.steps.clone(), _lock: lock })
    }

    /// Passes on each line of output and returns the exit status.
    pub(crate) fn run(self, attendance: Attendance, mut on_line: impl FnMut(&str)) -> os::Result<i32> {
        // The steps are made of constants alone. A failed refresh, as when one third-party source
        // is down, need not stop the install. Stdin is closed so that only sudo can read the password.
        let steps: Vec<_> =
            self.steps.iter().map(|step| format!("timeout --foreground -k 5 {STEP_LIMIT} {step}")).collect();
        let script = format!(
            "exec </dev/null; trap '' PIPE; export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8; {}",
            steps.join("; ")
        );
        let (detached, password) = match attendance {
            Attendance::Terminal => (false, None),
            Attendance::Detached(password) => (true, password),
        };
        let words: &[&str] = match (self.privilege, &password) {
            (Privilege::Root | Privilege::None, _) => &["sh", "-c"],
            (_, None) => &["sudo", "sh", "-c"],
            (_, Some(_)) => &["sudo", "-S", "-p", "", "sh", "-c"],
        };

        let (output, inlet) = std::io::pipe().step("run", words[0])?;
        let mut command = Command::new(words[0]);
        if detached {
            command.process_group(0);
        }
        let mut child = command
            .args(&words[1..])
            .arg(script)
            .stdin(Stdio::piped())
            .stdout(inlet.try_clone().step("run", words[0])?)
            .stderr(inlet)
            .spawn()
            .step("run", words[0])?;
        // The command holds the pipe's other end, so while it lives the output would never end.
        drop(command);
        if let (Some(mut stdin), Some(Password(password))) = (child.stdin.take(), password) {
            // If sudo has quit already, its output and status say why.
            stdin.write_all(format!("{password}\n").as_bytes()).ok();
        }
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            // A progress meter redraws its line after a carriage return. Only its last state counts.
            on_line(String::from_utf8_lossy(&line).trim_end().rsplit('\r').next().unwrap_or_default());
        }
        Ok(child.wait().step("run", words[0])?.code().unwrap_or(1))
    }
}
