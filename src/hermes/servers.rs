//! The `mcp_servers` of `config.yaml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::section::{Section, seconds, switch};
use super::{ConfigError, Document, Variables};

/// What Hermes passes on of its own environment, besides `XDG_*`.
const INHERITED: [&str; 8] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TERM", "SHELL", "TMPDIR"];

/// With its variables filled in. It holds secrets, so it has no `Debug`.
pub(crate) struct Server {
    pub(crate) transport: Transport,
    pub(crate) call_timeout: Duration,
    pub(crate) connect_timeout: Duration,
    pub(crate) tools: ToolFilter,
    /// As written, for Hermes's own check.
    pub(crate) entry: Value,
    /// The variables that it names and that are not set.
    pub(crate) unset: Vec<String>,
}

pub(crate) enum Transport {
    Stdio { command: String, arguments: Vec<String>, environment: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String>, is_sse: bool },
}

#[derive(Default)]
pub(crate) struct ToolFilter {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl ToolFilter {
    pub(crate) fn allows(&self, tool: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| name == tool);
        if self.include.is_empty() { !lists(&self.exclude) } else { lists(&self.include) }
    }
}

/// Why an entry gives no server.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("it is off in Hermes")]
    Off,
    #[error("it needs `{0}`, which only Hermes supports")]
    Needs(&'static str),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

pub(crate) fn all(home: &Path) -> Result<BTreeMap<String, Result<Server, Unusable>>, ConfigError> {
    let config = Document::of_home(home)?;
    let is_safe_mode = config.variables.get("HERMES_SAFE_MODE").and_then(|mode| switch(&mode)) == Some(true);
    let mut servers = config.top()?.section("mcp_servers")?;
    let names = servers.keys();
    let mut server = |name: &str| {
        if is_safe_mode { Err(Unusable::Off) } else { read(servers.section(name)?, &config.variables) }
    };
    Ok(names.into_iter().map(|name| (server(&name), name)).map(|(server, name)| (name, server)).collect())
}

fn read(mut entry: Section<'_>, variables: &Variables) -> Result<Server, Unusable> {
    let written = entry.to_json();
    if entry.take("enabled", "true or false", switch)? == Some(false) {
        return Err(Unusable::Off);
    }
    let transport = if let Some(url) = entry.take_text("url")? {
        let is_verified = entry.take_text("ssl_verify")?.is_none_or(|verify| switch(&verify) == Some(true));
        for (key, is_needed) in [
            ("auth: oauth", entry.take_text("auth")?.is_some_and(|auth| auth.eq_ignore_ascii_case("oauth"))),
            ("client_cert", !entry.take_list("client_cert")?.is_empty()),
            ("ssl_verify", !is_verified),
        ] {
            if is_needed {
                return Err(Unusable::Needs(key));
            }
        }
        let is_sse = entry.take_text("transport")?.is_some_and(|kind| kind.eq_ignore_ascii_case("sse"));
        Transport::Http { url, headers: entry.take_map("headers")?, is_sse }
    } else {
        let command = entry
            .take_text("command")?
            .ok_or_else(|| entry.lacks("command", "a program, unless there is a url"))?;
        let ours = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = ours.chain(variables.all_in_file().map(|(name, _)| name.clone()));
        let mut environment: BTreeMap<_, _> = names
            .filter(|name| INHERITED.contains(&name.as_str()) || name.starts_with("XDG_"))
            .filter_map(|name| Some((name.clone(), variables.get(&name)?)))
            .collect();
        environment.extend(entry.take_map("env")?);
        Transport::Stdio { command, arguments: entry.take_list("args")?, environment }
    };
    let mut tools = entry.section("tools")?;
    let mut time = |key, usual| {
        entry.take(key, "a number of seconds", seconds).map(|time| time.unwrap_or(Duration::from_secs(usual)))
    };
    Ok(Server {
        transport,
        call_timeout: time("timeout", 300)?,
        connect_timeout: time("connect_timeout", 60)?,
        tools: ToolFilter { include: tools.take_list("include")?, exclude: tools.take_list("exclude")? },
        unset: variables.unset_in(&written.to_string()),
        entry: written,
    })
}
