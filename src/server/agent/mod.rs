//! The agent's door: one bot's tools, browser and files, for an agent that is another user or on another machine.
//!
//! Its tokens open nothing else, and no other credential opens it.

mod devtools;
mod files;
mod openapi;
mod tools;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use serde::Deserialize;
use url::Url;

use super::limits::{self, Quota};
use super::listener::Unauthenticated;
use super::screen_events::ScreenEvents;
use super::{App, access};
use crate::os::{blocking, lock};
use crate::screen;
use crate::state::credentials::Credentials;

/// What all agents' requests share.
pub(super) struct Door {
    calls: Quota,
    sockets: Quota,
    transfers: Quota,
    clients: Mutex<HashMap<tools::ClientKey, tools::Client>>,
}

impl Door {
    pub(super) fn new() -> Self {
        Self {
            calls: Quota::new(limits::AGENT_CALLS),
            sockets: Quota::new(limits::AGENT_SOCKETS),
            transfers: Quota::new(limits::AGENT_TRANSFERS),
            clients: Mutex::default(),
        }
    }
}

pub(super) fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/agent/openapi.json", get(openapi::describe))
        .route("/agent/{profile}/mcp", any(tools::serve_mcp))
        .route("/agent/{profile}/tools/{name}", post(tools::call))
        .route("/agent/{profile}/cdp", get(devtools::connect))
        .route("/agent/{profile}/cdp/json/version", get(devtools::version))
        .route("/agent/{profile}/cdp/json/version/", get(devtools::version))
        .route("/agent/{profile}/files", get(files::list))
        .route("/agent/{profile}/files/{name}", get(files::get).put(files::put))
}

/// The sender of a request that has a good token for the bot in its path.
struct RemoteAgent {
    app: Arc<App>,
    events: Arc<ScreenEvents>,
    /// Of its token.
    id: String,
    /// Of the bot's routes, as the agent reaches them. It ends with a slash.
    base: Url,
}

/// The last part of a route.
#[derive(Deserialize)]
struct Named {
    name: String,
}

impl FromRequestParts<Arc<App>> for RemoteAgent {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        #[derive(Deserialize)]
        struct Route {
            profile: String,
        }
        let Path(Route { profile: name }) =
            Path::from_request_parts(request, app).await.map_err(IntoResponse::into_response)?;
        let (own, token) = (app.settings.profile.clone(), access::offered_token(request));
        let verify = move || {
            let profile = if name == own.name() { own } else { own.root().profile(&name).ok()? };
            Some((Credentials::of_agents(&profile).verify(str::from_utf8(&token?).ok()?)?, profile))
        };
        let Some((id, profile)) = blocking(verify).await else {
            lock(&app.failures).add(Instant::now()).map_err(IntoResponse::into_response)?;
            let refusal = "this needs a token from `botscreen -p PROFILE agent-token`, as a bearer token or as ?token=\n";
            return Err(
                (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
            );
        };
        request.extensions.get().map(Unauthenticated::stop_counting);
        let mut base = app.settings.address.base_for(&request.headers);
        base.path_segments_mut().expect("it is an HTTP URL").pop_if_empty().extend([
            "agent",
            profile.name(),
            "",
        ]);
        Ok(Self { app: Arc::clone(app), events: app.watcher.events_of(profile), id, base })
    }
}

impl RemoteAgent {
    fn tokens(&self) -> Credentials {
        Credentials::of_agents(&self.events.screen.profile)
    }

    async fn revocation(&self) {
        self.app.watcher.revocation(&self.tokens(), &self.id).await;
    }
}

fn refusal(error: &screen::Error) -> Response {
    let status = match error {
        screen::Error::Refused(_) => StatusCode::LOCKED,
        screen::Error::Impossible(_) | screen::Error::Call(crate::guest::CallError::Failed(_)) => {
            StatusCode::CONFLICT
        }
        _ => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, format!("{error}\n")).into_response()
}
