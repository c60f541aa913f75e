//! The routes, and the HTTP probes that Hermes Desktop makes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::uri::PathAndQuery;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router, middleware};
use serde::Serialize;
use url::Url;

use super::access::{self, Credential};
use super::proxy::{front, terminal};
use super::{App, agent, metrics, pairing, pane, relay, roster, rpc, transfers};

pub(super) fn router(app: &Arc<App>) -> Router {
    let routes = Router::new()
        .route("/api/status", get(status))
        .route("/api/health", get(health))
        .route("/api/profiles", get(profiles))
        .route("/metrics", get(metrics::scrape))
        .route("/api/ws", get(rpc::upgrade))
        .route("/api/display/ws", get(relay::upgrade))
        .route(&format!("{}{{*rest}}", terminal::ROOT), any(terminal::serve))
        .route(&format!("/{}/{{ticket}}", transfers::ROUTE), any(transfers::serve))
        .route("/pane/pair", post(pairing::redeem))
        .merge(agent::router())
        .merge(pane::router(&app.settings))
        .layer(middleware::from_fn_with_state(Arc::clone(app), front::divert))
        .layer(middleware::from_fn_with_state(Arc::clone(app), access::check_host_and_origin))
        .with_state(Arc::clone(app));
    // A layer of `routes` itself would run only once the route has been chosen.
    Router::new()
        .fallback_service(routes)
        .layer(middleware::from_fn_with_state(Arc::clone(app), strip_public_path))
}

/// For plain HTTP on a port that serves HTTPS. `botscreen health` needs no certificate to be answered.
pub(super) fn router_to_https(app: &App) -> Router {
    let base = app.settings.address.base();
    Router::new().route("/api/health", get(status)).fallback(async move || Redirect::temporary(base.as_str()))
}

/// A proxy may pass on the public URL's path or strip it.
async fn strip_public_path(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let public = app.settings.address.public.as_ref().map_or("/", Url::path);
    let target = request.uri().path_and_query().map_or("", PathAndQuery::as_str);
    match target.strip_prefix(public.trim_end_matches('/')) {
        // The pane's own URLs are relative, and so need the slash.
        Some("") => return Redirect::temporary(public).into_response(),
        Some(rest) if rest.starts_with('/') => {
            *request.uri_mut() = rest.parse().expect("it is part of a URI");
        }
        _ => {}
    }
    next.run(request).await
}

#[derive(Serialize)]
struct About {
    ok: bool,
    name: &'static str,
    version: &'static str,
    /// True would send Hermes Desktop into OAuth.
    auth_required: bool,
}

async fn status() -> Json<About> {
    Json(About {
        ok: true,
        name: env!("CARGO_PKG_NAME"),
        version: env!("CARGO_PKG_VERSION"),
        auth_required: false,
    })
}

/// Public, but a wrong token is refused, which is how Hermes Desktop learns to ask for another.
async fn health(credential: Credential) -> Response {
    if matches!(credential, Credential::Wrong) { unauthorized() } else { status().await.into_response() }
}

async fn profiles(State(app): State<Arc<App>>, credential: Credential) -> Response {
    if matches!(credential, Credential::Right) {
        Json(roster::read(&app).await).into_response()
    } else {
        unauthorized()
    }
}

pub(super) fn unauthorized() -> Response {
    (StatusCode::UNAUTHORIZED, "the token is missing or wrong\n").into_response()
}
