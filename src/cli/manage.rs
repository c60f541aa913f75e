//! `profile`, `settings` and `sites`.

use std::io::{self, IsTerminal as _};

use anyhow::{bail, ensure};
use clap::Subcommand;

use super::arguments::Format;
use super::output::{self, inert, say, while_spinning};
use crate::hermes::Root;
use crate::hermes::settings::{self, Setting};
use crate::protocol::Site;
use crate::screen::{Losses, Screen};

#[derive(Debug, Subcommand)]
pub(super) enum ProfileCommand {
    /// Make a new, empty profile
    Create { name: String },
    /// Give a bot another name; it keeps its logins, files and timeline, and its links and agent tokens end
    Rename { old: String, new: String },
    /// Delete a bot with its logins, files and timeline; of a profile that is also Hermes's, only botscreen's files go
    Delete {
        name: String,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Debug, Subcommand)]
pub(super) enum SettingsCommand {
    /// List those that can be changed here
    List(Format),
    /// Change one in config.yaml, whose comments stay
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Bring back the default of one
    Unset { key: String },
}

#[derive(Debug, Subcommand)]
pub(super) enum SitesCommand {
    /// List them
    List(Format),
    /// Remove a site's cookies and what it has stored, and close its tabs
    SignOut {
        #[arg(required_unless_present = "all")]
        site: Option<String>,
        /// Of every site; the browser is closed
        #[arg(long, conflicts_with = "site")]
        all: bool,
    },
}

pub(super) fn profile(root: &Root, command: ProfileCommand) -> anyhow::Result<()> {
    match command {
        ProfileCommand::Create { name } => {
            let profile = root.create(&name)?;
            say!(
                "Created {}. Show its screen with: botscreen -p {} up",
                profile.home().display(),
                profile.name()
            )?;
        }
        ProfileCommand::Rename { old, new } => {
            let screen = Screen::new(root.profile(&old)?);
            let renamed = while_spinning("Renaming", |_| screen.rename(&new))?;
            let (old, new) = (screen.profile.name(), renamed.profile.name());
            say!("{old} is now {new}, and its screen is stopped. Its links and agent tokens have ended.")?;
        }
        ProfileCommand::Delete { name, yes } => delete(&Screen::new(root.profile(&name)?), yes)?,
    }
    Ok(())
}

fn delete(screen: &Screen, yes: bool) -> anyhow::Result<()> {
    let (Losses { folder, megabytes, links, tokens, keeps_hermes }, name) =
        (screen.losses()?, screen.profile.name());
    eprintln!(
        "This deletes the logins, files, timeline and history of {name}: all of {} ({megabytes} MB).",
        inert(&folder)
    );
    eprintln!("Links that end: {links}. Agent tokens that end: {tokens}.");
    if keeps_hermes {
        eprintln!(
            "The profile stays for Hermes, with its memory and settings; `hermes profile delete {name}` removes that."
        );
    }
    if !yes {
        eprint!("Delete it? [y/N] ");
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 && !io::stdin().is_terminal() {
            eprintln!();
            bail!("nothing was deleted, since there is nobody to ask; give -y");
        }
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was deleted");
    }
    if let Some(warning) = while_spinning("Deleting", |_| screen.delete())? {
        eprintln!("botscreen: {}", inert(&warning));
    }
    Ok(say!("{name}: deleted")?)
}

pub(super) fn settings(screen: &Screen, command: SettingsCommand) -> anyhow::Result<()> {
    let home = screen.profile.home();
    let change = match command {
        SettingsCommand::List(Format { json: true }) => return output::json(&settings::read(home)?),
        SettingsCommand::List(_) => {
            let row = |Setting { key, value, default }| {
                [key.to_owned(), inert(&value.unwrap_or_default()), default.to_owned()]
            };
            return Ok(output::table(
                ["SETTING", "VALUE", "DEFAULT"],
                settings::read(home)?.into_iter().map(row).collect(),
            )?);
        }
        SettingsCommand::Set { key, value } => (key, value),
        SettingsCommand::Unset { key } => (key, String::new()),
    };
    screen.change_settings(&[change])?;
    Ok(say!("Saved. A screen that runs takes most settings at its next start.")?)
}

pub(super) fn sites(screen: &Screen, command: SitesCommand) -> anyhow::Result<()> {
    match command {
        SitesCommand::List(format) => {
            let sites = while_spinning("Asking the browser", |progress| screen.sites(progress))?;
            let row = |Site { site, cookies }: &Site| [inert(site), cookies.to_string()];
            if format.json {
                output::json(&sites)
            } else {
                Ok(output::table(["SITE", "COOKIES"], sites.iter().map(row).collect())?)
            }
        }
        SitesCommand::SignOut { site, .. } => {
            while_spinning("Signing out", |progress| screen.sign_out(site.as_deref(), progress))?;
            Ok(say!("Signed out of {}.", site.as_deref().map_or_else(|| "all sites".to_owned(), inert))?)
        }
    }
}
