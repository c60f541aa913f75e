//! A chat as its viewers see it, and the updates that keep their copy the same as ours.

use serde::Serialize;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Chat {
    /// That of the last update which is in this copy.
    pub(crate) seq: u64,
    pub(crate) blocks: Vec<Block>,
    pub(crate) state: State,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct State {
    pub(crate) connection: Connection,
    /// Why it is reconnecting.
    pub(crate) trouble: Option<String>,
    pub(crate) running: bool,
    pub(crate) model: Option<String>,
    /// Messages that were sent, and whose turn has not begun.
    pub(crate) queued: Vec<String>,
    pub(crate) prompts: Vec<Prompt>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Connection {
    #[default]
    Open,
    Reconnecting,
    /// Another client has taken the stream, which Hermes 0.19.0 gives to one at a time.
    Displaced,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Block {
    User { text: String },
    Text { text: String },
    Tool(Tool),
    Notice { level: Level, text: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Interrupted,
    Error,
    Info,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Tool {
    pub(crate) name: String,
    /// One line on what it does.
    pub(crate) context: String,
    pub(crate) arguments: Option<String>,
    pub(crate) result: Option<String>,
    pub(crate) status: ToolStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolStatus {
    Running,
    Done,
    Failed,
}

/// Something that the bot waits for a person to answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Prompt {
    /// Ours, and never used for another.
    pub(crate) id: String,
    #[serde(flatten)]
    pub(crate) request: Request,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Request {
    Approval {
        command: String,
        description: String,
        choices: Vec<String>,
        /// An answer might reach another command than this one, so it can only be denied.
        doubtful: bool,
    },
    Questions {
        questions: Vec<Question>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Question {
    pub(crate) text: String,
    pub(crate) choices: Vec<String>,
    pub(crate) multi_select: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Answer {
    Choice(String),
    /// For each question, the choices or free text. An empty list skips it.
    Texts(Vec<Vec<String>>),
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Update {
    pub(crate) seq: u64,
    #[serde(flatten)]
    pub(crate) change: Change,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(crate) enum Change {
    Reset {
        blocks: Vec<Block>,
    },
    /// Replaces a block, or adds one if `index` is the length.
    Block {
        index: usize,
        block: Block,
    },
    /// Adds to the text of a block.
    Text {
        index: usize,
        text: String,
    },
    State {
        state: State,
    },
    /// The bot has just used its computer or browser, for the first time in this turn.
    UsesComputer,
}

impl Change {
    /// Makes the change, as far as it concerns blocks.
    pub(crate) fn apply(&self, all: &mut Vec<Block>) {
        match self {
            Self::Reset { blocks } => all.clone_from(blocks),
            Self::Block { index, block } => match all.get_mut(*index) {
                Some(old) => old.clone_from(block),
                None => all.push(block.clone()),
            },
            Self::Text { index, text: more } => {
                if let Some(Block::Text { text }) = all.get_mut(*index) {
                    text.push_str(more);
                }
            }
            Self::State { .. } | Self::UsesComputer => {}
        }
    }
}
