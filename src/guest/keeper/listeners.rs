//! The guest's listening sockets. The keeper holds them, so that clients wait while a guest is restarted.

use std::io;
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixListener;

use crate::guest::browser::port;
use crate::os::{self, file};
use crate::state::ControlDir;

pub(super) struct Listeners {
    calls: UnixListener,
    devtools: TcpListener,
}

impl Listeners {
    pub(super) fn open(state: &ControlDir, devtools_port: u16) -> os::Result<Self> {
        Ok(Self {
            calls: file::listen(&state.guest_socket())?,
            devtools: port::listen(state, devtools_port)?,
        })
    }

    /// Each is readable while a client waits for the guest.
    pub(super) fn fds(&self) -> [BorrowedFd<'_>; 2] {
        [self.calls.as_fd(), self.devtools.as_fd()]
    }

    pub(super) fn devtools_port(&self) -> Option<u16> {
        Some(self.devtools.local_addr().ok()?.port())
    }

    /// All that a guest is passed.
    pub(super) fn copies(&self, [unnamed, named]: &[UnixListener; 2]) -> io::Result<[OwnedFd; 4]> {
        let copy = |socket: &dyn AsFd| socket.as_fd().try_clone_to_owned();
        Ok([copy(&self.calls)?, copy(&self.devtools)?, copy(unnamed)?, copy(named)?])
    }
}
