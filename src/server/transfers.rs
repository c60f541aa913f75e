//! Files on their way over HTTP. Each goes piece by piece. The pane's go under a ticket that an RPC has given.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt as _;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::limits::Share;
use super::listener::Unauthenticated;
use super::screen_events::ScreenEvents;
use super::{App, blocking};
use crate::lease::ViewerId;
use crate::os::lock;
use crate::screen::{self, Download, Upload};
use crate::state::share_link::ShareLink;

/// It is not under `api`, where a gateway's routes are.
pub(super) const ROUTE: &str = "files";

const STALL_TIMEOUT: Duration = Duration::from_mins(1);

/// Says, before each piece, whether a transfer may go on. It reads files.
pub(super) type Check = Arc<dyn Fn() -> screen::Result<()> + Send + Sync>;

pub(super) struct Transfer {
    pub(super) events: Arc<ScreenEvents>,
    pub(super) link: Option<ShareLink>,
    pub(super) name: String,
    pub(super) direction: Direction,
}

pub(super) enum Direction {
    Out,
    /// With a `holder`, it ends when that one's hold does.
    In {
        size: u64,
        holder: Option<ViewerId>,
    },
}

pub(super) async fn serve(
    State(app): State<Arc<App>>,
    Path(ticket): Path<String>,
    request: Request,
) -> Response {
    let Some(transfer) = lock(&app.transfers).redeem(&ticket, Instant::now()) else {
        return (StatusCode::NOT_FOUND, "this address has expired or has been used\n").into_response();
    };
    request.extensions().get().map(Unauthenticated::stop_counting);
    let share = match transfer.events.transfers.take(transfer.link.as_ref()) {
        Ok(share) => share,
        Err(exhausted) => return exhausted.into_response(),
    };
    let (events, name, transfer) = (Arc::clone(&transfer.events), transfer.name.clone(), Arc::new(transfer));
    let checked = Arc::clone(&transfer);
    let check = Arc::new(move || checked.check());
    let outcome = match (&transfer.direction, request.method()) {
        (Direction::Out, &Method::GET) => send(&events, name, check, share).await,
        (&Direction::In { size, .. }, &Method::PUT) => {
            receive(&events, name, check, size, request.into_body()).await
        }
        _ => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
    };
    outcome.unwrap_or_else(|error| (StatusCode::CONFLICT, format!("{error}\n")).into_response())
}

impl Transfer {
    fn check(&self) -> screen::Result<()> {
        let has_lost_hold = matches!(&self.direction, Direction::In { holder: Some(holder), .. } if !self.events.screen.lease.read().is_held_by(holder));
        if has_lost_hold || self.link.as_ref().is_some_and(ShareLink::is_revoked) {
            return Err(screen::Error::Impossible(
                "the link has been revoked, or its hold has ended".to_owned(),
            ));
        }
        Ok(())
    }
}

/// Whatever the file is, a browser saves it and shows none of it.
pub(super) async fn send(
    events: &ScreenEvents,
    name: String,
    check: Check,
    share: Share,
) -> screen::Result<Response> {
    let disposition =
        format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
    let download = events.run(move |screen| screen.read_file(&name)).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, download.file.size.to_string()),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::CACHE_CONTROL, "no-store".to_owned()),
    ];
    let next = |(mut download, check, share): (Download, Check, Share)| {
        blocking(move || {
            check()?;
            screen::Result::Ok(download.next_piece()?.map(|piece| (piece, (download, check, share))))
        })
    };
    Ok((headers, Body::from_stream(futures_util::stream::try_unfold((download, check, share), next)))
        .into_response())
}

pub(super) async fn receive(
    events: &ScreenEvents,
    name: String,
    check: Check,
    size: u64,
    body: Body,
) -> screen::Result<Response> {
    let upload: Arc<Upload> = events.run(move |screen| screen.write_file(&name, size)).await?.into();
    let mut pieces = body.into_data_stream();
    // If the body breaks off, the file is short of its size, and is dropped.
    while let Ok(Some(Ok(piece))) = tokio::time::timeout(STALL_TIMEOUT, pieces.next()).await {
        let (check, upload) = (Arc::clone(&check), Arc::clone(&upload));
        blocking(move || check().and_then(|()| upload.write(&piece))).await?;
    }
    Ok(axum::Json(blocking(move || check().and_then(|()| upload.finish())).await?).into_response())
}
