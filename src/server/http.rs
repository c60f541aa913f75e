//! The routes, and the HTTP probes that Hermes Desktop makes.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use serde::Serialize;

use super::access::{self, Credential};
use super::proxy::{front, terminal};
use super::{App, pane, relay, rpc};

pub(super) fn router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/api/status", get(status))
        .route("/api/health", get(health))
        .route("/api/profiles", get(profiles))
        .route("/api/ws", get(rpc::upgrade))
        .route("/api/display/ws", get(relay::upgrade))
        .route(&format!("{}{{*rest}}", terminal::ROOT), any(terminal::serve))
        .merge(pane::router())
        .layer(middleware::from_fn_with_state(Arc::clone(app), front::divert))
        .layer(middleware::from_fn_with_state(Arc::clone(app), access::check_host_and_origin))
        .with_state(Arc::clone(app))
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
    if credential == Credential::Wrong { unauthorized() } else { status().await.into_response() }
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
    if credential != Credential::Right {
        return unauthorized();
    }
    let root = app.settings.profile.root();
    let rows = root.profiles().into_iter().map(|profile| Row {
        name: profile.name().to_owned(),
        display_name: profile.card().display_name,
        path: profile.key(),
        is_default: profile.home() == root.path(),
    });
    Json(Roster { profiles: rows.collect() }).into_response()
}

fn unauthorized() -> Response {
    (StatusCode::UNAUTHORIZED, "the token is missing or wrong\n").into_response()
}
