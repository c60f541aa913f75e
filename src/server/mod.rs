//! The server: JSON-RPC, the RFB relay and the pane, behind one token, and the agent's door, behind others.
//!
//! It owns no screen. It holds tickets and connections and all else is on disk, so killing it costs
//! viewers one reconnect.

mod access;
mod address;
mod agent;
mod bind;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod http;
mod limits;
mod listener;
mod markdown;
mod metrics;
mod pairing;
mod pane;
mod proxy;
mod relay;
mod roster;
mod rpc;
mod screen_events;
mod sight;
mod systemd;
mod tickets;
mod tls;
mod token;
mod transfers;
mod waker;
mod watcher;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

pub(crate) use self::address::{Address, Listen, parse_listen, parse_origin, parse_public_url};
pub(crate) use self::bind::{Bound, bind};
use self::limits::{Failures, Quota};
pub(crate) use self::pane::export_timeline;
use self::proxy::terminal::Terminals;
use self::tickets::Tickets;
pub(crate) use self::tls::{Acme, CertificateFiles, Tls, parse_domain};
pub(crate) use self::token::Token;
use self::watcher::Watcher;
use crate::bridges::chat::Chats;
use crate::bridges::chat::gateway::{Front, Gateways};
use crate::hermes::Profile;
use crate::os::{self, Step as _, blocking};
use crate::state::credentials::Credentials;
use crate::state::served;

/// Each viewer takes three, and the usual soft limit is 1024.
const OPEN_FILES: u64 = 16_384;

/// How often an open socket is pinged, so that proxies do not take a still screen for a dead link.
const PING_PERIOD: Duration = Duration::from_secs(10);

pub(crate) struct Settings {
    /// The profile of calls that name none.
    pub(crate) profile: Profile,
    pub(crate) address: Address,
    pub(crate) tls: Option<Tls>,
    pub(crate) token: Token,
    pub(crate) novnc_dir: Option<PathBuf>,
    /// The origins of the pages that may frame ours.
    pub(crate) frame_origins: Vec<String>,
    pub(crate) gateway: Option<Front>,
    /// How long a gateway that we have started may go unused.
    pub(crate) gateway_idle: Duration,
    /// The profile of DSH, if that has started us for its panel.
    pub(crate) within_dsh: Option<String>,
}

/// What all connections share.
struct App {
    settings: Settings,
    watcher: Arc<Watcher>,
    chats: Arc<Chats>,
    terminals: Terminals,
    tickets: Mutex<Tickets<relay::Admission>>,
    transfers: Mutex<Tickets<transfers::Transfer>>,
    pairing: Mutex<Option<pairing::Offer>>,
    door: agent::Door,
    connections: Quota,
    failures: Mutex<Failures>,
    /// Each relay holds a receiver, and ends when a value is sent.
    shutdown: watch::Sender<()>,
}

impl App {
    /// A new token of the server's ends every device.
    fn devices(&self) -> Credentials {
        Credentials::of_devices(self.settings.profile.root()).under(self.settings.token.reveal())
    }

    /// Returns once a device has been revoked. With no device, it never does.
    async fn revocation_of_device(&self, id: Option<&str>) {
        match id {
            Some(id) => self.watcher.revocation(&self.devices(), id).await,
            None => std::future::pending().await,
        }
    }
}

/// Serves until SIGINT or SIGTERM. `on_ready` runs once connections will be answered.
pub(crate) async fn serve(
    listener: std::net::TcpListener,
    settings: Settings,
    on_ready: impl FnOnce(),
) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    os::allow_open_files(OPEN_FILES);
    os::reserve_thread().step("start", "a thread")?;
    let front = settings.gateway.clone().map(|front| (front, settings.profile.clone()));
    let chats = Arc::new(Chats::new(Gateways::new(front, settings.gateway_idle)));
    let watcher = Watcher::start(settings.profile.clone(), Arc::clone(&chats))?;
    let app = Arc::new(App {
        settings,
        watcher,
        chats,
        terminals: Terminals::default(),
        tickets: Mutex::default(),
        transfers: Mutex::default(),
        pairing: Mutex::default(),
        door: agent::Door::new(),
        connections: Quota::new(limits::CONNECTIONS),
        failures: Mutex::default(),
        shutdown: watch::Sender::new(()),
    });

    // Links have to outlast DSH.
    let _announcement = app.settings.within_dsh.is_none().then(|| {
        served::announce(app.settings.profile.root(), &app.settings.address.base())
            .inspect_err(|error| tracing::warn!("{error}"))
    });
    let tls = app.settings.tls.as_ref().map(|tls| (tls.start(), http::router_to_https(&app)));
    on_ready();
    let status = format!("Listening on {}", app.settings.address.listen.socket);
    tokio::select! {
        () = listener::serve(listener, http::router(&app), tls) => {}
        () = systemd::keep_informed(&status) => {}
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    systemd::announce_stop();
    // Gives the relays a moment to release the keys and buttons of their viewers.
    app.shutdown.send_replace(());
    tokio::time::timeout(Duration::from_secs(1), app.shutdown.closed()).await.ok();
    app.chats.gateways.stop_all().await;
    Ok(())
}

fn ping_timer() -> tokio::time::Interval {
    let mut timer = tokio::time::interval_at(tokio::time::Instant::now() + PING_PERIOD, PING_PERIOD);
    timer.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    timer
}
