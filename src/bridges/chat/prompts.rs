//! The approvals and questions that a bot is waiting on, in all three of Hermes's forms. It does no I/O.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::events::{Event, ReverseRequest, Snapshot, lenient};
use super::model::{Answer, Prompt, Question, Request};
use super::{Error, Result};
use crate::os;

const DENY: &str = "deny";

/// How many settled prompts are remembered, so that a late snapshot cannot bring them back.
const MAX_SETTLED: usize = 256;
const MAX_OPEN: usize = 64;

/// How an answer finds its prompt in the gateway.
#[derive(Debug, Clone, PartialEq)]
enum Route {
    /// It has no name: an answer settles whichever approval is oldest.
    Oldest,
    Named(String),
    Fenced {
        prompt_id: String,
        generation: Option<u64>,
    },
    Reverse(Value),
}

#[derive(Debug)]
struct Card {
    prompt: Prompt,
    route: Route,
    /// The gateway's names for the questions.
    question_ids: Vec<String>,
    /// Where nothing tells of a withdrawal: the tool calls of which one is waiting on this.
    tools: Vec<String>,
    came_in_a_turn: bool,
}

/// What to send for an answer.
#[derive(Debug, PartialEq)]
pub(super) enum Response {
    /// Its `session_id` has to be added.
    Call {
        method: &'static str,
        params: Value,
    },
    Result {
        id: Value,
        result: Value,
    },
}

#[derive(Debug, Default)]
pub(super) struct Prompts {
    open: Vec<Card>,
    settled: VecDeque<Route>,
}

/// The fields of every form.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    prompt_id: Option<String>,
    request_id: Option<String>,
    execution_generation: Option<u64>,
    #[serde(deserialize_with = "lenient")]
    command: String,
    #[serde(deserialize_with = "lenient")]
    description: String,
    #[serde(deserialize_with = "lenient")]
    choices: Vec<String>,
    #[serde(deserialize_with = "lenient")]
    qid: String,
    question: Option<String>,
    #[serde(deserialize_with = "lenient")]
    multi_select: bool,
    #[serde(deserialize_with = "lenient")]
    questions: Vec<Asked>,
}

impl Prompts {
    pub(super) fn shown(&self) -> Vec<Prompt> {
        self.open.iter().map(|card| card.prompt.clone()).collect()
    }

    /// `turn` has the tool calls that are under way after the event, if a turn is.
    pub(super) fn handle_event(&mut self, event: &Event, turn: Option<Vec<String>>) {
        let asked = || Asked::deserialize(&event.payload).unwrap_or_default();
        match event.kind.as_str() {
            kind @ ("approval.request" | "clarify.request") => {
                let (asked, is_approval) = (asked(), kind == "approval.request");
                let generation = asked.execution_generation.or(event.execution_generation);
                let route = match (&asked.prompt_id, &asked.request_id) {
                    (Some(id), _) => Route::Fenced { prompt_id: id.clone(), generation },
                    (None, Some(id)) if !is_approval => Route::Named(id.clone()),
                    _ => Route::Oldest,
                };
                self.add(asked, is_approval, route, turn);
            }
            "approval.settled" | "clarify.settled" => {
                let prompt_id = asked().prompt_id.unwrap_or_default();
                self.settle(Route::Fenced { prompt_id, generation: None });
            }
            "request.cancel" => self.settle(Route::Reverse(event.payload["id"].clone())),
            _ => self.follow_turn(turn.as_deref()),
        }
    }

    pub(super) fn handle_request(&mut self, request: &ReverseRequest) {
        let asked = Asked::deserialize(&request.params).unwrap_or_default();
        self.add(asked, request.method == "approval", Route::Reverse(request.id.clone()), None);
    }

    /// Takes in a snapshot after a time in which events may have been missed.
    pub(super) fn restore(&mut self, snapshot: &Snapshot) {
        let mut before = std::mem::take(&mut self.open);
        for payload in &snapshot.prompts {
            let kind = if payload.get("question").is_some() { "clarify.request" } else { "approval.request" };
            self.handle_event(
                &Event { kind: kind.to_owned(), payload: payload.clone(), ..Event::default() },
                None,
            );
        }
        let requests = snapshot.open_requests.iter().filter(|request| is_supported(request));
        requests.for_each(|request| self.handle_request(request));
        // A viewer may be halfway through answering one.
        for card in &mut self.open {
            if let Some(old) =
                before.iter().find(|old| old.route == card.route && old.prompt.request == card.prompt.request)
            {
                card.prompt.id.clone_from(&old.prompt.id);
            }
        }
        // No snapshot lists these, though they can still be answered. They last as long as the turn.
        before.retain(|card| card.is_unlisted() && snapshot.running);
        self.open.extend(before.into_iter().map(|card| Card {
            tools: Vec::new(),
            came_in_a_turn: true,
            ..card
        }));
        self.cast_doubt();
    }

    /// From now on, an approval with no name may no longer be the one that Hermes is waiting on.
    pub(super) fn cast_doubt(&mut self) {
        for card in self.open.iter_mut().filter(|card| card.route == Route::Oldest) {
            if let Request::Approval { choices, doubtful, .. } = &mut card.prompt.request {
                (*choices, *doubtful) = (vec![DENY.to_owned()], true);
            }
        }
    }

    /// Says whether an answer to this prompt is safe only if we have missed no event.
    pub(super) fn is_nameless(&self, id: &str) -> bool {
        self.open.iter().any(|card| card.prompt.id == id && card.route == Route::Oldest)
    }

    /// Changes nothing: the prompt stays until [`Self::handle_answered`].
    pub(super) fn respond(&self, id: &str, answer: &Answer) -> Result<Response> {
        let card = self.open.iter().find(|card| card.prompt.id == id).ok_or(Error::Stale)?;
        let (method, key, value) = match (&card.prompt.request, answer) {
            // Hermes 0.19.0 runs the command on any choice that it does not know, even "no".
            (Request::Approval { choices, .. }, Answer::Choice(choice)) if choices.contains(choice) => {
                ("approval.respond", "choice", json!(choice))
            }
            (Request::Approval { choices, .. }, _) => {
                return Err(Error::Invalid(format!("the choice must be one of: {}", choices.join(", "))));
            }
            (Request::Questions { questions }, Answer::Texts(answers))
                if answers.len() == questions.len() =>
            {
                let texts = questions.iter().zip(answers).map(|(question, texts)| encode(question, texts));
                let mut texts = texts.collect::<Result<Vec<_>>>()?;
                if matches!(card.route, Route::Reverse(_)) && !card.question_ids.is_empty() {
                    let answers = card.question_ids.iter().cloned().zip(texts.into_iter().map(Value::from));
                    ("clarify.respond", "answers", answers.collect::<Map<_, _>>().into())
                } else {
                    ("clarify.respond", "answer", texts.pop().flatten().unwrap_or_default().into())
                }
            }
            (Request::Questions { questions }, _) => {
                return Err(Error::Invalid(format!(
                    "`answers` must have a list for each of {} questions",
                    questions.len()
                )));
            }
        };
        let params = match &card.route {
            Route::Reverse(id) => {
                return Ok(Response::Result { id: id.clone(), result: json!({key: value}) });
            }
            Route::Oldest => json!({key: value}),
            Route::Named(id) => json!({key: value, "request_id": id}),
            Route::Fenced { prompt_id, generation } => {
                json!({key: value, "prompt_id": prompt_id, "execution_generation": generation})
            }
        };
        Ok(Response::Call { method, params })
    }

    pub(super) fn handle_answered(&mut self, id: &str) {
        if let Some(place) = self.open.iter().position(|card| card.prompt.id == id) {
            let route = self.open.remove(place).route;
            self.settle(route);
        }
    }

    fn add(&mut self, asked: Asked, is_approval: bool, route: Route, turn: Option<Vec<String>>) {
        let is_known =
            self.open.iter().map(|card| &card.route).chain(&self.settled).any(|known| known.names(&route));
        if is_known || self.open.len() >= MAX_OPEN {
            return;
        }
        let question_ids = asked.questions.iter().map(|question| question.qid.clone()).collect();
        let request = if is_approval {
            let Asked { command, description, mut choices, .. } = asked;
            if choices.is_empty() {
                choices = vec!["once".to_owned(), DENY.to_owned()];
            }
            Request::Approval { command, description, choices, doubtful: false }
        } else {
            let all = if asked.questions.is_empty() { vec![asked] } else { asked.questions };
            let question = |Asked { question, choices, multi_select, .. }| Question {
                text: question.unwrap_or_default(),
                choices,
                multi_select,
            };
            Request::Questions { questions: all.into_iter().map(question).collect() }
        };
        let (came_in_a_turn, tools) = (turn.is_some(), turn.unwrap_or_default());
        // With two of them, or with no call to watch, a silent timeout would shift the answer to another.
        let is_doubtful =
            route == Route::Oldest && (tools.is_empty() || self.open.iter().any(|card| card.route == route));
        let prompt = Prompt { id: os::random_text::<9>(), request };
        self.open.push(Card { prompt, route, question_ids, tools, came_in_a_turn });
        if is_doubtful {
            self.cast_doubt();
        }
    }

    fn settle(&mut self, route: Route) {
        self.open.retain(|card| !card.route.names(&route));
        self.settled.push_front(route);
        self.settled.truncate(MAX_SETTLED);
    }

    /// Hermes 0.19.0 withdraws a prompt in silence, so it goes with the call or the turn that raised it.
    fn follow_turn(&mut self, running: Option<&[String]>) {
        let stands = |card: &Card| match running {
            None => !card.came_in_a_turn,
            Some(running) => card.tools.is_empty() || card.tools.iter().any(|tool| running.contains(tool)),
        };
        self.open.retain(|card| !card.is_unlisted() || stands(card));
    }
}

impl Card {
    fn is_unlisted(&self) -> bool {
        matches!(self.route, Route::Oldest | Route::Named(_))
    }
}

impl Route {
    fn names(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Oldest, _) => false,
            (Self::Fenced { prompt_id: one, .. }, Self::Fenced { prompt_id: other, .. }) => one == other,
            _ => self == other,
        }
    }
}

pub(super) fn is_supported(request: &ReverseRequest) -> bool {
    matches!(request.method.as_str(), "approval" | "clarify")
}

/// `None` skips the question. Several choices go as a JSON array inside the string.
fn encode(question: &Question, texts: &[String]) -> Result<Option<String>> {
    match texts {
        [] => Ok(None),
        _ if question.multi_select => Ok(Some(json!(texts).to_string())),
        [text] => Ok(Some(text.clone())),
        _ => Err(Error::Invalid(format!("{:?} takes one answer", question.text))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(kind: &str, payload: Value) -> Event {
        Event { kind: kind.to_owned(), payload, ..Event::default() }
    }

    fn nameless(prompts: &mut Prompts, tools: &[&str]) -> String {
        let request = event("approval.request", json!({"command": "rm", "choices": ["once", "deny"]}));
        prompts.handle_event(&request, Some(tools.iter().map(|tool| (*tool).to_owned()).collect()));
        prompts.shown().pop().unwrap().id
    }

    fn takes(prompts: &Prompts, id: &str) -> Vec<&'static str> {
        let is_taken = |choice: &&str| prompts.respond(id, &Answer::Choice((*choice).to_owned())).is_ok();
        ["once", "deny", "no", ""].into_iter().filter(is_taken).collect()
    }

    #[test]
    fn a_nameless_approval_can_be_given_only_while_it_is_surely_the_oldest() {
        let mut prompts = Prompts::default();
        let first = nameless(&mut prompts, &["a", "b"]);
        prompts.handle_event(&event("tool.complete", Value::Null), Some(vec!["b".to_owned()]));
        assert_eq!(takes(&prompts, &first), ["once", "deny"]);

        let second = nameless(&mut prompts, &["b"]);
        assert_eq!([takes(&prompts, &first), takes(&prompts, &second)], [["deny"]; 2]);
        prompts.handle_event(&event("tool.complete", Value::Null), Some(Vec::new()));
        let third = nameless(&mut prompts, &["c"]);
        assert_eq!([takes(&prompts, &second).len(), takes(&prompts, &third).len()], [0, 2]);

        prompts.restore(&Snapshot { running: true, ..Snapshot::default() });
        assert_eq!(takes(&prompts, &third), ["deny"]);
        prompts.handle_event(&event("message.complete", Value::Null), None);
        assert_eq!(prompts.shown(), []);
    }

    #[test]
    fn a_late_snapshot_revives_nothing_and_renames_nothing() {
        let asked = |id| json!({"prompt_id": id, "execution_generation": 3, "command": id});
        let request = json!({"id": "srq-1", "method": "clarify", "params": {"questions": [{"qid": "q"}]}});
        let snapshot = json!({"prompts": [asked("kept"), asked("settled"), asked("answered")], "open_requests": [request]});
        let (mut prompts, snapshot) = (Prompts::default(), Snapshot::deserialize(snapshot).unwrap());
        prompts.restore(&snapshot);
        let before = prompts.shown();
        assert_eq!(before.len(), 4);
        prompts.handle_event(&event("approval.settled", asked("settled")), None);
        prompts.handle_event(&event("request.cancel", json!({"id": "srq-1"})), None);
        prompts.handle_answered(&before[2].id);
        prompts.restore(&snapshot);
        assert_eq!(prompts.shown(), before[..1]);
    }
}
