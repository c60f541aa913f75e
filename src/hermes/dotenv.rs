//! `.env` as Hermes's reader, python-dotenv, takes it. Readers of the shell's dialect would spoil secrets: here
//! a bare value keeps its spaces, quotes, backslashes and `$`. It does no I/O.

use std::collections::HashMap;

/// Of all values together. Each line can double the one before.
pub(super) const MAX_EXPANDED: usize = 4 * 1024 * 1024;

/// `inherited` gives the variables that the file has not set so far. A line that cannot be read is passed over.
/// `None` past [`MAX_EXPANDED`].
pub(super) fn parse(
    text: &str,
    inherited: impl Fn(&str) -> Option<String>,
) -> Option<HashMap<String, String>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut rest, mut room) = (HashMap::new(), text.as_str(), MAX_EXPANDED);
    while !rest.is_empty() {
        let Some((name, value, after)) = assignment(rest) else {
            rest = first_line(rest).1;
            continue;
        };
        let value =
            expand(&value, &mut room, |name| variables.get(name).cloned().or_else(|| inherited(name)))?;
        variables.insert(name.to_owned(), value);
        rest = after;
    }
    Some(variables)
}

fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// The name and value that `text` begins with, and what follows their last line.
fn assignment(text: &str) -> Option<(&str, String, &str)> {
    let (line, rest) = first_line(text);
    let (before, bare) = line.split_once('=')?;
    let ([name] | ["export", name]) = before.split_whitespace().take(3).collect::<Vec<_>>()[..] else {
        return None;
    };
    if name.contains('#') {
        return None;
    }
    let (value, rest) = if let Some(quote @ ('"' | '\'')) = bare.trim_start().chars().next() {
        quoted(&text[line.len() - bare.trim_start().len() + 1..], quote)?
    } else {
        let mut hashes = bare.match_indices('#').map(|(start, _)| start);
        let comment = hashes.find(|&start| bare[..start].ends_with(char::is_whitespace));
        (bare[..comment.unwrap_or(bare.len())].trim().to_owned(), rest)
    };
    Some((name.trim_matches('\''), value, rest))
}

/// `text` begins after the opening quote. A stray one costs its own line alone.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let unescaped = text.match_indices(quote).map(|(end, _)| end).find(|&end| !text[..end].ends_with('\\'));
    // The second is for a value that ends with a backslash, as a folder on Windows does.
    unescaped.into_iter().chain(first_line(text).0.rfind(quote)).find_map(|end| {
        let (trailer, rest) = first_line(&text[end + 1..]);
        matches!(trailer.trim_start().chars().next(), None | Some('#'))
            .then(|| (unescape(&text[..end], quote), rest))
    })
}

fn unescape(text: &str, quote: char) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        let meant = match (character, characters.peek(), quote) {
            ('\\', Some(&next @ ('\\' | '\'')), _) | ('\\', Some(&next @ '"'), '"') => Some(next),
            ('\\', Some(&next), '"') => "abtnvfr".find(next).and_then(|index| ('\x07'..='\r').nth(index)),
            _ => None,
        };
        plain.push(meant.inspect(|_| _ = characters.next()).unwrap_or(character));
    }
    plain
}

/// Fills in `${NAME}` and `${NAME:-default}`, whatever the quotes, and takes the result's length from `room`.
fn expand(mut text: &str, room: &mut usize, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inner, after)) = rest.split_once('}')
        && expanded.len() <= *room
    {
        let (name, default) = inner.split_once(":-").unwrap_or((inner, ""));
        let value = if name.contains(':') { Some(format!("${{{inner}}}")) } else { variable(name) };
        expanded += before;
        expanded += value.as_deref().unwrap_or(default);
        text = after;
    }
    expanded += text;
    *room = room.checked_sub(expanded.len())?;
    Some(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of_a(text: &str) -> Option<String> {
        parse(text, |name| (name == "OUTER").then(|| "out".to_owned())).unwrap().remove("A")
    }

    #[test]
    fn a_value_is_what_hermes_takes_it_for() {
        for (text, expected) in [
            ("A=pa$word9", "pa$word9"),
            ("A=$2b$12$x#y # hash", "$2b$12$x#y"),
            (r#"A={"a":"b"}"#, r#"{"a":"b"}"#),
            ("A=1\r\n export\tA = Bearer it's \r\n#A=3\r\n", "Bearer it's"),
            (r"A=C:\Users\new", r"C:\Users\new"),
            (r#"A="x$y \"q\" \\ \n\t\z" # why"#, "x$y \"q\" \\ \n\t\\z"),
            (r"A='it\'s \n #'", r"it's \n #"),
            (r#"A="C:\dir\""#, r"C:\dir\"),
            ("A=\"one\r\nB=two\"\nC=3", "one\nB=two"),
            ("B=in\nA='${B}/${OUTER}/${NONE}/${NONE:-else}/${env:B}/${B'", "in/out//else/${env:B}/${B"),
            ("A=", ""),
        ] {
            assert_eq!(value_of_a(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_broken_line_costs_no_other() {
        assert_eq!(
            value_of_a("B=\"stray\nnonsense\nA=kept\nC=\"x\"\nA='x' y\nset A=z").as_deref(),
            Some("kept")
        );
    }

    #[test]
    fn values_that_double_each_other_are_refused() {
        assert_eq!(parse(&format!("A=x\n{}", "A=${A}${A}\n".repeat(64)), |_| None), None);
    }
}
