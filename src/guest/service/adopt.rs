//! Connecting to a screen's guest. A screen of Hermes's own launcher has none, and neither has one whose keeper is
//! older than the guest. Such a screen is adopted: it gets a guest at its first call, which lives as long as its X server.

use std::io::ErrorKind::{ConnectionRefused, NotFound};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use crate::guest::x11::{Address, Display};
use crate::guest::{LastUse, MARKER, Owner, Recorder, environment};
use crate::os::sys::{self, Spawn as _};
use crate::os::{self, Step as _, daemon, file};
use crate::state::ControlDir;

const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn connect(state: &ControlDir) -> os::Result<UnixStream> {
    let socket = state.guest_socket();
    let unless_absent = || match file::connect(&socket) {
        Err(error)
            if matches!(error.kind(), NotFound | ConnectionRefused)
                && matches!(Owner::find(state), Some(Owner::Keeper(_) | Owner::Launcher(_))) =>
        {
            None
        }
        connected => Some(connected.step("connect to", &socket)),
    };
    unless_absent().unwrap_or_else(|| {
        let _turn = file::lock(&socket.with_extension("lock"), LOCK_TIMEOUT)?;
        unless_absent().unwrap_or_else(|| adopt(state))
    })
}

fn adopt(state: &ControlDir) -> os::Result<UnixStream> {
    let socket = state.guest_socket();
    let mut command = sys::ourselves("adopt");
    command.current_dir(state.path()).env_clear().envs(environment::inherited());
    command.envs(state.identity().map(|identity| (MARKER, identity))).close_inherited_files();
    command.stdin(OwnedFd::from(file::listen(&socket)?)).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().step("start a guest in", state.path())?;
    file::connect(&socket).step("connect to", &socket)
}

/// Becomes the guest of the screen whose folder is the working directory. Stdin is the listening socket.
pub(crate) fn run_adopted() -> anyhow::Result<()> {
    daemon::detach()?;
    let address = Address::published(&ControlDir::here())?;
    let display = Display::connect(&address)?;
    std::thread::Builder::new().spawn(move || {
        display.await_disconnect();
        std::process::exit(0)
    })?;
    super::serve(
        std::io::stdin().as_fd().try_clone_to_owned()?.into(),
        &address,
        None,
        LastUse::new(),
        Recorder::new(address.clone()),
    )
}
