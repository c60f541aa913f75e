//! The agent's tools over HTTP, as MCP and as plain JSON.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response, Result};
use serde::Deserialize;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::{Named, RemoteAgent};
use crate::agent::{Agent, Options, PictureSize, Tool};
use crate::mcp;
use crate::os::lock;

/// HTTP shows no hang-up between calls. A client that is silent for this long is forgotten, and a button that it has left down comes up.
const CLIENT_LIFETIME: Duration = Duration::from_mins(5);

/// The parameters of the URL that stand for the flags of `botscreen mcp`.
#[derive(Deserialize)]
pub(super) struct Flags {
    hermes: Option<String>,
    picture_size: Option<String>,
}

/// The token's id.
pub(super) type ClientKey = String;

pub(super) struct Client {
    agent: Arc<Agent>,
    options: Options,
    expiry: AbortHandle,
}

impl RemoteAgent {
    /// Calls with one token are those of one client, and so take turns.
    fn client(&self, Flags { hermes, picture_size }: Flags) -> Result<Arc<Agent>> {
        let size = picture_size.map_or(Ok(PictureSize::default()), |size| size.parse());
        let options = Options {
            auto_start: true,
            picture: size.map_err(|error| (StatusCode::BAD_REQUEST, format!("picture_size: {error}\n")))?.0,
            is_hermes: hermes.is_some_and(|value| !["0", "false"].contains(&value.as_str())),
            files_url: Some(format!("{}files", self.base)),
        };
        let mut clients = lock(&self.app.door.clients);
        let known = clients
            .remove(&self.id)
            .inspect(|known| known.expiry.abort())
            .filter(|known| known.options == options);
        let agent = known
            .map_or_else(|| Agent::new(self.events.screen.clone(), options.clone()), |known| known.agent);
        let (app, id) = (Arc::clone(&self.app), self.id.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(CLIENT_LIFETIME).await;
            lock(&app.door.clients).remove(&id);
        });
        clients.insert(
            self.id.clone(),
            Client { agent: Arc::clone(&agent), options, expiry: expiry.abort_handle() },
        );
        Ok(agent)
    }

    /// A call ends with its token.
    async fn within_quota(&self, call: impl Future<Output = Response>) -> Result<Response> {
        let _share = self.app.door.calls.take_as(&self.id)?;
        tokio::select! {
            response = call => Ok(response),
            () = self.revocation() => Err((StatusCode::UNAUTHORIZED, "the token has been revoked\n").into()),
        }
    }
}

pub(super) async fn serve_mcp(
    remote: RemoteAgent,
    Query(flags): Query<Flags>,
    request: Request,
) -> Result<Response> {
    remote.within_quota(mcp::answer_http(remote.client(flags)?, request)).await
}

pub(super) async fn call(
    remote: RemoteAgent,
    Path(Named { name }): Path<Named>,
    Query(flags): Query<Flags>,
    body: Bytes,
) -> Result<Response> {
    let tool = Tool::named(&name)
        .ok_or((StatusCode::NOT_FOUND, "there is no such tool; see /agent/openapi.json\n"))?;
    let arguments = serde_json::from_slice(if body.trim_ascii().is_empty() { b"{}" } else { &body })
        .map_err(|error| {
            (
                StatusCode::BAD_REQUEST,
                format!("the body must be a JSON object of the tool's arguments: {error}\n"),
            )
        })?;
    let (agent, hang_up) = (remote.client(flags)?, CancellationToken::new());
    let _guard = hang_up.clone().drop_guard();
    let call = async {
        let output = agent.call(tool, arguments, move || hang_up.is_cancelled()).await;
        let status = if output.is_locked_out() { StatusCode::LOCKED } else { StatusCode::OK };
        (status, Json(mcp::result(output))).into_response()
    };
    remote.within_quota(call).await
}
