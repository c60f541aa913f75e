//! All that takes over from the plugins that the bridge replaces: their bundles, their [`settings`], and the state of
//! their [`importer`].

pub(super) mod importer;
mod settings;

use serde::{Deserialize, Serialize};

pub(super) use self::settings::Legacy;
use super::Result;
use super::manifest::Manifest;

pub(super) const BRIDGE: &str = "dsh-hermes-bridge";
const BUNDLES: [&str; 2] = [BRIDGE, "@jackdu/dsh-hermes-workspace"];

/// How the ids of the old bridge's rows for MCP servers begin. Ours have the same ids, so that a user's switches still apply.
pub(super) const SERVER_ROW: &str = "hermes-mcp-";

/// `record.json` in our bundle.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// The bundles that we have taken out of the profile's list, and put back when we go.
    replaced: Vec<String>,
}

impl Record {
    pub(super) fn unload(&mut self, manifest: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        for old in BUNDLES {
            if manifest.has_bundle(old) {
                manifest.set_bundle(old, false)?;
                self.replaced.retain(|name| name != old);
                self.replaced.push(old.to_owned());
                notes.push(format!("{old} is no longer loaded; `botscreen dsh uninstall` brings it back."));
            }
        }
        Ok(())
    }

    pub(super) fn load_again(&self, manifest: &mut Manifest, notes: &mut Vec<String>) -> Result<()> {
        for old in &self.replaced {
            if manifest.has_dependency(old) {
                manifest.set_bundle(old, true)?;
                notes.push(format!("{old} is loaded again. Rows for MCP servers are not put back."));
            }
        }
        Ok(())
    }
}
