//! Giving Hermes this screen: two entries in the profile's `config.yaml`, and the way back.

use std::os::unix::fs::PermissionsExt as _;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DoorAddress, Error, Result, Screen};
use crate::guest::browser::endpoint;
use crate::hermes::section::switch;
use crate::hermes::yaml::Node;
use crate::hermes::{Config, ConfigFile, Edit, TERMINAL_VARIABLES, Variables, caller};
use crate::os::{Step, file};
use crate::state::credentials;

const SERVER: (&str, &str) = ("mcp_servers", "botscreen");
const BROWSER: (&str, &str) = ("browser", "cdp_url");

/// The user's own entries that ours replaced.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    edits: Vec<Edit>,
}

/// Judged by the file alone, since a cloned profile has the entries and no record of them. A server is known by
/// having all the variables that we pass on, where one written by hand has few.
fn is_local(config: &ConfigFile, entry @ (section, key): (&str, &str)) -> bool {
    let Some(found) = config.entry(section, key) else { return false };
    if entry == BROWSER {
        return found.text().is_some_and(|url| url.ends_with(endpoint::BROWSER_PATH));
    }
    let values = TERMINAL_VARIABLES.map(|name| (name, found["env"][name].text()));
    values.iter().all(|(_, value)| value.is_some())
        && values.iter().any(|(name, value)| *value == Some(&Variables::reference(name)))
}

/// Says whether an entry is ours and leads to an agent's door.
fn is_remote(config: &ConfigFile, entry @ (section, key): (&str, &str)) -> bool {
    let found = config.entry(section, key).unwrap_or(Node::Null);
    let (holder, before) =
        if entry == BROWSER { (&found, "?token=") } else { (&found["headers"]["Authorization"], "Bearer ") };
    holder.text().and_then(|text| credentials::profile_of_agent(text.split_once(before)?.1)).is_some()
}

/// Puts back what an entry of ours has replaced.
fn undo(config: &mut ConfigFile, record: &Record, (section, key): (&str, &str)) -> Result<()> {
    let edit = record.edits.iter().find(|edit| edit.key == key);
    Ok(config.undo(edit.unwrap_or(&Edit::addition(section, key)))?)
}

/// Like [`undo`], unless that would lose a field which the user has added to our entry.
fn undo_other_kind(
    config: &mut ConfigFile,
    record: &Record,
    entry @ (section, key): (&str, &str),
) -> Result<()> {
    let before = config.entry(section, key);
    undo(config, record, entry)?;
    let (Some(Node::Map(before)), after) = (before, config.entry(section, key).unwrap_or(Node::Null)) else {
        return Ok(());
    };
    let is_ours = |field: &str| ["command", "args", "env", "url", "headers"].contains(&field);
    match before.iter().find(|(field, value)| !is_ours(field) && after[field.as_str()] != **value) {
        Some((field, _)) => Err(Error::Impossible(format!(
            "{section}.{key}.{field} in config.yaml would be lost; take it out, run this again, and put it back"
        ))),
        None => Ok(()),
    }
}

fn remote_settings(door: &DoorAddress) -> [((&'static str, &'static str), Value); 2] {
    let server =
        json!({"url": door.tools_url(), "headers": {"Authorization": format!("Bearer {}", door.token)}});
    [(SERVER, server), (BROWSER, door.browser_url().into())]
}

/// Fits our server to the entry that is there, whose other fields stay.
fn fit(server: &mut Value, present: &Node) -> Result<()> {
    let is_off = present["enabled"].text().and_then(switch) == Some(false);
    let rival = if server.get("url").is_some() { "command" } else { "url" };
    if let Some(field) = present[rival].text().map(|_| rival).or(is_off.then_some("enabled")) {
        return Err(Error::Impossible(format!(
            "mcp_servers.botscreen.{field} in config.yaml would keep Hermes from running botscreen; remove that line"
        )));
    }
    if rival == "command" {
        return Ok(());
    }
    // Otherwise a bot whose sandbox is set by an exported variable would get its screen on the host.
    for name in TERMINAL_VARIABLES.into_iter().filter(|name| present["env"][name] == Node::Null) {
        server["env"][name] = Variables::reference(name).into();
    }
    Ok(())
}

impl Screen {
    /// With a `door`, the screen is another user's or machine's. Returns the settings that change, each as `section.key: value`.
    pub(crate) fn connect_hermes(&self, door: Option<&DoorAddress>, dry_run: bool) -> Result<Vec<String>> {
        let mut config = ConfigFile::open(self.profile.home())?;
        let mut record = self.connection();
        let mut changes = Vec::new();
        let settings = match door {
            Some(door) => door.check().map(|()| remote_settings(door))?,
            None => self.hermes_settings(endpoint::port(&self.profile)?)?,
        };
        let [is_ours, is_of_other_kind] =
            if door.is_some() { [is_remote, is_local] } else { [is_local, is_remote] };
        for (entry @ (section, key), mut value) in settings {
            if is_of_other_kind(&config, entry) {
                undo_other_kind(&mut config, &record, entry)?;
            }
            if entry == SERVER {
                fit(&mut value, &config.entry(section, key).unwrap_or(Node::Null))?;
            }
            if config.has(section, key, &value) {
                continue;
            }
            let was_ours = is_ours(&config, entry);
            let edit = config.set(section, key, &value)?;
            let change = format!("{section}.{key}: {value}");
            changes.push(door.map_or(change.clone(), |door| change.replace(&door.token, "…")));
            if !was_ours {
                record.edits.retain(|older| older.key != key);
                record.edits.push(edit);
            }
        }
        if !dry_run && !changes.is_empty() {
            self.state.create()?;
            file::save_record(&self.state.connect_record(), &record)?;
            let path = Config::file(self.profile.home());
            if door.is_some() && path.exists() {
                std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o600))
                    .step("restrict", &path)?;
            }
            config.save()?;
        }
        Ok(changes)
    }

    /// Returns the settings that are put back. An entry that the user has replaced since is left alone.
    pub(crate) fn disconnect_hermes(&self, dry_run: bool) -> Result<Vec<String>> {
        let mut config = ConfigFile::open(self.profile.home())?;
        let (record, mut changes) = (self.connection(), Vec::new());
        for entry @ (section, key) in [BROWSER, SERVER] {
            if is_local(&config, entry) || is_remote(&config, entry) {
                undo(&mut config, &record, entry)?;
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
            is_local(&config, entry) && !config.has(section, key, &value)
        })
    }

    /// The screen of the Hermes that has started this process, if its profile is a clone or has been renamed. Its
    /// entries are corrected.
    pub(crate) fn of_rewired_hermes() -> Option<Self> {
        let screen = Some(Self::new(caller::profile_of_parent()?)).filter(Self::connection_is_stale)?;
        if let Err(error) = screen.connect_hermes(None, false) {
            tracing::warn!("{error}");
        }
        Some(screen)
    }

    /// Says whether Hermes runs this profile's bot on this screen, as this user.
    pub(super) fn is_used_by_hermes_here(&self) -> bool {
        let Ok(config) = ConfigFile::open(self.profile.home()) else { return false };
        is_local(&config, SERVER) || (self.profile.is_managed_by_hermes() && !is_remote(&config, SERVER))
    }

    fn connection(&self) -> Record {
        file::load_record(&self.state.connect_record()).unwrap_or_default()
    }

    fn hermes_settings(&self, port: u16) -> Result<[((&'static str, &'static str), Value); 2]> {
        // Given an HTTP URL, Hermes would fetch /json/version, and so launch the browser, whenever it starts.
        Ok([(SERVER, self.mcp_server()?), (BROWSER, endpoint::socket_url(port).into())])
    }

    /// The entry with which an MCP client runs this bot's tools.
    pub(super) fn mcp_server(&self) -> Result<Value> {
        let program = std::env::current_exe().step("find", "/proc/self/exe")?;
        // A client passes on little of its environment, so the entry names the profile itself.
        // With --auto-start, a bot whose screen is stopped gets its browser back by using any tool.
        let (home, arguments) = match self.profile.address() {
            Some(name) => (self.profile.root().path(), vec!["-p", name]),
            None => (self.profile.home(), Vec::new()),
        };
        Ok(json!({
            "command": program.to_string_lossy(),
            "args": ([arguments, vec!["mcp", "--auto-start"]].concat()),
            "env": {"HERMES_HOME": home.to_string_lossy()},
        }))
    }
}
