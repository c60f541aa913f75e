//! This machine as a place.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;

use super::budget::Budget;
use super::{Place, PlaceError, Result};
use crate::guest::browser::{Browser, endpoint};
use crate::guest::confine::Confinement;
use crate::guest::health::Message;
use crate::guest::keeper::{IdleStop, Orders};
use crate::guest::{self, CallError, Connection, Folder, ProcessList, Published, exec, lifecycle, service};
use crate::hermes::{Config, Placement, Profile};
use crate::os::{self, Step as _};
use crate::protocol::{Call, FileRequest, Request};
use crate::state::ControlDir;

/// We run none of these. The dock opens the first, and Hermes calls a screen installed only if it finds the rest.
const COMPANIONS: [&str; 6] =
    ["xfce4-terminal", "dbus-run-session", "xauth", "xdpyinfo", "setxkbmap", "xprop"];

pub(crate) fn is_for_host(profile: &Profile) -> bool {
    Config::load(profile.home()).unwrap_or_default().placement == Placement::Host
}

/// What a profile's screen needs from this machine and lacks: the desktop's programs, and whether Chromium.
pub(crate) fn missing_programs(profile: &Profile) -> (Vec<&'static str>, bool) {
    if !is_for_host(profile) {
        return (Vec::new(), false);
    }
    let mut missing = guest::missing_programs();
    missing.extend(COMPANIONS.iter().filter(|program| which::which(program).is_err()));
    (missing, Browser::find(profile.home()).is_none())
}

pub(super) struct Host<'a> {
    profile: &'a Profile,
    state: ControlDir,
}

impl<'a> Host<'a> {
    pub(super) fn new(profile: &'a Profile) -> Self {
        Self { profile, state: ControlDir::of(profile) }
    }

    pub(super) fn start(&self, config: &Config, start_lock: &File) -> Result<()> {
        let missing = guest::missing_programs();
        if !missing.is_empty() {
            return Err(PlaceError::NotInstalled(missing));
        }
        // Xvnc keeps its lock and compiles its keymap in /tmp, whatever `TMPDIR` says.
        os::user::check_writable("/tmp".as_ref()).step("write in", "/tmp")?;
        let _reservation = Budget::reserve(config)?;
        let orders = Orders {
            profile: self.profile.name().to_owned(),
            geometry: config.geometry,
            webgl: config.webgl,
            extensions: config.extensions.clone(),
            confinement: config
                .confine
                .then(|| Confinement::new(self.profile, config.share.clone()))
                .transpose()?,
            devtools_port: endpoint::port(self.profile)?,
            idle_stop: Some(IdleStop { after: config.idle_stop }),
            browser_data: None,
            hides_folder: false,
            records_start_time: true,
            settings: config.desktop.clone(),
            proxies: config.proxy.clone().or_environment()?,
            cgroup: os::cgroup::given(),
        };
        Ok(lifecycle::launch(&self.state, &orders, start_lock)?)
    }

    fn belongs_in_sandbox(&self) -> Result<bool> {
        Ok(Config::load_placement(self.profile.home())? != Placement::Host)
    }
}

impl Place for Host<'_> {
    fn attach(&self) {}

    fn call(&self, call: &Call) -> Result<Connection> {
        Ok(Connection::open(service::connect(&self.state)?, call).map_err(CallError::from)?)
    }

    /// A thread answers, as the remote end of a tether does for a sandbox.
    fn files(&self, request: FileRequest) -> Result<Connection> {
        self.state.create()?;
        let folder = Folder(self.state.desktop().downloads());
        let serve = move |client: Connection| {
            client.serve(|call| match call.request {
                Request::Files(request) => folder.answer(request, &client),
                _ => Err(CallError::Nonsense.into()),
            });
        };
        let call = Call::unfenced(Request::Files(request));
        let opened = Connection::on_thread(serve).and_then(|socket| Connection::open(socket, &call));
        Ok(opened.map_err(CallError::from)?)
    }

    fn explain(&self, error: CallError) -> PlaceError {
        error.into()
    }

    fn starts_on_use(&self) -> Result<bool> {
        self.belongs_in_sandbox()
    }

    fn check_agent_belongs(&self) -> Result<()> {
        if self.belongs_in_sandbox()? { Err(PlaceError::Misplaced) } else { Ok(()) }
    }

    fn check_reachable(&self) -> Result<()> {
        Ok(())
    }

    fn stop(&self) -> Result<bool> {
        Ok(lifecycle::end(&self.state))
    }

    fn forget(&self) -> Result<()> {
        Ok(())
    }

    fn variables(&self, published: &Published) -> BTreeMap<String, String> {
        published.binding_with_browser(&self.state)
    }

    fn exec(&self, words: &[OsString]) -> Result<u8> {
        Ok(exec::become_program(&self.state, words)?)
    }

    fn copy_log(&self, mut output: &mut dyn Write, follow: bool) -> Result<()> {
        Ok(guest::copy_log(&self.state, &mut output, follow, None)?)
    }

    fn memory(&self, processes: &ProcessList) -> Option<u64> {
        processes.memory(&self.state)
    }

    fn disk_use(&self) -> Option<u64> {
        let own_profile = Browser::find(self.profile.home())
            .map(|browser| browser.data)
            .filter(|data| !data.starts_with(self.state.path()));
        Some(os::file::disk_use(self.state.path()) + own_profile.map_or(0, |data| os::file::disk_use(&data)))
    }

    fn mend(&self) -> Result<()> {
        Ok(Message::Mend.send(&self.state)?)
    }
}
