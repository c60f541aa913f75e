//! The files that a desktop's programs need. Their names are Hermes's. This type does not lead to the control files.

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

    pub(crate) fn browser_profile(&self) -> PathBuf {
        self.0.join("browser-profile")
    }
}
