//! The guest: the service that owns a screen's X connection and browser.
//!
//! It sends one client's input at a time, in the order asked, and checks the lease before each stroke. It also
//! does the clean-up after a hold, and lets nobody act until that is done.

mod adopt;
mod calls;
mod checks;
mod follower;

use std::fs::File;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anyhow::Context as _;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, watch};

pub(crate) use self::adopt::{connect, run_adopted};
use super::browser::Options;
use super::browser::gate::Gate;
use super::browser::page::References;
use super::parts::GUEST_ORDERS;
use super::runtime_dir::RuntimeDir;
use super::x11::gate::{Admission, XGate};
use super::x11::{Address, Display, Session};
use super::{Connection, LastUse, Recorder};
use crate::lease::{Side, Term};
use crate::os::process::{Process, Signal};
use crate::os::{self, file, sys};
use crate::state::timeline::Writer;
use crate::state::{ControlDir, LeaseFile};

struct Guest {
    state: ControlDir,
    lease: LeaseFile,
    /// Whoever has this lock has the turn to act. It is fair, so turns come in the order asked.
    turn: Mutex<Session>,
    /// For requests that only look, which need not wait for a turn.
    onlooker: Mutex<Session>,
    /// The clipboard's owner may keep a reader waiting.
    clipboard_reader: Mutex<Session>,
    /// The last term for which nothing is owed. It changes only under `turn`.
    followed: watch::Sender<Term>,
    /// Missing on an adopted screen, whose browser is not ours.
    browser: Option<Gate>,
    /// Missing on an adopted screen, whose programs have the real server.
    x_gate: Option<XGate>,
    references: Mutex<References>,
    /// How many calls have asked to leave the button down.
    presses: AtomicU64,
    last_use: LastUse,
    recorder: Recorder,
}

/// What only the guest of our own keeper has.
struct Gates {
    x: XGate,
    devtools: TcpListener,
    browser: Options,
    /// Readable when the dock's Browser icon has been pressed.
    icon: File,
}

/// Serves as a child of the keeper, which passes the listening sockets and works in the same folder. With
/// `announce`, it first waits until the desktop is usable, and tells the keeper with SIGUSR1.
pub(crate) fn run(announce: bool) -> anyhow::Result<()> {
    let [calls, devtools, unnamed, named] = sys::take_passed_files()?;
    let (state, admission) =
        (ControlDir::here(), if announce { Admission::Everyone } else { Admission::Nobody });
    let (address, last_use) = (Address::behind_gate(&state)?, LastUse::new());
    let recorder = Recorder::new(address.clone());
    let x = XGate::start(
        &state,
        vec![unnamed.into(), named.into()],
        admission,
        last_use.clone(),
        recorder.clone(),
    )?;
    let browser = serde_json::from_str(&std::env::var(GUEST_ORDERS)?)?;
    let runtime = RuntimeDir::of_bus(&std::env::var("DBUS_SESSION_BUS_ADDRESS")?)
        .context("the bus is not the keeper's")?;
    let icon = file::make_fifo(&runtime.browser_icon())?;
    if announce {
        let display = Display::connect(&address)?;
        // Done early, while few programs have a keyboard layout to read again.
        display.empty_spare_keys()?;
        display.paint_backdrop()?;
        display.await_desktop(&state.desktop())?;
        // A hold may have begun under an earlier X server.
        if follower::last_followed(&state).side == Side::Human {
            display.remember_layout()?;
        }
    }
    x.admit(follower::last_followed(&state));
    if announce {
        Process::open(std::os::unix::process::parent_id().cast_signed())
            .map(|keeper| keeper.signal(Signal::USR1));
    }
    serve(
        calls.into(),
        &address,
        Some(Gates { x, devtools: devtools.into(), browser, icon }),
        last_use,
        recorder,
    )
}

/// Returns at SIGTERM, once the browser has closed.
fn serve(
    calls: UnixListener,
    address: &Address,
    gates: Option<Gates>,
    last_use: LastUse,
    recorder: Recorder,
) -> anyhow::Result<()> {
    // In a sandbox, the tether calls for the entries.
    if !ControlDir::here().tenant().exists() {
        let (recorder, settings) =
            (recorder.clone(), gates.as_ref().and_then(|gates| gates.browser.timeline));
        std::thread::Builder::new().name("recorder".to_owned()).spawn(move || {
            let mut writer = Writer::new(ControlDir::here(), settings);
            writer.prune();
            recorder.run(&mut writer);
        })?;
    }
    let runtime = os::runtime()?;
    let served = tokio::task::LocalSet::new().block_on(&runtime, async {
        let (state, mut terminate) = (ControlDir::here(), signal(SignalKind::terminate())?);
        let followed = watch::Sender::new(follower::last_followed(&state));
        let (x_gate, browser) = gates
            .map(|gates| {
                (
                    gates.x,
                    Gate::start(
                        gates.devtools,
                        gates.icon,
                        gates.browser,
                        followed.subscribe(),
                        last_use.clone(),
                        recorder.clone(),
                    ),
                )
            })
            .unzip();
        let guest = Arc::new(Guest {
            lease: LeaseFile::new(state.clone()),
            turn: Mutex::new(Session::new(address.clone())),
            onlooker: Mutex::new(Session::new(address.clone())),
            clipboard_reader: Mutex::new(Session::new(address.clone())),
            browser: browser.transpose()?,
            x_gate,
            references: Mutex::new(References::load(&state)),
            presses: AtomicU64::new(0),
            last_use,
            recorder,
            followed,
            state,
        });
        os::reserve_thread()?;
        guest.release_input_of_last_guest();
        tokio::select! {
            outcome = accept(&guest, calls) => outcome?,
            outcome = guest.watch_lease() => outcome?,
            outcome = guest.answer_checks(address), if guest.browser.is_some() => outcome?,
            _ = terminate.recv() => {}
        }
        if let Some(browser) = &guest.browser {
            browser.close().await;
        }
        Ok(())
    });
    // A call that is under way must not delay the stop.
    runtime.shutdown_background();
    served
}

async fn accept(guest: &Arc<Guest>, listener: UnixListener) -> std::io::Result<()> {
    let mut listener = tokio::net::UnixListener::from_std(listener)?;
    loop {
        let socket = axum::serve::Listener::accept(&mut listener).await.0.into_std()?;
        let guest = Arc::clone(guest);
        tokio::spawn(os::blocking(move || {
            socket.set_nonblocking(false)?;
            Connection::new(socket).map(|client| guest.serve(&client))
        }));
    }
}
