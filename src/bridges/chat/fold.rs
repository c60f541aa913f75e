//! Folds a session's events into ordered blocks. It does no I/O.

use std::collections::HashMap;

use serde_json::Value;

use super::events::{Delta, Row, Snapshot, ToolEvent, TurnEvent};
use super::model::{Block, Change, Level, Tool, ToolStatus};

/// A chat keeps its latest blocks, from this many up to twice as many.
const KEPT_BLOCKS: usize = 1000;

/// In characters, of a tool's arguments and of its result.
const MAX_DETAIL: usize = 4000;

#[derive(Debug, Default)]
pub(super) struct Transcript {
    blocks: Vec<Block>,
    turn: Option<Turn>,
    /// Messages of ours whose turn has not begun.
    pub(super) queued: Vec<String>,
    pub(super) model: Option<String>,
    /// A turn has ended of which we missed a part, so Hermes's history is better than ours.
    pub(super) has_gaps: bool,
    changes: Vec<Change>,
}

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "the facts are independent of each other")]
struct Turn {
    /// The text block that deltas go to.
    open: Option<usize>,
    /// The text block that the completion's text stands for, if it has been begun.
    last: Option<usize>,
    /// How much of each segment has come, in UTF-16 code units. A segment can span several blocks.
    received: HashMap<u64, usize>,
    /// The block of each tool call.
    tools: HashMap<String, usize>,
    has_content: bool,
    has_gaps: bool,
    /// We joined it midway, and the model has not spoken since, so a call that we never saw may be waiting.
    is_blind: bool,
    has_used_computer: bool,
}

impl Transcript {
    pub(super) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(super) fn is_running(&self) -> bool {
        self.turn.is_some()
    }

    /// The ids of the tool calls that are under way. There are none to tell unless we know them all.
    pub(super) fn running_tools(&self) -> Vec<String> {
        let is_running =
            |index| matches!(&self.blocks[index], Block::Tool(tool) if tool.status == ToolStatus::Running);
        let tools = self.turn.iter().filter(|turn| !turn.is_blind).flat_map(|turn| &turn.tools);
        tools.filter(|(_, index)| is_running(**index)).map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn poll_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    /// Replaces all that we know with what the gateway knows.
    pub(super) fn restore(&mut self, snapshot: &Snapshot) {
        let has_used_computer = self.turn.take().is_some_and(|turn| turn.has_used_computer);
        self.change(Change::Reset { blocks: history(&snapshot.messages) });
        self.model = snapshot.info.model.clone().or(self.model.take());
        self.queued = snapshot.queued.iter().map(|queued| queued.user.clone()).collect();
        self.has_gaps = false;
        if !snapshot.running {
            return;
        }
        let mut turn =
            Turn { has_content: true, has_gaps: true, is_blind: true, has_used_computer, ..Turn::default() };
        if let Some(inflight) = &snapshot.inflight {
            let asked = Block::User { text: inflight.user.clone() };
            if !inflight.user.is_empty() && self.blocks.last() != Some(&asked) {
                self.push(asked);
            }
            self.write(&mut turn, &inflight.assistant);
        }
        self.turn = Some(turn);
    }

    /// Shows a queued message as part of the turn that is under way, into which the gateway has put it.
    pub(super) fn steer(&mut self) {
        for text in std::mem::take(&mut self.queued) {
            self.push(Block::User { text });
        }
        self.in_turn(|_, turn| (turn.open, turn.last) = (None, None));
    }

    /// Tells of those of our messages that have neither had a turn nor wait for one any more.
    pub(super) fn report_dropped(&mut self, sent: Vec<String>) {
        let last = self
            .blocks
            .iter()
            .rev()
            .find_map(|block| if let Block::User { text } = block { Some(text) } else { None });
        let known = last.into_iter().chain(&self.queued).cloned().collect::<Vec<_>>().concat();
        for text in sent.into_iter().filter(|text| !known.contains(text.trim())) {
            self.push(Block::User { text });
            self.notify(Level::Error, "Hermes dropped this message before the bot had read it");
        }
    }

    pub(super) fn notify(&mut self, level: Level, text: &str) {
        self.push(Block::Notice { level, text: text.to_owned() });
    }

    /// `is_live` is false for an event that is replayed.
    pub(super) fn handle(&mut self, event: TurnEvent, is_live: bool) {
        match event {
            TurnEvent::Start(start) => self.begin(start.unwrap_or_default().input),
            TurnEvent::Delta(delta) => self.in_turn(|this, turn| this.stream(turn, delta)),
            TurnEvent::Interim { text, already_streamed } => self.in_turn(|this, turn| {
                turn.open = None;
                if !already_streamed {
                    this.write(turn, &text);
                }
                (turn.open, turn.last) = (None, None);
            }),
            TurnEvent::ToolStart(event) => self.in_turn(|this, turn| this.tool(turn, event, false, is_live)),
            TurnEvent::ToolComplete(event) => {
                self.in_turn(|this, turn| this.tool(turn, event, true, is_live));
            }
            TurnEvent::Complete { text, status, outcome } => {
                self.complete(text.trim(), outcome.or(status).as_deref());
            }
            TurnEvent::Failure { message } => {
                if self.turn.is_none() {
                    self.begin(String::new());
                }
                self.complete(&message, Some("error"));
            }
            TurnEvent::Info { running, model } => {
                self.model = model.or(self.model.take());
                // This event stands in for a lost completion, but also comes before a turn has got going.
                if let Some(turn) = self.turn.take_if(|turn| running == Some(false) && turn.has_content) {
                    self.end(&Turn { has_gaps: true, ..turn });
                }
            }
        }
    }

    fn begin(&mut self, input: String) {
        if let Some(turn) = self.turn.take() {
            self.end(&turn);
        }
        if self.blocks.len() > 2 * KEPT_BLOCKS {
            self.change(Change::Reset { blocks: self.blocks[self.blocks.len() - KEPT_BLOCKS..].to_vec() });
        }
        // A gateway that does not say which message this is runs all the waiting ones as one.
        let texts = if input.is_empty() {
            std::mem::take(&mut self.queued)
        } else {
            self.queued
                .iter()
                .position(|text| text.trim() == input.trim())
                .map(|place| self.queued.remove(place));
            vec![input]
        };
        for text in texts {
            self.push(Block::User { text });
        }
        self.turn = Some(Turn::default());
    }

    fn in_turn(&mut self, step: impl FnOnce(&mut Self, &mut Turn)) {
        let mut turn = self.turn.take().unwrap_or(Turn { has_gaps: true, ..Turn::default() });
        turn.has_content = true;
        step(self, &mut turn);
        self.turn = Some(turn);
    }

    fn stream(&mut self, turn: &mut Turn, Delta { text, segment, offset }: Delta) {
        turn.is_blind = false;
        let Some(text) = text else {
            turn.open = None;
            return;
        };
        let Some(offset) = offset else { return self.write(turn, &text) };
        let received = turn.received.entry(segment).or_default();
        let (known, mut units) = (*received, offset);
        let is_new = |character: char| {
            units = units.saturating_add(character.len_utf16());
            units > known
        };
        let new = text.find(is_new).map_or("", |start| &text[start..]);
        *received = known.max(offset.saturating_add(text.encode_utf16().count()));
        turn.has_gaps |= offset > known;
        self.write(turn, new);
    }

    /// Adds to the open text block, or begins one. The blank lines that come after a tool call are left out.
    fn write(&mut self, turn: &mut Turn, text: &str) {
        match turn.open {
            Some(index) if !text.is_empty() => self.change(Change::Text { index, text: text.to_owned() }),
            None if !text.trim().is_empty() => {
                let index = self.push(Block::Text { text: text.trim_start_matches('\n').to_owned() });
                (turn.open, turn.last) = (Some(index), Some(index));
            }
            _ => {}
        }
    }

    fn tool(&mut self, turn: &mut Turn, event: ToolEvent, is_complete: bool, is_live: bool) {
        if is_computer(&event.name) && !std::mem::replace(&mut turn.has_used_computer, true) && is_live {
            self.change(Change::UsesComputer);
        }
        let known = turn.tools.get(&event.tool_id).and_then(|index| match &self.blocks[*index] {
            // Some models give every call the same id.
            Block::Tool(tool) if is_complete || tool.status == ToolStatus::Running => {
                Some((*index, tool.clone()))
            }
            _ => None,
        });
        let (index, mut tool) = known.unwrap_or_else(|| {
            (turn.open, turn.last) = (None, None);
            let context = event.context.or(event.preview).unwrap_or_default();
            (
                self.blocks.len(),
                Tool {
                    name: event.name,
                    context,
                    arguments: None,
                    result: None,
                    status: ToolStatus::Running,
                },
            )
        });
        tool.arguments = detail(&event.args).or(tool.arguments);
        if is_complete {
            tool.status = if has_failed(&event.result) { ToolStatus::Failed } else { ToolStatus::Done };
            tool.result = detail(&event.result).or(event.summary);
        }
        turn.tools.insert(event.tool_id, index);
        self.change(Change::Block { index, block: Block::Tool(tool) });
    }

    /// `text` is the turn's last text block alone, or the cause of its failure.
    fn complete(&mut self, text: &str, outcome: Option<&str>) {
        let mut turn = self.turn.take().unwrap_or(Turn { has_gaps: true, ..Turn::default() });
        let notice = match outcome {
            Some("error" | "failed") => Some((Level::Error, text)),
            Some("interrupted" | "cancelled") => Some((Level::Interrupted, "")),
            _ => None,
        };
        let mut said = self.blocks.iter().rev().take_while(|block| !matches!(block, Block::User { .. }));
        let so_far =
            said.find_map(|block| if let Block::Text { text } = block { Some(text.trim()) } else { None });
        // After a gap, one block may hold all of the turn's text.
        let is_there =
            so_far.is_some_and(|so_far| so_far == text || (turn.has_gaps && so_far.ends_with(text)));
        if !is_there && !text.is_empty() && !matches!(notice, Some((Level::Error, _))) {
            let index = turn.last.unwrap_or(self.blocks.len());
            self.change(Change::Block { index, block: Block::Text { text: text.to_owned() } });
        }
        // The history would not show how the turn ended.
        turn.has_gaps &= notice.is_none();
        self.end(&turn);
        notice.inspect(|(level, text)| self.notify(*level, text));
    }

    fn end(&mut self, turn: &Turn) {
        self.has_gaps = turn.has_gaps;
        for &index in turn.tools.values() {
            if let Block::Tool(tool @ Tool { status: ToolStatus::Running, .. }) = &self.blocks[index] {
                let block = Block::Tool(Tool { status: ToolStatus::Failed, ..tool.clone() });
                self.change(Change::Block { index, block });
            }
        }
    }

    fn push(&mut self, block: Block) -> usize {
        let index = self.blocks.len();
        self.change(Change::Block { index, block });
        index
    }

    /// Blocks change in no other way, so a viewer who makes the same changes has the same blocks.
    fn change(&mut self, change: Change) {
        change.apply(&mut self.blocks);
        self.changes.push(change);
    }
}

/// The latest blocks of a stored conversation.
pub(super) fn history(rows: &[Row]) -> Vec<Block> {
    let block = |row: &Row| {
        let text = if row.text.is_empty() { &row.content } else { &row.text }.clone();
        match row.role.as_str() {
            "user" => Some(Block::User { text }),
            "assistant" if !text.trim().is_empty() => Some(Block::Text { text }),
            "tool" => Some(Block::Tool(Tool {
                name: row.name.clone().or(row.tool_name.clone()).unwrap_or_else(|| "tool".to_owned()),
                context: row.context.clone().unwrap_or_default(),
                arguments: None,
                result: detail(&text.into()),
                status: ToolStatus::Done,
            })),
            _ => None,
        }
    };
    let mut blocks: Vec<_> = rows.iter().rev().filter_map(block).take(KEPT_BLOCKS).collect();
    blocks.reverse();
    blocks
}

/// Hermes's own tools for a desktop or a browser, and ours under the prefix that Hermes gives them.
fn is_computer(tool: &str) -> bool {
    tool == "computer_use"
        || tool.starts_with("browser_")
        || (tool.contains("botscreen_") && !tool.ends_with("screen_status"))
}

/// There is no flag for it.
fn has_failed(result: &Value) -> bool {
    result["error"].as_str().is_some_and(|error| !error.is_empty())
        || result["exit_code"].as_i64().is_some_and(|code| code != 0)
        || result["success"] == false
        || matches!(result["status"].as_str(), Some("error" | "failed" | "blocked"))
}

fn detail(value: &Value) -> Option<String> {
    let text = if let Value::String(text) = value { text.clone() } else { format!("{value:#}") };
    let end = text.char_indices().nth(MAX_DETAIL).map(|(end, _)| end);
    (!value.is_null() && !text.is_empty())
        .then(|| end.map(|end| format!("{}…", &text[..end])).unwrap_or(text))
}

#[cfg(test)]
mod tests;
