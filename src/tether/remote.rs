//! A screen in a sandbox, as a command on the host calls it through the tether.

use std::ffi::OsString;
use std::io::{self, IsTerminal as _, Read as _, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::line::Line;
use super::wire::{Answer, Call};
use crate::desktop::keeper::Record;
use crate::desktop::x11::{Action, ActionError, Outcome, Picture, STROKE_GAP};
use crate::hermes::{Config, StateDir};
use crate::os::{self, Step, file};

/// For a question that takes the sandbox no time. A takeover may be waiting.
const PROMPT: Duration = Duration::from_secs(5);
/// Enough for a screenshot over a slow link.
const PATIENCE: Duration = Duration::from_secs(30);
/// Enough to connect anew, to wait out another start and to start.
const LIFECYCLE_PATIENCE: Duration = Duration::from_mins(2);

/// More than the longest action has.
const MAX_STROKES: usize = 50_000;
const MAX_WINDOWS: usize = 1000;
const MAX_LOG: usize = 2 << 20;
const MAX_THUMBNAIL: usize = 2 << 20;

const JPEG_START: [u8; 3] = [0xff, 0xd8, 0xff];

#[derive(Debug, thiserror::Error)]
pub(crate) enum RemoteError {
    /// Nobody knows what became of the call.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Failed(String),
    #[error("the sandbox gave an answer that makes no sense")]
    Nonsense,
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Os(#[from] os::Error),
}

type Result<T> = std::result::Result<T, RemoteError>;

pub(crate) struct Remote<'a>(pub(crate) &'a StateDir);

impl Remote<'_> {
    /// Returns once the present lease counts in the sandbox.
    pub(crate) fn ping(&self) -> Result<()> {
        self.ask(&Call::Ping, PROMPT).map(drop)
    }

    /// Like [`Self::ping`], with the time that it takes to connect anew.
    pub(crate) fn reach(&self) -> Result<()> {
        self.ask(&Call::Ping, LIFECYCLE_PATIENCE).map(drop)
    }

    pub(crate) fn start(&self, &Config { geometry, webgl, .. }: &Config) -> Result<()> {
        self.ask(&Call::Start { geometry, webgl }, LIFECYCLE_PATIENCE).map(drop)
    }

    /// Says whether there was a screen to stop.
    pub(crate) fn stop(&self) -> Result<bool> {
        let (Answer::Stopped { was_running }, _) = self.ask(&Call::Stop, LIFECYCLE_PATIENCE)? else {
            return Err(RemoteError::Nonsense);
        };
        Ok(was_running)
    }

    pub(crate) fn thumbnail(&self) -> Result<Vec<u8>> {
        let (_, jpeg) = self.ask(&Call::Thumbnail, PATIENCE)?;
        let is_sound = jpeg.starts_with(&JPEG_START) && jpeg.len() <= MAX_THUMBNAIL;
        is_sound.then_some(jpeg).ok_or(RemoteError::Nonsense)
    }

    /// Says whether the sandbox answers that it has no such screen.
    pub(crate) fn is_vacant(&self) -> bool {
        matches!(self.ask(&Call::Memory, PROMPT), Err(RemoteError::Failed(_)))
    }

    /// In bytes.
    pub(crate) fn memory(&self) -> Option<u64> {
        let (Answer::Memory(bytes), _) = self.ask(&Call::Memory, PROMPT).ok()? else { return None };
        Some(bytes)
    }

    /// The action runs in the sandbox, but each stroke takes a permit from here, as it would on the host.
    pub(crate) fn perform<P>(
        &self,
        action: Action,
        permit: &dyn Fn() -> std::result::Result<P, ActionError>,
    ) -> Result<Outcome> {
        let takes_permits = action.is_input() || matches!(action, Action::Wait(_));
        let line = self.call(&Call::Act(action))?;
        line.limit_sends(PROMPT).map_err(|error| self.lost(&error))?;
        for _ in 0..MAX_STROKES {
            match self.hear(&line, Some(PATIENCE))? {
                (Answer::MayI, _) if takes_permits => {
                    let permit = permit()?;
                    line.send(&Call::Permit, &[]).map_err(|error| self.lost(&error))?;
                    self.hear(&line, Some(PROMPT))?;
                    drop(permit);
                    // A takeover gets its turn at the lease's lock, however fast the sandbox asks.
                    std::thread::sleep(STROKE_GAP);
                }
                (Answer::Done, _) => return Ok(Outcome::Done),
                (Answer::Position(point), _) => return Ok(Outcome::Position(point)),
                (Answer::Windows(windows), _) if windows.len() <= MAX_WINDOWS => {
                    return Ok(Outcome::Windows(windows));
                }
                (Answer::Picture, png) => {
                    return Picture::from_png(&png).map(Outcome::Picture).ok_or(RemoteError::Nonsense);
                }
                _ => break,
            }
        }
        Err(RemoteError::Nonsense)
    }

    pub(crate) fn copy_log(&self, output: &mut impl Write, follow: bool) -> Result<()> {
        let line = self.call(&Call::Log { follow })?;
        let mut copied = 0;
        while (follow || copied < MAX_LOG)
            && let (Answer::Output { .. }, bytes) = self.hear(&line, (!follow).then_some(PATIENCE))?
        {
            copied += bytes.len().max(1024);
            let text = String::from_utf8_lossy(&bytes).replace(|character| !os::is_printable(character), "");
            output.write_all(text.as_bytes()).and_then(|()| output.flush()).step("copy", "the log")?;
        }
        Ok(())
    }

    /// Runs a program there on our own standard streams, and gives its status. If we die, it gets SIGTERM.
    pub(crate) fn exec(&self, words: &[OsString]) -> Result<u8> {
        let line = Arc::new(self.call(&Call::Exec(words.to_vec()))?);
        let (fed, may_feed) = mpsc::sync_channel(1);
        let feeder = Arc::clone(&line);
        std::thread::spawn(move || feed(&feeder, &may_feed));
        loop {
            match self.hear(&line, None)? {
                (Answer::Output { is_stderr }, bytes) => {
                    let output: &mut dyn Write =
                        if is_stderr { &mut io::stderr() } else { &mut io::stdout() };
                    output
                        .write_all(&bytes)
                        .and_then(|()| output.flush())
                        .step("pass on", "the program's output")?;
                }
                (Answer::Fed, _) => drop(fed.try_send(())),
                (Answer::Exited(status), _) => return Ok(status),
                _ => return Err(RemoteError::Nonsense),
            }
        }
    }

    fn ask(&self, call: &Call, patience: Duration) -> Result<(Answer, Vec<u8>)> {
        self.hear(&self.call(call)?, Some(patience))
    }

    fn call(&self, call: &Call) -> Result<Line> {
        let line = file::with_short_path(&self.0.tether_socket(), UnixStream::connect).map(Line::new);
        line.and_then(|line| line.send(call, &[]).map(|()| line)).map_err(|error| self.lost(&error))
    }

    fn hear(&self, line: &Line, patience: Option<Duration>) -> Result<(Answer, Vec<u8>)> {
        match line.receive(patience).map_err(|error| self.lost(&error))? {
            (Answer::Failed(cause), _) => Err(RemoteError::Failed(os::quote(&cause))),
            answer => Ok(answer),
        }
    }

    /// The tether puts the cause on record before it hangs up.
    fn lost(&self, error: &io::Error) -> RemoteError {
        let recorded =
            Record::load(self.0).and_then(|record| record.trouble.or(record.stop.map(|stop| stop.detail)));
        RemoteError::Unreachable(
            recorded.unwrap_or_else(|| format!("the link to the sandbox failed: {error}")),
        )
    }
}

/// Passes on stdin one piece at a time. Sent ahead, the pieces would hide our hang-up behind them.
fn feed(line: &Line, may_feed: &mpsc::Receiver<()>) {
    let mut stdin = io::stdin();
    // Reading its terminal would stop a job in the background.
    let is_ours = !stdin.is_terminal() || nix::unistd::tcgetpgrp(&stdin) == Ok(nix::unistd::getpgrp());
    let mut buffer = vec![0; 64 * 1024];
    while is_ours && let Ok(length @ 1..) = stdin.read(&mut buffer) {
        if line.send(&Call::Input, &buffer[..length]).is_err() || may_feed.recv().is_err() {
            return;
        }
    }
    line.send(&Call::Input, &[]).ok();
}
