//! What is said about the health of a screen. All of it goes in datagrams, so nobody ever waits for a part that hangs.
//!
//! While someone needs the screen, the keeper sends the guest a [`Check`] each second, and gets a [`Report`] back.

use std::fmt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Owner;
use crate::os::process::Signal;
use crate::os::{self, Step as _, file};
use crate::state::ControlDir;
use crate::state::history::{Entry, Event};

/// What can hang. Each needs those before it in order to answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Component {
    Guest,
    Xvnc,
    WindowManager,
    Chromium,
    Tab,
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Guest => "the guest",
            Self::Xvnc => "Xvnc",
            Self::WindowManager => "the window manager (xfwm4)",
            Self::Chromium => "Chromium",
            Self::Tab => "a tab",
        })
    }
}

/// For the keeper.
#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// Someone wants to know whether all parts answer.
    Look,
    /// Something has happened in the browser, which may have stored a login or taken memory.
    Use,
    /// The person in control agrees to a restart.
    Mend,
    Report(Report),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    /// The first that has yet to answer the probe of an earlier check.
    pub(crate) silent: Option<Component>,
    pub(crate) has_browser: bool,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Check {
    pub(super) saves_logins: bool,
    pub(super) has_hung_tab: bool,
    pub(super) order: Option<Order>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Order {
    UnloadHungTabs,
    /// The keeper has killed a browser that hung.
    Reopen,
    FreeMemory(Pressure),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Pressure {
    /// Unset if it is the machine that is short, and not the screen that is over its own limit.
    pub(super) limit_mb: Option<u64>,
    /// One tab will not do.
    pub(super) is_severe: bool,
    pub(super) may_take_front: bool,
}

/// Tells the keeper of a use, and has it go on if it has been stopped. It makes the browser's connections, and nothing else watches it.
pub(super) fn report_use(state: &ControlDir) {
    if let Some(Owner::Keeper(keeper)) = Owner::find(state)
        && keeper.stat().is_some_and(|stat| stat.state == 'T')
    {
        keeper.signal(Signal::CONT);
        Entry::now(Event::Hang, "the keeper had been stopped by a signal, and was continued").record(state);
    }
    Message::Use.send(state).ok();
}

impl Message {
    pub(crate) fn send(&self, state: &ControlDir) -> os::Result<()> {
        send(&state.keeper_socket(), self)
    }
}

pub(super) fn send(socket: &Path, message: &impl Serialize) -> os::Result<()> {
    file::send_to(socket, &serde_json::to_vec(message).unwrap_or_default()).step("send to", socket)
}

/// Those that have come, without waiting.
pub(super) fn receive<T: DeserializeOwned>(socket: &UnixDatagram) -> Vec<T> {
    let mut buffer = [0; 512];
    let next = || socket.recv(&mut buffer).ok().map(|length| serde_json::from_slice(&buffer[..length]).ok());
    std::iter::from_fn(next).take(64).flatten().collect()
}
