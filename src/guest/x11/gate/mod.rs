//! The X gate: the display that the bot's programs get. X has no isolation, so only the browser, the window manager and
//! the guest have the real server.
//!
//! While the agent holds the lease, the gate passes on all but the few requests in [`requests`]. During a hold, programs
//! sleep: their requests wait, their grabs are lifted, and they get no event that tells of the person's input. A program
//! wakes when the person presses a key or a button in its window, may then do what [`awake`] lists, and sleeps again at
//! the first press elsewhere.
//!
//! [`client`] and all beneath it do no I/O.

mod awake;
mod client;
mod connection;
mod deferred;
mod events;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod grabs;
mod lineage;
mod observer;
mod relay;
mod requests;
mod resources;
mod sequence;
mod server;
mod setup;
mod socket;
mod wire;

use std::collections::HashSet;
use std::io::Write as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use x11rb::errors::ConnectError;

use self::client::Cookies;
use self::observer::Observer;
use self::relay::Relay;
use super::{Address, Display, Session, XError};
use crate::guest::{LastUse, Recorder};
use crate::lease::Term;
use crate::state::{ControlDir, LeaseFile};

/// How long the X server may take over the requests that a program has sent before a change of lease.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    /// For a desktop that is starting, which nobody can see yet.
    Everyone,
    /// As this term calls for, and nobody once the lease is another.
    Under(Term),
    Nobody,
}

enum Order {
    Admit(Admission),
    DropUnsettled,
    Report,
}

pub(crate) struct Report {
    gated: HashSet<u32>,
    resource_mask: u32,
    /// A program that is awake may have taken the keyboard.
    pub(crate) has_grab: bool,
    /// Windows have come, gone or moved since the last term was admitted.
    pub(crate) was_uncovered: bool,
    /// Some program has, since the gate was started.
    pub(crate) has_sent_input: bool,
}

impl Report {
    pub(crate) fn is_gated(&self, window: u32) -> bool {
        self.gated.contains(&(window & !self.resource_mask))
    }
}

pub(crate) struct XGate {
    orders: Sender<(Order, Sender<Report>)>,
    bell: UnixStream,
}

impl XGate {
    /// The process ends when the X server does.
    pub(crate) fn start(
        state: &ControlDir,
        listeners: Vec<UnixListener>,
        admission: Admission,
        last_use: LastUse,
        recorder: Recorder,
    ) -> Result<Self, XError> {
        let (published, real) = (Address::published(state)?, Address::behind_gate(state)?);
        let observer = Observer::new(Display::connect(&real)?)?;
        let ((orders, taken), (bell, rung)) =
            (mpsc::channel(), UnixStream::pair().map_err(ConnectError::from)?);
        listeners
            .iter()
            .try_for_each(|listener| listener.set_nonblocking(true))
            .map_err(ConnectError::from)?;
        rung.set_nonblocking(true).map_err(ConnectError::from)?;
        let relay = Relay {
            listeners,
            display: real.number,
            cookies: Cookies { published: published.cookie, of_server: real.cookie },
            lease: LeaseFile::new(state.clone()),
            server: observer.survey()?,
            observer,
            orders: taken,
            bell: rung,
            last_use,
            recorder,
        };
        std::thread::Builder::new()
            .spawn(move || {
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| relay.run(admission)));
                if let Ok(Err(error)) = outcome {
                    tracing::warn!("the X gate has closed: {error}");
                }
                std::process::exit(1)
            })
            .map_err(ConnectError::from)?;
        Ok(Self { orders, bell })
    }

    /// Returns once every program sleeps, and the server has dealt with all that they have sent. A program that keeps
    /// the server from that loses its connection.
    pub(crate) fn close(&self, session: &mut Session) -> Result<Report, XError> {
        if let Some(report) = self.ask(Order::Admit(Admission::Nobody)) {
            return Ok(report);
        }
        // A server that hangs is not the fault of its programs.
        session.run(Display::ping_server)?;
        let report = self.ask(Order::Admit(Admission::Nobody)).or_else(|| self.ask(Order::DropUnsettled));
        report.ok_or(XError::GateStalls)
    }

    pub(crate) fn admit(&self, term: Term) {
        self.ask(Order::Admit(Admission::Under(term)));
    }

    pub(crate) fn report(&self) -> Result<Report, XError> {
        self.ask(Order::Report).ok_or(XError::GateStalls)
    }

    fn ask(&self, order: Order) -> Option<Report> {
        let (reply, answer) = mpsc::channel();
        self.orders.send((order, reply)).ok()?;
        (&self.bell).write_all(&[0]).ok()?;
        answer.recv_timeout(SETTLE_TIMEOUT).ok()
    }
}
