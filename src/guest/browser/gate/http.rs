//! The routes of Chromium's debugging port, as clients expect them.

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::{ConnectInfo, Path, RawQuery, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, put};
use axum::{Json, Router};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::admission::{self, Peer};
use super::error::{GateError, Result};
use super::sessions::{Admission, Target};
use super::supervisor::Job;
use super::{Gate, client, protocol_json};
use crate::guest::browser::endpoint::{BROWSER_PATH, REMOTE_PATH};
use crate::os;

/// Chromium closes its pipe, and so quits, at a message of 100 MB.
const MAX_MESSAGE: usize = 64 << 20;

type Shared = State<Gate>;

pub(super) async fn serve(listener: TcpListener, gate: Gate) -> std::io::Result<()> {
    let mut routes = Router::new();
    // Chromium takes any method for these.
    for (path, handler) in [
        ("/json/version", any(version)),
        ("/json/protocol", any(protocol)),
        ("/json/list", any(list)),
        ("/json", any(list)),
    ] {
        routes = routes.route(&format!("{path}/"), handler.clone()).route(path, handler);
    }
    let page = |id| Admission { target: Some(id), ..Admission::default() };
    let routes = routes
        .route("/json/new", put(new_page))
        .route(
            "/json/activate/{id}",
            any(|gate, id| act_on_target(gate, id, "Target.activateTarget", "Target activated")),
        )
        .route(
            "/json/close/{id}",
            any(|gate, id| act_on_target(gate, id, "Target.closeTarget", "Target is closing")),
        )
        .route("/devtools/browser", get(|gate, socket| attach(gate, Admission::default(), socket)))
        .route("/devtools/browser/{id}", get(|gate, socket| attach(gate, Admission::default(), socket)))
        .route("/devtools/page/{id}", get(move |gate, Path(id), socket| attach(gate, page(id), socket)))
        .route(
            REMOTE_PATH,
            get(|gate, socket| attach(gate, Admission { is_remote: true, ..Admission::default() }, socket)),
        )
        .with_state(gate.clone());
    // A layer of `routes` itself would run only once the route has been chosen.
    let guarded = Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(gate, admit));
    axum::serve(listener, guarded.into_make_service_with_connect_info::<Peer>()).await
}

async fn admit(
    State(gate): Shared,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    if let Some(objection) = admission::objection(peer, request.headers()) {
        return (StatusCode::FORBIDDEN, objection).into_response();
    }
    gate.expose();
    // nodriver sends its methods in lower case.
    if let Ok(method) = Method::from_bytes(request.method().as_str().to_ascii_uppercase().as_bytes()) {
        *request.method_mut() = method;
    }
    next.run(request).await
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

fn describe(request: &HeaderMap, Target { id, r#type, title, url, parent_frame_id }: Target) -> Listed {
    Listed {
        description: "",
        parent_id: parent_frame_id,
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
    #[serde(rename = "File-Path-Style")]
    path_style: &'static str,
    #[serde(rename = "Protocol-Version")]
    protocol: Value,
    #[serde(rename = "User-Agent")]
    user_agent: Value,
    #[serde(rename = "V8-Version")]
    v8: Value,
    #[serde(rename = "WebKit-Version")]
    webkit: String,
    #[serde(rename = "webSocketDebuggerUrl")]
    socket: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    description: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<String>,
    id: String,
    r#type: String,
    title: String,
    url: String,
    web_socket_debugger_url: String,
}

async fn version(State(gate): Shared, request: HeaderMap) -> Result<Json<Version>> {
    let mut about = gate.call("Browser.getVersion", json!({})).await?;
    let text = |name: &str| about[name].as_str().unwrap_or_default();
    let engine =
        text("userAgent").split(' ').find_map(|word| word.strip_prefix("AppleWebKit/")).unwrap_or_default();
    Ok(Json(Version {
        path_style: "posix",
        webkit: format!("{engine} ({})", text("revision")),
        browser: about["product"].take(),
        protocol: about["protocolVersion"].take(),
        user_agent: about["userAgent"].take(),
        v8: about["jsVersion"].take(),
        socket: socket_url(&request, BROWSER_PATH),
    }))
}

async fn protocol(State(gate): Shared) -> Result<Response> {
    gate.call("Browser.getVersion", json!({})).await?;
    let missing = || GateError::Refused("this Chromium has no description of its protocol".to_owned());
    let description = os::blocking(protocol_json::read).await.ok_or_else(missing)?;
    Ok(([(header::CONTENT_TYPE, "application/json; charset=UTF-8")], description).into_response())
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
    Ok(Json(describe(
        &request,
        Target { id, r#type: "page".to_owned(), title: String::new(), url, parent_frame_id: None },
    )))
}

async fn act_on_target(
    State(gate): Shared,
    Path(id): Path<String>,
    method: &'static str,
    answer: &'static str,
) -> Result<&'static str> {
    gate.call(method, json!({"targetId": id})).await.map(|_| answer)
}

async fn attach(State(gate): Shared, admission: Admission, socket: WebSocketUpgrade) -> Result<Response> {
    let attachment = gate.ask(|reply| Job::Attach(admission.clone(), reply)).await?;
    let (jobs, id) = (gate.jobs.clone(), attachment.id.clone());
    Ok(socket
        .max_message_size(MAX_MESSAGE)
        .max_frame_size(MAX_MESSAGE)
        .on_failed_upgrade(move |_| drop(tokio::spawn(async move { jobs.send(Job::Detach(id)).await.ok() })))
        .on_upgrade(|socket| client::serve(gate, admission, attachment, socket)))
}
