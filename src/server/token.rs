//! The server's token, which grants all that the server can do.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context as _;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::hermes::Root;
use crate::os::{self, file};

const VARIABLE: &str = "BOTSCREEN_TOKEN";

/// It has no `Debug`, so it cannot end up in a log.
#[derive(Clone)]
pub(crate) struct Token {
    secret: String,
    /// `None` if it is in no file.
    file: Option<PathBuf>,
}

impl Token {
    /// `BOTSCREEN_TOKEN`, else the token file, which is made on first use.
    pub(crate) fn load(root: &Root) -> anyhow::Result<Self> {
        file::create_private_dir(&root.own_folder())?;
        if let Some(secret) = os::variable(VARIABLE) {
            let secret = secret.to_str().map(str::trim).filter(|secret| !secret.is_empty());
            return Ok(Self {
                secret: secret.with_context(|| format!("{VARIABLE} is blank or not text"))?.to_owned(),
                file: None,
            });
        }
        let path = root.own_folder().join("token");
        let _turn = file::lock(&root.own_lock("token")?, Duration::from_secs(5))?;
        let mut secret = file::read_text(&path, file::MAX_STATE_FILE)?.unwrap_or_default().trim().to_owned();
        if secret.is_empty() {
            secret = os::random_text::<32>();
            file::replace(&path, format!("{secret}\n"))?;
        }
        Ok(Self { secret, file: Some(path) })
    }

    /// One that is stored nowhere.
    pub(crate) fn for_this_run() -> Self {
        Self { secret: os::random_text::<32>(), file: None }
    }

    /// Where an operator finds it.
    pub(crate) fn source(&self) -> String {
        self.file.as_ref().map_or_else(|| VARIABLE.to_owned(), |path| path.display().to_string())
    }

    /// Enough to tell two tokens apart.
    pub(super) fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(&self.secret)[..4])
    }

    pub(super) fn reveal(&self) -> &str {
        &self.secret
    }

    /// Digests are compared, so that the time taken tells nothing, not even the length.
    pub(super) fn matches(&self, offered: &[u8]) -> bool {
        Sha256::digest(offered).as_slice().ct_eq(Sha256::digest(&self.secret).as_slice()).into()
    }
}
