//! Clearing away what a person leaves behind on a screen.

use x11rb::connection::{Connection as _, RequestConnection as _};
use x11rb::protocol::xinput::{self, ConnectionExt as _, DeviceType};
use x11rb::protocol::xkb::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{AtomEnum, ConnectionExt as _, CreateWindowAux, ModMask, WindowClass};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{COPY_DEPTH_FROM_PARENT, COPY_FROM_PARENT, CURRENT_TIME, NONE};

use super::gate::Report;
use super::{Display, XError};

impl Display {
    /// Lets go of every key and button, Caps Lock included, and empties the selections and the spare keys, where a
    /// password would linger.
    pub(crate) fn clean_up(&self) -> Result<(), XError> {
        self.release_everything()?;
        self.unlock_caps()?;
        self.empty_spare_keys()?;
        self.empty_selections()
    }

    pub(crate) fn empty_selections(&self) -> Result<(), XError> {
        for selection in [self.atoms.CLIPBOARD, AtomEnum::PRIMARY.into(), AtomEnum::SECONDARY.into()] {
            self.x.set_selection_owner(NONE, selection, CURRENT_TIME)?;
        }
        self.x.delete_property(self.root, AtomEnum::CUT_BUFFER0.into())?;
        Ok(self.x.sync()?)
    }

    /// Waits until the browser has taken the person's last keys, if it has the focus.
    pub(crate) fn await_browser(&self, gate: &Report) -> Result<(), XError> {
        if let Some(window) = self.active_window()?.filter(|window| !gate.is_gated(*window))
            && self.answers_pings(window)?
        {
            self.ping(window)?;
        }
        Ok(())
    }

    /// A window that does not repaint keeps the pixels of any that has been above it, and its program could read them.
    /// So each of the gated programs' windows is covered in black for an instant.
    pub(crate) fn blank_windows(&self, gate: &Report) -> Result<(), XError> {
        let mut windows = self.x.query_tree(self.root)?.reply()?.children;
        windows.extend(self.numbers(self.root, self.atoms._NET_CLIENT_LIST)?);
        let (cover, black) =
            (self.x.generate_id()?, CreateWindowAux::new().background_pixel(0).override_redirect(1));
        let (depth, class, size) =
            (COPY_DEPTH_FROM_PARENT, WindowClass::INPUT_OUTPUT, i16::MAX.cast_unsigned());
        for window in windows.into_iter().filter(|window| gate.is_gated(*window)) {
            // These fail for a window that has gone or has no pixels.
            self.x
                .create_window(depth, cover, window, 0, 0, size, size, 0, class, COPY_FROM_PARENT, &black)?
                .ignore_error();
            self.x.map_window(cover)?.ignore_error();
            self.x.destroy_window(cover)?.ignore_error();
        }
        Ok(self.x.sync()?)
    }

    pub(super) fn unlock_caps(&self) -> Result<(), XError> {
        self.x.xkb_use_extension(1, 0)?.reply()?;
        let (keyboard, none) = (xkb::ID::USE_CORE_KBD.into(), ModMask::default());
        self.x.xkb_latch_lock_state(keyboard, ModMask::LOCK, none, false, xkb::Group::M1, none, false, 0)?;
        Ok(())
    }

    /// Releases every key and button. X counts a key as up only once the device that pressed it lets go, so a release
    /// is sent for each device, Xvnc's included. It works even if the server that relayed the press has been killed.
    pub(crate) fn release_everything(&self) -> Result<(), XError> {
        let extension =
            self.x.extension_information(xinput::X11_EXTENSION_NAME)?.ok_or(XError::Lacks("XInput"))?;
        let keys = self.x.query_keymap()?.reply()?.keys;
        for device in self.x.xinput_xi_query_device(xinput::Device::ALL)?.reply()?.infos {
            let (event, down) = match device.type_ {
                DeviceType::SLAVE_KEYBOARD => (xinput::DEVICE_KEY_RELEASE_EVENT, keys.to_vec()),
                DeviceType::SLAVE_POINTER => {
                    let buttons = device.classes.iter().filter_map(|class| class.data.as_button());
                    let state =
                        buttons.flat_map(|buttons| &buttons.state).flat_map(|word| word.to_le_bytes());
                    (xinput::DEVICE_BUTTON_RELEASE_EVENT, state.collect())
                }
                _ => continue,
            };
            let Ok(id) = u8::try_from(device.deviceid) else { continue };
            let is_down =
                |code: &u8| down.get(usize::from(code / 8)).is_some_and(|byte| byte >> (code % 8) & 1 == 1);
            for code in (0..=u8::MAX).filter(is_down) {
                self.x.xtest_fake_input(extension.first_event + event, code, CURRENT_TIME, NONE, 0, 0, id)?;
            }
        }
        Ok(self.x.sync()?)
    }
}
