//! Why the gate turns a client away or hangs up on it. Clients get to read these texts.

use crate::guest::browser::chromium::LaunchError;
use crate::os;

#[derive(Debug, thiserror::Error)]
pub(crate) enum GateError {
    #[error("human_has_control")]
    HumanHolds,
    #[error("there is no Chromium that can show a window; see `botscreen doctor`")]
    NoBrowser,
    #[error("{0} holds the browser profile, and botscreen did not launch it; close it first")]
    Occupied(String),
    #[error("the browser has closed or does not answer")]
    Gone,
    #[error("the screen has yet to be cleaned up after a hold; see `botscreen logs`")]
    CleanUpOwed,
    #[error("no page is waiting for such a file")]
    NoChooser,
    #[error("the client reads too slowly")]
    Backlog,
    #[error("the browser refused: {0}")]
    Refused(String),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

pub(crate) type Result<T> = std::result::Result<T, GateError>;
