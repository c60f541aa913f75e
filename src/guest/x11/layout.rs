//! Fitting the screen to a person's device, and putting it and its windows back.
//!
//! The layout from before a hold is kept in a property of the root window. There it outlasts a crash of the guest, and
//! goes with the X server whose windows it names.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ConnectionExt as _, EventMask, Gravity, PropMode, Timestamp, Window,
};
use x11rb::wrapper::ConnectionExt as _;

use super::windows::{Bounds, FROM_PAGER};
use super::{Display, XError};
use crate::hermes::Geometry;
use crate::protocol::Room;

/// In units of four bytes.
const MAX_PROPERTY: u32 = 1 << 16;

/// The window manager moves windows by itself after a resize, and may do so after it has obeyed us.
const TRIES: usize = 3;
const TRY_TIMEOUT: Duration = Duration::from_millis(700);

#[derive(Serialize, Deserialize)]
struct Layout {
    size: Geometry,
    resized_at: Timestamp,
    windows: Vec<Placement>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Placement {
    window: Window,
    bounds: Bounds,
    /// For each of [`Display::sizing_states`].
    states: [bool; 3],
}

impl Display {
    pub(crate) fn remember_layout(&self) -> Result<(), XError> {
        let windows = self.numbers(self.root, self.atoms._NET_CLIENT_LIST)?.into_iter();
        let windows =
            windows.filter_map(|window| self.placement(window).transpose()).collect::<Result<_, _>>()?;
        let layout =
            serde_json::to_vec(&Layout { size: self.size()?, resized_at: self.resized_at()?, windows });
        let (property, text) = (self.atoms._BOTSCREEN_LAYOUT, layout.unwrap_or_default());
        Ok(self
            .x
            .change_property8(PropMode::REPLACE, self.root, property, AtomEnum::STRING, &text)?
            .check()?)
    }

    /// The browser's windows fill the screen, and so cover the panels, which sleep during a hold and cannot follow. Call it again
    /// for windows that have opened since. Says whether the size has changed.
    pub(crate) fn fit(&self, room: Room) -> Result<bool, XError> {
        let (size, old) = (room.screen(), self.size()?);
        let Some(layout) = self.remembered()? else { return Ok(false) };
        let is_due = size != old || self.resized_at()? == layout.resized_at;
        if is_due {
            self.resize(size)?;
        }
        for window in self.numbers(self.root, self.atoms._NET_CLIENT_LIST)? {
            if self.is_browser(window)? && self.placement(window)?.is_some_and(|found| !found.states[0]) {
                self.set_state(window, self.atoms._NET_WM_STATE_FULLSCREEN, true)?;
            }
        }
        // Another program sleeps and could not repaint, so its window is only moved into view.
        if is_due
            && let Some(window) =
                self.active_window()?.filter(|window| self.is_browser(*window).is_ok_and(|is| !is))
            && let Some(Placement { bounds, .. }) = self.placement(window)?
        {
            let inside =
                |start: i16, length: u16, limit: u16| start.min(limit.saturating_sub(length).cast_signed());
            let (x, y) =
                (inside(bounds.x, bounds.width, size.width), inside(bounds.y, bounds.height, size.height));
            self.set_bounds(window, Bounds { x, y, ..bounds })?;
        }
        Ok(is_due)
    }

    /// Where the screen has been resized since [`Self::remember_layout`], it returns once all is as it was.
    pub(crate) fn restore_layout(&self) -> Result<(), XError> {
        let Some(layout) = self.remembered()? else { return Ok(()) };
        if self.resized_at()? == layout.resized_at && self.size()? == layout.size {
            return Ok(());
        }
        // Before the resize, since a window that leaves the full screen gets the size that it had on the way in.
        for window in self.numbers(self.root, self.atoms._NET_CLIENT_LIST)? {
            if !layout.windows.iter().any(|old| old.window == window && old.states[0]) {
                self.set_state(window, self.atoms._NET_WM_STATE_FULLSCREEN, false)?;
            }
        }
        self.await_window_manager()?;
        self.resize(layout.size)?;
        let misplaced = || {
            let is_misplaced =
                |old: &Placement| Ok(self.placement(old.window)?.is_some_and(|now| now != *old));
            layout
                .windows
                .iter()
                .filter_map(|old| is_misplaced(old).map(|is: bool| is.then_some(old)).transpose())
                .collect::<Result<Vec<_>, XError>>()
        };
        for _ in 0..TRIES {
            // Once the window manager has answered this, it has heard of the new size.
            self.await_window_manager()?;
            self.listen_to_root(EventMask::SUBSTRUCTURE_NOTIFY)?;
            let windows = misplaced()?;
            if windows.is_empty() {
                break;
            }
            windows.into_iter().try_for_each(|old| self.place(old))?;
            self.await_event(TRY_TIMEOUT, |_| Ok(misplaced()?.is_empty()))?;
        }
        Ok(())
    }

    pub(crate) fn forget_layout(&self) -> Result<(), XError> {
        Ok(self.x.delete_property(self.root, self.atoms._BOTSCREEN_LAYOUT)?.check()?)
    }

    fn remembered(&self) -> Result<Option<Layout>, XError> {
        let property = self.x.get_property(
            false,
            self.root,
            self.atoms._BOTSCREEN_LAYOUT,
            AtomEnum::ANY,
            0,
            MAX_PROPERTY,
        )?;
        let layout = serde_json::from_slice::<Layout>(&property.reply()?.value).ok();
        Ok(layout.filter(|layout| layout.size.width.max(layout.size.height) <= Geometry::MAX_SIDE))
    }

    /// `None` if the window has gone, or is the backdrop, which the window manager does not resize.
    fn placement(&self, window: Window) -> Result<Option<Placement>, XError> {
        let is_backdrop = self
            .numbers(window, self.atoms._NET_WM_WINDOW_TYPE)?
            .contains(&self.atoms._NET_WM_WINDOW_TYPE_DESKTOP);
        let present = self.numbers(window, self.atoms._NET_WM_STATE)?;
        let states = self.sizing_states().map(|state| present.contains(&state));
        Ok(self.bounds(window)?.filter(|_| !is_backdrop).map(|bounds| Placement { window, bounds, states }))
    }

    fn sizing_states(&self) -> [Atom; 3] {
        let atoms = &self.atoms;
        [
            atoms._NET_WM_STATE_FULLSCREEN,
            atoms._NET_WM_STATE_MAXIMIZED_HORZ,
            atoms._NET_WM_STATE_MAXIMIZED_VERT,
        ]
    }

    fn place(&self, Placement { window, bounds, states }: &Placement) -> Result<(), XError> {
        for (state, is_on) in self.sizing_states().into_iter().zip(states) {
            self.set_state(*window, state, *is_on)?;
        }
        if states.contains(&true) { Ok(()) } else { self.set_bounds(*window, *bounds) }
    }

    /// EWMH, section 5.7.
    fn set_state(&self, window: Window, state: Atom, is_on: bool) -> Result<(), XError> {
        self.tell_window_manager(window, self.atoms._NET_WM_STATE, [is_on.into(), state, 0, FROM_PAGER, 0])
    }

    /// EWMH, section 4.2. With static gravity, the bounds are the window's own, without its frame.
    fn set_bounds(&self, window: Window, Bounds { x, y, width, height }: Bounds) -> Result<(), XError> {
        let flags = u32::from(Gravity::STATIC) | 0b1111 << 8 | FROM_PAGER << 12;
        let data =
            [flags, i32::from(x).cast_unsigned(), i32::from(y).cast_unsigned(), width.into(), height.into()];
        self.tell_window_manager(window, self.atoms._NET_MOVERESIZE_WINDOW, data)
    }
}
