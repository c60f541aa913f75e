//! What a tether and its anchor say. Both are of one release, so these can change freely, along with
//! `PROTOCOL` in `place/program.rs`.

use std::collections::BTreeMap;
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::desktop::State;
use crate::desktop::keeper::Stop;
use crate::desktop::x11::{Action, Point, WindowInfo};
use crate::hermes::Geometry;
use crate::history::Entry;

/// The first byte of a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A glimpse of the lease goes in, and a [`Report`] comes back once it counts there.
    Beat,
    /// A [`Call`] goes in, and [`Answer`]s come back.
    Call,
    Rfb,
    DevTools,
}

impl Purpose {
    pub(super) fn of(byte: u8) -> Option<Self> {
        [Self::Beat, Self::Call, Self::Rfb, Self::DevTools].into_iter().find(|purpose| *purpose as u8 == byte)
    }
}

/// The screen, as seen from inside its sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) state: State,
    pub(super) stop: Option<Stop>,
    pub(super) folder: String,
    /// What it has published, while it runs.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) has_gate: bool,
    /// It was used from inside since the last report, as by Hermes's browser tool.
    pub(super) was_used: bool,
    /// Its history since the last report.
    pub(super) events: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Call {
    /// Does nothing. Like every call, it arrives only after the present lease has.
    Ping,
    Start {
        geometry: Geometry,
        webgl: bool,
    },
    Stop,
    Act(Action),
    Thumbnail,
    Memory,
    Log {
        follow: bool,
    },
    Exec(Vec<OsString>),
    /// Goes on with a call: the permit that [`Answer::MayI`] asked for.
    Permit,
    /// Goes on with a call: the frame's body is for the program's stdin, and an empty one ends that.
    Input,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Answer {
    Done,
    Failed(String),
    Stopped {
        was_running: bool,
    },
    /// The frame's body is the picture.
    Picture,
    Position(Point),
    Windows(Vec<WindowInfo>),
    Memory(u64),
    Exited(u8),
    /// The rest do not end a call. This asks to send one stroke of input.
    MayI,
    /// X has that stroke, so the permit is no longer needed.
    Struck,
    /// The frame's body is what was printed.
    Output {
        is_stderr: bool,
    },
    /// The program has taken the last [`Call::Input`].
    Fed,
}
