//! What a screen answers.

use serde::{Deserialize, Serialize};

use super::{Area, Field, FileInfo, Listing, PageReport, Point};
use crate::hermes::Geometry;
use crate::lease::Lease;
use crate::state::Reach;

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    /// The cause, for whoever asked.
    Failed(String),
    Picture(Picture),
    Position(Point),
    Windows(Vec<WindowInfo>),
    Keyboard(Keyboard),
    /// Input has been sent, and this has got it.
    Delivered(Recipient),
    /// The call's time was up after this many seconds of a wait.
    CutShort(u64),
    Page(PageReport),
    /// Unset if no browser runs.
    FrontPage(Option<FrontPage>),
    Clipboard(Clipboard),
    Sites(Vec<Site>),
    Files(Listing),
    File(FileInfo),
    Stopped {
        was_running: bool,
    },
    /// In bytes.
    Size(u64),
    Exited(u8),
    /// A piece of a file, or of what a program or a log prints, in the frame's body. More replies follow.
    Output {
        is_stderr: bool,
    },
    /// The program has taken the last piece of its stdin, or a file may be sent. More replies follow.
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

/// A domain, with those beneath it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Site {
    pub(crate) site: String,
    pub(crate) cookies: usize,
}

/// What has got some input.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Recipient {
    /// With its title.
    Window(String),
    /// A window that keeps input from the one that it belongs to.
    Modal(String),
    Menu,
    /// A program that has grabbed the keyboard.
    Grab,
    /// The browser's page, in which no field has the focus.
    PageWithoutField,
    /// An `alert`, a `confirm` or a `prompt`.
    PageDialog,
    /// The browser's address bar, or a dialog of its own.
    BrowserItself,
    Nobody,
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
    /// A page waits for the person to choose a file.
    pub(crate) wants_file: Option<FileChooser>,
    /// Where on the screen the page in front is. It is unset under a menu.
    pub(crate) page: Option<Area>,
    /// Those that are in view, in the screen's pixels.
    pub(crate) fields: Vec<Field>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FileChooser {
    pub(crate) origin: String,
    pub(crate) takes_several: bool,
    /// False for `showOpenFilePicker`, which only the chooser on the screen can answer.
    pub(crate) takes_upload: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FrontPage {
    pub(crate) title: String,
    pub(crate) url: String,
}

/// It has no `Debug`, since it may hold a secret.
#[derive(Serialize, Deserialize)]
pub(crate) struct Clipboard {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<String>,
    /// It changes with each copy, even of the same text. It is empty if the clipboard is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stamp: Option<String>,
}

/// How far a request for help has got, beyond showing in the pane.
pub(crate) struct HelpSent {
    pub(crate) id: String,
    pub(crate) notification: Notification,
    /// Set if the operator lets the agent have the link.
    pub(crate) link: Option<String>,
    pub(crate) reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Notification {
    /// No channel is set up.
    None,
    Sent,
    Failed,
    /// The same reason has just been sent.
    Repeated,
    OverLimit,
}
