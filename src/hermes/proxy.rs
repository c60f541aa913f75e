//! The proxy through which a screen reaches the web.

use serde::{Deserialize, Serialize};
use url::Url;

use super::section::{Section, switch};
use super::{ConfigError, caller};

/// Each is a URL that may have a password, so its `Debug` shows nothing.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Proxies {
    pub(crate) http: String,
    pub(crate) https: String,
    /// As `no_proxy` has it.
    pub(crate) bypass: String,
}

impl std::fmt::Debug for Proxies {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Proxies")
    }
}

/// What a profile's own files say.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ProxySetting {
    #[default]
    Unset,
    Off,
    Given(Proxies),
}

impl ProxySetting {
    pub(super) fn read(ours: &mut Section<'_>) -> Result<Self, ConfigError> {
        let variables = ours.variables;
        let bypass =
            either_case("no_proxy", |name| variables.get(name)).map(|(_, hosts)| hosts).unwrap_or_default();
        Ok(match ours.take_text("proxy")? {
            Some(text) if switch(&text) == Some(false) || text.eq_ignore_ascii_case("none") => Self::Off,
            Some(text) => {
                let url = parse("bot_desktop.proxy", &text)?;
                Self::Given(Proxies { http: url.clone(), https: url, bypass })
            }
            None => from_variables(|name| variables.in_file(name))?
                .map_or(Self::Unset, |found| Self::Given(Proxies { bypass, ..found })),
        })
    }

    /// Hermes keeps most of its variables from an MCP server, so those of a Hermes that has started us count too.
    pub(crate) fn or_environment(self) -> Result<Option<Proxies>, ConfigError> {
        match self {
            Self::Off => Ok(None),
            Self::Given(proxies) => Ok(Some(proxies)),
            Self::Unset => {
                from_variables(|name| std::env::var(name).ok().or_else(|| caller::variable_of_hermes(name)))
            }
        }
    }
}

fn either_case(name: &str, get: impl Fn(&str) -> Option<String>) -> Option<(String, String)> {
    let with_value = |name: String| {
        get(&name).map(|value| (name, value.trim().to_owned())).filter(|(_, value)| !value.is_empty())
    };
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(with_value)
}

/// A proxy for one scheme alone serves the other too, so that nothing goes direct unasked.
fn from_variables(get: impl Fn(&str) -> Option<String>) -> Result<Option<Proxies>, ConfigError> {
    let first = |names: [&str; 3]| {
        names.into_iter().find_map(|name| either_case(name, &get)).map(|(name, text)| parse(&name, &text))
    };
    let found = first(["http_proxy", "all_proxy", "https_proxy"]).zip(first([
        "https_proxy",
        "all_proxy",
        "http_proxy",
    ]));
    let bypass = either_case("no_proxy", &get).map(|(_, hosts)| hosts).unwrap_or_default();
    found.map(|(http, https)| Ok(Proxies { http: http?, https: https?, bypass })).transpose()
}

/// The result has a port, and one of the schemes that Chromium knows.
fn parse(name: &str, text: &str) -> Result<String, ConfigError> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let usable = || {
        let (scheme, usual_port) = match scheme.to_lowercase().as_str() {
            "http" => ("http", 80),
            "https" => ("https", 443),
            "socks" | "socks5" | "socks5h" => ("socks5", 1080),
            "socks4" | "socks4a" if !rest.contains('@') => ("socks4", 1080),
            _ => return None,
        };
        // People do not escape a password, and one may have a `#`, a `?` or a `/`.
        let (account, address) = rest
            .rsplit_once('@')
            .map_or((String::new(), rest), |(account, address)| (format!("{account}@"), address));
        let account =
            account.replace('#', "%23").replace('?', "%3F").replace('/', "%2F").replace('\\', "%5C");
        let url = Url::parse(&format!("{scheme}://{address}")).ok().filter(|url| url.path().len() <= 1)?;
        let host = url.host_str().filter(|host| !host.contains(['$', ';', ',', '=']))?;
        Some(format!("{scheme}://{account}{host}:{}", url.port().unwrap_or(usual_port)))
    };
    usable().ok_or_else(|| ConfigError::Proxy(name.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_proxy_is_read_as_people_write_it_and_a_refusal_repeats_none_of_it() {
        for (typed, url) in [
            ("proxy.test:3128", "http://proxy.test:3128"),
            ("HTTP://me:p#s/s@w@proxy.test/", "http://me:p%23s%2Fs@w@proxy.test:80"),
            ("socks5h://[::1]", "socks5://[::1]:1080"),
        ] {
            assert_eq!(parse("x", typed).unwrap(), url);
        }
        for typed in [
            "ftp://me:hush@proxy.test",
            "http://me:hush@",
            "http://me:hush@a:99999",
            "socks4://me:hush@a",
            "http://a/wpad.pac",
            "${PROXY}",
        ] {
            assert!(!parse("x", typed).unwrap_err().to_string().contains("hush"), "{typed}");
        }
    }
}
