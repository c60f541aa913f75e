//! A sandbox as a place: the screen's keeper is there, and a tether stands in for it on this host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::host::Host;
use super::sandbox::{Sandbox, SandboxRecord, docker};
use super::{Place, PlaceError, Progress, Result, block_on, tether};
use crate::guest::keeper::{LaunchError, Record, Stop, StopCause};
use crate::guest::{CallError, Connection, Owner, Presence, ProcessList, Published, State, exec, lifecycle};
use crate::hermes::{Config, Profile, Terminal};
use crate::os::{self, Step as _, file, process};
use crate::protocol::{self, Call, FileRequest, Reply, Request};
use crate::state::ControlDir;

/// How long a command waits for a tether that was started again to say how things stand.
const ATTACH_TIMEOUT: Duration = Duration::from_secs(10);
/// For a question that takes the sandbox no time.
const QUICK_TIMEOUT: Duration = Duration::from_secs(5);
const LOG_TIMEOUT: Duration = Duration::from_secs(30);
/// Enough to connect anew, to wait out another start and to start.
const LIFECYCLE_TIMEOUT: Duration = Duration::from_mins(2);

const MAX_LOG: usize = 2 << 20;

pub(super) struct Tethered<'a> {
    profile: &'a Profile,
    state: ControlDir,
}

impl<'a> Tethered<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        Self { profile, state: ControlDir::of(profile) }
    }

    /// Finds or makes the sandbox of a terminal, and starts a tether to it. Call it under `start.lock`.
    pub(super) fn enter(&self, terminal: &Terminal, progress: Progress<'_>) -> Result<SandboxRecord> {
        let record = block_on(async {
            let record =
                SandboxRecord::new(self.profile, Sandbox::provide(self.profile, terminal, progress).await?);
            // Tried from here first, so that a sandbox where botscreen cannot work never comes on record.
            let tried = async {
                record.sandbox.check_programs(&self.state).await?;
                record.open_channel(&self.state, progress).await
            };
            if let Err(error) = tried.await {
                record.sandbox.leave(&self.state).await;
                return Err(docker::with_image_advice(self.profile, terminal, error).await);
            }
            Ok(record)
        });
        let record = record.inspect_err(|error| {
            // `status` asks no SSH host and starts no instance, so it learns the cause from this record.
            Record::save(
                &self.state,
                State::Stopped,
                Some(Stop::new(StopCause::StartFailed, error.to_string())),
            )
            .ok();
        })?;
        tether::launch(self.profile, &record).map(|()| record)
    }

    fn measure(&self, request: Request) -> Option<u64> {
        Presence::of(&self.state).published?;
        let Reply::Size(bytes) = self.ask(request, QUICK_TIMEOUT).ok()? else { return None };
        Some(bytes)
    }

    pub(super) fn start(&self, record: &SandboxRecord, config: &Config) -> Result<()> {
        let (settings, proxy) = (Box::new(config.desktop.clone()), config.proxy.clone());
        if let Err(error) = self.ask(
            Request::Start { geometry: config.geometry, webgl: config.webgl, settings, proxy },
            LIFECYCLE_TIMEOUT,
        ) {
            // A screen that is there all the same, or may be, has to stay on record.
            if let PlaceError::Call(CallError::Failed(cause)) = &error
                && let Err(PlaceError::Call(CallError::Failed(_))) = self.ask(Request::Memory, QUICK_TIMEOUT)
            {
                self.conclude(
                    record,
                    Stop::new(StopCause::StartFailed, cause.lines().next().unwrap_or_default()),
                )?;
            }
            return Err(error);
        }
        self.state.touch_activity();
        match lifecycle::settle(&self.state)?.state {
            State::Running => Ok(()),
            other => Err(LaunchError::Unsettled(other).into()),
        }
    }

    /// The sandbox that the screen is in, with its tether running. `None` if the sandbox has gone. Call it under
    /// `start.lock`.
    pub(super) fn reconnect(&self) -> Result<Option<SandboxRecord>> {
        let Some(record) = SandboxRecord::of(self.profile).transpose()? else { return Ok(None) };
        if let Err(PlaceError::Gone(how)) = block_on(record.sandbox.check()) {
            return self.conclude(&record, Stop::new(StopCause::SandboxGone, how)).map(|()| None);
        }
        if self.needs_tether() {
            self.replace_tether(&record)?;
        }
        Ok(Some(record))
    }

    /// True if the tether has been killed, or another version of botscreen has started it.
    fn needs_tether(&self) -> bool {
        match Owner::find(&self.state) {
            Some(Owner::Tether(_)) => {
                Record::load(&self.state).is_some_and(|record| record.protocol != protocol::VERSION)
            }
            owner => owner.is_none(),
        }
    }

    fn replace_tether(&self, record: &SandboxRecord) -> Result<()> {
        self.end_tether();
        tether::launch(self.profile, record)
    }

    fn end_tether(&self) {
        if let Some(Owner::Tether(tether)) = Owner::find(&self.state) {
            process::end(&[tether], Duration::from_secs(1));
        }
    }

    fn conclude(&self, record: &SandboxRecord, stop: Stop) -> Result<()> {
        self.end_tether();
        block_on(async {
            record.conclude(&self.state, stop).await;
            Ok(())
        })
    }

    fn open(&self, socket: &Path, call: &Call) -> Result<Connection> {
        file::connect(socket)
            .and_then(|socket| Connection::open(socket, call))
            .map_err(|error| self.explain(error.into()))
    }

    /// Opens a call to the tether's remote end.
    fn request(&self, request: Request) -> Result<Connection> {
        self.open(&self.state.tether_socket(), &Call::unfenced(request))
    }

    fn ask(&self, request: Request, timeout: Duration) -> Result<Reply> {
        Ok(self.request(request)?.reply(Some(timeout)).map_err(|error| self.explain(error))?.0)
    }
}

impl Place for Tethered<'_> {
    fn attach(&self) {
        let needed_tether = self.needs_tether();
        // A command that holds the lock for longer sees to the tether itself.
        if needed_tether
            && let Ok(_start_lock) = file::lock(&self.state.start_lock(), Duration::from_secs(2))
            && self.needs_tether()
            && let Some(Ok(record)) = SandboxRecord::of(self.profile)
            && let Err(error) = self.replace_tether(&record)
        {
            tracing::warn!("{error}");
        }
        // A screen with a marker is not starting: another command has just brought its tether back.
        if needed_tether || self.state.sandbox_marker().exists() {
            lifecycle::await_state(&self.state, ATTACH_TIMEOUT, |state| state != State::Starting).ok();
        }
    }

    fn call(&self, call: &Call) -> Result<Connection> {
        self.open(&self.state.guest_socket(), call)
    }

    fn files(&self, request: FileRequest) -> Result<Connection> {
        self.request(Request::Files(request))
    }

    /// The tether puts the cause on record before it hangs up.
    fn explain(&self, error: CallError) -> PlaceError {
        let CallError::Lost(error) = error else { return error.into() };
        let recorded = Record::load(&self.state)
            .and_then(|record| record.trouble.or(record.stop.map(|stop| stop.detail)));
        PlaceError::Disconnected(
            recorded.unwrap_or_else(|| format!("the link to the sandbox failed: {error}")),
        )
    }

    fn starts_on_use(&self) -> Result<bool> {
        Ok(true)
    }

    fn check_agent_belongs(&self) -> Result<()> {
        Ok(())
    }

    fn check_reachable(&self) -> Result<()> {
        self.reconnect()?.map_or(Ok(()), |_| self.ask(Request::Ping, LIFECYCLE_TIMEOUT).map(drop))
    }

    fn stop(&self) -> Result<bool> {
        let Some(record) = self.reconnect()? else { return Host::new(self.profile).stop() };
        let Reply::Stopped { was_running } = self.ask(Request::Stop, LIFECYCLE_TIMEOUT)? else {
            return Err(CallError::Nonsense.into());
        };
        self.conclude(&record, Stop::requested()).map(|()| was_running)
    }

    fn forget(&self) -> Result<()> {
        if let Some(Ok(record)) = SandboxRecord::of(self.profile) {
            return self.conclude(&record, Stop::new(StopCause::Requested, "its sandbox was given up on"));
        }
        SandboxRecord::erase(&self.state);
        Ok(())
    }

    fn variables(&self, published: &Published) -> BTreeMap<String, String> {
        published.binding()
    }

    fn exec(&self, words: &[OsString]) -> Result<u8> {
        let _in_use = exec::mark_in_use(&self.state)?;
        tether::relay_streams(self.request(Request::Exec(words.to_vec()))?, |error| self.explain(error))
    }

    /// It is the desktop's log while that can be had, and otherwise the tether's.
    fn copy_log(&self, output: &mut dyn Write, follow: bool) -> Result<()> {
        if matches!(Presence::of(&self.state).state, State::Stopped | State::Unreachable) {
            return Host::new(self.profile).copy_log(output, follow);
        }
        let (log, mut copied) = (self.request(Request::Log { follow })?, 0);
        while (follow || copied < MAX_LOG)
            && let (Reply::Output { .. }, bytes) =
                log.reply((!follow).then_some(LOG_TIMEOUT)).map_err(|error| self.explain(error))?
        {
            copied += bytes.len().max(1024);
            let text = String::from_utf8_lossy(&bytes).replace(|character| !os::is_printable(character), "");
            output.write_all(text.as_bytes()).and_then(|()| output.flush()).step("copy", "the log")?;
        }
        Ok(())
    }

    fn memory(&self, _: &ProcessList) -> Option<u64> {
        self.measure(Request::Memory)
    }

    fn disk_use(&self) -> Option<u64> {
        self.measure(Request::DiskUse)
    }

    fn mend(&self) -> Result<()> {
        self.ask(Request::Mend, QUICK_TIMEOUT).map(drop)
    }
}
