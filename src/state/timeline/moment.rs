//! One entry of a timeline. It has no field that could hold typed text, and its addresses are cut down as they come in.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::os;
use crate::state::history::{Entry, Event};

/// In characters.
const MAX_TEXT: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Party {
    Agent,
    Person,
    System,
}

/// `docs/timeline.md` says what each means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Screenshot,
    Read,
    Wait,
    Click,
    Scroll,
    Move,
    Drag,
    Type,
    Keys,
    Select,
    Check,
    Upload,
    Dialog,
    Open,
    Back,
    Tabs,
    Window,
    Script,
    Input,
    Exec,
    Files,
    Failure,
    Page,
    Download,
    Picture,
    Start,
    Stop,
    Crash,
    Hang,
    Loss,
    Takeover,
    HandBack,
    Request,
    Answer,
}

impl Kind {
    /// Says whether the screen stays as it is.
    pub(crate) fn only_looks(self) -> bool {
        matches!(self, Self::Screenshot | Self::Read)
    }

    /// Those are stored in the history alone.
    pub(crate) fn is_of_history(self) -> bool {
        use Kind::{Answer, Crash, HandBack, Hang, Loss, Request, Start, Stop, Takeover};
        matches!(self, Start | Stop | Crash | Hang | Loss | Takeover | HandBack | Request | Answer)
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// Unix seconds.
    pub(crate) at: f64,
    pub(crate) actor: Party,
    pub(crate) kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) url: Option<String>,
    /// How many characters were typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) length: Option<usize>,
    /// Where a click has landed, in the screen's pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) point: Option<[i16; 2]>,
    /// The name of a picture's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) picture: Option<String>,
    /// The screen's width and height in that picture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) screen: Option<[u16; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) viewer_hash: Option<String>,
    /// How long a hold has lasted. It is unset while it lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seconds: Option<f64>,
}

impl Moment {
    pub(crate) fn now(kind: Kind) -> Self {
        Self {
            at: os::unix_time(),
            actor: if kind == Kind::Picture { Party::System } else { Party::Agent },
            kind,
            detail: None,
            url: None,
            length: None,
            point: None,
            picture: None,
            screen: None,
            viewer_hash: None,
            seconds: None,
        }
    }

    pub(crate) fn with_detail(self, text: &str) -> Self {
        let word = |word: &str| word.find("://").map_or_else(|| word.to_owned(), |_| without_secrets(word));
        let words: Vec<_> = text.split_whitespace().take(MAX_TEXT).map(word).collect();
        Self { detail: Some(clipped(&words.join(" "))).filter(|text| !text.is_empty()), ..self }
    }

    pub(crate) fn with_url(self, url: &str) -> Self {
        Self { url: Some(clipped(&without_secrets(url))), ..self }
    }

    pub(crate) fn with_length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }

    /// For one that has come out of a sandbox, whose clock is behind ours by `lag`.
    pub(crate) fn distrusted(self, lag: f64) -> Option<Self> {
        const MAX_DELAY: f64 = 600.0;
        let Self { at, kind, detail, url, length, point, screen, .. } = self;
        let fresh = Self::now(kind).with_detail(&detail.unwrap_or_default());
        let at = (at + lag).min(fresh.at).max(fresh.at - MAX_DELAY);
        let moment = Self { at, length, point, screen, ..fresh };
        (!kind.is_of_history()).then(|| url.iter().fold(moment, |moment, url| moment.with_url(url)))
    }
}

fn clipped(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_control() && os::is_printable(*letter)).take(MAX_TEXT).collect()
}

/// An address without its credentials, query and fragment. Of one that holds its content or another address, only the scheme stays.
pub(crate) fn without_secrets(address: &str) -> String {
    let address = address.trim().split(['?', '#', ';']).next().unwrap_or_default();
    match Url::parse(address) {
        Ok(url) if url.cannot_be_a_base() && url.scheme() != "about" => format!("{}:", url.scheme()),
        Ok(mut url) => {
            // These fail only for an address that can have no credentials.
            url.set_password(None).and_then(|()| url.set_username("")).ok();
            url.into()
        }
        // The cut may have fallen inside a password.
        Err(_) if !address.starts_with('/') => "…".to_owned(),
        Err(_) => address.to_owned(),
    }
}

/// A person's own words stay out: the reason for a takeover, and the note of an answer.
pub(super) fn of_history(entries: &[Entry]) -> Vec<Moment> {
    let (mut moments, mut hold): (Vec<Moment>, Option<usize>) = (Vec::new(), None);
    for Entry { time, event, viewer_hash, reason, .. } in entries {
        let outcome = reason.split(':').next().unwrap_or_default();
        let (actor, kind, detail) = match event {
            Event::Start => (Party::System, Kind::Start, &**reason),
            Event::Stop => (Party::System, Kind::Stop, &**reason),
            Event::Crash => (Party::System, Kind::Crash, &**reason),
            Event::Hang => (Party::System, Kind::Hang, &**reason),
            Event::Loss => (Party::System, Kind::Loss, &**reason),
            Event::Takeover => (Party::Person, Kind::Takeover, ""),
            Event::HandBack => (Party::Person, Kind::HandBack, ""),
            Event::Request => (Party::Agent, Kind::Request, &**reason),
            Event::Answer if outcome == "withdrawn" => (Party::Agent, Kind::Answer, outcome),
            Event::Answer if outcome == "expired" => (Party::System, Kind::Answer, outcome),
            Event::Answer => (Party::Person, Kind::Answer, outcome),
        };
        let mut moment = Moment {
            at: *time,
            actor,
            viewer_hash: viewer_hash.clone(),
            ..Moment::now(kind).with_detail(detail)
        };
        if matches!(kind, Kind::Takeover | Kind::HandBack)
            && let Some(begun) =
                std::mem::replace(&mut hold, (kind == Kind::Takeover).then_some(moments.len()))
        {
            moments[begun].seconds = Some(((time - moments[begun].at) * 10.0).round().max(0.0) / 10.0);
            moment.seconds = moments[begun].seconds.filter(|_| kind == Kind::HandBack);
        }
        moments.push(moment);
    }
    moments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_credentials_query_and_fragment_however_it_is_written() {
        for (address, kept) in [
            ("https://ann:hush@bank.test:8443/a/b?code=hush#hush", "https://bank.test:8443/a/b"),
            (" HTTP://hush@Bank.test#hush?hush", "http://bank.test/"),
            ("https://ann:hush?hush@bank.test/", "…"),
            ("https://bank.test/a;jsessionid=hush", "https://bank.test/a"),
            ("data:text/html,hush", "data:"),
            ("javascript:pay('hush')", "javascript:"),
            ("view-source:https://ann:hush@bank.test/", "view-source:"),
            ("about:blank#hush", "about:blank"),
            ("/account?hush", "/account"),
        ] {
            assert_eq!(without_secrets(address), kept);
        }
        let request = Moment::now(Kind::Request).with_detail("Sign in at https://bank.test/in?t=hush now");
        assert_eq!(request.detail.unwrap(), "Sign in at https://bank.test/in now");
    }

    #[test]
    fn a_sandbox_can_forge_neither_a_takeover_nor_a_time_nor_a_picture() {
        assert_eq!(Moment::now(Kind::Takeover).distrusted(0.0), None);
        let forged = Moment {
            at: 1e18,
            actor: Party::Person,
            picture: Some("../x".into()),
            ..Moment::now(Kind::Click)
        };
        let taken = forged.distrusted(0.0).unwrap();
        assert!(taken.at <= os::unix_time() && taken.actor == Party::Agent && taken.picture.is_none());
    }
}
