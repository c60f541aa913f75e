//! The server behind DSH's panel. Its token is made for this run, and goes only to DSH's signed-in page.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::{Context as _, anyhow};
use serde_json::json;

use crate::bridges::dsh::{Bridge, Capability, Error};
use crate::cli::output::say;
use crate::hermes::Root;
use crate::os::process::{Process, Signal};
use crate::server::{self, Address, Settings, Token};

/// The same one each time, so that the browser keeps its preferences and a forwarded port keeps working.
const USUAL_PORT: u16 = 9121;

/// Prints one line of JSON, with the pane's `url` or an `error`.
pub(super) fn serve(bridge: &Bridge, origin: String) -> anyhow::Result<()> {
    let (listener, settings) = match prepare(bridge, origin) {
        Ok(prepared) => prepared,
        Err(error) => return Ok(say!("{}", json!({"error": format!("{error:#}")}))?),
    };
    std::thread::Builder::new().spawn(|| {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
        Process::current().map(|us| us.signal(Signal::TERM))
    })?;
    let banner = json!({"url": settings.address.link(None, &settings.token)});
    crate::cli::serve::run(listener, settings, &banner.to_string())
}

fn prepare(bridge: &Bridge, origin: String) -> anyhow::Result<(TcpListener, Settings)> {
    let settings = bridge.settings()?;
    if !settings.is_on(Capability::Screen)? {
        return Err(Error::Off(Capability::Screen).into());
    }
    let pane = settings.pane()?;
    let public = pane.public_url.as_deref().map(server::parse_public_url).transpose();
    let public = public.map_err(|cause| anyhow!("screen.public_url: {cause}"))?;
    let listen = server::parse_listen(pane.listen.as_deref().unwrap_or(&USUAL_PORT.to_string()));
    let mut listen = listen.map_err(|cause| anyhow!("screen.listen: {cause}"))?;
    let listener = match TcpListener::bind(listen.socket) {
        Err(_) if pane.listen.is_none() && public.is_none() => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)),
        bound => bound,
    };
    let listener = listener.with_context(|| format!("cannot listen on {}", listen.socket))?;
    listen.socket = listener.local_addr()?;
    let settings = Settings {
        // The settings page is where a wrong home is put right.
        profile: bridge.bot().or_else(|_| Root::from_environment()?.select(None))?,
        address: Address { listen, public, certified: None },
        tls: None,
        token: Token::for_this_run(),
        novnc_dir: crate::os::variable("BOTSCREEN_NOVNC_DIR").map(Into::into),
        frame_origins: vec![origin],
        gateway: None,
        gateway_idle: Duration::from_mins(5),
        within_dsh: Some(bridge.dsh.name.clone()),
    };
    Ok((listener, settings))
}
