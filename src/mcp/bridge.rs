//! `dsh tools`: the tools of Hermes's home, the screen and the memory provider as one server, each while its
//! capability is on.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt as _};
use serde_json::{Map, Value};

use super::{hermes, screen};
use crate::agent::{self, Agent};
use crate::bridges::dsh::provider::Provider;
use crate::bridges::dsh::{self, Bridge, Capability};
use crate::os::watch::Watch;
use crate::os::{self, blocking, file, lock, sys};
use crate::screen::Screen;

/// It stands in for the tools of a provider that does not load.
const PROVIDER_STATUS: &str = "memory_provider_status";

/// Serves until the client hangs up. Nothing is started or written before it asks.
pub(crate) fn serve(bridge: Bridge) -> anyhow::Result<()> {
    let provider = Arc::new(Mutex::new(Provider::new(bridge.clone())));
    let server = Server { hermes: hermes::Tools(bridge.clone()), screen: Mutex::default(), provider };
    os::runtime()?.block_on(async {
        let running = server.serve(rmcp::transport::stdio()).await?;
        tokio::spawn(announce_changes(bridge, running.peer().clone()));
        anyhow::Ok(running.waiting().await?)
    })?;
    Ok(())
}

async fn announce_changes(bridge: Bridge, client: Peer<RoleServer>) -> anyhow::Result<()> {
    let watch = Watch::over(&[&bridge.dsh.folder()])?;
    let (events, mut known) = (sys::register(&watch)?, file::peek(&bridge.dsh.settings_file()));
    loop {
        events.readable().await?.clear_ready();
        watch.drain();
        if std::mem::replace(&mut known, file::peek(&bridge.dsh.settings_file())) != known {
            client.notify_tool_list_changed().await?;
        }
    }
}

struct Server {
    hermes: hermes::Tools,
    /// With the home whose screen they use.
    screen: Mutex<Option<(String, Arc<Agent>)>>,
    provider: Arc<Mutex<Provider>>,
}

impl Server {
    fn own_tools(&self) -> Vec<Tool> {
        let mut tools = hermes::Tools::tool_router().list_all();
        tools.retain(|tool| self.hermes.offers(&tool.name));
        for tool in &mut tools {
            agent::schema::simplify(Arc::make_mut(&mut tool.input_schema));
        }
        if self.hermes.0.offers(Capability::Screen) {
            tools.extend(screen::tools());
        }
        tools
    }

    async fn provider_tools(&self) -> Vec<Tool> {
        if !self.hermes.0.offers(Capability::Provider) {
            return Vec::new();
        }
        let provider = Arc::clone(&self.provider);
        let tool = |name: String, description: String, mut parameters: Map<String, Value>| {
            parameters.entry("type").or_insert("object".into());
            Tool::new(name, description, parameters)
        };
        match blocking(move || lock(&provider).tools()).await {
            Ok(schemas) => schemas
                .into_iter()
                .map(|schema| tool(schema.name, schema.description, schema.parameters))
                .collect(),
            Err(_) => vec![tool(
                PROVIDER_STATUS.to_owned(),
                "Tell why the memory provider's tools are missing.".to_owned(),
                Map::new(),
            )],
        }
    }

    fn screen(&self) -> dsh::Result<screen::Server> {
        let bot = self.hermes.0.bot_for(Capability::Screen)?;
        let mut screen = lock(&self.screen);
        screen.take_if(|(home, _)| *home != bot.key());
        let options = agent::Options {
            auto_start: true,
            picture: agent::PictureSize::default().0,
            is_hermes: false,
            files_url: None,
        };
        let (_, agent) = screen.get_or_insert_with(|| (bot.key(), Agent::new(Screen::new(bot), options)));
        Ok(screen::Server(Arc::clone(agent)))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        super::info(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
    }

    /// In later versions, the notice of a change reaches only a client that has subscribed to it.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .filter(|version| **version < ProtocolVersion::V_2026_07_28)
            .cloned()
            .collect()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = self.own_tools();
        for tool in self.provider_tools().await {
            if tools.iter().all(|earlier| earlier.name != tool.name) {
                tools.push(tool);
            }
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let hermes_router = hermes::Tools::tool_router();
        let name = request.name.to_string();
        if !self.own_tools().iter().any(|tool| tool.name == name) {
            let (provider, arguments) =
                (Arc::clone(&self.provider), Value::Object(request.arguments.unwrap_or_default()));
            let call = move |bridge: &Bridge| match name.as_str() {
                _ if !bridge.offers(Capability::Provider) => {
                    Err(dsh::Error::Refused(format!("the tool {name:?} is off, or there is none")))
                }
                PROVIDER_STATUS => lock(&provider)
                    .tools()
                    .map(|_| ContentBlock::text("It loads now. Its tools come with a restart.")),
                _ => lock(&provider).call(&name, &arguments).map(ContentBlock::text),
            };
            Ok(self.hermes.answer(call).await.into())
        } else if hermes_router.has_route(&name) {
            hermes_router.call(ToolCallContext::new(&self.hermes, request, context)).await
        } else {
            match self.screen() {
                Ok(screen) => screen.call_tool(request, context).await,
                Err(error) => Ok(self.hermes.answer(|_| Err(error)).await.into()),
            }
        }
    }
}
