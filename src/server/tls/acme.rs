//! A certificate that we get and renew ourselves. The authority checks the domain on the port that we serve, by TLS-ALPN-01
//! (RFC 8737).

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt as _;
use rustls::ServerConfig;
use rustls_acme::acme::ACME_TLS_ALPN_NAME;
use rustls_acme::caches::DirCache;
use rustls_acme::{AcmeConfig, EventError, EventOk};
use url::{Host, Url};

use crate::http_client;

/// Let's Encrypt allows five failed checks of a name in an hour, so a wrong set-up must not use them up at once.
const PAUSES: [Duration; 4] =
    [Duration::from_secs(2), Duration::from_mins(1), Duration::from_mins(5), Duration::from_mins(20)];

pub(crate) struct Acme {
    pub(crate) domain: String,
    pub(crate) directory: Url,
    /// For the account's key and the certificate.
    pub(crate) folder: PathBuf,
}

/// Takes a URL of the domain too.
pub(crate) fn parse_domain(text: &str) -> Result<String, &'static str> {
    let name = text.trim().trim_start_matches("https://").trim_end_matches(['/', '.']);
    match Host::parse(name) {
        Ok(Host::Domain(name)) if name.contains('.') && !name.contains(['*', ',']) => Ok(name),
        _ => Err("expected one domain with no port or path, such as bots.example.com"),
    }
}

impl Acme {
    /// Spawns the task that keeps the certificate fresh. Until there is one, only the authority's check gets a handshake.
    pub(super) fn start(&self) -> Arc<ServerConfig> {
        let mut state = AcmeConfig::new_with_client_config([&self.domain], Arc::new(http_client::tls()))
            .directory(&self.directory)
            .cache(DirCache::new(self.folder.clone()))
            .state();
        let mut config = super::config(state.resolver());
        config.alpn_protocols.push(ACME_TLS_ALPN_NAME.to_vec());
        let domain = self.domain.clone();
        tokio::spawn(async move {
            let mut failures = 0;
            while let Some(event) = state.next().await {
                match event {
                    Ok(EventOk::DeployedNewCert) => {
                        failures = 0;
                        tracing::info!(domain, "a new certificate is in use");
                    }
                    Ok(_) => {}
                    Err(EventError::Order(error)) => {
                        tracing::warn!(
                            domain,
                            "cannot get a certificate yet; the domain's port 443 has to lead here: {error}"
                        );
                        tokio::time::sleep(PAUSES[failures.min(PAUSES.len() - 1)]).await;
                        failures += 1;
                    }
                    Err(error) => tracing::warn!(domain, "{error}"),
                }
            }
        });
        Arc::new(config)
    }
}
