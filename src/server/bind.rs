//! Taking the server's address, or finding that another botscreen serves there already.

use std::fs::File;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::bail;

use super::Token;
use crate::hermes::Root;
use crate::os::file;

pub(crate) enum Bound {
    /// The file marks the address as this root's for as long as it is open.
    Listening(TcpListener, Option<File>),
    /// Another botscreen serves this same root there, and accepts our token.
    AlreadyServed,
}

/// The other server is known by a lock, not by asking: a stranger on the port must not see the token.
pub(crate) fn bind(root: &Root, address: SocketAddr, token: &Token) -> anyhow::Result<Bound> {
    let path = root.own_lock(&format!("serve-{address}"))?;
    let mark = || file::lock(&path, Duration::ZERO);
    match TcpListener::bind(address) {
        Ok(listener) => {
            let mark = (address.port() != 0).then(mark).and_then(Result::ok);
            Ok(Bound::Listening(
                listener,
                mark.filter(|_| std::fs::write(&path, token.fingerprint()).is_ok()),
            ))
        }
        Err(_) if mark().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) => {
            if file::peek(&path) != Some(token.fingerprint()) {
                bail!(
                    "botscreen is already serving on {address}, with another token than the one in {}",
                    token.source()
                );
            }
            Ok(Bound::AlreadyServed)
        }
        Err(error) if error.kind() == ErrorKind::PermissionDenied => bail!(
            "cannot listen on {address}: {error}; allow it with `sysctl net.ipv4.ip_unprivileged_port_start={}`, or forward it to another --listen",
            address.port()
        ),
        Err(error) => bail!("cannot listen on {address}: {error}; choose another address with --listen"),
    }
}
