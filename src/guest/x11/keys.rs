//! Where keys are on the keyboard.

use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt as _, Keycode};
use xkeysym::Keysym;

use super::{Display, XError};
use crate::protocol::{Chord, KeyError};

/// The keyboard's layout at one moment.
pub(crate) struct Keymap {
    /// Each keycode with its keysyms: plain, shifted, then those of other groups and levels.
    pub(super) keys: Vec<(Keycode, Vec<u32>)>,
}

impl Display {
    pub(crate) fn keymap(&self) -> Result<Keymap, XError> {
        let (first, last) = (self.x.setup().min_keycode, self.x.setup().max_keycode);
        let reply = self.x.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let rows = reply.keysyms.chunks(reply.keysyms_per_keycode.max(1).into()).map(<[u32]>::to_vec);
        Ok(Keymap { keys: (first..=last).zip(rows).collect() })
    }
}

impl Keymap {
    /// The keycodes to hold, in order, for a chord.
    pub(crate) fn keycodes(&self, chord: &Chord) -> Result<Vec<Keycode>, KeyError> {
        let mut held = Vec::new();
        for key in &chord.0 {
            let name = || {
                key.key_char()
                    .map(String::from)
                    .or(key.name().map(|name| name.replace("XK_", "")))
                    .unwrap_or_default()
            };
            for keycode in self.stroke(*key).ok_or_else(|| KeyError::Unknown(name()))? {
                if !held.contains(&keycode) {
                    held.push(keycode);
                }
            }
        }
        Ok(held)
    }

    /// The key that gives a keysym, after Shift if it takes that.
    pub(super) fn stroke(&self, key: Keysym) -> Option<Vec<Keycode>> {
        let find = |key: Keysym, level: usize| {
            // Beyond the main block there are keys, such as the keypad's brackets, that programs treat apart.
            let mut candidates = self.keys.iter().filter(|(code, _)| key.raw() > 0x7e || *code <= 65);
            candidates.find_map(|(code, keysyms)| (keysyms.get(level) == Some(&key.raw())).then_some(*code))
        };
        find(key, 0).map(|code| vec![code]).or_else(|| Some(vec![find(Keysym::Shift_L, 0)?, find(key, 1)?]))
    }
}
