//! Who may use the gate: programs of our own OS user, and no web page.

use axum::extract::connect_info::Connected;
use axum::http::{HeaderMap, header};
use axum::serve::IncomingStream;
use tokio::net::{TcpListener, TcpStream};

use crate::guest::browser::endpoint;
use crate::hermes::{ConfigFile, Profile, caller};
use crate::os::process::Process;
use crate::os::{net, user};
use crate::state::ControlDir;

/// The other end of a connection.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Peer {
    /// Why it is turned away, if it is.
    pub(crate) objection: Option<&'static str>,
}

impl Peer {
    /// The working directory is the screen's control folder.
    pub(crate) fn of(connection: &TcpStream) -> Self {
        let objection = match net::client_socket(connection) {
            Some(client) if client.uid == user::uid() => is_of_clone(client.inode, client.remote_address.port()).then_some(
                "this is the browser of the profile that yours was cloned from; run `botscreen connect hermes` for yours",
            ),
            _ => Some("this browser belongs to another OS user"),
        };
        Self { objection }
    }
}

impl Connected<IncomingStream<'_, TcpListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        Self::of(stream.io())
    }
}

/// Says whether a socket is that of a program which works for another profile, whose `config.yaml` has our entry.
fn is_of_clone(inode: u64, port: u16) -> bool {
    let Some(own) = ControlDir::here().resolved().ok().and_then(|state| Profile::at(&state.home()).ok())
    else {
        return false;
    };
    let has_our_entry = |profile: &Profile| {
        let entry =
            ConfigFile::open(profile.home()).ok().and_then(|config| config.entry("browser", "cdp_url"));
        entry.is_some_and(|entry| entry.text() == Some(&endpoint::socket_url(port)))
    };
    let clones: Vec<_> = own
        .root()
        .profiles()
        .into_iter()
        .filter(|other| other.home() != own.home() && has_our_entry(other))
        .collect();
    let works_for_clone = |process: &Process| {
        caller::profile_of(process)
            .is_some_and(|profile| clones.iter().any(|clone| clone.home() == profile.home()))
    };
    !clones.is_empty()
        && Process::all().filter(works_for_clone).any(|process| process.sockets().contains(&inode))
}

/// Why a request is turned away, if it is.
pub(super) fn objection(peer: Peer, headers: &HeaderMap) -> Option<&'static str> {
    let authority =
        headers.get(header::HOST).and_then(|host| axum::http::uri::Authority::try_from(host.as_bytes()).ok());
    if peer.objection.is_some() {
        peer.objection
    } else if !authority
        .is_some_and(|authority| matches!(authority.host(), "127.0.0.1" | "localhost" | "[::1]"))
    {
        Some("the Host must be 127.0.0.1 or localhost")
    } else if headers.contains_key(header::ORIGIN) || is_from_browser(headers) {
        Some("web pages may not use this port; send no Origin header")
    } else {
        None
    }
}

/// chromedriver has a browser's network code, and so says `none`. A browser says that only for an address which has been typed
/// or opened from outside, and a page can redirect such a navigation here.
fn is_from_browser(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "none")
        || headers.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate")
}
