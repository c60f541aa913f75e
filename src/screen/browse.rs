//! The screen's browser, as the agent reaches it.

use url::Url;

use super::{Agent, Error, Result, Screen};
use crate::browser::Occupant;
use crate::browser::endpoint::{self, EndpointError};
use crate::desktop::keeper::Record;
use crate::desktop::{Owner, processes};

impl Agent {
    /// The URL of the DevTools gate. Asking for it does not start the browser.
    pub(crate) fn browser_endpoint(&self) -> Result<String> {
        Ok(endpoint::url(self.gate_port()?))
    }

    /// Brings the browser forward, with `address` in a new tab.
    pub(crate) fn open_url(&self, address: Option<&str>) -> Result<()> {
        let url = address.map(complete).transpose()?;
        self.screen.fenced(|_| Ok(endpoint::open(self.gate_port()?, url.as_ref().map(Url::as_str))?))
    }

    fn gate_port(&self) -> Result<u16> {
        self.wake()?;
        Ok(self.screen.gate_port().ok_or(EndpointError::NoGate)?)
    }
}

impl Screen {
    /// Where the gate of a running screen listens.
    pub(super) fn gate_port(&self) -> Option<u16> {
        let keeper = Owner::find(&self.state).filter(|owner| !matches!(owner, Owner::Launcher(_)));
        keeper.and_then(|_| Record::load(&self.state)?.devtools_port)
    }

    pub(super) fn is_behind_gate(&self, occupant: &Occupant) -> bool {
        let Occupant::Here(browser) = occupant else { return false };
        occupant.has_pipe()
            && processes::members(&self.state, None).iter().any(|member| member.pid() == browser.pid())
    }
}

/// Reads an address as a person would type it: with no scheme it is HTTPS, or HTTP on this machine.
fn complete(address: &str) -> Result<Url> {
    let address = address.trim();
    let has_scheme = address.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']))
        || address.starts_with("about:")
        || address.starts_with("data:");
    let scheme = match address.split([':', '/', '?', '#']).next() {
        _ if has_scheme => "",
        Some("localhost" | "127.0.0.1") => "http://",
        Some("") if address.starts_with('/') => "file://",
        _ => "https://",
    };
    Url::parse(&format!("{scheme}{address}"))
        .map_err(|error| Error::Impossible(format!("{address:.100} is not a URL: {error}")))
}

#[cfg(test)]
mod tests {
    use super::complete;

    #[test]
    fn an_address_is_read_as_in_an_address_bar() {
        for (typed, url) in [
            (" example.com/a b ", "https://example.com/a%20b"),
            ("example.com:8443", "https://example.com:8443/"),
            ("localhost:3000", "http://localhost:3000/"),
            ("/tmp/page.html", "file:///tmp/page.html"),
            ("example.com/login?next=https://a.example", "https://example.com/login?next=https://a.example"),
            ("localhost?next=http://a.example", "http://localhost/?next=http://a.example"),
            ("about:blank", "about:blank"),
        ] {
            assert_eq!(complete(typed).unwrap().as_str(), url);
        }
        assert!(["", "two words", "javascript:alert(1)"].iter().all(|typed| complete(typed).is_err()));
    }
}
