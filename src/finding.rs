//! What a doctor reports: one finding for each check.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Ok,
    /// The main job works, but something else will not.
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub(crate) check: String,
    pub(crate) level: Level,
    pub(crate) detail: String,
    /// Set unless the level is `Ok`.
    pub(crate) fix: Option<String>,
}

/// What was found, and then how to fix it.
pub(crate) enum Verdict {
    Fine(String),
    Warning(String, String),
    Problem(String, String),
}

impl Verdict {
    pub(crate) fn on(self, check: impl std::fmt::Display) -> Finding {
        let (level, detail, fix) = match self {
            Self::Fine(detail) => (Level::Ok, detail, None),
            Self::Warning(detail, fix) => (Level::Warning, detail, Some(fix)),
            Self::Problem(detail, fix) => (Level::Problem, detail, Some(fix)),
        };
        Finding { check: check.to_string(), level, detail, fix }
    }
}
