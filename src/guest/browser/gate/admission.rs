//! Who may use the gate: programs of our own OS user, and no web page.

use axum::extract::connect_info::Connected;
use axum::http::{HeaderMap, header};
use axum::serve::IncomingStream;
use tokio::net::TcpListener;

use crate::os::net::is_our_user;

pub(crate) const OTHER_USER: &str = "this browser belongs to another OS user";

/// The other end of a connection.
#[derive(Debug, Clone, Copy)]
pub(super) struct Peer {
    is_our_user: bool,
}

impl Connected<IncomingStream<'_, TcpListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        Self { is_our_user: is_our_user(stream.io()) }
    }
}

/// Why a request is turned away, if it is.
pub(super) fn objection(peer: Peer, headers: &HeaderMap) -> Option<&'static str> {
    let authority =
        headers.get(header::HOST).and_then(|host| axum::http::uri::Authority::try_from(host.as_bytes()).ok());
    if !peer.is_our_user {
        Some(OTHER_USER)
    } else if !authority
        .is_some_and(|authority| matches!(authority.host(), "127.0.0.1" | "localhost" | "[::1]"))
    {
        Some("the Host must be 127.0.0.1 or localhost")
    } else if headers.contains_key(header::ORIGIN) || headers.contains_key("sec-fetch-site") {
        Some("web pages may not use this port; send no Origin header")
    } else {
        None
    }
}
