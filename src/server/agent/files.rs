//! The bot's files, for its remote agent. As with the tool `files`, a hold shuts them.

use axum::Json;
use axum::body::HttpBody as _;
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response, Result};

use super::{Named, RemoteAgent, refusal};
use crate::protocol::Refusal;
use crate::screen::{self, Screen};
use crate::server::transfers::{self, Check};
use crate::state::timeline::Kind;

impl RemoteAgent {
    /// Gives the check that the token is still good, and the lease still the present one.
    async fn reach_files(&self) -> Result<Check> {
        let (tokens, id) = (self.tokens(), self.id.clone());
        let prepare = move |screen: &Screen| {
            let (file, lease) = (screen.lease.clone(), screen.lease.read());
            let check = move || match file.read() {
                now if !now.agent_may_act() || now != lease => Err(Refusal::of_hold(&now).into()),
                _ if !tokens.has(&id) => {
                    Err(screen::Error::Impossible("the token has been revoked".to_owned()))
                }
                _ => Ok(()),
            };
            check()?;
            screen.start_for_files()?;
            screen.note_use();
            screen.note_action(Kind::Files, "");
            screen::Result::<Check>::Ok(std::sync::Arc::new(check))
        };
        Ok(self.events.run(prepare).await.map_err(|error| refusal(&error))?)
    }
}

pub(super) async fn list(remote: RemoteAgent) -> Result<Response> {
    let _share = remote.app.door.calls.take_as(&remote.id)?;
    let check = remote.reach_files().await?;
    let listing =
        remote.events.run(move |screen| screen.list_files().and_then(|listing| check().map(|()| listing)));
    Ok(Json(listing.await.map_err(|error| refusal(&error))?).into_response())
}

pub(super) async fn get(remote: RemoteAgent, Path(Named { name }): Path<Named>) -> Result<Response> {
    let share = remote.app.door.transfers.take_as(&remote.id)?;
    let sent = transfers::send(&remote.events, name, remote.reach_files().await?, share).await;
    Ok(sent.map_err(|error| match error {
        screen::Error::Refused(_) => refusal(&error),
        _ => (StatusCode::NOT_FOUND, format!("{error}\n")).into_response(),
    })?)
}

pub(super) async fn put(
    remote: RemoteAgent,
    Path(Named { name }): Path<Named>,
    request: Request,
) -> Result<Response> {
    let _share = remote.app.door.transfers.take_as(&remote.id)?;
    let size =
        request.body().size_hint().exact().ok_or((StatusCode::LENGTH_REQUIRED, "send a Content-Length\n"))?;
    let stored =
        transfers::receive(&remote.events, name, remote.reach_files().await?, size, request.into_body())
            .await;
    Ok(stored.map_err(|error| refusal(&error))?)
}
