//! The secret that names one viewer.

use std::fmt;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::os;

/// Whoever knows the holder's id can act as the holder, so only its hash is ever shown.
#[derive(Clone, Eq)]
pub(crate) struct ViewerId(String);

impl ViewerId {
    pub(crate) fn mint() -> Self {
        Self::mint_after("")
    }

    pub(crate) fn mint_after(prefix: &str) -> Self {
        Self(format!("{prefix}{}", os::random_text::<16>()))
    }

    /// An id that a client or a file claims. `None` if it is blank.
    pub(crate) fn claimed(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self(text.to_owned()))
    }

    /// The id itself, for `lease.json` and for the viewer that it names.
    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }

    pub(crate) fn hash(&self) -> String {
        hash(&self.0)
    }
}

/// Hermes's `viewer_hash`: the first 12 hex digits of the SHA-256.
pub(super) fn hash(id: &str) -> String {
    hex::encode(&Sha256::digest(id)[..6])
}

impl PartialEq for ViewerId {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}

impl fmt::Debug for ViewerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "viewer {}", self.hash())
    }
}
