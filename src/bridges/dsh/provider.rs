//! The tools of Hermes's memory provider, which runs in Hermes's own Python.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Bridge, Capability, Result, refuse};
use crate::hermes::python::{PythonError, Question, Worker};
use crate::hermes::{Profile, provider};
use crate::os::file;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) description: String,
    #[serde(default)]
    pub(crate) parameters: Map<String, Value>,
}

/// Which provider, of which home.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Identity {
    name: String,
    home: String,
}

/// `provider.json` in the bundle: the tools as they were last seen, so that listing them starts no worker.
#[derive(Serialize, Deserialize)]
struct Known {
    provider: Identity,
    tools: Vec<Schema>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    pub(crate) enabled: bool,
    pub(crate) name: Option<String>,
    pub(crate) tools: Vec<Schema>,
    pub(crate) error: Option<String>,
}

pub(crate) struct Provider {
    bridge: Bridge,
    /// Started at the first need, and again after it has failed.
    worker: Option<(Identity, Worker)>,
}

impl Provider {
    pub(crate) fn new(bridge: Bridge) -> Self {
        Self { bridge, worker: None }
    }

    /// Loads the provider even if the capability is off, to show what turning it on would give.
    pub(crate) fn report(&mut self) -> Report {
        let bot = self.bridge.existing_bot();
        let name = bot.as_ref().ok().and_then(|bot| provider::name(bot.home()).ok()?);
        let (tools, error) = match bot.and_then(|bot| self.fresh_tools(&bot)) {
            Ok(tools) => (tools, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        Report { enabled: self.bridge.offers(Capability::Provider), name, tools, error }
    }

    pub(crate) fn tools(&mut self) -> Result<Vec<Schema>> {
        let bot = self.bridge.bot_for(Capability::Provider)?;
        let wanted = identify(&bot)?;
        match file::load_record::<Known>(&self.cache()).filter(|known| known.provider == wanted) {
            Some(known) => Ok(known.tools),
            None => self.fresh_tools(&bot),
        }
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Result<String> {
        let bot = self.bridge.bot_for(Capability::Provider)?;
        if !self.fresh_tools(&bot)?.iter().any(|schema| schema.name == tool) {
            refuse!("there is no tool {tool:?}");
        }
        let name = &identify(&bot)?.name;
        let result: String = self.ask(&bot, &Question::Call { name, tool, arguments })?;
        // A provider reports a failure within its result.
        match serde_json::from_str::<Value>(&result).ok().as_ref().and_then(|result| result["error"].as_str())
        {
            Some(cause) if !cause.is_empty() => refuse!("{name}: {cause}"),
            _ => Ok(result),
        }
    }

    fn fresh_tools(&mut self, bot: &Profile) -> Result<Vec<Schema>> {
        let provider = identify(bot)?;
        let known = Known { tools: self.ask(bot, &Question::Tools { name: &provider.name })?, provider };
        let record = file::encode_record(&known);
        // Without a bundle there is nowhere to keep it, and it is asked for again.
        if file::peek(&self.cache()).as_deref() != Some(record.trim()) {
            file::save(&self.cache(), record).ok();
        }
        Ok(known.tools)
    }

    fn ask<T: DeserializeOwned>(&mut self, bot: &Profile, question: &Question<'_>) -> Result<T> {
        let (wanted, timeout) = (identify(bot)?, self.bridge.settings()?.provider_timeout()?);
        let mut worker = match self.worker.take().filter(|(running, _)| *running == wanted) {
            Some((_, worker)) => worker,
            None => Worker::start(bot)?,
        };
        let answer = worker.ask(question, timeout);
        if matches!(answer, Ok(_) | Err(PythonError::Raised(_))) {
            self.worker = Some((wanted, worker));
        }
        Ok(answer?)
    }

    fn cache(&self) -> PathBuf {
        self.bridge.dsh.bundle().join("provider.json")
    }
}

fn identify(bot: &Profile) -> Result<Identity> {
    match provider::name(bot.home())? {
        Some(name) => Ok(Identity { name, home: bot.key() }),
        None => refuse!("Hermes has no memory provider: memory.provider is not set in its config.yaml"),
    }
}
