//! The desktop's environment, and the `env` file that publishes it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::DisplayNumber;
use super::runtime_dir::RuntimeDir;
use crate::guest::browser::{self, Browser};
use crate::os::{self, file};
use crate::state::ControlDir;

/// Names the state folder in the environment of every process of a screen.
pub(crate) const MARKER: &str = "BOTSCREEN_SCREEN";

/// The same for the programs of `exec`, which end with the screen but outlive a crash of its desktop.
pub(super) const EXEC_MARKER: &str = "BOTSCREEN_EXEC";

const INHERITED: [&str; 14] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "PATH",
    "TZ",
    "LANG",
    "LANGUAGE",
    "BOTSCREEN_LOG",
    "XDG_DATA_DIRS",
    "XDG_CONFIG_DIRS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "FONTCONFIG_PATH",
];

/// With no `WAYLAND_DISPLAY`, toolkits still try the default Wayland socket unless told otherwise.
const ONLY_X11: [(&str, &str); 3] =
    [("XDG_SESSION_TYPE", "x11"), ("GDK_BACKEND", "x11"), ("QT_QPA_PLATFORM", "xcb")];

/// Variables that would lead a program to a person's own desktop.
pub(crate) const FOREIGN: [&str; 3] = ["WAYLAND_DISPLAY", "WAYLAND_SOCKET", "SESSION_MANAGER"];

/// The variables that may come out of a sandbox.
const REPORTED: [&str; 7] = [
    "DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    browser::DATA,
];

pub(super) const FIXED: [(&str, &str); 6] = [
    ("XDG_CURRENT_DESKTOP", "XFCE"),
    ("NO_AT_BRIDGE", "1"),
    ("GTK_A11Y", "none"),
    // These three keep Mesa, GVfs and dconf from being loaded, which halves the memory.
    ("GDK_GL", "disable"),
    ("GIO_USE_VFS", "local"),
    ("GSETTINGS_BACKEND", "memory"),
];

/// What the desktop gets of our own environment. The dock has a terminal and no rule can spot
/// every secret, so this lists what may pass.
pub(super) fn inherited() -> BTreeMap<String, OsString> {
    let passes = |name: &str| {
        INHERITED.contains(&name) || browser::VARIABLES.contains(&name) || name.starts_with("LC_")
    };
    let named = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let mut kept: BTreeMap<_, _> = named.filter(|(name, value)| !value.is_empty() && passes(name)).collect();
    kept.entry("LANG".to_owned()).or_insert_with(|| "C.UTF-8".into());
    kept
}

/// The variables that bind a program to a screen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Published {
    pub(crate) display: DisplayNumber,
    variables: BTreeMap<String, String>,
}

impl Published {
    /// `state` must be absolute.
    pub(super) fn new(
        state: &ControlDir,
        display: DisplayNumber,
        bus: &str,
        browser_data: Option<&Path>,
    ) -> Self {
        let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
        let variables = [
            ("DISPLAY", display.to_string()),
            ("XAUTHORITY", text(state.desktop().xauthority())),
            ("DBUS_SESSION_BUS_ADDRESS", bus.to_owned()),
            ("XDG_CONFIG_HOME", text(state.desktop().xdg())),
            ("XDG_CACHE_HOME", text(state.desktop().xdg().join(".cache"))),
            ("XDG_DATA_HOME", text(state.desktop().xdg().join(".local-share"))),
        ];
        let browser = browser_data.map(|data| (browser::DATA, text(data.to_owned())));
        let variables = variables.into_iter().chain(browser).map(|(name, value)| (name.to_owned(), value));
        Self { display, variables: variables.collect() }
    }

    /// What a sandbox says that it has published. Hermes gives each variable in `env` to the programs
    /// that it runs, so only those that a screen needs are kept.
    pub(crate) fn reported(mut variables: BTreeMap<String, String>) -> Option<Self> {
        variables.retain(|name, value| {
            REPORTED.contains(&name.as_str())
                && value.len() <= 1024
                && !value.contains(|c: char| c.is_whitespace() && c != ' ' || c.is_control())
        });
        Some(Self { display: DisplayNumber::parse(variables.get("DISPLAY")?)?, variables })
    }

    pub(super) fn load(state: &ControlDir) -> Option<Self> {
        let text = file::peek(&state.env())?;
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let variables: BTreeMap<_, _> =
            pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect();
        Some(Self { display: DisplayNumber::parse(variables.get("DISPLAY")?)?, variables })
    }

    pub(super) fn leads_to(&self, state: &ControlDir) -> bool {
        let folder = self.variables.get("XAUTHORITY").and_then(|file| Path::new(file).parent());
        folder.and_then(|folder| state.is_at(folder)) == Some(true)
    }

    /// All that a program needs in order to open on this screen and no other.
    pub(crate) fn binding(&self) -> BTreeMap<String, String> {
        let fixed = ONLY_X11.map(|(name, value)| (name.to_owned(), value.to_owned()));
        self.variables.clone().into_iter().chain(fixed).collect()
    }

    /// The same, and what leads a program to the browser of the screen in this folder.
    pub(crate) fn binding_with_browser(&self, state: &ControlDir) -> BTreeMap<String, String> {
        let browser = Browser::find(&state.home());
        let paths = browser.iter().flat_map(Browser::variables);
        paths
            .map(|(name, path)| (name.to_owned(), path.display().to_string()))
            .chain(self.binding())
            .collect()
    }

    pub(super) fn runtime_dir(&self) -> Option<RuntimeDir> {
        RuntimeDir::of_bus(self.variables.get("DBUS_SESSION_BUS_ADDRESS")?)
    }

    pub(crate) fn save(&self, state: &ControlDir) -> os::Result<()> {
        let lines: Vec<_> = self.variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        file::replace(&state.env(), lines.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sandbox_cannot_put_variables_of_its_own_on_the_host() {
        let said = [
            ("DISPLAY", ":20"),
            ("LD_PRELOAD", "/tmp/x.so"),
            ("XAUTHORITY", "/tmp/x\nPATH=/tmp"),
            ("XDG_DATA_HOME", "/tmp/x\u{2028}PATH=/tmp"),
        ];
        let kept = Published::reported(said.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        assert_eq!(kept.unwrap().variables.into_keys().collect::<Vec<_>>(), ["DISPLAY"]);
    }
}
