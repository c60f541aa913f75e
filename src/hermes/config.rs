//! The settings of a screen: the `bot_desktop` section of a profile's `config.yaml`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::section::{Section, switch};
use super::{
    DesktopSettings, Document, Geometry, NotifySettings, Placement, ProxySetting, SshTerminal,
    TimelineSettings, terminal,
};
use crate::os;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("{} is not valid UTF-8 YAML: {cause}", file.display())]
    Syntax { file: PathBuf, cause: String },
    #[error("{}: {key} is {found}, but must be {accepted}", file.display())]
    Value { file: PathBuf, key: String, found: String, accepted: &'static str },
    #[error("{}: {key} is not a setting; the known ones are {known}", file.display())]
    Unknown { file: PathBuf, key: String, known: String },
    #[error("the variable {name} must be {accepted}")]
    Variable { name: String, accepted: &'static str },
    /// It leaves the value out, which may hold a password.
    #[error("{0} must be a proxy's address, such as http://user:password@host:3128 or socks5://host:1080")]
    Proxy(String),
    #[error(transparent)]
    Os(#[from] os::Error),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Config {
    pub(crate) geometry: Geometry,
    /// GLX, and software WebGL in the browser.
    pub(crate) webgl: bool,
    pub(crate) auto_start: bool,
    pub(crate) confine: bool,
    pub(crate) share: Vec<Share>,
    /// The folders of the browser's extensions.
    pub(crate) extensions: Vec<PathBuf>,
    /// Zero turns the check off.
    pub(crate) min_free_memory_mb: u64,
    pub(crate) idle_stop: Option<Duration>,
    pub(crate) placement: Placement,
    pub(crate) help: HelpSettings,
    pub(crate) desktop: DesktopSettings,
    pub(crate) proxy: ProxySetting,
    /// Keys of `bot_desktop` that have no effect: typos, lines that lack their indentation, or settings of a
    /// newer Hermes.
    pub(crate) unknown_keys: Vec<String>,
}

/// A folder of the user's that confined programs see too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) path: PathBuf,
    pub(crate) is_writable: bool,
}

impl Share {
    fn parse(text: &str) -> Option<Self> {
        let (path, is_writable) =
            match text.trim().rsplit_once(':').map(|(path, mode)| (path, mode.trim().to_lowercase())) {
                Some((path, mode)) if mode == "rw" || mode == "ro" => (path, mode == "rw"),
                _ => (text, false),
            };
        Some(Self { path: absolute(path)?, is_writable })
    }
}

fn absolute(text: &str) -> Option<PathBuf> {
    Some(os::typed_path(text)).filter(|path| path.is_absolute())
}

/// How a person is reached when the bot asks for help.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct HelpSettings {
    pub(crate) notify: NotifySettings,
    /// The bot gets the link too, to pass on.
    pub(crate) share_link: bool,
    /// A line for `sh`, which is run when a request has ended.
    pub(crate) handback_command: Option<String>,
    pub(crate) lifetime: Duration,
}

const MAX_HELP_LIFETIME: Duration = Duration::from_hours(24 * 30);

impl Default for HelpSettings {
    fn default() -> Self {
        Self {
            notify: NotifySettings::default(),
            share_link: false,
            handback_command: None,
            lifetime: Duration::from_hours(24),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            geometry: Geometry::default(),
            webgl: false,
            auto_start: false,
            confine: true,
            share: Vec::new(),
            extensions: Vec::new(),
            min_free_memory_mb: 1536,
            idle_stop: Some(Duration::from_mins(30)),
            placement: Placement::Host,
            help: HelpSettings::default(),
            desktop: DesktopSettings::default(),
            proxy: ProxySetting::Unset,
            unknown_keys: Vec::new(),
        }
    }
}

impl Config {
    pub(crate) fn file(home: &Path) -> PathBuf {
        home.join("config.yaml")
    }

    /// Reads the file as it is now. A missing file gives the defaults.
    pub(crate) fn load(home: &Path) -> Result<Self, ConfigError> {
        read(home, Self::from_document)
    }

    /// Reads `idle_stop_minutes` alone, whatever is wrong with the other values.
    pub(crate) fn load_idle_stop(home: &Path) -> Result<Option<Duration>, ConfigError> {
        read(home, |mut top| idle_stop(&mut top.section("bot_desktop")?))
    }

    /// Reads where the screen belongs, whatever is wrong with the other values.
    pub(crate) fn load_placement(home: &Path) -> Result<Placement, ConfigError> {
        read(home, |mut top| {
            let mut ours = top.section("bot_desktop")?;
            placement(&mut top, &mut ours)
        })
    }

    /// Reads where the bot's own terminal runs, whatever is wrong with the other values.
    pub(crate) fn load_terminal(home: &Path) -> Result<Placement, ConfigError> {
        read(home, |mut top| Placement::of_terminal(top.section("terminal")?))
    }

    /// Reads how to reach a person, whatever is wrong with the other values.
    pub(crate) fn load_help(home: &Path) -> Result<HelpSettings, ConfigError> {
        read(home, |mut top| help(&mut top.section("bot_desktop")?))
    }

    /// Reads the timeline's settings, whatever is wrong with the other values.
    pub(crate) fn load_timeline(home: &Path) -> Result<TimelineSettings, ConfigError> {
        read(home, |mut top| TimelineSettings::read(&mut top.section("bot_desktop")?))
    }

    /// Reads the SSH keys alone, whichever backend is set.
    pub(crate) fn load_ssh(home: &Path) -> Result<SshTerminal, ConfigError> {
        read(home, |mut top| terminal::ssh(top.section("terminal")?))
    }

    pub(super) fn from_document(mut top: Section<'_>) -> Result<Self, ConfigError> {
        let mut ours = top.section("bot_desktop")?;
        let placement = placement(&mut top, &mut ours)?;
        let default = Self::default();
        Ok(Self {
            geometry: ours.take("geometry", Geometry::ACCEPTED, Geometry::parse)?.unwrap_or(default.geometry),
            webgl: ours.take("webgl", "true or false", switch)?.unwrap_or(default.webgl),
            auto_start: ours.take("auto_start", "true or false", switch)?.unwrap_or(default.auto_start),
            confine: ours.take("confine", "true or false", switch)?.unwrap_or(default.confine),
            share: ours.take_each(
                "share",
                "a list of absolute paths, each with `:rw` after it if it is writable",
                Share::parse,
            )?,
            extensions: ours.take_each("extensions", "a list of absolute paths", absolute)?,
            min_free_memory_mb: ours
                .take("min_free_memory_mb", "a number of megabytes, or 0 for no check", megabytes)?
                .unwrap_or(default.min_free_memory_mb),
            idle_stop: idle_stop(&mut ours)?,
            placement,
            help: help(&mut ours)?,
            desktop: DesktopSettings::read(&mut top, &mut ours)?,
            proxy: ProxySetting::read(&mut ours)?,
            unknown_keys: ours.keys().into_iter().chain(ours.strays_in(&top)).collect(),
        })
    }
}

fn read<T>(home: &Path, take: impl FnOnce(Section<'_>) -> Result<T, ConfigError>) -> Result<T, ConfigError> {
    take(Document::of_home(home)?.top()?)
}

fn placement(top: &mut Section<'_>, ours: &mut Section<'_>) -> Result<Placement, ConfigError> {
    let on_host = ours.take("placement", "auto, gateway or terminal", |text| match text {
        "gateway" => Some(true),
        "auto" | "terminal" => Some(false),
        _ => None,
    })?;
    if on_host == Some(true) { Ok(Placement::Host) } else { Placement::of_terminal(top.section("terminal")?) }
}

fn help(ours: &mut Section<'_>) -> Result<HelpSettings, ConfigError> {
    Ok(HelpSettings {
        notify: NotifySettings::read(ours)?,
        share_link: ours.take("share_link", "true or false", switch)?.unwrap_or_default(),
        handback_command: ours
            .take_as_written("handback_command", "a shell command, in quotes if it has a colon")?,
        lifetime: ours
            .take(
                "help_expires_hours",
                "a number of hours above 0 and up to 720, such as 24 or 0.5",
                |text| {
                    minutes(text)
                        .map(|length| length * 60)
                        .filter(|length| !length.is_zero() && *length <= MAX_HELP_LIFETIME)
                },
            )?
            .unwrap_or(HelpSettings::default().lifetime),
    })
}

fn idle_stop(ours: &mut Section<'_>) -> Result<Option<Duration>, ConfigError> {
    Ok(minutes_or_never(ours, "idle_stop_minutes")?.unwrap_or(Config::default().idle_stop))
}

#[expect(clippy::option_option, reason = "a setting that is absent differs from one that says never")]
pub(super) fn minutes_or_never(
    ours: &mut Section<'_>,
    key: &'static str,
) -> Result<Option<Option<Duration>>, ConfigError> {
    ours.take(key, "a number of minutes, such as 30 or 0.5, or 0 for never", |text| {
        minutes(text).map(|limit| (!limit.is_zero()).then_some(limit))
    })
}

/// A limit, where `off` and anything below zero mean zero.
fn amount(text: &str) -> Option<f64> {
    if switch(text) == Some(false) {
        return Some(0.0);
    }
    let number: f64 = text.replace('_', "").parse().ok()?;
    (number.is_finite() && number <= f64::from(u32::MAX)).then_some(number.max(0.0))
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "`amount` is within u32")]
pub(super) fn megabytes(text: &str) -> Option<u64> {
    amount(text).map(|megabytes| megabytes as u64)
}

pub(super) fn minutes(text: &str) -> Option<Duration> {
    amount(text).map(|minutes| Duration::from_secs_f64(minutes * 60.0))
}

#[cfg(test)]
mod tests;
