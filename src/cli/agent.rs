//! The agent's side: `env`, `exec`, `screenshot` and `connect hermes`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::bail;

use super::arguments::Format;
use super::output::{self, say};
use crate::desktop::FOREIGN;
use crate::desktop::x11::Picture;
use crate::hermes::{Config, Variables};
use crate::os::Step as _;
use crate::screen::{Agent, Screen};

const JPEG_QUALITY: u8 = 90;

pub(super) fn env(agent: &Agent, format: Format) -> anyhow::Result<()> {
    let variables = agent.variables()?;
    if format.json {
        return output::json(&variables);
    }
    for (name, value) in variables {
        say!("export {}={}", shlex::try_quote(&name)?, shlex::try_quote(&value)?)?;
    }
    Ok(say!("unset {}", FOREIGN.join(" "))?)
}

/// Becomes the program, so its status, signals and terminal are all its own.
pub(super) fn exec(agent: &Agent, words: &[OsString]) -> anyhow::Result<ExitCode> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(agent.variables_for_a_run()?);
    for name in FOREIGN {
        command.env_remove(name);
    }
    let error = command.exec();
    eprintln!("botscreen: cannot run {}: {error}", words[0].display());
    // As a shell would.
    Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
}

pub(super) fn screenshot(agent: &Agent, file: &Path) -> anyhow::Result<()> {
    let encode = match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("png") => Picture::png,
        Some("jpg" | "jpeg") => |picture: &Picture| picture.jpeg(JPEG_QUALITY),
        _ => bail!("the name {} must end in .png, .jpg or .jpeg", file.display()),
    };
    Ok(std::fs::write(file, encode(&agent.screenshot()?)).step("write", file)?)
}

pub(super) fn connect_hermes(screen: &Screen, dry_run: bool, undo: bool) -> anyhow::Result<()> {
    let file = Config::file(screen.profile.home());
    let changes = if undo { screen.disconnect_hermes(dry_run)? } else { screen.connect_hermes(dry_run)? };
    let verb = match (undo, dry_run) {
        _ if changes.is_empty() => "Nothing to change",
        (false, false) => "Set",
        (false, true) => "Would set",
        (true, false) => "Put back",
        (true, true) => "Would put back",
    };
    say!("{verb} in {}", file.display())?;
    for change in &changes {
        say!("  {change}")?;
    }
    if !dry_run && !changes.is_empty() {
        eprintln!("Restart Hermes for this to take effect.");
        if !undo {
            eprintln!(
                "Hermes's browser tools will now refuse private addresses, unless you set security.allow_private_urls."
            );
        }
    }
    if !undo
        && Variables::load(screen.profile.home())?.get("BROWSER_CDP_URL").is_some_and(|url| !url.is_empty())
    {
        eprintln!(
            "BROWSER_CDP_URL is set, and Hermes prefers it to this browser. Remove it from the environment or from .env."
        );
    }
    Ok(())
}
