//! The methods behind the settings page for DeepSeek Harness.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::caller::Caller;
use super::wire::Fault;
use crate::bridges::dsh::{self, Bridge, Capability, DshHome, doctor, viking};
use crate::server::blocking;

pub(super) const PREFIX: &str = "botscreen.dsh.";

/// Each is a method's last word, with its parameters.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Status {},
    Install {},
    Switch {
        capability: Capability,
        enabled: bool,
    },
    Skills {},
    #[serde(rename = "skills.switch")]
    SwitchSkills {
        names: Vec<String>,
        enabled: bool,
    },
    Prompt {},
    Doctor {},
    Home {
        path: String,
        #[serde(default)]
        save: bool,
    },
    #[serde(rename = "viking.test")]
    TestViking(viking::Form),
    #[serde(rename = "viking.save")]
    SaveViking(viking::Form),
    Mcp {},
    #[serde(rename = "mcp.sync")]
    SyncServers {},
    #[serde(rename = "mcp.clear")]
    ClearServers {},
}

/// The page is offered to those who have DSH.
pub(super) fn is_present() -> bool {
    DshHome::from_environment().is_ok_and(|home| !home.profiles().is_empty())
}

pub(super) async fn answer(
    caller: &Caller,
    method: &str,
    mut params: Map<String, Value>,
) -> Result<Value, Fault> {
    params.retain(|_, value| !value.is_null());
    let asked =
        params.remove("dsh_profile").map(String::deserialize).transpose().map_err(Fault::bad_params)?;
    let profile = asked.or_else(|| caller.app.settings.within_dsh.clone());
    let call =
        Call::deserialize(json!({method.trim_start_matches(PREFIX): params})).map_err(Fault::bad_params)?;
    blocking(move || perform(&Bridge::open(profile.as_deref(), None)?, call)).await.map_err(Fault::dsh)
}

fn perform(bridge: &Bridge, call: Call) -> dsh::Result<Value> {
    fn under(key: &str, value: impl Serialize) -> Value {
        json!({key: value})
    }
    Ok(match call {
        Call::Status {} => json!(bridge.overview()),
        Call::Install {} => json!(bridge.install(false)?),
        Call::Switch { capability, enabled } => json!(bridge.switch(&[capability], enabled)?),
        Call::Skills {} => under("skills", bridge.skills()?),
        Call::SwitchSkills { names, enabled } => {
            bridge.switch_skills(&names, enabled).map(|()| under("ok", true))?
        }
        Call::Prompt {} => under("text", bridge.prompt()),
        Call::Doctor {} => under("findings", doctor::examine(bridge)),
        Call::Home { path, save } => under("text", bridge.choose_home(&path, save)?),
        Call::TestViking(form) => under("text", bridge.test_viking(&form)?),
        Call::SaveViking(form) => bridge.save_viking(&form).map(|()| under("ok", true))?,
        Call::Mcp {} => under("servers", bridge.servers()?),
        Call::SyncServers {} => json!(bridge.sync_servers(false)?),
        Call::ClearServers {} => json!(bridge.clear_servers(false)?),
    })
}
