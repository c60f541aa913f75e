//! What each distribution calls our packages, and what to do where it has none that works.

use std::path::Path;
use std::time::Duration;

use crate::os::file;

const APT_DESKTOP: &str = "tigervnc-standalone-server xfce4-panel xfwm4 xfdesktop4 xfce4-settings xfce4-terminal \
    dbus-x11 x11-xserver-utils x11-utils x11-xkb-utils xauth fonts-dejavu-core bubblewrap";
const DNF_DESKTOP: &str = "/usr/bin/Xvnc xfce4-panel xfwm4 xfdesktop xfce4-settings xfce4-terminal \
    dbus-daemon xsetroot xset xdpyinfo xprop xorg-x11-xauth setxkbmap dejavu-sans-fonts bubblewrap";
const PACMAN_DESKTOP: &str = "tigervnc xfce4-panel xfwm4 xfdesktop xfce4-settings xfce4-terminal dbus \
    xorg-xsetroot xorg-xset xorg-xdpyinfo xorg-xprop xorg-xauth xorg-setxkbmap ttf-dejavu bubblewrap";

/// An index this old is likely to name files that the mirrors no longer have.
const STALE_INDEX: Duration = Duration::from_hours(7 * 24);

pub(super) enum Source {
    /// Names, separated by spaces.
    Packages(&'static str),
    Advice(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Distribution {
    Debian,
    Ubuntu,
    Fedora,
    /// Red Hat Enterprise Linux and its rebuilds.
    Enterprise,
    Arch,
    Other,
}

impl Distribution {
    pub(super) fn detect() -> Self {
        let release = file::peek(Path::new("/etc/os-release")).unwrap_or_default();
        let is_like = |name| {
            let mut families =
                release.lines().filter(|line| line.starts_with("ID=") || line.starts_with("ID_LIKE="));
            families.any(|line| line.contains(name))
        };
        match ["apt-get", "dnf", "pacman"].into_iter().find(|program| which::which(program).is_ok()) {
            Some("apt-get") if is_like("ubuntu") => Self::Ubuntu,
            Some("apt-get") => Self::Debian,
            Some("dnf") if is_like("rhel") => Self::Enterprise,
            Some("dnf") => Self::Fedora,
            Some(_) => Self::Arch,
            None => Self::Other,
        }
    }

    pub(super) fn desktop(self) -> Vec<Source> {
        match self {
            Self::Debian | Self::Ubuntu => vec![Source::Packages(APT_DESKTOP)],
            Self::Fedora => vec![Source::Packages(DNF_DESKTOP)],
            Self::Enterprise => vec![
                Source::Packages(DNF_DESKTOP),
                Source::Advice(
                    "Xfce, Chromium and noVNC come from EPEL here. Enable it first: dnf install -y epel-release",
                ),
            ],
            Self::Arch => vec![Source::Packages(PACMAN_DESKTOP)],
            Self::Other => vec![Source::Advice(
                "There is no apt-get, dnf or pacman here. Install TigerVNC's server, D-Bus, and Xfce's panel, \
                 window manager, desktop, settings and terminal with this system's package manager.",
            )],
        }
    }

    /// Fonts for Chinese, Japanese, Korean and emoji, and GTK's loader for icons in SVG.
    pub(super) fn glyphs(self) -> Source {
        match self {
            Self::Debian | Self::Ubuntu => {
                Source::Packages("fonts-noto-cjk fonts-noto-color-emoji librsvg2-common")
            }
            Self::Enterprise => {
                Source::Packages("google-noto-sans-cjk*fonts google-noto*emoji*fonts librsvg2")
            }
            Self::Fedora => {
                Source::Packages("google-noto-sans-cjk-fonts google-noto-color-emoji-fonts librsvg2")
            }
            Self::Arch => Source::Packages("noto-fonts-cjk noto-fonts-emoji librsvg"),
            Self::Other => Source::Advice("Install the Noto fonts for CJK and emoji, and librsvg."),
        }
    }

    pub(super) fn chromium(self) -> Source {
        match self {
            Self::Debian | Self::Fedora | Self::Enterprise | Self::Arch => Source::Packages("chromium"),
            Self::Ubuntu => Source::Advice(
                "Ubuntu's Chromium is a snap, which cannot open the bot's browser profile. Install Google Chrome's \
                 .deb from https://www.google.com/chrome/, or run: pipx run playwright install --with-deps chromium",
            ),
            Self::Other => Source::Advice("Install Chromium, or set AGENT_BROWSER_EXECUTABLE_PATH to one."),
        }
    }

    pub(super) fn novnc(self) -> Source {
        match self {
            Self::Debian | Self::Ubuntu | Self::Fedora | Self::Enterprise => Source::Packages("novnc"),
            Self::Arch => Source::Advice(
                "Arch has noVNC only in the AUR. Install the AUR package novnc, or run: \
                 sudo git clone --depth 1 --branch v1.6.0 https://github.com/novnc/noVNC /opt/novnc",
            ),
            Self::Other => Source::Advice(
                "Install noVNC 1.3 or later, or run: \
                 sudo git clone --depth 1 --branch v1.6.0 https://github.com/novnc/noVNC /opt/novnc",
            ),
        }
    }

    /// The command lines that install these packages, after refreshing the index where that is needed.
    pub(super) fn steps(self, packages: &[&str]) -> Vec<String> {
        let (refresh, install) = match self {
            _ if packages.is_empty() => return Vec::new(),
            Self::Debian | Self::Ubuntu => {
                let lists = Path::new("/var/lib/apt/lists");
                let age = lists
                    .metadata()
                    .and_then(|lists| lists.modified())
                    .ok()
                    .and_then(|time| time.elapsed().ok());
                let usable = has_file(lists, "_Packages") && age.is_none_or(|age| age < STALE_INDEX);
                ((!usable).then_some("apt-get update"), "apt-get install -y --no-install-recommends")
            }
            // dnf refreshes its index by itself.
            Self::Fedora | Self::Enterprise => (None, "dnf install -y"),
            // Refreshing an index that exists would make this a partial upgrade, which Arch does not support.
            Self::Arch => (
                (!has_file(Path::new("/var/lib/pacman/sync"), ".db")).then_some("pacman -Sy --noconfirm"),
                "pacman -S --needed --noconfirm",
            ),
            Self::Other => return Vec::new(),
        };
        refresh.map(str::to_owned).into_iter().chain([format!("{install} {}", packages.join(" "))]).collect()
    }
}

fn has_file(folder: &Path, name_part: &str) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().contains(name_part))
}
