//! The tools of the screen.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::schemars::JsonSchema;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::computer::Computer;
use super::json;
use crate::desktop::State;
use crate::desktop::x11::{Action, Outcome};
use crate::lease::Epoch;
use crate::screen::{self, Agent, Error};

const HUMAN_HAS_CONTROL: &str = "human_has_control: a person is using this screen, so you can neither act on it nor \
    see it. Do not retry in a loop. End your turn or do other work, and check `screen_status` later.";

const LOOK_AGAIN: &str = "A person has used this screen and handed it back. It may have changed: take a new screenshot \
    before you rely on anything that you saw earlier.";

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub(super) struct Tools {
    agent: Agent,
    /// The lease under which this client got its last result.
    seen: Arc<Mutex<Option<Epoch>>>,
    /// Fair, so that actions which a model sends together happen in the order sent.
    turn: Arc<Mutex<()>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct WindowId {
    /// The window's `id` from `list_windows`.
    id: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
struct Address {
    /// The page to open in a new tab. Leave it out to only bring the browser up.
    #[serde(default)]
    url: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
struct Reason {
    /// What the person should do, in a sentence, such as "Sign in to GitHub; the page is open".
    reason: String,
}

#[tool_router(vis = "pub(super)")]
impl Tools {
    #[tool(
        description = "Use the mouse and keyboard of your own Linux desktop, and see it. Coordinates are pixels of the \
        screenshot, from its top left corner. Actions return no picture, so take a screenshot to see their effect."
    )]
    async fn computer(&self, Parameters(call): Parameters<Computer>, context: Context) -> CallToolResult {
        self.act(call.into_action().map_err(Error::Impossible), context).await
    }

    #[tool(
        description = "List the windows on your desktop, with their titles, places and ids.",
        annotations(read_only_hint = true)
    )]
    async fn list_windows(&self, context: Context) -> CallToolResult {
        self.act(Ok(Action::ListWindows), context).await
    }

    #[tool(description = "Bring a window to the front and give it the keyboard.")]
    async fn focus_window(
        &self,
        Parameters(WindowId { id }): Parameters<WindowId>,
        context: Context,
    ) -> CallToolResult {
        self.act(Ok(Action::FocusWindow(id)), context).await
    }

    #[tool(
        description = "Open a URL in the browser on your desktop, which keeps its logins. If your other browser tools \
        cannot connect (connection refused), the desktop is stopped: call this to start it, then try them again. \
        If they report HTTP 423, a person has control."
    )]
    async fn open_url(&self, Parameters(Address { url }): Parameters<Address>) -> CallToolResult {
        let _turn = self.turn.lock().await;
        self.answer(move |agent| {
            agent.open_url(Some(url.as_str()).filter(|url| !url.trim().is_empty()))?;
            Ok(vec![ContentBlock::text("The browser is in front. The page may still be loading.")])
        })
        .await
    }

    #[tool(
        description = "Tell whether your desktop is running and whether you or a person has control. It works at any time.",
        annotations(read_only_hint = true)
    )]
    async fn screen_status(&self) -> CallToolResult {
        #[derive(Serialize)]
        struct Summary {
            state: State,
            control: &'static str,
            geometry: String,
            browser: Option<String>,
            asked_for_help: Option<String>,
            cannot_start: Option<String>,
        }
        self.answer(|agent| {
            let status = agent.status();
            Ok(vec![json(&Summary {
                state: status.state,
                control: if status.lease.agent_may_act() { "you" } else { "human" },
                geometry: status.geometry,
                browser: status.browser,
                asked_for_help: status.needs_you.map(|help| help.reason),
                cannot_start: status.blocker,
            })])
        })
        .await
    }

    #[tool(
        description = "Ask a person to take over your desktop, for a login, a code, a CAPTCHA or a payment. Never ask \
        for a password in chat: open the page, then call this. It does not wait for them."
    )]
    async fn ask_for_help(&self, Parameters(Reason { reason }): Parameters<Reason>) -> CallToolResult {
        self.answer(move |agent| {
            let reach = agent.screen.ask_for_help(&reason)?;
            agent.note_use();
            let notified = match reach.notified {
                Some(true) => " They have been notified.",
                Some(false) => " The notification could not be sent.",
                None => "",
            };
            let link = reach.link.map(|link| format!("\nGive the user this link, and never open it yourself: {link}"));
            Ok(vec![ContentBlock::text(format!(
                "Your screen now shows that you need a person.{notified} Tell the user what you need, and end your turn. \
                 Once they have handed back, carry on from a new screenshot.{}",
                link.unwrap_or_default()
            ))])
        })
        .await
    }
}

#[tool_handler(
    name = "botscreen",
    instructions = "You have your own Linux desktop with a browser. A person can watch it and take it over. While they have \
        control, the tools fail with human_has_control. When you meet a login or a payment, call ask_for_help."
)]
impl ServerHandler for Tools {}

impl Tools {
    pub(super) fn new(agent: Agent) -> Self {
        Self { agent, seen: Arc::default(), turn: Arc::default() }
    }

    async fn act(&self, action: screen::Result<Action>, context: Context) -> CallToolResult {
        let _turn = self.turn.lock().await;
        self.answer(move |agent| {
            Ok(match agent.perform(action?, &|| context.ct.is_cancelled())? {
                Outcome::Done => vec![ContentBlock::text("Done.")],
                Outcome::Position([x, y]) => vec![ContentBlock::text(format!("X={x},Y={y}"))],
                Outcome::Windows(windows) => vec![json(&windows)],
                Outcome::Picture(picture) => vec![
                    ContentBlock::image(STANDARD.encode(picture.png()), "image/png"),
                    ContentBlock::text(format!("{} pixels", picture.size)),
                ],
            })
        })
        .await
    }

    /// A failure is a result, not a protocol error, so that the model gets to read it.
    async fn answer(
        &self,
        work: impl FnOnce(&Agent) -> screen::Result<Vec<ContentBlock>> + Send + 'static,
    ) -> CallToolResult {
        let agent = self.agent.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&agent)).await;
        let mut result = match outcome {
            Ok(Ok(content)) => CallToolResult::success(content),
            Ok(Err(Error::HumanHolds)) => {
                return CallToolResult::error(vec![ContentBlock::text(HUMAN_HAS_CONTROL)]);
            }
            Ok(Err(error)) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
            Err(panic) => CallToolResult::error(vec![ContentBlock::text(format!("internal error: {panic}"))]),
        };
        if self.agent.missed_a_takeover(&mut *self.seen.lock().await) {
            result.content.insert(0, ContentBlock::text(LOOK_AGAIN));
        }
        result
    }
}
