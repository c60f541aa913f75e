//! The agent's side: `env`, `screenshot`, `browser open`, `ask` and `connect hermes`.

use std::io::IsTerminal as _;
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;

use super::arguments::{AskFlags, Format};
use super::output::{self, printable, say};
use crate::agent::complete_url;
use crate::guest::{CallError, FOREIGN};
use crate::hermes::{Config, Variables, caller};
use crate::os::Step as _;
use crate::protocol::{self, Actor, HelpSent, Notification, Reply, Request};
use crate::screen::{DoorAddress, Screen};
use crate::state::Outcome;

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
    let Reply::Picture(picture) = screen.call(&AGENT, Request::Screenshot(Some(format)))? else {
        bail!(CallError::Nonsense)
    };
    Ok(std::fs::write(file, picture.bytes).step("write", file)?)
}

pub(super) fn open_url(screen: &Screen, address: Option<&str>) -> anyhow::Result<()> {
    Ok(screen.call(&AGENT, Request::OpenUrl(address.map(complete_url).transpose()?)).map(drop)?)
}

pub(super) fn ask(
    screen: &Screen,
    AskFlags { reason, wait, format, .. }: AskFlags,
) -> anyhow::Result<ExitCode> {
    let Some(reason) = reason else {
        screen.call(&AGENT, Request::WithdrawHelp)?;
        if format.json {
            output::json(&serde_json::json!({"outcome": "withdrawn"}))?;
        } else {
            say!("withdrawn")?;
        }
        return Ok(ExitCode::SUCCESS);
    };
    let is_hermes = caller::profile_of_parent().is_some();
    let Reply::HelpSent(HelpSent { id, notification, link, reach }) =
        screen.call(&AGENT, Request::AskForHelp { reason, is_hermes })?
    else {
        bail!(CallError::Nonsense)
    };
    let notified = match notification {
        Notification::None => {
            "nobody is notified, since none of bot_desktop.notify_url, notify_via and notify_command is set"
        }
        Notification::Sent | Notification::Repeated => "a notification has gone out",
        Notification::Failed => "the notification could not be sent",
        Notification::OverLimit => "this bot has sent all the notifications that it may in an hour",
    };
    eprintln!("The pane shows the request ({id}); {notified}.");
    if let Some(flaw) = reach.flaw().filter(|_| link.is_some() || notification != Notification::None) {
        eprintln!("The link {flaw}; see `botscreen doctor`.");
    }
    if !wait {
        if format.json {
            output::json(
                &serde_json::json!({"outcome": "waiting", "notification": notification, "link": link, "reach": reach}),
            )?;
        } else {
            link.map(|link| say!("{link}")).transpose()?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    link.inspect(|link| eprintln!("{link}"));
    let standing = screen.await_person(None, is_hermes, &|| false)?;
    if format.json {
        output::json(&standing)?;
    } else {
        say!(
            "{}",
            printable(
                &[standing.outcome]
                    .into_iter()
                    .chain(standing.note.as_deref())
                    .collect::<Vec<_>>()
                    .join(": ")
            )
        )?;
    }
    Ok(if standing.outcome == Outcome::Done.word() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn ask_for_token() -> std::io::Result<String> {
    if std::io::stdin().is_terminal() {
        eprint!("The token from `botscreen agent-token` on the server: ");
    }
    std::io::stdin().lines().next().unwrap_or(Ok(String::new()))
}

pub(super) fn connect_hermes(
    screen: &Screen,
    dry_run: bool,
    undo: bool,
    url: Option<&str>,
) -> anyhow::Result<()> {
    let door = url.map(|url| DoorAddress::parse(url, ask_for_token)).transpose()?;
    let file = Config::file(screen.profile.home());
    let changes = if undo {
        screen.disconnect_hermes(dry_run)?
    } else {
        screen.connect_hermes(door.as_ref(), dry_run)?
    };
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
