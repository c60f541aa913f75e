//! Connecting a socket on behalf of another process of ours.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;

use nix::libc;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::foreign_file::describe;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    Abstract(PathBuf),
    /// It undoes the `connect` of a datagram socket.
    Unspecified,
}

impl Address {
    /// Reads a `sockaddr` out of a thread's memory.
    pub(crate) fn read(thread: i32, at: u64, length: usize) -> io::Result<Self> {
        let mut bytes = vec![0; length.min(size_of::<libc::sockaddr_storage>())];
        File::open(format!("/proc/{thread}/mem"))?.read_exact_at(&mut bytes, at)?;
        Self::parse(&bytes).ok_or_else(|| io::Error::from_raw_os_error(libc::EAFNOSUPPORT))
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let port = || rest.first_chunk().copied().map(u16::from_be_bytes);
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        Some(match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_UNSPEC, _) => Self::Unspecified,
            (libc::AF_UNIX, [0, name @ ..]) => Self::Abstract(path(name)),
            (libc::AF_UNIX, _) => Self::Path(path(rest.split(|byte| *byte == 0).next()?)),
            (libc::AF_INET, _) => Self::Internet((*rest.get(2..)?.first_chunk::<4>()?, port()?).into()),
            (libc::AF_INET6, _) => {
                let scope = rest
                    .get(22..)
                    .and_then(<[u8]>::first_chunk)
                    .map_or(0, |scope| u32::from_ne_bytes(*scope));
                let ip = *rest.get(6..)?.first_chunk::<16>()?;
                Self::Internet(std::net::SocketAddrV6::new(ip.into(), port()?, 0, scope).into())
            }
            _ => return None,
        })
    }
}

pub(crate) struct ForeignSocket {
    pub(crate) socket: OwnedFd,
    /// Set if `socket` is only like the other process's, and has to be put in its place with these flags.
    pub(crate) stands_in: Option<i32>,
}

impl ForeignSocket {
    /// Docker's default profile forbids taking another process's descriptor. A new socket then has to do.
    pub(crate) fn take(process: i32, number: i32) -> io::Result<Self> {
        let handle = pidfd_open(Pid::from_raw(process).ok_or(io::ErrorKind::NotFound)?, PidfdFlags::empty())?;
        if let Ok(socket) = pidfd_getfd(handle, number, PidfdGetfdFlags::empty()) {
            return Ok(Self { socket, stands_in: None });
        }
        let mut name = [0; 32];
        let length =
            rustix::fs::getxattr(format!("/proc/{process}/fd/{number}"), "system.sockprotoname", &mut name)?;
        let (family, kind) = match &name[..length] {
            b"TCP\0" => (AddressFamily::INET, SocketType::STREAM),
            b"TCPv6\0" => (AddressFamily::INET6, SocketType::STREAM),
            b"UDP\0" => (AddressFamily::INET, SocketType::DGRAM),
            b"UDPv6\0" => (AddressFamily::INET6, SocketType::DGRAM),
            b"UNIX-STREAM\0" => (AddressFamily::UNIX, SocketType::STREAM),
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        let flags = i32::from_str_radix(&describe(process, number, "flags")?, 8).unwrap_or(0);
        let waits = if flags & libc::O_NONBLOCK == 0 { SocketFlags::empty() } else { SocketFlags::NONBLOCK };
        let socket = net::socket_with(family, kind, waits | SocketFlags::CLOEXEC, None)?;
        // The options of the old socket are lost. This is the one that a browser would miss.
        net::sockopt::set_tcp_nodelay(&socket, true).ok();
        Ok(Self { socket, stands_in: Some(flags) })
    }

    pub(crate) fn is_stream(&self) -> bool {
        net::sockopt::socket_type(&self.socket) == Ok(SocketType::STREAM)
    }

    /// Gives a Unix socket an abstract name, which its peer can read.
    pub(crate) fn name(&self, name: &str) -> io::Result<()> {
        Ok(net::bind(&self.socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?)
    }

    pub(crate) fn connect(&self, address: &Address) -> io::Result<()> {
        Ok(match address {
            Address::Internet(address) => net::connect(&self.socket, address),
            Address::Path(path) => net::connect(&self.socket, &SocketAddrUnix::new(path)?),
            Address::Abstract(name) => {
                net::connect(&self.socket, &SocketAddrUnix::new_abstract_name(name.as_os_str().as_bytes())?)
            }
            Address::Unspecified => net::connect_unspec(&self.socket),
        }?)
    }
}
