//! What can be asked of the browser's pages, and what comes back.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Chord, Text};

#[derive(Serialize, Deserialize)]
pub(crate) enum PageRequest {
    /// Loads a URL in a new tab, or in a blank one.
    Open(String),
    /// Parts count from 1.
    Read {
        find: Option<String>,
        part: usize,
    },
    Steps(Vec<Step>),
    ListTabs,
    SelectTab(String),
    /// With no id, the one in front.
    CloseTab(Option<String>),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Step {
    Click(Reference),
    Fill(Reference, Text),
    /// Chooses an option of a list, or takes one back.
    Select {
        list: Reference,
        option: String,
        is_on: bool,
    },
    Check {
        target: Reference,
        is_on: bool,
    },
    Hover(Reference),
    /// With names of files in the bot's folder.
    Upload(Reference, Vec<String>),
    /// With a reference, that element gets the focus first.
    Press(Option<Reference>, Vec<Chord>),
    ScrollTo(Reference),
    /// Scrolls the box that an element is in, or else the page.
    ScrollToEnd(Option<Reference>, End),
    /// A URL, or a path on the site in front.
    Goto(String),
    Back,
    WaitForText(String),
    WaitForElement(Reference),
    Dialog(DialogAnswer),
}

impl Step {
    /// The action as the agent has named it.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Click(_) => "click",
            Self::Fill(..) => "fill",
            Self::Select { is_on: true, .. } => "select",
            Self::Check { is_on: true, .. } => "check",
            Self::Select { .. } | Self::Check { .. } => "uncheck",
            Self::Hover(_) => "hover",
            Self::Upload(..) => "upload",
            Self::Press(..) => "press",
            Self::ScrollTo(_) | Self::ScrollToEnd(..) => "scroll_to",
            Self::Goto(_) => "goto",
            Self::Back => "back",
            Self::WaitForText(_) | Self::WaitForElement(_) => "wait_for",
            Self::Dialog(_) => "dialog",
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    Top,
    Bottom,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum DialogAnswer {
    Accept,
    Dismiss,
    /// The text for a prompt.
    Enter(Text),
}

/// The name that an outline gives an element. No two elements ever get the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reference(pub(crate) u64);

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "e{}", self.0)
    }
}

impl FromStr for Reference {
    type Err = std::num::ParseIntError;

    /// It takes the spellings of other browser tools too.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = text.trim_matches([' ', '[', ']', '@']).trim_start_matches("ref=");
        bare.strip_prefix(['e', 'E']).unwrap_or(bare).parse().map(Self)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PageReport {
    /// Why the request has stopped short, in our words alone.
    pub(crate) failure: Option<String>,
    /// These are in our words alone too.
    pub(crate) notes: Vec<String>,
    /// All that a page has had a say in.
    pub(crate) untrusted: Vec<String>,
}
