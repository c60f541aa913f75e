//! The tools for what a Hermes home holds: memory, OpenViking, cron jobs and conversations.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::json;
use crate::bridges::dsh::memory::Change;
use crate::bridges::dsh::{self, Bridge, Capability, Error};
use crate::hermes::conversations::Conversations;
use crate::hermes::cron;
use crate::hermes::memory::Subject;

const MAX_MESSAGES: usize = 100;

#[derive(Clone)]
pub(super) struct Tools(pub(super) Bridge);

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Add,
    Patch,
    Remove,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
#[serde(rename_all = "snake_case")]
enum Target {
    Memory,
    User,
}

#[derive(Deserialize, JsonSchema)]
struct Memory {
    action: Action,
    /// `memory` is your own notes, and the default. `user` is what you know of the user.
    target: Option<Target>,
    /// For `add`, the entry. For `patch`, what replaces `old_text`.
    content: Option<String>,
    /// For `patch`, the words to replace. For `remove`, enough of the entry to tell it from the others.
    old_text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
    /// A viking:// folder to search within.
    scope: Option<String>,
    /// A slower search, in which a model interprets the query.
    #[serde(default)]
    deep: bool,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    /// A viking:// URI from a search or a listing.
    uri: String,
    /// Of a folder, give the abstract instead of the overview.
    #[serde(default)]
    brief: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    /// The folder. The default is viking://, the top.
    uri: Option<String>,
    /// How many levels to list. The default is 1.
    depth: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
#[serde(rename_all = "snake_case")]
enum Category {
    Preference,
    Entity,
    Event,
    Case,
    Pattern,
}

#[derive(Deserialize, JsonSchema)]
struct Fact {
    content: String,
    category: Option<Category>,
}

#[derive(Deserialize, JsonSchema)]
struct Words {
    /// Words that a message has to have, all of them. Leave it empty for the latest messages.
    #[serde(default)]
    query: String,
    /// Search the results of tools too.
    #[serde(default)]
    include_tools: bool,
    /// The default is 10.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Passage {
    session_id: String,
    /// Begin at this `message_id`.
    #[serde(default)]
    from: i64,
    /// The default is 30.
    limit: Option<usize>,
}

#[tool_router(vis = "pub(super)")]
impl Tools {
    #[tool(
        description = "Read or change the lasting memory that you share with Hermes Agent. It is small and goes into \
        every conversation, so keep to short facts that will still matter."
    )]
    async fn memory(&self, Parameters(call): Parameters<Memory>) -> CallToolResult {
        self.answer(move |bridge| {
            let subject = call.target.map(|target| match target {
                Target::Memory => Subject::Notes,
                Target::User => Subject::User,
            });
            let change = match (call.action, call.content, call.old_text) {
                (Action::List, ..) => return Ok(json(&bridge.list_memory(subject)?)),
                (Action::Add, Some(text), _) => Change::Add(text),
                (Action::Patch, Some(new), Some(old)) => Change::Patch { old, new },
                (Action::Remove, _, Some(text)) | (Action::Remove, Some(text), None) => Change::Remove(text),
                _ => {
                    return Err(Error::Refused(
                        "`add` needs content, `remove` needs old_text, and `patch` needs both".to_owned(),
                    ));
                }
            };
            bridge.change_memory(subject.unwrap_or(Subject::Notes), &change).map(ContentBlock::text)
        })
        .await
    }

    #[tool(
        description = "Search the OpenViking knowledge base by meaning.",
        annotations(read_only_hint = true)
    )]
    async fn viking_search(&self, Parameters(call): Parameters<Search>) -> CallToolResult {
        self.answer(move |bridge| {
            Ok(json(&bridge.viking()?.search(&call.query, call.scope.as_deref(), call.deep, call.limit)?))
        })
        .await
    }

    #[tool(
        description = "Read a file of OpenViking, or the overview of a folder.",
        annotations(read_only_hint = true)
    )]
    async fn viking_read(&self, Parameters(call): Parameters<Reading>) -> CallToolResult {
        self.answer(move |bridge| bridge.viking()?.read(&call.uri, call.brief).map(ContentBlock::text)).await
    }

    #[tool(description = "List a folder of OpenViking.", annotations(read_only_hint = true))]
    async fn viking_browse(&self, Parameters(call): Parameters<Listing>) -> CallToolResult {
        self.answer(move |bridge| {
            Ok(json(
                &bridge
                    .viking()?
                    .browse(call.uri.as_deref().unwrap_or("viking://"), call.depth.unwrap_or(1))?,
            ))
        })
        .await
    }

    #[tool(description = "Store a fact in OpenViking, where a search can find it later.")]
    async fn viking_remember(&self, Parameters(call): Parameters<Fact>) -> CallToolResult {
        let folder = match call.category {
            None | Some(Category::Preference) => "preferences",
            Some(Category::Entity) => "entities",
            Some(Category::Event) => "events",
            Some(Category::Case) => "cases",
            Some(Category::Pattern) => "patterns",
        };
        self.answer(move |bridge| {
            Ok(ContentBlock::text(format!("Stored as {}", bridge.viking()?.remember(&call.content, folder)?)))
        })
        .await
    }

    #[tool(
        description = "List the jobs that are scheduled in Hermes Agent, with their last results.",
        annotations(read_only_hint = true)
    )]
    async fn hermes_cron(&self) -> CallToolResult {
        self.answer(|bridge| Ok(json(&cron::jobs(bridge.bot_for(Capability::History)?.home())?))).await
    }

    #[tool(
        description = "Search your past conversations in Hermes Agent, newest first.",
        annotations(read_only_hint = true)
    )]
    async fn hermes_session_search(&self, Parameters(call): Parameters<Words>) -> CallToolResult {
        let limit = call.limit.unwrap_or(10).min(MAX_MESSAGES);
        self.answer(move |bridge| {
            Ok(json(&conversations(bridge)?.search(&call.query, call.include_tools, limit)?))
        })
        .await
    }

    #[tool(
        description = "Read one of your past conversations in Hermes Agent.",
        annotations(read_only_hint = true)
    )]
    async fn hermes_session_read(&self, Parameters(call): Parameters<Passage>) -> CallToolResult {
        let limit = call.limit.unwrap_or(30).min(MAX_MESSAGES);
        self.answer(move |bridge| {
            Ok(json(&conversations(bridge)?.read(&call.session_id, call.from, limit)?))
        })
        .await
    }
}

impl Tools {
    pub(super) fn offers(&self, tool: &str) -> bool {
        match tool.strip_prefix("viking_") {
            Some(tool) => self.0.offers_viking(tool),
            None => {
                self.0.offers(if tool == "memory" { Capability::MemoryWrites } else { Capability::History })
            }
        }
    }

    /// A failure is a result, not a protocol error, so that the model gets to read it.
    pub(super) async fn answer(
        &self,
        work: impl FnOnce(&Bridge) -> dsh::Result<ContentBlock> + Send + 'static,
    ) -> CallToolResult {
        let bridge = self.0.clone();
        match crate::os::blocking(move || work(&bridge)).await {
            Ok(content) => CallToolResult::success(vec![content]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        }
    }
}

fn conversations(bridge: &Bridge) -> dsh::Result<Conversations> {
    Ok(Conversations::open(bridge.bot_for(Capability::History)?.home())?)
}
