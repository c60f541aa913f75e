//! Starting a bot's gateway, the way that the installed Hermes does.

use std::collections::VecDeque;
use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt as _, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;

use super::{Gateway, TOKEN_VARIABLE, control, discovery};
use crate::bridges::chat::{Error, Result};
use crate::hermes::{Profile, program};
use crate::os::process::Process;
use crate::os::sys::Spawn as _;
use crate::os::{self, Step, file};

const TIMEOUT: Duration = Duration::from_mins(1);

/// How Hermes exits for a subcommand that it does not have.
const BAD_USAGE: i32 = 2;

const QUOTED_LINES: usize = 8;

/// Until the file is closed, no other process of ours starts a gateway for this profile. Two would scramble its chat.
pub(super) async fn take_turn(profile: &Profile) -> Result<File> {
    let lock = profile.root().own_lock(&format!("gateway-{}", profile.name()))?;
    Ok(os::blocking(move || file::lock(&lock, 2 * TIMEOUT)).await?)
}

/// Gives the gateway, and its process if that is one which we have started.
pub(super) async fn start(profile: &Profile, with_page: bool) -> Result<(Gateway, Option<Process>)> {
    let start = async {
        match canonical(profile).await? {
            Some(started) => Ok(started),
            None => standalone(profile, with_page).await,
        }
    };
    tokio::time::timeout(TIMEOUT, start)
        .await
        .unwrap_or_else(|_| Err(Error::Launch("it took over a minute".to_owned())))
}

/// `None` if this Hermes has no such gateway.
async fn canonical(profile: &Profile) -> Result<Option<(Gateway, Option<Process>)>> {
    let (asked_at, was_starting) = (os::unix_time(), control::is_there(profile.home()).await);
    let mut command = program::command(profile).ok_or(Error::NoHermes)?;
    command.args(["gateway", "ensure", "--json"]).stdin(Stdio::null()).close_inherited_files();
    let ran = Command::from(command).kill_on_drop(true).output().await.step("run", "hermes")?;
    let report: Value = serde_json::from_slice(&ran.stdout).unwrap_or_default();
    if ran.status.code() == Some(BAD_USAGE) && report.is_null() {
        return Ok(None);
    }
    if report["state"] != "ready" {
        let words = [ran.stdout, ran.stderr].concat();
        return Err(Error::Launch(os::quote(&String::from_utf8_lossy(&words))));
    }
    let folder = report["endpoint"]["control_home"].as_str().map_or(profile.home(), AsRef::as_ref);
    let gateway = control::identify(folder, profile).await;
    let gateway =
        gateway.ok_or_else(|| Error::Launch("its control socket does not offer this profile".to_owned()))?;
    // `ensure` may have found one that we did not, or have had a service manager start it.
    let is_managed = matches!(report["endpoint"]["supervisor"].as_str(), Some("systemd" | "s6"));
    let is_new = |process: &Process| process.start_time().is_some_and(|started| started + 1.0 >= asked_at);
    let process = gateway.control.as_ref().and_then(|control| Process::open(control.pid?));
    Ok(Some((gateway, process.filter(|process| is_new(process) && !is_managed && !was_starting))))
}

async fn standalone(profile: &Profile, with_page: bool) -> Result<(Gateway, Option<Process>)> {
    let mut command = program::command(profile).ok_or(Error::NoHermes)?;
    // A dashboard shows its token to every local process, so it is started only for its page.
    command.args(if with_page { &["dashboard", "--no-open", "--skip-build"][..] } else { &["serve"] });
    // Without `--isolated`, a named profile hands over to the default one's server.
    command
        .args(["--isolated", "--host", "127.0.0.1", "--port", "0"])
        .env(TOKEN_VARIABLE, os::random_text::<32>());
    let spawn = || {
        let (inlet, output) = pipe::pipe()?;
        let inlet = inlet.into_blocking_fd()?;
        command
            .stdin(Stdio::null())
            .stdout(inlet.try_clone()?)
            .stderr(inlet)
            .close_inherited_files()
            .supervised();
        std::io::Result::Ok((
            Command::from(command).kill_on_drop(true).spawn()?,
            BufReader::new(output).split(b'\n'),
        ))
    };
    let (mut child, mut lines) = spawn().step("run", "hermes")?;

    let mut last = VecDeque::new();
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line).into_owned();
        if line.starts_with("HERMES_") && line.contains("_READY port=") {
            let process = child.id().and_then(|pid| listener(pid.cast_signed()));
            let gateway = match &process {
                Some(process) => discovery::of_process(process, profile).await?,
                None => None,
            };
            let gateway =
                gateway.ok_or_else(|| Error::Launch("it serves another profile's home".to_owned()))?;
            tokio::spawn(async move {
                let log = async {
                    while let Ok(Some(line)) = lines.next_segment().await {
                        tracing::debug!("hermes: {}", String::from_utf8_lossy(&line));
                    }
                };
                tokio::join!(log, child.wait())
            });
            return Ok((gateway, process));
        }
        last.push_back(line);
        last.drain(..last.len().saturating_sub(QUOTED_LINES));
    }
    Err(Error::Launch(os::quote(&Vec::from(last).join("\n"))))
}

/// The process of a group that has sockets. `hermes` may be a script that runs the real one as its child.
fn listener(group: i32) -> Option<Process> {
    Process::all().find(|process| {
        process.stat().is_some_and(|stat| stat.pgrp == group) && !process.sockets().is_empty()
    })
}
