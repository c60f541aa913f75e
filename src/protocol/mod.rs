//! What can be asked of a screen, by whom, and what comes back. It does no I/O.
//!
//! The same [`Request`] goes from a door to `screen::call`, and from there to the guest in any place.

mod access;
mod input;
mod reply;
mod request;

use serde::{Deserialize, Serialize};

pub(crate) use self::access::{Access, Actor, Refusal};
pub(crate) use self::input::{Button, Chord, KeyError, Point, Text};
pub(crate) use self::reply::{BrowserFocus, Format, HelpSent, Keyboard, Picture, Reply, WindowInfo};
pub(crate) use self::request::{Choice, OverLimit, Request};
use crate::lease::Term;

/// Opens every connection, since a screen outlives the program that started it. Raise it with any change to the
/// types here, or to what the two ends of a tether exchange.
pub(crate) const VERSION: u32 = 2;

/// A request on its way to a screen.
#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    /// The lease under which the request was let in. A fenced request ends when the lease is another.
    pub(crate) term: Term,
    pub(crate) request: Request,
}
