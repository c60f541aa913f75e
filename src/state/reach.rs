//! From where a link can be opened, as far as its address tells.

use std::net::IpAddr;

use serde::Serialize;
use url::{Host, Url};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    NoServer,
    ThisMachine,
    LocalNetwork,
    Tailnet,
    Anywhere,
}

impl Reach {
    pub(crate) fn of(url: &Url) -> Self {
        let is_under = |name: &str, zones: &[&str]| {
            zones.iter().any(|zone| name == *zone || name.ends_with(&format!(".{zone}")))
        };
        let ip = match url.host() {
            Some(Host::Ipv4(ip)) => IpAddr::from(ip),
            Some(Host::Ipv6(ip)) => ip.to_canonical(),
            Some(Host::Domain(name)) if is_under(name, &["localhost"]) => return Self::ThisMachine,
            Some(Host::Domain(name)) if is_under(name, &["ts.net"]) => return Self::Tailnet,
            Some(Host::Domain(name))
                if name.contains('.') && !is_under(name, &["local", "lan", "internal", "home.arpa"]) =>
            {
                return Self::Anywhere;
            }
            _ => return Self::LocalNetwork,
        };
        match ip {
            _ if ip.is_loopback() || ip.is_unspecified() => Self::ThisMachine,
            // Tailscale's addresses are in 100.64.0.0/10 and fd7a:115c:a1e0::/48.
            IpAddr::V4(ip) if matches!(ip.octets(), [100, 64..128, ..]) => Self::Tailnet,
            IpAddr::V6(ip) if matches!(ip.segments(), [0xfd7a, 0x115c, 0xa1e0, ..]) => Self::Tailnet,
            IpAddr::V4(ip) if ip.is_private() || ip.is_link_local() => Self::LocalNetwork,
            IpAddr::V6(ip) if ip.is_unique_local() || ip.is_unicast_link_local() => Self::LocalNetwork,
            _ => Self::Anywhere,
        }
    }

    /// It goes on from "the link".
    pub(crate) fn flaw(self) -> Option<&'static str> {
        match self {
            Self::NoServer => Some("cannot be opened, since `botscreen serve` does not run"),
            Self::ThisMachine => Some("opens only on this machine, and not on a phone or any other device"),
            Self::LocalNetwork => Some("opens only within this machine's own network"),
            Self::Tailnet | Self::Anywhere => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_tells_from_where_it_can_be_opened() {
        for (hosts, reach) in [
            ("127.0.0.2 [::1] a.localhost 0.0.0.0", Reach::ThisMachine),
            ("192.168.1.2 [fd00::1] box box.local", Reach::LocalNetwork),
            ("100.101.1.2 box.tail1.ts.net", Reach::Tailnet),
            ("100.128.0.1 bots.example.com cats.net", Reach::Anywhere),
        ] {
            for host in hosts.split(' ') {
                assert_eq!(Reach::of(&format!("https://{host}:1/").parse().unwrap()), reach, "{host}");
            }
        }
    }
}
