//! A certificate that another program renews.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::sync::Mutex;

use crate::http_client;
use crate::os::{blocking, file};

const MAX_FILE: u64 = 1 << 20;

/// A connection has the files read again, unless that has been done within this time.
const FRESH: Duration = Duration::from_secs(1);

pub(crate) struct CertificateFiles {
    paths: [PathBuf; 2],
    /// The names in the first certificate that we have read.
    pub(super) names: Vec<String>,
    latest: Mutex<Latest>,
}

struct Latest {
    config: Arc<ServerConfig>,
    /// As last read, usable or not.
    texts: Option<[String; 2]>,
    read_at: Instant,
}

impl CertificateFiles {
    pub(crate) fn load(certificate: PathBuf, key: PathBuf) -> anyhow::Result<Self> {
        let paths = [certificate, key];
        let texts = read(&paths)?;
        let certified = parse(&paths, &texts)?;
        let leaf = webpki::EndEntityCert::try_from(&certified.cert[0]);
        let names = leaf.iter().flat_map(|leaf| leaf.valid_dns_names()).map(str::to_lowercase).collect();
        let latest = Latest { config: config(certified), texts: Some(texts), read_at: Instant::now() };
        Ok(Self { paths, names, latest: Mutex::new(latest) })
    }

    /// While the files are missing or do not match, as in the middle of a renewal, the last good certificate stays.
    pub(super) async fn config(&self) -> Arc<ServerConfig> {
        let mut latest = self.latest.lock().await;
        if latest.read_at.elapsed() >= FRESH {
            let paths = self.paths.clone();
            let texts = blocking(move || read(&paths)).await;
            latest.read_at = Instant::now();
            if texts.as_ref().ok() != latest.texts.as_ref() {
                latest.texts = texts.as_ref().ok().cloned();
                match texts.and_then(|texts| parse(&self.paths, &texts)) {
                    Ok(certified) => latest.config = config(certified),
                    Err(error) => tracing::warn!("the last certificate stays in use: {error:#}"),
                }
            }
        }
        Arc::clone(&latest.config)
    }
}

fn config(certified: CertifiedKey) -> Arc<ServerConfig> {
    Arc::new(super::config(Arc::new(SingleCertAndKey::from(certified))))
}

fn read([certificate, key]: &[PathBuf; 2]) -> anyhow::Result<[String; 2]> {
    let text = |path: &Path| {
        file::read_text(path, MAX_FILE)?.with_context(|| format!("there is no file {}", path.display()))
    };
    Ok([text(certificate)?, text(key)?])
}

fn parse(paths: &[PathBuf; 2], [chain, key]: &[String; 2]) -> anyhow::Result<CertifiedKey> {
    let [chain_path, key_path] = paths.each_ref().map(|path| path.display());
    let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    let chain = chain
        .filter(|chain| !chain.is_empty())
        .with_context(|| format!("{chain_path} has no certificate in PEM format"))?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok();
    let key = key
        .with_context(|| format!("{key_path} has no private key in PEM format, or one with a passphrase"))?;
    CertifiedKey::from_der(chain, key, &http_client::cryptography()).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            anyhow!("{key_path} is not the key of the first certificate in {chain_path}")
        }
        error => anyhow!("cannot use {chain_path} with {key_path}: {error}"),
    })
}
