//! The desktop's environment, and the `env` file that publishes it.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::DisplayNumber;
use crate::browser;
use crate::hermes::StateDir;
use crate::os::{self, file};

/// Names the state folder in the environment of every process of a screen.
pub(super) const MARKER: &str = "BOTSCREEN_SCREEN";

const INHERITED: [&str; 13] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "PATH",
    "TZ",
    "LANG",
    "LANGUAGE",
    "XDG_DATA_DIRS",
    "XDG_CONFIG_DIRS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "FONTCONFIG_PATH",
];
const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// With no `WAYLAND_DISPLAY`, toolkits still try the default Wayland socket unless told otherwise.
const ONLY_X11: [(&str, &str); 3] =
    [("XDG_SESSION_TYPE", "x11"), ("GDK_BACKEND", "x11"), ("QT_QPA_PLATFORM", "xcb")];

/// Variables that would lead a program to a person's own desktop.
pub(crate) const FOREIGN: [&str; 3] = ["WAYLAND_DISPLAY", "WAYLAND_SOCKET", "SESSION_MANAGER"];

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
    let passes = |name: &str, value: &OsString| {
        let has_password = || value.as_encoded_bytes().contains(&b'@');
        INHERITED.contains(&name)
            || browser::VARIABLES.contains(&name)
            || name.starts_with("LC_")
            || (PROXIES.contains(&name.to_lowercase().as_str()) && !has_password())
    };
    let named = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let mut kept: BTreeMap<_, _> =
        named.filter(|(name, value)| !value.is_empty() && passes(name, value)).collect();
    kept.entry("LANG".to_owned()).or_insert_with(|| "C.UTF-8".into());
    kept
}

/// The variables that bind a program to a screen.
#[derive(Debug, Clone)]
pub(crate) struct Published {
    pub(crate) display: DisplayNumber,
    variables: BTreeMap<String, String>,
}

impl Published {
    /// `state` must be absolute.
    pub(super) fn new(state: &StateDir, display: DisplayNumber, bus: &str) -> Self {
        let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
        let variables = [
            ("DISPLAY", display.to_string()),
            ("XAUTHORITY", text(state.xauthority())),
            ("DBUS_SESSION_BUS_ADDRESS", bus.to_owned()),
            ("XDG_CONFIG_HOME", text(state.xdg())),
            ("XDG_CACHE_HOME", text(state.xdg().join(".cache"))),
            ("XDG_DATA_HOME", text(state.xdg().join(".local-share"))),
        ];
        Self { display, variables: variables.map(|(name, value)| (name.to_owned(), value)).into() }
    }

    pub(super) fn load(state: &StateDir) -> Option<Self> {
        let text = file::peek(&state.env())?;
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let variables: BTreeMap<_, _> =
            pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect();
        Some(Self { display: DisplayNumber::parse(variables.get("DISPLAY")?)?, variables })
    }

    /// All that a program needs in order to open on this screen and no other.
    pub(crate) fn binding(&self) -> BTreeMap<String, String> {
        let fixed = ONLY_X11.map(|(name, value)| (name.to_owned(), value.to_owned()));
        self.variables.clone().into_iter().chain(fixed).collect()
    }

    pub(super) fn save(&self, state: &StateDir) -> os::Result<()> {
        let lines: Vec<_> = self.variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        file::replace(&state.env(), lines.concat())
    }
}
