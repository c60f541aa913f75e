//! What can be asked of a screen, by whom, and what comes back. It does no I/O.
//!
//! The same [`Request`] goes from a door to `screen::call`, and from there to the guest in any place.

mod access;
mod files;
mod input;
mod page;
mod reply;
mod request;
mod room;
mod scale;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use self::access::{Access, Actor, Refusal};
pub(crate) use self::files::{FileInfo, FileRequest, Listing, MAX_FILE};
pub(crate) use self::input::{Button, Chord, KeyError, Point, Text};
pub(crate) use self::page::{DialogAnswer, End, PageReport, PageRequest, Reference, Step};
pub(crate) use self::reply::{
    BrowserFocus, Clipboard, FileChooser, Format, FrontPage, HelpSent, Keyboard, Notification, Picture,
    Recipient, Reply, Site, WindowInfo,
};
pub(crate) use self::request::{Choice, OverLimit, Request};
pub(crate) use self::room::{Area, Field, Room};
pub(crate) use self::scale::Scale;
use crate::hermes::Geometry;
use crate::lease::Term;

/// Opens every connection, since a screen outlives the program that started it. Raise it with any change to the
/// types here, or to what the two ends of a tether exchange.
pub(crate) const VERSION: u32 = 6;

/// A request on its way to a screen.
#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    /// The lease under which the request was let in. A fenced request ends when the lease is another.
    pub(crate) term: Term,
    pub(crate) request: Request,
    pub(crate) limits: Limits,
}

impl Call {
    /// For a request that no lease binds.
    pub(crate) fn unfenced(request: Request) -> Self {
        Self { term: Term::default(), request, limits: Limits::default() }
    }
}

/// What a caller can take.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// Pictures are shrunk to fit this size, and all coordinates are in their pixels.
    pub(crate) picture: Option<Geometry>,
    /// An action that takes longer ends there, and says how far it got.
    pub(crate) time: Option<Duration>,
}
