//! The socket that listens on a profile's DevTools port.
//!
//! A screen, a server and any `mcp` all have the very same socket, so the port is never free for another user between a stop
//! and a start. Whoever has the socket lends it to our own user, on an abstract Unix socket that goes with its process.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::AsFd as _;
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::net::{SocketAddr as UnixAddress, UnixListener};
use std::time::Duration;

use tokio::io::{AsyncWriteExt as _, copy, sink};

use crate::os::{self, Step as _, net, user};
use crate::state::ControlDir;

/// A lender may be frozen.
const BORROW_TIMEOUT: Duration = Duration::from_secs(1);

fn name_of_port(port: u16) -> String {
    format!("botscreen-devtools-{port}-")
}

/// Another profile with the same port, as in a copied home, must not get this one's socket.
fn name_of_profile(state: &ControlDir, port: u16) -> String {
    format!("{}{}-", name_of_port(port), state.identity().unwrap_or_default())
}

fn lenders(start: String) -> impl Iterator<Item = String> {
    let names = net::unix_sockets().into_iter().filter(|socket| !socket.connected);
    names.filter_map(move |socket| {
        Some(socket.name.strip_prefix('@').filter(|name| name.starts_with(&start))?.to_owned())
    })
}

/// Says whether a process of ours has this port for some profile's browser.
pub(crate) fn is_ours(port: u16) -> bool {
    lenders(name_of_port(port)).next().is_some()
}

/// Listens on `port`, or gets the socket from a process of ours that does.
pub(crate) fn claim(state: &ControlDir, port: u16) -> io::Result<TcpListener> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let borrow = |name: String| {
        let lender = net::connect_at_once(&name).ok()?;
        lender
            .set_read_timeout(Some(BORROW_TIMEOUT))
            .ok()
            .filter(|()| net::peer_uid(&lender) == Some(user::uid()))?;
        Some(TcpListener::from(net::receive_file(&lender).ok()?))
            .filter(|socket| socket.local_addr().ok() == Some(address))
    };
    let listener = TcpListener::bind(address)
        .or_else(|taken| lenders(name_of_profile(state, port)).find_map(borrow).ok_or(taken))?;
    listener.set_nonblocking(true).map(|()| listener)
}

/// Like [`claim`], or on any port if this one is taken: that must not cost the screen, and `doctor` reports it.
pub(crate) fn listen(state: &ControlDir, port: u16) -> os::Result<TcpListener> {
    let listener = claim(state, port).or_else(|error| {
        tracing::warn!(%error, "cannot open DevTools port {port}");
        claim(state, 0)
    });
    listener.step("listen on", "127.0.0.1")
}

/// Lends the socket to whoever [claims](claim) the port, until the future is dropped.
pub(crate) fn lend(
    state: &ControlDir,
    listener: &TcpListener,
) -> io::Result<impl Future<Output = ()> + use<>> {
    let name = name_of_profile(state, listener.local_addr()?.port()) + &hex::encode(os::random::<4>());
    let borrowers = UnixListener::bind_addr(&UnixAddress::from_abstract_name(name)?)?;
    borrowers.set_nonblocking(true)?;
    let (mut borrowers, listener) = (tokio::net::UnixListener::from_std(borrowers)?, listener.try_clone()?);
    Ok(async move {
        loop {
            let borrower = axum::serve::Listener::accept(&mut borrowers).await.0.into_std().ok();
            let own = borrower.filter(|borrower| net::peer_uid(borrower) == Some(user::uid()));
            own.map(|borrower| net::send_file(&borrower, listener.as_fd()));
        }
    })
}

/// Answers a client whose request has not been read.
pub(crate) async fn refuse(mut client: tokio::net::TcpStream, status: &str, reason: String) {
    let refusal =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{reason}", reason.len());
    client.write_all(refusal.as_bytes()).await.and(client.shutdown().await).ok();
    // Closed with its request unread, the socket would be reset before the client reads the refusal.
    tokio::time::timeout(Duration::from_millis(200), copy(&mut client, &mut sink())).await.ok();
}
