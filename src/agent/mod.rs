//! The agent's tools. Each is defined once, in [`tools`], and every door serves that definition.

mod address;
mod chords;
mod computer;
mod files;
mod help;
mod page;
mod picture_size;
mod results;
pub(crate) mod schema;
mod tools;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

pub(crate) use self::address::complete_url;
pub(crate) use self::help::wake_up_message;
pub(crate) use self::picture_size::PictureSize;
pub(crate) use self::tools::{TOOLS, Tool};
use crate::guest::Connection;
use crate::hermes::Geometry;
use crate::lease::Epoch;
use crate::os;
use crate::protocol::{Actor, Format, Limits, Refusal, Reply, Request};
use crate::screen::{self, Error, Screen};
use crate::state::Help;

/// MCP clients give up after 60 s. An action ends at the first of these, and says how far it got. A call that is stuck
/// elsewhere is given up at the second.
const ACTION_TIME: Duration = Duration::from_secs(54);
const CALL_TIME: Duration = Duration::from_secs(57);

/// Of those that one result tells of.
const MAX_LOSSES: usize = 5;

const OUT_OF_TIME: &str = "the call's time was up while the screen was starting, busy with another client, or not \
    answering. It has been cancelled; call `screen_status`, and look before you try again";

/// Hermes turns a picture into a file, and gives its model only the path.
const HOW_TO_LOOK: &str =
    "To see this picture, call vision_analyze with the path after MEDIA: as its image_url.";

pub(crate) const INSTRUCTIONS: &str = "You have your own Linux desktop with a browser. A person can watch it and take it \
    over. While they have control, the tools fail with human_has_control. Use read_page and page for web pages, and computer for all else. When you meet a login or a payment, call \
    ask_for_help.";

const HUMAN_HAS_CONTROL: &str = "human_has_control: a person is using this screen, so you can neither act on it nor \
    see it. Do not retry in a loop. Call `wait_for_person`, do other work, or end your turn.";

const LOOK_AGAIN: &str = "A person has used this screen and handed it back. It may have changed: take a new screenshot \
    before you rely on anything that you saw earlier.";

pub(crate) enum Content {
    Text(String),
    Picture(Format, Vec<u8>),
}

/// A tool's result. A failure is a result too, so that the model gets to read it.
pub(crate) struct Output {
    pub(crate) content: Vec<Content>,
    pub(crate) is_error: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Options {
    /// Start the screen whenever a tool needs it.
    pub(crate) auto_start: bool,
    /// The size that pictures have to fit. With none, they have the screen's own.
    pub(crate) picture: Option<Geometry>,
    pub(crate) is_hermes: bool,
    /// Set for an agent that comes through the server, and so cannot open the paths of its files.
    pub(crate) files_url: Option<String>,
}

impl Options {
    /// Says whether the server can give the agent a message when a person has answered.
    fn can_be_woken(&self) -> bool {
        self.is_hermes && self.files_url.is_none()
    }
}

/// One client of the tools.
pub(crate) struct Agent {
    screen: Screen,
    options: Options,
    /// The call that has left the button down. The guest lets go when it is closed.
    press: Mutex<Option<Connection>>,
    /// The lease under which this client got its last result.
    seen: Mutex<Option<Epoch>>,
    /// Fair, so that actions which a model sends together happen in the order sent.
    turn: tokio::sync::Mutex<()>,
}

/// What a tool has to work with during one call.
struct Context<'a> {
    agent: &'a Agent,
    is_cancelled: &'a dyn Fn() -> bool,
    begun: Instant,
}

impl Context<'_> {
    fn call(&self, request: Request) -> screen::Result<Reply> {
        let Options { auto_start, picture, .. } = self.agent.options;
        let limits = Limits { picture, time: Some(ACTION_TIME.saturating_sub(self.begun.elapsed())) };
        let is_press = matches!(request, Request::SetButton { is_down: true, .. });
        let answer = self.agent.screen.call_unless(
            &Actor::Agent { auto_start },
            request,
            limits,
            self.is_cancelled,
        )?;
        if is_press {
            *os::lock(&self.agent.press) = answer.connection;
        }
        Ok(answer.reply)
    }
}

impl Agent {
    pub(crate) fn new(screen: Screen, options: Options) -> Arc<Self> {
        let (press, seen, turn) = Default::default();
        Arc::new(Self { screen, options, press, seen, turn })
    }

    pub(crate) async fn call(
        self: &Arc<Self>,
        tool: &'static Tool,
        arguments: Map<String, Value>,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Output {
        let (agent, begun) = (Arc::clone(self), Instant::now());
        let run = move || {
            let is_cancelled = || is_cancelled() || begun.elapsed() >= CALL_TIME;
            let outcome =
                (tool.run)(&Context { agent: &agent, is_cancelled: &is_cancelled, begun }, arguments);
            agent.output(tool, outcome)
        };
        let call = async {
            let _turn = if tool.takes_turn { Some(self.turn.lock().await) } else { None };
            tokio::spawn(os::blocking(run))
                .await
                .unwrap_or_else(|panic| Output::failure(format!("internal error: {panic}")))
        };
        let output = tokio::time::timeout_at((begun + CALL_TIME).into(), call)
            .await
            .unwrap_or_else(|_| Output::failure(OUT_OF_TIME.to_owned()));
        if self.options.is_hermes { output.for_hermes() } else { output }
    }

    fn output(&self, tool: &Tool, outcome: screen::Result<Vec<Content>>) -> Output {
        let mut output = match outcome {
            Ok(content) => Output { content, is_error: false },
            Err(Error::Refused(Refusal::HumanHolds)) => return Output::failure(HUMAN_HAS_CONTROL.to_owned()),
            // Better arguments would not help.
            Err(Error::Impossible(_) | Error::OverLimit(_))
                if tool.takes_turn && !self.screen.lease.read().agent_may_act() =>
            {
                return Output::failure(HUMAN_HAS_CONTROL.to_owned());
            }
            Err(error) => Output::failure(error.to_string()),
        };
        let has_missed_a_takeover = self.screen.agent_missed_a_takeover(&mut os::lock(&self.seen));
        let ending = self.news_of_help(has_missed_a_takeover).filter(|_| tool.name != "wait_for_person");
        let losses = self.screen.take_losses();
        let losses =
            losses.iter().rev().take(MAX_LOSSES).rev().map(|loss| format!("On your screen, {loss}."));
        let news: Vec<_> =
            losses.chain(ending).chain(has_missed_a_takeover.then(|| LOOK_AGAIN.to_owned())).collect();
        if !news.is_empty() {
            output.content.insert(0, Content::Text(news.join("\n")));
        }
        for content in &mut output.content {
            if let Content::Text(text) = content {
                text.retain(os::is_printable);
            }
        }
        output
    }

    /// How the latest request for help has ended, if this client has yet to hear of that.
    fn news_of_help(&self, has_missed_a_takeover: bool) -> Option<String> {
        let Help { ending, delivery, .. } = self.screen.help()?;
        let is_of_that_takeover = ending?.epoch == self.screen.lease.read().epoch && has_missed_a_takeover;
        let is_owed = !delivery.is_told && delivery.is_for_hermes == self.options.can_be_woken();
        let told = (is_owed || is_of_that_takeover)
            .then(|| self.screen.tell_ending(self.options.can_be_woken()).ok());
        told??.as_ref().map(help::describe)
    }
}

impl Output {
    /// Says whether the call has failed because a person has control.
    pub(crate) fn is_locked_out(&self) -> bool {
        self.is_error && matches!(&self.content[..], [Content::Text(text)] if text == HUMAN_HAS_CONTROL)
    }

    fn failure(text: String) -> Self {
        Self { content: vec![Content::Text(text)], is_error: true }
    }

    /// After three errors in a row, Hermes takes a server for broken and turns it off for a minute. So a failure goes to it as
    /// a result that says so.
    fn for_hermes(mut self) -> Self {
        if let Some(Content::Text(text)) = self.content.last_mut().filter(|_| self.is_error) {
            text.insert_str(0, "Error: ");
        }
        if self.content.iter().any(|content| matches!(content, Content::Picture(..))) {
            self.content.push(Content::Text(HOW_TO_LOOK.to_owned()));
        }
        Self { is_error: false, ..self }
    }
}
