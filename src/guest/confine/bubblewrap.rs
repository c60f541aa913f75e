//! A policy as bubblewrap's arguments.

use std::path::Path;
use std::process::{Command, Stdio};

use super::policy::{Policy, Side};
use crate::os;

pub(in crate::guest) const PROGRAM: &str = "bwrap";

/// The uid and gid of `nobody`.
const NOBODY: &str = "65534";

fn base() -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(["--unshare-user", "--cap-drop", "ALL"]);
    command
}

/// The error says what is wrong, as the rest of a sentence about bubblewrap.
pub(super) fn try_out() -> Result<(), String> {
    let trial = base()
        .args(["--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"])
        .stdin(Stdio::null())
        .output();
    match trial {
        Ok(trial) if trial.status.success() => Ok(()),
        Ok(trial) => Err(format!("fails ({})", os::quote(&String::from_utf8_lossy(&trial.stderr)))),
        Err(_) => Err("is not installed".to_owned()),
    }
}

/// With `is_tied`, the program is killed when bubblewrap or its parent ends.
pub(super) fn command(policy: &Policy, is_tied: bool) -> Command {
    let mut command = base();
    // Hermes reads the browser's pid from its lock. The user namespace alone closes other processes' files to it.
    command.args((policy.side != Side::Browser).then_some("--unshare-pid"));
    command.args(is_tied.then_some("--die-with-parent"));
    if policy.hides_root() && os::user::is_root() {
        command.args(["--uid", NOBODY, "--gid", NOBODY]);
    }
    command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);

    let grants = || policy.readable.iter().chain(&policy.writable);
    let is_in_sight =
        |hidden: &&Path| grants().any(|grant| policy.hidden_in(grant).any(|other| other == hidden));
    let mut mounts: Vec<_> =
        policy.hidden.iter().map(AsRef::as_ref).filter(is_in_sight).map(|path| (path, None)).collect();
    mounts.extend(policy.readable.iter().map(|path| (path.as_path(), Some("--ro-bind-try"))));
    mounts.extend(policy.writable.iter().map(|path| (path.as_path(), Some("--bind-try"))));
    // A later mount covers an earlier one, so those further down come later.
    mounts.sort_by_key(|(path, _)| path.components().count());
    for (path, option) in mounts {
        match option {
            Some(option) => command.arg(option).arg(path).arg(path),
            None if path.is_dir() => command.arg("--tmpfs").arg(path),
            None => command.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    command.arg("--chdir").arg(&policy.home).arg("--");
    command
}
