//! Every request, with who may make it, its limits, and how it reads in a log.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Button, Chord, Format, Point, Text};
use crate::hermes::Geometry;

const MAX_TEXT: usize = 10_000;
const MAX_PRESSES: usize = 100;
/// In characters, or in keys.
const MAX_INPUT_OF_PERSON: usize = 4096;
const MAX_CLICKS: u8 = 100;
const MAX_WAIT_SECONDS: f64 = 60.0;
const MAX_REASON: usize = 500;

/// It has no `Debug`, since it may hold a password. A log gets [`Self::redacted`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    // The guest answers these.
    Screenshot(Format),
    /// Left, top, right and bottom.
    Zoom([u16; 4]),
    Thumbnail,
    CursorPosition,
    ListWindows,
    FocusWindow(u32),
    Move(Point),
    /// Also a turn of the wheel. With no point it happens where the pointer is.
    Click {
        button: Button,
        count: u8,
        at: Option<Point>,
        holding: Chord,
    },
    Drag {
        from: Option<Point>,
        to: Point,
    },
    Keys {
        chords: Vec<Chord>,
        repeat: usize,
    },
    Type(Text),
    Wait {
        seconds: f64,
    },
    /// Brings the browser forward, with a URL in a new tab.
    OpenUrl(Option<String>),
    /// Asks who would get the next key.
    Keyboard,
    Choose(Choice),
    /// Succeeds if the agent may start a program now. The place then runs it.
    AdmitExec,
    /// Succeeds once no earlier holder's input is in flight, and the screen has been cleaned up after any hold.
    FollowLease,
    /// Succeeds if the X server answers.
    Ping,

    // `screen::call` answers these from the control files.
    TakeOver {
        reason: String,
    },
    HandBack,
    Release {
        force: bool,
    },
    AskForHelp {
        reason: String,
    },

    // The remote end of a tether answers these. The host needs no request for them.
    Start {
        geometry: Geometry,
        webgl: bool,
    },
    Stop,
    Memory,
    Log {
        follow: bool,
    },
    Exec(Vec<OsString>),
}

/// What a person who holds control decides about the browser.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Choice {
    /// Load afresh the page that asks, else the one that has the keyboard.
    Reload,
    /// Use that page as it is, though the agent may be able to read what is typed there.
    KeepPage,
    /// At the end of this hold, leave what has been typed into secret fields.
    LeaveSecrets,
    /// Reopen the browser with no DevTools, until the end of this hold.
    PlainBrowser,
}

/// Says which limit a request is over.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OverLimit {
    #[error("`text` can have at most {0} characters; send it in parts")]
    Text(usize),
    #[error("one call can press at most {0} keys")]
    Presses(usize),
    #[error("`scroll_amount` can be at most {MAX_CLICKS}")]
    Clicks,
    #[error("`duration` must be from 0 to {MAX_WAIT_SECONDS} seconds")]
    Wait,
    #[error("a reason can have at most {MAX_REASON} characters")]
    Reason,
}

impl Request {
    pub(crate) fn access(&self) -> Access {
        match self {
            Self::Screenshot(_)
            | Self::Zoom(_)
            | Self::CursorPosition
            | Self::ListWindows
            | Self::FocusWindow(_)
            | Self::Move(_)
            | Self::Click { .. }
            | Self::Drag { .. }
            | Self::Wait { .. }
            | Self::OpenUrl(_)
            | Self::AdmitExec => Access::Agent,
            Self::Keys { .. } | Self::Type(_) | Self::Keyboard | Self::Choose(_) => Access::Holder,
            Self::Thumbnail => Access::Onlooker,
            Self::AskForHelp { .. } => Access::AgentAtAnyTime,
            Self::TakeOver { .. } | Self::HandBack => Access::Person,
            Self::FollowLease
            | Self::Ping
            | Self::Release { .. }
            | Self::Start { .. }
            | Self::Stop
            | Self::Memory
            | Self::Log { .. }
            | Self::Exec(_) => Access::Operator,
        }
    }

    /// It has no key, text, address or argument.
    pub(crate) fn redacted(&self) -> String {
        match self {
            Self::Screenshot(_) => "screenshot",
            Self::Zoom(region) => return format!("zoom on {region:?}"),
            Self::Thumbnail => "thumbnail",
            Self::CursorPosition => "cursor position",
            Self::ListWindows => "list windows",
            Self::FocusWindow(id) => return format!("focus window {id}"),
            Self::Move(to) => return format!("move to {to:?}"),
            Self::Click { button, count, at, .. } => return format!("click {button:?} x{count} at {at:?}"),
            Self::Drag { from, to } => return format!("drag from {from:?} to {to:?}"),
            Self::Keys { .. } => "press keys",
            Self::Type(_) => "type text",
            Self::Wait { seconds } => return format!("wait {seconds} s"),
            Self::OpenUrl(_) => "open a URL",
            Self::AdmitExec | Self::Exec(_) => "run a program",
            Self::Keyboard => "ask who has the keyboard",
            Self::Choose(choice) => return format!("choose {choice:?}"),
            Self::FollowLease => "follow the lease",
            Self::Ping => "ping",
            Self::TakeOver { .. } => "take over",
            Self::HandBack => "hand back",
            Self::Release { .. } => "release",
            Self::AskForHelp { .. } => "ask for help",
            Self::Start { .. } => "start",
            Self::Stop => "stop",
            Self::Memory => "measure memory",
            Self::Log { .. } => "read the log",
        }
        .to_owned()
    }

    /// Says whether it only looks at the screen, and so need not wait for another client's action to end.
    pub(crate) fn only_looks(&self) -> bool {
        matches!(
            self,
            Self::Screenshot(_)
                | Self::Zoom(_)
                | Self::Thumbnail
                | Self::CursorPosition
                | Self::ListWindows
                | Self::Keyboard
                | Self::Ping
        )
    }

    pub(crate) fn check_limits(&self, actor: &Actor) -> Result<(), OverLimit> {
        let (max_text, max_presses) = match actor {
            Actor::Person(_) => (MAX_INPUT_OF_PERSON, MAX_INPUT_OF_PERSON),
            Actor::Agent { .. } | Actor::Operator => (MAX_TEXT, MAX_PRESSES),
        };
        Err(match self {
            Self::Type(text) if text.characters().count() > max_text => OverLimit::Text(max_text),
            Self::Keys { chords, repeat } if chords.len().saturating_mul(*repeat) > max_presses => {
                OverLimit::Presses(max_presses)
            }
            Self::Click { count, .. } if *count > MAX_CLICKS => OverLimit::Clicks,
            Self::Wait { seconds } if !(0.0..=MAX_WAIT_SECONDS).contains(seconds) => OverLimit::Wait,
            Self::TakeOver { reason } | Self::AskForHelp { reason }
                if reason.chars().count() > MAX_REASON =>
            {
                OverLimit::Reason
            }
            _ => return Ok(()),
        })
    }
}
