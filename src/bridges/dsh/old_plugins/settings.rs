//! The settings of dsh-hermes-bridge, and its rows for MCP servers, as we take them over.

use std::path::Path;

use serde_json::{Value, json};

use super::{BRIDGE, SERVER_ROW};
use crate::bridges::dsh::patch::Patch;
use crate::bridges::dsh::{Capability, DshProfile, Result, refuse};
use crate::hermes::ConfigFile;
use crate::hermes::yaml::Node;
use crate::os::{file, typed_path};

const BLOCK: [&str; 2] = ["# >>> dsh-hermes-bridge:mcp", "# <<< dsh-hermes-bridge:mcp"];

/// Its rows, without `hermes-bridge-`.
const ROWS: [(&str, Capability); 8] = [
    ("persona", Capability::Persona),
    ("memory", Capability::Memory),
    ("memory-write", Capability::MemoryWrites),
    ("skills", Capability::Skills),
    ("mcp", Capability::Mcp),
    ("viking", Capability::Viking),
    ("provider", Capability::Provider),
    ("hermes-data", Capability::History),
];

/// What the old plugin leaves to us.
#[derive(Default)]
pub(in crate::bridges::dsh) struct Legacy {
    /// Each as section, key and value.
    settings: Vec<(String, &'static str, Value)>,
    /// The settings that have no counterpart.
    dropped: Vec<String>,
    /// The profile's patch without the old rows for MCP servers, if it had any.
    pub(in crate::bridges::dsh) patch: Option<Patch>,
    pub(in crate::bridges::dsh) had_servers: bool,
}

impl Legacy {
    pub(in crate::bridges::dsh) fn of(profile: &DshProfile) -> Result<Self> {
        let [own, shared] = profile.patches();
        let patches = [Patch::load(&own)?, Patch::load(&shared)?];
        let mut legacy = Self::default();
        for (row, capability) in ROWS {
            let id = format!("hermes-bridge-{row}");
            // An override replaces a key whole, so the last one counts.
            let last = |key| {
                patches
                    .iter()
                    .flat_map(|patch| patch.overrides(&id))
                    .map(|item| &item[key])
                    .filter(|node| **node != Node::Null)
                    .last()
            };
            if let Some(disabled) = last("disabled") {
                legacy.set(capability, "enabled", json!(!is_set(disabled)));
                if disabled.text().is_none() {
                    legacy.dropped.push(format!("{id}: the condition of `disabled`, so {capability} is off"));
                }
            }
            if let Some(Node::Map(config)) = last("config") {
                for (key, value) in config
                    .iter()
                    .filter(|(_, value)| value.items().iter().any(|item| item.text() != Some("")))
                {
                    if legacy.carry(capability, key, value).is_none() {
                        legacy.dropped.push(format!("{id}: {key}"));
                    }
                }
            }
        }
        legacy.complete_tenant();
        legacy.carry_skill_switches(&profile.folder().join("hermes-bridge-skills.json"))?;
        legacy.carry_servers(&patches[0], &own)?;
        Ok(legacy)
    }

    fn carry(&mut self, capability: Capability, key: &str, value: &Node) -> Option<()> {
        use Capability::{Memory, MemoryWrites, Persona, Skills, Viking};
        // A `!!js` expression is no text, and has no value outside DSH.
        let words: Vec<_> = value.items().iter().map(Node::text).collect::<Option<_>>()?;
        let text = *words.first()?;
        let (name, value) = match (capability, key) {
            (_, "hermesHome") => return self.carry_home(text),
            (Persona, "file") => ("file", json!(text)),
            (Persona, "extraFiles") => ("extra_files", json!(words)),
            (Persona | Memory, "maxBytes") => ("max_bytes", json!(text.parse::<u32>().ok()?)),
            (MemoryWrites, "readOnly") => ("read_only", json!(text == "true")),
            (Skills, "includePrefix") => ("include", json!(words)),
            (Skills, "excludePrefix") => ("exclude", json!(words)),
            (Viking, "endpoint") => ("endpoint", json!(text)),
            (Viking, "account") => ("account", json!(text)),
            (Viking, "user") => ("user", json!(text)),
            (Viking, "agent") => ("agent", json!(text)),
            (Viking, "apiKey") => ("api_key", json!(text)),
            (Viking, "recallLimit") => ("limit", json!(text.parse::<u32>().ok()?)),
            (Viking, "scoreThreshold") => ("min_score", json!(text.parse::<f64>().ok()?)),
            (Viking | Capability::Provider, "timeoutMs") => {
                ("timeout_seconds", json!(text.parse::<f64>().ok()? / 1000.0))
            }
            (Viking, "enableRead" | "enableBrowse" | "enableRemember") if text == "false" => {
                let mut without =
                    self.get("viking", "without").and_then(Value::as_array).cloned().unwrap_or_default();
                without.push(json!(key.trim_start_matches("enable").to_lowercase()));
                ("without", json!(without))
            }
            (Viking, "enableRead" | "enableBrowse" | "enableRemember") => return Some(()),
            _ => return None,
        };
        self.set(capability, name, value);
        Some(())
    }

    /// Each row had a home of its own. The first one found is now that of all.
    fn carry_home(&mut self, text: &str) -> Option<()> {
        let home = json!(Some(typed_path(text)).filter(|home| home.is_absolute())?);
        if self.get("hermes", "home").is_none() {
            self.settings.push(("hermes".to_owned(), "home", home.clone()));
        }
        (self.get("hermes", "home") == Some(&home)).then_some(())
    }

    /// The old plugin's account was `default` unless it was set.
    fn complete_tenant(&mut self) {
        if self.get("viking", "user").is_some() && self.get("viking", "account").is_none() {
            self.set(Capability::Viking, "account", json!("default"));
        }
    }

    fn carry_skill_switches(&mut self, path: &Path) -> Result<()> {
        let Some(text) = file::read_text(path, 1024 * 1024)? else { return Ok(()) };
        match serde_json::from_str::<Value>(&text) {
            Ok(switches) if switches["disabled"].is_array() => {
                self.set(Capability::Skills, "disabled", switches["disabled"].clone());
            }
            _ => self.dropped.push(format!("{}, which is damaged", path.display())),
        }
        Ok(())
    }

    fn carry_servers(&mut self, patch: &Patch, file: &Path) -> Result<()> {
        let server = |row: &Node| Some(row["id"].text()?.strip_prefix(SERVER_ROW)?.to_owned());
        let Some((edited, rows)) = patch.without_block(BLOCK, |row| server(row).is_some()) else {
            refuse!(
                "cannot take the {SERVER_ROW}* rows of {BRIDGE} out of {} without disturbing the rest; remove them by hand",
                file.display()
            );
        };
        let off: Vec<_> = rows.iter().filter(|row| is_set(&row["disabled"])).filter_map(server).collect();
        if !off.is_empty() {
            self.set(Capability::Mcp, "exclude", json!(off));
        }
        if edited.text != patch.text && patch.text.contains(char::REPLACEMENT_CHARACTER) {
            refuse!("{} has rows of {BRIDGE} to take out, and is not saved as UTF-8", file.display());
        }
        self.had_servers = !rows.is_empty();
        self.patch = (edited.text != patch.text).then_some(edited);
        Ok(())
    }

    pub(in crate::bridges::dsh) fn get(&self, section: &str, key: &str) -> Option<&Value> {
        self.settings
            .iter()
            .rfind(|setting| setting.0 == section && setting.1 == key)
            .map(|setting| &setting.2)
    }

    /// Puts the old settings into our settings file, where that has none of its own.
    pub(in crate::bridges::dsh) fn carry_over(
        &self,
        file: &mut ConfigFile,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let unset: Vec<_> =
            self.settings.iter().filter(|(section, key, _)| file.text(section, key).is_none()).collect();
        for (section, key, value) in unset {
            file.set(section, key, value)?;
        }
        notes.extend(self.dropped.iter().map(|setting| format!("Not carried over: {setting}")));
        Ok(())
    }

    fn set(&mut self, capability: Capability, key: &'static str, value: Value) {
        self.settings.push((capability.section(), key, value));
    }
}

/// Of a `disabled`. An expression counts as set, so that nothing is switched on by a guess.
fn is_set(disabled: &Node) -> bool {
    *disabled != Node::Null && disabled.text() != Some("false")
}
