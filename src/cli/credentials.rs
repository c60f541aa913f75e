//! `devices`, `agent-token`, and the snippets that connect an agent.

use anyhow::ensure;

use super::arguments::{CredentialsCommand, Format, RemoteFlag};
use super::output::{self, local_time, printable, say};
use crate::hermes::{Config, Placement, Profile, Root};
use crate::screen::{Screen, Snippets};
use crate::state::credentials::{Bearer, Credentials};
use crate::state::served;

pub(super) fn devices(root: &Root, command: CredentialsCommand) -> anyhow::Result<()> {
    let note = "It is revoked. If it had control, it still has; `botscreen release --force` ends that.";
    run(&Credentials::of_devices(root), command, note)
}

/// With no command, it prints a new token.
pub(super) fn agent_token(
    profile: &Profile,
    name: &str,
    command: Option<CredentialsCommand>,
) -> anyhow::Result<()> {
    let tokens = Credentials::of_agents(profile);
    if let Some(command) = command {
        return run(&tokens, command, "It is revoked.");
    }
    say!("{}", issue(profile, name)?)?;
    let base = served::base(profile.root());
    eprintln!(
        "It is shown only now. While `botscreen serve` runs, it opens {base}agent/{}/mcp",
        profile.name()
    );
    Ok(())
}

pub(super) fn snippets(
    screen: &Screen,
    RemoteFlag { remote }: RemoteFlag,
    name: &str,
) -> anyhow::Result<Snippets> {
    if !remote {
        return Ok(screen.snippets()?);
    }
    Ok(screen.remote_snippets(&served::base(screen.profile.root()), &issue(&screen.profile, name)?))
}

fn issue(profile: &Profile, name: &str) -> anyhow::Result<String> {
    if Config::load(profile.home()).is_ok_and(|config| !config.confine && config.placement == Placement::Host)
    {
        eprintln!(
            "With `confine: false`, this token's holder can reach all of this user's files, the server's own token included."
        );
    }
    Ok(Credentials::of_agents(profile).issue(name)?)
}

fn run(credentials: &Credentials, command: CredentialsCommand, when_revoked: &str) -> anyhow::Result<()> {
    match command {
        CredentialsCommand::List(Format { json: true }) => output::json(&credentials.list()),
        CredentialsCommand::List(_) => {
            let row = |Bearer { id, name, added, last_seen }| {
                [id, local_time(added), local_time(last_seen), printable(&name)]
            };
            Ok(output::table(
                ["ID", "ADDED", "LAST SEEN", "NAME"],
                credentials.list().into_iter().map(row).collect(),
            )?)
        }
        CredentialsCommand::Revoke { id } => {
            ensure!(credentials.revoke(id.trim())?, "none has the id {id:?}; `list` shows the ids");
            Ok(say!("{when_revoked}")?)
        }
    }
}
