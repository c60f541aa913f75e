//! Where the next key or click would go.

use x11rb::CURRENT_TIME;
use x11rb::protocol::xproto::{AtomEnum, ConnectionExt as _, GrabMode, GrabStatus, MapState, Window};

use super::{Display, XError, unless_gone};
use crate::protocol::Recipient;

/// The `WM_WINDOW_ROLE` of each kind of window in which Chromium shows pages.
const BROWSER_ROLES: [&str; 3] = ["browser", "pop-up", "app"];

impl Display {
    pub(crate) fn recipient_of_keys(&self) -> Result<Recipient, XError> {
        let is_backdrop = |window| {
            let kinds = self.numbers(window, self.atoms._NET_WM_WINDOW_TYPE)?;
            Ok::<_, XError>(kinds.contains(&self.atoms._NET_WM_WINDOW_TYPE_DESKTOP))
        };
        Ok(match self.active_window()? {
            _ if !self.open_menus()?.is_empty() => Recipient::Menu,
            _ if self.is_keyboard_grabbed()? => Recipient::Grab,
            Some(window) if !is_backdrop(window)? => Recipient::Window(self.title(window)?),
            _ => Recipient::Nobody,
        })
    }

    /// What would keep a click from the window under the pointer.
    pub(super) fn obstacle_to_click(&self) -> Result<Option<Recipient>, XError> {
        let (menus, under_pointer) = (self.open_menus()?, self.x.query_pointer(self.root)?.reply()?.child);
        if !menus.is_empty() {
            return Ok((!menus.contains(&under_pointer)).then_some(Recipient::Menu));
        }
        let Some(window) = self.active_window()? else { return Ok(None) };
        if !self.numbers(window, self.atoms._NET_WM_STATE)?.contains(&self.atoms._NET_WM_STATE_MODAL) {
            return Ok(None);
        }
        let Some(owner) = self.owner(window)? else { return Ok(None) };
        let frame = unless_gone(self.x.query_tree(owner)?.reply())?.map(|tree| tree.parent);
        (frame == Some(under_pointer)).then(|| Ok(Recipient::Modal(self.title(window)?))).transpose()
    }

    /// What covers the browser's pages with a window of its own: a menu, or a dialog such as the file chooser.
    pub(crate) fn obstacle_to_pages(&self) -> Result<Option<Recipient>, XError> {
        for window in self.numbers(self.root, self.atoms._NET_CLIENT_LIST)? {
            if self.owner(window)?.map_or(Ok(false), |owner| self.is_browser(owner))? {
                return Ok(Some(Recipient::Modal(self.title(window)?)));
            }
        }
        Ok((!self.open_menus()?.is_empty()).then_some(Recipient::Menu))
    }

    pub(crate) fn is_browser_active(&self) -> Result<bool, XError> {
        self.active_window()?.map_or(Ok(false), |window| self.is_browser(window))
    }

    /// The title of the browser's topmost window.
    pub(crate) fn browser_title(&self) -> Result<Option<String>, XError> {
        for window in self.numbers(self.root, self.atoms._NET_CLIENT_LIST_STACKING)?.into_iter().rev() {
            if self.is_browser(window)? {
                return self.title(window).map(Some);
            }
        }
        Ok(None)
    }

    pub(crate) fn has_open_menu(&self) -> Result<bool, XError> {
        Ok(!self.open_menus()?.is_empty())
    }

    pub(super) fn is_browser(&self, window: Window) -> Result<bool, XError> {
        Ok(BROWSER_ROLES.contains(&self.text(window, self.atoms.WM_WINDOW_ROLE)?.as_str()))
    }

    fn owner(&self, dialog: Window) -> Result<Option<Window>, XError> {
        Ok(self.numbers(dialog, AtomEnum::WM_TRANSIENT_FOR.into())?.first().copied())
    }

    fn open_menus(&self) -> Result<Vec<Window>, XError> {
        let atoms = &self.atoms;
        let kinds = [
            atoms._NET_WM_WINDOW_TYPE_MENU,
            atoms._NET_WM_WINDOW_TYPE_POPUP_MENU,
            atoms._NET_WM_WINDOW_TYPE_DROPDOWN_MENU,
            atoms._NET_WM_WINDOW_TYPE_COMBO,
        ];
        let windows = self.x.query_tree(self.root)?.reply()?.children;
        let questions: Result<Vec<_>, _> =
            windows.iter().map(|window| self.x.get_window_attributes(*window)).collect();
        let mut menus = Vec::new();
        for (window, question) in windows.into_iter().zip(questions?) {
            let attributes = unless_gone(question.reply())?;
            if attributes
                .is_some_and(|found| found.override_redirect && found.map_state == MapState::VIEWABLE)
                && self.numbers(window, atoms._NET_WM_WINDOW_TYPE)?.iter().any(|kind| kinds.contains(kind))
            {
                menus.push(window);
            }
        }
        Ok(menus)
    }

    /// A grab for a window that is not mapped always fails, and so disturbs nobody. The server names another's grab as
    /// the cause first.
    fn is_keyboard_grabbed(&self) -> Result<bool, XError> {
        let (probe, mode) = (self.create_hidden_window()?, GrabMode::ASYNC);
        let grab = self.x.grab_keyboard(false, probe, CURRENT_TIME, mode, mode)?;
        self.x.destroy_window(probe)?;
        Ok(grab.reply()?.status == GrabStatus::ALREADY_GRABBED)
    }
}
