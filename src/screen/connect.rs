//! Giving Hermes this screen: two entries in the profile's `config.yaml`, and the way back.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Result, Screen};
use crate::browser::endpoint;
use crate::hermes::yaml::Node;
use crate::hermes::{ConfigFile, Edit, TERMINAL_VARIABLES, Variables};
use crate::os::{Step, file};

const SERVER: (&str, &str) = ("mcp_servers", "botscreen");
const BROWSER: (&str, &str) = ("browser", "cdp_url");

/// With `--auto-start`, a bot whose screen is stopped gets its browser back by using any tool.
const COMMAND: [&str; 2] = ["mcp", "--auto-start"];
const HOME: &str = "HERMES_HOME";

/// The user's own entries that ours replaced.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    edits: Vec<Edit>,
}

impl Record {
    fn edit_of(&self, key: &str) -> Option<&Edit> {
        self.edits.iter().find(|edit| edit.key == key)
    }

    /// A server that we wrote stays ours whatever the user changes in it.
    fn is_ours(&self, config: &ConfigFile, entry @ (section, key): (&str, &str)) -> bool {
        looks_ours(config, entry)
            || (entry == SERVER && self.edit_of(key).is_some() && config.entry(section, key).is_some())
    }
}

/// Judged by the file alone, since a cloned profile has the entries and no record of them.
fn looks_ours(config: &ConfigFile, entry @ (section, key): (&str, &str)) -> bool {
    let Some(found) = config.entry(section, key) else { return false };
    if entry == BROWSER {
        return found.text().is_some_and(|url| url.ends_with(endpoint::BROWSER_PATH));
    }
    let arguments: Vec<_> = found["args"].items().iter().filter_map(Node::text).collect();
    arguments.ends_with(&COMMAND) && found["env"][HOME].text().is_some()
}

/// Otherwise a bot whose sandbox is set by an exported variable would get its screen on the host.
fn pass_on_terminal(config: &ConfigFile, server: &mut Value) {
    let present = config.entry(SERVER.0, SERVER.1).unwrap_or(Node::Null);
    for name in TERMINAL_VARIABLES.into_iter().filter(|name| present["env"][name] == Node::Null) {
        server["env"][name] = Variables::reference(name).into();
    }
}

impl Screen {
    /// Returns the settings that change, each as `section.key: value`.
    pub(crate) fn connect_hermes(&self, dry_run: bool) -> Result<Vec<String>> {
        let mut config = ConfigFile::open(self.profile.home())?;
        let mut record = self.connection();
        let mut changes = Vec::new();
        for (entry @ (section, key), mut value) in self.hermes_settings(endpoint::port(&self.profile)?)? {
            if entry == SERVER {
                pass_on_terminal(&config, &mut value);
            }
            if config.has(section, key, &value) {
                continue;
            }
            let was_ours = record.is_ours(&config, entry);
            let edit = config.set(section, key, &value)?;
            changes.push(format!("{section}.{key}: {value}"));
            if !was_ours {
                record.edits.retain(|older| older.key != key);
                record.edits.push(edit);
            }
        }
        if !dry_run && !changes.is_empty() {
            file::save_record(&self.state.connect_record(), &record)?;
            config.save()?;
        }
        Ok(changes)
    }

    /// Returns the settings that are put back. A `cdp_url` that the user has changed since is left alone.
    pub(crate) fn disconnect_hermes(&self, dry_run: bool) -> Result<Vec<String>> {
        let mut config = ConfigFile::open(self.profile.home())?;
        let (record, mut changes) = (self.connection(), Vec::new());
        for entry @ (section, key) in [BROWSER, SERVER] {
            if record.is_ours(&config, entry) {
                config.undo(record.edit_of(key).unwrap_or(&Edit::addition(section, key)))?;
                changes.push(format!("{section}.{key}"));
            }
        }
        if !dry_run && !changes.is_empty() {
            config.save()?;
            file::remove(&self.state.connect_record());
        }
        Ok(changes)
    }

    /// True if `config.yaml` leads Hermes to another profile's screen or browser, as after a clone or a rename.
    pub(crate) fn connection_is_stale(&self) -> bool {
        let port = endpoint::recorded_port(&self.state).unwrap_or_default();
        let (Ok(config), Ok(settings)) = (ConfigFile::open(self.profile.home()), self.hermes_settings(port))
        else {
            return false;
        };
        settings.into_iter().any(|(entry @ (section, key), mut value)| {
            // Any copy of the program will do.
            value.as_object_mut().map(|server| server.remove("command"));
            looks_ours(&config, entry) && !config.has(section, key, &value)
        })
    }

    fn connection(&self) -> Record {
        file::load_record(&self.state.connect_record()).unwrap_or_default()
    }

    fn hermes_settings(&self, port: u16) -> Result<[((&'static str, &'static str), Value); 2]> {
        let program = std::env::current_exe().step("find", "/proc/self/exe")?;
        // Hermes passes on little of its environment, so the entry names the profile itself.
        let (home, arguments) = match self.profile.address() {
            Some(name) => (self.profile.root().path(), vec!["-p", name]),
            None => (self.profile.home(), Vec::new()),
        };
        let server = json!({
            "command": program.to_string_lossy(),
            "args": ([arguments, COMMAND.to_vec()].concat()),
            "env": {HOME: home.to_string_lossy()},
        });
        // Given an HTTP URL, Hermes would fetch /json/version, and so launch the browser, whenever it starts.
        Ok([(SERVER, server), (BROWSER, endpoint::socket_url(port).into())])
    }
}
