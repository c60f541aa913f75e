//! Accepts connections, and bounds those that have shown no token yet.
//!
//! When the lobby is full, a newcomer is not turned away: that would let a stranger keep the owner out
//! with idle sockets. The oldest connection of the most crowded address makes room.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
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

use crate::os::lock;

const CAPACITY: usize = 512;

/// Up to this many connections make no crowd. Otherwise a stranger with one from each of many addresses
/// would leave the owner the most crowded.
const ONE_BROWSER: usize = 16;

/// For the head of a request, and so also for a pause between two.
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_HEAD: usize = 64 * 1024;

/// By order of arrival. Sending ends the connection.
type Lobby = Arc<Mutex<BTreeMap<u64, (IpAddr, oneshot::Sender<()>)>>>;

/// A connection's place in the lobby. Each of its requests carries one as an extension.
#[derive(Clone)]
pub(super) struct Guest {
    lobby: Lobby,
    number: u64,
}

impl Guest {
    pub(super) fn leave_lobby(&self) {
        lock(&self.lobby).remove(&self.number);
    }
}

pub(super) async fn serve(mut listener: TcpListener, router: Router) {
    let lobby = Lobby::default();
    for number in 0.. {
        let (socket, peer) = Listener::accept(&mut listener).await;
        // A keystroke is one small write, and must not wait for another.
        socket.set_nodelay(true).ok();
        let (evict, evicted) = oneshot::channel();
        make_room(&lobby);
        lock(&lobby).insert(number, (peer.ip(), evict));
        let (guest, router) = (Guest { lobby: Arc::clone(&lobby), number }, router.clone());
        tokio::spawn(async move {
            tokio::select! {
                Ok(()) = evicted => {}
                // It returns when the connection becomes a WebSocket, which has quotas of its own.
                () = attend(socket, router, &guest) => {}
            }
            guest.leave_lobby();
        });
    }
}

fn make_room(lobby: &Lobby) {
    let mut guests = lock(lobby);
    if guests.len() < CAPACITY {
        return;
    }
    let mut crowds = HashMap::<_, usize>::new();
    for (address, _) in guests.values() {
        *crowds.entry(*address).or_default() += 1;
    }
    // Of equals, the last one wins.
    let oldest = guests
        .iter()
        .rev()
        .max_by_key(|(_, (address, _))| crowds[address].max(ONE_BROWSER))
        .map(|(number, _)| *number);
    if let Some((_, evict)) = oldest.and_then(|number| guests.remove(&number)) {
        evict.send(()).ok();
    }
}

async fn attend(socket: TcpStream, router: Router, guest: &Guest) {
    let handler = TowerToHyperService::new(router);
    let service = service_fn(|mut request| {
        request.extensions_mut().insert(guest.clone());
        handler.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD);
    http.serve_connection(TokioIo::new(socket), service).with_upgrades().await.ok();
}
