//! The doctor's checks of whether a person who is away can be reached, and can come.

use std::time::Duration;

use url::Url;

use super::Screen;
use super::notify::setting_of;
use crate::finding::Verdict::{self, Fine, Warning};
use crate::hermes::{Channel, Config, program};
use crate::state::{Reach, served};
use crate::{http_client, os};

const TIMEOUT: Duration = Duration::from_secs(5);

const WAYS: &str = "With Tailscale, run `tailscale serve --bg 9120`; with a tunnel, point it at port 9120. Then give `botscreen serve` \
    that address as --public-url. With a domain whose port 443 leads here, run `botscreen serve --acme DOMAIN`.";

pub(super) fn links(screen: &Screen) -> Verdict {
    let root = screen.profile.root();
    let (base, is_served) = (served::base(root), served::reach(root) != Reach::NoServer);
    let reach = Reach::of(&base);
    let warn = |detail: String| Warning(detail, WAYS.to_owned());
    if reach == Reach::ThisMachine {
        return warn(format!("a phone could not open them, since {base} is this machine's alone"));
    } else if !is_served {
        return Warning(
            format!("a phone could not open them, since no server runs for {base}"),
            "Run `botscreen serve`.".to_owned(),
        );
    } else if let Err(cause) = probe(&base) {
        let fix = "Check the name, the certificate, the firewall, and any proxy or tunnel. A router may let only other machines in, so try a link on a phone.";
        return Warning(
            format!("a phone may not open them, since {base} does not answer from here: {cause}"),
            fix.to_owned(),
        );
    }
    match reach {
        Reach::LocalNetwork => warn(format!("a phone could open {base} only within this network")),
        Reach::Tailnet => Fine(format!("a phone on your tailnet could open {base}")),
        _ if base.scheme() == "http" => {
            warn(format!("a phone could open {base}, but passwords would travel in the clear"))
        }
        _ => Fine(format!("a phone could open {base}, which answers from here")),
    }
}

fn probe(base: &Url) -> Result<(), String> {
    let ask = || {
        let request = http_client::to(base, TIMEOUT)?.get(format!("{base}api/health")).timeout(TIMEOUT);
        anyhow::Ok(os::runtime()?.block_on(async {
            request.send().await?.error_for_status()?.json::<serde_json::Value>().await
        })?)
    };
    match ask() {
        Ok(about) if about["name"] == env!("CARGO_PKG_NAME") => Ok(()),
        Ok(_) => Err("another program is there".to_owned()),
        Err(error) => Err(http_client::cause(error.as_ref())),
    }
}

pub(super) fn notifications(screen: &Screen) -> Option<Verdict> {
    let channels = Config::load_help(screen.profile.home()).ok()?.notify.channels(&screen.profile);
    let flaw = channels.iter().find_map(|channel| match channel {
        Channel::Unreadable(error) => Some(Warning(
            error.to_string(),
            "Correct that file, which this profile inherits from.".to_owned(),
        )),
        Channel::Hermes(..) if program::find().is_none() => Some(Warning(
            "notify_via is set, and Hermes is not found".to_owned(),
            "Put `hermes` on PATH, or set HERMES_EXE.".to_owned(),
        )),
        _ => None,
    });
    let settings: Vec<_> = channels.iter().map(setting_of).collect();
    Some(flaw.unwrap_or_else(|| {
        Fine(if settings.is_empty() {
            "only in an open pane; bot_desktop.notify_url sends them to a phone".to_owned()
        } else {
            format!("through {}; `botscreen notify test` tries that", settings.join(" and "))
        })
    }))
}
