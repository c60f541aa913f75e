//! The agent's tools, served over MCP on stdin and stdout, or over HTTP.

mod bridge;
mod hermes;
mod screen;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::response::{IntoResponse as _, Response};
use rmcp::ServiceExt as _;
use rmcp::model::{ContentBlock, Implementation, ServerCapabilities, ServerConfig};
use rmcp::transport::stdio;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

pub(crate) use self::bridge::serve as serve_bridge;
pub(crate) use self::screen::result;
use crate::agent::{Agent, Options};
use crate::os::{self, Step as _};
use crate::screen::Screen;

/// Serves the screen's tools until the client hangs up.
pub(crate) fn serve(screen: Screen, options: Options) -> anyhow::Result<()> {
    let (auto_start, tools) = (options.auto_start, screen::Server(Agent::new(screen.clone(), options)));
    run(async {
        tokio::spawn(async move { screen.choose_and_keep_port(auto_start).await });
        anyhow::Ok(tools.serve(stdio()).await?.waiting().await.map(drop)?)
    })
}

/// Answers one request of streamable HTTP, whose Host has been checked. There are no sessions, so a client outlasts a restart of
/// the server. A call ends when its client hangs up.
pub(crate) async fn answer_http(agent: Arc<Agent>, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let tools = move || Ok(screen::Server(Arc::clone(&agent)));
    StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config)
        .handle(request)
        .await
        .into_response()
}

/// Stdin and stdout each need a thread, so none is given back: there may be no other to be had later.
fn run(server: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_hours(24 * 365))
        .build()?;
    let outcome = runtime.block_on(async {
        os::reserve_thread().step("start", "a thread")?;
        for _ in ["stdin", "stdout", "a tool"] {
            // Each is still busy when the next is asked for.
            tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_millis(10)));
        }
        server.await
    });
    runtime.shutdown_background();
    outcome
}

fn info(capabilities: ServerCapabilities) -> ServerConfig {
    ServerConfig::new(capabilities)
        .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
}

fn json(value: &impl serde::Serialize) -> ContentBlock {
    ContentBlock::text(serde_json::to_string(value).expect("these types have string keys"))
}
