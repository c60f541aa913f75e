//! Waiting until a desktop is usable.

use std::time::Duration;

use x11rb::protocol::xproto::{
    Atom, ChangeWindowAttributesAux, ConnectionExt as _, EventMask, MapState, Window,
};

use super::{Display, XError, unless_gone};
use crate::guest::xfce;
use crate::state::DesktopDir;

/// A person may have put a panel on a monitor that does not exist, so only the first is waited for in full.
const OTHER_PANELS_LIMIT: Duration = Duration::from_secs(5);

const BACKDROP: u32 = 0x0026_2e46;

impl Display {
    pub(crate) fn paint_backdrop(&self) -> Result<(), XError> {
        self.x.change_window_attributes(
            self.root,
            &ChangeWindowAttributesAux::new().background_pixel(BACKDROP),
        )?;
        Ok(self.x.clear_area(false, self.root, 0, 0, 0, 0)?.check()?)
    }

    /// Returns once the settings daemon and the window manager are at work, and the
    /// panels are on the screen. The keeper sets the time limit.
    pub(crate) fn await_desktop(&self, desktop: &DesktopDir) -> Result<(), XError> {
        self.x.stream().timeout.set(None);
        // Each of those facts is announced by one of these events on the root window.
        self.listen_to_root(
            EventMask::PROPERTY_CHANGE | EventMask::STRUCTURE_NOTIFY | EventMask::SUBSTRUCTURE_NOTIFY,
        )?;
        while !self.await_event(Duration::from_hours(1), |_| self.is_usable())? {}

        let (wanted, panels) =
            (xfce::panel_count(&desktop.xdg()), || self.shown(self.atoms._NET_WM_WINDOW_TYPE_DOCK));
        self.await_event(OTHER_PANELS_LIMIT, |_| Ok(panels()?.len() >= wanted))?;
        // A panel that answers has got through its start-up, and takes clicks.
        panels()?.into_iter().try_for_each(|panel| self.ping(panel).map(drop))
    }

    fn is_usable(&self) -> Result<bool, XError> {
        let atoms = &self.atoms;
        Ok(!self.shown(atoms._NET_WM_WINDOW_TYPE_DOCK)?.is_empty()
            && !self.numbers(self.root, atoms._NET_SUPPORTING_WM_CHECK)?.is_empty()
            && self.x.get_selection_owner(atoms._XSETTINGS_S0)?.reply()?.owner != x11rb::NONE)
    }

    /// The managed windows of a type that are on the screen.
    fn shown(&self, kind: Atom) -> Result<Vec<Window>, XError> {
        let mut shown = Vec::new();
        for window in self.numbers(self.root, self.atoms._NET_CLIENT_LIST)? {
            let attributes = unless_gone(self.x.get_window_attributes(window)?.reply())?;
            if attributes.is_some_and(|attributes| attributes.map_state == MapState::VIEWABLE)
                && self.numbers(window, self.atoms._NET_WM_WINDOW_TYPE)?.contains(&kind)
            {
                shown.push(window);
            }
        }
        Ok(shown)
    }
}
