//! What a bot's timeline keeps, and how much.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ConfigError;
use super::config::{megabytes, minutes};
use super::section::{Section, switch};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Keeps {
    Nothing,
    Events,
    Pictures,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TimelineSettings {
    pub(crate) keeps: Keeps,
    pub(crate) max_mb: u64,
    pub(crate) max_age: Duration,
}

impl Default for TimelineSettings {
    fn default() -> Self {
        Self { keeps: Keeps::Pictures, max_mb: 256, max_age: Duration::from_hours(24 * 7) }
    }
}

impl TimelineSettings {
    pub(super) fn read(ours: &mut Section<'_>) -> Result<Self, ConfigError> {
        let keeps = |text: &str| match (text, switch(text)) {
            ("pictures", _) | (_, Some(true)) => Some(Keeps::Pictures),
            ("events", _) => Some(Keeps::Events),
            ("none" | "nothing", _) | (_, Some(false)) => Some(Keeps::Nothing),
            _ => None,
        };
        let days =
            |text: &str| minutes(text).map(|length| length * 24 * 60).filter(|length| !length.is_zero());
        let (size, default) = (|text: &str| megabytes(text).filter(|size| *size > 0), Self::default());
        Ok(Self {
            keeps: ours.take("timeline", "pictures, events or off", keeps)?.unwrap_or(default.keeps),
            max_mb: ours
                .take("timeline_max_mb", "a number of megabytes, from 1", size)?
                .unwrap_or(default.max_mb),
            max_age: ours
                .take("timeline_days", "a number of days above 0, such as 7 or 0.5", days)?
                .unwrap_or(default.max_age),
        })
    }
}
