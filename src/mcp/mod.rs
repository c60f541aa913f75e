//! The agent's tools, served over MCP on stdin and stdout.

mod bridge;
mod computer;
mod hermes;
mod screen;

use rmcp::ServiceExt as _;
use rmcp::model::ContentBlock;
use rmcp::transport::stdio;

pub(crate) use self::bridge::serve as serve_bridge;
use crate::screen::Agent;

/// Serves the screen's tools until the client hangs up.
pub(crate) fn serve(agent: Agent) -> anyhow::Result<()> {
    let tools = screen::Tools::new(agent);
    crate::os::runtime()?.block_on(async { anyhow::Ok(tools.serve(stdio()).await?.waiting().await?) })?;
    Ok(())
}

fn json(value: &impl serde::Serialize) -> ContentBlock {
    ContentBlock::text(serde_json::to_string(value).expect("these types have string keys"))
}
