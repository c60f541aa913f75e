//! The ports of this machine that a confined program may not connect to. Other sites on loopback stay open to it.

use std::net::{SocketAddr, UdpSocket};
use std::path::Path;

use crate::guest::browser::port;
use crate::guest::proxy;
use crate::hermes::caller;
use crate::os::net::{self, TcpState};
use crate::os::process::Process;

/// Hermes's dashboard and Docker's engine, as they usually listen. They may belong to another user.
const USUAL: [u16; 2] = [9119, 2375];

pub(super) fn is_guarded(address: SocketAddr) -> bool {
    // Only an address of this machine can be bound.
    if proxy::is_forwarder(address) || UdpSocket::bind((address.ip().to_canonical(), 0)).is_err() {
        return false;
    }
    let listening = net::tcp_sockets()
        .filter(|socket| socket.state == TcpState::Listen && socket.local_address.port() == address.port());
    let inodes: Vec<_> = listening.map(|socket| socket.inode).collect();
    let mut servers = Process::all().filter(|process| trusts_local_programs(&process.arguments()));
    USUAL.contains(&address.port())
        || port::is_ours(address.port())
        || (!inodes.is_empty()
            && servers.any(|server| server.sockets().iter().any(|inode| inodes.contains(inode))))
}

/// Says whether a command line is that of a server which gives any local program a shell or a browser.
fn trusts_local_programs(arguments: &[String]) -> bool {
    caller::is_hermes(arguments)
        || arguments.iter().take(2).any(|word| Path::new(word).ends_with("dsh"))
        || arguments.get(..2).is_some_and(|words| words == ["botscreen", "internal"])
        || arguments.iter().any(|word| word.contains("--remote-debugging-port"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_that_trust_local_programs_are_known_by_their_command_lines() {
        for (line, expected) in [
            ("/venv/bin/python /venv/bin/hermes dashboard --port 80", true),
            ("python3 -m hermes_cli.main dashboard", true),
            ("botscreen internal keeper", true),
            ("/opt/chrome --headless --remote-debugging-port=0", true),
            ("python3 -m http.server -d hermes", false),
            ("/usr/bin/botscreen serve", false),
        ] {
            assert_eq!(
                trusts_local_programs(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()),
                expected,
                "{line}"
            );
        }
    }
}
