//! Waiting until a desktop is usable.

use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt as _, EventMask, MapState};

use super::{Display, XError, unless_gone};

impl Display {
    /// Returns once the settings daemon and the window manager are at work, and the backdrop and the
    /// panels are on the screen. The keeper sets the time limit.
    pub(crate) fn await_desktop(&self) -> Result<(), XError> {
        self.x.stream().patience.set(None);
        // Each of those facts is announced by one of these events on the root window.
        let events =
            EventMask::PROPERTY_CHANGE | EventMask::STRUCTURE_NOTIFY | EventMask::SUBSTRUCTURE_NOTIFY;
        self.listen_to_root(events)?;
        while !self.is_usable()? {
            self.x.wait_for_event()?;
            while self.x.poll_for_event()?.is_some() {}
        }
        Ok(())
    }

    fn is_usable(&self) -> Result<bool, XError> {
        let atoms = &self.atoms;
        let mut shown = Vec::new();
        for window in self.numbers(self.root, atoms._NET_CLIENT_LIST)? {
            let attributes = unless_gone(self.x.get_window_attributes(window)?.reply())?;
            if attributes.is_some_and(|attributes| attributes.map_state == MapState::VIEWABLE) {
                shown.extend(self.numbers(window, atoms._NET_WM_WINDOW_TYPE)?);
            }
        }
        Ok(shown.contains(&atoms._NET_WM_WINDOW_TYPE_DESKTOP)
            && shown.contains(&atoms._NET_WM_WINDOW_TYPE_DOCK)
            && !self.numbers(self.root, atoms._NET_SUPPORTING_WM_CHECK)?.is_empty()
            && self.x.get_selection_owner(atoms._XSETTINGS_S0)?.reply()?.owner != x11rb::NONE)
    }
}
