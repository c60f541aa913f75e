//! The ways in which a person is notified. A profile inherits `notify_url` and `notify_via` from the root's config.

use url::Url;

use super::section::{Section, switch};
use super::{Config, ConfigError, Profile};

/// What a profile's own file says of a key that it can inherit.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Inheritable<T> {
    Unset,
    Off,
    Given(T),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct NotifySettings {
    command: Option<String>,
    url: Inheritable<Webhook>,
    via: Inheritable<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Ntfy,
    Slack,
    Discord,
    Other,
}

/// Its `Debug` leaves the URL out, which is a secret.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Webhook {
    pub(crate) service: Service,
    pub(crate) url: Url,
}

impl std::fmt::Debug for Webhook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.service.fmt(f)
    }
}

pub(crate) enum Channel {
    /// A line for `sh`.
    Command(String),
    Webhook(Webhook),
    /// A target of `hermes send`, with the profile in which that platform has been set up.
    Hermes(String, Profile),
    /// The root's config, which may name one, cannot be read.
    Unreadable(ConfigError),
}

impl Default for NotifySettings {
    fn default() -> Self {
        Self { command: None, url: Inheritable::Unset, via: Inheritable::Unset }
    }
}

impl NotifySettings {
    pub(super) fn read(ours: &mut Section<'_>) -> Result<Self, ConfigError> {
        let is_target = |text: &str| !text.starts_with('-') && !text.contains(char::is_control);
        Ok(Self {
            command: ours
                .take_as_written("notify_command", "a shell command, in quotes if it has a colon")?,
            url: inheritable(
                ours,
                "notify_url",
                "an http or https URL, such as https://ntfy.sh/TOPIC",
                Webhook::parse,
            )?,
            via: inheritable(ours, "notify_via", "a target of `hermes send`, such as telegram", |text| {
                is_target(text).then(|| text.to_owned())
            })?,
        })
    }

    /// Those of the profile whose settings these are.
    pub(crate) fn channels(self, profile: &Profile) -> Vec<Channel> {
        let mut channels: Vec<_> = self.command.into_iter().map(Channel::Command).collect();
        let inherits = self.url == Inheritable::Unset || self.via == Inheritable::Unset;
        let root =
            profile.root().profile("default").ok().filter(|root| inherits && root.home() != profile.home());
        let of_root = match root.as_ref().map(|root| Config::load_help(root.home())) {
            Some(Ok(settings)) => settings.notify,
            Some(Err(error)) => {
                channels.push(Channel::Unreadable(error));
                Self::default()
            }
            None => Self::default(),
        };
        if let (Inheritable::Given(webhook), _) | (Inheritable::Unset, Inheritable::Given(webhook)) =
            (self.url, of_root.url)
        {
            channels.push(Channel::Webhook(webhook));
        }
        match (self.via, of_root.via, root) {
            (Inheritable::Given(target), ..) => channels.push(Channel::Hermes(target, profile.clone())),
            (Inheritable::Unset, Inheritable::Given(target), Some(root)) => {
                channels.push(Channel::Hermes(target, root));
            }
            _ => {}
        }
        channels
    }
}

fn inheritable<T>(
    ours: &mut Section<'_>,
    key: &str,
    accepted: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Inheritable<T>, ConfigError> {
    let is_present = ours.has(key);
    match ours
        .take_text(key)?
        .filter(|text| switch(text) != Some(false) && !text.eq_ignore_ascii_case("none"))
    {
        None if is_present => Ok(Inheritable::Off),
        None => Ok(Inheritable::Unset),
        Some(text) if text.contains("${") => {
            Err(ours.refuse_secret(key, "a variable that is not set", accepted))
        }
        Some(text) => parse(&text)
            .map(Inheritable::Given)
            .ok_or_else(|| ours.refuse_secret(key, "something else", accepted)),
    }
}

impl Webhook {
    /// A prefix such as `ntfy+` names the service where the URL does not tell.
    fn parse(text: &str) -> Option<Self> {
        let services = [
            ("ntfy+", Service::Ntfy),
            ("slack+", Service::Slack),
            ("discord+", Service::Discord),
            ("json+", Service::Other),
        ];
        let named =
            services.into_iter().find_map(|(prefix, service)| Some((service, text.strip_prefix(prefix)?)));
        let address = named.map_or(text, |(_, address)| address);
        let has_host_and_path = address.split_once('/').is_some_and(|(host, _)| host.contains('.'));
        let url = if has_host_and_path { format!("https://{address}").parse() } else { Url::parse(address) };
        let url: Url = url.ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"))?;
        let (host, path) = (url.host_str()?, url.path());
        let service = match named {
            Some((service, _)) => service,
            None if host.split(['.', '-']).any(|label| label == "ntfy") => Service::Ntfy,
            None if path.starts_with("/services/T")
                || (path.starts_with("/api/webhooks/") && path.ends_with("/slack")) =>
            {
                Service::Slack
            }
            None if path.starts_with("/api/webhooks/") => Service::Discord,
            None => Service::Other,
        };
        Some(Self { service, url })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_is_known_by_its_url_or_by_a_prefix() {
        for (typed, service, url) in [
            ("ntfy.sh/topic", Service::Ntfy, "https://ntfy.sh/topic"),
            ("ntfy+http://10.0.0.2:81/topic", Service::Ntfy, "http://10.0.0.2:81/topic"),
            (
                "https://hooks.slack.com/services/T1/B2/x",
                Service::Slack,
                "https://hooks.slack.com/services/T1/B2/x",
            ),
            (
                "https://discord.com/api/webhooks/1/x",
                Service::Discord,
                "https://discord.com/api/webhooks/1/x",
            ),
            ("json+https://a.example/api/webhooks/1", Service::Other, "https://a.example/api/webhooks/1"),
            ("https://a.example/ntfy", Service::Other, "https://a.example/ntfy"),
        ] {
            assert_eq!(
                Webhook::parse(typed),
                Some(Webhook { service, url: url.parse().unwrap() }),
                "{typed}"
            );
        }
        assert!(
            ["topic", "file:///etc/passwd", "ntfy://topic"]
                .iter()
                .all(|typed| Webhook::parse(typed).is_none())
        );
    }
}
