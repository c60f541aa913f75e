//! The folders of a confined screen, and which side gets which.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt as _, symlink};
use std::path::{Path, PathBuf};

use super::Confinement;
use super::policy::{Policy, Side};
use crate::guest::runtime_dir::RuntimeDir;
use crate::guest::{DisplayNumber, xfce};
use crate::os::{self, Step as _, file};
use crate::state::ControlDir;

const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/sys",
    "/nix/store",
    "/run/systemd/resolve",
    // Where logind runs, D-Bus turns away a user whom it cannot look up there.
    "/run/systemd/users",
    "/var/cache/fontconfig",
    "/var/lib/dbus",
];

/// They name files that programs need, and that may lie anywhere.
const PATH_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "FONTCONFIG_PATH", "XDG_DATA_DIRS", "XDG_CONFIG_DIRS"];

/// Chromium runs these for a link or a download. What they started would have the real X server.
const OPENERS: [&str; 2] = ["xdg-open", "xdg-email"];

pub(in crate::guest) struct Policies {
    pub(in crate::guest) desktop: Policy,
    pub(in crate::guest) window_manager: Policy,
    /// It still lacks the browser's own program and profile.
    pub(in crate::guest) browser: Policy,
}

impl Policies {
    /// Makes the folders too. `state` must be absolute.
    pub(in crate::guest) fn prepare(
        confinement: &Confinement,
        state: &ControlDir,
        display: DisplayNumber,
        runtime: &RuntimeDir,
    ) -> os::Result<Self> {
        let (files, trusted_home) = (state.desktop(), state.trusted_home());
        let users =
            |name: &str| std::env::home_dir().map(|home| home.join(name)).filter(|path| path.exists());
        // Each folder that is granted has a parent that the bot cannot write to, so it cannot be swapped for a link.
        for folder in [
            files.home(),
            files.downloads(),
            trusted_home.join("bin"),
            trusted_home.join(".config/xfce4/xfwm4"),
        ] {
            file::create_private_dir(&folder)?;
        }
        for home in [files.home(), trusted_home.clone()] {
            symlink("../Downloads", home.join("Downloads")).ok();
            users(".fonts").map(|fonts| symlink(fonts, home.join(".fonts")));
        }
        let certificates = copy_certificates(&trusted_home)?;
        for opener in OPENERS {
            symlink("/bin/false", trusted_home.join("bin").join(opener)).ok();
        }

        xfce::seed_theme(&trusted_home.join(".config"))?;

        let common = confinement.common(users(".fonts"));
        let variables = |pairs: &[(&str, &Path)]| {
            pairs.iter().map(|(name, path)| ((*name).to_owned(), PathBuf::from(path))).collect()
        };
        let desktop = Policy {
            sockets: vec![display.socket()],
            home: files.home(),
            temporary: runtime.desktop(),
            ..common.clone()
        };

        // Their home is read-only, so that the bot cannot put a library where they would load it.
        let (settings, temporary) = (trusted_home.join(".config"), runtime.trusted());
        let path = std::env::join_paths([
            trusted_home.join("bin"),
            "/usr/local/bin".into(),
            "/usr/bin".into(),
            "/bin".into(),
        ]);
        let trusted = Policy {
            sockets: vec![display.behind_gate().socket()],
            home: trusted_home.clone(),
            temporary: temporary.clone(),
            variables: variables(&[("XDG_CONFIG_HOME", &settings), ("XDG_CACHE_HOME", &temporary)]),
            ..common
        }
        .with([trusted_home, state.server_xauthority()], []);
        let mut window_manager =
            Policy { side: Side::WindowManager, ..trusted.clone() }.with([files.xdg()], []);
        window_manager.sockets.push(runtime.bus());
        let mut browser = Policy { side: Side::Browser, ..trusted };
        browser.variables.extend::<BTreeMap<_, _>>(variables(&[
            ("XDG_DATA_HOME", &settings),
            ("CHROME_CONFIG_HOME", &temporary),
            ("DBUS_SESSION_BUS_ADDRESS", "disabled:".as_ref()),
            ("PATH", path.unwrap_or_default().as_ref()),
        ]));

        let shared = |is_writable| {
            confinement
                .shares
                .iter()
                .filter(move |share| share.is_writable == is_writable)
                .map(|share| share.path.clone())
        };
        Ok(Self {
            desktop: desktop.with(
                shared(false).chain([files.xauthority()]),
                shared(true).chain([files.home(), files.downloads(), files.xdg()]),
            ),
            window_manager,
            browser: browser.with(
                shared(false).chain([files.home()]),
                shared(true).chain([files.downloads()]).chain(certificates),
            ),
        })
    }
}

impl Confinement {
    fn common(&self, fonts: Option<PathBuf>) -> Policy {
        let named = PATH_VARIABLES
            .into_iter()
            .filter_map(os::variable)
            .flat_map(|paths| std::env::split_paths(&paths).collect::<Vec<_>>());
        let hidden =
            self.hidden.iter().filter_map(|path| path.canonicalize().ok()).chain(private_files("/etc"));
        let policy = Policy {
            method: self.method,
            side: Side::Desktop,
            readable: SYSTEM.map(PathBuf::from).into(),
            writable: Vec::new(),
            hidden: hidden
                .chain(["/etc/botscreen".into()])
                .filter(|path| path.exists() && path.parent().is_some())
                .collect(),
            sockets: Vec::new(),
            home: PathBuf::new(),
            temporary: PathBuf::new(),
            variables: BTreeMap::new(),
        };
        let elsewhere: Vec<_> = named
            .chain(fonts)
            .chain(["/etc/resolv.conf".into()])
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| !policy.may_read(path))
            .collect();
        policy.with(elsewhere, [])
    }
}

/// NSS opens its databases only if it may write to them, and the bot must not add to the user's own. So the browser gets
/// copies, in a folder where it can put no list of modules. Gives their paths.
fn copy_certificates(home: &Path) -> os::Result<Vec<PathBuf>> {
    let (folder, own) = (home.join(".pki/nssdb"), std::env::home_dir().unwrap_or_default());
    let sources = [".pki/nssdb", ".local/share/pki/nssdb"].map(|source| own.join(source));
    let Some(source) = sources.iter().find(|source| source.join("cert9.db").exists()) else {
        return Ok(Vec::new());
    };
    file::create_private_dir(&folder)?;
    let copy = |name| {
        std::fs::copy(source.join(name), folder.join(name))
            .step("copy", source.join(name))
            .map(|_| folder.join(name))
    };
    ["cert9.db", "key4.db"].into_iter().map(copy).collect()
}

/// What not every user may read. Root could, even with no capabilities, since it is the owner.
fn private_files(folder: &str) -> Vec<PathBuf> {
    let (mut walk, mut private) = (walkdir::WalkDir::new(folder).into_iter(), Vec::new());
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        if entry.path().symlink_metadata().is_ok_and(|file| file.mode() & 0o004 == 0) {
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            private.push(entry.into_path());
        }
    }
    private
}
