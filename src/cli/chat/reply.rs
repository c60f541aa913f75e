//! Printing a reply as it streams: its text to stdout, and all else to stderr.

use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::bail;
use tokio::signal::unix::{SignalKind, signal};

use super::ask::Asker;
use super::describe;
use crate::bridges::chat::{self, Block, Change, Chats, Connection, Level};
use crate::cli::output::printable;
use crate::hermes::Profile;

/// Sends a message and follows its turn to the end. Ctrl+C interrupts the turn.
pub(super) async fn converse(chats: &Chats, profile: &Profile, text: String) -> anyhow::Result<ExitCode> {
    if text.trim().is_empty() {
        bail!("the message is empty");
    }
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let (chat, mut updates) = tokio::select! {
        opened = chats.open(profile) => opened?,
        _ = ctrl_c.recv() => return Ok(ExitCode::FAILURE),
    };
    let mut printer = Printer::new(text.trim(), chat.blocks);
    let mut asker = Asker::default();
    chats.send(profile, text.clone()).await?;
    loop {
        tokio::select! {
            update = updates.recv() => {
                let change = update?.change;
                printer.handle(&change)?;
                let Change::State { state } = change else { continue };
                if state.connection == Connection::Displaced {
                    printer.end_line()?;
                    bail!("another client has taken this chat, and gets the rest of the reply");
                }
                if let Some(trouble) = state.trouble {
                    printer.end_line()?;
                    eprintln!("botscreen: {trouble}; reconnecting");
                }
                if state.connection == Connection::Open && !state.running && !state.queued.contains(&text) && printer.has_begun {
                    return printer.finish();
                }
                if printer.has_begun {
                    asker.follow(state.prompts);
                }
            }
            (prompt, answer) = asker.answer() => match chats.answer(profile, prompt, answer).await {
                Err(error @ (chat::Error::Stale | chat::Error::Invalid(_))) => eprintln!("botscreen: {error}"),
                outcome => outcome?,
            },
            _ = ctrl_c.recv() => {
                if !chats.interrupt(profile).await? {
                    return Ok(ExitCode::FAILURE);
                }
            }
        }
    }
}

struct Printer<'a> {
    message: &'a str,
    blocks: Vec<Block>,
    /// Our message's turn is, or has been, under way.
    has_begun: bool,
    /// Where the reply's blocks begin.
    first: usize,
    /// The characters that are out, but for white space. That count holds when the blocks are cut up anew.
    printed: usize,
    is_in_a_line: bool,
}

impl<'a> Printer<'a> {
    fn new(message: &'a str, blocks: Vec<Block>) -> Self {
        Self { message, first: blocks.len(), blocks, has_begun: false, printed: 0, is_in_a_line: false }
    }

    fn handle(&mut self, change: &Change) -> io::Result<()> {
        let (known, message) = (self.blocks.len(), self.message);
        let is_ours = |block: &Block| matches!(block, Block::User { text } if text.contains(message));
        change.apply(&mut self.blocks);
        match change {
            Change::Block { index, block } if !self.has_begun && is_ours(block) => {
                (self.has_begun, self.first) = (true, index + 1);
            }
            // After a reconnect. If the gateway has lost the turn, our message is not among the new blocks.
            Change::Reset { blocks } => {
                let ours = blocks.iter().rposition(|block| matches!(block, Block::User { .. }));
                let ours =
                    ours.filter(|index| is_ours(&blocks[*index]) && (self.has_begun || *index >= self.first));
                self.has_begun |= ours.is_some();
                self.first = ours.map_or(blocks.len(), |index| index + 1);
                self.catch_up()?;
            }
            _ if !self.has_begun => {}
            Change::Text { index, text } if *index >= self.first => self.print(text)?,
            Change::Block { block: Block::Text { .. }, .. } => self.catch_up()?,
            Change::Block { index, block } if *index == known => {
                self.end_line()?;
                eprintln!("{}", describe(block));
            }
            _ => {}
        }
        Ok(())
    }

    fn catch_up(&mut self) -> io::Result<()> {
        let texts = self.blocks[self.first..].iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        let whole = texts.collect::<Vec<_>>().join("\n");
        let mut solid = whole.char_indices().filter(|(_, character)| !character.is_whitespace());
        match self
            .printed
            .checked_sub(1)
            .map_or(Some(0), |last| solid.nth(last).map(|(start, last)| start + last.len_utf8()))
        {
            Some(end) if self.is_in_a_line => self.print(&whole[end..]),
            Some(end) => self.print(whole[end..].trim_start()),
            None => Ok(()),
        }
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        self.printed += text.chars().filter(|character| !character.is_whitespace()).count();
        self.is_in_a_line = text.chars().last().map_or(self.is_in_a_line, |last| last != '\n');
        write!(io::stdout(), "{}", printable(text)).and_then(|()| io::stdout().flush())
    }

    fn end_line(&mut self) -> io::Result<()> {
        if self.is_in_a_line { self.print("\n") } else { Ok(()) }
    }

    fn finish(&mut self) -> anyhow::Result<ExitCode> {
        self.end_line()?;
        match self.blocks[self.first..].last() {
            None => bail!(
                "the gateway has no reply on record; another client's message or a restart may have ended the turn"
            ),
            Some(Block::Notice { level: Level::Error | Level::Interrupted, .. }) => Ok(ExitCode::FAILURE),
            Some(_) => Ok(ExitCode::SUCCESS),
        }
    }
}
