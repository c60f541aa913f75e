//! `botscreen.yaml` in a DSH profile: one section for each capability, and one for Hermes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::hermes::provider::VikingIdentity;
use crate::hermes::section::{Section, count, seconds, switch};
use crate::hermes::{ConfigError, Document, Variables};
use crate::os::typed_path;

const MAX_BYTES: usize = 32 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Capability {
    /// SOUL.md in the system prompt
    Persona,
    /// MEMORY.md and USER.md in the system prompt
    Memory,
    /// The memory tool
    #[value(alias = "memory_writes", alias = "memory-write")]
    MemoryWrites,
    /// Hermes's skills in DSH's skill tool
    Skills,
    /// Hermes's MCP servers
    Mcp,
    /// The viking_* tools
    #[value(alias = "openviking")]
    Viking,
    /// The tools of Hermes's memory provider
    Provider,
    /// Hermes's cron jobs and past conversations
    #[value(alias = "cron")]
    History,
    /// The computer-use tools and the pane
    Screen,
}

impl Capability {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// A provider runs code that may reach other services, so it has to be asked for.
    pub(super) fn is_on_at_first(self) -> bool {
        self != Self::Provider
    }

    pub(super) fn section(self) -> String {
        self.to_string().replace('-', "_")
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("none is skipped").get_name())
    }
}

pub(super) struct Persona {
    /// Relative to Hermes's home.
    pub(super) file: PathBuf,
    pub(super) extra_files: Vec<PathBuf>,
    pub(super) max_bytes: usize,
}

pub(super) struct Skills {
    /// Categories.
    pub(super) include: Vec<String>,
    pub(super) exclude: Vec<String>,
    /// Names.
    pub(super) disabled: Vec<String>,
}

pub(super) struct Viking {
    pub(super) identity: VikingIdentity,
    pub(super) limit: usize,
    pub(super) min_score: f64,
    pub(super) timeout: Duration,
    /// The tools that are left out, without their prefix.
    pub(super) without: Vec<String>,
}

pub(crate) struct Pane {
    pub(crate) listen: Option<String>,
    pub(crate) public_url: Option<String>,
}

pub(crate) struct Settings(Document);

type Reading<T> = std::result::Result<T, ConfigError>;

impl Settings {
    pub(super) fn load(file: &Path) -> Result<Self> {
        let document = Document::load(file, Variables::default())?;
        let mut top = document.top()?;
        for name in std::iter::once("hermes".to_owned()).chain(Capability::all().map(Capability::section)) {
            top.skip(&name);
        }
        top.refuse_the_rest()?;
        Ok(Self(document))
    }

    /// A capability's switch alone, whatever is wrong with the rest of the file.
    pub(super) fn switch_in(file: &Path, capability: Capability) -> Option<bool> {
        let document = Document::load(file, Variables::default()).ok()?;
        document
            .top()
            .ok()?
            .section(&capability.section())
            .ok()?
            .take("enabled", "true or false", switch)
            .ok()?
    }

    pub(super) fn hermes_home(&self) -> Result<Option<PathBuf>> {
        let mut section = self.0.top()?.section("hermes")?;
        let absolute = |text: &str| Some(typed_path(text)).filter(|path| path.is_absolute());
        let home = section.take_exact("home", "an absolute path", absolute)?;
        section.refuse_the_rest()?;
        Ok(home)
    }

    /// Fails if anything in the capability's section is wrong.
    pub(crate) fn is_on(&self, capability: Capability) -> Result<bool> {
        let mut section = self.0.top()?.section(&capability.section())?;
        let is_on = section.take("enabled", "true or false", switch)?.unwrap_or(capability.is_on_at_first());
        let checked = match capability {
            _ if !is_on => Ok(()),
            Capability::Persona => self.persona().map(drop),
            Capability::Memory => self.memory_max_bytes().map(drop),
            Capability::MemoryWrites => self.memory_is_read_only().map(drop),
            Capability::Skills => self.skills().map(drop),
            Capability::Mcp => self.excluded_servers().map(drop),
            Capability::Viking => self.viking().map(drop),
            Capability::Provider => self.provider_timeout().map(drop),
            Capability::History => self.read(capability, |_| Ok(())),
            Capability::Screen => self.pane().map(drop),
        };
        checked.map(|()| is_on)
    }

    pub(super) fn persona(&self) -> Result<Persona> {
        self.read(Capability::Persona, |section| {
            Ok(Persona {
                file: typed_path(section.take_text("file")?.as_deref().unwrap_or("SOUL.md")),
                extra_files: section.take_list("extra_files")?.iter().map(|file| typed_path(file)).collect(),
                max_bytes: max_bytes(section)?,
            })
        })
    }

    pub(super) fn memory_max_bytes(&self) -> Result<usize> {
        self.read(Capability::Memory, max_bytes)
    }

    pub(super) fn memory_is_read_only(&self) -> Result<bool> {
        self.read(Capability::MemoryWrites, |section| {
            Ok(section.take("read_only", "true or false", switch)? == Some(true))
        })
    }

    pub(super) fn skills(&self) -> Result<Skills> {
        self.read(Capability::Skills, |section| {
            Ok(Skills {
                include: section.take_list("include")?,
                exclude: section.take_list("exclude")?,
                disabled: section.take_list("disabled")?,
            })
        })
    }

    pub(super) fn excluded_servers(&self) -> Result<Vec<String>> {
        self.read(Capability::Mcp, |section| section.take_list("exclude"))
    }

    pub(super) fn viking(&self) -> Result<Viking> {
        self.read(Capability::Viking, |section| {
            let score = |text: &str| text.parse().ok().filter(|score| (0.0..=1.0).contains(score));
            Ok(Viking {
                identity: VikingIdentity {
                    endpoint: section.take_text("endpoint")?,
                    api_key: section.take_text("api_key")?,
                    account: section.take_text("account")?,
                    user: section.take_text("user")?,
                    agent: section.take_text("agent")?,
                },
                limit: section.take("limit", "a number of results", count)?.unwrap_or(10),
                min_score: section.take("min_score", "a number from 0 to 1", score)?.unwrap_or(0.0),
                timeout: timeout(section)?,
                without: section.take_list("without")?,
            })
        })
    }

    pub(super) fn provider_timeout(&self) -> Result<Duration> {
        self.read(Capability::Provider, timeout)
    }

    pub(crate) fn pane(&self) -> Result<Pane> {
        self.read(Capability::Screen, |section| {
            Ok(Pane { listen: section.take_text("listen")?, public_url: section.take_text("public_url")? })
        })
    }

    fn read<T>(
        &self,
        capability: Capability,
        take: impl FnOnce(&mut Section<'_>) -> Reading<T>,
    ) -> Result<T> {
        let mut section = self.0.top()?.section(&capability.section())?;
        section.skip("enabled");
        let settings = take(&mut section)?;
        section.refuse_the_rest()?;
        Ok(settings)
    }
}

fn max_bytes(section: &mut Section<'_>) -> Reading<usize> {
    Ok(section.take("max_bytes", "a number of bytes", count)?.unwrap_or(MAX_BYTES))
}

fn timeout(section: &mut Section<'_>) -> Reading<Duration> {
    Ok(section.take("timeout_seconds", "a number of seconds", seconds)?.unwrap_or(Duration::from_secs(30)))
}
