//! `link`.

use std::io::IsTerminal as _;

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::arguments::LinkFlags;
use super::output::say;
use crate::hermes::Profile;
use crate::state::share_link::{self, Role, ShareLink};

/// Black on white whatever the terminal's theme, since not every camera reads a code that is inverted.
const ON_WHITE: &str = "\x1b[38;5;16;48;5;231m";
const PLAIN: &str = "\x1b[0m";

pub(super) fn run(profile: &Profile, flags: LinkFlags) -> anyhow::Result<()> {
    if flags.revoke_all {
        share_link::revoke_all(profile.root())?;
        return Ok(say!(
            "All links are revoked. Whoever had control still has it; `botscreen release --force` ends that."
        )?);
    }
    let base = flags.public_url.unwrap_or_else(|| share_link::base(profile.root()));
    let url = ShareLink::issue(profile, if flags.watch { Role::Watch } else { Role::Control }, flags.ttl)?
        .url(&base);
    if std::io::stdout().is_terminal() {
        for line in
            QrCode::with_error_correction_level(&url, EcLevel::L)?.render::<Dense1x2>().build().lines()
        {
            say!("{ON_WHITE}{line}{PLAIN}")?;
        }
        if matches!(base.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            eprintln!("This link works only on this machine. For a phone, give the server a --public-url.");
        }
    }
    Ok(say!("{url}")?)
}
