//! The terminal view: Hermes's dashboard under an unguessable prefix, which is its only credential.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sha2::{Digest as _, Sha256};
use tokio::sync::watch;

use super::{drop_parameter, forward, gateway_is_down};
use crate::bridges::chat::gateway::Gateway;
use crate::os::{self, lock};
use crate::server::{App, pane};

pub(in crate::server) const ROOT: &str = "/terminal/";

/// Its gateway, and a receiver that closes when the view does.
type View = (Gateway, watch::Receiver<()>);

/// The open views, by the hash of their secret, so that the time of a look-up tells nothing of it.
#[derive(Default)]
pub(in crate::server) struct Terminals(Mutex<HashMap<[u8; 32], View>>);

/// Dropping it ends the view, with its prefix and its open sockets.
pub(in crate::server) struct Terminal {
    /// Relative to the server's base.
    pub(in crate::server) path: String,
    _alive: watch::Sender<()>,
}

impl Terminals {
    pub(in crate::server) fn open(&self, gateway: Gateway, session: &str) -> Terminal {
        let (secret, (alive, watcher)) = (os::random_text::<32>(), watch::channel(()));
        let mut views = lock(&self.0);
        views.retain(|_, (_, watcher)| watcher.has_changed().is_ok());
        views.insert(Sha256::digest(&secret).into(), (gateway, watcher));
        let query =
            url::form_urlencoded::Serializer::new(String::new()).append_pair("resume", session).finish();
        Terminal { path: format!("{}{secret}/chat?{query}", &ROOT[1..]), _alive: alive }
    }

    fn find(&self, secret: &str) -> Option<View> {
        let key: [u8; 32] = Sha256::digest(secret).into();
        lock(&self.0).get(&key).filter(|(_, watcher)| watcher.has_changed().is_ok()).cloned()
    }
}

pub(in crate::server) async fn serve(State(app): State<Arc<App>>, mut request: Request) -> Response {
    let target = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
    let (secret, rest) = target.trim_start_matches(ROOT).split_once('/').unwrap_or_default();
    let Some((gateway, mut watcher)) = app.terminals.find(secret) else {
        return (StatusCode::NOT_FOUND, "this terminal view has been closed\n").into_response();
    };
    // Hermes sees only a request from its own address, so its checks are made here, and more strictly.
    if !app.settings.address.is_same_origin(request.headers()) {
        return (StatusCode::FORBIDDEN, "only the view's own page may use it\n").into_response();
    }
    let prefix = format!("{}{ROOT}{secret}", app.settings.address.base().path().trim_end_matches('/'));
    let Some((uri, forwarded)) = format!("/{rest}").parse().ok().zip(HeaderValue::from_str(&prefix).ok())
    else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    *request.uri_mut() = uri;
    // With this, Hermes keeps the terminal's program for half an hour after the view has closed. One that is
    // still starting then takes the chat's stream from us.
    drop_parameter(&mut request, "attach");
    request.headers_mut().insert("x-forwarded-prefix", forwarded);

    let mut response = match forward(&gateway, request, async move { drop(watcher.changed().await) }).await {
        Ok(response) => response,
        Err(error) => return gateway_is_down(&error),
    };
    let headers = response.headers_mut();
    if let Some(location) =
        headers.get(header::LOCATION).and_then(|to| relocate(to.to_str().ok()?, &gateway, &prefix))
    {
        headers.insert(header::LOCATION, location);
    }
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.append(
        header::CONTENT_SECURITY_POLICY,
        pane::policy(&format!("frame-ancestors 'self' {}", app.settings.frame_origins.join(" "))),
    );
    response
}

/// Where a redirect to one of the gateway's own pages leads under the prefix.
fn relocate(location: &str, gateway: &Gateway, prefix: &str) -> Option<HeaderValue> {
    let path = location.strip_prefix(gateway.base().as_str().trim_end_matches('/')).unwrap_or(location);
    let is_own = path.starts_with('/') && !path.starts_with("//");
    is_own.then(|| format!("{prefix}{}", path.strip_prefix(prefix).unwrap_or(path)).parse().ok())?
}
