//! A screen's folders in /tmp, where the length of a socket's path does not depend on the home's.

use std::path::PathBuf;

use crate::os::{self, file};

const PREFIX: &str = "/tmp/botscreen-bus-";

/// It holds the random part of their names.
#[derive(Debug, Clone)]
pub(super) struct RuntimeDir(String);

impl RuntimeDir {
    pub(super) fn fresh() -> Self {
        Self(hex::encode(os::random::<12>()))
    }

    /// `None` for the bus of a screen that Hermes has started.
    pub(super) fn of_bus(address: &str) -> Option<Self> {
        let name = address.strip_prefix("unix:path=")?.strip_prefix(PREFIX)?.trim_end_matches("/bus");
        hex::decode(name).ok().map(|_| Self(name.to_owned()))
    }

    /// The temporary folder of the desktop's programs.
    pub(super) fn desktop(&self) -> PathBuf {
        format!("{PREFIX}{}", self.0).into()
    }

    /// That of the browser and the window manager.
    pub(super) fn trusted(&self) -> PathBuf {
        format!("{PREFIX}{}-t", self.0).into()
    }

    /// An abstract socket would be open to any sandbox that shares our network and user, as Apptainer's do.
    pub(super) fn bus(&self) -> PathBuf {
        self.desktop().join("bus")
    }

    pub(super) fn bus_address(&self) -> String {
        format!("unix:path={}", self.bus().display())
    }

    /// The FIFO by which the dock's Browser icon reaches the guest.
    pub(super) fn browser_icon(&self) -> PathBuf {
        self.desktop().join("browser-icon")
    }

    /// The command behind that icon.
    pub(super) fn browser_icon_command(&self) -> String {
        format!("dd if=/dev/zero of={} bs=1 count=1 status=none", self.browser_icon().display())
    }

    pub(super) fn remove(&self) {
        for folder in [self.desktop(), self.trusted()] {
            std::fs::remove_dir_all(&folder).unwrap_or_else(|_| file::remove(&folder));
        }
    }
}
