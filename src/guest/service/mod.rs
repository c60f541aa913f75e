//! The guest: the service that owns a screen's X connection and browser.
//!
//! It sends one client's input at a time, in the order asked, and checks the lease before each stroke. It also
//! does the clean-up after a hold, and lets nobody act until that is done.

mod adopt;
mod calls;
mod follower;

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, watch};

pub(crate) use self::adopt::{connect, run_adopted};
use super::Connection;
use super::browser::gate::Gate;
use super::x11::{Display, Session};
use crate::lease::Term;
use crate::os::process::{Process, Signal};
use crate::os::{self, sys};
use crate::state::{ControlDir, LeaseFile};

struct Guest {
    state: ControlDir,
    lease: LeaseFile,
    /// Whoever has this lock has the turn to act. It is fair, so turns come in the order asked.
    turn: Mutex<Session>,
    /// For requests that only look, which need not wait for a turn.
    onlooker: Mutex<Session>,
    /// The last term for which nothing is owed. It changes only under `turn`.
    followed: watch::Sender<Term>,
    /// Missing on an adopted screen, whose browser is not ours.
    browser: Option<Gate>,
}

/// Serves as a child of the keeper, which passes the two listening sockets and works in the same folder. With
/// `announce`, it first waits until the desktop is usable, and tells the keeper with SIGUSR1.
pub(crate) fn run(announce: bool, webgl: bool) -> anyhow::Result<()> {
    let [calls, devtools] = sys::take_passed_files()?;
    if announce {
        let display = Display::connect(&ControlDir::here())?;
        // Done early, while few programs have a keyboard layout to read again.
        display.empty_spare_keys()?;
        display.await_desktop(&ControlDir::here().desktop())?;
        Process::open(std::os::unix::process::parent_id().cast_signed())
            .map(|keeper| keeper.signal(Signal::USR1));
    }
    serve(calls.into(), Some((devtools.into(), webgl)))
}

/// Returns at SIGTERM, once the browser has closed.
fn serve(calls: UnixListener, devtools: Option<(TcpListener, bool)>) -> anyhow::Result<()> {
    let runtime = os::runtime()?;
    let served = tokio::task::LocalSet::new().block_on(&runtime, async {
        let (state, mut terminate) = (ControlDir::here(), signal(SignalKind::terminate())?);
        let followed = watch::Sender::new(follower::last_followed(&state));
        let browser = devtools.map(|(listener, webgl)| Gate::start(listener, webgl, followed.subscribe()));
        let guest = Arc::new(Guest {
            lease: LeaseFile::new(state.clone()),
            turn: Mutex::new(Session::new(state.clone())),
            onlooker: Mutex::new(Session::new(state.clone())),
            browser: browser.transpose()?,
            followed,
            state,
        });
        guest.release_input_of_last_guest();
        tokio::select! {
            outcome = accept(&guest, calls) => outcome?,
            outcome = guest.watch_lease() => outcome?,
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
        tokio::task::spawn_blocking(move || {
            socket.set_nonblocking(false)?;
            Connection::new(socket).map(|client| client.serve(|call| guest.answer(call, &client)))
        });
    }
}
