//! The front door: with `--gateway`, each `/api` request that is not ours goes to Hermes.

use std::sync::Arc;

use axum::extract::{FromRequestParts as _, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{forward, gateway_is_down};
use crate::bridges::chat;
use crate::server::App;
use crate::server::access::Credential;

/// Ours alone. Hermes 0.19.0 has no health route, and ours is to answer while Hermes is down.
const OURS: [&str; 3] = ["/api/ws", "/api/display/ws", "/api/health"];

/// Hermes says more here than we do, but we answer in its place for as long as it is down.
const SHARED: [&str; 2] = ["/api/status", "/api/profiles"];

pub(in crate::server) async fn divert(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    if !app.chats.gateways.has_front() || !path.starts_with("/api/") || OURS.contains(&path) {
        return next.run(request).await;
    }
    let is_shared = SHARED.contains(&path) && request.method() == axum::http::Method::GET;
    let (mut head, body) = request.into_parts();
    let credential = match Credential::from_request_parts(&mut head, &app).await {
        Ok(credential) => credential,
        Err(refusal) => return refusal.into_response(),
    };
    let ours = is_shared.then(|| Request::from_parts(head.clone(), axum::body::Body::empty()));
    let refusal = if head.headers.contains_key(header::UPGRADE) {
        StatusCode::FORBIDDEN
    } else {
        StatusCode::UNAUTHORIZED
    };

    let failure = if matches!(credential, Credential::Right) {
        let request = Request::from_parts(head, body);
        match async { forward(&app.chats.gateways.front().await?, request, std::future::pending()).await }
            .await
        {
            // The client's token was right, so it is ours that Hermes refuses.
            Ok(response) if response.status() == StatusCode::UNAUTHORIZED => {
                gateway_is_down(&chat::Error::Unauthorized)
            }
            Ok(response) => return response,
            Err(error) => gateway_is_down(&error),
        }
    } else {
        (refusal, "the token is missing or wrong\n").into_response()
    };
    match ours {
        Some(request) => next.run(request).await,
        None => failure,
    }
}
