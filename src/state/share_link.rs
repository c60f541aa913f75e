//! Links: credentials that open one screen for a while.
//!
//! A link is signed with the root's key and is stored nowhere, so any command can make one with no
//! server running, and a new key revokes them all.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit as _, Mac as _};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use subtle::ConstantTimeEq as _;
use url::Url;

use crate::hermes::{Profile, Root};
use crate::lease::{Holder, Lease, ViewerId};
use crate::os::{self, file};

/// Where the server listens unless it is told otherwise.
pub(crate) const USUAL_ADDRESS: &str = "127.0.0.1:9120";

/// Begins every link's token, and names its format.
const PREFIX: &str = "link1";

/// Enough against forgery, and short enough for a QR code that fits a terminal.
const SIGNATURE_LEN: usize = 16;

/// How long a revocation waits for a server to stop typing.
const TYPING_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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
    /// Tells this link from all others. It begins the id of each viewer who comes through it.
    tag: String,
    signature: String,
}

/// `links.json`.
#[derive(Serialize, Deserialize)]
struct Key {
    key: String,
}

/// `server.json`: the base of the links of the server that was started last.
#[derive(Serialize, Deserialize)]
struct Served {
    base: String,
}

impl ShareLink {
    pub(crate) fn issue(profile: &Profile, role: Role, lifetime: Duration) -> os::Result<Self> {
        let root = profile.root();
        let _turn = take_turn(root)?;
        let key = load_key(root).map_or_else(|| renew_key(root), Ok)?;
        let expiry = (now() + lifetime).as_secs() + 1;
        let unsigned = Self {
            profile: profile.clone(),
            role,
            expiry,
            tag: os::random_text::<6>(),
            signature: String::new(),
        };
        Ok(Self { signature: unsigned.sign(&key), ..unsigned })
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
            tag: tag.to_owned(),
            signature: signature.to_owned(),
        };
        (!link.is_revoked()).then_some(link)
    }

    /// The token goes in the fragment, which browsers send to no server and no proxy.
    pub(crate) fn url(&self, base: &Url) -> String {
        format!("{base}#token={}.{}", self.claims(), self.signature)
    }

    pub(crate) fn time_left(&self) -> Duration {
        Duration::from_secs(self.expiry).saturating_sub(now())
    }

    /// It reads the key, so it is true from the moment that a revocation returns.
    pub(crate) fn is_revoked(&self) -> bool {
        load_key(self.profile.root())
            .is_none_or(|key| !bool::from(self.sign(&key).as_bytes().ct_eq(self.signature.as_bytes())))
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

    fn sign(&self, Key { key }: &Key) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        // The home is signed too, since homes outside the root's profiles all have one name.
        mac.update(format!("{} {}", self.claims(), self.profile.key()).as_bytes());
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

/// Ends every link of every profile. It changes no lease.
pub(crate) fn revoke_all(root: &Root) -> os::Result<()> {
    let _turn = take_turn(root)?;
    let old_key = File::open(key_file(root));
    renew_key(root)?;
    // A frozen server must not hold up the revocation, which stands by now.
    old_key.and_then(|key| file::await_lock(&key, TYPING_TIMEOUT)).ok();
    Ok(())
}

pub(crate) fn key_file(root: &Root) -> PathBuf {
    root.own_folder().join("links.json")
}

/// The server's address as people reach it. An agent's tools have no other way to learn it.
pub(crate) fn base(root: &Root) -> Url {
    let served = file::load_record::<Served>(&root.own_folder().join("server.json"));
    let base = served.and_then(|served| served.base.parse().ok());
    base.unwrap_or_else(|| format!("http://{USUAL_ADDRESS}/").parse().expect("it is a URL"))
}

pub(crate) fn record_base(root: &Root, base: &Url) -> os::Result<()> {
    let _turn = take_turn(root)?;
    file::save_record(&root.own_folder().join("server.json"), &Served { base: base.to_string() })
}

fn take_turn(root: &Root) -> os::Result<File> {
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
