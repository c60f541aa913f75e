//! The routes, and the HTTP probes that Hermes Desktop makes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::uri::PathAndQuery;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use serde::Serialize;
use url::Url;

use super::access::{self, Credential};
use super::proxy::{front, terminal};
use super::{App, metrics, pane, relay, rpc};
use crate::hermes::Profile;

pub(super) fn router(app: &Arc<App>) -> Router {
    let routes = Router::new()
        .route("/api/status", get(status))
        .route("/api/health", get(health))
        .route("/api/profiles", get(profiles))
        .route("/metrics", get(metrics::scrape))
        .route("/api/ws", get(rpc::upgrade))
        .route("/api/display/ws", get(relay::upgrade))
        .route(&format!("{}{{*rest}}", terminal::ROOT), any(terminal::serve))
        .merge(pane::router(&app.settings))
        .layer(middleware::from_fn_with_state(Arc::clone(app), front::divert))
        .layer(middleware::from_fn_with_state(Arc::clone(app), access::check_host_and_origin))
        .with_state(Arc::clone(app));
    // A layer of `routes` itself would run only once the route has been chosen.
    Router::new()
        .fallback_service(routes)
        .layer(middleware::from_fn_with_state(Arc::clone(app), strip_public_path))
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
    #[derive(Serialize)]
    struct Row {
        name: String,
        display_name: String,
        path: String,
        is_default: bool,
    }
    #[derive(Serialize)]
    struct Roster {
        profiles: Vec<Row>,
    }
    if !matches!(credential, Credential::Right) {
        return unauthorized();
    }
    let root = app.settings.profile.root().clone();
    let rows = super::blocking(move || {
        let row = |profile: Profile| Row {
            name: profile.name().to_owned(),
            display_name: profile.card().display_name,
            path: profile.key(),
            is_default: profile.home() == root.path(),
        };
        root.profiles().into_iter().map(row).collect()
    });
    Json(Roster { profiles: rows.await }).into_response()
}

pub(super) fn unauthorized() -> Response {
    (StatusCode::UNAUTHORIZED, "the token is missing or wrong\n").into_response()
}
