//! What the two ends of a tether exchange besides the protocol.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::guest::State;
use crate::guest::health::Component;
use crate::guest::keeper::Stop;
use crate::lease::Term;
use crate::state::history::Entry;

/// The first byte of a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A [`Heartbeat`] goes in, and a [`Report`] comes back once its term counts there.
    Heartbeat,
    /// A call that the remote end answers.
    Control,
    /// A call that the guest answers.
    Guest,
    Rfb,
    DevTools,
}

impl Purpose {
    pub(super) fn of(byte: u8) -> Option<Self> {
        let all = [Self::Heartbeat, Self::Control, Self::Guest, Self::Rfb, Self::DevTools];
        all.into_iter().find(|purpose| *purpose as u8 == byte)
    }

    pub(super) fn is_call(self) -> bool {
        matches!(self, Self::Control | Self::Guest)
    }
}

/// What a sandbox has to know of the host's control files.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Heartbeat {
    pub(super) term: Term,
    pub(super) has_open_help: bool,
}

/// The screen, as seen from inside its sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) state: State,
    pub(super) stop: Option<Stop>,
    pub(super) hung: Option<Component>,
    pub(super) folder: String,
    /// What it has published, while it runs.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) has_gate: bool,
    /// It was used from inside since the last report, as by Hermes's browser tool.
    pub(super) was_used: bool,
    /// Its history since the last report.
    pub(super) events: Vec<Entry>,
}
