//! The keeper's threads that make the connections of confined programs, and do what else Landlock cannot restrict.
//!
//! A program could change an address after it had been checked, so the kernel is never left to use it. The broker
//! copies the address, checks the copy, and connects the program's socket itself.

use std::io::{self, Read as _, Write as _};
use std::os::fd::{AsFd as _, BorrowedFd};
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;

use super::policy::Policy;
use super::{Method, guarded_ports};
use crate::os::foreign_file::{self, Pinned};
use crate::os::foreign_socket::{Address, ForeignSocket};
use crate::os::process::{self, Process};
use crate::os::seccomp::{Call, Listener, Notification};
use crate::os::{self, net};

/// How the name of a socket begins that the broker has connected to an X display. The program's pid follows.
const NAME_PREFIX: &str = "botscreen-program-";

/// The program at the other end of a Unix socket.
#[derive(Clone, Copy)]
pub(in crate::guest) struct Peer {
    /// Unset if it is in a pid namespace that we cannot see.
    pub(in crate::guest) pid: Option<i32>,
    pub(in crate::guest) is_confined: bool,
}

impl Peer {
    /// The kernel names the broker as the peer of every confined program's socket.
    pub(in crate::guest) fn of(socket: &UnixStream) -> Self {
        let (pid, address) = (net::peer_pid(socket), socket.peer_addr().ok());
        if pid != Some(std::os::unix::process::parent_id().cast_signed()) {
            return Self { pid, is_confined: false };
        }
        let name = address.as_ref().and_then(|address| str::from_utf8(address.as_abstract_name()?).ok());
        Self {
            pid: name.and_then(|name| name.strip_prefix(NAME_PREFIX)?.split('-').next()?.parse().ok()),
            is_confined: true,
        }
    }
}

/// Gives the keeper the listener of a program that is about to be confined.
pub(super) fn register(mut keeper: UnixStream, listener: BorrowedFd<'_>, policy: &Policy) -> io::Result<()> {
    net::send_file(&keeper, listener)?;
    keeper.write_all(&serde_json::to_vec(policy)?)
}

pub(in crate::guest) fn serve(programs: UnixListener) -> io::Result<()> {
    std::thread::Builder::new()
        .spawn(move || {
            programs.set_nonblocking(false).ok();
            for program in programs.incoming().flatten() {
                // With no thread the program gets no connections, ends, and is started again.
                std::thread::Builder::new().spawn(|| Broker::take(program).map(Broker::serve)).ok();
            }
        })
        .map(drop)
}

struct Broker {
    listener: Listener,
    policy: Policy,
}

impl Broker {
    fn take(mut program: UnixStream) -> io::Result<Arc<Self>> {
        let (listener, mut policy) = (Listener(net::receive_file(&program)?), Vec::new());
        program.read_to_end(&mut policy)?;
        Ok(Arc::new(Self { listener, policy: serde_json::from_slice(&policy)? }))
    }

    fn serve(self: Arc<Self>) {
        while let Some(notification) = self.listener.next() {
            match notification.call {
                Call::Signal(target) if may_signal(notification.thread, target) => {
                    self.listener.allow(&notification);
                }
                Call::Signal(_) => {
                    self.listener.answer(&notification, Err(io::ErrorKind::PermissionDenied.into()));
                }
                Call::ChangeMode { start, path_at, mode } => {
                    self.listener
                        .answer(&notification, self.change_mode(&notification, start, path_at, mode));
                }
                Call::OpenTerminal { master, flags } => {
                    let given =
                        foreign_file::open_terminal(notification.thread, master).and_then(|terminal| {
                            self.listener.give_file(&notification, None, terminal.as_fd(), flags)
                        });
                    if given.is_err() {
                        self.listener.answer(&notification, given);
                    }
                }
                Call::Connect { socket, address_at, length } => {
                    // A connection can take minutes to fail.
                    let (broker, notification) = (Arc::clone(&self), Arc::new(notification));
                    let waiting = Arc::clone(&notification);
                    let connect = move || {
                        let address = Address::read(waiting.thread, address_at, length);
                        broker.listener.answer(
                            &waiting,
                            address.and_then(|address| broker.connect(&waiting, socket, address)),
                        );
                    };
                    if let Err(error) = std::thread::Builder::new().spawn(connect) {
                        self.listener.answer(&notification, Err(error));
                    }
                }
            }
        }
    }

    fn change_mode(
        &self,
        notification: &Notification,
        start: Option<i32>,
        path_at: Option<u64>,
        mode: u32,
    ) -> io::Result<()> {
        let path = path_at.map(|at| foreign_file::read_path(notification.thread, at)).transpose()?;
        let file = Pinned::as_seen_by(notification.thread, start, &path.unwrap_or_default())?;
        if !(self.policy.may_write(&file.handle().read_link()?) && self.listener.is_waiting(notification)) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        std::fs::set_permissions(file.handle(), std::fs::Permissions::from_mode(mode))
    }

    fn connect(&self, notification: &Notification, number: i32, address: Address) -> io::Result<()> {
        let refusal = || io::Error::from(io::ErrorKind::PermissionDenied);
        let (process, _) = process::of_thread(notification.thread).ok_or_else(refusal)?;
        let socket = ForeignSocket::take(process, number)?;
        let pinned = match &address {
            Address::Path(path) | Address::Abstract(path) if self.policy.sockets.contains(path) => {
                socket.name(&format!("{NAME_PREFIX}{process}-{}", os::random_text::<6>())).ok();
                matches!(address, Address::Path(_)).then(|| Pinned::exactly(path)).transpose()?
            }
            Address::Path(path) => {
                let pinned = Pinned::as_seen_by(notification.thread, None, path)?;
                let is_in_sight = match self.policy.method {
                    Method::Bubblewrap => pinned.is_mounted_for(notification.thread)?,
                    Method::Landlock(_) => self.policy.may_write(&pinned.handle().read_link()?),
                };
                Some(is_in_sight.then_some(pinned).ok_or_else(refusal)?)
            }
            Address::Internet(address) if socket.is_stream() && guarded_ports::is_guarded(*address) => {
                return Err(refusal());
            }
            Address::Abstract(_) => return Err(io::Error::from_raw_os_error(111 /* ECONNREFUSED */)),
            Address::Internet(_) | Address::Unspecified => None,
        };
        if !self.listener.is_waiting(notification) {
            return Err(refusal());
        }
        let outcome =
            socket.connect(&pinned.as_ref().map_or(address, |pinned| Address::Path(pinned.handle())));
        if let Some(flags) = socket.stands_in {
            self.listener.give_file(notification, Some(number), socket.socket.as_fd(), flags)?;
        }
        outcome
    }
}

/// Says whether every process that `kill(target)` would reach is one of this screen's confined programs.
fn may_signal(thread: i32, target: i32) -> bool {
    let keeper = std::process::id().cast_signed();
    let is_confined = |thread: i32| {
        let Some(((process, filters), (_, own_filters))) =
            process::of_thread(thread).zip(process::of_thread(keeper))
        else {
            // The kernel says that there is no such process.
            return true;
        };
        let mut ancestors =
            std::iter::successors(Some(process), |pid| Some(Process::open(*pid)?.stat()?.ppid));
        filters > own_filters && (Process::open(process).is_none() || ancestors.any(|pid| pid == keeper))
    };
    let group = match target {
        1.. => return is_confined(target),
        -1 => return false,
        0 => process::of_thread(thread).and_then(|(process, _)| Some(Process::open(process)?.stat()?.pgrp)),
        _ => target.checked_neg(),
    };
    Process::all()
        .filter(|process| process.stat().map(|stat| stat.pgrp) == group)
        .all(|process| is_confined(process.pid()))
}
