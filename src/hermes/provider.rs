//! Which memory provider Hermes uses, and how it reaches OpenViking.

use std::path::Path;

use serde_json::Value;

use super::{ConfigError, Document};
use crate::os::{self, file};

/// `None` means that Hermes has only its two files.
pub(crate) fn name(home: &Path) -> Result<Option<String>, ConfigError> {
    Document::of_home(home)?.top()?.section("memory")?.take_text("provider")
}

/// It holds a key, so it has no `Debug`.
#[derive(Default, Clone)]
pub(crate) struct VikingIdentity {
    pub(crate) endpoint: Option<String>,
    pub(crate) api_key: Option<String>,
    pub(crate) account: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) agent: Option<String>,
}

/// Each value is from its `OPENVIKING_*` variable, else the ovcli file, else `memory.openviking`.
pub(crate) fn viking(home: &Path) -> Result<VikingIdentity, ConfigError> {
    let config = Document::of_home(home)?;
    let mut settings = config.top()?.section("memory")?.section("openviking")?;
    let variable = |name: &str| config.variables.get(&format!("OPENVIKING_{}", name.to_uppercase()));

    let mut ovcli = Value::Null;
    if settings.take("use_ovcli_config", "true or false", super::section::switch)? == Some(true) {
        let path = variable("cli_config_file").or(settings.take_text("ovcli_config_path")?);
        let path = os::typed_path(path.as_deref().unwrap_or("~/.openviking/ovcli.conf"));
        if let Some(text) = file::read_text(&path, file::MAX_STATE_FILE)? {
            let syntax =
                |error: serde_json::Error| ConfigError::Syntax { file: path, cause: error.to_string() };
            ovcli = serde_json::from_str(&text).map_err(syntax)?;
        }
    }
    let mut value = |name, ovcli_keys: &[&str]| {
        let filed = ovcli_keys.iter().filter_map(|key| ovcli[key].as_str().map(str::to_owned));
        let candidates = variable(name).into_iter().chain(filed).chain(settings.take_text(name)?);
        Ok::<_, ConfigError>(candidates.map(|text| text.trim().to_owned()).find(|text| !text.is_empty()))
    };
    Ok(VikingIdentity {
        endpoint: value("endpoint", &["url"])?,
        api_key: value("api_key", &["api_key", "root_api_key"])?,
        account: value("account", &["account", "account_id"])?,
        user: value("user", &["user", "user_id"])?,
        agent: value("agent", &["actor_peer_id", "agent_id"])?,
    })
}
