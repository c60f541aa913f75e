//! The first settings of an Xfce desktop. Each file is written only if it is absent, so what a
//! person changes stays changed.

mod backdrop;
mod dock;
mod window_manager;

use std::os::unix::fs::FileTypeExt as _;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

pub(super) use self::backdrop::has_own_backdrop;
pub(super) use self::dock::{DockBrowser, panel_count};
use crate::os::{self, Step as _, file};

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

/// For programs that must not read the bot's own GTK settings, which can name a module.
pub(super) fn seed_theme(config_home: &Path) -> os::Result<()> {
    write_once(&config_home.join("gtk-3.0/settings.ini"), include_str!("seed/settings.ini"))
}

/// The bot can write there. A link in place of a folder would have us write wherever it leads, so it is refused. A FIFO in
/// place of a file would stall the desktop's start, so it is removed.
pub(super) fn check_folder(config_home: &Path) -> os::Result<()> {
    let seeded = ["xfce4", "gtk-3.0", ".local-share/applications", ".local-share/icons"]
        .map(|folder| config_home.join(folder));
    let is_on_the_way = |entry: &DirEntry| {
        seeded.iter().any(|folder| folder.starts_with(entry.path()) || entry.path().starts_with(folder))
    };
    for entry in WalkDir::new(config_home).min_depth(1).into_iter().filter_entry(is_on_the_way).flatten() {
        let (path, Ok(target)) = (entry.path(), entry.path().metadata()) else { continue };
        if target.file_type().is_fifo() {
            file::remove(path);
        } else if entry.path_is_symlink()
            && target.is_dir()
            && !path.canonicalize().is_ok_and(|real| real.starts_with(config_home))
        {
            let cause = "it is a link that leads out of the bot's folder; remove it";
            return Err(std::io::Error::other(cause)).step("use", path);
        }
    }
    Ok(())
}

fn write_once(path: &Path, content: &str) -> os::Result<()> {
    if path.exists() { Ok(()) } else { write(path, content) }
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> os::Result<()> {
    path.parent().map_or(Ok(()), file::create_private_dir)?;
    file::replace(path, content)
}
