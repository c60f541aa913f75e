//! Passing HTTP requests, and the WebSockets that they turn into, on to a Hermes gateway.

pub(super) mod front;
mod mask;
pub(super) mod terminal;

use axum::body::{Body, HttpBody as _};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt as _;
use tokio_util::io::ReaderStream;

pub(super) use self::mask::Mask;
use super::access::SUBPROTOCOL;
use crate::bridges::chat;
use crate::bridges::chat::gateway::{Gateway, TOKEN_HEADER};

/// These concern one connection alone (RFC 9110, section 7.6.1).
const HOP_BY_HOP: [&str; 6] =
    ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];

/// The client's credentials are for us, and we have checked its origin. Nothing may come back compressed,
/// or Hermes's token could not be found in it.
const KEPT_BACK: [&str; 5] =
    [TOKEN_HEADER, "authorization", "origin", "accept-encoding", "sec-websocket-extensions"];

/// Call it only for a client that has been let in. A WebSocket is carried byte for byte until `revoked` ends.
async fn forward(
    gateway: &Gateway,
    mut request: Request,
    revoked: impl Future<Output = ()> + Send + 'static,
) -> chat::Result<Response> {
    let is_websocket = request
        .headers()
        .get(header::UPGRADE)
        .is_some_and(|kind| kind.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let client = is_websocket.then(|| hyper::upgrade::on(&mut request));
    drop_parameter(&mut request, "token");
    let offered_ours = drop_our_subprotocols(request.headers_mut());
    for name in KEPT_BACK {
        request.headers_mut().remove(name);
    }
    renew_hop(request.headers_mut(), is_websocket);

    // An empty stream would be sent as a chunked body.
    let body = |body: Body| {
        if body.is_end_stream() {
            reqwest::Body::default()
        } else {
            reqwest::Body::wrap_stream(body.into_data_stream())
        }
    };
    let mut response = gateway.send(request.map(body)).await?;
    let is_switching = response.status() == StatusCode::SWITCHING_PROTOCOLS;
    let is_page = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let mask = Mask::of(gateway, is_page);
    renew_hop(response.headers_mut(), is_switching);
    for value in response.headers_mut().values_mut() {
        *value = HeaderValue::from_maybe_shared(mask.whole(value.as_bytes().to_vec().into()))
            .expect("a mask is visible ASCII");
    }
    if let Some(client) = client.filter(|_| is_switching) {
        if offered_ours {
            response
                .headers_mut()
                .entry(header::SEC_WEBSOCKET_PROTOCOL)
                .or_insert(HeaderValue::from_static(SUBPROTOCOL));
        }
        let carry = tunnel(client, hyper::upgrade::on(&mut response), mask);
        tokio::spawn(futures_util::future::select(Box::pin(carry), Box::pin(revoked)));
        return Ok(response.map(|_| Body::empty()));
    }
    Ok(response.map(|body| masked(Body::new(body), mask)))
}

fn gateway_is_down(error: &chat::Error) -> Response {
    (StatusCode::BAD_GATEWAY, axum::Json(serde_json::json!({"detail": error.to_string()}))).into_response()
}

/// The rest of the query stays as it is, byte for byte.
fn drop_parameter(request: &mut Request, name: &str) {
    let pairs = request.uri().query().unwrap_or_default().split('&');
    let query = pairs.filter(|pair| pair.split('=').next() != Some(name)).collect::<Vec<_>>().join("&");
    let target = [request.uri().path(), &query].join("?");
    *request.uri_mut() = target.trim_end_matches('?').parse().expect("it is part of a URI");
}

fn renew_hop(headers: &mut HeaderMap, is_websocket: bool) {
    for name in HOP_BY_HOP.map(HeaderName::from_static) {
        headers.remove(name);
    }
    if is_websocket {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    }
}

/// One of them carries our token. Says whether there were any.
fn drop_our_subprotocols(headers: &mut HeaderMap) -> bool {
    let lists = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
    let offers = lists.flat_map(|list| list.split(',')).map(str::trim);
    let (ours, others): (Vec<_>, Vec<_>) =
        offers.partition(|offer| offer.split('.').next() == Some(SUBPROTOCOL));
    let (had_ours, others) = (!ours.is_empty(), HeaderValue::from_str(&others.join(", ")).ok());
    headers.remove(header::SEC_WEBSOCKET_PROTOCOL);
    headers.extend(
        others.filter(|others| !others.is_empty()).map(|others| (header::SEC_WEBSOCKET_PROTOCOL, others)),
    );
    had_ours
}

fn masked(body: Body, mut mask: Mask) -> Body {
    let pieces = body.into_data_stream().map_ok(Some).chain(stream::iter([Ok(None)]));
    Body::from_stream(pieces.map_ok(move |piece| mask.piece(piece)))
}

async fn tunnel(client: OnUpgrade, gateway: OnUpgrade, mask: Mask) -> std::io::Result<()> {
    let (client, gateway) = tokio::try_join!(client, gateway).map_err(std::io::Error::other)?;
    let ((mut from_client, mut to_client), (from_gateway, mut to_gateway)) =
        (tokio::io::split(TokioIo::new(client)), tokio::io::split(TokioIo::new(gateway)));
    let up = async {
        tokio::io::copy(&mut from_client, &mut to_gateway).await?;
        to_gateway.shutdown().await
    };
    // Nothing is held back here, since a terminal has to show each byte at once.
    let down = async {
        let mut pieces = ReaderStream::with_capacity(from_gateway, 1 << 16);
        while let Some(piece) = pieces.try_next().await? {
            to_client.write_all(&mask.whole(piece)).await?;
        }
        to_client.shutdown().await
    };
    tokio::try_join!(up, down).map(drop)
}
