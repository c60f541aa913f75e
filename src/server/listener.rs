//! Accepts connections, and bounds those that have shown no token yet.
//!
//! When there are too many, a new one is not turned away: that would let a stranger keep the owner out
//! with idle sockets. The oldest connection of the most crowded address makes room.

use std::collections::{BTreeMap, HashMap};
use std::io::Write as _;
use std::net::IpAddr;
use std::os::fd::AsFd as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio_util::either::Either;

use super::tls::Acceptor;
use crate::os::{self, lock};

const CAPACITY: usize = 512;

/// No new connection gets these descriptors, so that a hand-back and a stop have them.
const SPARE_FILES: u64 = 24;
const OUT_OF_FILES: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n\r\nbotscreen has reached its limit of open files\n";

/// Up to this many connections make no crowd. Otherwise a stranger with one from each of many addresses
/// would leave the owner the most crowded.
const ONE_BROWSER: usize = 16;

/// For the head of a request, and so also for a pause between two.
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD: usize = 64 * 1024;

/// By order of arrival. Sending ends the connection.
type Pending = Arc<Mutex<BTreeMap<u64, (IpAddr, oneshot::Sender<()>)>>>;

/// A connection that has shown no token yet. Each of its requests carries one as an extension.
#[derive(Clone)]
pub(super) struct Unauthenticated {
    pending: Pending,
    number: u64,
}

impl Unauthenticated {
    pub(super) fn stop_counting(&self) {
        lock(&self.pending).remove(&self.number);
    }
}

/// With `tls`, a client that does not speak it gets the router that comes with that.
pub(super) async fn serve(mut listener: TcpListener, router: Router, tls: Option<(Acceptor, Router)>) {
    let pending = Pending::default();
    for number in 0.. {
        let (socket, peer) = Listener::accept(&mut listener).await;
        if os::is_among_last_files(socket.as_fd(), SPARE_FILES) {
            socket.into_std().and_then(|mut socket| socket.write_all(OUT_OF_FILES)).ok();
            continue;
        }
        // A keystroke is one small write, and must not wait for another.
        socket.set_nodelay(true).ok();
        let (evict, evicted) = oneshot::channel();
        make_room(&pending);
        lock(&pending).insert(number, (peer.ip(), evict));
        let (connection, router, tls) =
            (Unauthenticated { pending: Arc::clone(&pending), number }, router.clone(), tls.clone());
        tokio::spawn(async move {
            tokio::select! {
                Ok(()) = evicted => {}
                // Serving returns when the connection becomes a WebSocket, which has quotas of its own.
                () = serve_connection(socket, router, tls, &connection) => {}
            }
            connection.stop_counting();
        });
    }
}

fn make_room(pending: &Pending) {
    let mut waiting = lock(pending);
    if waiting.len() < CAPACITY {
        return;
    }
    let mut crowds = HashMap::<_, usize>::new();
    for (address, _) in waiting.values() {
        *crowds.entry(*address).or_default() += 1;
    }
    // Of equals, the last one wins.
    let oldest = waiting
        .iter()
        .rev()
        .max_by_key(|(_, (address, _))| crowds[address].max(ONE_BROWSER))
        .map(|(number, _)| *number);
    if let Some((_, evict)) = oldest.and_then(|number| waiting.remove(&number)) {
        evict.send(()).ok();
    }
}

async fn serve_connection(
    socket: TcpStream,
    router: Router,
    tls: Option<(Acceptor, Router)>,
    connection: &Unauthenticated,
) {
    let (socket, router) = match tls {
        None => (Either::Left(socket), router),
        Some((acceptor, for_plain)) => {
            match tokio::time::timeout(TIMEOUT, Box::pin(acceptor.accept(socket))).await {
                Ok(Ok(plain @ Either::Left(_))) => (plain, for_plain),
                Ok(Ok(secure)) => (secure, router),
                _ => return,
            }
        }
    };
    let handler = TowerToHyperService::new(router);
    let service = service_fn(|mut request| {
        request.extensions_mut().insert(connection.clone());
        handler.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(MAX_HEAD);
    http.serve_connection(TokioIo::new(socket), service).with_upgrades().await.ok();
}
