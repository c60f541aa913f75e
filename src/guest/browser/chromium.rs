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

use super::{Browser, preferences, storage};
use crate::guest::Folder;
use crate::guest::confine::{BUBBLEWRAP, Policy};
use crate::guest::proxy::Routes;
use crate::hermes::TimelineSettings;
use crate::os::process::{self, Process, Signal};
use crate::os::sys::Spawn as _;
use crate::os::{self, Step};

pub(super) const PIPE_FLAG: &str = "--remote-debugging-pipe";

const FLAGS: [&str; 15] = [
    // With the `restore_on_startup` preference, this keeps session cookies across a restart.
    "--restore-last-session",
    "--hide-crash-restore-bubble",
    "--no-first-run",
    "--no-default-browser-check",
    // One of those in chrome://flags logs traffic to a file.
    "--no-experiments",
    // No warning bar about these flags.
    "--test-type",
    // The desktop has no keyring, and nobody would answer its prompt.
    "--password-store=basic",
    // A page in the back/forward cache keeps its console and its form fields where a hand-back cannot clear them.
    "--disable-back-forward-cache",
    "--disable-background-networking",
    // Otherwise localStorage reaches the disk up to a minute late.
    "--enable-aggressive-domstorage-flushing",
    // Pages are light, whatever the desktop's theme, and whether or not a client that asks for light is attached.
    "--blink-settings=preferredColorScheme=1",
    // Each of these keeps a renderer running that no page needs.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
    // Otherwise a picture of a background tab can wait for ever for a frame that is never shown.
    "--enable-features=CDPScreenshotNewSurface",
    "--ozone-platform=x11",
    "--start-maximized",
];

/// There is no GPU, so WebGL is drawn in software, which Chromium does only when told to.
const WEBGL_FLAGS: [&str; 2] = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];

const BLANK: [&str; 4] =
    ["about:blank", "chrome://newtab/", "chrome://new-tab-page/", "chrome://new-tab-page-third-party/"];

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
    pub(crate) downloads: Folder,
    /// Zero is no limit.
    pub(crate) max_files_mb: u64,
    /// Unset for never.
    pub(crate) sleep_after: Option<Duration>,
    /// Unset where the guest can follow the config by itself.
    pub(crate) timeline: Option<TimelineSettings>,
    pub(crate) locale: Option<String>,
    pub(crate) routes: Option<Routes>,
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
            .arg(format!("--disk-cache-size={}", storage::MAX_CACHE))
            .args(self.options.routes.iter().flat_map(Routes::chromium_flags))
            .args(self.options.locale.iter().map(|tag| format!("--accept-lang={}", with_language(tag))))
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
            // In a locale that is not installed or not UTF-8, Chromium drops the name of a download that is not ASCII.
            .env("LC_ALL", "C.UTF-8")
            .envs(self.options.locale.iter().map(|tag| ("LANGUAGE", tag.replace('-', "_"))))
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

    /// Call it once the browser has quit.
    pub(super) fn unblock_pages(&self) {
        preferences::unblock_pages(&self.browser.data).unwrap_or_else(|error| tracing::warn!("{error}"));
    }

    /// Runs the same browser with no DevTools.
    pub(super) fn run_plain(&self) -> os::Result<Child> {
        tokio::process::Command::from(self.command()).spawn().step("run", &self.browser.executable)
    }
}

/// Says whether a tab at this address has yet to be sent anywhere.
pub(super) fn is_blank(url: &str) -> bool {
    url.is_empty() || BLANK.contains(&url)
}

/// `de-DE` becomes `de-DE,de`.
fn with_language(tag: &str) -> String {
    tag.split_once('-').map_or_else(|| tag.to_owned(), |(language, _)| format!("{tag},{language}"))
}

pub(super) struct Chromium {
    child: Child,
    commands: pipe::Sender,
    messages: Split<BufReader<pipe::Receiver>>,
    is_frozen: bool,
}

impl Chromium {
    /// Returns once it answers. It runs in its sandbox unless that has just
    /// been seen to fail, which covers containers, AppArmor and kernels without user namespaces alike.
    pub(super) async fn launch(browser: &Browser, options: &Options) -> Result<(Self, Recipe), LaunchError> {
        os::file::create_private_dir(&options.downloads.0)?;
        storage::bound_caches(&browser.data);
        preferences::restrict(&browser.data, &options.downloads.0)?;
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
        process::signal_group(chromium.child.id(), Signal::KILL);
        chromium.child.wait().await.ok();
        let words = tokio::time::timeout(Duration::from_secs(1), output).await.ok().and_then(Result::ok);
        let words =
            os::shortage(&recipe.browser.data).map(str::to_owned).or(words.filter(|words| !words.is_empty()));
        Err(LaunchError::Died(words.unwrap_or_else(|| "see `botscreen logs`".to_owned())))
    }

    fn spawn(recipe: &Recipe) -> std::io::Result<(Self, JoinHandle<String>)> {
        let ((commands, their_input), (their_output, messages)) = (pipe::pipe()?, pipe::pipe()?);
        let mut command = recipe.command();
        // With no tabs to restore, it would first load its New Tab page, which may come from a search engine.
        let has_tabs = recipe.browser.data.join("Default/Sessions").exists();
        command.arg(PIPE_FLAG).args((!has_tabs).then_some(BLANK[0])).stderr(Stdio::piped());
        command.pass_files([their_input.into_blocking_fd()?, their_output.into_blocking_fd()?]);
        let mut child = tokio::process::Command::from(command).spawn()?;
        let output = tokio::spawn(relay_output(child.stderr.take().expect("stderr was piped")));
        Ok((Self { child, commands, messages: BufReader::new(messages).split(0), is_frozen: false }, output))
    }

    pub(super) fn processes(&self) -> Vec<Process> {
        self.child
            .id()
            .and_then(|pid| Process::open(pid.cast_signed()))
            .map(Process::family)
            .unwrap_or_default()
    }

    pub(super) fn is_frozen(&self) -> bool {
        self.is_frozen
    }

    /// Stops all its processes until [`Self::thaw`], which any message implies.
    pub(super) fn freeze(&mut self) {
        self.is_frozen = true;
        process::signal_group(self.child.id(), Signal::STOP);
    }

    pub(super) fn thaw(&mut self) {
        if std::mem::take(&mut self.is_frozen) {
            process::signal_group(self.child.id(), Signal::CONT);
        }
    }

    /// A browser that has gone shows as the end of [`Self::receive`].
    pub(super) async fn send(&mut self, message: &str) {
        self.thaw();
        self.commands.write_all(&[message.as_bytes(), &[0]].concat()).await.ok();
    }

    /// `None` once the browser has gone. Cancelling it loses nothing.
    pub(super) async fn receive(&mut self) -> Option<Vec<u8>> {
        self.messages.next_segment().await.ok().flatten()
    }

    /// Closing the pipe makes Chromium save its cookies and quit. SIGTERM does not save them. Says whether it has quit in good order.
    pub(super) async fn close(mut self) -> bool {
        self.thaw();
        let Self { mut child, commands, mut messages, .. } = self;
        drop(commands);
        let drain = async { while let Ok(Some(_)) = messages.next_segment().await {} };
        if tokio::time::timeout(START_LIMIT, async { tokio::join!(child.wait(), drain) }).await.is_err() {
            process::signal_group(child.id(), Signal::KILL);
        }
        child.wait().await.is_ok_and(|status| status.success())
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

/// Continues a browser that its guest has frozen.
pub(crate) fn thaw_among(processes: &[Process]) {
    let group = |process: &Process| process.stat().map(|stat| stat.pgrp);
    let groups: Vec<_> = processes
        .iter()
        .filter(|process| process.command_line().contains(PIPE_FLAG))
        .filter_map(group)
        .collect();
    for process in processes.iter().filter(|process| group(process).is_some_and(|own| groups.contains(&own)))
    {
        process.signal(Signal::CONT);
    }
}

/// Has every Chromium among a screen's processes close in good order, and waits for that.
pub(crate) fn close_among(processes: &[Process], grace: Duration) {
    thaw_among(processes);
    let mut browsers = Vec::new();
    for process in processes {
        let line = process.command_line();
        if line.starts_with("botscreen internal guest") {
            process.signal(Signal::TERM);
            process.signal(Signal::CONT);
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
