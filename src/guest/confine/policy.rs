//! What one confined program may reach.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::Method;
use crate::os::sys;

/// The variable that carries a policy to [`super::enter`].
pub(super) const VARIABLE: &str = "BOTSCREEN_POLICY";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Side {
    /// The bot can run what it likes here.
    Desktop,
    WindowManager,
    Browser,
}

/// All paths are absolute, and lead to the same files inside and outside.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub(super) method: Method,
    pub(super) side: Side,
    pub(super) readable: Vec<PathBuf>,
    pub(super) writable: Vec<PathBuf>,
    /// Taken out of any of those that it lies beneath.
    pub(super) hidden: Vec<PathBuf>,
    /// The Unix sockets beyond `writable` that it may connect to, by path or by the same abstract name.
    pub(super) sockets: Vec<PathBuf>,
    pub(super) home: PathBuf,
    pub(super) temporary: PathBuf,
    /// They replace those of its environment.
    pub(super) variables: BTreeMap<String, PathBuf>,
}

impl Policy {
    /// A command that runs `program` under the policy, if there is one. It has to be started in the control folder.
    pub(crate) fn command(policy: Option<&Self>, program: impl AsRef<OsStr>) -> Command {
        let Some(policy) = policy else { return Command::new(program) };
        let mut command = sys::ourselves("confine");
        command.arg("--").arg(program).env(VARIABLE, serde_json::to_string(policy).unwrap_or_default());
        command
    }

    pub(crate) fn with(
        mut self,
        readable: impl IntoIterator<Item = PathBuf>,
        writable: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        self.readable.extend(readable.into_iter().filter_map(|path| path.canonicalize().ok()));
        self.writable.extend(writable.into_iter().filter_map(|path| path.canonicalize().ok()));
        self
    }

    /// Lets it read a program, with the files beside it unless those are the user's own.
    pub(crate) fn with_program(self, program: &Path) -> Self {
        let real = program.canonicalize().unwrap_or_else(|_| program.to_owned());
        let is_apart = |folder: &&Path| !self.hidden.iter().any(|hidden| hidden.starts_with(folder));
        let folder = real.parent().filter(is_apart).map(PathBuf::from);
        let mut policy = self.with([folder.unwrap_or(real)], []);
        if !policy.may_read(program) {
            policy.readable.push(program.to_owned());
        }
        policy
    }

    /// Says whether the program runs as another user than root, as Chromium's sandbox needs.
    pub(crate) fn hides_root(&self) -> bool {
        self.method == Method::Bubblewrap && self.side == Side::Browser
    }

    /// Says whether it has a `/dev/shm`. The machine's own would be shared with other bots.
    pub(crate) fn has_own_devices(&self) -> bool {
        self.method == Method::Bubblewrap
    }

    /// `path` must have no links.
    pub(crate) fn may_read(&self, path: &Path) -> bool {
        self.shows(&self.readable, path) || self.may_write(path)
    }

    pub(crate) fn may_write(&self, path: &Path) -> bool {
        self.shows(&self.writable, path)
    }

    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
    }

    /// Those of the hidden paths that lie strictly beneath a folder.
    pub(super) fn hidden_in<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        self.hidden.iter().filter(move |hidden| hidden.starts_with(folder) && *hidden != folder)
    }

    fn shows(&self, grants: &[PathBuf], path: &Path) -> bool {
        grants.iter().any(|grant| {
            path.starts_with(grant) && !self.hidden_in(grant).any(|hidden| path.starts_with(hidden))
        })
    }
}
