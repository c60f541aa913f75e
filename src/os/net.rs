//! The kernel's tables of sockets, the peers of connections, and descriptors that travel over them.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

pub(crate) use procfs::net::{TcpNetEntry, TcpState};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

pub(crate) fn tcp_sockets() -> impl Iterator<Item = TcpNetEntry> {
    [procfs::net::tcp, procfs::net::tcp6].into_iter().flat_map(|table| table().unwrap_or_default())
}

/// The other end of a connection on loopback.
pub(crate) fn client_socket(connection: &tokio::net::TcpStream) -> Option<TcpNetEntry> {
    let ends = connection.peer_addr().ok().zip(connection.local_addr().ok());
    // The kernel's table can skip a row while other sockets come and go.
    ends.and_then(|(theirs, ours)| (0..3).find_map(|_| tcp_socket(theirs, ours)))
}

/// The process that has opened a connection, unless it is in a pid namespace that we cannot see.
pub(crate) fn peer_pid(socket: &UnixStream) -> Option<i32> {
    let peer = nix::sys::socket::getsockopt(socket, nix::sys::socket::sockopt::PeerCredentials).ok()?;
    Some(peer.pid()).filter(|pid| *pid > 0)
}

/// Connects to an abstract socket. Any user can have bound its name, so this does not wait for room in its queue.
pub(crate) fn connect_at_once(name: &str) -> io::Result<UnixStream> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, connect, socket_with};
    let socket = socket_with(
        AddressFamily::UNIX,
        SocketType::STREAM,
        SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
        None,
    )?;
    connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
    let socket = UnixStream::from(socket);
    socket.set_nonblocking(false).map(|()| socket)
}

pub(crate) fn peer_uid(socket: &UnixStream) -> Option<u32> {
    nix::sys::socket::getsockopt(socket, nix::sys::socket::sockopt::PeerCredentials)
        .ok()
        .map(|peer| peer.uid())
}

/// Sends one byte, and a descriptor with it.
pub(crate) fn send_file(socket: &UnixStream, file: BorrowedFd<'_>) -> io::Result<()> {
    let (mut space, files) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [file]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Takes what [`send_file`] has sent.
pub(crate) fn receive_file(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    file.ok_or_else(|| io::ErrorKind::InvalidData.into())
}

fn tcp_socket(from: SocketAddr, to: SocketAddr) -> Option<TcpNetEntry> {
    let same = |one: SocketAddr, other: SocketAddr| {
        one.port() == other.port() && one.ip().to_canonical() == other.ip()
    };
    // A socket that has been closed has no inode, and shows uid 0 whoever made it.
    tcp_sockets().find(|socket| {
        socket.inode != 0 && same(socket.local_address, from) && same(socket.remote_address, to)
    })
}

pub(crate) struct UnixSocket {
    pub(crate) inode: u64,
    pub(crate) connected: bool,
    pub(crate) name: String,
}

/// The named rows of `/proc/net/unix`, read as bytes because any user can bind a name that is not UTF-8.
pub(crate) fn unix_sockets() -> Vec<UnixSocket> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let row = |line: &str| match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, _, _, state, inode, ref name @ ..] if !name.is_empty() => {
            Some(UnixSocket { inode: inode.parse().ok()?, connected: state == "03", name: name.join(" ") })
        }
        _ => None,
    };
    String::from_utf8_lossy(&table).lines().filter_map(row).collect()
}
