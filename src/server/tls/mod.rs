//! HTTPS.

mod acme;
mod files;

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::server::ResolvesServerCert;
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

pub(crate) use self::acme::{Acme, parse_domain};
pub(crate) use self::files::CertificateFiles;
use crate::http_client;

/// The first byte from a client that speaks TLS (RFC 8446, section 5.1).
const HANDSHAKE: u8 = 22;

/// Where the certificate comes from.
pub(crate) enum Tls {
    Files(Arc<CertificateFiles>),
    Acme(Acme),
}

#[derive(Clone)]
pub(super) enum Acceptor {
    Files(Arc<CertificateFiles>),
    Acme(Arc<ServerConfig>),
}

impl Tls {
    pub(crate) fn names(&self) -> Vec<String> {
        match self {
            Self::Files(files) => files.names.clone(),
            Self::Acme(acme) => vec![acme.domain.clone()],
        }
    }

    pub(super) fn start(&self) -> Acceptor {
        match self {
            Self::Files(files) => Acceptor::Files(Arc::clone(files)),
            Self::Acme(acme) => Acceptor::Acme(acme.start()),
        }
    }
}

impl Acceptor {
    /// A client that does not speak TLS keeps its plain socket.
    pub(super) async fn accept(
        &self,
        socket: TcpStream,
    ) -> std::io::Result<Either<TcpStream, Box<TlsStream<TcpStream>>>> {
        let mut first = [0];
        socket.peek(&mut first).await?;
        if first != [HANDSHAKE] {
            return Ok(Either::Left(socket));
        }
        let config = match self {
            Self::Files(files) => files.config().await,
            Self::Acme(config) => Arc::clone(config),
        };
        Ok(Either::Right(Box::new(tokio_rustls::TlsAcceptor::from(config).accept(socket).await?)))
    }
}

fn config(certificates: Arc<dyn ResolvesServerCert>) -> ServerConfig {
    let mut config = ServerConfig::builder_with_provider(http_client::cryptography())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .with_no_client_auth()
        .with_cert_resolver(certificates);
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config
}
