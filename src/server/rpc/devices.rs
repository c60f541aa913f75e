//! The methods for the owner's devices, and for trying notifications.

use std::time::Instant;

use qrcode::{Color, EcLevel, QrCode};
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::methods::{DONE, Done, NoParams};
use super::sharing::RevokeParams;
use super::wire::Fault;
use crate::os::{blocking, lock};
use crate::screen::{Screen, Trial};
use crate::server::pairing::{self, Offer};
use crate::server::screen_events::ScreenEvents;
use crate::state::Reach;
use crate::state::credentials::Bearer;

#[derive(Serialize)]
pub(super) struct Listing {
    devices: Vec<Bearer>,
}

pub(super) async fn list(caller: &Caller, _: &ScreenEvents, _: NoParams) -> Result<Listing, Fault> {
    let devices = caller.app.devices();
    Ok(Listing { devices: blocking(move || devices.list()).await })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RememberParams {
    name: String,
}

#[derive(Serialize)]
pub(super) struct Remembered {
    token: String,
}

pub(super) async fn remember(
    caller: &Caller,
    _: &ScreenEvents,
    RememberParams { name }: RememberParams,
) -> Result<Remembered, Fault> {
    let devices = caller.app.devices();
    let token = blocking(move || devices.issue(&name));
    Ok(Remembered { token: token.await.map_err(Fault::display)? })
}

pub(super) async fn revoke(
    caller: &Caller,
    _: &ScreenEvents,
    RevokeParams { id }: RevokeParams,
) -> Result<Done, Fault> {
    let devices = caller.app.devices();
    let was_known = blocking(move || devices.revoke(&id)).await.map_err(Fault::display)?;
    was_known.then_some(DONE).ok_or_else(|| Fault::display("there is no such device"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PairParams {
    base: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Invitation {
    url: String,
    code: String,
    /// The rows of the URL's QR code, with `#` for a dark module.
    qr: Vec<String>,
    reach: Reach,
    expires_in: u64,
}

pub(super) fn pair(
    caller: &Caller,
    _: &ScreenEvents,
    PairParams { base }: PairParams,
) -> std::future::Ready<Result<Invitation, Fault>> {
    let base = caller.base(base.as_deref());
    let code = lock(&caller.app.pairing).insert(Offer::new(caller.device.clone(), Instant::now())).code();
    let url = format!("{base}#pair={code}");
    std::future::ready(QrCode::with_error_correction_level(&url, EcLevel::M).map_err(Fault::display).map(
        |qr| {
            let row = |modules: &[Color]| modules.iter().map(|module| module.select('#', ' ')).collect();
            let qr = qr.to_colors().chunks(qr.width()).map(row).collect();
            Invitation { url, code, qr, reach: Reach::of(&base), expires_in: pairing::LIFETIME.as_secs() }
        },
    ))
}

pub(super) async fn test_notifications(
    _: &Caller,
    events: &ScreenEvents,
    _: NoParams,
) -> Result<Trial, Fault> {
    Ok(events.run(Screen::test_notifications).await?)
}
