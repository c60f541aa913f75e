//! Addresses as people and models type them.

use url::Url;

use crate::screen::{Error, Result};

/// Reads an address as a person would type it: with no scheme it is HTTPS, or HTTP on this machine.
pub(crate) fn complete_url(address: &str) -> Result<String> {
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
    match Url::parse(&format!("{scheme}{address}")) {
        Ok(url) if url.scheme() == "javascript" => {
            Err(Error::Impossible("a script is not an address".to_owned()))
        }
        Ok(url) => Ok(url.into()),
        Err(error) => Err(Error::Impossible(format!("{address:.100} is not a URL: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::complete_url;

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
            assert_eq!(complete_url(typed).unwrap(), url);
        }
        assert!(
            ["", "two words", "javascript:alert(1)", "javascript://%0aalert(1)"]
                .iter()
                .all(|typed| complete_url(typed).is_err())
        );
    }
}
