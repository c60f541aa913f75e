//! The routes of Chromium's debugging port, as clients expect them.

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{ConnectInfo, Path, RawQuery, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, put};
use axum::{Json, Router};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::Gate;
use super::admission::{self, Peer};
use super::error::{GateError, Result};
use super::sessions::{Attachment, Target};
use super::supervisor::Job;
use crate::guest::browser::endpoint::BROWSER_PATH;

/// Chromium closes its pipe, and so quits, at a message of 100 MB.
const MAX_MESSAGE: usize = 64 << 20;

const HUMAN_HAS_CONTROL: u16 = 4000;

type Shared = State<Gate>;

pub(super) async fn serve(listener: TcpListener, gate: Gate) -> std::io::Result<()> {
    let mut router = Router::new();
    for (path, handler) in [("/json/version", get(version)), ("/json/list", get(list)), ("/json", get(list))]
    {
        router = router.route(&format!("{path}/"), handler.clone()).route(path, handler);
    }
    let router = router
        .route("/json/new", put(new_page))
        .route("/json/activate/{id}", any(|gate, id| act_on_target(gate, id, "Target.activateTarget")))
        .route("/json/close/{id}", any(|gate, id| act_on_target(gate, id, "Target.closeTarget")))
        .route("/devtools/browser", get(|gate, socket| attach(gate, None, socket)))
        .route("/devtools/browser/{id}", get(|gate, socket| attach(gate, None, socket)))
        .route("/devtools/page/{id}", get(|gate, Path(id), socket| attach(gate, Some(id), socket)))
        .layer(middleware::from_fn(admit))
        .with_state(gate);
    axum::serve(listener, router.into_make_service_with_connect_info::<Peer>()).await
}

async fn admit(ConnectInfo(peer): ConnectInfo<Peer>, request: Request, next: Next) -> Response {
    match admission::objection(peer, request.headers()) {
        Some(objection) => (StatusCode::FORBIDDEN, objection).into_response(),
        None => next.run(request).await,
    }
}

impl IntoResponse for GateError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::HumanHolds => StatusCode::LOCKED,
            Self::Refused(_) => StatusCode::NOT_FOUND,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.to_string()).into_response()
    }
}

/// As in Chromium, a URL has the Host of its request, and so holds through a forwarded port.
fn socket_url(request: &HeaderMap, path: &str) -> String {
    let host = request.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    format!("ws://{host}{path}")
}

fn describe(request: &HeaderMap, Target { id, r#type, title, url }: Target) -> Listed {
    Listed {
        web_socket_debugger_url: socket_url(request, &format!("/devtools/page/{id}")),
        id,
        r#type,
        title,
        url,
    }
}

#[derive(Serialize)]
struct Version {
    #[serde(rename = "Browser")]
    browser: Value,
    #[serde(rename = "Protocol-Version")]
    protocol: Value,
    #[serde(rename = "User-Agent")]
    user_agent: Value,
    #[serde(rename = "V8-Version")]
    v8: Value,
    #[serde(rename = "webSocketDebuggerUrl")]
    socket: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    id: String,
    r#type: String,
    title: String,
    url: String,
    web_socket_debugger_url: String,
}

async fn version(State(gate): Shared, request: HeaderMap) -> Result<Json<Version>> {
    let mut about = gate.call("Browser.getVersion", json!({})).await?;
    Ok(Json(Version {
        browser: about["product"].take(),
        protocol: about["protocolVersion"].take(),
        user_agent: about["userAgent"].take(),
        v8: about["jsVersion"].take(),
        socket: socket_url(&request, BROWSER_PATH),
    }))
}

async fn list(State(gate): Shared, request: HeaderMap) -> Result<Json<Vec<Listed>>> {
    let targets = gate.ask(Job::List).await?;
    Ok(Json(targets.into_iter().map(|target| describe(&request, target)).collect()))
}

/// The whole query is the address.
async fn new_page(
    State(gate): Shared,
    request: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Json<Listed>> {
    let url = percent_encoding::percent_decode_str(query.as_deref().unwrap_or("about:blank"))
        .decode_utf8_lossy()
        .into_owned();
    let id = gate.new_tab(&url).await?;
    Ok(Json(describe(&request, Target { id, r#type: "page".to_owned(), title: String::new(), url })))
}

async fn act_on_target(State(gate): Shared, Path(id): Path<String>, method: &'static str) -> Result<()> {
    gate.call(method, json!({"targetId": id})).await.map(drop)
}

async fn attach(State(gate): Shared, target: Option<String>, socket: WebSocketUpgrade) -> Result<Response> {
    let attachment = gate.ask(|reply| Job::Attach { target, reply }).await?;
    let (jobs, id) = (gate.jobs.clone(), attachment.id.clone());
    Ok(socket
        .max_message_size(MAX_MESSAGE)
        .max_frame_size(MAX_MESSAGE)
        .on_failed_upgrade(move |_| drop(tokio::spawn(async move { jobs.send(Job::Detach(id)).await.ok() })))
        .on_upgrade(|socket| converse(gate, attachment, socket)))
}

async fn converse(
    gate: Gate,
    Attachment { id, mut messages, mut closed }: Attachment,
    mut socket: WebSocket,
) {
    let why = loop {
        tokio::select! {
            // A result that is still queued at a takeover is void, so the hang-up comes first.
            biased;
            why = &mut closed => break why.ok(),
            Some((text, _share)) = messages.recv() => {
                if socket.send(Message::text(text)).await.is_err() {
                    break None;
                }
            }
            received = socket.recv() => match received {
                Some(Ok(Message::Text(text))) => drop(gate.jobs.send(Job::Send(id.clone(), text.to_string())).await),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => break None,
            },
        }
    };
    gate.jobs.send(Job::Detach(id)).await.ok();
    if let Some(why) = why {
        let code = if matches!(why, GateError::HumanHolds) { HUMAN_HAS_CONTROL } else { close_code::AWAY };
        let close = async {
            socket.send(Message::Close(Some(CloseFrame { code, reason: why.to_string().into() }))).await.ok();
            while let Some(Ok(_)) = socket.recv().await {}
        };
        tokio::time::timeout(std::time::Duration::from_secs(2), close).await.ok();
    }
}
