//! Keys as a model means them. It may have learned its shortcuts on a Mac.

use xkeysym::Keysym;

use crate::protocol::{Chord, KeyError};

/// The error tells the model what to correct.
pub(super) fn chord(text: &str) -> Result<Chord, String> {
    let Chord(mut keys) = text.parse().map_err(|error: KeyError| error.to_string())?;
    let Some(place) = keys.iter().position(|key| [Keysym::Super_L, Keysym::Super_R].contains(key)) else {
        return Ok(Chord(keys));
    };
    let is_of_mac = text
        .split('+')
        .any(|name| ["cmd", "command", "meta"].iter().any(|mac| name.trim().eq_ignore_ascii_case(mac)));
    let main = keys.iter().copied().find(|key| !key.is_modifier_key());
    let is_character = main.and_then(Keysym::key_char).is_some_and(|character| !character.is_control());
    // On a Mac these switch programs, or move to the end of a line. With Ctrl they would do something else.
    let has_twin = main.is_none_or(|key| key == Keysym::Return || (is_character && key != Keysym::space));
    match (is_of_mac, has_twin) {
        (true, true) => keys[place] = Keysym::Control_L,
        (true, false) => {
            return Err(format!(
                "this is Linux, which has no {text:.40}; use Home, End, ctrl+Home, ctrl+End, alt+Left or alt+Tab"
            ));
        }
        (false, _) if is_character => {
            return Err(format!("{text:.40} is no shortcut here, and would type its letter; use ctrl"));
        }
        (false, _) => {}
    }
    Ok(Chord(keys))
}

/// Chords with spaces between them.
pub(super) fn chords(text: &str) -> Result<Vec<Chord>, String> {
    let joined = match text {
        "\n" => "Return".to_owned(),
        "\t" => "Tab".to_owned(),
        _ if text.trim().is_empty() => "space".to_owned(),
        _ => text.replace(" + ", "+"),
    };
    joined.split_whitespace().map(chord).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macs_shortcut_does_the_same_here_or_is_refused() {
        for (text, meant) in [
            ("cmd+a", "ctrl+a"),
            ("Meta+Shift+Z", "ctrl+shift+z"),
            ("command", "ctrl"),
            ("super+Tab", "super+Tab"),
        ] {
            assert_eq!(chord(text).unwrap().0, meant.parse::<Chord>().unwrap().0, "{text}");
        }
        for text in ["cmd+Left", "cmd+Tab", "cmd+space", "super+a", "win+r"] {
            assert!(chord(text).is_err(), "{text}");
        }
    }
}
