//! `serve` and `up`.

use std::io::IsTerminal as _;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, bail};

use super::arguments::ServerFlags;
use super::output::say;
use super::{install, lifecycle, reports};
use crate::bridges::chat::gateway::Front;
use crate::os::{file, sys};
use crate::screen::Screen;
use crate::screen::install::Needs;
use crate::server::{self, Acme, Address, Bound, CertificateFiles, Listen, Settings, Tls, Token};

const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn serve(screen: &Screen, flags: ServerFlags) -> anyhow::Result<()> {
    let (settings, bound) = prepare(screen, flags)?;
    let Bound::Listening(listener, _mark) = bound else {
        bail!("botscreen is already serving on {}", settings.address.listen.socket);
    };
    let mut banner = format!(
        "Listening on {}. The token is in {}.",
        settings.address.listen.socket,
        settings.token.source()
    );
    // Anywhere but on a terminal, this output is likely to be a log, where the token must not go.
    if std::io::stdout().is_terminal() {
        banner = format!("{banner}\n{}", settings.address.link(Some(&screen.profile), &settings.token));
    }
    run(listener, settings, &banner)
}

pub(super) fn up(screen: &Screen, install: bool, flags: ServerFlags) -> anyhow::Result<ExitCode> {
    let novnc_dir = flags.novnc.novnc_dir.clone();
    if install {
        let code = install::install_packages(screen, novnc_dir.as_deref(), true)?;
        if code != ExitCode::SUCCESS {
            return Ok(code);
        }
    }
    let needs = Needs::of(&screen.profile, novnc_dir.as_deref());
    if !needs.missing.is_empty() {
        eprintln!("Missing: {}. {}", needs.missing.join(", "), needs.remedy("Run `botscreen up --install`."));
    }
    // Before the start, so that a taken port does not leave a screen running unseen.
    let (settings, bound) = prepare(screen, flags)?;
    lifecycle::start_quietly(screen)?;
    eprintln!("{}", reports::headline(&screen.status()));

    let (address, public) = (settings.address.listen.socket, &settings.address.public);
    if public.is_none() && address.ip().is_loopback() {
        eprintln!(
            "From another machine, forward the port first: ssh -L {}:{address} USER@HOST",
            address.port()
        );
    }
    let link = settings.address.link(Some(&screen.profile), &settings.token);
    match bound {
        Bound::AlreadyServed => say!("{link}")?,
        Bound::Listening(listener, _mark) => {
            eprintln!("Ctrl+C ends the server; the screen runs on until `botscreen stop`. Open this link:");
            run(listener, settings, &link)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn health(listen: Listen) -> anyhow::Result<()> {
    let base = Address { listen, public: None, certified: None }.base();
    let request =
        crate::http_client::direct(HEALTH_TIMEOUT)?.get(format!("{base}api/health")).timeout(HEALTH_TIMEOUT);
    let response = crate::os::runtime()?.block_on(async { request.send().await?.error_for_status() });
    response
        .map_err(reqwest::Error::without_url)
        .with_context(|| format!("the server at {base} does not answer"))?;
    Ok(())
}

fn prepare(screen: &Screen, mut flags: ServerFlags) -> anyhow::Result<(Settings, Bound)> {
    let root = screen.profile.root();
    let token = Token::load(root)?;
    let tls = match (flags.address.acme, flags.tls_cert.zip(flags.tls_key)) {
        (Some(domain), _) => {
            // The authority checks port 443, so that is the one which leads here.
            flags.public_url.get_or_insert(format!("https://{domain}/").parse()?);
            let folder = root.own_folder().join("acme");
            file::create_private_dir(&folder)?;
            Some(Tls::Acme(Acme { domain, directory: flags.acme_directory, folder }))
        }
        (None, Some((certificate, key))) => {
            Some(Tls::Files(CertificateFiles::load(certificate, key)?.into()))
        }
        (None, None) => None,
    };
    let bound = server::bind(root, flags.address.listen.socket, &token)?;
    let listening = match &bound {
        Bound::Listening(listener, _) => listener.local_addr()?,
        Bound::AlreadyServed => flags.address.listen.socket,
    };
    if tls.is_some() && listening.ip().is_loopback() && flags.public_url.is_none() {
        tracing::warn!(
            "only this machine reaches {listening}; for others, add --listen 0.0.0.0:{}",
            listening.port()
        );
    }
    if tls.is_none()
        && !listening.ip().is_loopback()
        && flags.public_url.as_ref().is_none_or(|url| url.scheme() != "https")
    {
        tracing::warn!(
            "{listening} is open to the network without TLS: the token and keystrokes travel in the clear"
        );
    }
    if matches!(&flags.gateway, Some(Front::At(url)) if url.socket_addrs(|| None).is_ok_and(|all| all.contains(&listening)))
    {
        bail!("--gateway is our own address; it has to be Hermes's, such as http://127.0.0.1:9119");
    }
    flags.address.listen.socket = listening;
    let address = Address {
        listen: flags.address.listen,
        public: flags.public_url,
        certified: tls.as_ref().map(Tls::names),
    };
    Ok((
        Settings {
            profile: screen.profile.clone(),
            address,
            tls,
            token,
            novnc_dir: flags.novnc.novnc_dir,
            frame_origins: flags.frame_origins,
            gateway: flags.gateway,
            gateway_idle: flags.gateway_idle,
            within_dsh: None,
        },
        bound,
    ))
}

pub(super) fn run(listener: std::net::TcpListener, settings: Settings, banner: &str) -> anyhow::Result<()> {
    // One thread carries all bytes, which spares each a hop between threads. Slow work runs on others, which
    // end after ten idle seconds; what they have freed is given back then.
    sys::share_one_heap();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().on_thread_stop(sys::trim_heap).build()?;
    let served = runtime.block_on(server::serve(listener, settings, || say!("{banner}").unwrap_or_default()));
    // A start or an install that is under way goes on without us.
    runtime.shutdown_background();
    served
}
