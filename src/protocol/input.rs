//! Points, buttons, text, and keys by the names that computer-use models write, which are xdotool's.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use xkeysym::Keysym;

/// Pixels from the top left corner.
pub(crate) type Point = [i16; 2];

/// X numbers the wheel's four directions as buttons.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Button {
    Left = 1,
    Middle,
    Right,
    WheelUp,
    WheelDown,
    WheelLeft,
    WheelRight,
}

/// Text to type. It may be a password, so it has no `Debug` or `Display`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Text(String);

impl Text {
    pub(crate) fn new(text: String) -> Self {
        Self(text)
    }

    pub(crate) fn characters(&self) -> std::str::Chars<'_> {
        self.0.chars()
    }
}

const ALIASES: [(&[&str], Keysym); 15] = [
    (&["ctrl", "control"], Keysym::Control_L),
    (&["shift"], Keysym::Shift_L),
    (&["alt", "option"], Keysym::Alt_L),
    (&["super", "meta", "win", "cmd", "command"], Keysym::Super_L),
    (&["enter"], Keysym::Return),
    (&["esc"], Keysym::Escape),
    (&["del"], Keysym::Delete),
    (&["ins"], Keysym::Insert),
    (&["pageup", "page_up", "pgup"], Keysym::Page_Up),
    (&["pagedown", "page_down", "pgdn"], Keysym::Page_Down),
    (&["arrowup"], Keysym::Up),
    (&["arrowdown"], Keysym::Down),
    (&["arrowleft"], Keysym::Left),
    (&["arrowright"], Keysym::Right),
    (&["capslock"], Keysym::Caps_Lock),
];

/// No shortcut has more keys than this.
const MAX_KEYS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyError {
    #[error(
        "{0:?} is not a key on this keyboard; name keys like Return, Page_Down or ctrl+s, and use `type` for text"
    )]
    Unknown(String),
}

/// Keys that go down together, such as `ctrl+shift+t`. Like [`Text`], it cannot be printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Chord(pub(crate) Vec<Keysym>);

impl FromStr for Chord {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let unknown = |name: &str| KeyError::Unknown(name.chars().take(40).collect());
        let spelled = match text.trim().strip_suffix('+') {
            Some(rest) if rest.is_empty() || rest.ends_with('+') => format!("{rest}plus"),
            _ => text.to_owned(),
        };
        let names: Vec<_> = spelled.split('+').map(str::trim).collect();
        if names.len() > MAX_KEYS {
            return Err(unknown(text));
        }
        let key = |name: &&str| match name.parse::<char>() {
            // "Ctrl+A" means the A key, not Ctrl+Shift+A.
            Ok(letter) if names.len() > 1 => Ok(Keysym::from_char(letter.to_ascii_lowercase())),
            Ok(character) => Ok(Keysym::from_char(character)),
            Err(_) => named(name).ok_or_else(|| unknown(name)),
        };
        names.iter().map(key).collect::<Result<_, _>>().map(Self)
    }
}

fn named(name: &str) -> Option<Keysym> {
    let alias = ALIASES.iter().find(|(names, _)| names.iter().any(|alias| alias.eq_ignore_ascii_case(name)));
    let mut keys = (0x20..0x7f).chain(0xff00..=0xffff).map(Keysym::new);
    let is_named = |key: &Keysym| {
        key.name().is_some_and(|known| known.trim_start_matches("XK_").eq_ignore_ascii_case(name))
    };
    let key = alias.map(|(_, key)| *key).or_else(|| keys.find(is_named))?;
    // Without Num Lock, the keypad's digits would move the cursor.
    let digit =
        key.key_char().filter(|character| key.is_keypad_key() && matches!(character, '0'..='9' | '.'));
    Some(digit.map_or(key, Keysym::from_char))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_read_as_models_write_them() {
        for (text, keys) in [
            ("Return", &[Keysym::Return][..]),
            ("ENTER", &[Keysym::Return]),
            ("Backspace", &[Keysym::BackSpace]),
            ("Page_Down", &[Keysym::Page_Down]),
            ("KP_1", &[Keysym::_1]),
            ("A", &[Keysym::A]),
            ("+", &[Keysym::plus]),
            ("Ctrl + A", &[Keysym::Control_L, Keysym::a]),
            ("ctrl++", &[Keysym::Control_L, Keysym::plus]),
            ("alt+shift+f4", &[Keysym::Alt_L, Keysym::Shift_L, Keysym::F4]),
        ] {
            assert_eq!(text.parse::<Chord>().unwrap().0, keys, "{text}");
        }
        for text in ["", "ctrl+", "hello", "ctrl+nothing"] {
            assert!(text.parse::<Chord>().is_err(), "{text}");
        }
    }
}
