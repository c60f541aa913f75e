//! Restricting this process's files with Landlock.

use std::io;
use std::path::PathBuf;

use caps::CapSet;
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible as _, Ruleset, RulesetAttr as _,
    RulesetCreatedAttr as _, Scope, path_beneath_rules,
};

/// Before this version, no file can be moved from one folder to another.
pub(crate) const OLDEST: i32 = 2;
pub(crate) const WITH_TRUNCATION: i32 = 3;
pub(crate) const WITH_SIGNALS: i32 = 6;

/// The version that we use. It is zero where there is none. Tests lower it, to stand for an older kernel.
pub(crate) fn version() -> i32 {
    let limit = super::variable("BOTSCREEN_LANDLOCK_VERSION").and_then(|limit| limit.to_str()?.parse().ok());
    super::seccomp::landlock_version().min(limit.unwrap_or(WITH_SIGNALS)).min(WITH_SIGNALS)
}

#[derive(Default)]
pub(crate) struct Grants {
    /// Folders whose names alone may be read.
    pub(crate) listable: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
}

/// Leaves this process, and all that it starts, only these files and no capability. Paths that are missing are skipped.
pub(crate) fn restrict(grants: &Grants, version: i32) -> io::Result<()> {
    let abi = ABI::from(version);
    let restricted = || {
        let mut rules = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(abi))?;
        if version >= WITH_SIGNALS {
            rules = rules.scope(Scope::Signal)?;
        }
        rules
            .create()?
            .add_rules(path_beneath_rules(&grants.listable, AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(&grants.readable, AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(&grants.writable, AccessFs::from_all(abi)))?
            .restrict_self()
    };
    restricted().map_err(io::Error::other)?;
    // Under `no_new_privs`, not even root gets them back from `exec`.
    [CapSet::Ambient, CapSet::Inheritable, CapSet::Effective, CapSet::Permitted]
        .into_iter()
        .try_for_each(|set| caps::clear(None, set))
        .map_err(io::Error::other)
}
