//! A page's words, made fit for an outline.

/// With single spaces, and with nothing that could pass for a reference.
pub(super) fn tidy(text: &str) -> String {
    without_references(&readable(text).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The same for code, whose indentation and tabs have a meaning.
pub(super) fn with_own_spaces(text: &str) -> String {
    without_references(readable(text).trim_end())
}

/// Leaves out the glyphs of icon fonts.
fn readable(text: &str) -> String {
    text.replace(|letter| matches!(letter, '\u{e000}'..='\u{f8ff}' | '\u{200b}' | '\u{feff}' | '\u{ad}'), "")
}

/// In lower case, with single spaces, plain apostrophes and no double quotes.
pub(super) fn for_search(text: &str) -> String {
    let plain = text.to_lowercase().replace(['"', '“', '”'], "").replace(['‘', '’'], "'");
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Turns `[e12]` into `(e12)`.
pub(crate) fn without_references(text: &str) -> String {
    let mut pieces = text.split("[e");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |done, rest| {
        let (number, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        match after.strip_prefix(']').filter(|_| !number.is_empty()) {
            Some(after) => done + "(e" + number + ")" + after,
            None => done + "[e" + rest,
        }
    })
}

pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(crate) fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pages_text_cannot_pass_for_a_reference() {
        assert_eq!(super::tidy(" Pay\n[e12] [e\u{200b}3][edit] [e4 \u{f013}"), "Pay (e12) (e3)[edit] [e4");
    }
}
