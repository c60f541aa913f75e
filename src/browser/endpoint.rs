//! The DevTools gate from outside: a profile's port, and requests to it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Browser;
use crate::hermes::{Profile, StateDir};
use crate::os::{self, Step, file};

pub(crate) const BROWSER_PATH: &str = "/devtools/browser/botscreen";
pub(super) const SHOW_PATH: &str = "/botscreen/show";

/// Below the ports that Linux hands out to outgoing connections.
const PORTS: std::ops::Range<u16> = 20000..30000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum EndpointError {
    #[error(
        "this screen has no DevTools gate, since botscreen did not start it; stop it and run `botscreen start`"
    )]
    NoGate,
    #[error("{0}")]
    Refused(String),
    #[error("the DevTools gate does not answer: {0}")]
    Unreachable(#[from] ureq::Error),
}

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

pub(crate) fn recorded_port(state: &StateDir) -> Option<u16> {
    file::load_record::<Record>(&state.devtools_record()).map(|record| record.port)
}

/// The profile's port, which is chosen once and kept, since agents hold it in their settings.
/// A copied profile gets a port of its own.
pub(crate) fn port(profile: &Profile) -> os::Result<u16> {
    let state = profile.state();
    state.create()?;
    let _turn = file::lock(&state.devtools_record().with_extension("lock"), Duration::from_secs(5))?;
    let home = PathBuf::from(profile.key());
    let record = file::load_record::<Record>(&state.devtools_record());
    if let Some(record) = record.as_ref().filter(|record| record.home == home) {
        return Ok(record.port);
    }
    let others = profile.root().profiles().into_iter().filter(|other| other.home() != profile.home());
    let taken: Vec<_> = others.filter_map(|other| recorded_port(&other.state())).collect();
    let first = PORTS.start + u16::from_ne_bytes(os::random()) % (PORTS.end - PORTS.start);
    let free = (first..PORTS.end)
        .chain(PORTS)
        .filter(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    let port = record.map(|record| record.port).into_iter().chain(free).find(|port| !taken.contains(port));
    let port = port.ok_or(std::io::ErrorKind::AddrNotAvailable).step("find a free port on", "127.0.0.1")?;
    file::save_record(&state.devtools_record(), &Record { port, home })?;
    Ok(port)
}

/// Listens on `port`, or on any if it is taken: that must not cost the screen, and `doctor` reports it.
pub(crate) fn listen(port: u16) -> Option<TcpListener> {
    let listen = |port| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .inspect_err(|error| tracing::warn!(%error, "cannot open DevTools port {port}"))?;
        listener.set_nonblocking(true).map(|()| listener)
    };
    listen(port).or_else(|_| listen(0)).ok()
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

/// Brings the browser forward, with `address` in a new tab.
pub(crate) fn open(port: u16, address: Option<&str>) -> Result<(), EndpointError> {
    let path = address.map_or_else(
        || SHOW_PATH.to_owned(),
        |address| {
            format!(
                "/json/new?{}",
                percent_encoding::utf8_percent_encode(address, percent_encoding::NON_ALPHANUMERIC)
            )
        },
    );
    let request = ureq::put(url(port) + &path).config().proxy(None).http_status_as_error(false);
    // The answer may come from a sandbox, which must not send us to other addresses of this host.
    let request = request.max_redirects(0);
    let mut response = request.timeout_global(Some(Duration::from_secs(90))).build().send_empty()?;
    if response.status().is_success() {
        return Ok(());
    }
    Err(EndpointError::Refused(os::quote(
        &response.body_mut().with_config().limit(file::MAX_STATE_FILE).read_to_string()?,
    )))
}
