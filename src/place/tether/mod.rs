//! How the host holds on to a screen in a sandbox.
//!
//! The tether ([`local`]) is one detached process on the host. It keeps one channel open to its [`remote`] end,
//! which is this same program in the sandbox, and carries many streams on it ([`mux`]): RFB, DevTools, the lease, and
//! calls. On the host it stands in for the keeper, so the state folder has the same sockets and records as that of
//! any screen.
//!
//! The sandbox is not trusted. All that comes from it has a limit of size and of time.

mod exec;
pub(crate) mod local;
mod mux;
pub(crate) mod remote;
mod wire;

pub(super) use exec::relay_streams;
pub(super) use local::launch;
