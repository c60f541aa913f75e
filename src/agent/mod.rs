//! The agent's tools. Each is defined once, in [`tools`], and every door serves that definition.

mod address;
mod computer;
mod tools;

use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

pub(crate) use self::address::complete_url;
pub(crate) use self::tools::{TOOLS, Tool};
use crate::lease::Epoch;
use crate::os;
use crate::protocol::{Actor, Picture, Refusal, Reply, Request};
use crate::screen::{self, Error, Screen};

pub(crate) const INSTRUCTIONS: &str = "You have your own Linux desktop with a browser. A person can watch it and take it \
    over. While they have control, the tools fail with human_has_control. When you meet a login or a payment, call \
    ask_for_help.";

const HUMAN_HAS_CONTROL: &str = "human_has_control: a person is using this screen, so you can neither act on it nor \
    see it. Do not retry in a loop. End your turn or do other work, and check `screen_status` later.";

const LOOK_AGAIN: &str = "A person has used this screen and handed it back. It may have changed: take a new screenshot \
    before you rely on anything that you saw earlier.";

pub(crate) enum Content {
    Text(String),
    Picture(Picture),
}

/// A tool's result. A failure is a result too, so that the model gets to read it.
pub(crate) struct Output {
    pub(crate) content: Vec<Content>,
    pub(crate) is_error: bool,
}

/// One client of the tools.
pub(crate) struct Agent {
    screen: Screen,
    actor: Actor,
    /// The lease under which this client got its last result.
    seen: Mutex<Option<Epoch>>,
    /// Fair, so that actions which a model sends together happen in the order sent.
    turn: tokio::sync::Mutex<()>,
}

/// What a tool has to work with during one call.
struct Context<'a> {
    agent: &'a Agent,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl Context<'_> {
    fn call(&self, request: Request) -> screen::Result<Reply> {
        self.agent.screen.call_unless(&self.agent.actor, request, self.is_cancelled)
    }
}

impl Agent {
    pub(crate) fn new(screen: Screen, auto_start: bool) -> Arc<Self> {
        let (seen, turn) = Default::default();
        Arc::new(Self { screen, actor: Actor::Agent { auto_start }, seen, turn })
    }

    pub(crate) async fn call(
        self: &Arc<Self>,
        tool: &'static Tool,
        arguments: Map<String, Value>,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Output {
        let _turn = if tool.takes_turn { Some(self.turn.lock().await) } else { None };
        let agent = Arc::clone(self);
        let call = tokio::task::spawn_blocking(move || {
            let outcome =
                (tool.run)(&Context { agent: &agent, is_cancelled: &is_cancelled }, arguments.into());
            agent.output(outcome)
        });
        call.await.unwrap_or_else(|panic| Output::failure(format!("internal error: {panic}")))
    }

    fn output(&self, outcome: screen::Result<Vec<Content>>) -> Output {
        let mut output = match outcome {
            Ok(content) => Output { content, is_error: false },
            Err(Error::Refused(Refusal::HumanHolds)) => return Output::failure(HUMAN_HAS_CONTROL.to_owned()),
            Err(error) => Output::failure(error.to_string()),
        };
        if self.screen.agent_missed_a_takeover(&mut os::lock(&self.seen)) {
            output.content.insert(0, Content::Text(LOOK_AGAIN.to_owned()));
        }
        output
    }
}

impl Output {
    fn failure(text: String) -> Self {
        Self { content: vec![Content::Text(text)], is_error: true }
    }
}
