//! Being a container's entry point: leaving root behind, and the duties of pid 1.

use std::ffi::OsStr;
use std::os::fd::AsFd as _;
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context as _, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::hermes::Root;
use crate::os;
use crate::os::process::{self, Process, Signal};
use crate::os::signals::Signals;
use crate::os::sys::Spawn as _;
use crate::os::user::{self, User};

/// Our images set it. Root then runs every command as this user, so `docker exec` leaves no file of root's.
const USER: &str = "BOTSCREEN_USER";

const INIT_FLAG: &str = "--init";

/// If we are root and are not to be, this prepares the home and starts the program again as its owner.
pub(super) fn leave_root(is_init: bool) -> anyhow::Result<()> {
    let Some(name) = os::variable(USER).filter(|_| user::is_root()) else { return Ok(()) };
    let user = User::from_name(&name.to_string_lossy())?.with_context(|| format!("{USER} names no user"))?;
    let home = std::env::home_dir().unwrap_or(user.dir);
    let folders = [Root::from_environment()?.path().to_owned(), home];
    // A volume that is someone's already, such as Hermes's home on the host, is not taken from them.
    let owner = folders.iter().find_map(|folder| folder.metadata().ok().filter(|folder| folder.uid() != 0));
    let owner_is_known = owner.is_some();
    let (uid, gid) = owner.map_or((user.uid.as_raw(), user.gid.as_raw()), |owner| (owner.uid(), owner.gid()));
    ensure!(uid != 0, "{USER} names root; to run as root, make it empty");
    if is_init {
        let is_roots = |folder: &&PathBuf| {
            folder.metadata().is_ok_and(|folder| folder.uid() == 0) && folder.parent().is_some()
        };
        for folder in folders.iter().filter(is_roots) {
            if let Some(file) = roots_work(folder) {
                ensure!(
                    owner_is_known,
                    "{} is root's, so this is no new volume; give it to another user, or make {USER} empty to run as root",
                    file.display()
                );
                continue;
            }
            // What is mounted read-only inside it stays as it is, so a failure here is none of ours.
            Command::new("chown")
                .args(["-Rhf", "--from=0", &format!("{uid}:{gid}")])
                .arg(folder)
                .status()
                .ok();
        }
    }
    user::switch_to(uid, gid).with_context(|| {
        format!("cannot switch from root to uid {uid}; with --cap-drop ALL, pass --user {uid}")
    })?;
    Err(again(std::env::args_os().skip(1)).exec()).context("cannot start again")
}

/// A file of root's, such as its API keys. A new volume has none, but for settings that were put there to start with.
fn roots_work(folder: &Path) -> Option<PathBuf> {
    let is_work = |entry: &DirEntry| {
        entry.file_name() != "config.yaml"
            && entry.path().symlink_metadata().is_ok_and(|file| file.is_file() && file.uid() == 0)
    };
    WalkDir::new(folder).into_iter().flatten().find(is_work).map(DirEntry::into_path)
}

/// Runs the command in a child, reaps every orphan meanwhile, and then stops the screens in good order,
/// since the kernel kills whatever is left when we exit.
pub(super) fn be_init(has_flag: bool) -> anyhow::Result<ExitCode> {
    let signals = Signals::take(&[Signal::CHILD, Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT])?;
    let mut words: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some(place) = words.iter().position(|word| word == INIT_FLAG).filter(|_| has_flag) {
        words.remove(place);
    }
    let status = run_child(&mut again(words), &signals, true)?;
    // Out of the terminal's reach, and deaf to a second signal, which would cut the browsers short.
    let stopped = run_child(again(["shutdown"]).process_group(0), &signals, false)?;
    Ok(process::shell_status(if status.success() { stopped } else { status }).into())
}

/// Runs a child to its end.
fn run_child(command: &mut Command, signals: &Signals, passes_signals: bool) -> anyhow::Result<ExitStatus> {
    let child = command.unblock_signals().spawn().context("cannot start again")?.id().cast_signed();
    loop {
        if let Some((_, status)) = process::reap().into_iter().find(|(pid, _)| *pid == child) {
            return Ok(status);
        }
        os::readable(&[signals.as_fd()], None);
        if let Some((signal, _)) =
            signals.pending().filter(|(signal, _)| passes_signals && *signal != Signal::CHILD)
        {
            Process::open(child).map(|child| child.signal(signal));
        }
    }
}

/// This program, run by its file's name so that `ps` shows that name.
fn again(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap_or_else(|_| "/proc/self/exe".into()));
    command.args(arguments);
    command
}
