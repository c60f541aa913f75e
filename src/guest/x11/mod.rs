//! A screen as an X11 client sees it, in-process and with a time limit on every answer.

mod action;
mod capture;
mod clean_up;
mod clipboard;
pub(crate) mod gate;
mod input;
mod keys;
mod layout;
mod mouse;
mod ping;
mod probe;
mod ready;
mod recipient;
mod resize;
mod spare;
mod stream;
mod typing;
mod windows;

use x11rb::connection::Connection as _;
use x11rb::errors::{ConnectError, ConnectionError, ReplyError, ReplyOrIdError};
use x11rb::protocol::xproto::{Atom, AtomEnum, ConnectionExt as _, EventMask, Window};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;
use x11rb::wrapper::ConnectionExt as _;

pub(crate) use self::action::{Action, ActionError};
pub(crate) use self::probe::Probe;
use self::stream::TimedStream;
use super::{DisplayNumber, Published, xauthority};
use crate::state::ControlDir;

#[derive(Debug, thiserror::Error)]
pub(crate) enum XError {
    #[error("cannot connect to the X server: {0}")]
    Connect(#[from] ConnectError),
    #[error("the X server failed: {0}")]
    Request(#[from] ReplyOrIdError),
    #[error("the X server lacks {0}")]
    Lacks(&'static str),
    #[error("the X gate does not answer")]
    GateStalls,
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
        INCR,
        TIMESTAMP,
        UTF8_STRING,
        WM_PROTOCOLS,
        WM_WINDOW_ROLE,
        _BOTSCREEN_LAYOUT,
        _XSETTINGS_S0,
        _NET_ACTIVE_WINDOW,
        _NET_WM_NAME,
        _NET_WM_PING,
        _NET_WM_STATE,
        _NET_WM_STATE_FULLSCREEN,
        _NET_WM_STATE_MAXIMIZED_HORZ,
        _NET_WM_STATE_MAXIMIZED_VERT,
        _NET_WM_STATE_MODAL,
        _NET_MOVERESIZE_WINDOW,
        _NET_CLIENT_LIST,
        _NET_CLIENT_LIST_STACKING,
        _NET_SUPPORTING_WM_CHECK,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DESKTOP,
        _NET_WM_WINDOW_TYPE_DOCK,
        _NET_WM_WINDOW_TYPE_MENU,
        _NET_WM_WINDOW_TYPE_POPUP_MENU,
        _NET_WM_WINDOW_TYPE_DROPDOWN_MENU,
        _NET_WM_WINDOW_TYPE_COMBO,
    }
}

pub(crate) struct Display {
    x: RustConnection<TimedStream>,
    root: Window,
    atoms: Atoms,
}

/// Where an X server listens, and its cookie. Our `DISPLAY` and `XAUTHORITY` play no part.
#[derive(Clone)]
pub(crate) struct Address {
    number: DisplayNumber,
    cookie: Vec<u8>,
}

impl Address {
    /// What the screen's programs are given: the gate, or the server of a screen that has none.
    pub(crate) fn published(state: &ControlDir) -> Result<Self, XError> {
        let number = DisplayNumber::recorded(state).or_else(|| Some(Published::load(state)?.display));
        let cookie = xauthority::read(&state.desktop().xauthority()).unwrap_or_default();
        Ok(Self { number: number.ok_or(XError::Lacks("a display number"))?, cookie })
    }

    pub(crate) fn behind_gate(state: &ControlDir) -> Result<Self, XError> {
        let cookie = xauthority::read(&state.server_xauthority()).ok_or(XError::Lacks("a cookie"))?;
        Ok(Self { number: Self::published(state)?.number.behind_gate(), cookie })
    }
}

impl Display {
    pub(crate) fn connect(address: &Address) -> Result<Self, XError> {
        let stream = TimedStream::connect(address.number).map_err(ConnectError::from)?;
        let (scheme, cookie) = (xauthority::SCHEME.to_vec(), address.cookie.clone());
        let x = RustConnection::connect_to_stream_with_auth_info(stream, 0, scheme, cookie)?;
        // The server then answers us even while a program has grabbed it.
        x.xtest_grab_control(true)?;
        let atoms = Atoms::new(&x)?.reply()?;
        Ok(Self { root: x.setup().roots[0].root, x, atoms })
    }

    fn ping_server(&self) -> Result<(), XError> {
        Ok(self.x.sync()?)
    }

    /// Returns when the X server has gone.
    pub(crate) fn await_disconnect(&self) {
        self.x.stream().timeout.set(None);
        while self.x.wait_for_event().is_ok() {}
    }

    /// Unsubscribes from events and drops those that have come, which would pile up between two requests.
    fn discard_events(&self) -> Result<(), XError> {
        self.listen_to_root(EventMask::NO_EVENT)?;
        self.x.flush()?;
        while self.x.poll_for_event()?.is_some() {}
        Ok(())
    }

    /// A property of 32-bit items. It is empty if the property is unset or the window is gone.
    fn numbers(&self, window: Window, property: Atom) -> Result<Vec<u32>, XError> {
        let reply = self.x.get_property(false, window, property, AtomEnum::ANY, 0, 4096)?.reply();
        Ok(unless_gone(reply)?.and_then(|reply| Some(reply.value32()?.collect())).unwrap_or_default())
    }
}

/// A connection that is made at its first use, and made again after any failure.
pub(crate) struct Session {
    address: Address,
    display: Option<Display>,
}

impl Session {
    pub(crate) fn new(address: Address) -> Self {
        Self { address, display: None }
    }

    pub(crate) fn run<T, E: From<XError>>(
        &mut self,
        work: impl FnOnce(&Display) -> Result<T, E>,
    ) -> Result<T, E> {
        // Any program can have the server close a client's connection, so one that has waited may be dead.
        let kept = self.display.take().filter(|display| display.discard_events().is_ok());
        let display = kept.map_or_else(|| Display::connect(&self.address), Ok)?;
        let outcome = work(&display)?;
        self.display = display.discard_events().is_ok().then_some(display);
        Ok(outcome)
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
