//! Typing any Unicode text exactly.
//!
//! A character that is not on the keyboard is put on a spare key for a moment. A program reads the
//! new layout at its own pace, so a key pressed too early, or remapped too early, types the wrong
//! character, and no pause is long enough to rule that out. So each batch goes: remap, ping the
//! program twice, type, ping. The first ping shows that it has heard of the change, and the second
//! that it has fetched the new layout.

use std::collections::HashMap;

use x11rb::protocol::xproto::{ConnectionExt as _, Keycode};
use x11rb::wrapper::ConnectionExt as _;
use xkeysym::Keysym;

use super::keys::Keymap;
use super::{Display, XError};

#[derive(Debug, thiserror::Error)]
pub(crate) enum TypingError {
    #[error("nothing was typed: U+{:04X} is a control character; press such keys with `key`", u32::from(*.0))]
    Control(char),
    #[error(
        "only the first {typed} characters were typed: {next:?} is not on the keyboard, and the focused \
         window cannot confirm a change of layout"
    )]
    Unconfirmable { typed: usize, next: char },
    #[error("the focused window stopped answering after about {typed} characters; look at what arrived")]
    Stalled { typed: usize },
    #[error(transparent)]
    X(#[from] XError),
}

/// Gives the keys to press for a text, one character at a time, so that the caller can stop between any two.
pub(crate) struct Typist<'a> {
    display: &'a Display,
    keymap: Keymap,
    text: Vec<char>,
    typed: usize,
    /// Keys that may be remapped, each with the keysyms to give back.
    spare: Vec<(Keycode, Vec<u32>)>,
    /// The present batch.
    borrowed: HashMap<char, Keycode>,
    /// How many of the spare keys have been changed.
    touched: usize,
}

impl<'a> Typist<'a> {
    pub(crate) fn new(display: &'a Display, text: &str) -> Result<Self, TypingError> {
        let text: Vec<_> = text.replace("\r\n", "\n").replace('\r', "\n").chars().collect();
        if let Some(control) =
            text.iter().find(|character| character.is_control() && !matches!(character, '\n' | '\t'))
        {
            return Err(TypingError::Control(*control));
        }
        display.unlock_caps()?;
        let keymap = display.keymap()?;
        let spare = keymap.spare_keys();
        Ok(Self { display, keymap, text, typed: 0, spare, borrowed: HashMap::new(), touched: 0 })
    }

    /// The keys for the next character. `None` once all of the text has arrived.
    pub(crate) fn next_stroke(&mut self) -> Result<Option<Vec<Keycode>>, TypingError> {
        let Some(&character) = self.text.get(self.typed) else {
            return self.settle().map(|()| None);
        };
        let mut stroke = self.stroke(character);
        if stroke.is_none() {
            self.remap(character)?;
            stroke = self.stroke(character);
        }
        self.typed += 1;
        Ok(stroke)
    }

    fn stroke(&self, character: char) -> Option<Vec<Keycode>> {
        let own = match character {
            '\n' => self.keymap.stroke(Keysym::Return),
            _ if character.is_ascii() => self.keymap.stroke(Keysym::from_char(character)),
            _ => None,
        };
        own.or_else(|| Some(vec![*self.borrowed.get(&character)?]))
    }

    /// Puts `next`, and as many of the missing characters after it as fit, on the spare keys.
    fn remap(&mut self, next: char) -> Result<(), TypingError> {
        self.settle()?;
        let window = self.display.active_window()?.filter(|_| !self.spare.is_empty());
        if !window.map_or(Ok(false), |window| self.display.answers_pings(window))? {
            return Err(TypingError::Unconfirmable { typed: self.typed, next });
        }
        self.borrowed.clear();
        for &character in &self.text[self.typed..] {
            let Some((keycode, _)) = self.spare.get(self.borrowed.len()) else { break };
            if self.stroke(character).is_none() {
                let keysym =
                    if character <= 'ÿ' { character.into() } else { 0x0100_0000 | u32::from(character) };
                // On both levels, or X would put a capital's small letter on the plain one.
                self.display.set_key(*keycode, &[keysym; 2])?;
                self.borrowed.insert(character, *keycode);
            }
        }
        self.touched = self.touched.max(self.borrowed.len());
        self.settle()?;
        self.settle()
    }

    /// Waits for the focused program to catch up, if any key is borrowed.
    fn settle(&self) -> Result<(), TypingError> {
        match self.display.active_window()? {
            Some(window)
                if !self.borrowed.is_empty()
                    && self.display.answers_pings(window)?
                    && !self.display.ping(window)? =>
            {
                Err(TypingError::Stalled { typed: self.typed })
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Typist<'_> {
    fn drop(&mut self) {
        let restored = self.spare[..self.touched]
            .iter()
            .try_for_each(|(keycode, keysyms)| self.display.set_key(*keycode, keysyms));
        if let Err(error) = restored.and_then(|()| Ok(self.display.x.sync()?)) {
            tracing::debug!("cannot restore the keyboard: {error}");
        }
    }
}

impl Display {
    fn set_key(&self, keycode: Keycode, keysyms: &[u32]) -> Result<(), XError> {
        let count = u8::try_from(keysyms.len()).expect("the protocol counts a key's keysyms in a byte");
        self.x.change_keyboard_mapping(1, keycode, count, keysyms)?;
        Ok(())
    }
}
