//! What a screen answers.

use serde::{Deserialize, Serialize};

use super::Point;
use crate::hermes::Geometry;
use crate::lease::Lease;

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    /// The cause, for whoever asked.
    Failed(String),
    Picture(Picture),
    Position(Point),
    Windows(Vec<WindowInfo>),
    Keyboard(Keyboard),
    Stopped {
        was_running: bool,
    },
    /// In bytes.
    Memory(u64),
    Exited(u8),
    /// A piece of what a program or a log prints, in the frame's body. More replies follow.
    Output {
        is_stderr: bool,
    },
    /// The program has taken the last piece of its stdin. More replies follow.
    InputTaken,
    #[serde(skip)]
    Lease(Lease),
    #[serde(skip)]
    HelpSent(HelpSent),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Format {
    Png,
    Jpeg,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Picture {
    pub(crate) format: Format,
    pub(crate) size: Geometry,
    /// These travel in the frame's body.
    #[serde(skip)]
    pub(crate) bytes: Vec<u8>,
}

impl Format {
    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
        }
    }

    /// How every file of this format begins.
    pub(crate) fn signature(self) -> &'static [u8] {
        match self {
            Self::Png => b"\x89PNG\r\n\x1a\n",
            Self::Jpeg => b"\xff\xd8\xff",
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct WindowInfo {
    pub(crate) id: u32,
    pub(crate) title: String,
    pub(crate) program: String,
    pub(crate) x: i16,
    pub(crate) y: i16,
    pub(crate) width: u16,
    pub(crate) height: u16,
    pub(crate) focused: bool,
}

/// Who would get the next key.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "owner", rename_all = "snake_case")]
pub(crate) enum Keyboard {
    Browser(BrowserFocus),
    /// The browser, which has been reopened with no DevTools.
    PlainBrowser,
    /// One of the bot's programs, which sees what is typed.
    Program,
    /// The screen has no gate, so any program can listen.
    Unguarded,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct BrowserFocus {
    /// That of the frame which has the keyboard. It is unset while the browser's own window has it.
    pub(crate) origin: Option<String>,
    /// The agent has been able to put code in that frame.
    pub(crate) is_exposed: bool,
    /// The origin of a page that takes no input until the person has chosen whether to reload it.
    pub(crate) asks: Option<String>,
    /// A hand-back now would empty a secret field whose form has not been sent.
    pub(crate) has_unsent_secret: bool,
}

/// How far a request for help has got, beyond showing in the pane.
#[derive(Default)]
pub(crate) struct HelpSent {
    /// Whether the notify command has succeeded, if it was run.
    pub(crate) notified: Option<bool>,
    /// Set if the operator lets the agent have the link.
    pub(crate) link: Option<String>,
}
