//! Hermes's own code, run by Hermes's own interpreter: its content scanner, its check of MCP servers and
//! its memory providers. These change with each release, so they are asked and not imitated.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Profile, program};
use crate::os::process::{self, Process, Signal};
use crate::os::{self, Step as _};

const MAX_REPLY: u64 = 16 * 1024 * 1024;

/// How long a provider has to save its state. `worker.py` gives up a little sooner.
const GRACE: Duration = Duration::from_secs(4);

#[derive(Debug, thiserror::Error)]
pub(crate) enum PythonError {
    #[error("cannot find Hermes's Python; install Hermes, or set HERMES_EXE or HERMES_PYTHON")]
    Missing,
    #[error("Hermes's Python gave no answer within {} s, and was ended", .0.as_secs())]
    Late(Duration),
    #[error("Hermes's Python ended without an answer")]
    Ended,
    #[error("in Hermes's Python: {0}")]
    Raised(String),
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// Each is the function of that name in `worker.py`.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question<'a> {
    Scan { text: &'a str, scope: &'static str },
    Vet { name: &'a str, entry: Value },
    Tools { name: &'a str },
    Call { name: &'a str, tool: &'a str, arguments: &'a Value },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply<T> {
    Answer(T),
    Error(String),
}

pub(crate) fn find(profile: &Profile) -> Option<PathBuf> {
    if let Some(chosen) = os::variable("HERMES_PYTHON") {
        return which::which(chosen).ok();
    }
    let script = program::find().and_then(|script| script.canonicalize().ok());
    let by_shebang = script.as_ref().and_then(|script| {
        let text = os::file::peek(script)?;
        let interpreter = PathBuf::from(text.lines().next()?.strip_prefix("#!")?.split_whitespace().next()?);
        interpreter.file_name()?.to_str()?.starts_with("python").then_some(interpreter)
    });
    // Hermes's installer puts a shell script on `PATH`, and pip writes one if the shebang would be long.
    let beside = script.and_then(|script| Some(script.parent()?.parent()?.to_owned()));
    let checkouts = [profile.root().path().join("hermes-agent"), "/usr/local/lib/hermes-agent".into()];
    let installed =
        checkouts.into_iter().flat_map(|checkout| [checkout.join("venv"), checkout.join(".venv")]);
    let environments =
        beside.into_iter().chain(installed).filter(|folder| folder.join("pyvenv.cfg").exists());
    by_shebang
        .into_iter()
        .chain(environments.map(|folder| folder.join("bin/python")))
        .find(|python| python.exists())
}

/// A running `worker.py`. After any error but [`PythonError::Raised`], it is of no more use.
pub(crate) struct Worker {
    child: Child,
    questions: Option<Sender<String>>,
    replies: Receiver<String>,
}

impl Worker {
    pub(crate) fn start(profile: &Profile) -> Result<Self, PythonError> {
        let python = find(profile).ok_or(PythonError::Missing)?;
        let mut command = Command::new(&python);
        // In a project, its own `tools` or `plugins` folder would stand in for Hermes's.
        command.args(["-E", "-c", include_str!("worker.py")]).current_dir("/").process_group(0);
        command.env("HERMES_HOME", profile.home()).env_remove("BOTSCREEN_TOKEN");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().step("run", python)?;
        let mut input = child.stdin.take().expect("stdin was piped");
        let mut output = BufReader::new(child.stdout.take().expect("stdout was piped"));
        let ((questions, asked), (answered, replies)) = (mpsc::channel::<String>(), mpsc::channel());
        // On a thread, so that the time limit covers a worker that does not even read.
        std::thread::Builder::new()
            .spawn(move || {
                asked.into_iter().try_for_each(|question| {
                    writeln!(input, "{question}").ok()?;
                    let mut reply = String::new();
                    output.by_ref().take(MAX_REPLY).read_line(&mut reply).ok()?;
                    reply.ends_with('\n').then(|| answered.send(reply).ok())?
                })
            })
            .step("start", "a thread")?;
        Ok(Self { child, questions: Some(questions), replies })
    }

    pub(crate) fn ask<T: DeserializeOwned>(
        &mut self,
        question: &Question<'_>,
        timeout: Duration,
    ) -> Result<T, PythonError> {
        let question = serde_json::to_string(question).expect("questions have string keys");
        self.questions
            .as_ref()
            .and_then(|questions| questions.send(question).ok())
            .ok_or(PythonError::Ended)?;
        match self.replies.recv_timeout(timeout).map(|reply| serde_json::from_str(&reply)) {
            Ok(Ok(Reply::Answer(answer))) => Ok(answer),
            Ok(Ok(Reply::Error(cause))) => Err(PythonError::Raised(os::quote(&cause))),
            Ok(Err(error)) => Err(PythonError::Raised(format!("an answer of the wrong shape: {error}"))),
            Err(RecvTimeoutError::Disconnected) => Err(PythonError::Ended),
            Err(RecvTimeoutError::Timeout) => {
                self.kill();
                Err(PythonError::Late(timeout))
            }
        }
    }

    /// The group's id cannot have been reused, since its leader has not been waited for.
    fn kill(&self) {
        process::signal_group(self.child.id(), Signal::KILL);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.questions = None;
        let process = Process::open(self.child.id().cast_signed());
        if process.is_some_and(|process| !process.wait(Instant::now() + GRACE)) {
            self.kill();
        }
        self.child.wait().ok();
    }
}
