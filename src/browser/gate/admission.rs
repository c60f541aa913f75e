//! Who may use the gate: programs of our own OS user, and no web page.

use std::net::SocketAddr;

use axum::extract::connect_info::Connected;
use axum::http::{HeaderMap, header};
use axum::serve::IncomingStream;
use tokio::net::{TcpListener, TcpStream};

pub(crate) const STRANGER: &str = "this browser belongs to another OS user";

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

/// Says whether a connection on loopback comes from a program of our own OS user.
pub(crate) fn is_our_user(connection: &TcpStream) -> bool {
    let ends = connection.peer_addr().ok().zip(connection.local_addr().ok());
    // The kernel's table can skip a row while other sockets come and go.
    let user = ends.and_then(|(theirs, ours)| (0..3).find_map(|_| owner(theirs, ours)));
    user == Some(nix::unistd::geteuid().as_raw())
}

/// The uid of the loopback socket that is connected from one address to another.
fn owner(from: SocketAddr, to: SocketAddr) -> Option<u32> {
    let same = |one: SocketAddr, other: SocketAddr| {
        one.port() == other.port() && one.ip().to_canonical() == other.ip()
    };
    let mut sockets =
        [procfs::net::tcp, procfs::net::tcp6].into_iter().flat_map(|table| table().unwrap_or_default());
    // A socket that has been closed has no inode, and shows uid 0 whoever made it.
    let socket = sockets.find(|socket| {
        socket.inode != 0 && same(socket.local_address, from) && same(socket.remote_address, to)
    })?;
    Some(socket.uid)
}

/// Why a request is turned away, if it is.
pub(super) fn objection(peer: Peer, headers: &HeaderMap) -> Option<&'static str> {
    let authority =
        headers.get(header::HOST).and_then(|host| axum::http::uri::Authority::try_from(host.as_bytes()).ok());
    if !peer.is_our_user {
        Some(STRANGER)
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
