//! Every request, with who may make it, its limits, and how it reads in a log.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Button, Chord, FileRequest, Format, PageRequest, Point, Room, Step, Text};
use crate::hermes::{DesktopSettings, Geometry, ProxySetting};

const MAX_TEXT: usize = 10_000;
const MAX_PRESSES: usize = 100;
/// In characters, or in keys.
const MAX_INPUT_OF_PERSON: usize = 4096;
const MAX_CLICKS: u8 = 100;
const MAX_WAIT_SECONDS: f64 = 60.0;
const MAX_REASON: usize = 500;
/// In a call of `page`, or on the path of a drag.
const MAX_STEPS: usize = 100;
/// Chromium's own limit.
const MAX_URL: usize = 2 << 20;

/// It has no `Debug`, since it may hold a password. A log gets [`Self::redacted`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    // The guest answers these.
    /// With no format, it is whichever keeps a picture of limited size small enough for a model.
    Screenshot(Option<Format>),
    /// The same, once the screen has stopped changing.
    SettledScreenshot,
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
    /// The left button stays down until the caller lets go or hangs up.
    SetButton {
        is_down: bool,
        at: Option<Point>,
    },
    Drag {
        from: Option<Point>,
        path: Vec<Point>,
        holding: Chord,
    },
    HoldKeys {
        chord: Chord,
        seconds: f64,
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
    Page(PageRequest),
    /// Asks for the title and the URL of the tab in front. It launches no browser.
    FrontPage,
    /// Brings a page back that a person has been asked about, if the browser has been lost since.
    RestorePage(String),
    /// Asks what the holder has copied. With a stamp from an earlier reply, it leaves out a text that has not been copied anew.
    Clipboard {
        known: Option<String>,
    },
    /// Answers the file chooser of a page of this origin with files of the bot's folder.
    ChooseFiles {
        origin: String,
        names: Vec<String>,
    },
    /// Asks who would get the next key.
    Keyboard,
    Choose(Choice),
    /// Gives the screen the shape of the holder's room, or with none, the one that it had. Either lasts until the hold ends.
    Fit(Option<Room>),
    /// Scrolls the page at a point of the screen by that many of its pixels, which a wheel's notches cannot do.
    ScrollPage {
        at: [f64; 2],
        by: [f64; 2],
    },
    /// Succeeds if the agent may start a program now. The place then runs it.
    AdmitExec,
    /// Succeeds once no earlier holder's input is in flight, and the screen has been cleaned up after any hold.
    FollowLease,
    /// Asks for the timeline's entries from now on. Each frame has one, with the sender's time and any picture.
    Timeline {
        wants_pictures: bool,
    },
    /// Asks which sites the browser has cookies for.
    Sites,
    /// Signs out of a site, or with none, of all.
    SignOut(Option<String>),
    /// Succeeds if the X server answers.
    Ping,

    // `screen::call` answers these from the control files.
    TakeOver {
        reason: String,
    },
    /// It ends any request for help, as done unless `declines`.
    HandBack {
        declines: bool,
        note: String,
    },
    /// Ends the request for help, with no takeover.
    Decline {
        note: String,
    },
    Release {
        force: bool,
        note: String,
    },
    AskForHelp {
        reason: String,
        is_hermes: bool,
    },
    WithdrawHelp,
    /// The holder agrees to the restart of a part that does not answer. The place passes that on to the keeper.
    Mend,

    // The remote end of a tether answers these. The host needs no request for them.
    Start {
        geometry: Geometry,
        webgl: bool,
        settings: Box<DesktopSettings>,
        proxy: ProxySetting,
    },
    Stop,
    Memory,
    DiskUse,
    Log {
        follow: bool,
    },
    Exec(Vec<OsString>),
    Files(FileRequest),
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
    /// Answer the page's file chooser on the screen.
    ScreenChooser,
    /// Give it no file.
    NoFile,
}

/// Says which limit a request is over.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OverLimit {
    #[error("a text can have at most {0} characters; send it in parts")]
    Text(usize),
    #[error("one call can press at most {0} keys")]
    Presses(usize),
    #[error("`scroll_amount` can be at most {MAX_CLICKS}")]
    Clicks,
    #[error("`duration` must be from 0 to {MAX_WAIT_SECONDS} seconds")]
    Wait,
    #[error("a reason or a note can have at most {MAX_REASON} characters")]
    Reason,
    #[error("one call can have at most {MAX_STEPS} steps, points or files")]
    Steps,
    #[error("Chromium takes a URL of at most {MAX_URL} bytes")]
    Url,
    #[error("{}", Room::ACCEPTED)]
    Room,
}

impl Request {
    pub(crate) fn access(&self) -> Access {
        match self {
            Self::Screenshot(_)
            | Self::SettledScreenshot
            | Self::SetButton { .. }
            | Self::HoldKeys { .. }
            | Self::Page(_)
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
            Self::Keys { .. }
            | Self::Type(_)
            | Self::Keyboard
            | Self::Choose(_)
            | Self::Fit(_)
            | Self::ScrollPage { .. }
            | Self::Mend
            | Self::Clipboard { .. }
            | Self::ChooseFiles { .. } => Access::Holder,
            Self::Thumbnail | Self::FrontPage | Self::Decline { .. } | Self::Sites | Self::SignOut(_) => {
                Access::Onlooker
            }
            Self::AskForHelp { .. } | Self::WithdrawHelp => Access::AgentAtAnyTime,
            Self::TakeOver { .. } | Self::HandBack { .. } => Access::Person,
            Self::FollowLease
            | Self::RestorePage(_)
            | Self::Files(_)
            | Self::Timeline { .. }
            | Self::Ping
            | Self::Release { .. }
            | Self::Start { .. }
            | Self::Stop
            | Self::Memory
            | Self::DiskUse
            | Self::Log { .. }
            | Self::Exec(_) => Access::Operator,
        }
    }

    /// It has no key, text, address or argument.
    pub(crate) fn redacted(&self) -> String {
        match self {
            Self::Screenshot(_) | Self::SettledScreenshot => "screenshot",
            Self::Zoom(region) => return format!("zoom on {region:?}"),
            Self::Thumbnail => "thumbnail",
            Self::CursorPosition => "cursor position",
            Self::ListWindows => "list windows",
            Self::FocusWindow(id) => return format!("focus window {id}"),
            Self::Move(to) => return format!("move to {to:?}"),
            Self::Click { button, count, at, .. } => return format!("click {button:?} x{count} at {at:?}"),
            Self::SetButton { is_down, .. } => return format!("set the button, down: {is_down}"),
            Self::Drag { from, path, .. } => return format!("drag from {from:?} along {path:?}"),
            Self::Keys { .. } | Self::HoldKeys { .. } => "press keys",
            Self::Type(_) => "type text",
            Self::Wait { seconds } => return format!("wait {seconds} s"),
            Self::OpenUrl(_) | Self::Page(PageRequest::Open(_)) => "open a URL",
            Self::Page(PageRequest::Read { .. }) => "read a page",
            Self::Page(PageRequest::Steps(steps)) => {
                return format!("in a page: {}", steps.iter().map(Step::name).collect::<Vec<_>>().join(", "));
            }
            Self::Page(PageRequest::ListTabs) => "list tabs",
            Self::Page(PageRequest::SelectTab(_)) => "select a tab",
            Self::Page(PageRequest::CloseTab(_)) => "close a tab",
            Self::AdmitExec | Self::Exec(_) => "run a program",
            Self::Keyboard => "ask who has the keyboard",
            Self::Choose(choice) => return format!("choose {choice:?}"),
            Self::Fit(_) => "fit the screen",
            Self::ScrollPage { .. } => "scroll a page",
            Self::FollowLease => "follow the lease",
            Self::Ping => "ping",
            Self::Timeline { .. } => "follow the timeline",
            Self::Sites => "list the sites with cookies",
            Self::SignOut(_) => "sign out",
            Self::TakeOver { .. } => "take over",
            Self::HandBack { .. } => "hand back",
            Self::Decline { .. } => "decline",
            Self::WithdrawHelp => "withdraw the request for help",
            Self::FrontPage => "ask for the page in front",
            Self::RestorePage(_) => "restore a page",
            Self::Clipboard { .. } => "read the clipboard",
            Self::ChooseFiles { .. } => "choose files",
            Self::Files(_) => "use the bot's files",
            Self::Release { .. } => "release",
            Self::AskForHelp { .. } => "ask for help",
            Self::Start { .. } => "start",
            Self::Stop => "stop",
            Self::Memory => "measure memory",
            Self::DiskUse => "measure the use of the disk",
            Self::Mend => "restart what does not answer",
            Self::Log { .. } => "read the log",
        }
        .to_owned()
    }

    /// Says whether it only looks at the screen, and so need not wait for another client's action to end.
    pub(crate) fn only_looks(&self) -> bool {
        matches!(
            self,
            Self::Screenshot(_)
                | Self::SettledScreenshot
                | Self::Zoom(_)
                | Self::Thumbnail
                | Self::CursorPosition
                | Self::ListWindows
                | Self::Keyboard
                | Self::FrontPage
                | Self::Clipboard { .. }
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
            Self::Wait { seconds } | Self::HoldKeys { seconds, .. }
                if !(0.0..=MAX_WAIT_SECONDS).contains(seconds) =>
            {
                OverLimit::Wait
            }
            Self::Fit(Some(room)) if !room.is_accepted() => OverLimit::Room,
            Self::Drag { path, .. } if path.len() > MAX_STEPS => OverLimit::Steps,
            Self::OpenUrl(Some(url)) | Self::Page(PageRequest::Open(url)) if url.len() > MAX_URL => {
                OverLimit::Url
            }
            Self::Page(PageRequest::Read { find: Some(text), .. }) if text.len() > MAX_TEXT => {
                OverLimit::Text(MAX_TEXT)
            }
            Self::Page(PageRequest::Steps(steps)) if steps.len() > MAX_STEPS => OverLimit::Steps,
            Self::Page(PageRequest::Steps(steps)) => return steps.iter().try_for_each(check_step),
            Self::ChooseFiles { names, .. } if names.len() > MAX_STEPS => OverLimit::Steps,
            Self::TakeOver { reason }
            | Self::AskForHelp { reason, .. }
            | Self::HandBack { note: reason, .. }
            | Self::Decline { note: reason }
            | Self::Release { note: reason, .. }
                if reason.chars().count() > MAX_REASON =>
            {
                OverLimit::Reason
            }
            _ => return Ok(()),
        })
    }
}

fn check_step(step: &Step) -> Result<(), OverLimit> {
    Err(match step {
        Step::Fill(_, text) if text.characters().count() > MAX_TEXT => OverLimit::Text(MAX_TEXT),
        Step::WaitForText(text) | Step::Select { option: text, .. } if text.len() > MAX_TEXT => {
            OverLimit::Text(MAX_TEXT)
        }
        Step::Press(_, chords) if chords.len() > MAX_PRESSES => OverLimit::Presses(MAX_PRESSES),
        Step::Goto(url) if url.len() > MAX_URL => OverLimit::Url,
        _ => return Ok(()),
    })
}
