//! Where a screen keeps its files inside a sandbox. These are the folders in which Hermes's tools look.

use std::io;
use std::os::unix::fs::{MetadataExt as _, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::guest::browser::Occupant;
use crate::guest::{Folder, Owner};
use crate::hermes::Root;
use crate::os::{self, Step, file, user};
use crate::state::{ControlDir, Mirror};

pub(super) struct Folders {
    pub(super) profile: String,
    pub(super) state: ControlDir,
    pub(super) home: PathBuf,
    /// The name under which the bot's logins are kept.
    storage: String,
}

impl Folders {
    pub(super) fn take(profile: &str, tenant: &str, storage: String) -> os::Result<Self> {
        let usual = std::env::temp_dir().join("hermes-bot-desktop");
        // On a host with several users, another one may have made the usual folder, and could swap ours.
        let private = usual.with_added_extension(user::uid().to_string());
        let folder = [&usual, &private].into_iter().find(|folder| is_ours(folder));
        let folder = folder.ok_or(io::ErrorKind::PermissionDenied).step("write in", &usual)?;
        let state = ControlDir::at(folder.join(profile));
        state.create()?;
        claim_for(&state, tenant)?;
        Ok(Self { profile: profile.to_owned(), state, home: home()?, storage })
    }

    pub(super) fn browser_data(&self) -> os::Result<PathBuf> {
        browser_data(&self.home, &self.storage)
    }
}

fn home() -> os::Result<PathBuf> {
    std::env::home_dir().ok_or(io::ErrorKind::NotFound).step("find", "the home folder")
}

/// Hermes knows one browser profile for each sandbox. The first bot to come keeps that one, and any
/// other gets its own, so that no bot has another's logins.
fn browser_data(home: &Path, storage: &str) -> os::Result<PathBuf> {
    let usual = usual_data(home);
    usual.parent().map(file::create_private_dir).transpose()?;
    // Making the link fails if there is a claim already.
    symlink(storage, claim_on(&usual)).ok();
    let is_ours = claim_on(&usual).read_link().step("claim", &usual)? == Path::new(storage);
    Ok(if is_ours { usual } else { own_data(home, storage) })
}

fn usual_data(home: &Path) -> PathBuf {
    ControlDir::in_home(&Root::usual_path(home)).desktop().browser_profile()
}

fn own_data(home: &Path, storage: &str) -> PathBuf {
    ControlDir::in_home(&Root::usual_path(home).join("profiles").join(storage)).desktop().browser_profile()
}

fn claim_on(data: &Path) -> PathBuf {
    data.with_added_extension("owner")
}

/// Removes a bot's logins and files, unless they are another's too.
pub(crate) fn erase(storage: &str) -> os::Result<()> {
    let home = home()?;
    let has_usual = claim_on(&usual_data(&home)).read_link().is_ok_and(|owner| owner == Path::new(storage));
    let data = if has_usual { usual_data(&home) } else { own_data(&home, storage) };
    let has_own_screen =
        data.parent().is_some_and(|folder| ControlDir::at(folder.to_owned()).history().exists());
    if has_own_screen || Occupant::of(&data).is_some() {
        return Err(io::Error::other("another bot uses it too")).step("remove", data);
    }
    for path in [Folder::beside(&data).0, data.clone(), claim_on(&data)] {
        if path.symlink_metadata().is_ok() {
            std::fs::remove_dir_all(&path).step("remove", path)?;
        }
    }
    Ok(())
}

/// Two hosts on one screen would each give it a lease of their own, so it stays with the first while it is in use.
fn claim_for(state: &ControlDir, tenant: &str) -> os::Result<()> {
    let record = state.tenant();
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
