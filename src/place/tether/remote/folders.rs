//! Where a screen keeps its files inside a sandbox. These are the folders in which Hermes's tools look.

use std::io;
use std::os::unix::fs::{MetadataExt as _, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::guest::Owner;
use crate::os::{self, Step, file, user};
use crate::state::{ControlDir, Mirror};

pub(super) struct Folders {
    pub(super) profile: String,
    pub(super) state: ControlDir,
    pub(super) home: PathBuf,
}

impl Folders {
    pub(super) fn take(profile: &str, tenant: &str) -> os::Result<Self> {
        let usual = std::env::temp_dir().join("hermes-bot-desktop");
        // On a host with several users, another one may have made the usual folder, and could swap ours.
        let private = usual.with_added_extension(user::uid().to_string());
        let folder = [&usual, &private].into_iter().find(|folder| is_ours(folder));
        let folder = folder.ok_or(io::ErrorKind::PermissionDenied).step("write in", &usual)?;
        let home = std::env::home_dir().ok_or(io::ErrorKind::NotFound).step("find", "the home folder")?;
        let state = ControlDir::at(folder.join(profile));
        state.create()?;
        claim_for(&state, tenant)?;
        Ok(Self { profile: profile.to_owned(), state, home })
    }

    /// Hermes knows one browser profile for each sandbox. The first bot to come keeps that one, and any
    /// other gets its own, so that no bot has another's logins.
    pub(super) fn browser_data(&self) -> os::Result<PathBuf> {
        let hermes = self.home.join(".hermes");
        let usual = ControlDir::in_home(&hermes);
        file::create_private_dir(usual.path())?;
        let claim = usual.desktop().browser_profile().with_added_extension("owner");
        // Making the link fails if there is a claim already.
        symlink(&self.profile, &claim).ok();
        let is_ours =
            claim.read_link().step("claim", usual.desktop().browser_profile())? == Path::new(&self.profile);
        Ok(if is_ours { usual } else { ControlDir::in_home(&hermes.join("profiles").join(&self.profile)) }
            .desktop()
            .browser_profile())
    }
}

/// Two hosts on one screen would each give it a lease of their own, so it stays with the first while it is in use.
fn claim_for(state: &ControlDir, tenant: &str) -> os::Result<()> {
    let record = state.path().join("tenant");
    let _turn = file::lock(&record.with_extension("lock"), Duration::from_secs(5))?;
    let is_in_use = || Owner::find(state).is_some() || Mirror::is_live(state);
    if file::peek(&record).is_some_and(|known| known != tenant) && is_in_use() {
        let cause = "a profile of the same name in another home has its screen there; rename one of the two";
        return Err(io::Error::other(cause)).step("use", state.path());
    }
    file::replace(&record, tenant)
}

/// Makes the folder if need be, and says whether it is safe to use.
fn is_ours(folder: &Path) -> bool {
    file::create_private_dir(folder).is_ok()
        && folder
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir() && [0, user::uid()].contains(&found.uid()))
        && user::check_writable(folder).is_ok()
}
