//! Markdown as a flat list of steps from which the pane builds elements. No step can hold markup: HTML in
//! the text stays text, and an image becomes a link, so that nothing is fetched.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;
use url::Url;

use crate::protocol::Listing;

/// With this and a path, Hermes hands a file to the person.
pub(super) const MEDIA: &str = "MEDIA:";

/// That of a link to a file in the bot's folder.
const FILE_SCHEME: &str = "botscreen-file:";

/// Anything nested deeper is shown without its element.
const MAX_DEPTH: usize = 24;

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// Begins an element of this name.
    Open(&'static str),
    /// Begins a link.
    Link(String),
    /// Begins a button for the file of this name in the bot's folder. It has no content.
    File(String),
    /// Begins a list that is numbered from here.
    Count(u64),
    Text(String),
    Close,
}

/// Makes a link of each `MEDIA:` that names one of the bot's files. A name may have spaces, so the longest that fits is taken.
pub(super) fn with_file_links(text: &str, listing: Option<&Listing>) -> String {
    let Some(Listing { folder, files }) = listing else { return text.to_owned() };
    let mut pieces = text.split(MEDIA);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |done, rest| {
        let path = rest
            .trim_start_matches([' ', '"', '`'])
            .strip_prefix(folder.as_str())
            .and_then(|path| path.strip_prefix('/'));
        let fits = |name: &&str| {
            path.and_then(|path| path.strip_prefix(name))
                .is_some_and(|after| !after.starts_with(char::is_alphanumeric))
        };
        match files.iter().map(|file| file.name.as_str()).filter(fits).max_by_key(|name| name.len()).zip(path)
        {
            Some((name, path)) => {
                let (link, after) = (
                    utf8_percent_encode(name, NON_ALPHANUMERIC),
                    path[name.len()..].trim_start_matches(['"', '`']),
                );
                format!("{}[]({FILE_SCHEME}{link}){after}", done.trim_end_matches('`'))
            }
            None => done + MEDIA + rest,
        }
    })
}

pub(super) fn steps(text: &str) -> Vec<Step> {
    let (mut steps, mut depth, mut is_in_head) = (Vec::new(), 0, false);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(tag) => {
                is_in_head = tag == Tag::TableHead || (is_in_head && tag != Tag::TableRow);
                depth += 1;
                steps.extend((depth <= MAX_DEPTH).then(|| opening(&tag, is_in_head)));
            }
            Event::End(_) => {
                steps.extend((depth <= MAX_DEPTH).then_some(Step::Close));
                depth -= 1;
            }
            Event::Code(code) => {
                steps.extend([Step::Open("code"), Step::Text(code.into_string()), Step::Close]);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                steps.push(Step::Text(text.into_string()));
            }
            // In a chat, a new line is meant as one.
            Event::SoftBreak | Event::HardBreak => steps.extend([Step::Open("br"), Step::Close]),
            Event::Rule => steps.extend([Step::Open("hr"), Step::Close]),
            Event::TaskListMarker(is_done) => {
                steps.push(Step::Text(if is_done { "☑ " } else { "☐ " }.to_owned()));
            }
            Event::FootnoteReference(_) | Event::InlineMath(_) | Event::DisplayMath(_) => {}
        }
    }
    steps
}

fn opening(tag: &Tag<'_>, is_in_head: bool) -> Step {
    Step::Open(match tag {
        Tag::Link { dest_url, .. } if let Some(name) = dest_url.strip_prefix(FILE_SCHEME) => {
            return Step::File(percent_decode_str(name).decode_utf8_lossy().into_owned());
        }
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            let url =
                Url::parse(dest_url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
            return url.map_or(Step::Open("span"), |url| Step::Link(url.into()));
        }
        Tag::List(Some(first)) => return Step::Count(*first),
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph | Tag::HtmlBlock => "p",
        // The page has the first two levels.
        Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => "h3",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if is_in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_and_mail_addresses_become_links() {
        let links = |text| steps(text).into_iter().filter(|step| matches!(step, Step::Link(_))).count();
        assert_eq!(
            links("[a](https://example.com) ![b](http://example.com/b.png) <mailto:c@example.com>"),
            3
        );
        assert_eq!(
            links(
                "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;x) [c](data:text/html,x) [d](/api) <a href=x>"
            ),
            0
        );
    }

    #[test]
    fn only_a_file_in_the_bots_folder_becomes_a_button() {
        let file = |name: &str| crate::protocol::FileInfo {
            name: name.to_owned(),
            size: 0,
            age: 0.0,
            is_downloading: false,
        };
        let listing = Listing { folder: "/bot".to_owned(), files: vec![file("a"), file("a _b_ (1).csv")] };
        let text = "MEDIA:/bot/a _b_ (1).csv, `MEDIA:/bot/a` MEDIA:/etc/a MEDIA:/bot/../a MEDIA:/bot/ab";
        let mut found = steps(&with_file_links(text, Some(&listing)));
        found.retain(|step| matches!(step, Step::File(_)));
        assert_eq!(found, ["a _b_ (1).csv", "a"].map(|name| Step::File(name.to_owned())));
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_text() {
        let steps = steps(&format!("{}deep", "> ".repeat(10_000)));
        assert_eq!((steps.len(), &steps[MAX_DEPTH]), (2 * MAX_DEPTH + 1, &Step::Text("deep".to_owned())));
    }
}
