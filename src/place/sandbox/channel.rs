//! The standard streams of a program that runs in a sandbox.

use std::io;
use std::pin::Pin;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt as _};
use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _, BufReader};
use tokio::process::Child;
use tokio::task::JoinHandle;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::os::sys::Spawn as _;
use crate::os::{self, Step};

/// More than a script of ours prints, even after a login's greetings.
pub(super) const MAX_ANSWER: u64 = 64 * 1024;

/// How much of the end of stderr is kept.
const MAX_COMPLAINT: usize = 2000;

pub(crate) struct Channel {
    pub(crate) input: Pin<Box<dyn AsyncWrite + Send>>,
    pub(crate) output: BufReader<Pin<Box<dyn AsyncRead + Send>>>,
    pub(crate) stderr: Stderr,
}

/// The program's stderr. Dropping it ends the local program, such as `ssh`, that carries the channel.
#[derive(Default)]
pub(crate) struct Stderr {
    tail: Tail,
    carrier: Option<(Child, JoinHandle<()>)>,
}

#[derive(Clone, Default)]
struct Tail(Arc<Mutex<Vec<u8>>>);

/// A piece of output, where an engine sends both kinds in one stream.
pub(super) enum Piece {
    Output(Bytes),
    Complaint(Bytes),
}

/// All that a short script printed.
pub(super) struct Said {
    pub(super) output: String,
    pub(super) complaint: String,
}

impl Channel {
    pub(super) fn of(mut command: Command) -> os::Result<Self> {
        let program = command.get_program().to_owned();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).close_inherited_files();
        let mut child =
            tokio::process::Command::from(command).kill_on_drop(true).spawn().step("run", program)?;
        let ((input, output), errors) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take())
            .expect("all three were piped");
        os::stdio::widen_pipe(&output);
        let tail = Tail::default();
        let listener = tail.clone();
        let listening = tokio::spawn(async move {
            let mut pieces = ReaderStream::new(errors);
            while let Some(Ok(piece)) = pieces.next().await {
                listener.push(&piece);
            }
        });
        Ok(Self {
            input: Box::pin(input),
            output: BufReader::new(Box::pin(output)),
            stderr: Stderr { tail, carrier: Some((child, listening)) },
        })
    }

    pub(super) fn of_pieces(
        input: Pin<Box<dyn AsyncWrite + Send>>,
        pieces: impl Stream<Item = io::Result<Piece>> + Send + 'static,
    ) -> Self {
        let stderr = Stderr::default();
        let tail = stderr.tail.clone();
        let output = pieces.map(move |piece| {
            piece.map(|piece| match piece {
                Piece::Output(bytes) => bytes,
                Piece::Complaint(bytes) => {
                    tail.push(&bytes);
                    Bytes::new()
                }
            })
        });
        Self { input, output: BufReader::new(Box::pin(StreamReader::new(output))), stderr }
    }

    /// Feeds `input` to the program, and waits for it to end.
    pub(super) async fn converse(mut self, mut input: impl AsyncRead + Unpin) -> Said {
        let feed = async {
            // A program that has stopped reading says why in its output.
            tokio::io::copy_buf(&mut BufReader::with_capacity(1 << 18, &mut input), &mut self.input)
                .await
                .ok();
            self.input.shutdown().await.ok();
            drop(self.input);
            std::future::pending::<()>().await;
        };
        let (mut output, mut bounded) = (Vec::new(), self.output.take(MAX_ANSWER));
        tokio::select! {
            () = feed => {}
            _ = bounded.read_to_end(&mut output) => {}
        }
        Said { output: String::from_utf8_lossy(&output).into_owned(), complaint: self.stderr.tail().await }
    }
}

impl Stderr {
    /// Call it once the output has ended.
    pub(crate) async fn tail(mut self) -> String {
        if let Some((_, listening)) = &mut self.carrier {
            tokio::time::timeout(Duration::from_secs(1), listening).await.ok();
        }
        os::quote(&String::from_utf8_lossy(&os::lock(&self.tail.0)))
    }
}

impl Tail {
    fn push(&self, bytes: &[u8]) {
        let mut tail = os::lock(&self.0);
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(MAX_COMPLAINT);
        tail.drain(..excess);
    }
}
