//! Installing what a screen needs from the distribution's packages.

mod distribution;
mod installer;

use std::path::Path;
use std::process::Command;

use serde::Serialize;

use self::distribution::{Distribution, Source};
pub(crate) use self::installer::{Attendance, Installer, Password, Privilege};
use super::novnc;
use crate::hermes::Profile;
use crate::place;

/// What this machine lacks, and how to get it.
#[derive(Debug, Serialize)]
pub(crate) struct Needs {
    /// Programs by their file names, then fonts, "Chromium" and "noVNC".
    pub(crate) missing: Vec<&'static str>,
    /// Installs all that the distribution has packages for.
    pub(crate) command: Option<String>,
    /// What to do by hand about the rest.
    pub(crate) advice: Vec<&'static str>,
    /// Command lines to run as root, in order.
    #[serde(skip)]
    steps: Vec<String>,
}

impl Needs {
    /// What to tell the user: `instruction` if there is anything to install, then the advice.
    pub(crate) fn remedy(&self, instruction: &str) -> String {
        let instruction = self.command.is_some().then_some(instruction);
        instruction.into_iter().chain(self.advice.iter().copied()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn of(profile: &Profile, novnc_dir: Option<&Path>) -> Self {
        let distribution = Distribution::detect();
        let (mut missing, lacks_browser) = place::missing_programs(profile);
        let mut sources = Vec::new();
        if !missing.is_empty() {
            sources.extend(distribution.desktop());
            sources.push(distribution.glyphs());
        } else if place::is_for_host(profile) && lacks_fonts() {
            missing.push("fonts for CJK and emoji");
            sources.push(distribution.glyphs());
        }
        if lacks_browser {
            missing.push("Chromium");
            sources.push(distribution.chromium());
        }
        let novnc = novnc::find(novnc_dir);
        if !novnc.as_deref().is_some_and(novnc::is_recent) {
            missing.push("noVNC");
            sources.push(match (novnc, novnc_dir) {
                (Some(_), _) => Source::Advice(novnc::UPGRADE),
                (None, Some(_)) => {
                    Source::Advice("Point --novnc-dir at the folder that holds noVNC's core/rfb.js.")
                }
                (None, None) => distribution.novnc(),
            });
        }

        let (mut packages, mut advice) = (Vec::new(), Vec::new());
        for source in sources {
            match source {
                Source::Packages(names) => packages.push(names),
                Source::Advice(text) => advice.push(text),
            }
        }
        let steps = distribution.steps(&packages);
        let sudo = if Privilege::uses_sudo() { "sudo " } else { "" };
        let shown: Vec<_> = steps.iter().map(|step| format!("{sudo}{step}")).collect();
        Self { missing, command: (!steps.is_empty()).then(|| shown.join(" && ")), advice, steps }
    }
}

/// False if there is no way to tell.
fn lacks_fonts() -> bool {
    let lacks = |language| {
        Command::new("fc-list")
            .args(["--quiet", language])
            .status()
            .is_ok_and(|status| status.code() == Some(1))
    };
    [":lang=zh-cn", ":lang=und-zsye"].into_iter().any(lacks)
}
