//! Why a page tool stops. The texts are for the model, and have nothing in them that a page has chosen.

use crate::guest::browser::gate::{Dialog, GateError};
use crate::guest::x11::{ActionError, XError};

#[derive(Debug, thiserror::Error)]
pub(crate) enum PageError {
    #[error("a dialog is open and blocks the page; answer it with the step `dialog` of `page`")]
    Dialog(Dialog),
    #[error(
        "Chromium's print preview is open and blocks the page; use it with `computer`, or press Escape there"
    )]
    PrintPreview,
    #[error("the tab has crashed; load the page again with the step `goto`")]
    Crashed,
    #[error("the tab has closed")]
    Closed,
    #[error("the site has not answered yet, and the tab is still waiting for it")]
    AwaitsSite,
    #[error(
        "the page does not answer, since it is busy or waits for its site; try again, take a screenshot, or close the tab"
    )]
    Silent,
    /// The document, the frame or the element has gone in the middle of a call.
    #[error("the page has changed meanwhile; read it again")]
    Changed(String),
    /// With any words of the page's that explain it.
    #[error("{0}")]
    Failed(String, Option<String>),
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Gate(#[from] GateError),
}

impl PageError {
    pub(super) fn failed(cause: impl Into<String>) -> Self {
        Self::Failed(cause.into(), None)
    }

    /// Says whether nothing more can be learned of the browser in this call.
    pub(super) fn is_fatal(&self) -> bool {
        matches!(self, Self::Gate(_) | Self::Action(ActionError::Interrupted | ActionError::X(_)))
    }
}

impl From<XError> for PageError {
    fn from(error: XError) -> Self {
        Self::Action(error.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, PageError>;

/// `None` if what a call was about has gone meanwhile.
pub(super) fn unless_changed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(PageError::Changed(cause)) => {
            tracing::trace!(cause, "a page has changed under a call");
            Ok(None)
        }
        other => other.map(Some),
    }
}
