//! How the host holds on to a screen in a sandbox.
//!
//! The tether ([`host`]) is one detached process on the host. It keeps one channel open to the anchor
//! ([`anchor`]), which is this same program in the sandbox, and carries many streams on it ([`mux`]):
//! RFB, DevTools, the lease, and the calls that commands make ([`Remote`]). On the host it stands in for
//! the keeper, so the state folder has the same sockets and records as that of any screen.
//!
//! The sandbox is not trusted. All that comes from it has a limit of size and of time.

pub(crate) mod anchor;
pub(crate) mod host;
mod line;
mod mux;
mod remote;
mod whereabouts;
mod wire;

pub(crate) use remote::{Remote, RemoteError};
pub(crate) use whereabouts::Whereabouts;
