//! What `watcher.js` says of its document.

use serde::Deserialize;
use serde_json::Value;

use super::view::View;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Report {
    pub(super) origin: String,
    pub(super) url: String,
    pub(super) is_top: bool,
    /// It was requested during the hold, and no service worker has served it.
    pub(super) is_new: bool,
    pub(super) was_redirected: bool,
    pub(super) is_visible: bool,
    pub(super) has_focus: bool,
    /// It has a secret field that the person is likely to type into.
    pub(super) wants_secret: bool,
    /// It is the first step of a sign-in, which a reload does not lose yet.
    pub(super) is_name_step: bool,
    /// A reload may lose a step, or a value that cannot be filled in again.
    pub(super) loses_work: bool,
    pub(super) took_secret: bool,
    pub(super) has_unsent_secret: bool,
    pub(super) view: View,
    /// Set in the answer to a call of the guest's.
    pub(super) step: Option<Step>,
    /// With [`Step::Leaving`], the ordinary fields, in a form that only the watcher reads.
    #[serde(default)]
    pub(super) saved: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Step {
    Checked,
    Leaving,
    Ready,
}
