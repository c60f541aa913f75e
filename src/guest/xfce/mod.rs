//! The first settings of an Xfce desktop. Each file is written only if it is absent, so what a
//! person changes stays changed.

mod dock;
mod window_manager;

use std::path::Path;

pub(super) use self::dock::{DockBrowser, panel_count};
use crate::os::{self, file};

const CHANNELS: &str = "xfce4/xfconf/xfce-perchannel-xml";

/// Menu entries that would open another browser profile, where a login is of no use to the bot.
const OTHER_BROWSERS: [&str; 4] = ["xfce4-web-browser", "chromium", "chromium-browser", "google-chrome"];

macro_rules! seeds {
    ($($folder:expr, $name:literal;)*) => {
        [$(($folder, $name, include_str!(concat!("seed/", $name)))),*]
    };
}

/// Call it before xfconfd starts, which caches the channels and overwrites them.
pub(super) fn seed(config_home: &Path, browser: DockBrowser<'_>) -> os::Result<()> {
    for (folder, name, content) in seeds! {
        CHANNELS, "xfce4-keyboard-shortcuts.xml";
        CHANNELS, "xsettings.xml";
        CHANNELS, "xfce4-desktop.xml";
        CHANNELS, "xfce4-screensaver.xml";
        "gtk-3.0", "settings.ini";
        "gtk-3.0", "gtk.css";
    } {
        write_once(&config_home.join(folder).join(name), content)?;
    }
    for entry in OTHER_BROWSERS {
        let path = config_home.join(format!(".local-share/applications/{entry}.desktop"));
        write_once(&path, include_str!("seed/hidden.desktop"))?;
    }
    window_manager::seed(config_home)?;
    dock::seed(config_home, browser)
}

fn write_once(path: &Path, content: &str) -> os::Result<()> {
    if path.exists() { Ok(()) } else { write(path, content) }
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> os::Result<()> {
    path.parent().map_or(Ok(()), file::create_private_dir)?;
    file::replace(path, content)
}
