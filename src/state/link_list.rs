//! `links.json` in a bot's folder: the links that have been issued for it. A link counts only while it is listed, so it can be
//! revoked alone, and never outlasts its bot.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ControlDir;
use super::share_link::Role;
use crate::os::{self, Step as _, file};

/// With this many, the record stays within the size of a state file.
const CAPACITY: usize = 200;
const MAX_NAME: usize = 40;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ListedLink {
    /// The link's tag.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) role: Role,
    /// Unix seconds.
    pub(crate) expires: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    scope: String,
    links: Vec<ListedLink>,
}

pub(super) struct LinkList {
    pub(super) state: ControlDir,
    /// Stands for the bot's home and the root's key. The list is empty once either is another.
    pub(super) scope: String,
}

impl LinkList {
    pub(super) fn read(&self) -> Vec<ListedLink> {
        let record = file::load_record::<Record>(&self.state.links_record());
        record.filter(|record| record.scope == self.scope).unwrap_or_default().links
    }

    /// A link that has expired may still serve a hold or a request for help, so it goes only when its room is needed.
    pub(super) fn add(
        &self,
        mut link: ListedLink,
        has_ended: impl Fn(&ListedLink) -> bool,
    ) -> os::Result<()> {
        link.name = os::quote(&link.name).replace(['\n', '\t'], " ").chars().take(MAX_NAME).collect();
        let add = |links: &mut Vec<ListedLink>| {
            if links.len() >= CAPACITY {
                links.remove(links.iter().position(has_ended)?);
            }
            links.push(link);
            Some(())
        };
        let full = || std::io::Error::other(format!("this bot has {CAPACITY} links already; revoke one"));
        self.change(add)?.ok_or_else(full).step("add to", self.state.links_record())
    }

    /// Says whether it was listed.
    pub(super) fn remove(&self, id: &str) -> os::Result<bool> {
        Ok(self.change(|links| links.extract_if(.., |link| link.id == id).next())?.is_some())
    }

    /// Nothing is written if `edit` gives `None`.
    fn change<T>(&self, edit: impl FnOnce(&mut Vec<ListedLink>) -> Option<T>) -> os::Result<Option<T>> {
        self.state.create()?;
        let path = self.state.links_record();
        let _turn = file::lock(&path.with_extension("lock"), Duration::from_secs(5))?;
        let mut links = self.read();
        let Some(outcome) = edit(&mut links) else { return Ok(None) };
        // Synced, so that a link outlasts a power cut, and a revocation does too.
        file::save(&path, file::encode_record(&Record { scope: self.scope.clone(), links }))
            .map(|()| Some(outcome))
    }
}
