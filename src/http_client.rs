//! The one HTTP client.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Client;
use reqwest::redirect::Policy;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use url::{Host, Url};

/// A client for the server at `url`. It follows no redirect, which would take a key elsewhere, and uses the
/// environment's proxy unless the server is on this machine.
pub(crate) fn to(url: &Url, connect_timeout: Duration) -> reqwest::Result<Client> {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    build(connect_timeout, !is_loopback)
}

/// Like [`to`], and never through a proxy.
pub(crate) fn direct(connect_timeout: Duration) -> reqwest::Result<Client> {
    build(connect_timeout, false)
}

pub(crate) fn tls() -> rustls::ClientConfig {
    // The roots are built in, so that the static binary works in a container that has none.
    let mut roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    let own = crate::os::variable("SSL_CERT_FILE").and_then(|file| CertificateDer::pem_file_iter(file).ok());
    roots.add_parsable_certificates(own.into_iter().flatten().map_while(Result::ok));
    rustls::ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .with_root_certificates(roots)
        .with_no_client_auth()
}

#[expect(
    deprecated,
    reason = "the other provider takes minutes to build, for key exchanges that we can do without"
)]
pub(crate) fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn build(connect_timeout: Duration, uses_proxy: bool) -> reqwest::Result<Client> {
    let builder = Client::builder().tls_backend_preconfigured(tls()).redirect(Policy::none());
    if uses_proxy { builder } else { builder.no_proxy() }.connect_timeout(connect_timeout).build()
}

/// The innermost cause of an error. The outer ones repeat the URL, which may hold a secret.
pub(crate) fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    match innermost.downcast_ref::<reqwest::Error>() {
        Some(error) => {
            error.status().map_or_else(|| "the request failed".to_owned(), |status| status.to_string())
        }
        None => innermost.to_string(),
    }
}
