//! Giving Hermes this screen: two entries in the profile's `config.yaml`, and the way back.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Result, Screen};
use crate::browser::endpoint;
use crate::hermes::{ConfigFile, Edit};
use crate::os::{Step, file};

/// What it takes to undo the connection.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    edits: Vec<Edit>,
}

impl Screen {
    /// Returns the settings that change, each as `section.key: value`.
    pub(crate) fn connect_hermes(&self, dry_run: bool) -> Result<Vec<String>> {
        let mut config = ConfigFile::open(self.profile.home())?;
        let mut record = self.connection();
        let mut changes = Vec::new();
        for (section, key, value) in self.hermes_settings(endpoint::port(&self.profile)?)? {
            let Some(edit) = config.set(section, key, &value)? else { continue };
            changes.push(format!("{section}.{key}: {value}"));
            // When an entry of ours is renewed, undoing it still has to go back to the user's.
            match record.edits.iter_mut().find(|first| first.key == key) {
                Some(first) => first.value = edit.value,
                None => record.edits.push(edit),
            }
        }
        if !dry_run && !changes.is_empty() {
            file::save_record(&self.state.connect_record(), &record)?;
            config.save()?;
        }
        Ok(changes)
    }

    /// Returns the settings that are put back. One that the user has changed since is left alone.
    pub(crate) fn disconnect_hermes(&self, dry_run: bool) -> Result<Vec<String>> {
        let mut config = ConfigFile::open(self.profile.home())?;
        let mut changes = Vec::new();
        for edit in self.connection().edits.iter().rev() {
            if config.undo(edit)? {
                changes.push(format!("{}.{}", edit.section, edit.key));
            }
        }
        if !dry_run {
            if !changes.is_empty() {
                config.save()?;
            }
            file::remove(&self.state.connect_record());
        }
        Ok(changes)
    }

    /// True if Hermes was connected, and the profile has been renamed or copied or the program moved since.
    pub(super) fn connection_is_stale(&self) -> bool {
        let wanted = endpoint::recorded_port(&self.state).and_then(|port| self.hermes_settings(port).ok());
        self.connection()
            .edits
            .iter()
            .any(|edit| !wanted.iter().flatten().any(|(_, _, value)| *value == edit.value))
    }

    fn connection(&self) -> Record {
        file::load_record(&self.state.connect_record()).unwrap_or_default()
    }

    fn hermes_settings(&self, port: u16) -> Result<[(&'static str, &'static str, Value); 2]> {
        let program = std::env::current_exe().step("find", "/proc/self/exe")?;
        // Hermes passes on little of its environment, so the entry names the profile itself.
        // With --auto-start, a bot whose screen is stopped gets its browser back by using any tool.
        let (home, arguments) = match self.profile.address() {
            Some(name) => (self.profile.root().path(), vec!["-p", name]),
            None => (self.profile.home(), Vec::new()),
        };
        let server = json!({
            "command": program.to_string_lossy(),
            "args": ([arguments, vec!["mcp", "--auto-start"]].concat()),
            "env": {"HERMES_HOME": home.to_string_lossy()},
        });
        Ok([("mcp_servers", "botscreen", server), ("browser", "cdp_url", endpoint::url(port).into())])
    }
}
