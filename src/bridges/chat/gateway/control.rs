//! The control socket of a canonical gateway, which tells where it listens and hands out tickets.

use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hyper::header::HeaderValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use url::Url;

use super::{Gateway, TOKEN_VARIABLE};
use crate::bridges::chat::{Error, Result};
use crate::hermes::{Profile, Variables};
use crate::os::{self, file};

const SUBPROTOCOL: &str = "hermes-gateway-v1";

#[derive(Clone)]
pub(super) struct Control {
    socket: PathBuf,
    /// The profile's home, as the gateway spells it. A ticket opens that profile alone, unless it is for the host.
    profile_id: String,
    pub(super) is_for_host: bool,
    instance_id: String,
    pub(super) pid: Option<i32>,
}

/// The gateway whose control socket is in `folder`, if it is ready and serves this profile. It starts nothing.
pub(super) async fn identify(folder: &Path, profile: &Profile) -> Option<Gateway> {
    let socket = socket_in(folder);
    let (about, pid) = ask_who(&socket).await.ok()?;
    let is_ours = |served: &&Value| served["home"].as_str().is_some_and(|home| profile.is_at(home.as_ref()));
    let served = about["served_profiles"].as_array()?.iter().find(is_ours)?;
    let base = Url::parse(about["api_origin"].as_str()?).ok().filter(is_loopback)?;
    let control = Control {
        socket,
        profile_id: served["profile_id"].as_str()?.to_owned(),
        instance_id: about["instance_id"].as_str()?.to_owned(),
        pid,
        is_for_host: false,
    };
    let token = Variables::load(profile.home()).ok()?.get(TOKEN_VARIABLE).filter(|token| !token.is_empty());
    (about["state"] == "ready").then_some(Gateway { base, token, control: Some(control) })
}

/// Says whether a gateway answers there, ready or not.
pub(super) async fn is_there(folder: &Path) -> bool {
    ask_who(&socket_in(folder)).await.is_ok()
}

fn socket_in(folder: &Path) -> PathBuf {
    file::peek(&folder.join("gateway.sock.path")).map_or_else(|| folder.join("gateway.sock"), PathBuf::from)
}

async fn ask_who(socket: &Path) -> Result<(Value, Option<i32>)> {
    ask(socket, json!({"protocol": 1, "id": 1, "verb": "identify"})).await
}

impl Control {
    /// The header that opens the socket, once and within 30 s.
    pub(super) async fn subprotocols(&self) -> Result<HeaderValue> {
        let mut params =
            json!({"profile_id": self.profile_id, "instance_id": self.instance_id, "purpose": "interactive"});
        if self.is_for_host {
            params["scope"] = "host".into();
        }
        let (granted, _) =
            ask(&self.socket, json!({"protocol": 1, "id": 1, "verb": "session-ticket", "params": params}))
                .await?;
        let ticket = granted["ticket"].as_str().unwrap_or_default();
        HeaderValue::from_str(&format!("{SUBPROTOCOL}, hermes-gateway-ticket.{ticket}")).map_err(Error::down)
    }
}

/// One line each way. Gives the result, and the pid of the gateway.
async fn ask(socket: &Path, request: Value) -> Result<(Value, Option<i32>)> {
    let us = os::user::uid();
    let exchange = async {
        let mut stream = os::asynchronous(file::connect(socket)?)?;
        let peer = stream.peer_cred()?;
        if peer.uid() != us || socket.metadata()?.mode() & 0o077 != 0 {
            return Err(std::io::Error::other("its control socket is not ours alone"));
        }
        stream.write_all(format!("{request}\n").as_bytes()).await?;
        let mut line = String::new();
        BufReader::new(stream.take(1 << 20)).read_line(&mut line).await?;
        Ok((serde_json::from_str::<Value>(&line)?, peer.pid()))
    };
    let (mut answer, pid) = tokio::time::timeout(Duration::from_secs(5), exchange)
        .await
        .map_err(Error::down)?
        .map_err(Error::down)?;
    if answer["ok"] == false {
        Err(Error::down(&answer["error"]))
    } else {
        Ok((answer["result"].take(), pid))
    }
}

fn is_loopback(url: &Url) -> bool {
    let address =
        url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().ok());
    url.scheme() == "http" && address.is_some_and(|address| address.is_loopback())
}
