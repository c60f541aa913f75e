//! Who gets in: the Host and Origin check on every request, and the ways a credential can travel.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::ws::{CloseFrame, close_code};
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tokio_tungstenite::tungstenite::{self, error::CapacityError};

use super::App;
use super::limits::{Exhausted, FAILURE_WINDOW};
use super::listener::Unauthenticated;
use crate::os::{blocking, lock};
use crate::state::share_link::ShareLink;
use crate::state::{ControlDir, LeaseFile};

/// The subprotocol that we answer with when a client offers a credential as one. Browsers insist on
/// an answer, and the credential must not be echoed.
pub(super) const SUBPROTOCOL: &str = "botscreen";

/// How a socket is closed when its link has expired, or its link or device has been revoked.
pub(super) const LINK_LAPSED: u16 = 4403;
pub(super) const LINK_LAPSED_REASON: &str = "link expired or revoked";

pub(super) async fn check_host_and_origin(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let address = &app.settings.address;
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()));
    if text(header::HOST).is_some_and(|host| address.accepts_host(&host))
        && text(header::ORIGIN).is_none_or(|origin| address.accepts_origin(&origin))
    {
        return next.run(request).await;
    }
    let refusal = "botscreen does not answer to this Host or Origin; behind a proxy, pass its address as --public-url\n";
    (StatusCode::FORBIDDEN, refusal).into_response()
}

/// How the token of a request compares with ours.
pub(super) enum Credential {
    Absent,
    Wrong,
    Right,
    /// That of the remembered device with this id. It opens `/api/ws` as the token does.
    Device(String),
    /// It opens `/api/ws` for one screen, and nothing else.
    Link(Box<ShareLink>),
}

impl FromRequestParts<Arc<App>> for Credential {
    type Rejection = Exhausted;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Self::Rejection> {
        Ok(match offered_token(request) {
            None => Self::Absent,
            Some(offered) if app.settings.token.matches(&offered) => {
                request.extensions.get().map(Unauthenticated::stop_counting);
                Self::Right
            }
            Some(offered) => {
                let own = Arc::clone(app);
                match blocking(move || identify(&own, str::from_utf8(&offered).ok()?)).await {
                    Some(device @ Self::Device(_)) => {
                        request.extensions.get().map(Unauthenticated::stop_counting);
                        device
                    }
                    Some(link) => link,
                    None => lock(&app.failures).add(Instant::now()).map(|()| Self::Wrong)?,
                }
            }
        })
    }
}

pub(super) fn offered_token(request: &Parts) -> Option<Vec<u8>> {
    let header = |name| request.headers.get(name).map(HeaderValue::as_bytes);
    header("x-hermes-session-token")
        .or_else(|| header("authorization")?.strip_prefix(b"Bearer "))
        .map(<[u8]>::to_vec)
        .or_else(|| URL_SAFE_NO_PAD.decode(from_subprotocol(&request.headers, "token")?).ok())
        .or_else(|| Some(from_query(&request.uri, "token")?.into_bytes()))
}

fn identify(app: &App, offered: &str) -> Option<Credential> {
    let home = &app.settings.profile;
    if let Some(id) = app.devices().verify(offered) {
        return Some(Credential::Device(id));
    }
    let link = ShareLink::verify(offered, home)?;
    // An expired link is let in while it is in use, since a phone that comes back needs a new connection.
    link.is_in_force(&LeaseFile::new(ControlDir::of(&link.profile)).read(), |_| true)
        .then(|| Credential::Link(Box::new(link)))
}

impl IntoResponse for Exhausted {
    fn into_response(self) -> Response {
        let headers = [
            (header::RETRY_AFTER, FAILURE_WINDOW.as_secs().into()),
            (header::CONNECTION, HeaderValue::from_static("close")),
        ];
        (StatusCode::TOO_MANY_REQUESTS, headers, format!("{self}\n")).into_response()
    }
}

/// The close for a socket that has failed to give its next message, if the cause is that message's size.
pub(super) fn oversize(error: axum::Error) -> Option<CloseFrame> {
    let tungstenite::Error::Capacity(CapacityError::MessageTooLong { max_size, .. }) =
        *error.into_inner().downcast().ok()?
    else {
        return None;
    };
    Some(CloseFrame {
        code: close_code::SIZE,
        reason: format!("a message can have at most {max_size} bytes").into(),
    })
}

pub(super) fn from_query(uri: &axum::http::Uri, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find_map(|(key, value)| (key == name).then(|| value.into_owned()))
}

/// The value in an offered subprotocol `botscreen.<kind>.<value>`. Unlike a query, proxies do not log it.
pub(super) fn from_subprotocol<'a>(headers: &'a HeaderMap, kind: &str) -> Option<&'a str> {
    let prefix = format!("{SUBPROTOCOL}.{kind}.");
    let lists = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).find_map(|offer| offer.trim().strip_prefix(&prefix))
}
