//! The tether itself: it connects, keeps connecting, and ends once its screen is known to have stopped.

mod doors;
mod link;
mod notices;

use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::unix::AsyncFd;

use self::doors::Doors;
use self::notices::Notices;
use super::{RemoteError, Whereabouts};
use crate::browser::endpoint;
use crate::desktop::keeper::{Stop, StopCause, log};
use crate::desktop::{self, IdleWatch, MARKER};
use crate::hermes::{Config, Profile, StateDir};
use crate::history;
use crate::lease::{Lease, LeaseFile};
use crate::os::watch::Watch;
use crate::os::{self, Step, daemon, file, sys};
use crate::place::PlaceError;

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
pub(crate) fn launch(profile: &Profile, whereabouts: &Whereabouts) -> Result<(), RemoteError> {
    let state = profile.state();
    whereabouts.save(&state)?;
    // A new lock file, so that a copy made of hard links does not share the original's.
    file::remove(&state.tether_lock());
    file::remove(&state.keeper_record());
    let orders = Orders {
        idle_stop: Config::load_idle_stop(profile.home()).unwrap_or_default(),
        devtools_port: endpoint::port(profile)?,
    };
    // It gets our environment, in which `ssh` finds its agent. None of that goes into the sandbox.
    let mut command = sys::ourselves("tether");
    command.current_dir(state.path()).env_remove(MARKER).env(ORDERS, file::encode_record(&orders));
    command.stdin(Stdio::null()).stderr(log::start(&state)?);
    match daemon::summon(&mut command, Duration::from_secs(20))
        .step("start a tether in", state.path())?
        .as_str()
    {
        daemon::READY => Ok(()),
        "" => Err(RemoteError::Unreachable("its tether was killed or hangs".to_owned())),
        cause => Err(RemoteError::Unreachable(cause.to_owned())),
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
    state: StateDir,
    whereabouts: Whereabouts,
    doors: Doors,
    notices: Notices,
    idle: IdleWatch,
    /// The lease at the last look.
    lease: Lease,
    /// Without it, news comes with the next beat.
    watch: Watch,
    /// Tells when the watch has news.
    news: AsyncFd<OwnedFd>,
    _claim: std::fs::File,
}

/// Why a channel is no more.
enum Ending {
    /// The screen has stopped. It holds `start.lock`, so that no start comes between.
    Stopped(Stop, std::fs::File),
    /// The state folder on the host is gone, and the screen has been stopped for that.
    Deleted,
    Lost(PlaceError),
}

impl Tether {
    fn new() -> os::Result<Self> {
        let state = StateDir::here();
        let orders = std::env::var(ORDERS).ok().and_then(|text| file::decode_record::<Orders>(&text));
        let (orders, whereabouts) = orders
            .zip(Whereabouts::load(&state))
            .ok_or(std::io::ErrorKind::InvalidInput)
            .step("read", ORDERS)?;
        let claim = desktop::claim(&state.tether_lock())?;
        let doors = Doors::open(&state, orders.devtools_port)?;
        let watch = Watch::over(&[state.path(), &state.home()])?;
        Ok(Self {
            notices: Notices::new(state.clone(), whereabouts.clone(), doors.devtools_port()),
            idle: IdleWatch::new(state.clone(), orders.idle_stop),
            lease: LeaseFile::new(state.clone()).read(),
            news: sys::register(&watch).step("watch", state.path())?,
            watch,
            _claim: claim,
            state,
            whereabouts,
            doors,
        })
    }

    async fn hold(mut self) {
        loop {
            let ending = match self.whereabouts.anchor(&self.state, &|step| tracing::info!("{step}")).await {
                Ok(channel) => self.carry(channel).await,
                Err(error) => Ending::Lost(error),
            };
            let error = match ending {
                Ending::Stopped(stop, _start_lock) => {
                    return self.whereabouts.conclude(&self.state, stop).await;
                }
                Ending::Deleted => return self.whereabouts.place.leave(&self.state).await,
                Ending::Lost(error) => error,
            };
            if let PlaceError::Gone(how) = &error
                && let Some(_start_lock) = self.try_start_lock()
            {
                return self.whereabouts.conclude(&self.state, Stop::new(StopCause::SandboxGone, how)).await;
            }
            let outage = self.notices.post_trouble(&error);
            self.doors.turn_away().await;
            self.catch_up();
            if self.is_deleted() {
                return;
            }
            // The longer an outage has lasted, the less it is worth to hammer on the host's door.
            let pause = (outage / 10).clamp(Duration::from_millis(500), Duration::from_mins(1));
            tokio::time::timeout(pause, self.doors.knock()).await.ok();
        }
    }

    /// Takes in what has happened in the state folder.
    fn catch_up(&mut self) {
        self.idle.handle_news(self.watch.changes());
        let file = LeaseFile::new(self.state.clone());
        let before = std::mem::replace(&mut self.lease, file.read());
        if before.holder != self.lease.holder {
            self.idle.handle_use();
            if !file.is_our_change(&self.lease) {
                history::note_foreign_change(&self.state, &before, &self.lease);
            }
        }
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
