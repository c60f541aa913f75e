//! Where a screen runs: on this host, or in a sandbox. No code outside this module asks which, except to report it.

pub(crate) mod budget;
mod description;
mod error;
mod host;
pub(crate) mod sandbox;
pub(crate) mod tether;
mod tethered;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::time::Instant;

pub(crate) use self::description::{Description, describe};
pub(crate) use self::error::PlaceError;
use self::host::Host;
pub(crate) use self::host::{is_for_host, missing_programs};
use self::sandbox::docker::Containers;
use self::sandbox::{Sandbox, SandboxRecord};
use self::tethered::Tethered;
use crate::guest::{CallError, Connection, Owner, ProcessList, Published, lifecycle};
use crate::hermes::{Config, Placement, Profile, Terminal};
use crate::os::{self, Step as _};
use crate::protocol::{Call, FileRequest};
use crate::state::{ControlDir, Counters};

type Result<T> = std::result::Result<T, PlaceError>;

/// Hears of the steps of slow work, such as the pull of an image.
pub(crate) type Progress<'a> = &'a dyn Fn(&str);

/// The place that a screen is in. Its RFB socket and DevTools port are on this host wherever that is.
pub(crate) trait Place {
    /// Restores our connection to a screen that runs. It starts no screen.
    fn attach(&self);

    /// Opens a connection to the screen's guest with a call.
    fn call(&self, call: &Call) -> Result<Connection>;

    /// Opens a connection to the bot's folder of files with a request.
    fn files(&self, request: FileRequest) -> Result<Connection>;

    /// Says what is known of why a call has failed.
    fn explain(&self, error: CallError) -> PlaceError;

    /// Says whether the agent's first use starts the screen, whatever `auto_start` says.
    fn starts_on_use(&self) -> Result<bool>;

    /// Fails if the agent must not use a screen here.
    fn check_agent_belongs(&self) -> Result<()>;

    /// Fails unless a stop could be made now. Call it under `start.lock`.
    fn check_reachable(&self) -> Result<()>;

    /// Says whether there was a screen to stop. Call it under `start.lock`.
    fn stop(&self) -> Result<bool>;

    /// Gives up on a screen that cannot be reached, and leaves whatever runs there. Call it under `start.lock`.
    fn forget(&self) -> Result<()>;

    /// The variables that bind a program to the screen.
    fn variables(&self, published: &Published) -> BTreeMap<String, String>;

    /// Runs a program on the screen with our standard streams, and gives its status. It may replace this process.
    fn exec(&self, words: &[OsString]) -> Result<u8>;

    /// With `follow`, it goes on for good, across rotations and restarts.
    fn copy_log(&self, output: &mut dyn Write, follow: bool) -> Result<()>;

    /// The memory of all the screen's processes, in bytes.
    fn memory(&self, processes: &ProcessList) -> Option<u64>;

    /// The bytes that the screen's logins, caches and files take.
    fn disk_use(&self) -> Option<u64>;

    /// Has the keeper restart whichever part does not answer, even during a hold.
    fn mend(&self) -> Result<()>;
}

/// Where a profile's screen is now, as opposed to where its config would start it. What a stopped one has left
/// is on the host.
pub(crate) fn of(profile: &Profile) -> Box<dyn Place + '_> {
    if is_tethered(profile) { Box::new(Tethered::new(profile)) } else { Box::new(Host::new(profile)) }
}

fn is_tethered(profile: &Profile) -> bool {
    match Owner::find(&ControlDir::of(profile)) {
        Some(Owner::Tether(_)) => true,
        Some(Owner::Keeper(_) | Owner::Launcher(_)) => false,
        Some(Owner::Hidden) | None => SandboxRecord::of(profile).is_some(),
    }
}

/// Starts a screen where it is on record, else where its config says. Returns once the desktop is usable.
pub(crate) fn start(profile: &Profile, progress: Progress<'_>) -> Result<()> {
    let (state, tethered) = (ControlDir::of(profile), Tethered::new(profile));
    let start_lock = lifecycle::lock(&state)?;
    if is_tethered(profile)
        && let Some(record) = tethered.reconnect()?
    {
        return tethered.start(&record, &Config::load(profile.home()).unwrap_or_default());
    }
    if lifecycle::is_running_or_clear(&state)? {
        state.touch_activity();
        return Ok(());
    }
    // A copied profile has the records of the original's sandbox.
    SandboxRecord::erase(&state);

    let (config, begun) = (Config::load(profile.home())?, Instant::now());
    match &config.placement {
        Placement::Host => Host::new(profile).start(&config, &start_lock)?,
        Placement::Sandbox(terminal) => tethered.start(&tethered.enter(terminal, progress)?, &config)?,
        // A bot that is confined to a sandbox must never get a terminal on the host by accident.
        Placement::Refused(backend) => return Err(PlaceError::Refused(backend.clone())),
    }
    Counters::update(&state, |counters| counters.start_seconds = Some(begun.elapsed().as_secs_f64()));
    Ok(())
}

/// Removes the logins and files that a stopped screen has left in its sandbox.
pub(crate) fn erase(profile: &Profile) -> Result<()> {
    let Placement::Sandbox(terminal) = Config::load_placement(profile.home())? else { return Ok(()) };
    block_on(async {
        let is_done = match &terminal {
            Terminal::Docker(settings) => Containers::of(profile, settings).await?.remove_own().await?,
            Terminal::Ssh(_) => false,
            // An instance's files are in the state folder.
            Terminal::Singularity { .. } => true,
        };
        if is_done {
            return Ok(());
        }
        let sandbox = Sandbox::provide(profile, &terminal, &|_| ()).await?;
        SandboxRecord::new(profile, sandbox).erase_storage(&ControlDir::of(profile)).await
    })
}

/// Does a sandbox's work on the calling thread.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    os::runtime().step("set up", "a runtime")?.block_on(work)
}
