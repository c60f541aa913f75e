//! A running Chromium, spoken to over `--remote-debugging-pipe`, and how to close one so that
//! its logins are kept.

use std::ffi::OsString;
use std::io::Write as _;
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader, Split};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr};
use tokio::task::JoinHandle;

use super::{Browser, preferences};
use crate::guest::confine::{BUBBLEWRAP, Policy};
use crate::os::process::{self, Process, Signal};
use crate::os::sys::Spawn as _;
use crate::os::{self, Step};

pub(super) const PIPE_FLAG: &str = "--remote-debugging-pipe";

const FLAGS: [&str; 11] = [
    // With the `restore_on_startup` preference, this keeps session cookies across a restart.
    "--restore-last-session",
    "--hide-crash-restore-bubble",
    "--no-first-run",
    "--no-default-browser-check",
    // No warning bar about these flags.
    "--test-type",
    // The desktop has no keyring, and nobody would answer its prompt.
    "--password-store=basic",
    // A page in the back/forward cache keeps its console and its form fields where a hand-back cannot clear them.
    "--disable-back-forward-cache",
    "--disable-background-networking",
    "--disk-cache-size=268435456",
    "--ozone-platform=x11",
    "--start-maximized",
];

/// There is no GPU, so WebGL is drawn in software, which Chromium does only when told to.
const WEBGL_FLAGS: [&str; 2] = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];

/// With less in `/dev/shm` than this, a few heavy pages fill it and their tabs crash.
const ENOUGH_SHARED_MEMORY: u64 = 1 << 30;

const START_LIMIT: Duration = Duration::from_secs(30);

/// How much of Chromium's output goes into the message of a failed start.
const QUOTED_OUTPUT: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error("Chromium did not start: {0}")]
    Died(String),
    #[error(transparent)]
    Os(#[from] os::Error),
}

/// How a screen runs its browser.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Options {
    pub(crate) webgl: bool,
    /// The folders of the extensions to load. No other is.
    pub(crate) extensions: Vec<PathBuf>,
    /// Unset if the screen is not confined.
    pub(crate) policy: Option<Policy>,
}

/// The command line of a browser that has answered.
#[derive(Clone)]
pub(super) struct Recipe {
    browser: Browser,
    options: Options,
    sandbox: bool,
}

impl Recipe {
    fn command(&self) -> Command {
        let shared_memory = os::file::free_space("/dev/shm".as_ref()).unwrap_or(0);
        let mut data_flag = OsString::from("--user-data-dir=");
        data_flag.push(&self.browser.data);
        let extensions: Vec<_> =
            self.options.extensions.iter().map(|folder| folder.to_string_lossy()).collect();

        let Browser { executable, data } = &self.browser;
        let policy = self.options.policy.clone().map(|policy| {
            policy.with_program(executable).with(self.options.extensions.clone(), [data.clone()])
        });
        let mut command = Policy::command(policy.as_ref(), executable);
        command
            .arg(data_flag)
            .args(FLAGS)
            .args(if self.options.webgl { &WEBGL_FLAGS[..] } else { &["--disable-gpu"] })
            // An extension can read every page, and the bot can install one.
            .arg(match extensions.join(",") {
                none if none.is_empty() => "--disable-extensions".to_owned(),
                named => format!("--disable-extensions-except={named}"),
            })
            .args((!self.sandbox).then_some("--no-sandbox"))
            .args(
                (shared_memory < ENOUGH_SHARED_MEMORY
                    || policy.as_ref().is_some_and(|policy| !policy.has_own_devices()))
                .then_some("--disable-dev-shm-usage"),
            )
            // Keep Chromium off the system bus: when that ends at shutdown, Chromium aborts and loses its newest cookies.
            .env("DBUS_SYSTEM_BUS_ADDRESS", "disabled:")
            .stdin(Stdio::null())
            // Chromium gets no parent-death signal. If we die its pipe closes, and then it saves its cookies and quits.
            .process_group(0);
        command
    }

    pub(super) fn browser(&self) -> &Browser {
        &self.browser
    }

    /// Runs the same browser with no DevTools.
    pub(super) fn run_plain(&self) -> os::Result<Child> {
        tokio::process::Command::from(self.command()).spawn().step("run", &self.browser.executable)
    }
}

pub(super) struct Chromium {
    child: Child,
    commands: pipe::Sender,
    messages: Split<BufReader<pipe::Receiver>>,
}

impl Chromium {
    /// Returns once it answers. It runs in its sandbox unless that has just
    /// been seen to fail, which covers containers, AppArmor and kernels without user namespaces alike.
    pub(super) async fn launch(browser: &Browser, options: &Options) -> Result<(Self, Recipe), LaunchError> {
        preferences::complete(&browser.data)?;
        // Chromium never runs its sandbox as root.
        let mut recipe = Recipe {
            browser: browser.clone(),
            options: options.clone(),
            sandbox: !os::user::is_root() || options.policy.as_ref().is_some_and(Policy::hides_root),
        };
        let chromium = match Self::attempt(&recipe).await {
            Err(LaunchError::Died(words))
                if recipe.sandbox
                    && ["sandbox", "zygote", "credentials.cc"].iter().any(|sign| words.contains(sign)) =>
            {
                tracing::warn!("Chromium's sandbox does not work here, so it runs without one");
                recipe.sandbox = false;
                Self::attempt(&recipe).await
            }
            outcome => outcome,
        };
        Ok((chromium?, recipe))
    }

    async fn attempt(recipe: &Recipe) -> Result<Self, LaunchError> {
        let (mut chromium, output) = Self::spawn(recipe).step("run", &recipe.browser.executable)?;
        let greeting = async {
            chromium.send(r#"{"id":0,"method":"Browser.getVersion"}"#).await;
            chromium.receive().await
        };
        if let Ok(Some(_)) = tokio::time::timeout(START_LIMIT, greeting).await {
            return Ok(chromium);
        }
        process::kill_group(&chromium.child);
        chromium.child.wait().await.ok();
        let words = tokio::time::timeout(Duration::from_secs(1), output).await.ok().and_then(Result::ok);
        Err(LaunchError::Died(
            words.filter(|words| !words.is_empty()).unwrap_or_else(|| "see `botscreen logs`".to_owned()),
        ))
    }

    fn spawn(recipe: &Recipe) -> std::io::Result<(Self, JoinHandle<String>)> {
        let ((commands, their_input), (their_output, messages)) = (pipe::pipe()?, pipe::pipe()?);
        let mut command = recipe.command();
        command.arg(PIPE_FLAG).stderr(Stdio::piped());
        command.pass_files([their_input.into_blocking_fd()?, their_output.into_blocking_fd()?]);
        let mut child = tokio::process::Command::from(command).spawn()?;
        let output = tokio::spawn(relay_output(child.stderr.take().expect("stderr was piped")));
        Ok((Self { child, commands, messages: BufReader::new(messages).split(0) }, output))
    }

    /// A browser that has gone shows as the end of [`Self::receive`].
    pub(super) async fn send(&mut self, message: &str) {
        self.commands.write_all(&[message.as_bytes(), &[0]].concat()).await.ok();
    }

    /// `None` once the browser has gone. Cancelling it loses nothing.
    pub(super) async fn receive(&mut self) -> Option<Vec<u8>> {
        self.messages.next_segment().await.ok().flatten()
    }

    /// Closing the pipe makes Chromium save its cookies and quit. SIGTERM does not save them.
    pub(super) async fn close(self) {
        let Self { mut child, commands, mut messages } = self;
        drop(commands);
        let drain = async { while let Ok(Some(_)) = messages.next_segment().await {} };
        if tokio::time::timeout(START_LIMIT, async { tokio::join!(child.wait(), drain) }).await.is_err() {
            process::kill_group(&child);
            child.wait().await.ok();
        }
    }
}

/// Copies Chromium's output to the log, and gives the part that would explain a failed start.
async fn relay_output(output: ChildStderr) -> String {
    let (mut lines, mut last) = (BufReader::new(output).split(b'\n'), Vec::new());
    while let Ok(Some(mut line)) = lines.next_segment().await {
        line.push(b'\n');
        std::io::stderr().write_all(&line).ok();
        // A stack trace may follow the line that names the cause.
        if String::from_utf8_lossy(&line).contains("FATAL") {
            last.clear();
        } else if last.len() > QUOTED_OUTPUT {
            continue;
        }
        last.extend(line);
    }
    String::from_utf8_lossy(&last).trim().to_owned()
}

/// Has every Chromium among a screen's processes close in good order, and waits for that.
pub(crate) fn close_among(processes: &[Process], grace: Duration) {
    let mut browsers = Vec::new();
    for process in processes {
        let line = process.command_line();
        if line.starts_with("botscreen internal guest") {
            process.signal(Signal::TERM);
        } else if line.contains("--user-data-dir=") && !line.contains("--type=") {
            // A Chromium that Hermes's launcher started has no pipe to close. SIGINT saves its cookies too.
            if !line.contains(PIPE_FLAG) && !line.starts_with(BUBBLEWRAP) {
                process.signal(Signal::INT);
            }
            browsers.push(process.pid());
        }
    }
    // Cookies are written by a child of the browser, which must not be cut short either.
    let deadline = Instant::now() + grace;
    let is_browser = |process: &&Process| {
        browsers.contains(&process.pid()) || process.stat().is_some_and(|stat| browsers.contains(&stat.pgrp))
    };
    for process in processes.iter().filter(is_browser) {
        process.wait(deadline);
    }
}
