//! The agent's tools, served over MCP on stdin and stdout.

mod bridge;
mod hermes;
mod screen;

use rmcp::ServiceExt as _;
use rmcp::model::{ContentBlock, Implementation, ServerCapabilities, ServerConfig};
use rmcp::transport::stdio;

pub(crate) use self::bridge::serve as serve_bridge;
use crate::agent::Agent;

/// Serves the screen's tools until the client hangs up.
pub(crate) fn serve(agent: std::sync::Arc<Agent>) -> anyhow::Result<()> {
    let tools = screen::Server(agent);
    crate::os::runtime()?.block_on(async { anyhow::Ok(tools.serve(stdio()).await?.waiting().await?) })?;
    Ok(())
}

fn info(capabilities: ServerCapabilities) -> ServerConfig {
    ServerConfig::new(capabilities)
        .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
}

fn json(value: &impl serde::Serialize) -> ContentBlock {
    ContentBlock::text(serde_json::to_string(value).expect("these types have string keys"))
}
