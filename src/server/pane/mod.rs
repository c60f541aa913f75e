//! Serves the pane: its own files from the binary, and noVNC's scripts from where they are installed.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tower_http::services::ServeDir;

use super::{App, Settings};
use crate::screen::novnc;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'";

macro_rules! files {
    ($($type:literal: $($name:literal)*;)*) => {
        [$($((concat!("/pane/", $name), $type, include_str!(concat!("web/", $name))),)*)*]
    };
}

pub(super) fn router(settings: &Settings) -> Router<Arc<App>> {
    let page = ("/", "text/html; charset=utf-8", include_str!("web/index.html"));
    let files = files! {
        "text/css": "styles/base.css" "styles/bot.css" "styles/chat.css" "styles/dsh.css" "styles/overview.css";
        "image/svg+xml": "icon.svg";
        "text/javascript": "main.js" "backoff.js" "banners.js" "bot.js" "bots.js" "condition.js" "credentials.js"
            "dialog.js" "dom.js" "icons.js" "overview.js" "page.js" "preferences.js" "rpc.js" "toolbar.js";
        "text/javascript": "screen/card.js" "screen/controls.js" "screen/input.js" "screen/install.js"
            "screen/link.js" "screen/panel.js" "screen/paste.js" "screen/queue.js" "screen/stream.js"
            "screen/keyboard.js" "screen/text.js" "screen/zoom.js";
        "text/javascript": "chat/blocks.js" "chat/conversation.js" "chat/markdown.js" "chat/panel.js" "chat/prompts.js";
        "text/javascript": "dsh/connection.js" "dsh/overview.js" "dsh/page.js" "dsh/parts.js" "dsh/reports.js" "dsh/skills.js";
        "text/javascript": "words/en.js" "words/index.js" "words/zh.js";
    };
    let embedded = files.into_iter().chain([page]).fold(Router::new(), |router, (path, kind, content)| {
        router.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], content) }))
    });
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
