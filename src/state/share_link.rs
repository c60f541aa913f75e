//! Links: credentials that open one screen for a while.
//!
//! A link is signed with the root's key, so any command can make one with no server running, and a new key revokes them
//! all. Its token is stored nowhere.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit as _, Mac as _};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use subtle::ConstantTimeEq as _;
use url::Url;

use super::link_list::LinkList;
pub(crate) use super::link_list::ListedLink;
use super::{ControlDir, Help, LeaseFile, names};
use crate::hermes::{Profile, Root};
use crate::lease::{Holder, Lease, ViewerId};
use crate::os::{self, file};

/// Begins every link's token, and names its format.
const PREFIX: &str = "link1";

/// It is signed with a link that is on its bot's list. The first release signed nothing there, and listed no link.
const LISTED: &str = " listed";

/// Enough against forgery, and short enough for a QR code that fits a terminal.
const SIGNATURE_LEN: usize = 16;

/// How long a revocation waits for a server to stop typing.
const TYPING_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Control,
    Watch,
}

/// A link that was signed with the root's key when we last looked. It has no `Debug`, being a secret.
#[derive(Clone)]
pub(crate) struct ShareLink {
    pub(crate) profile: Profile,
    pub(crate) role: Role,
    /// Unix seconds.
    expiry: u64,
    /// Until when a request for help kept it good, at the last [`Self::refresh`].
    extension: Arc<AtomicU64>,
    /// Tells this link from all others. It begins the id of each viewer who comes through it.
    tag: String,
    signature: String,
}

/// `links.json`.
#[derive(Serialize, Deserialize)]
struct Key {
    key: String,
}

impl ShareLink {
    /// `name` is what the list of links calls it.
    pub(crate) fn issue(profile: &Profile, role: Role, lifetime: Duration, name: &str) -> os::Result<Self> {
        let root = profile.root();
        let _turn = take_turn(root)?;
        let key = load_key(root).map_or_else(|| renew_key(root), Ok)?;
        let (expires, id) = ((now() + lifetime).as_secs() + 1, hex::encode(os::random::<4>()));
        let has_ended =
            |link: &ListedLink| link.expires < now().as_secs() && end_of(profile, link) < now().as_secs();
        list_of(profile, &key)
            .add(ListedLink { id: id.clone(), name: name.to_owned(), role, expires }, has_ended)?;
        let unsigned = Self {
            profile: profile.clone(),
            role,
            expiry: expires,
            extension: Arc::default(),
            tag: id,
            signature: String::new(),
        };
        Ok(Self { signature: unsigned.sign(&key, LISTED), ..unsigned })
    }

    /// The link that a token stands for, expired or not. `home` is the profile that has no name of its own.
    pub(crate) fn verify(token: &str, home: &Profile) -> Option<Self> {
        let [PREFIX, name, role, expiry, tag, signature] = token.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let link = Self {
            profile: if name == home.name() { home.clone() } else { home.root().profile(name).ok()? },
            role: [Role::Control, Role::Watch].into_iter().find(|known| known.letter() == role)?,
            expiry: expiry.parse().ok()?,
            extension: Arc::default(),
            tag: tag.to_owned(),
            signature: signature.to_owned(),
        };
        link.refresh().map(|_| link)
    }

    /// The token goes in the fragment, which browsers send to no server and no proxy.
    pub(crate) fn url(&self, base: &Url) -> String {
        format!("{base}#token={}.{}", self.claims(), self.signature)
    }

    pub(crate) fn time_left(&self) -> Duration {
        Duration::from_secs(self.expiry.max(self.extension.load(Ordering::Relaxed))).saturating_sub(now())
    }

    /// Reads anew how long the link lasts. Gives its screen's lease, or `None` if it has been revoked.
    pub(crate) fn refresh(&self) -> Option<Lease> {
        let state = Some(ControlDir::of(&self.profile)).filter(|_| !self.is_revoked())?;
        let lease = LeaseFile::new(state.clone()).read();
        self.extension.store(extension(&state, &lease, &self.tag), Ordering::Relaxed);
        Some(lease)
    }

    /// It reads the key, so it is true from the moment that a revocation returns.
    pub(crate) fn is_revoked(&self) -> bool {
        let Some(key) = load_key(self.profile.root()) else { return true };
        let is_signed = |mark| bool::from(self.sign(&key, mark).as_bytes().ct_eq(self.signature.as_bytes()));
        if is_signed(LISTED) {
            !list_of(&self.profile, &key).read().iter().any(|link| link.id == self.tag)
        } else {
            !is_signed("") || names::is_reused(&self.profile)
        }
    }

    /// Keeps a revocation from returning until the file is closed. Hold it while typing for the link, and look at
    /// [`Self::is_revoked`] meanwhile.
    pub(crate) fn delay_revocation(&self) -> Option<File> {
        File::open(key_file(self.profile.root())).ok().filter(|key| key.try_lock_shared().is_ok())
    }

    /// Says whether a link that is not revoked counts now. Past its time, it does so only for as long as a person
    /// holds control through it, and `is_ours` takes that person for the one who asks.
    pub(crate) fn is_in_force(&self, lease: &Lease, is_ours: impl FnOnce(&ViewerId) -> bool) -> bool {
        !self.time_left().is_zero()
            || matches!(&lease.holder, Holder::Human(holder) if self.has_minted(holder) && is_ours(holder))
    }

    pub(crate) fn tag(&self) -> &str {
        &self.tag
    }

    pub(crate) fn mint_viewer(&self) -> ViewerId {
        ViewerId::mint_after(&self.tag)
    }

    pub(crate) fn has_minted(&self, viewer: &ViewerId) -> bool {
        viewer.reveal().starts_with(&self.tag)
    }

    fn claims(&self) -> String {
        format!("{PREFIX}.{}.{}.{}.{}", self.profile.name(), self.role.letter(), self.expiry, self.tag)
    }

    fn sign(&self, Key { key }: &Key, mark: &str) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        // The home is signed too, since homes outside the root's profiles all have one name.
        mac.update(format!("{} {}{mark}", self.claims(), self.profile.key()).as_bytes());
        URL_SAFE_NO_PAD.encode(&mac.finalize().into_bytes()[..SIGNATURE_LEN])
    }
}

impl Role {
    fn letter(self) -> &'static str {
        match self {
            Self::Control => "c",
            Self::Watch => "w",
        }
    }
}

/// A bot's links that have yet to expire, oldest first. An open request for help puts off the expiry of its own.
pub(crate) fn list(profile: &Profile) -> Vec<ListedLink> {
    let links = load_key(profile.root()).map(|key| list_of(profile, &key).read()).unwrap_or_default();
    let links = links.into_iter().map(|link| ListedLink { expires: end_of(profile, &link), ..link });
    links.filter(|link| link.expires > now().as_secs()).collect()
}

/// Says whether there was such a link. It changes no lease.
pub(crate) fn revoke(profile: &Profile, id: &str) -> os::Result<bool> {
    let Some(key) = load_key(profile.root()) else { return Ok(false) };
    let was_listed = list_of(profile, &key).remove(id)?;
    await_typing(File::open(key_file(profile.root())));
    Ok(was_listed)
}

/// Ends every link of every profile. It changes no lease.
pub(crate) fn revoke_all(root: &Root) -> os::Result<()> {
    let _turn = take_turn(root)?;
    let old_key = File::open(key_file(root));
    renew_key(root)?;
    await_typing(old_key);
    Ok(())
}

/// A frozen server must not hold up a revocation, which stands by now.
fn await_typing(key: std::io::Result<File>) {
    key.and_then(|key| file::await_lock(&key, TYPING_TIMEOUT)).ok();
}

fn list_of(profile: &Profile, Key { key }: &Key) -> LinkList {
    LinkList {
        state: ControlDir::of(profile),
        scope: hex::encode(Sha256::digest(format!("{key} {}", profile.key()))),
    }
}

fn end_of(profile: &Profile, link: &ListedLink) -> u64 {
    let state = ControlDir::of(profile);
    link.expires.max(extension(&state, &LeaseFile::new(state.clone()).read(), &link.id))
}

/// Until when a request for help keeps the link of this tag good, in Unix seconds.
fn extension(state: &ControlDir, lease: &Lease, tag: &str) -> u64 {
    let end = Help::read(state, lease).and_then(|help| help.end_of_link(tag));
    end.and_then(|end| Duration::try_from_secs_f64(end).ok()).unwrap_or_default().as_secs()
}

pub(crate) fn key_file(root: &Root) -> PathBuf {
    root.own_folder().join("links.json")
}

pub(super) fn take_turn(root: &Root) -> os::Result<File> {
    file::lock(&root.own_lock("links")?, Duration::from_secs(5))
}

fn load_key(root: &Root) -> Option<Key> {
    file::load_record(&key_file(root))
}

fn renew_key(root: &Root) -> os::Result<Key> {
    let key = Key { key: os::random_text::<32>() };
    file::save_record(&key_file(root), &key).map(|()| key)
}

fn now() -> Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_of_the_first_release_works_until_its_bots_name_is_given_up() {
        let folder = tempfile::tempdir().unwrap();
        let profile = Root::of(folder.path()).unwrap().create("scout").unwrap();
        file::create_private_dir(&profile.root().own_folder()).unwrap();
        std::fs::write(key_file(profile.root()), r#"{"version":1,"key":"k"}"#).unwrap();
        let claims = "link1.scout.c.99999999999.AbCd-_12";
        let mut mac = Hmac::<Sha256>::new_from_slice(b"k").unwrap();
        mac.update(format!("{claims} {}", profile.key()).as_bytes());
        let token = format!("{claims}.{}", URL_SAFE_NO_PAD.encode(&mac.finalize().into_bytes()[..16]));
        assert!(ShareLink::verify(&token, &profile).is_some());
        names::retire(&profile).unwrap();
        assert!(ShareLink::verify(&token, &profile).is_none());
    }
}
