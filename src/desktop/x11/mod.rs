//! A screen as an X11 client sees it, in-process and with a time limit on every answer.

mod action;
mod capture;
mod input;
mod keys;
mod ping;
mod ready;
mod spare;
mod stream;
mod tidy;
mod typing;
mod windows;

use x11rb::connection::Connection as _;
use x11rb::errors::{ConnectError, ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::protocol::xproto::{Atom, AtomEnum, ConnectionExt as _, Window};
use x11rb::rust_connection::RustConnection;

pub(crate) use self::action::{Action, ActionError, Outcome, STROKE_GAP};
pub(crate) use self::capture::Picture;
pub(crate) use self::input::{Button, Point};
pub(crate) use self::keys::{Chord, KeyError};
use self::stream::PatientStream;
pub(crate) use self::windows::WindowInfo;
use super::{DisplayNumber, xauthority};
use crate::hermes::StateDir;

#[derive(Debug, thiserror::Error)]
pub(crate) enum XError {
    #[error("cannot connect to the X server: {0}")]
    Connect(#[from] ConnectError),
    #[error("the X server failed: {0}")]
    Request(#[from] ReplyOrIdError),
    #[error("the X server lacks {0}")]
    Lacks(&'static str),
}

impl From<ConnectionError> for XError {
    fn from(error: ConnectionError) -> Self {
        Self::Request(error.into())
    }
}

impl From<ReplyError> for XError {
    fn from(error: ReplyError) -> Self {
        Self::Request(error.into())
    }
}

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        CLIPBOARD,
        WM_PROTOCOLS,
        _XSETTINGS_S0,
        _NET_ACTIVE_WINDOW,
        _NET_WM_NAME,
        _NET_WM_PING,
        _NET_CLIENT_LIST,
        _NET_SUPPORTING_WM_CHECK,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DESKTOP,
        _NET_WM_WINDOW_TYPE_DOCK,
    }
}

pub(crate) struct Display {
    x: RustConnection<PatientStream>,
    root: Window,
    atoms: Atoms,
}

impl Display {
    /// Connects with the screen's own cookie. `DISPLAY` and `XAUTHORITY` play no part.
    pub(crate) fn connect(state: &StateDir, number: DisplayNumber) -> Result<Self, XError> {
        let cookie = xauthority::read(&state.xauthority()).unwrap_or_default();
        let stream = PatientStream::connect(number).map_err(ConnectError::from)?;
        let x =
            RustConnection::connect_to_stream_with_auth_info(stream, 0, xauthority::SCHEME.to_vec(), cookie)?;
        let atoms = Atoms::new(&x)?.reply()?;
        Ok(Self { root: x.setup().roots[0].root, x, atoms })
    }

    /// For a helper of the keeper, which works in the state folder.
    pub(crate) fn connect_here() -> Result<Self, XError> {
        let state = StateDir::here();
        Self::connect(&state, DisplayNumber::recorded(&state).ok_or(XError::Lacks("a display number"))?)
    }

    /// A property of 32-bit items. It is empty if the property is unset or the window is gone.
    fn numbers(&self, window: Window, property: Atom) -> Result<Vec<u32>, XError> {
        let reply = self.x.get_property(false, window, property, AtomEnum::ANY, 0, 4096)?.reply();
        Ok(unless_gone(reply)?.and_then(|reply| Some(reply.value32()?.collect())).unwrap_or_default())
    }
}

/// A window can close between any two requests, and then the server answers with an error.
fn unless_gone<T>(reply: Result<T, ReplyError>) -> Result<Option<T>, XError> {
    match reply {
        Ok(reply) => Ok(Some(reply)),
        Err(ReplyError::X11Error(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
