//! A Hermes gateway: how to reach one, and which one is a bot's.

mod control;
mod discovery;
mod launch;
mod registry;

use std::time::Duration;

use hyper::header::{self, HeaderValue};
use hyper::{Request, Response, StatusCode};
use reqwest::Body;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest as _;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, tungstenite};
use url::Url;

use self::control::Control;
pub(crate) use self::registry::{Front, Gateways, Need};
use super::{Error, Result};
use crate::http_client;

const TOKEN_VARIABLE: &str = "HERMES_DASHBOARD_SESSION_TOKEN";
pub(crate) const TOKEN_HEADER: &str = "x-hermes-session-token";

/// Resuming a chat sends all of its history in one frame.
pub(crate) const MAX_FRAME: usize = 64 << 20;

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Socket = WebSocketStream<TcpStream>;

/// It holds a token, so it has no `Debug`.
#[derive(Clone)]
pub(crate) struct Gateway {
    /// An `http` URL that ends with a slash.
    base: Url,
    token: Option<String>,
    /// Where a canonical gateway hands out the tickets that it takes in place of a token.
    control: Option<Control>,
}

impl Gateway {
    pub(crate) fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    /// The same gateway, for a client that names a profile in each call.
    pub(crate) fn for_all_profiles(&self) -> Self {
        let mut gateway = self.clone();
        gateway.control.iter_mut().for_each(|control| control.is_for_host = true);
        gateway
    }

    /// Opens its JSON-RPC socket. No `Origin` is sent, with which a ticket would not count.
    pub(crate) async fn dial(&self) -> Result<Socket> {
        let dial = async {
            let query = self.token_pair().filter(|_| self.control.is_none()).unwrap_or_default();
            let url = format!("ws://{}{}api/ws?{query}", self.base.authority(), self.base.path());
            let mut request = url
                .trim_end_matches('?')
                .into_client_request()
                .map_err(|_| Error::down("its address is no URL"))?;
            if let Some(control) = &self.control {
                request.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, control.subprotocols().await?);
            }
            let config = WebSocketConfig::default()
                .read_buffer_size(4096)
                .max_message_size(Some(MAX_FRAME))
                .max_frame_size(Some(MAX_FRAME));
            match tokio_tungstenite::client_async_with_config(request, self.connect().await?, Some(config))
                .await
            {
                Ok((socket, _)) => Ok(socket),
                Err(tungstenite::Error::Http(refusal)) if refusal.status() == StatusCode::FORBIDDEN => {
                    Err(Error::Unauthorized)
                }
                Err(error) => Err(Error::down(error)),
            }
        };
        timeout(DIAL_TIMEOUT, dial).await.unwrap_or_else(|_| Err(Error::down("it does not answer")))
    }

    /// Sends a request whose path is relative to the gateway, with our token. An upgrade can follow.
    pub(crate) async fn send(&self, mut request: Request<Body>) -> Result<Response<Body>> {
        let mut target = format!("{}{}", self.base.as_str().trim_end_matches('/'), request.uri());
        // Requests take the token only as a header, and WebSockets only in the query.
        if let Some(pair) = self.token_pair().filter(|_| request.headers().contains_key(header::UPGRADE)) {
            target = format!("{target}{}{pair}", if target.contains('?') { '&' } else { '?' });
        }
        *request.uri_mut() = target.parse().map_err(Error::down)?;
        *request.version_mut() = hyper::Version::HTTP_11;
        let headers = request.headers_mut();
        headers.insert(header::HOST, HeaderValue::from_str(self.base.authority()).map_err(Error::down)?);
        if let Some(token) = &self.token {
            headers.insert(TOKEN_HEADER, HeaderValue::from_str(token).map_err(|_| Error::Unauthorized)?);
        }
        let client = http_client::direct(DIAL_TIMEOUT).map_err(Error::down)?;
        let sent = async { client.execute(request.try_into()?).await }.await;
        sent.map(Response::from).map_err(|error| self.unreachable(http_client::cause(&error)))
    }

    /// The body of a short page, or `None` unless its status is 200.
    async fn get(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let get = async {
            let response = self.send(Request::get(path).body(Body::default()).map_err(Error::down)?).await?;
            let is_there = response.status() == StatusCode::OK;
            let body = axum::body::to_bytes(axum::body::Body::new(response.into_body()), 1 << 20).await;
            Ok(is_there.then_some(body.map_err(|error| Error::down(http_client::cause(&error)))?.into()))
        };
        timeout(DIAL_TIMEOUT, get).await.unwrap_or_else(|_| Err(Error::down("it does not answer")))
    }

    /// The home of the profile that a standalone gateway serves, if it says.
    async fn home(&self) -> Result<Option<std::path::PathBuf>> {
        let status = self
            .get("/api/status")
            .await?
            .and_then(|body| serde_json::from_slice::<serde_json::Value>(&body).ok());
        Ok(status.and_then(|status| Some(status["hermes_home"].as_str()?.into())))
    }

    /// `hermes serve` has no page.
    async fn serves_page(&self) -> bool {
        matches!(self.get("/chat").await, Ok(Some(_)))
    }

    async fn connect(&self) -> Result<TcpStream> {
        let stream = timeout(DIAL_TIMEOUT, TcpStream::connect(self.address()))
            .await
            .map_err(|late| self.unreachable(late))?;
        let stream = stream.map_err(|error| self.unreachable(error))?;
        stream.set_nodelay(true).ok();
        Ok(stream)
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Down(format!("cannot reach {}: {cause}", self.address()))
    }

    fn address(&self) -> String {
        format!("{}:{}", self.base.host_str().unwrap_or_default(), self.port())
    }

    fn port(&self) -> u16 {
        self.base.port_or_known_default().unwrap_or_default()
    }

    fn token_pair(&self) -> Option<String> {
        Some(
            url::form_urlencoded::Serializer::new(String::new())
                .append_pair("token", self.token.as_ref()?)
                .finish(),
        )
    }
}
