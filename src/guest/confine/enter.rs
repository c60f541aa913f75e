//! Becoming a confined program.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::fd::AsFd as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context as _;

use super::policy::{self, Policy, Side};
use super::{Method, broker, bubblewrap};
use crate::guest::parts::{OOM_BIAS, Part};
use crate::os::landlock::{self, Grants};
use crate::os::seccomp::{self, Duties};
use crate::os::{self, file, process};
use crate::state::ControlDir;

/// `/dev/pts` has the terminals of the user and of other bots, so the broker opens a program's own.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];

/// The working directory is the control folder, and the policy is in the environment.
pub(crate) fn enter(words: &[OsString]) -> anyhow::Result<Infallible> {
    let (name, arguments) = words.split_first().context("no program is named")?;
    let program = which::which(name).with_context(|| format!("cannot run {}", name.display()))?;
    let policy: Policy = serde_json::from_str(&std::env::var(policy::VARIABLE)?)?;
    // A cleaner of /tmp may have taken it.
    file::create_private_dir(&policy.temporary)?;
    let temporary = policy.temporary.clone();
    let mut policy = policy.with([], [temporary]);
    if policy.side != Side::Browser {
        process::raise_oom_score(std::process::id().cast_signed(), OOM_BIAS);
        policy = policy.with_program(&program);
    }

    let keeper = file::connect(&ControlDir::here().broker_socket()).context("cannot reach the keeper")?;
    let version = if let Method::Landlock(version) = policy.method { version } else { i32::MAX };
    let listener = seccomp::install(Duties {
        files: policy.method != Method::Bubblewrap,
        signals: version < landlock::WITH_SIGNALS,
        truncation: version < landlock::WITH_TRUNCATION,
        // The browser shows its pages to the X server that way.
        shared_memory: policy.side == Side::Desktop,
    });
    broker::register(keeper, listener.context("cannot filter system calls")?.as_fd(), &policy)?;

    let mut command = match policy.method {
        Method::Bubblewrap => {
            // The others end with the X server, and what the dock has started outlasts a crash of the dock.
            let mut command = bubblewrap::command(&policy, *name == *Part::Bus.to_string());
            command.arg(&program);
            command
        }
        Method::Landlock(version) => {
            landlock::restrict(&grants(&policy), version).context("cannot apply Landlock")?;
            let mut command = Command::new(&program);
            command.current_dir(&policy.home);
            command
        }
    };
    command.args(arguments).env_remove(policy::VARIABLE).envs(&policy.variables);
    Err(command.env("HOME", &policy.home).env("TMPDIR", &policy.temporary).exec().into())
}

fn grants(policy: &Policy) -> Grants {
    let mut grants = Grants { writable: DEVICES.map(PathBuf::from).into(), ..Grants::default() };
    // Chromium's sandbox writes its map of user ids there. Root could change the kernel's settings.
    if os::user::is_root() { &mut grants.readable } else { &mut grants.writable }.push("/proc".into());
    for (paths, granted) in
        [(&policy.readable, &mut grants.readable), (&policy.writable, &mut grants.writable)]
    {
        for path in paths {
            around_hidden(policy, path, granted);
        }
    }
    // Only a grant of the whole folder lets its own names be read, and that covers the names beneath it.
    let has_only_hidden_files =
        |path: &&PathBuf| path.is_dir() && !policy.hidden_in(path).any(|hidden| hidden.is_dir());
    grants.listable = policy.readable.iter().filter(has_only_hidden_files).cloned().collect();
    grants
}

/// Landlock cannot take a path out of a grant, so a folder with a hidden one is granted piece by piece.
fn around_hidden(policy: &Policy, path: &Path, granted: &mut Vec<PathBuf>) {
    if policy.hidden_in(path).next().is_none() {
        return granted.push(path.to_owned());
    }
    // A link would grant what it leads to.
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for entry in entries.filter(|entry| !entry.is_symlink() && !policy.hidden.contains(entry)) {
        around_hidden(policy, &entry, granted);
    }
}
