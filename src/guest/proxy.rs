//! How a desktop's programs reach the user's proxy. One that needs a password is reached through a forwarder in the keeper,
//! which adds it, so that no program of the bot's ever has it.

use std::io;
use std::io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected, UnexpectedEof};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use tokio::io::{
    AsyncBufReadExt as _, AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _, BufReader,
};
use tokio::net::TcpStream;
use url::Url;

use crate::hermes::Proxies;
use crate::os::{self, net, user};

const MAX_HEAD: u64 = 256 << 10;

/// The addresses of this process's forwarders.
static FORWARDERS: Mutex<Vec<SocketAddr>> = Mutex::new(Vec::new());

pub(super) fn is_forwarder(address: SocketAddr) -> bool {
    os::lock(&FORWARDERS).contains(&address)
}

/// Like [`Proxies`], with no password.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Routes {
    http: String,
    https: String,
    bypass: String,
}

impl Routes {
    /// Starts a forwarder for each proxy that needs one.
    pub(super) fn open(Proxies { http, https, bypass }: Proxies) -> io::Result<Self> {
        let for_http = route_to(&http)?;
        Ok(Self {
            https: if https == http { for_http.clone() } else { route_to(&https)? },
            http: for_http,
            bypass,
        })
    }

    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let all = [("http_proxy", &self.http), ("https_proxy", &self.https), ("no_proxy", &self.bypass)];
        // With the `h`, curl leaves names to the proxy, as Chromium does.
        let in_both_cases = |(name, value): (&str, &String)| {
            [name.to_owned(), name.to_uppercase()].map(|name| (name, value.replace("socks5:", "socks5h:")))
        };
        all.into_iter().flat_map(in_both_cases).collect()
    }

    pub(crate) fn chromium_flags(&self) -> [String; 3] {
        let hosts = self
            .bypass
            .split([',', ' ', ';'])
            .map(|host| host.trim_start_matches("*.").trim_start_matches('.'))
            .filter(|host| !host.is_empty());
        let with_subdomains = |host: &str| {
            if host.starts_with(char::is_alphabetic) { format!("{host};*.{host}") } else { host.to_owned() }
        };
        [
            format!("--proxy-server=http={};https={}", self.http, self.https),
            format!("--proxy-bypass-list={}", hosts.map(with_subdomains).collect::<Vec<_>>().join(";")),
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp".to_owned(),
        ]
    }
}

fn route_to(proxy: &str) -> io::Result<String> {
    if !proxy.contains('@') {
        return Ok(proxy.to_owned());
    }
    let (proxy, listener) = (
        Arc::new(Url::parse(proxy).map_err(io::Error::other)?),
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
    );
    let route = format!(
        "{}://{}",
        if proxy.scheme() == "socks5" { "socks5" } else { "http" },
        listener.local_addr()?
    );
    os::lock(&FORWARDERS).push(listener.local_addr()?);
    listener.set_nonblocking(true)?;
    let runtime = os::runtime()?;
    let mut listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let serve = async move {
        loop {
            let (client, _) = axum::serve::Listener::accept(&mut listener).await;
            if net::client_socket(&client).is_some_and(|peer| peer.uid == user::uid()) {
                tokio::spawn(forward(client, Arc::clone(&proxy)));
            }
        }
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(serve)).map(|_| route)
}

/// On any failure the client's connection is closed, which it takes for a failure of the proxy.
async fn forward(client: TcpStream, proxy: Arc<Url>) {
    let host = proxy.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let [name, password] = [proxy.username(), proxy.password().unwrap_or_default()]
        .map(|part| percent_decode_str(part).collect::<Vec<_>>());
    let forwarded = async {
        let upstream =
            TcpStream::connect((host.as_str(), proxy.port_or_known_default().unwrap_or_default())).await?;
        client.set_nodelay(true).and(upstream.set_nodelay(true))?;
        match proxy.scheme() {
            "socks5" => relay_socks(client, upstream, &name, &password).await,
            "https" => {
                let connector = tokio_rustls::TlsConnector::from(Arc::new(crate::http_client::tls()));
                let upstream =
                    connector.connect(host.clone().try_into().map_err(io::Error::other)?, upstream).await?;
                relay_http(client, upstream, &name, &password).await
            }
            _ => relay_http(client, upstream, &name, &password).await,
        }
    };
    if let Err(error) = forwarded.await
        && !matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected | UnexpectedEof)
    {
        tracing::warn!("cannot use the proxy at {host}: {error}");
    }
}

fn refused() -> io::Error {
    io::Error::other("it has refused the name or the password")
}

/// Only the first request of a connection gets the password, so no other may follow it.
async fn relay_http(
    client: TcpStream,
    upstream: impl AsyncRead + AsyncWrite + Unpin,
    name: &[u8],
    password: &[u8],
) -> io::Result<()> {
    let (mut client, mut upstream) = (BufReader::new(client), BufReader::new(upstream));
    let mut request = read_head(&mut client).await?;
    let method = request[0].split(|byte| *byte == b' ').next().unwrap_or_default().to_ascii_uppercase();
    // The answer to these would repeat the request, and the password with it.
    if !method.iter().all(u8::is_ascii_alphabetic) || [&b"TRACE"[..], b"TRACK"].contains(&&*method) {
        return client.write_all(b"HTTP/1.1 405 Method Not Allowed\r\nContent-Length: 0\r\n\r\n").await;
    }
    let is_tunnel = method == b"CONNECT";
    if !is_tunnel {
        close_after(&mut request);
    }
    request.insert(
        1,
        format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode([name, b":", password].concat())).into(),
    );
    upstream.write_all(&request.concat()).await?;

    let ((mut from_client, mut to_client), (from_proxy, mut to_proxy)) =
        (tokio::io::split(client), tokio::io::split(upstream));
    let send =
        async { tokio::io::copy(&mut from_client, &mut to_proxy).await.and(to_proxy.shutdown().await) };
    let receive = async {
        let mut from_proxy = BufReader::new(from_proxy);
        let mut response = read_head(&mut from_proxy).await?;
        if response[0].get(9..12) == Some(b"407") {
            // Passed on, it would have the browser ask for a password.
            let refusal = b"HTTP/1.1 502 Bad Gateway\r\nContent-Type: text/plain\r\n\r\nThe proxy has refused the name or the password.";
            return to_client.write_all(refusal).await.and(Err(refused()));
        } else if !is_tunnel {
            close_after(&mut response);
        }
        to_client.write_all(&response.concat()).await?;
        tokio::io::copy_buf(&mut from_proxy, &mut to_client).await.and(to_client.shutdown().await)
    };
    tokio::try_join!(send, receive).map(drop)
}

/// Its lines with their endings, and the blank one last.
async fn read_head(source: &mut (impl tokio::io::AsyncBufRead + Unpin)) -> io::Result<Vec<Vec<u8>>> {
    let (mut source, mut lines) = (source.take(MAX_HEAD), Vec::<Vec<u8>>::new());
    while lines.len() < 2 || lines.last().is_some_and(|line| !line.trim_ascii().is_empty()) {
        let mut line = Vec::new();
        if source.read_until(b'\n', &mut line).await? == 0 {
            return Err(UnexpectedEof.into());
        }
        lines.push(line);
    }
    Ok(lines)
}

fn close_after(head: &mut Vec<Vec<u8>>) {
    head.retain(|line| {
        ![&b"connection:"[..], b"proxy-connection:"]
            .iter()
            .any(|name| line.to_ascii_lowercase().starts_with(name))
    });
    head.insert(1, b"Connection: close\r\nProxy-Connection: close\r\n".into());
}

/// RFC 1928, with the sign-in of RFC 1929.
async fn relay_socks(
    mut client: TcpStream,
    mut upstream: TcpStream,
    name: &[u8],
    password: &[u8],
) -> io::Result<()> {
    const NO_SIGN_IN: [u8; 2] = [5, 0];
    const BY_PASSWORD: [u8; 2] = [5, 2];
    let [_version, methods] = client.read_u16().await?.to_be_bytes();
    client.read_exact(&mut vec![0; methods.into()]).await?;
    upstream.write_all(&[5, 2, NO_SIGN_IN[1], BY_PASSWORD[1]]).await?;
    match upstream.read_u16().await?.to_be_bytes() {
        NO_SIGN_IN => {}
        BY_PASSWORD => {
            let length = |part: &[u8]| u8::try_from(part.len()).map_err(|_| refused());
            upstream.write_all(&[&[1, length(name)?], name, &[length(password)?], password].concat()).await?;
            if upstream.read_u16().await?.to_be_bytes()[1] != 0 {
                return Err(refused());
            }
        }
        _ => return Err(refused()),
    }
    client.write_all(&NO_SIGN_IN).await?;
    tokio::io::copy_bidirectional(&mut client, &mut upstream).await.map(drop)
}
