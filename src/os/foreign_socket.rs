//! Connecting a socket on behalf of another process of ours.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd as _, OwnedFd};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};

use nix::libc;
use rustix::fs::{Mode, OFlags};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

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

/// A file that a path has led to. The path may change, and this does not.
pub(crate) struct Pinned(OwnedFd);

impl Pinned {
    /// The file itself, even if it is a symbolic link.
    pub(crate) fn exactly(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Follows the path from a thread's root. A link can still lead out of that: `openat2` could prevent it, but
    /// systemd's `RestrictSUIDSGID` forbids that call.
    pub(crate) fn from_root_of(thread: i32, path: &Path) -> io::Result<Self> {
        let mut whole =
            OsString::from(format!("/proc/{thread}/{}/", if path.is_absolute() { "root" } else { "cwd" }));
        whole.push(path);
        Ok(Self(rustix::fs::open(whole, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Says whether it is on one of the mounts that a thread sees.
    pub(crate) fn is_mounted_for(&self, thread: i32) -> io::Result<bool> {
        let about = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", self.0.as_raw_fd()))?;
        let mount =
            about.lines().find_map(|line| line.strip_prefix("mnt_id:")).ok_or(io::ErrorKind::InvalidData)?;
        let mounts = std::fs::read(format!("/proc/{thread}/mountinfo"))?;
        Ok(String::from_utf8_lossy(&mounts).lines().any(|line| line.split(' ').next() == Some(mount.trim())))
    }

    /// A path that leads to it for as long as this lives.
    pub(crate) fn handle(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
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
        let about = std::fs::read_to_string(format!("/proc/{process}/fdinfo/{number}"))?;
        let flags = about
            .lines()
            .find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok())
            .unwrap_or(0);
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
