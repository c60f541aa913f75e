//! The programs that make up a desktop, and how each is run.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use super::confine::{Policies, Policy};
use super::runtime_dir::RuntimeDir;
use super::{DisplayNumber, browser, display, xfce};
use crate::hermes::Geometry;
use crate::os::file::MAX_SOCKET_PATH;
use crate::os::sys::{self, Spawn};
use crate::rfb::MAX_CLIPBOARD;
use crate::state::ControlDir;

/// Added to the OOM score of everything on the desktop, so that the kernel takes Xvnc and the
/// keeper last. Chromium raises its tabs further, to 300 and up.
pub(super) const OOM_BIAS: i32 = 100;

/// The variable that carries the browser's options to the guest.
pub(super) const GUEST_ORDERS: &str = "BOTSCREEN_BROWSER";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    XServer,
    Bus,
    Settings,
    WindowManager,
    Desktop,
    Panel,
    /// It announces that the desktop is usable. The keeper itself never talks to X, so a hung X server cannot hang it.
    Guest,
}

impl Part {
    /// Xfce without xfce4-session, which wants logind and brings screen lockers and polkit dialogs.
    pub(super) const XFCE: [Self; 4] = [Self::Settings, Self::WindowManager, Self::Desktop, Self::Panel];

    /// Without xfdesktop a start takes a third less time, so it runs only to show a person's own backdrop or icons.
    pub(super) fn is_wanted(self, setting: &Setting) -> bool {
        self != Self::Desktop || xfce::has_own_backdrop(&setting.state.desktop().xdg())
    }

    /// Says whether it gets the real X server, and not the gate. The guest passes that on to the browser.
    pub(super) fn is_trusted(self) -> bool {
        matches!(self, Self::WindowManager | Self::Guest)
    }

    fn program(self) -> &'static str {
        match self {
            Self::XServer => "Xvnc",
            Self::Bus => "dbus-daemon",
            Self::Settings => "xfsettingsd",
            Self::WindowManager => "xfwm4",
            Self::Desktop => "xfdesktop",
            Self::Panel => "xfce4-panel",
            Self::Guest => "the guest",
        }
    }

    pub(super) fn policy(self, setting: &Setting) -> Option<&Policy> {
        let policies = setting.policies.as_ref()?;
        match self {
            Self::XServer | Self::Guest => None,
            Self::WindowManager => Some(&policies.window_manager),
            Self::Bus | Self::Settings | Self::Desktop | Self::Panel => Some(&policies.desktop),
        }
    }

    pub(super) fn command(self, setting: &Setting) -> Command {
        let policy = self.policy(setting);
        let mut command = Policy::command(policy, self.program());
        match self {
            Self::XServer => xvnc_arguments(&mut command, setting).announce_with_sigusr1(),
            Self::Bus => command.args([
                "--session",
                "--nofork",
                "--nopidfile",
                "--print-address",
                "--address",
                &setting.runtime.bus_address(),
            ]),
            Self::Settings => command.arg("--sm-client-disable"),
            Self::WindowManager => command.args(["--sm-client-disable", "--compositor=off", "--replace"]),
            Self::Desktop | Self::Panel => command.args(["--sm-client-disable", "--disable-wm-check"]),
            Self::Guest => {
                command = sys::ourselves("guest");
                // Otherwise glibc keeps the memory of each capture of the screen.
                command.env("MALLOC_MMAP_THRESHOLD_", (1 << 20).to_string());
                command.env(GUEST_ORDERS, serde_json::to_string(&setting.browser).unwrap_or_default())
            }
        };
        if Self::XFCE.contains(&self) && policy.is_none() {
            // What the person opens from the dock or the menu starts in their home.
            command.current_dir(std::env::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()));
        }
        command
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.program())
    }
}

/// The programs that a desktop needs.
pub(crate) fn programs() -> impl Iterator<Item = &'static str> {
    [Part::XServer, Part::Bus].into_iter().chain(Part::XFCE).map(Part::program)
}

/// Those of them that are not on `PATH`.
pub(crate) fn missing_programs() -> Vec<&'static str> {
    programs().filter(|program| which::which(program).is_err()).collect()
}

/// What the parts of one desktop have in common.
pub(super) struct Setting {
    /// Absolute.
    pub(super) state: ControlDir,
    pub(super) profile: String,
    pub(super) geometry: Geometry,
    pub(super) timezone: Option<String>,
    pub(super) browser: browser::Options,
    /// Unset if the screen is not confined.
    pub(super) policies: Option<Policies>,
    pub(super) display: DisplayNumber,
    pub(super) runtime: RuntimeDir,
    pub(super) hides_folder: bool,
}

fn xvnc_arguments<'a>(command: &'a mut Command, setting: &Setting) -> &'a mut Command {
    let here = ControlDir::here();
    // Hermes knows a screen's X server by its socket's absolute path. Where that is too long to bind or has to be
    // hidden, Xvnc gets the path relative to its working directory.
    let socket: PathBuf = Some(setting.state.rfb_socket())
        .filter(|path| path.as_os_str().len() <= MAX_SOCKET_PATH && !setting.hides_folder)
        .unwrap_or_else(|| here.rfb_socket());
    command
        .arg(setting.display.behind_gate().to_string())
        .args(["-geometry", &setting.geometry.to_string(), "-depth", "24", "-dpi", "96"])
        .args(["-desktop", &format!("hermes:{}", setting.profile)])
        // No TCP. The socket's mode is the authentication for RFB, and the cookie for X.
        .args(["-rfbport", "-1", "-nolisten", "tcp", "-SecurityTypes", "None", "-rfbunixmode", "0600"])
        .arg("-rfbunixpath")
        .arg(socket)
        .arg("-auth")
        .arg(here.server_xauthority())
        // It fails if any of its sockets is another's.
        .arg("-nopn")
        // Composite keeps copies of other windows' pixels. X-Resource would name the gate as every window's owner.
        .args(["Composite", "SECURITY", "X-Resource"].into_iter().flat_map(|name| ["-extension", name]))
        .args(["-AlwaysShared", "-AcceptSetDesktopSize"])
        // Xvnc waits half a frame before it sends a change, such as a key's echo. The relay sets the pace of a video.
        .args(["-FrameRate", "250"])
        // A few handshakes left half done would otherwise lock every viewer out.
        .arg("-UseBlacklist=0")
        // Xvnc would send the clipboard to every viewer. The guest reads it for the holder alone.
        .args(["-SendCutText=0", "-SendPrimary=0", "-MaxCutText", &MAX_CLIPBOARD.to_string()])
        // Never blank, and never reset when the last client leaves.
        .args(["-s", "0", "-noreset"])
        // GLX loads Mesa, which is most of what a plain Xvnc takes.
        .args([if setting.browser.webgl { "+extension" } else { "-extension" }, "GLX"])
        // The `Input` log would name each typed character that is not on the US keyboard.
        .args(["-Log", "*:stderr:0,Input::0"])
        // Otherwise glibc keeps the memory of a full-screen pixmap that has been freed.
        .env("MALLOC_MMAP_THRESHOLD_", (1 << 22).to_string());
    if !display::socket_folder_is_writable() {
        // Clients still connect, through the abstract socket.
        command.args(["-nolisten", "unix"]);
    }
    command
}
