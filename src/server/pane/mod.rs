//! Serves the pane: its own files from the binary, and noVNC's scripts from where they are installed.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tower_http::services::ServeDir;

use super::App;
use crate::screen::novnc;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($type:literal: $($name:literal)*;)*) => {
        [$($((concat!("/pane/", $name), $type, include_str!(concat!("web/", $name))),)*)*]
    };
}

pub(super) fn router() -> Router<Arc<App>> {
    let page = ("/", "text/html; charset=utf-8", include_str!("web/index.html"));
    let files = files! {
        "text/css": "pane.css";
        "image/svg+xml": "icon.svg";
        "text/javascript": "main.js" "backoff.js" "card.js" "credentials.js" "dom.js" "install.js" "link.js"
            "paste.js" "rpc.js" "screen.js" "toolbar.js" "words.js";
    };
    let embedded = files.into_iter().chain([page]).fold(Router::new(), |router, (path, kind, content)| {
        router.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], content) }))
    });
    embedded
        .nest("/novnc", Router::new().route("/{*path}", get(novnc_script)))
        .layer(axum::middleware::map_response(harden))
}

/// Only the library's scripts are served, not noVNC's own pages or whatever else is in its folder.
async fn novnc_script(State(app): State<Arc<App>>, request: Request) -> Response {
    let path = std::path::Path::new(request.uri().path());
    let is_script = (path.starts_with("/core") || path.starts_with("/vendor"))
        && path.extension().is_some_and(|kind| kind == "js");
    // Looked up each time, since it may be installed while we run.
    let Some(folder) = novnc::find(app.settings.novnc_dir.as_deref()).filter(|_| is_script) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    ServeDir::new(folder).try_call(request).await.map_err(|_| StatusCode::NOT_FOUND).into_response()
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // After an upgrade, old and new modules must not be mixed.
        (header::CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
