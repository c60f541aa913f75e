//! Serves the pane: its own files from the binary, and noVNC's scripts from where they are installed.

mod export;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tower_http::services::ServeDir;

pub(crate) use self::export::export_timeline;
use super::{App, Settings};
use crate::screen::novnc;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; frame-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'";

/// The files that only the type checker reads are in there too, and harmless.
#[derive(rust_embed::Embed)]
#[folder = "src/server/pane/web"]
struct Files;

pub(super) fn router(settings: &Settings) -> Router<Arc<App>> {
    let embedded = Router::new()
        .route("/", get(async || file("index.html")))
        .route("/pane/{*path}", get(async |Path(path): Path<String>| file(&path)));
    let framers = if settings.frame_origins.is_empty() {
        "'none'".to_owned()
    } else {
        settings.frame_origins.join(" ")
    };
    let policy = policy(&format!("{POLICY}; frame-ancestors {framers}"));
    embedded
        .nest("/novnc", Router::new().route("/{*path}", get(novnc_script)))
        .layer(axum::middleware::map_response_with_state(policy, harden))
}

fn file(path: &str) -> Response {
    let Some(file) = Files::get(path) else { return StatusCode::NOT_FOUND.into_response() };
    let kind = file.metadata.mimetype();
    let charset = if kind == "image/png" { "" } else { "; charset=utf-8" };
    ([(header::CONTENT_TYPE, format!("{kind}{charset}"))], file.data).into_response()
}

/// Only the library's scripts are served, not noVNC's own pages or whatever else is in its folder.
async fn novnc_script(State(app): State<Arc<App>>, request: Request) -> Response {
    let path = std::path::Path::new(request.uri().path());
    let is_script = (path.starts_with("/core") || path.starts_with("/vendor"))
        && path.extension().is_some_and(|kind| kind == "js");
    // Looked up each time, since it may be installed while we run.
    let folder = super::blocking(move || novnc::find(app.settings.novnc_dir.as_deref())).await;
    let Some(folder) = folder.filter(|_| is_script) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    ServeDir::new(folder).try_call(request).await.map_err(|_| StatusCode::NOT_FOUND).into_response()
}

pub(super) fn policy(text: &str) -> HeaderValue {
    HeaderValue::from_str(text.trim()).expect("origins are plain ASCII")
}

async fn harden(State(policy): State<HeaderValue>, mut response: Response) -> Response {
    response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy);
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // After an upgrade, old and new modules must not be mixed.
        (header::CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
