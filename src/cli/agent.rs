//! The agent's side: `env`, `screenshot`, `browser open` and `connect hermes`.

use std::path::Path;

use anyhow::bail;

use super::arguments::Format;
use super::output::{self, say};
use crate::agent::complete_url;
use crate::guest::{CallError, FOREIGN};
use crate::hermes::{Config, Variables};
use crate::os::Step as _;
use crate::protocol::{self, Actor, Reply, Request};
use crate::screen::Screen;

const AGENT: Actor = Actor::Agent { auto_start: false };

pub(super) fn env(screen: &Screen, format: Format) -> anyhow::Result<()> {
    let variables = screen.variables()?;
    if screen.status().placement != "gateway" {
        eprintln!("These hold inside the sandbox. From this host, use `botscreen exec`.");
    }
    if format.json {
        return output::json(&variables);
    }
    for (name, value) in variables {
        say!("export {}={}", shlex::try_quote(&name)?, shlex::try_quote(&value)?)?;
    }
    Ok(say!("unset {}", FOREIGN.join(" "))?)
}

pub(super) fn screenshot(screen: &Screen, file: &Path) -> anyhow::Result<()> {
    let format = match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("png") => protocol::Format::Png,
        Some("jpg" | "jpeg") => protocol::Format::Jpeg,
        _ => bail!("the name {} must end in .png, .jpg or .jpeg", file.display()),
    };
    let Reply::Picture(picture) = screen.call(&AGENT, Request::Screenshot(format))? else {
        bail!(CallError::Nonsense)
    };
    Ok(std::fs::write(file, picture.bytes).step("write", file)?)
}

pub(super) fn open_url(screen: &Screen, address: Option<&str>) -> anyhow::Result<()> {
    Ok(screen.call(&AGENT, Request::OpenUrl(address.map(complete_url).transpose()?)).map(drop)?)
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
