//! Which processes belong to which screen, from one pass over the process table.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};

use super::environment::MARKER;
use super::{Owner, owner};
use crate::hermes::StateDir;
use crate::os::process::Process;

/// A pid with its start time, which together name one process for good.
#[derive(Clone, Copy)]
struct Name {
    pid: i32,
    started: u64,
}

impl Name {
    fn open(self) -> Option<Process> {
        Process::open(self.pid)
            .filter(|process| process.stat().is_some_and(|stat| stat.starttime == self.started))
    }
}

#[derive(Default)]
pub(crate) struct Census {
    /// By the marker in their environment. The rest of the fields have only processes with none.
    marked: HashMap<OsString, Vec<Name>>,
    by_parent: HashMap<i32, Vec<Name>>,
    by_group: HashMap<i32, Vec<Name>>,
    /// X servers and X clients, which may name a screen's files.
    graphical: Vec<Name>,
}

impl Census {
    pub(crate) fn take() -> Self {
        let mut census = Self::default();
        for entry in procfs::process::all_processes().into_iter().flatten().flatten() {
            let Ok(stat) = entry.stat() else { continue };
            let name = Name { pid: stat.pid, started: stat.starttime };
            let mut variables = entry.environ().unwrap_or_default();
            if let Some(marker) = variables.remove(OsStr::new(MARKER)) {
                census.marked.entry(marker).or_default().push(name);
                continue;
            }
            census.by_parent.entry(stat.ppid).or_default().push(name);
            census.by_group.entry(stat.pgrp).or_default().push(name);
            if stat.comm.starts_with('X') || variables.contains_key(OsStr::new("XAUTHORITY")) {
                census.graphical.push(name);
            }
        }
        census
    }

    /// The screen's memory in bytes, with shared pages counted once. It includes what the agent has
    /// opened on the screen.
    pub(crate) fn memory(&self, state: &StateDir) -> Option<u64> {
        let owner = Owner::find(state)?;
        Some(self.with_guests(state, Some(owner.process()?)).iter().filter_map(Process::memory).sum())
    }

    /// Like [`Self::family`], with what the agent has opened on the screen.
    pub(super) fn with_guests(&self, state: &StateDir, leader: Option<&Process>) -> Vec<Process> {
        self.family(state, leader, |process| {
            let cookie = process.variable("XAUTHORITY");
            cookie.is_some_and(|path| owner::names(process, path.as_ref(), state, &state.xauthority()))
        })
    }

    /// Every process of the screen but the caller: those that carry its marker, its X server, the X clients
    /// that `also` claims, and whatever descends from them or shares the group of `leader`.
    ///
    /// Another screen that was started from this one's terminal has a marker of its own, and is left out.
    pub(super) fn family(
        &self,
        state: &StateDir,
        leader: Option<&Process>,
        also: impl Fn(&Process) -> bool,
    ) -> Vec<Process> {
        let marked = state.identity().and_then(|identity| self.marked.get(OsStr::new(&identity)));
        let grouped = leader.and_then(|leader| self.by_group.get(&leader.pid()));
        let belongs = |name: &&Name| {
            name.open().is_some_and(|process| owner::serves(&process, state) || also(&process))
        };
        let mut found: Vec<_> = marked
            .into_iter()
            .chain(grouped)
            .flatten()
            .chain(self.graphical.iter().filter(belongs))
            .collect();

        let (mut members, mut seen) = (Vec::new(), HashSet::new());
        while let Some(name) = found.pop() {
            if seen.insert(name.pid) {
                found.extend(self.by_parent.get(&name.pid).into_iter().flatten());
                members.extend(name.open().filter(|_| name.pid != std::process::id().cast_signed()));
            }
        }
        members
    }
}
