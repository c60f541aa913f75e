//! Credentials that can be listed and revoked one by one: those of the owner's devices, and those of a bot's remote agents.

use std::path::PathBuf;
use std::time::Duration;

use hmac::{Hmac, KeyInit as _, Mac as _};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use subtle::ConstantTimeEq as _;

use super::ControlDir;
use crate::hermes::{Profile, Root};
use crate::os::{self, file};

/// Each begins its credentials, and names their format.
const DEVICE: &str = "device1";
const AGENT: &str = "agent1";

const CAPACITY: usize = 100;
const MAX_NAME: usize = 60;

/// In seconds. A credential's last use is put on record no more often.
const SEEN_PERIOD: f64 = 600.0;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there are {CAPACITY} already; revoke one")]
    Full,
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// Whoever has a credential.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bearer {
    pub(crate) id: String,
    pub(crate) name: String,
    /// Unix seconds.
    pub(crate) added: f64,
    pub(crate) last_seen: f64,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    bearer: Bearer,
    digest: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// Of the folder in which they were issued. A copy of the folder has another, and so no credentials.
    #[serde(default)]
    home: String,
    bearers: Vec<Entry>,
}

/// It has no `Debug`, since its key may be a secret.
#[derive(Clone)]
pub(crate) struct Credentials {
    file: PathBuf,
    prefix: String,
    home: String,
    key: String,
}

/// The name of the profile that an agent's token is for.
pub(crate) fn profile_of_agent(token: &str) -> Option<&str> {
    token.strip_prefix(AGENT)?.strip_prefix('.')?.rsplitn(3, '.').nth(2)
}

impl Credentials {
    /// Each opens the pane as the server's token does.
    pub(crate) fn of_devices(root: &Root) -> Self {
        Self {
            file: root.own_folder().join("devices.json"),
            prefix: DEVICE.to_owned(),
            home: String::new(),
            key: String::new(),
        }
    }

    /// Each opens one bot's tools and files.
    pub(crate) fn of_agents(profile: &Profile) -> Self {
        let file = ControlDir::of(profile).agent_tokens();
        Self { file, prefix: format!("{AGENT}.{}", profile.name()), home: profile.key(), key: String::new() }
    }

    /// What is issued under a key is good under that key alone.
    pub(crate) fn under(self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self }
    }

    pub(crate) fn file(&self) -> &std::path::Path {
        &self.file
    }

    pub(crate) fn list(&self) -> Vec<Bearer> {
        self.load().into_iter().map(|entry| entry.bearer).collect()
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.list().iter().any(|bearer| bearer.id == id)
    }

    /// Gives the new credential, which is stored nowhere else.
    pub(crate) fn issue(&self, name: &str) -> Result<String, Error> {
        let (id, now) = (hex::encode(os::random::<4>()), os::unix_time());
        let credential = format!("{}.{id}.{}", self.prefix, os::random_text::<32>());
        let name = os::quote(name).replace(['\n', '\t'], " ").chars().take(MAX_NAME).collect();
        let entry = Entry {
            bearer: Bearer { id, name, added: now, last_seen: now },
            digest: self.digest(&credential),
        };
        self.change(|entries| (entries.len() < CAPACITY).then(|| entries.push(entry)))?.ok_or(Error::Full)?;
        Ok(credential)
    }

    /// Gives the id of the credential's bearer, and notes its use.
    pub(crate) fn verify(&self, credential: &str) -> Option<String> {
        let (offered, now) =
            (self.digest(Some(credential).filter(|text| text.starts_with(&self.prefix))?), os::unix_time());
        let Entry { bearer, .. } =
            self.load().into_iter().find(|entry| entry.digest.as_bytes().ct_eq(offered.as_bytes()).into())?;
        if (now - bearer.last_seen).abs() > SEEN_PERIOD {
            // A full disk must keep nobody out.
            self.change(|entries| {
                entries
                    .iter_mut()
                    .find(|entry| entry.bearer.id == bearer.id)
                    .map(|entry| entry.bearer.last_seen = now)
            })
            .ok();
        }
        Some(bearer.id)
    }

    /// Says whether there was such a bearer. It changes no lease.
    pub(crate) fn revoke(&self, id: &str) -> os::Result<bool> {
        Ok(self.has(id)
            && self.change(|entries| entries.extract_if(.., |entry| entry.bearer.id == id).next())?.is_some())
    }

    fn load(&self) -> Vec<Entry> {
        file::load_record::<Record>(&self.file)
            .filter(|record| record.home == self.home)
            .unwrap_or_default()
            .bearers
    }

    /// Nothing is written if `edit` gives `None`.
    fn change<T>(&self, edit: impl FnOnce(&mut Vec<Entry>) -> Option<T>) -> os::Result<Option<T>> {
        self.file.parent().map(file::create_private_dir).transpose()?;
        let _turn = file::lock(&self.file.with_extension("lock"), Duration::from_secs(5))?;
        let mut bearers = self.load();
        edit(&mut bearers)
            .map(|outcome| {
                file::save_record(&self.file, &Record { home: self.home.clone(), bearers }).map(|()| outcome)
            })
            .transpose()
    }

    fn digest(&self, credential: &str) -> String {
        let mut mac =
            Hmac::<Sha256>::new_from_slice(self.key.as_bytes()).expect("HMAC takes a key of any length");
        mac.update(credential.as_bytes());
        hex::encode(mac.finalize().into_bytes())
    }
}
