//! Both ends of `exec` in a sandbox. The program's output travels as replies, and each piece of its stdin as the
//! body of a frame with no message. An empty piece ends stdin.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read as _, Write};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{ChildStdin, Stdio};
use std::sync::{Arc, mpsc};

use crate::guest::{CallError, Connection};
use crate::os::process::{self, Signal};
use crate::os::{self, Step as _, sys};
use crate::place::{PlaceError, Result};
use crate::protocol::Reply;
use crate::state::ControlDir;

/// The default size of a pipe, so that one read empties it.
const CHUNK: usize = 64 * 1024;

/// On the host: joins our standard streams to a call of `Exec`, and gives the program's status. If we die, the
/// program gets SIGTERM.
pub(in crate::place) fn relay_streams(
    call: Connection,
    explain: impl Fn(CallError) -> PlaceError,
) -> Result<u8> {
    let (call, (taken, may_send)) = (Arc::new(call), mpsc::sync_channel(1));
    let sender = Arc::clone(&call);
    std::thread::Builder::new().spawn(move || send_stdin(&sender, &may_send)).step("start", "a thread")?;
    loop {
        match call.reply(None).map_err(&explain)? {
            (Reply::Output { is_stderr }, bytes) => {
                let output: &mut dyn Write = if is_stderr { &mut io::stderr() } else { &mut io::stdout() };
                output
                    .write_all(&bytes)
                    .and_then(|()| output.flush())
                    .step("pass on", "the program's output")?;
            }
            (Reply::InputTaken, _) => drop(taken.try_send(())),
            (Reply::Exited(status), _) => return Ok(status),
            _ => return Err(CallError::Nonsense.into()),
        }
    }
}

/// Sends stdin one piece at a time. Sent ahead, the pieces would hide our hang-up behind them.
fn send_stdin(call: &Connection, may_send: &mpsc::Receiver<()>) {
    let (mut buffer, may_read) = (vec![0; CHUNK], os::stdio::may_read_stdin());
    while may_read && let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
        if call.send(&(), &buffer[..length]).is_err() || may_send.recv().is_err() {
            return;
        }
    }
    call.send(&(), &[]).ok();
}

/// In the sandbox: runs the program as the host's `exec` would, and gives its status.
pub(super) fn run(
    state: &ControlDir,
    home: &Path,
    words: &[OsString],
    client: &Arc<Connection>,
) -> io::Result<u8> {
    let mut command = sys::ourselves("exec");
    command.arg(state.path()).arg("--").args(words);
    // An SSH login may set no locale, in which programs mangle all but ASCII.
    command.env("LANG", os::variable("LANG").unwrap_or("C.UTF-8".into()));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.current_dir(home).process_group(0).spawn()?;
    let ended = process::exit_of(&child)?;
    let input = stdin_writer(child.stdin.take().expect("stdin was piped"), Arc::clone(client))?;
    let outputs =
        [(child.stdout.take().map(OwnedFd::from), false), (child.stderr.take().map(OwnedFd::from), true)];
    let mut outputs: Vec<_> =
        outputs.into_iter().filter_map(|(pipe, is_stderr)| Some((File::from(pipe?), is_stderr))).collect();

    let mut buffer = vec![0; CHUNK];
    loop {
        // The end is looked for first, so all that the program wrote is in the pipes by the time they are.
        let fds =
            [ended.as_fd(), client.as_fd()].into_iter().chain(outputs.iter().map(|(pipe, _)| pipe.as_fd()));
        let ready = os::readable(&fds.collect::<Vec<_>>(), None);
        let mut has_output = ready[2..].iter();
        outputs.retain_mut(|(pipe, is_stderr)| {
            has_output.next() != Some(&true)
                || pipe.read(&mut buffer).is_ok_and(|length| {
                    length > 0
                        && client.send(&Reply::Output { is_stderr: *is_stderr }, &buffer[..length]).is_ok()
                })
        });
        if ready[0] {
            break;
        }
        if ready[1] {
            let Ok(((), bytes)) = client.receive(None) else {
                process::signal_group(child.id(), Signal::TERM);
                break;
            };
            input.send(bytes).ok();
        }
    }
    // What the program has left running in the background may go on printing.
    for (mut pipe, _) in outputs {
        std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()))?;
    }
    child.wait().map(process::shell_status)
}

/// Writes to the program on a thread of its own, since it may never read.
fn stdin_writer(mut stdin: ChildStdin, client: Arc<Connection>) -> io::Result<mpsc::Sender<Vec<u8>>> {
    let (sender, pieces) = mpsc::channel::<Vec<u8>>();
    std::thread::Builder::new().spawn(move || {
        let mut pieces = pieces.iter().take_while(|piece| !piece.is_empty());
        pieces
            .try_for_each(|piece| stdin.write_all(&piece).and_then(|()| client.send(&Reply::InputTaken, &[])))
    })?;
    Ok(sender)
}
