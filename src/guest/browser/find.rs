//! Which Chromium a profile uses and where its data lives, by the rules that Hermes follows.

use std::path::{Path, PathBuf};

use crate::hermes::{Root, Variables};
use crate::os::{self, file};
use crate::state::ControlDir;

const EXECUTABLE: &str = "AGENT_BROWSER_EXECUTABLE_PATH";
pub(crate) const DATA: &str = "AGENT_BROWSER_PROFILE";
const MANAGED: &str = "PLAYWRIGHT_BROWSERS_PATH";

/// The variables that steer the search.
pub(crate) const VARIABLES: [&str; 3] = [EXECUTABLE, DATA, MANAGED];

const ON_PATH: [&str; 4] = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser"];

#[derive(Debug, Clone)]
pub(crate) struct Browser {
    pub(crate) executable: PathBuf,
    /// Chromium's user data folder, which holds the logins.
    pub(crate) data: PathBuf,
}

impl Browser {
    /// `None` if there is no Chromium that can show a window.
    pub(crate) fn find(home: &Path) -> Option<Self> {
        let variables = Variables::load(home).unwrap_or_default();
        let path = |name| path_in(&variables, name);
        let explicit = path(EXECUTABLE).and_then(|path| headed(&path));
        let system = || ON_PATH.iter().filter_map(|name| which::which(name).ok()).find(|path| !is_snap(path));
        let managed = || managed(path(MANAGED), home);
        // AppArmor then grants the namespaces of Chromium's sandbox only to packaged browsers.
        let executable = if apparmor_restricts_namespaces() {
            explicit.or_else(system).or_else(managed)
        } else {
            explicit.or_else(managed).or_else(system)
        }?;
        let data = path(DATA)
            .map_or_else(|| ControlDir::in_home(home).desktop().browser_profile(), |path| home.join(path));
        Some(Self { executable, data })
    }

    /// Says so if the user has named a program that [`Self::find`] passes over.
    pub(crate) fn passed_over(home: &Path) -> Option<String> {
        let named =
            path_in(&Variables::load(home).ok()?, EXECUTABLE).filter(|path| headed(path).is_none())?;
        Some(format!("{EXECUTABLE} is {}, which cannot be run or shows no window", named.display()))
    }

    /// What tells Hermes and agent-browser to use this browser.
    pub(crate) fn variables(&self) -> [(&'static str, &Path); 2] {
        [(EXECUTABLE, &self.executable), (DATA, &self.data)]
    }
}

fn path_in(variables: &Variables, name: &str) -> Option<PathBuf> {
    variables.get(name).filter(|value| !value.trim().is_empty()).map(|value| os::typed_path(&value))
}

/// The program's absolute path, unless it cannot be run or is a headless shell.
fn headed(path: &Path) -> Option<PathBuf> {
    let headless = path.file_name()?.to_string_lossy().contains("headless")
        || path.to_string_lossy().contains("headless_shell");
    which::which(path).ok().filter(|_| !headless)
}

/// The newest Chromium that Hermes or Playwright has downloaded.
fn managed(configured: Option<PathBuf>, home: &Path) -> Option<PathBuf> {
    let usual = std::env::home_dir().map(|home| home.join(".cache/ms-playwright"));
    let of_hermes = Root::of(home).ok().map(|root| root.path().join("tools"));
    let folders = configured.into_iter().chain(of_hermes).chain(["/opt/playwright".into()]).chain(usual);
    folders.filter_map(|folder| folder.read_dir().ok()).find_map(|builds| {
        let builds = builds.flatten().filter_map(|build| {
            let number: u32 = build.file_name().to_str()?.strip_prefix("chromium-")?.parse().ok()?;
            let mut programs =
                ["chrome-linux64/chrome", "chrome-linux-arm64/chrome", "chrome-linux/chrome"].iter();
            Some((number, programs.find_map(|program| headed(&build.path().join(program)))?))
        });
        builds.max().map(|(_, program)| program)
    })
}

/// Ubuntu's Chromium is a snap, or a script that runs one. A snap cannot open hidden folders in
/// the home, which is where the logins are kept.
fn is_snap(program: &Path) -> bool {
    program.starts_with("/snap") || file::peek(program).is_some_and(|script| script.contains("/snap/bin/"))
}

fn apparmor_restricts_namespaces() -> bool {
    let setting = file::peek(Path::new("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"));
    setting.as_deref() == Some("1") && !os::user::is_root()
}
