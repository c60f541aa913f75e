//! A remote agent's way to the DevTools gate. The bytes cross unchanged, and the gate applies its own rules.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse as _, Response, Result};
use hyper_util::rt::TokioIo;
use serde_json::{Map, Value};

use super::{RemoteAgent, refusal};
use crate::guest::browser::endpoint::{self, REMOTE_PATH};
use crate::http_client;
use crate::server::access;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Enough for a browser to start.
const ANSWER_TIMEOUT: Duration = Duration::from_mins(1);

impl RemoteAgent {
    /// The gate's own refusal is passed on as the error.
    async fn ask_gate(&self, path: &str, headers: header::HeaderMap) -> Result<reqwest::Response> {
        let port = self.events.run(|screen| screen.open_gate(true)).await.map_err(|error| refusal(&error))?;
        let send = async {
            http_client::direct(CONNECT_TIMEOUT)?
                .get(endpoint::url(port) + path)
                .headers(headers)
                .send()
                .await
        };
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, send).await.ok().and_then(std::result::Result::ok);
        let answer = answer.ok_or((StatusCode::BAD_GATEWAY, "the browser does not answer\n"))?;
        if answer.status().is_client_error() || answer.status().is_server_error() {
            return Err(Response::<reqwest::Body>::from(answer).map(Body::new).into());
        }
        Ok(answer)
    }
}

pub(super) async fn version(remote: RemoteAgent, uri: Uri) -> Result<Response> {
    let _share = remote.app.door.calls.take_as(&remote.id)?;
    let answer =
        Response::<reqwest::Body>::from(remote.ask_gate("/json/version", header::HeaderMap::new()).await?);
    let body = axum::body::to_bytes(Body::new(answer.into_body()), 1 << 16).await.unwrap_or_default();
    let mut about: Map<String, Value> = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_GATEWAY)?;
    // A token that has come in a header stays out of URLs, which proxies log.
    let query = access::from_query(&uri, "token").map(|token| format!("?token={token}")).unwrap_or_default();
    let url = format!("{}cdp{query}", remote.base).replacen("http", "ws", 1);
    about.insert("webSocketDebuggerUrl".to_owned(), url.into());
    Ok(Json(about).into_response())
}

pub(super) async fn connect(remote: RemoteAgent, mut request: Request) -> Result<Response> {
    let share = remote.app.door.sockets.take_as(&remote.id)?;
    let handshake =
        [header::CONNECTION, header::UPGRADE, header::SEC_WEBSOCKET_KEY, header::SEC_WEBSOCKET_VERSION];
    let headers =
        handshake.into_iter().filter_map(|name| Some((name.clone(), request.headers().get(name)?.clone())));
    let answer = remote.ask_gate(REMOTE_PATH, headers.collect()).await?;
    let response = (answer.status(), answer.headers().clone()).into_response();
    let client = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        let carry = async {
            let (mut client, mut gate) = (TokioIo::new(client.await.ok()?), answer.upgrade().await.ok()?);
            tokio::io::copy_bidirectional(&mut client, &mut gate).await.ok()
        };
        tokio::select! {
            _ = carry => {}
            () = remote.revocation() => {}
        }
        drop(share);
    });
    Ok(response)
}
