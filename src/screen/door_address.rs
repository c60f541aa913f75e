//! The address of an agent's door on another server, with its token.

use std::time::Duration;

use reqwest::StatusCode;
use url::Url;

use super::{Error, Result};
use crate::http_client;
use crate::os::{self, Step as _};
use crate::state::credentials;

const TIMEOUT: Duration = Duration::from_secs(20);

/// It has no `Debug`, since it holds a token.
pub(crate) struct DoorAddress {
    /// Of the bot's routes, with no slash at the end.
    base: String,
    pub(super) token: String,
}

impl DoorAddress {
    /// Takes the server's address, or that of any of the bot's routes. `ask` gives the token if the URL has none.
    pub(crate) fn parse(text: &str, ask: impl FnOnce() -> std::io::Result<String>) -> Result<Self> {
        let impossible = |cause: &str| Error::Impossible(cause.to_owned());
        let mut url =
            Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(
                || impossible("expected the server's http or https URL, such as http://127.0.0.1:9120"),
            )?;
        let in_url = url.query_pairs().find(|(name, _)| name == "token").map(|(_, token)| token.into_owned());
        let token = in_url
            .map_or_else(ask, Ok)
            .step("read", "the token")?
            .trim()
            .trim_start_matches('\u{feff}')
            .to_owned();
        let profile = credentials::profile_of_agent(&token)
            .filter(|_| token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)))
            .ok_or_else(|| {
                impossible(
                    "that is no agent's token; `botscreen -p NAME agent-token` on the server prints one",
                )
            })?;
        url.set_query(None);
        url.set_fragment(None);
        let path = format!("{}/", url.path());
        let (prefix, route) = path.rsplit_once("/agent/").unwrap_or((&path, ""));
        if let Some(other) = route.split('/').next().filter(|named| !["", profile].contains(named)) {
            return Err(impossible(&format!("the URL is for the bot {other}, and the token for {profile}")));
        }
        url.set_path(&format!("{}/agent/{profile}", prefix.trim_end_matches('/')));
        Ok(Self { base: url.into(), token })
    }

    pub(super) fn tools_url(&self) -> String {
        format!("{}/mcp?hermes=1", self.base)
    }

    /// Hermes cannot give its browser tools a header.
    pub(super) fn browser_url(&self) -> String {
        format!("{}/cdp?token={}", self.base.replacen("http", "ws", 1), self.token)
    }

    /// Fails unless the server takes the token. It starts no screen.
    pub(super) fn check(&self) -> Result<()> {
        let url = Url::parse(&format!("{}/tools/screen_status", self.base)).expect("the base is a URL");
        let call = async {
            http_client::to(&url, TIMEOUT)?
                .post(url.clone())
                .bearer_auth(&self.token)
                .timeout(TIMEOUT)
                .send()
                .await
        };
        let cause =
            match os::runtime().step("set up", "a runtime")?.block_on(call).map(|answer| answer.status()) {
                Ok(StatusCode::OK) => return Ok(()),
                Ok(StatusCode::UNAUTHORIZED) => "the server does not know this token".to_owned(),
                Ok(StatusCode::FORBIDDEN) => {
                    "the server does not answer to this name; start it with --public-url".to_owned()
                }
                Ok(status) => format!("it has answered {status}"),
                Err(error) => http_client::cause(&error),
            };
        Err(Error::Impossible(format!("cannot use {}: {cause}", self.base)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_of_a_bots_addresses_leads_to_its_routes() {
        let parse = |url: &str| {
            DoorAddress::parse(url, || Ok("agent1.scout.id.secret\r\n".to_owned())).map(|door| door.base)
        };
        for tail in
            ["", "/", "/agent", "/agent/scout", "/agent/scout/mcp?token=agent1.scout.a.b", "/#token=other"]
        {
            assert_eq!(
                parse(&format!(" https://bots.example/a{tail}")).unwrap(),
                "https://bots.example/a/agent/scout"
            );
        }
        assert!(
            ["bots.example", "http://bots.example/agent/other", "http://bots.example?token=x"]
                .map(parse)
                .iter()
                .all(Result::is_err)
        );
    }
}
