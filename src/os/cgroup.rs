//! A cgroup with a limit on memory, beneath one that we have been given.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Result, Step as _};

/// Our systemd units put the server in a leaf of this name, and so give us the group above it.
const SERVERS_LEAF: &str = "botscreen-server";

const PREFIX: &str = "botscreen-screen-";

/// The folder in which we may make groups.
pub(crate) fn given() -> Option<PathBuf> {
    let of_unit = || {
        let own = super::memory::enclosing_groups()
            .ok()?
            .into_iter()
            .find(|group| group.ends_with(SERVERS_LEAF))?;
        own.parent().map(PathBuf::from)
    };
    super::variable("BOTSCREEN_CGROUP").map(PathBuf::from).or_else(of_unit)
}

/// Moves this process into a new group, where all that it starts stays within `bytes`. It also removes the groups of screens that
/// have stopped, since none can remove its own.
pub(crate) fn enter(parent: &Path, bytes: u64) -> Result<()> {
    let write = |path: PathBuf, text: String| fs::write(&path, text).step("write", &path);
    let is_version_2 = parent.join("cgroup.controllers").exists();
    if is_version_2 {
        write(parent.join("cgroup.subtree_control"), "+memory".to_owned())?;
    }
    let is_abandoned = |group: &fs::DirEntry| {
        let name = group.file_name().to_string_lossy().into_owned();
        name.strip_prefix(PREFIX)
            .and_then(|pid| pid.parse().ok())
            .is_some_and(|pid| super::process::Process::open(pid).is_none())
    };
    for group in fs::read_dir(parent).step("read", parent)?.flatten().filter(is_abandoned) {
        fs::remove_dir(group.path()).ok();
    }
    let own = parent.join(format!("{PREFIX}{}", std::process::id()));
    fs::create_dir_all(&own).step("create", &own)?;
    write(own.join(if is_version_2 { "memory.max" } else { "memory.limit_in_bytes" }), bytes.to_string())?;
    write(own.join("cgroup.procs"), std::process::id().to_string())
}

/// Has the kernel move the memory of the group that [`enter`] has made to swap. With no swap, it could only drop the code of
/// programs, which other screens share.
pub(crate) fn page_out() {
    use procfs::Current as _;
    let is_ours =
        |group: &PathBuf| group.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
    if procfs::Meminfo::current().is_ok_and(|memory| memory.swap_free > 0)
        && let Some(own) = super::memory::enclosing_groups().unwrap_or_default().into_iter().find(is_ours)
    {
        // Version 2 reports an error unless it has got all that was asked for.
        match super::file::peek(&own.join("memory.current")) {
            Some(used) => fs::write(own.join("memory.reclaim"), used),
            None => fs::write(own.join("memory.force_empty"), "0"),
        }
        .ok();
    }
}
