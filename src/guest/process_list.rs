//! Which processes belong to which screen, from one pass over the process table.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};

use super::environment::{EXEC_MARKER, MARKER};
use super::{Owner, owner};
use crate::os::process::{self, Process};
use crate::os::record_lock;
use crate::state::ControlDir;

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

/// Which of a screen's processes are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Desktop,
    /// Also the programs of `exec`.
    All,
}

#[derive(Default)]
pub(crate) struct ProcessList {
    /// By the marker in their environment. The last three fields have only processes with none.
    marked: HashMap<OsString, Vec<Name>>,
    /// The programs of `exec`, by their own marker.
    by_exec: HashMap<OsString, Vec<Name>>,
    by_parent: HashMap<i32, Vec<Name>>,
    by_group: HashMap<i32, Vec<Name>>,
    /// X servers and X clients, which may name a screen's files.
    graphical: Vec<Name>,
}

impl ProcessList {
    pub(crate) fn take() -> Self {
        let mut list = Self::default();
        for (stat, mut variables) in process::table() {
            let name = Name { pid: stat.pid, started: stat.starttime };
            if let Some(marker) = variables.remove(OsStr::new(EXEC_MARKER)) {
                list.by_exec.entry(marker).or_default().push(name);
            }
            if let Some(marker) = variables.remove(OsStr::new(MARKER)) {
                list.marked.entry(marker).or_default().push(name);
                continue;
            }
            list.by_parent.entry(stat.ppid).or_default().push(name);
            list.by_group.entry(stat.pgrp).or_default().push(name);
            if stat.comm.starts_with('X') || variables.contains_key(OsStr::new("XAUTHORITY")) {
                list.graphical.push(name);
            }
        }
        list
    }

    /// The screen's memory in bytes, with shared pages counted once. It includes what the agent has
    /// opened on the screen.
    pub(crate) fn memory(&self, state: &ControlDir) -> Option<u64> {
        let owner = Owner::find(state)?;
        Some(self.with_clients(state, Some(owner.process()?)).iter().filter_map(Process::memory).sum())
    }

    /// Like [`Self::family`], with every X client that has the screen's cookie.
    pub(super) fn with_clients(&self, state: &ControlDir, leader: Option<&Process>) -> Vec<Process> {
        self.family(state, leader, Scope::All, |process| {
            let cookie = process.variable("XAUTHORITY");
            cookie.is_some_and(|path| {
                owner::names(process, path.as_ref(), state, &state.desktop().xauthority())
            })
        })
    }

    /// Every process of the screen but the caller: those that carry its marker, its X server, the X clients
    /// that `also` claims, and whatever descends from them or shares the group of `leader`.
    ///
    /// Another screen that was started from this one's terminal has a marker of its own, and is left out.
    pub(super) fn family(
        &self,
        state: &ControlDir,
        leader: Option<&Process>,
        scope: Scope,
        also: impl Fn(&Process) -> bool,
    ) -> Vec<Process> {
        let marked = state.identity().and_then(|identity| self.marked.get(OsStr::new(&identity)));
        let grouped = leader.and_then(|leader| self.by_group.get(&leader.pid()));
        let belongs = |name: &&Name| {
            name.open().is_some_and(|process| owner::serves(&process, state) || also(&process))
        };
        let executed = (scope == Scope::All).then(|| self.executed(state));
        let mut found: Vec<_> = marked
            .into_iter()
            .chain(grouped)
            .chain(&executed)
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

    /// The programs of `exec`. One that has cleared its environment still holds the lock.
    fn executed(&self, state: &ControlDir) -> Vec<Name> {
        let marked = state.identity().and_then(|identity| self.by_exec.get(OsStr::new(&identity)));
        let locking = record_lock::holders(&state.exec_lock());
        let names = locking
            .iter()
            .filter_map(|process| Some(Name { pid: process.pid(), started: process.stat()?.starttime }));
        names.chain(marked.into_iter().flatten().copied()).collect()
    }
}
