//! The agent's tools as an MCP server.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::agent::{self, Agent, Content, TOOLS};

pub(super) struct Server(pub(super) Arc<Agent>);

pub(super) fn tools() -> Vec<Tool> {
    let describe = |tool: &agent::Tool| {
        let mut described = Tool::new(tool.name, tool.description, (tool.schema)());
        described.annotations = tool.is_read_only.then(|| ToolAnnotations::new().read_only(true));
        described
    };
    TOOLS.iter().map(describe).collect()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        super::info(ServerCapabilities::builder().enable_tools().build())
            .with_instructions(agent::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = agent::Tool::named(&request.name)
            .ok_or_else(|| ErrorData::invalid_params("tool not found", None))?;
        let output =
            self.0.call(tool, request.arguments.unwrap_or_default(), move || context.ct.is_cancelled()).await;
        Ok(result(output).into())
    }
}

pub(crate) fn result(output: agent::Output) -> CallToolResult {
    let blocks = output.content.into_iter().map(|content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Picture(format, bytes) => ContentBlock::image(STANDARD.encode(bytes), format.media_type()),
    });
    (if output.is_error { CallToolResult::error } else { CallToolResult::success })(blocks.collect())
}
