//! The windows of programs, as the window manager lists them (EWMH).

use std::time::Duration;

use serde::{Deserialize, Serialize};
use x11rb::CURRENT_TIME;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ClientMessageEvent, ConnectionExt as _, EventMask, InputFocus, Window,
};

use super::gate::Report;
use super::{Display, XError, unless_gone};
use crate::protocol::{Area, WindowInfo};

/// A request from a pager is granted. One from an application may only make the window blink.
pub(super) const FROM_PAGER: u32 = 2;

/// On the screen, without the window manager's frame.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Bounds {
    pub(super) x: i16,
    pub(super) y: i16,
    pub(super) width: u16,
    pub(super) height: u16,
}

impl Display {
    /// Oldest first, without the panels and the backdrop.
    pub(crate) fn windows(&self) -> Result<Vec<WindowInfo>, XError> {
        let (atoms, active) = (&self.atoms, self.active_window()?);
        let mut windows = Vec::new();
        for id in self.numbers(self.root, atoms._NET_CLIENT_LIST)? {
            let kinds = self.numbers(id, atoms._NET_WM_WINDOW_TYPE)?;
            if kinds.contains(&atoms._NET_WM_WINDOW_TYPE_DOCK)
                || kinds.contains(&atoms._NET_WM_WINDOW_TYPE_DESKTOP)
            {
                continue;
            }
            let Some(Bounds { x, y, width, height }) = self.bounds(id)? else { continue };
            windows.push(WindowInfo {
                id,
                title: self.title(id)?,
                program: self
                    .text(id, AtomEnum::WM_CLASS.into())?
                    .split('\0')
                    .nth(1)
                    .unwrap_or_default()
                    .to_owned(),
                x,
                y,
                width,
                height,
                focused: active == Some(id),
            });
        }
        Ok(windows)
    }

    /// Asks the window manager to restore, raise and focus a window.
    pub(crate) fn request_focus(&self, window: Window) -> Result<(), XError> {
        self.tell_window_manager(window, self.atoms._NET_ACTIVE_WINDOW, [FROM_PAGER, CURRENT_TIME, 0, 0, 0])
    }

    /// `None` if the window has gone.
    pub(super) fn bounds(&self, window: Window) -> Result<Option<Bounds>, XError> {
        let size = unless_gone(self.x.get_geometry(window)?.reply())?;
        let corner = unless_gone(self.x.translate_coordinates(window, self.root, 0, 0)?.reply())?;
        Ok(size.zip(corner).map(|(size, corner)| Bounds {
            x: corner.dst_x,
            y: corner.dst_y,
            width: size.width,
            height: size.height,
        }))
    }

    /// Where the browser's window is, if it has the focus.
    pub(crate) fn active_browser(&self) -> Result<Option<Area>, XError> {
        let bounds = match self.active_window()? {
            Some(window) if self.is_browser(window)? => self.bounds(window)?,
            _ => None,
        };
        Ok(bounds.map(|Bounds { x, y, width, height }| Area {
            x: x.into(),
            y: y.into(),
            width: width.into(),
            height: height.into(),
        }))
    }

    pub(super) fn tell_window_manager(
        &self,
        window: Window,
        kind: Atom,
        data: [u32; 5],
    ) -> Result<(), XError> {
        let request = ClientMessageEvent::new(32, window, kind, data);
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.x.send_event(false, self.root, to_manager, request)?.check()?)
    }

    /// Says whether the window got the focus in time.
    pub(crate) fn await_focus(&self, window: Window) -> Result<bool, XError> {
        self.listen_to_root(EventMask::PROPERTY_CHANGE)?;
        self.await_event(Duration::from_secs(5), |_| Ok(self.active_window()? == Some(window)))
    }

    /// Says whether the next key would go to a program that comes through the gate.
    pub(crate) fn is_keyboard_gated(&self, gate: &Report) -> Result<bool, XError> {
        let focus = self.x.get_input_focus()?.reply()?.focus;
        // With the focus on the root or on "pointer root", keys go to whichever window is under the pointer.
        let follows_pointer = [self.root, InputFocus::POINTER_ROOT.into()].contains(&focus);
        Ok(gate.has_grab || follows_pointer || gate.is_gated(focus))
    }

    pub(super) fn active_window(&self) -> Result<Option<Window>, XError> {
        Ok(self
            .numbers(self.root, self.atoms._NET_ACTIVE_WINDOW)?
            .first()
            .copied()
            .filter(|window| *window != x11rb::NONE))
    }

    pub(super) fn title(&self, window: Window) -> Result<String, XError> {
        let title = self.text(window, self.atoms._NET_WM_NAME)?;
        if title.is_empty() { self.text(window, AtomEnum::WM_NAME.into()) } else { Ok(title) }
    }

    pub(super) fn text(&self, window: Window, property: Atom) -> Result<String, XError> {
        let reply =
            unless_gone(self.x.get_property(false, window, property, AtomEnum::ANY, 0, 256)?.reply())?;
        Ok(reply.map(|reply| String::from_utf8_lossy(&reply.value).into_owned()).unwrap_or_default())
    }
}
