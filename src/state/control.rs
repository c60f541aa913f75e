//! The control files of one screen, in `<home>/bot-desktop/`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::DesktopDir;
use crate::hermes::Profile;
use crate::os::{self, Step, file};

#[derive(Debug, Clone)]
pub(crate) struct ControlDir(PathBuf);

macro_rules! files {
    ($($method:ident: $name:literal,)*) => {
        $(pub(crate) fn $method(&self) -> PathBuf {
            self.0.join($name)
        })*
    };
}

impl ControlDir {
    // Hermes reads and writes these too, so their names, formats and locks are Hermes's.
    files! {
        launcher_pid: "launcher.pid",
        env: "env",
        rfb_socket: "rfb.sock",
        display: "display",
        activity: "activity",
        start_lock: "start.lock",
        lease: "lease.json",
        lease_lock: "lease.lock",
        log: "launcher.log",
        sandbox_marker: "sandbox.json",
    }

    // These are ours alone.
    files! {
        keeper_lock: "keeper.lock",
        keeper_record: "keeper.json",
        keeper_socket: "keeper.sock",
        checks_socket: "checks.sock",
        proxy_record: "proxy.json",
        lease_spare: "lease.spare",
        epoch_record: "epoch.json",
        history: "history.jsonl",
        counters_record: "tally.json",
        devtools_record: "devtools.json",
        help_record: "help.json",
        help_mirror: "help.open",
        timeline: "timeline",
        links_record: "links.json",
        storage_record: "storage.json",
        tenant: "tenant",
        losses_record: "losses.json",
        agent_record: "agent.json",
        agent_tokens: "agent-tokens.json",
        connect_record: "connect.json",
        guest_socket: "guest.sock",
        guest_record: "guest.json",
        server_xauthority: "Xauthority.server",
        broker_socket: "broker.sock",
        trusted_home: "browser-home",
        exec_lock: "exec.lock",
        tether_lock: "tether.lock",
        tether_socket: "tether.sock",
        place_record: "place.json",
        container_record: "container.json",
        apptainer_files: "apptainer",
    }

    pub(crate) fn of(profile: &Profile) -> Self {
        Self::in_home(profile.home())
    }

    pub(crate) fn desktop(&self) -> DesktopDir {
        DesktopDir(self.0.clone())
    }

    pub(crate) fn in_home(home: &Path) -> Self {
        Self(home.join("bot-desktop"))
    }

    /// A folder that is in no home, as in a sandbox.
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// The working directory. A keeper, its guest and a tether reach their folder this way, and so keep it
    /// when the profile is renamed.
    pub(crate) fn here() -> Self {
        Self(PathBuf::from("."))
    }

    /// The folder that another process works in, as a keeper does in its own.
    pub(crate) fn of_process(pid: i32) -> Self {
        Self(format!("/proc/{pid}/cwd").into())
    }

    /// The same folder by its present absolute path.
    pub(crate) fn resolved(&self) -> os::Result<Self> {
        self.0.canonicalize().map(Self).step("find", &self.0)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.0.parent().filter(|home| home.is_absolute()).map_or_else(|| self.0.join(".."), Path::to_owned)
    }

    /// Makes the folder if need be, and closes it to other users: whoever reaches the RFB socket
    /// controls the screen.
    pub(crate) fn create(&self) -> os::Result<()> {
        let home = self.home();
        if home.parent().is_some_and(|parent| parent.ends_with("profiles")) && !home.exists() {
            // A client that is still running must not bring the bot back.
            return Err(std::io::Error::other("this bot has been renamed or deleted")).step("use", home);
        }
        file::create_private_dir(&self.0)?;
        if fs::metadata(&self.0).is_ok_and(|folder| folder.mode() & 0o777 == 0o700) {
            return Ok(());
        }
        fs::set_permissions(&self.0, Permissions::from_mode(0o700)).step("restrict", &self.0)
    }

    /// Tells this folder from every other on the machine. A rename keeps it and a copy does not.
    pub(crate) fn identity(&self) -> Option<String> {
        let folder = fs::metadata(&self.0).ok()?;
        Some(format!("{}:{}", folder.dev(), folder.ino()))
    }

    /// Says whether `path` leads to this folder, or `None` if that cannot be told.
    pub(crate) fn is_at(&self, path: &Path) -> Option<bool> {
        Some(self.identity()? == Self(path.to_owned()).identity()?)
    }

    /// Notes that the screen is in use, which puts off the idle stop, ours and Hermes's.
    pub(crate) fn touch_activity(&self) {
        let touched =
            file::private().open(self.activity()).and_then(|file| file.set_modified(SystemTime::now()));
        if let Err(error) = touched.step("touch", self.activity()) {
            tracing::warn!("{error}");
        }
    }
}
