//! Pairing a device: the owner's pane shows a code, and the device that brings it is remembered.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response};
use serde::Deserialize;
use serde_json::json;
use subtle::ConstantTimeEq as _;

use super::App;
use super::limits::Exhausted;
use crate::os::{self, blocking, lock};

pub(super) const LIFETIME: Duration = Duration::from_mins(5);

/// Crockford's base 32, which has no letters that look like digits.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A code that works once. A server has one at a time. It has no `Debug`, being a secret.
pub(super) struct Offer {
    /// 80 bits, short enough to type.
    code: [u8; 16],
    expiry: Instant,
    /// The device that has made it, whose revocation ends it.
    maker: Option<String>,
}

impl Offer {
    pub(super) fn new(maker: Option<String>, now: Instant) -> Self {
        Self {
            code: os::random().map(|byte| ALPHABET[usize::from(byte) % ALPHABET.len()]),
            expiry: now + LIFETIME,
            maker,
        }
    }

    pub(super) fn code(&self) -> String {
        self.code.chunks(4).map(String::from_utf8_lossy).collect::<Vec<_>>().join("-")
    }

    fn is_met_by(&self, typed: &str, now: Instant) -> bool {
        let meant = |byte: u8| match byte.to_ascii_uppercase() {
            b'O' => b'0',
            b'I' | b'L' => b'1',
            other => other,
        };
        let typed: Vec<_> = typed.bytes().filter(u8::is_ascii_alphanumeric).map(meant).collect();
        now < self.expiry && typed.ct_eq(&self.code).into()
    }
}

#[derive(Deserialize)]
pub(super) struct Claim {
    code: String,
    name: String,
}

pub(super) async fn redeem(
    State(app): State<Arc<App>>,
    Json(Claim { code, name }): Json<Claim>,
) -> Result<Response, Exhausted> {
    let refusal = (StatusCode::FORBIDDEN, "the code is wrong, has been used or has expired\n");
    let Some(offer) = lock(&app.pairing).take_if(|offer| offer.is_met_by(&code, Instant::now())) else {
        return lock(&app.failures).add(Instant::now()).map(|()| refusal.into_response());
    };
    let remember = move || {
        let devices = app.devices();
        offer.maker.is_none_or(|maker| devices.has(&maker)).then(|| devices.issue(&name))
    };
    Ok(match blocking(remember).await {
        Some(Ok(credential)) => Json(json!({"token": credential})).into_response(),
        Some(Err(error)) => (StatusCode::CONFLICT, error.to_string()).into_response(),
        None => refusal.into_response(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_as_people_type_it_for_five_minutes() {
        let now = Instant::now();
        let offer = Offer { code: *b"01ABCDEFGHJKMNPQ", ..Offer::new(None, now) };
        assert!(offer.is_met_by(&offer.code(), now) && offer.is_met_by(" olab cdef–ghjk mnpq\n", now));
        assert!(
            !offer.is_met_by("01AB-CDEF-GHJK-MNP", now) && !offer.is_met_by(&offer.code(), now + LIFETIME)
        );
    }
}
