//! Finding a bot's running gateway. A standalone one leaves no file, so the kernel is asked, which also
//! proves that a port is our own user's Hermes before any token goes to it.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use url::Url;

use super::{Gateway, TOKEN_VARIABLE, control};
use crate::bridges::chat::{Error, Result};
use crate::hermes::{Profile, Root, Variables};
use crate::os;
use crate::os::net::{self, TcpNetEntry, TcpState};
use crate::os::process::Process;

/// One that serves the dashboard's page comes first, so that the chat and the page share their sessions.
/// The error tells of one that is the profile's and cannot be used.
pub(super) async fn find(profile: &Profile) -> Result<Option<Gateway>> {
    for folder in [profile.home(), profile.root().path()] {
        if let Some(gateway) = control::identify(folder, profile).await {
            return Ok(Some(gateway));
        }
    }
    let mut servers: Vec<_> =
        os::blocking(|| Process::all().filter_map(|process| Some((role(&process)?, process))).collect())
            .await;
    servers.sort_by_key(|(role, _)| *role != "dashboard");
    let mut outcome = Ok(None);
    for (_, process) in servers {
        match of_process(&process, profile).await {
            Ok(Some(gateway)) => return Ok(Some(gateway)),
            Ok(None) => {}
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

/// The gateway in a process, if it serves this profile.
pub(super) async fn of_process(process: &Process, profile: &Profile) -> Result<Option<Gateway>> {
    let (sockets, us) = (process.sockets(), os::user::uid());
    let listens = |socket: &TcpNetEntry| {
        socket.state == TcpState::Listen && socket.uid == us && sockets.contains(&socket.inode)
    };
    let mut outcome = Ok(None);
    for mut address in tcp_sockets()
        .await
        .into_iter()
        .filter(listens)
        .map(|socket| socket.local_address)
        .collect::<Vec<SocketAddr>>()
    {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let base = Url::parse(&format!("http://{address}/")).map_err(Error::down)?;
        let mut gateway = Gateway { base, token: None, control: None };
        match gateway.home().await {
            Ok(Some(home)) if profile.is_at(&home) => {
                gateway.token = Some(token_of(process, &gateway, profile).await?);
                return Ok(Some(gateway));
            }
            Err(Error::Down(cause)) if was_started_for(process, profile) => {
                outcome = Err(Error::Down(format!("{cause} (process {})", process.pid())));
            }
            _ => {}
        }
    }
    outcome
}

/// For a Hermes that does not say whose it is.
fn was_started_for(process: &Process, profile: &Profile) -> bool {
    let usual = || process.variable("HOME").map(Root::usual_path);
    let home = process.variable("HERMES_HOME").map(PathBuf::from).or_else(usual);
    let name = process.arguments().into_iter().skip_while(|word| word != "-p" && word != "--profile").nth(1);
    let theirs = home.and_then(|home| Root::of(&home).ok()?.select(name.as_deref()).ok());
    theirs.is_some_and(|theirs| theirs.home() == profile.home())
}

/// In the order in which Hermes itself decides.
async fn token_of(process: &Process, gateway: &Gateway, profile: &Profile) -> Result<String> {
    let set = Variables::load(profile.home())?.in_file(TOKEN_VARIABLE);
    match set
        .or_else(|| process.variable(TOKEN_VARIABLE)?.into_string().ok())
        .filter(|token| !token.is_empty())
    {
        Some(token) => Ok(token),
        None => token_in_page(gateway).await.ok_or(Error::Unauthorized),
    }
}

/// Says whether any client is connected to a port of this machine.
pub(super) async fn has_clients(port: u16) -> bool {
    tcp_sockets()
        .await
        .iter()
        .any(|socket| socket.state == TcpState::Established && socket.local_address.port() == port)
}

async fn tcp_sockets() -> Vec<TcpNetEntry> {
    os::blocking(|| net::tcp_sockets().collect()).await
}

/// The subcommand of a Hermes that may be a gateway.
fn role(process: &Process) -> Option<String> {
    let is_hermes = |word: &String| Path::new(word).ends_with("hermes") || word.starts_with("hermes_cli");
    let mut after_hermes = process.arguments().into_iter().skip_while(|word| !is_hermes(word));
    after_hermes.find(|word| word == "serve" || word == "dashboard")
}

/// A dashboard that was given no token makes one up, and puts it in its page.
async fn token_in_page(gateway: &Gateway) -> Option<String> {
    let page = gateway.get("/").await.ok()??;
    let (_, rest) = std::str::from_utf8(&page).ok()?.split_once("__HERMES_SESSION_TOKEN__=\"")?;
    Some(rest.split_once('"')?.0.to_owned())
}
