//! How much memory is free for this process: the least of the host's and every enclosing cgroup's.

use std::path::{Path, PathBuf};

use procfs::ProcessCGroup;
use procfs::process::{MountInfo, Process};

use super::file;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Memory {
    pub(crate) available_mb: u64,
    pub(crate) limit_mb: u64,
}

impl Memory {
    /// `None` if nothing can be read.
    pub(crate) fn now() -> Option<Self> {
        let host = sysinfo::System::new().ok().and_then(|mut system| {
            system.refresh_memory();
            (system.total_memory() > 0)
                .then(|| Self::from_bytes(system.available_memory(), system.total_memory()))
        });
        let groups = enclosing_groups().unwrap_or_default();
        host.into_iter().chain(groups.iter().filter_map(|folder| of_group(folder))).reduce(|one, other| {
            Self {
                available_mb: one.available_mb.min(other.available_mb),
                limit_mb: one.limit_mb.min(other.limit_mb),
            }
        })
    }

    fn from_bytes(available: u64, limit: u64) -> Self {
        Self { available_mb: available >> 20, limit_mb: limit >> 20 }
    }
}

pub(super) fn enclosing_groups() -> procfs::ProcResult<Vec<PathBuf>> {
    let us = Process::myself()?;
    Ok(folders(&us.cgroups()?.0, &us.mountinfo()?.0))
}

/// The folder of our memory cgroup and of each one above it, as far up as they are mounted.
fn folders(groups: &[ProcessCGroup], mounts: &[MountInfo]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for mount in mounts {
        let ours = groups.iter().find(|group| match mount.fs_type.as_str() {
            "cgroup2" => group.hierarchy == 0,
            "cgroup" => {
                mount.super_options.contains_key("memory")
                    && group.controllers.iter().any(|name| name == "memory")
            }
            _ => false,
        });
        if let Some(Ok(below)) = ours.map(|group| Path::new(&group.pathname).strip_prefix(&mount.root)) {
            folders.extend(below.ancestors().map(|part| mount.mount_point.join(part)));
        }
    }
    folders
}

/// `None` if the group sets no limit. (Version 1 writes a huge one, which the host's undercuts.)
fn of_group(folder: &Path) -> Option<Memory> {
    let number = |name: &str| file::peek(&folder.join(name))?.parse::<u64>().ok();
    let (limit, usage, cache_keys) = match number("memory.max") {
        Some(limit) => (limit, number("memory.current")?, ["inactive_file", "active_file"]),
        None => (
            number("memory.limit_in_bytes")?,
            number("memory.usage_in_bytes")?,
            ["total_inactive_file", "total_active_file"],
        ),
    };
    let statistics = file::peek(&folder.join("memory.stat")).unwrap_or_default();
    let reclaimable = statistics
        .lines()
        .filter_map(|line| {
            line.split_once(' ').filter(|(key, _)| cache_keys.contains(key))?.1.parse::<u64>().ok()
        })
        .sum();
    Some(Memory::from_bytes(limit.saturating_sub(usage.saturating_sub(reclaimable)), limit))
}

#[cfg(test)]
mod tests {
    use procfs::{FromBufRead as _, ProcessCGroups};

    use super::*;

    fn folders_of(groups: &str, mount: &str) -> Vec<PathBuf> {
        let groups = ProcessCGroups::from_buf_read(groups.as_bytes()).unwrap();
        folders(&groups.0, &[MountInfo::from_line(mount).unwrap()])
    }

    #[test]
    fn a_service_is_bound_by_its_own_group_and_all_above_it() {
        let found = folders_of("0::/system.slice/bots.service\n", "3 2 0:9 / /cg rw - cgroup2 cgroup2 rw");
        assert_eq!(found, ["/cg/system.slice/bots.service", "/cg/system.slice", "/cg"].map(PathBuf::from));
    }

    #[test]
    fn a_container_finds_its_group_at_the_top_of_the_mount() {
        let found = folders_of(
            "5:cpu:/x\n4:memory:/docker/1\n",
            "3 2 0:9 /docker/1 /cg rw - cgroup cgroup rw,memory",
        );
        assert_eq!(found, [PathBuf::from("/cg")]);
    }

    #[test]
    fn version_2_counts_file_cache_as_free_and_shared_memory_as_used() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("memory.current", &format!("{}\n", 900 << 20));
        write(
            "memory.stat",
            &format!("shmem {}\ninactive_file {}\nactive_file {}\n", 50 << 20, 200 << 20, 100 << 20),
        );
        write("memory.max", "max\n");
        assert_eq!(of_group(folder.path()), None);
        write("memory.max", &format!("{}\n", 1000 << 20));
        assert_eq!(of_group(folder.path()), Some(Memory { available_mb: 400, limit_mb: 1000 }));
    }
}
