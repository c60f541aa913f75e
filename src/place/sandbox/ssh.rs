//! An SSH host, through the system's OpenSSH with the user's own config and host-key checking.

use std::process::Command;

use super::{Channel, Result};
use crate::hermes::SshTerminal;
use crate::state::ControlDir;

/// These go before the user's config, and so win over it.
const OPTIONS: [&str; 11] = [
    // Nobody is there to answer a prompt, so an unknown host key is refused unless the config accepts it.
    "BatchMode=yes",
    // One connection for each screen. Its socket is in the working directory, so its name stays short.
    "ControlMaster=auto",
    "ControlPath=ssh-%C.sock",
    "ControlPersist=30",
    // A dead connection has to end, or every retry would wait on it.
    "ServerAliveInterval=2",
    "ServerAliveCountMax=4",
    // The sandbox gets no way back to this host.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    // The channel is binary, and the command is ours.
    "RequestTTY=no",
    "RemoteCommand=none",
];

fn ssh(host: &SshTerminal, state: &ControlDir) -> Command {
    let mut command = Command::new("ssh");
    command.current_dir(state.path()).args(OPTIONS.iter().flat_map(|option| ["-o", option]));
    if let Some(user) = &host.user {
        command.args(["-l", user]);
    }
    if let Some(port) = host.port {
        command.args(["-p", &port.to_string()]);
    }
    if let Some(key) = &host.key {
        command.arg("-i").arg(key);
    }
    command
}

pub(super) fn command(host: &SshTerminal, state: &ControlDir, script: &str) -> Command {
    // The login shell reads this, and it may be fish or csh.
    let line = format!("sh -c '{}'", script.replace('\'', r"'\''"));
    let mut command = ssh(host, state);
    command.args(["--", &host.host, &line]);
    command
}

/// Ends the shared connection.
pub(super) async fn hang_up(host: &SshTerminal, state: &ControlDir) -> Result<()> {
    let mut command = ssh(host, state);
    command.args(["-O", "exit", "--", &host.host]);
    Channel::of(command)?.converse(tokio::io::empty()).await;
    Ok(())
}

/// What to do about one of OpenSSH's stderr, as a sentence to add to it.
pub(super) fn advice(host: &SshTerminal, complaint: &str) -> Option<String> {
    if complaint.contains("Host key verification failed") {
        let port = host.port.map(|port| format!("-p {port} ")).unwrap_or_default();
        return Some(format!(" Run `ssh {port}{}` once to check its key", host.host));
    }
    complaint.contains("Permission denied").then(|| {
        " Set terminal.ssh_user and terminal.ssh_key, or load the key into your SSH agent".to_owned()
    })
}
