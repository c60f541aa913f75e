//! The top bar and the dock, in the files and under the names that Hermes uses for them.

use std::path::{Path, PathBuf};

use super::{CHANNELS, write};
use crate::os::{self, file};

const FIRST_ID: u32 = 21;
const BROWSER: &str = "Browser";

/// Holds the id of the Browser's launcher.
const BROWSER_MARKER: &str = "xfce4/panel/.hermes-browser-launcher";

struct Launcher {
    name: &'static str,
    icon: &'static str,
    /// Plain words, which need none of the quoting of an `Exec` key.
    command: String,
}

#[derive(Clone, Copy)]
pub(in crate::guest) struct DockBrowser<'a> {
    pub(in crate::guest) command: &'a str,
    pub(in crate::guest) is_installed: bool,
}

pub(super) fn seed(
    config_home: &Path,
    DockBrowser { command, is_installed }: DockBrowser<'_>,
) -> os::Result<()> {
    let browser = Launcher { name: BROWSER, icon: "org.xfce.webbrowser", command: command.to_owned() };
    let channel = channel_path(config_home);
    if channel.exists() {
        // The Browser's command holds for one start only. Hermes's launcher renews it too.
        let id = file::peek(&config_home.join(BROWSER_MARKER)).and_then(|id| id.parse().ok());
        let path = id.map(|id| entry_path(config_home, id)).filter(|path| path.exists());
        return path.map_or(Ok(()), |path| write(&path, browser.entry()));
    }

    let installed = |name, icon, command: &str| {
        which::which(command.split(' ').next()?).ok().map(|_| Launcher {
            name,
            icon,
            command: command.to_owned(),
        })
    };
    let launchers = [
        // Otherwise a terminal that is open already would make the window, and during a hold that one sleeps.
        installed("Terminal", "org.xfce.terminal", "xfce4-terminal --disable-server"),
        is_installed.then_some(browser),
        installed("Files", "org.xfce.thunar", "thunar"),
        installed("Text Editor", "org.xfce.mousepad", "mousepad"),
    ];
    let (mut ids, mut plugins) = (String::new(), String::new());
    for (id, launcher) in (FIRST_ID..).zip(launchers.iter().flatten()) {
        write(&entry_path(config_home, id), launcher.entry())?;
        if launcher.name == BROWSER {
            write(&config_home.join(BROWSER_MARKER), id.to_string())?;
        }
        ids += &include_str!("seed/dock-id.xml").replace("@ID@", &id.to_string());
        plugins += &include_str!("seed/dock-plugin.xml").replace("@ID@", &id.to_string());
    }
    // Written last, since its presence says that the dock is whole.
    write(
        &channel,
        include_str!("seed/xfce4-panel.xml").replace("@IDS@\n", &ids).replace("@PLUGINS@\n", &plugins),
    )
}

/// How many panels are set up. A person may have added or removed some.
pub(in crate::guest) fn panel_count(config_home: &Path) -> usize {
    file::peek(&channel_path(config_home)).unwrap_or_default().matches("<property name=\"panel-").count()
}

fn channel_path(config_home: &Path) -> PathBuf {
    config_home.join(CHANNELS).join("xfce4-panel.xml")
}

fn entry_path(config_home: &Path, id: u32) -> PathBuf {
    config_home.join(format!("xfce4/panel/launcher-{id}/hermes.desktop"))
}

impl Launcher {
    fn entry(&self) -> String {
        format!(
            include_str!("seed/launcher.desktop"),
            name = self.name,
            icon = self.icon,
            command = self.command
        )
    }
}
