//! The files that a desktop's programs need. This type does not lead to the control files.

use std::path::PathBuf;

#[derive(Debug, Clone)]
pub(crate) struct DesktopDir(pub(super) PathBuf);

impl DesktopDir {
    pub(crate) fn xauthority(&self) -> PathBuf {
        self.0.join("Xauthority")
    }

    /// Xfce's settings.
    pub(crate) fn xdg(&self) -> PathBuf {
        self.0.join("xdg")
    }

    /// The home of the desktop's programs, when they are confined.
    pub(crate) fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub(crate) fn downloads(&self) -> PathBuf {
        self.0.join("Downloads")
    }

    pub(crate) fn browser_profile(&self) -> PathBuf {
        self.0.join("browser-profile")
    }
}
