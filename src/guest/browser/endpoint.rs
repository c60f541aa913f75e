//! Where a profile's DevTools gate listens, and how agents find it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Browser;
use crate::hermes::Profile;
use crate::os::{self, Step, file};
use crate::state::ControlDir;

pub(crate) const BROWSER_PATH: &str = "/devtools/browser/botscreen";

/// The browser's WebSocket for a client whose paths are not this machine's.
pub(crate) const REMOTE_PATH: &str = "/devtools/remote";

/// Below the ports that Linux hands out to outgoing connections.
const PORTS: std::ops::Range<u16> = 20000..30000;

#[derive(Serialize, Deserialize)]
struct Record {
    port: u16,
    /// The home in which the port was chosen. It differs in a copy, and after a rename.
    home: PathBuf,
}

pub(crate) fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// The browser's WebSocket, for clients that need not ask `/json/version` first.
pub(crate) fn socket_url(port: u16) -> String {
    format!("ws://127.0.0.1:{port}{BROWSER_PATH}")
}

pub(crate) fn recorded_port(state: &ControlDir) -> Option<u16> {
    file::load_record::<Record>(&state.devtools_record()).map(|record| record.port)
}

/// `None` until [`port`] has chosen one for this very profile.
pub(crate) fn chosen_port(profile: &Profile) -> Option<u16> {
    let record = file::load_record::<Record>(&ControlDir::of(profile).devtools_record());
    record.filter(|record| record.home.as_os_str() == profile.key().as_str()).map(|record| record.port)
}

/// The profile's port, which is chosen once and kept, since agents hold it in their settings.
/// A copied profile gets a port of its own.
pub(crate) fn port(profile: &Profile) -> os::Result<u16> {
    let state = ControlDir::of(profile);
    state.create()?;
    let _turn = file::lock(&state.devtools_record().with_extension("lock"), Duration::from_secs(5))?;
    let home = PathBuf::from(profile.key());
    if let Some(port) = chosen_port(profile) {
        return Ok(port);
    }
    let others = profile.root().profiles().into_iter().filter(|other| other.home() != profile.home());
    let taken: Vec<_> = others.filter_map(|other| recorded_port(&ControlDir::of(&other))).collect();
    let first = PORTS.start + u16::from_ne_bytes(os::random()) % (PORTS.end - PORTS.start);
    let free = (first..PORTS.end)
        .chain(PORTS)
        .filter(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    let port = recorded_port(&state).into_iter().chain(free).find(|port| !taken.contains(port));
    let port = port.ok_or(std::io::ErrorKind::AddrNotAvailable).step("find a free port on", "127.0.0.1")?;
    file::save_record(&state.devtools_record(), &Record { port, home })?;
    Ok(port)
}

impl Browser {
    /// Points agents that look in the browser profile at the gate, unless another Chromium is there.
    pub(crate) fn advertise_if_vacant(&self, port: u16) {
        if self.occupant().is_none()
            && let Err(error) = self.advertise(port)
        {
            tracing::warn!("{error}");
        }
    }

    /// Writes the file in which Hermes and agent-browser look for a running browser's port.
    pub(super) fn advertise(&self, port: u16) -> os::Result<()> {
        file::create_private_dir(&self.data)?;
        file::replace(&self.data.join("DevToolsActivePort"), format!("{port}\n{BROWSER_PATH}"))
    }
}
