//! DeepSeek Harness (DSH) as the same bot: what it gets of a Hermes home, and the bundle that gives it.
//! It knows nothing of screens.
//!
//! Nothing here is remembered between calls. Each capability reads its own settings when it is used, so a
//! switch needs no restart, and a fault in one leaves the others working.

mod bundle;
pub(crate) mod doctor;
mod home;
pub(crate) mod import;
mod install;
mod manifest;
pub(crate) mod memory;
mod old_plugins;
mod patch;
mod prompt;
pub(crate) mod provider;
pub(crate) mod report;
pub(crate) mod servers;
mod settings;
pub(crate) mod skills;
pub(crate) mod viking;

use std::path::{Path, PathBuf};

pub(crate) use self::home::{DshHome, DshProfile};
pub(crate) use self::install::Changes;
pub(crate) use self::settings::{Capability, Settings};
use crate::hermes::conversations::ConversationError;
use crate::hermes::memory::MemoryError;
use crate::hermes::python::PythonError;
use crate::hermes::{ConfigError, EditError, Profile, ProfileError, Root};
use crate::os;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0} is off; `botscreen dsh enable {0}` turns it on")]
    Off(Capability),
    #[error("there is no Hermes home at {}; set hermes.home in {}", home.display(), settings.display())]
    NoHermes { home: PathBuf, settings: PathBuf },
    #[error("botscreen is not installed in the DSH profile \"{0}\"; run `botscreen dsh install`")]
    NotInstalled(String),
    /// What was asked for cannot be done, and the message says why.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Conversation(#[from] ConversationError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error("cannot use the importer's state: {0}")]
    Ledger(#[from] rusqlite::Error),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Python(#[from] PythonError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error::Refused`].
macro_rules! refuse {
    ($($format:tt)*) => {
        return Err($crate::bridges::dsh::Error::Refused(format!($($format)*)))
    };
}
use refuse;

/// The error does not repeat the text, which may hold a secret.
fn parse_url(text: &str, what: &str) -> Result<url::Url> {
    let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    match url::Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => refuse!("{what} is not an http or https URL"),
    }
}

/// One profile of DSH, and the bot that it plays.
#[derive(Debug, Clone)]
pub(crate) struct Bridge {
    pub(crate) dsh: DshProfile,
    /// A profile of Hermes that outranks the one in the settings.
    bot: Option<String>,
}

impl Bridge {
    pub(crate) fn open(dsh_profile: Option<&str>, bot: Option<&str>) -> Result<Self> {
        Ok(Self { dsh: DshHome::from_environment()?.select(dsh_profile)?, bot: bot.map(str::to_owned) })
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        Settings::load(&self.dsh.settings_file())
    }

    /// The bot, whose home need not exist.
    pub(crate) fn bot(&self) -> Result<Profile> {
        Ok(match (&self.bot, self.settings()?.hermes_home()?) {
            (None, Some(home)) => Profile::at(&home)?,
            (name, _) => Root::from_environment()?.select(name.as_deref())?,
        })
    }

    /// The bot, for a capability that is about to be used.
    pub(crate) fn bot_for(&self, capability: Capability) -> Result<Profile> {
        if !self.offers(capability) || !self.settings()?.is_on(capability)? {
            return Err(Error::Off(capability));
        }
        // A screen needs no Hermes.
        if capability == Capability::Screen { self.bot() } else { self.existing_bot() }
    }

    fn existing_bot(&self) -> Result<Profile> {
        let bot = self.bot()?;
        if !is_hermes_home(bot.home()) {
            return Err(Error::NoHermes { home: bot.home().to_owned(), settings: self.dsh.settings_file() });
        }
        Ok(bot)
    }

    /// The importer serves all of DSH's profiles, so `HERMES_HOME` outranks the settings of one.
    fn bot_for_import(&self) -> Result<Profile> {
        let is_given = os::variable("HERMES_HOME").is_some();
        let bot = if is_given { Root::from_environment()?.select(self.bot.as_deref())? } else { self.bot()? };
        if !bot.home().is_dir() {
            refuse!("there is no Hermes home at {}; set HERMES_HOME", bot.home().display());
        }
        Ok(bot)
    }

    /// Says whether DSH is to be offered a capability. One whose settings are wrong is, so that its use says so.
    pub(crate) fn offers(&self, capability: Capability) -> bool {
        Settings::switch_in(&self.dsh.settings_file(), capability).unwrap_or(capability.is_on_at_first())
    }
}

fn is_hermes_home(folder: &Path) -> bool {
    ["config.yaml", "SOUL.md", "memories", "skills", "state.db", "cron"]
        .iter()
        .any(|name| folder.join(name).exists())
}
