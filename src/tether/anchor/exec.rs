//! A program that `botscreen exec` runs in the sandbox, with its standard streams carried on a line.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::process::{CommandExt as _, ExitStatusExt as _};
use std::process::{ChildStdin, Stdio};
use std::sync::{Arc, mpsc};

use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

use super::lodging::Lodging;
use crate::desktop::{self, MARKER, Published};
use crate::os;
use crate::tether::line::Line;
use crate::tether::wire::{Answer, Call};

/// The default size of a pipe, so that one read empties it.
const CHUNK: usize = 64 * 1024;

/// Gives the program's status as a shell would.
pub(super) fn run(
    lodging: &Lodging,
    published: &Published,
    words: &[OsString],
    line: &Arc<Line>,
) -> io::Result<u8> {
    let mut command = desktop::bound_command(words, published.binding_with(lodging.browser().as_ref()));
    // With its caller on another machine, nobody would find the program once the screen has stopped.
    command.envs(lodging.state.identity().map(|identity| (MARKER, identity)));
    // An SSH login may set no locale, in which programs mangle all but ASCII.
    command.env("LANG", os::variable("LANG").unwrap_or("C.UTF-8".into()));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = match command.current_dir(&lodging.home).process_group(0).spawn() {
        Ok(child) => child,
        Err(error) => {
            let (complaint, status) = desktop::exec_failure(&command, &error);
            return line
                .send(&Answer::Output { is_stderr: true }, (complaint + "\n").as_bytes())
                .map(|()| status);
        }
    };
    let pid = Pid::from_child(&child);
    let ended = pidfd_open(pid, PidfdFlags::empty())?;
    let input = feeder(child.stdin.take().expect("stdin was piped"), Arc::clone(line))?;
    let outputs =
        [(child.stdout.take().map(OwnedFd::from), false), (child.stderr.take().map(OwnedFd::from), true)];
    let mut outputs: Vec<_> =
        outputs.into_iter().filter_map(|(pipe, is_stderr)| Some((File::from(pipe?), is_stderr))).collect();

    let mut buffer = vec![0; CHUNK];
    loop {
        // The end is looked for first, so all that the program wrote is in the pipes by the time they are.
        let fds =
            [ended.as_fd(), line.as_fd()].into_iter().chain(outputs.iter().map(|(pipe, _)| pipe.as_fd()));
        let ready = os::readable(&fds.collect::<Vec<_>>(), None);
        let mut has_output = ready[2..].iter();
        outputs.retain_mut(|(pipe, is_stderr)| {
            has_output.next() != Some(&true)
                || pipe.read(&mut buffer).is_ok_and(|length| {
                    length > 0
                        && line.send(&Answer::Output { is_stderr: *is_stderr }, &buffer[..length]).is_ok()
                })
        });
        if ready[0] {
            break;
        }
        if ready[1] {
            let Ok((Call::Input, bytes)) = line.receive(None) else {
                // It has not been reaped, so the pid is still its own.
                kill_process_group(pid, Signal::TERM).ok();
                break;
            };
            input.send(bytes).ok();
        }
    }
    // What it has left running in the background may go on printing.
    for (mut pipe, _) in outputs {
        std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()))?;
    }
    let status = child.wait()?;
    Ok(status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1))
}

/// Writes to the program on a thread of its own, since it may never read. An empty piece ends its input.
fn feeder(mut stdin: ChildStdin, line: Arc<Line>) -> io::Result<mpsc::Sender<Vec<u8>>> {
    let (sender, pieces) = mpsc::channel::<Vec<u8>>();
    std::thread::Builder::new().spawn(move || {
        let mut pieces = pieces.iter().take_while(|piece| !piece.is_empty());
        pieces.try_for_each(|piece| stdin.write_all(&piece).and_then(|()| line.send(&Answer::Fed, &[])))
    })?;
    Ok(sender)
}
