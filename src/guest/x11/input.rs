//! The pointer and the keyboard, driven through XTEST. Each call returns once X has the events.

use std::time::{Duration, Instant};

use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt as _, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
    KeyButMask, Keycode, MOTION_NOTIFY_EVENT,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::{Display, XError};
use crate::protocol::{Button, Point};

/// How long the window manager may keep a click.
const THAW_TIMEOUT: Duration = Duration::from_secs(2);

impl Display {
    pub(crate) fn pointer(&self) -> Result<Point, XError> {
        let pointer = self.x.query_pointer(self.root)?.reply()?;
        Ok([pointer.root_x, pointer.root_y])
    }

    pub(crate) fn move_pointer(&self, [x, y]: Point) -> Result<(), XError> {
        self.x.xtest_fake_input(MOTION_NOTIFY_EVENT, 0, CURRENT_TIME, self.root, x, y, 0)?;
        Ok(self.x.sync()?)
    }

    pub(crate) fn set_button(&self, button: Button, down: bool) -> Result<(), XError> {
        self.fake(if down { BUTTON_PRESS_EVENT } else { BUTTON_RELEASE_EVENT }, button as u8)?;
        Ok(self.x.sync()?)
    }

    pub(super) fn is_button_down(&self) -> Result<bool, XError> {
        let buttons = KeyButMask::BUTTON1
            | KeyButMask::BUTTON2
            | KeyButMask::BUTTON3
            | KeyButMask::BUTTON4
            | KeyButMask::BUTTON5;
        Ok(self.x.query_pointer(self.root)?.reply()?.mask.intersects(buttons))
    }

    /// The window manager freezes the pointer at a click that moves the focus, and keys would overtake that click. X
    /// tells of no thaw, but the button counts as down until then.
    pub(super) fn await_pointer(&self) -> Result<(), XError> {
        let deadline = Instant::now() + THAW_TIMEOUT;
        while self.is_button_down()? && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Presses keys in order, or lets go of them in reverse.
    pub(super) fn set_keys(&self, keys: &[Keycode], down: bool) -> Result<(), XError> {
        if down {
            keys.iter().try_for_each(|key| self.fake(KEY_PRESS_EVENT, *key))?;
        } else {
            keys.iter().rev().try_for_each(|key| self.fake(KEY_RELEASE_EVENT, *key))?;
        }
        Ok(self.x.sync()?)
    }

    /// Holds keys down in order, clicks a button if there are `clicks`, and lets go in reverse.
    /// It all goes to X in one write, so nothing is left down even if we are killed.
    pub(crate) fn press(&self, keys: &[Keycode], clicks: Option<(Button, u8)>) -> Result<(), XError> {
        keys.iter().try_for_each(|key| self.fake(KEY_PRESS_EVENT, *key))?;
        for button in
            clicks.into_iter().flat_map(|(button, count)| std::iter::repeat_n(button as u8, count.into()))
        {
            self.fake(BUTTON_PRESS_EVENT, button)?;
            self.fake(BUTTON_RELEASE_EVENT, button)?;
        }
        self.set_keys(keys, false)
    }

    fn fake(&self, event: u8, detail: u8) -> Result<(), XError> {
        self.x.xtest_fake_input(event, detail, CURRENT_TIME, NONE, 0, 0, 0)?;
        Ok(())
    }
}
