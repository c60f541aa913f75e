//! The keys on which characters from beyond the US keyboard can be put.

use std::ops::RangeInclusive;

use x11rb::protocol::xproto::{ConnectionExt as _, Keycode};
use xkeysym::Keysym;

use super::keys::Keymap;
use super::{Display, XError};

/// The XF86 keysyms, such as Eject and Mute. Xvnc puts one back if a viewer presses it.
const MEDIA: RangeInclusive<u32> = 0x1008_0000..=0x1008_ffff;

/// The media keys that may be taken. Chromium knows the others by their codes, and would go back a page for a letter.
const UNKNOWN_TO_BROWSERS: [RangeInclusive<Keycode>; 5] =
    [153..=162, 191..=202, 208..=213, 219..=224, 226..=255];

impl Keymap {
    /// Each with its present keysyms. Keycode 8 is left out, since it stands for "no key" in many programs.
    pub(super) fn spare_keys(&self) -> Vec<(Keycode, Vec<u32>)> {
        let is_spare = |(code, keysyms): &&(Keycode, Vec<u32>)| {
            let is_unknown = UNKNOWN_TO_BROWSERS.iter().any(|codes| codes.contains(code));
            let can_go = |keysym: &u32| {
                let is_foreign = Keysym::new(*keysym).key_char().is_some_and(|letter| !letter.is_ascii());
                *keysym == 0 || is_foreign || (is_unknown && MEDIA.contains(keysym))
            };
            *code > 8 && keysyms.iter().all(can_go)
        };
        self.keys.iter().filter(is_spare).cloned().collect()
    }
}

impl Display {
    /// Xvnc fills the empty keys with the foreign letters that viewers type, and 1.12 never clears them. The usual 19
    /// are too few for one alphabet, and afterwards they would tell the agent which letters a password has.
    pub(crate) fn empty_spare_keys(&self) -> Result<(), XError> {
        let spare = self.keymap()?.spare_keys();
        // Every program hears of each request, so there is one for each run of keys.
        for run in spare.chunk_by(|(one, _), (next, _)| *one + 1 == *next) {
            if run.iter().flat_map(|(_, keysyms)| keysyms).any(|keysym| *keysym != 0) {
                let count = u8::try_from(run.len()).expect("keycodes are bytes");
                self.x.change_keyboard_mapping(count, run[0].0, 1, &vec![0; run.len()])?;
            }
        }
        Ok(())
    }
}
