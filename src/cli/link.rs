//! `link`.

use std::io::IsTerminal as _;

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::arguments::{CredentialsCommand, Format, LinkFlags};
use super::output::{self, say};
use crate::hermes::Profile;
use crate::state::share_link::{self, ListedLink, Role, ShareLink};
use crate::state::{Reach, served};

/// Black on white whatever the terminal's theme, since not every camera reads a code that is inverted.
const ON_WHITE: &str = "\x1b[38;5;16;48;5;231m";
const PLAIN: &str = "\x1b[0m";

pub(super) fn run(profile: &Profile, flags: LinkFlags) -> anyhow::Result<()> {
    if let Some(command) = flags.command {
        return manage(profile, command);
    } else if flags.revoke_all {
        share_link::revoke_all(profile.root())?;
        return Ok(say!(
            "All links are revoked. Whoever had control still has it; `botscreen release --force` ends that."
        )?);
    }
    let base = flags.public_url.unwrap_or_else(|| served::base(profile.root()));
    let url = ShareLink::issue(
        profile,
        if flags.watch { Role::Watch } else { Role::Control },
        flags.ttl,
        &flags.name,
    )?
    .url(&base);
    if std::io::stdout().is_terminal() {
        for line in
            QrCode::with_error_correction_level(&url, EcLevel::L)?.render::<Dense1x2>().build().lines()
        {
            say!("{ON_WHITE}{line}{PLAIN}")?;
        }
        if let Some(flaw) = Reach::of(&base).flaw() {
            eprintln!("This link {flaw}. `botscreen doctor` says how to change that.");
        }
    }
    Ok(say!("{url}")?)
}

fn manage(profile: &Profile, command: CredentialsCommand) -> anyhow::Result<()> {
    match command {
        CredentialsCommand::List(Format { json: true }) => output::json(&share_link::list(profile)),
        CredentialsCommand::List(_) => {
            let row = |ListedLink { id, name, role, expires }| {
                let expires = output::local_time(std::time::Duration::from_secs(expires).as_secs_f64());
                [
                    id,
                    if role == Role::Watch { "watch" } else { "control" }.to_owned(),
                    expires,
                    output::inert(&name),
                ]
            };
            Ok(output::table(
                ["ID", "CAN", "EXPIRES", "NAME"],
                share_link::list(profile).into_iter().map(row).collect(),
            )?)
        }
        CredentialsCommand::Revoke { id } => {
            anyhow::ensure!(
                share_link::revoke(profile, id.trim())?,
                "no link has the id {id:?}; `link list` shows the ids"
            );
            Ok(say!(
                "It is revoked. If it had control, it still has; `botscreen release --force` ends that."
            )?)
        }
    }
}
