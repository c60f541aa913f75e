//! A screen's replies, as the model gets them.

use serde::Serialize;

use super::Content;
use crate::guest::CallError;
use crate::os;
use crate::protocol::{PageReport, Recipient, Reply};
use crate::screen::{Error, Result};

pub(super) fn text(text: impl Into<String>) -> Vec<Content> {
    vec![Content::Text(text.into())]
}

pub(super) fn json(value: &impl Serialize) -> Vec<Content> {
    text(os::printable_json(&serde_json::to_string(value).expect("these types have string keys")))
}

pub(super) fn show(reply: Reply) -> Result<Vec<Content>> {
    Ok(match reply {
        Reply::Done => text("Done."),
        Reply::Delivered(recipient) => text(delivery(&recipient)),
        Reply::CutShort(seconds) => {
            text(format!("It ended after {seconds} s, which is all the time that one call has."))
        }
        Reply::Position([x, y]) => text(format!("X={x},Y={y}")),
        Reply::Windows(windows) => json(&windows),
        Reply::Picture(picture) => {
            let size = Content::Text(format!("{} pixels", picture.size));
            vec![Content::Picture(picture.format, picture.bytes), size]
        }
        Reply::Page(report) if report.failure.is_some() => return Err(Error::Impossible(page(report))),
        Reply::Page(report) => text(page(report)),
        _ => return Err(CallError::Nonsense.into()),
    })
}

fn delivery(recipient: &Recipient) -> String {
    let named = |title: &str| serde_json::Value::from(format!("{title:.80}"));
    match recipient {
        Recipient::Window(title) => return format!("Done. The keys went to the window titled {}.", named(title)),
        Recipient::Modal(title) => return format!("The click had no effect: the dialog titled {} blocks that window.", named(title)),
        Recipient::Menu => "A menu was open, and the input went to that. A click outside it, or Escape, closes it.",
        Recipient::Grab => "The keys went to a program that has grabbed the keyboard, which may not be the window in front.",
        Recipient::PageWithoutField => "The keys went to the page, but none of its fields had the keyboard. To enter text, click a field first.",
        Recipient::PageDialog => "The keys went to a dialog that the page has opened, and not to the page.",
        Recipient::BrowserItself => "The keys went to the browser's address bar or to a dialog of its own, and not to the page.",
        Recipient::Nobody => "No window had the keyboard, so only the desktop's shortcuts can have worked. Click a window first.",
    }
    .to_owned()
}

fn page(report: PageReport) -> String {
    let quoted = (!report.untrusted.is_empty()).then(|| untrusted(&report.untrusted.join("\n")));
    report.failure.into_iter().chain(report.notes).chain(quoted).collect::<Vec<_>>().join("\n")
}

/// Puts what a site has said between two tags with a name that it cannot know.
pub(super) fn untrusted(words: &str) -> String {
    let tag = format!("untrusted-{}", hex::encode(os::random::<4>()));
    format!("<{tag}>\n{words}\n</{tag}>")
}
