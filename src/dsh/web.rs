//! The HTTP client for the services that Hermes's settings name.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::TlsConfig;
use url::{Host, Url};

use super::{Result, refuse};

/// The error does not repeat the text, which may hold a secret.
pub(super) fn parse_url(text: &str, what: &str) -> Result<Url> {
    let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    match Url::parse(&text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => refuse!("{what} is not an http or https URL"),
    }
}

/// It follows no redirect, which would take a key elsewhere, and leaves the status to the caller.
pub(super) fn client(url: &Url, connect_timeout: Duration) -> ureq::Agent {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    #[expect(
        deprecated,
        reason = "the other provider takes minutes to build, for key exchanges that we can do without"
    )]
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback))
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(connect_timeout))
        .build()
        .into()
}
