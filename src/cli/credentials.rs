//! `devices`, `agent-token`, and the snippets that connect an agent.

use anyhow::ensure;

use super::arguments::{CredentialsCommand, Format, RemoteFlag};
use super::output::{self, local_time, printable, say};
use crate::hermes::Root;
use crate::screen::{AgentToken, Screen, Snippets};
use crate::state::credentials::{Bearer, Credentials};
use crate::state::served;

pub(super) fn devices(root: &Root, command: CredentialsCommand) -> anyhow::Result<()> {
    let note = "It is revoked. If it had control, it still has; `botscreen release --force` ends that.";
    run(&Credentials::of_devices(root), command, note)
}

/// With no command, it prints a new token.
pub(super) fn agent_token(
    screen: &Screen,
    name: &str,
    command: Option<CredentialsCommand>,
) -> anyhow::Result<()> {
    let profile = &screen.profile;
    if let Some(command) = command {
        return run(&Credentials::of_agents(profile), command, "It is revoked.");
    }
    say!("{}", issue(screen, name)?)?;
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
    Ok(screen.remote_snippets(&served::base(screen.profile.root()), &issue(screen, name)?))
}

fn issue(screen: &Screen, name: &str) -> anyhow::Result<String> {
    let AgentToken { token, is_unconfined } = screen.issue_token(name)?;
    if is_unconfined {
        eprintln!(
            "With `confine: false`, this token's holder can reach all of this user's files, the server's own token included."
        );
    }
    Ok(token)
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
