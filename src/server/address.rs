//! Where the server is: the names that it answers to, and the links that lead to it.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use axum::http::{HeaderMap, header};
use url::{Host, Url};

use super::Token;
use crate::hermes::Profile;

#[derive(Debug, Clone)]
pub(crate) struct Address {
    pub(crate) listen: Listen,
    /// The address of a reverse proxy in front of us. It ends with a slash.
    pub(crate) public: Option<Url>,
    /// If we serve HTTPS, the names in our certificate.
    pub(crate) certified: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Listen {
    pub(crate) socket: SocketAddr,
    /// The host as it was given, which may be a name.
    host: Option<Host>,
}

/// Takes `HOST:PORT`, or a port alone for loopback.
pub(crate) fn parse_listen(text: &str) -> Result<Listen, &'static str> {
    let port = text.trim_start_matches(':').parse().ok();
    let loopback = port.map(|port| SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port));
    let socket = loopback
        .or_else(|| text.to_socket_addrs().ok()?.min())
        .ok_or("expected HOST:PORT, such as 127.0.0.1:9120")?;
    Ok(Listen { socket, host: text.rsplit_once(':').and_then(|(host, _)| Host::parse(host).ok()) })
}

pub(crate) fn parse_public_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))).ok();
    // A proxy may keep the path or strip it, and with one of our own names we could not tell which.
    let first = url.as_ref().and_then(|url| url.path_segments()?.next());
    if matches!(first, Some("api" | "pane" | "novnc" | "terminal" | "metrics")) {
        return Err(
            "its path cannot begin with /api, /pane, /novnc, /terminal or /metrics, which are routes of ours",
        );
    }
    url.filter(|url| {
        matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none()
    })
    .ok_or("expected an http or https URL with no query, such as https://bots.example.com/screens")
}

/// The result is safe to put in a header.
pub(crate) fn parse_origin(text: &str) -> Result<String, &'static str> {
    let origin = parse_public_url(text)
        .ok()
        .filter(|url| url.path() == "/")
        .map(|url| url.origin().ascii_serialization());
    origin
        .filter(|origin| !origin.contains([';', ',', '\'']))
        .ok_or("expected an origin with no path, such as https://app.example.com")
}

impl Address {
    fn scheme(&self) -> &'static str {
        if self.certified.is_some() { "https" } else { "http" }
    }

    pub(crate) fn base(&self) -> Url {
        self.public.clone().unwrap_or_else(|| {
            let (ip, port) = (self.listen.socket.ip(), self.listen.socket.port());
            let ip_authority =
                SocketAddr::new(if ip.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { ip }, port);
            // No other machine reaches loopback, whatever the certificate is for.
            let is_usable =
                |name: &&String| !name.starts_with('*') && (*name == "localhost") == ip.is_loopback();
            let name = self.certified.iter().flatten().find(is_usable);
            let scheme = self.scheme();
            let named = name.and_then(|name| Url::parse(&format!("{scheme}://{name}:{port}/")).ok());
            named.unwrap_or_else(|| {
                Url::parse(&format!("{scheme}://{ip_authority}/")).expect("a socket address is an authority")
            })
        })
    }

    /// Our address as the sender of a request knows it, who may be inside a network that the public URL is outside of.
    pub(super) fn base_for(&self, headers: &HeaderMap) -> Url {
        let scheme = self.scheme();
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let direct = host.and_then(|host| Url::parse(&format!("{scheme}://{host}")).ok()?.join("/").ok());
        let is_proxied = |direct: &Url| {
            let is_public = |public: &Url| {
                public.host() == direct.host()
                    && direct.port().is_none_or(|port| public.port_or_known_default() == Some(port))
            };
            self.public
                .as_ref()
                .is_some_and(|public| is_public(public) || headers.contains_key("x-forwarded-for"))
        };
        direct.filter(|direct| !is_proxied(direct)).unwrap_or_else(|| self.base())
    }

    /// The token goes in the fragment, which browsers send to no server and no proxy.
    pub(crate) fn link(&self, profile: Option<&Profile>, token: &Token) -> String {
        let mut fragment = url::form_urlencoded::Serializer::new(String::new());
        fragment.append_pair("token", token.reveal());
        fragment.extend_pairs(profile.and_then(Profile::address).map(|name| ("profile", name)));
        format!("{}#{}", self.base(), fragment.finish())
    }

    /// Says whether a request comes from no page, or from one of this very server, port included.
    pub(super) fn is_same_origin(&self, headers: &HeaderMap) -> bool {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        text(header::ORIGIN).is_none_or(|origin| {
            origin.split_once("://").map(|(_, authority)| authority) == text(header::HOST)
                || self.public.as_ref().is_some_and(|public| public.origin().ascii_serialization() == origin)
        })
    }

    /// Hermes's rule for a `Host` header, plus the public URL and the certificate's names. It defeats DNS rebinding.
    pub(super) fn accepts_host(&self, authority: &str) -> bool {
        self.accepts_origin(&format!("http://{authority}"))
    }

    /// A web page must come from one of our own names. Anything else is not a web page: Hermes
    /// Desktop sends `file://`, `app://` or `null`.
    pub(super) fn accepts_origin(&self, origin: &str) -> bool {
        if !origin.to_ascii_lowercase().starts_with("http") {
            return true;
        }
        let Some(host) = Url::parse(origin).ok().and_then(|url| url.host().map(|host| host.to_owned()))
        else {
            return false;
        };
        let ip = match &host {
            Host::Ipv4(ip) => Some(IpAddr::from(*ip)),
            Host::Ipv6(ip) => Some(IpAddr::from(*ip)),
            Host::Domain(name) => (name == "localhost").then(|| Ipv4Addr::LOCALHOST.into()),
        };
        let bound = self.listen.socket.ip();
        bound.is_unspecified()
            || ip.is_some_and(|ip| ip == bound || (ip.is_loopback() && bound.is_loopback()))
            || self.listen.host.as_ref() == Some(&host)
            || self.certified.as_ref().is_some_and(|names| names.contains(&host.to_string()))
            || self.public.as_ref().and_then(Url::host).is_some_and(|public| public == host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_path_cannot_shadow_a_route() {
        assert!(parse_public_url("https://bots.example/pane").is_err());
        assert!(parse_public_url("https://bots.example/panes/api").is_ok());
    }

    #[test]
    fn each_kind_of_bind_answers_to_its_own_names() {
        let public = Some(parse_public_url("https://Bots.Example/a/b").unwrap());
        for (bind, accepted, refused) in [
            (
                "9120",
                &["localhost:1", "127.0.0.1", "[::1]:9", "bots.example"][..],
                &["evil.example", "localhost.evil.example", "192.0.2.1", ""][..],
            ),
            ("192.0.2.1:9120", &["192.0.2.1:80", "BOTS.example:443"], &["localhost", "192.0.2.2"]),
            ("0.0.0.0:9120", &["anything.example"], &[]),
        ] {
            let address =
                Address { listen: parse_listen(bind).unwrap(), public: public.clone(), certified: None };
            assert!(accepted.iter().all(|host| address.accepts_host(host)), "{bind}");
            assert!(!refused.iter().any(|host| address.accepts_host(host)), "{bind}");
        }
    }
}
