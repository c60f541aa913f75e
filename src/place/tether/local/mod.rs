//! The tether itself: it connects, keeps connecting, and ends once its screen is known to have stopped.

mod listeners;
mod publisher;
mod streams;
mod timeline;

use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::unix::AsyncFd;

use self::listeners::Listeners;
use self::publisher::Publisher;
use crate::guest::browser::endpoint;
use crate::guest::keeper::{Stop, StopCause, log};
use crate::guest::{IdleWatch, MARKER};
use crate::hermes::{Config, Profile};
use crate::os::watch::Watch;
use crate::os::{self, Step, daemon, file, sys};
use crate::place::PlaceError;
use crate::place::sandbox::SandboxRecord;
use crate::state::ControlDir;

/// The variable that carries the [`Orders`].
const ORDERS: &str = "BOTSCREEN_ORDERS";

#[derive(Serialize, Deserialize)]
struct Orders {
    idle_stop: Option<Duration>,
    devtools_port: u16,
}

/// Starts the tether of a screen that has no owner. Call it under `start.lock`.
///
/// It returns before the tether has connected. Calls that are made meanwhile wait for that.
pub(in crate::place) fn launch(profile: &Profile, record: &SandboxRecord) -> Result<(), PlaceError> {
    let state = ControlDir::of(profile);
    record.save(&state)?;
    // A new lock file, so that a copy made of hard links does not share the original's.
    file::remove(&state.tether_lock());
    file::remove(&state.keeper_record());
    let orders = Orders {
        idle_stop: Config::load_idle_stop(profile.home()).unwrap_or_default(),
        devtools_port: endpoint::port(profile)?,
    };
    // The tether gets our environment, in which `ssh` finds its agent. None of that goes into the sandbox.
    let mut command = sys::ourselves("tether");
    command.current_dir(state.path()).env_remove(MARKER).env(ORDERS, file::encode_record(&orders));
    command.stdin(Stdio::null()).stderr(log::start(&state)?);
    match daemon::spawn(&mut command, Duration::from_secs(20))
        .step("start a tether in", state.path())?
        .as_str()
    {
        daemon::READY => Ok(()),
        "" => Err(PlaceError::Disconnected("its tether was killed or hangs".to_owned())),
        cause => Err(PlaceError::Disconnected(cause.to_owned())),
    }
}

/// Becomes the tether of the screen whose state folder is the working directory.
pub(crate) fn run() {
    let held = || {
        daemon::detach().step("detach", "the tether")?;
        os::runtime().step("set up", "the tether")?.block_on(async {
            let tether = Tether::new()?;
            daemon::answer(daemon::READY);
            tether.hold().await;
            os::Result::Ok(())
        })
    };
    if let Err(error) = held() {
        daemon::answer(&error.to_string());
    }
}

struct Tether {
    state: ControlDir,
    record: SandboxRecord,
    listeners: Listeners,
    publisher: Publisher,
    idle: IdleWatch,
    watch: Watch,
    /// Readable when the watch has events.
    events: AsyncFd<OwnedFd>,
    _lock: std::fs::File,
}

/// Why a channel has ended.
enum Ending {
    /// The screen has stopped. It holds `start.lock`, so that no start comes between.
    Stopped(Stop, std::fs::File),
    /// The state folder on the host is gone, and the screen has been stopped for that.
    Deleted,
    Lost(PlaceError),
}

impl Tether {
    fn new() -> os::Result<Self> {
        let state = ControlDir::here();
        let orders = std::env::var(ORDERS).ok().and_then(|text| file::decode_record::<Orders>(&text));
        let (orders, record) = orders
            .zip(SandboxRecord::load(&state))
            .ok_or(std::io::ErrorKind::InvalidInput)
            .step("read", ORDERS)?;
        let lock = os::record_lock::exclusive(&state.tether_lock())?;
        let listeners = Listeners::open(&state, orders.devtools_port)?;
        let watch = Watch::over(&[state.path(), &state.home()])?;
        Ok(Self {
            publisher: Publisher::new(state.clone(), record.clone(), listeners.devtools_port()),
            idle: IdleWatch::new(state.clone(), orders.idle_stop),
            events: sys::register(&watch).step("watch", state.path())?,
            watch,
            _lock: lock,
            state,
            record,
            listeners,
        })
    }

    async fn hold(mut self) {
        loop {
            let ending = match self.record.open_channel(&self.state, &|step| tracing::info!("{step}")).await {
                Ok(channel) => self.carry(channel).await,
                Err(error) => Ending::Lost(error),
            };
            let error = match ending {
                Ending::Stopped(stop, _start_lock) => {
                    return self.record.conclude(&self.state, stop).await;
                }
                Ending::Deleted => return self.record.sandbox.leave(&self.state).await,
                Ending::Lost(error) => error,
            };
            if let PlaceError::Gone(how) = &error
                && let Some(_start_lock) = self.try_start_lock()
            {
                return self.record.conclude(&self.state, Stop::new(StopCause::SandboxGone, how)).await;
            }
            let outage = self.publisher.publish_trouble(&error);
            self.listeners.hang_up_on_all().await;
            self.catch_up();
            if self.is_deleted() {
                return;
            }
            // The longer an outage has lasted, the less often we try to connect.
            let pause = (outage / 10).clamp(Duration::from_millis(500), Duration::from_mins(1));
            tokio::time::timeout(pause, self.listeners.await_call()).await.ok();
        }
    }

    /// Takes in what has happened in the state folder.
    fn catch_up(&mut self) {
        self.idle.handle_changes(self.watch.changes());
        log::rotate_if_full(&self.state);
    }

    fn is_deleted(&self) -> bool {
        !self.state.tether_lock().exists()
    }

    /// `None` while a command is starting or stopping the screen, which then has the say.
    fn try_start_lock(&self) -> Option<std::fs::File> {
        file::lock(&self.state.start_lock(), Duration::ZERO).ok()
    }
}
