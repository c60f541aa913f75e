//! Tokens, and the settings and code that connect an agent to this bot, ready to paste.

use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::{Result, Screen};
use crate::guest::browser::endpoint;
use crate::hermes::{Config, Placement};
use crate::state::credentials::Credentials;

#[derive(Serialize)]
pub(crate) struct Snippets {
    /// For the settings of an MCP client.
    pub(crate) mcp: String,
    /// In Python.
    pub(crate) playwright: String,
    /// A command, for where Hermes runs.
    pub(crate) hermes: String,
}

pub(crate) struct AgentToken {
    pub(crate) token: String,
    /// The screen runs on the host with `confine: false`, so the token reaches all of the user's files.
    pub(crate) is_unconfined: bool,
}

impl Screen {
    pub(crate) fn issue_token(&self, name: &str) -> anyhow::Result<AgentToken> {
        self.state.create()?;
        let config = Config::load(self.profile.home());
        Ok(AgentToken {
            token: Credentials::of_agents(&self.profile).issue(name)?,
            is_unconfined: config.is_ok_and(|config| !config.confine && config.placement == Placement::Host),
        })
    }

    /// For an agent that runs as our user on this machine.
    pub(crate) fn snippets(&self) -> Result<Snippets> {
        let selection = self.profile.address().map(|name| format!(" -p {name}")).unwrap_or_default();
        Ok(Snippets {
            mcp: mcp(&self.mcp_server()?),
            playwright: playwright(&json!(endpoint::url(endpoint::port(&self.profile)?)).to_string()),
            hermes: format!("botscreen{selection} connect hermes"),
        })
    }

    /// For one that comes through the server at `base`, with this token.
    pub(crate) fn remote_snippets(&self, base: &Url, token: &str) -> Snippets {
        let door = format!("{base}agent/{}", self.profile.name());
        let headers = json!({"Authorization": format!("Bearer {token}")});
        let socket = json!(format!("{door}/cdp").replacen("http", "ws", 1));
        let quoted = shlex::try_quote(&door).unwrap_or_default();
        Snippets {
            mcp: mcp(&json!({"type": "http", "url": format!("{door}/mcp"), "headers": headers})),
            playwright: playwright(&format!("{socket}, headers={headers}")),
            hermes: format!("echo {token} | botscreen connect hermes --url {quoted}"),
        }
    }
}

fn mcp(server: &Value) -> String {
    format!("{:#}", json!({"mcpServers": {"botscreen": server}}))
}

fn playwright(arguments: &str) -> String {
    format!(
        "from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.connect_over_cdp({arguments})
    page = browser.contexts[0].pages[0]
    print(page.url)"
    )
}
