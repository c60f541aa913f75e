//! `keeper.json`: what a keeper is doing, or why the last one stopped. A tether keeps one on the host
//! for the keeper in its sandbox.

use serde::{Deserialize, Serialize};

use crate::guest::State;
use crate::guest::confine::Method;
use crate::guest::health::Component;
use crate::os::{self, file};
use crate::state::ControlDir;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StopCause {
    Requested,
    Idle,
    StartFailed,
    CrashLoop,
    /// The keeper ended with no chance to say why.
    Killed,
    /// Its container or instance has stopped or been removed.
    SandboxGone,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stop {
    pub(crate) cause: StopCause,
    /// For people to read.
    pub(crate) detail: String,
}

impl Stop {
    pub(crate) fn new(cause: StopCause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into() }
    }

    pub(crate) fn requested() -> Self {
        Self::new(StopCause::Requested, "stopped on request")
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) state: State,
    pub(crate) stop: Option<Stop>,
    /// The pid of Xvnc, while the screen runs.
    pub(crate) x_server: Option<i32>,
    /// Where the DevTools gate listens, while the screen runs.
    pub(crate) devtools_port: Option<u16>,
    /// How the screen is confined, while it runs.
    pub(crate) confinement: Option<Method>,
    /// The part that does not answer, while the screen runs.
    pub(crate) hung: Option<Component>,
    /// Why the sandbox is unreachable, while it is.
    pub(crate) trouble: Option<String>,
    /// The version of the protocol that its writer speaks.
    #[serde(default)]
    pub(crate) protocol: u32,
    /// The identity of the state folder, which tells a copied record from one made here.
    folder: Option<String>,
}

impl Record {
    pub(crate) fn load(state: &ControlDir) -> Option<Self> {
        let record: Self = file::load_record(&state.keeper_record())?;
        (record.state == State::Stopped || record.folder == state.identity()).then_some(record)
    }

    pub(crate) fn save(folder: &ControlDir, state: State, stop: Option<Stop>) -> os::Result<()> {
        Self { stop, ..Self::new(folder, state) }.write(folder)
    }

    pub(crate) fn save_running(
        folder: &ControlDir,
        x_server: Option<i32>,
        devtools_port: Option<u16>,
        confinement: Option<Method>,
        hung: Option<Component>,
    ) -> os::Result<()> {
        Self { x_server, devtools_port, confinement, hung, ..Self::new(folder, State::Running) }.write(folder)
    }

    pub(crate) fn save_unreachable(folder: &ControlDir, trouble: String) -> os::Result<()> {
        Self { trouble: Some(trouble), ..Self::new(folder, State::Unreachable) }.write(folder)
    }

    fn new(folder: &ControlDir, state: State) -> Self {
        Self {
            state,
            stop: None,
            x_server: None,
            devtools_port: None,
            confinement: None,
            hung: None,
            trouble: None,
            protocol: crate::protocol::VERSION,
            folder: folder.identity(),
        }
    }

    fn write(&self, folder: &ControlDir) -> os::Result<()> {
        let saved = file::save_record(&folder.keeper_record(), self);
        if saved.is_err() && !matches!(self.state, State::Running | State::Recovering) {
            // No record is better than one that is no longer true.
            file::remove(&folder.keeper_record());
        }
        saved
    }

    /// Why the screen is stopped, given that no keeper is alive.
    pub(crate) fn last_stop(self) -> Stop {
        self.stop.unwrap_or_else(|| {
            Stop::new(StopCause::Killed, "its keeper was killed, or the machine went down")
        })
    }
}
