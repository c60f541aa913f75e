//! What the settings page shows, and its choice of a Hermes home.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::memory::Usage;
use super::{Bridge, Capability, Result, is_hermes_home, refuse, viking};
use crate::hermes::memory::Store;
use crate::hermes::{Config, Root, conversations, cron, provider, skills};
use crate::os::typed_path;

#[derive(Serialize)]
pub(crate) struct Overview {
    dsh_profile: String,
    dsh_profiles: Vec<String>,
    installed: bool,
    hermes_home: Option<String>,
    /// The homes that are on this machine.
    detected_homes: Vec<String>,
    /// What keeps every capability from working.
    problem: Option<String>,
    capabilities: Vec<Switch>,
    memory: Vec<Usage>,
    files: Vec<Source>,
    viking: viking::Form,
    /// What applies where `viking` is blank.
    hermes_viking: viking::Form,
    has_viking_key: bool,
}

#[derive(Serialize)]
struct Switch {
    name: Capability,
    enabled: bool,
    problem: Option<String>,
}

/// A file that we read. One that is missing has no size.
#[derive(Serialize)]
struct Source {
    path: String,
    size: Option<u64>,
    modified: Option<f64>,
}

impl Bridge {
    pub(crate) fn overview(&self) -> Overview {
        let (settings, bot) = (self.settings().ok(), self.bot().ok());
        let switch = |name| Switch {
            name,
            enabled: self.offers(name),
            problem: settings.as_ref().and_then(|settings| Some(settings.is_on(name).err()?.to_string())),
        };
        let ours =
            settings.as_ref().and_then(|settings| Some(settings.viking().ok()?.identity)).unwrap_or_default();
        let roots = bot.iter().map(|bot| bot.root().clone()).chain(Root::from_environment());
        let mut detected_homes: Vec<_> = roots
            .flat_map(|root| root.profiles())
            .filter(|found| is_hermes_home(found.home()))
            .map(|found| found.key())
            .collect();
        detected_homes.sort();
        detected_homes.dedup();
        Overview {
            dsh_profile: self.dsh.name.clone(),
            dsh_profiles: self.dsh.home.profiles().into_iter().map(|profile| profile.name).collect(),
            installed: self.dsh.is_installed(),
            hermes_home: bot.as_ref().map(crate::hermes::Profile::key),
            detected_homes,
            problem: self.existing_bot().err().map(|error| error.to_string()),
            capabilities: Capability::all().map(switch).collect(),
            memory: self.memory_usage().unwrap_or_default(),
            files: bot
                .as_ref()
                .map(|bot| self.sources(bot.home()))
                .unwrap_or_default()
                .iter()
                .map(|path| source(path))
                .collect(),
            has_viking_key: ours.api_key.is_some(),
            viking: viking::Form::of(ours),
            hermes_viking: viking::Form::of(
                bot.and_then(|bot| provider::viking(bot.home()).ok()).unwrap_or_default(),
            ),
        }
    }

    /// Says what is in a home, and with `save`, makes it the bot's.
    pub(crate) fn choose_home(&self, text: &str, save: bool) -> Result<String> {
        let home = typed_path(text);
        if !home.is_absolute() || !is_hermes_home(&home) {
            refuse!(
                "there is no Hermes home at {:.300}; it is the folder that has config.yaml and SOUL.md",
                home.display()
            );
        }
        let entries =
            Store::both(&home)?.iter().map(|store| Ok(store.read()?.len())).sum::<Result<usize>>()?;
        let persona = if home.join("SOUL.md").exists() { "a persona" } else { "no persona" };
        let found = format!(
            "It has {persona}. Entries of memory: {entries}. Skills: {}.",
            skills::find(&home)?.len()
        );
        if save {
            self.configure(|| Ok(vec![("hermes".to_owned(), "home", json!(home))]))?;
        }
        Ok(found)
    }

    fn sources(&self, home: &Path) -> Vec<PathBuf> {
        let persona = self.settings().and_then(|settings| settings.persona());
        let persona =
            persona.into_iter().flat_map(|persona| std::iter::once(persona.file).chain(persona.extra_files));
        let memory = Store::both(home).into_iter().flatten().map(|store| store.file);
        let others =
            [Config::file(home), cron::file(home), conversations::file(home), self.dsh.settings_file()];
        persona.map(|name| home.join(name)).chain(memory).chain(others).collect()
    }
}

fn source(path: &Path) -> Source {
    let metadata = path.metadata().ok();
    let modified = metadata
        .as_ref()
        .and_then(|metadata| metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok());
    Source {
        path: path.to_string_lossy().into_owned(),
        size: metadata.map(|metadata| metadata.len()),
        modified: modified.map(|time| time.as_secs_f64()),
    }
}
