//! Setting up, renaming and deleting a bot.

use std::fs::{self, File};

use serde::Serialize;

use super::{Result, Screen};
use crate::guest::browser::{Browser, endpoint};
use crate::hermes::settings;
use crate::os::{Step as _, file};
use crate::place;
use crate::state::credentials::Credentials;
use crate::state::{names, share_link};

/// What a delete would remove.
#[derive(Serialize)]
pub(crate) struct Losses {
    /// The folder that goes.
    pub(crate) folder: String,
    /// Its size.
    pub(crate) megabytes: u64,
    pub(crate) links: usize,
    pub(crate) tokens: usize,
    /// The home stays, with all that Hermes has in it.
    pub(crate) keeps_hermes: bool,
}

impl Screen {
    /// Makes all the changes or none.
    pub(crate) fn change_settings(&self, changes: &[(String, String)]) -> anyhow::Result<()> {
        self.state.create()?;
        settings::change(self.profile.home(), changes)?;
        self.prune_timeline();
        Ok(())
    }

    /// Its links and tokens end, since each names the bot. A screen that runs is stopped.
    pub(crate) fn rename(&self, name: &str) -> Result<Self> {
        self.profile.check_rename(name)?;
        let (storage, has_port) =
            (names::in_sandbox(&self.profile), endpoint::recorded_port(&self.state).is_some());
        let _start_lock = self.stop_for_good()?;
        // Pinned first, so that a rename which fails leaves the bot its logins.
        names::keep_in_sandbox(&self.profile, storage.clone())?;
        names::retire(&self.profile)?;
        let renamed = Self::new(self.profile.rename(name)?);
        names::keep_in_sandbox(&renamed.profile, storage)?;
        file::remove(&renamed.state.links_record());
        file::remove(&renamed.state.agent_tokens());
        if has_port {
            endpoint::port(&renamed.profile)?;
        }
        if renamed.connection_is_stale() {
            renamed.connect_hermes(None, false)?;
        }
        Ok(renamed)
    }

    /// Fails where a delete would be refused.
    pub(crate) fn losses(&self) -> Result<Losses> {
        self.profile.listed_path()?;
        self.refuse_during_hold()?;
        let keeps_hermes = self.profile.is_also_of_hermes();
        let folder = if keeps_hermes { self.state.path() } else { self.profile.home() };
        Ok(Losses {
            folder: folder.display().to_string(),
            megabytes: file::disk_use(folder).div_ceil(1 << 20),
            links: share_link::list(&self.profile).len(),
            tokens: Credentials::of_agents(&self.profile).list().len(),
            keeps_hermes,
        })
    }

    /// Gives a warning if logins may be left, in a sandbox or in a folder that `AGENT_BROWSER_PROFILE` names.
    pub(crate) fn delete(&self) -> Result<Option<String>> {
        let Losses { keeps_hermes, .. } = self.losses()?;
        let _start_lock = self.stop_for_good()?;
        let browser = Browser::find(self.profile.home());
        let has_run = self.state.counters_record().exists();
        let left = has_run.then(|| place::erase(&self.profile).err()).flatten();
        if keeps_hermes {
            // Otherwise Hermes's next start would bring the screen back.
            self.disconnect_hermes(false)?;
        }
        names::retire(&self.profile)?;
        // The folder may be a link.
        for path in [self.state.resolved()?.path(), self.state.path()] {
            if path.symlink_metadata().is_ok() {
                fs::remove_dir_all(path).step("remove", path)?;
            }
        }
        if !keeps_hermes {
            self.profile.remove()?;
        }
        let elsewhere = browser.map(|browser| browser.data).filter(|data| data.exists());
        Ok(left.map(|error| format!("its logins and files may be left in its sandbox: {error}")).or(
            elsewhere.map(|data| {
                format!("its logins are left in {}, which is not ours to remove", data.display())
            }),
        ))
    }

    /// No screen starts for as long as the result is kept.
    fn stop_for_good(&self) -> Result<File> {
        let start_lock = self.lock()?;
        self.refuse_during_hold()?;
        self.stop_under(&start_lock, false)?;
        Ok(start_lock)
    }
}
