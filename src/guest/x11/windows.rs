//! The windows of programs, as the window manager lists them (EWMH).

use std::time::Duration;

use x11rb::CURRENT_TIME;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ClientMessageEvent, ConnectionExt as _, EventMask, InputFocus, Window,
};

use super::gate::Report;
use super::{Display, XError, unless_gone};
use crate::protocol::WindowInfo;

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
            let size = unless_gone(self.x.get_geometry(id)?.reply())?;
            let corner = unless_gone(self.x.translate_coordinates(id, self.root, 0, 0)?.reply())?;
            let Some((size, corner)) = size.zip(corner) else { continue };
            let titles = [self.text(id, atoms._NET_WM_NAME)?, self.text(id, AtomEnum::WM_NAME.into())?];
            windows.push(WindowInfo {
                id,
                title: titles.into_iter().find(|title| !title.is_empty()).unwrap_or_default(),
                program: self
                    .text(id, AtomEnum::WM_CLASS.into())?
                    .split('\0')
                    .nth(1)
                    .unwrap_or_default()
                    .to_owned(),
                x: corner.dst_x,
                y: corner.dst_y,
                width: size.width,
                height: size.height,
                focused: active == Some(id),
            });
        }
        Ok(windows)
    }

    /// Asks the window manager to restore, raise and focus a window.
    pub(crate) fn request_focus(&self, window: Window) -> Result<(), XError> {
        /// A request from a pager is granted. One from an application may only make the window blink.
        const FROM_PAGER: u32 = 2;
        let request = ClientMessageEvent::new(
            32,
            window,
            self.atoms._NET_ACTIVE_WINDOW,
            [FROM_PAGER, CURRENT_TIME, 0, 0, 0],
        );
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

    fn text(&self, window: Window, property: Atom) -> Result<String, XError> {
        let reply =
            unless_gone(self.x.get_property(false, window, property, AtomEnum::ANY, 0, 256)?.reply())?;
        Ok(reply.map(|reply| String::from_utf8_lossy(&reply.value).into_owned()).unwrap_or_default())
    }
}
