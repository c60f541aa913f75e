//! The names that outlines have given to elements.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::guest::browser::Browser;
use crate::os::file;
use crate::protocol::Reference;
use crate::state::ControlDir;

/// Older references are forgotten, and so are stale.
const MAX_KEPT: usize = 20_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    /// The id of its tab's page.
    pub(super) tab: String,
    pub(super) loader: String,
    /// Its `backendNodeId`.
    pub(super) node: i64,
    /// A hash of what the outline has shown it to be. Frameworks use one element for one record after another.
    pub(super) meaning: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    last: u64,
}

pub(crate) struct References {
    /// It is with the browser's profile, which outlasts a sandbox's state folder. A model may remember a reference for longer
    /// than a screen runs.
    record: Option<PathBuf>,
    last: u64,
    saved: u64,
    identities: BTreeMap<Reference, Identity>,
    names: HashMap<Identity, Reference>,
}

impl References {
    pub(crate) fn load(state: &ControlDir) -> Self {
        let browser = state.resolved().ok().and_then(|state| Browser::find(&state.home()));
        let record = browser.map(|browser| browser.data.join("botscreen-references.json"));
        let Record { last } = record.as_deref().and_then(file::load_record).unwrap_or_default();
        Self { record, last, saved: last, identities: BTreeMap::new(), names: HashMap::new() }
    }

    pub(super) fn name(&mut self, identity: Identity) -> Reference {
        if let Some(known) = self.names.get(&identity) {
            return *known;
        }
        if self.identities.len() >= MAX_KEPT {
            self.identities.pop_first().map(|(_, oldest)| self.names.remove(&oldest));
        }
        self.last = self.last.wrapping_add(1);
        self.identities.insert(Reference(self.last), identity.clone());
        self.names.insert(identity, Reference(self.last));
        Reference(self.last)
    }

    pub(super) fn identity(&self, reference: Reference) -> Option<&Identity> {
        self.identities.get(&reference)
    }

    pub(super) fn save(&mut self) {
        if let Some(record) = self.record.as_ref().filter(|_| self.last != self.saved) {
            self.saved = self.last;
            file::save_record(record, &Record { last: self.last })
                .unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }
}
