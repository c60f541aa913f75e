//! Notifying a person, through every channel that the profile has.

mod message;

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use serde::Serialize;

use self::message::Message;
use super::{Error, Result, Screen, hook};
use crate::hermes::{Channel, Config, Profile, Webhook, program};
use crate::state::share_link::{Role, ShareLink};
use crate::state::{Reach, served};
use crate::{http_client, os};

/// For each channel. They are tried side by side.
const TIMEOUT: Duration = Duration::from_secs(20);

const POST_TIMEOUT: Duration = Duration::from_secs(8);

/// Between the tries of a webhook, unless it has refused the request for good.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

const TEST_LINK_LIFETIME: Duration = Duration::from_mins(10);

/// An error may hold the operator's secrets, so it is not for the agent.
#[derive(Serialize)]
pub(crate) struct Attempt {
    pub(crate) setting: &'static str,
    pub(crate) error: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Trial {
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) reach: Reach,
}

impl Screen {
    /// Its link can only watch.
    pub(crate) fn test_notifications(&self) -> Result<Trial> {
        let (root, channels) =
            (self.profile.root(), Config::load_help(self.profile.home())?.notify.channels(&self.profile));
        if channels.is_empty() {
            return Err(Error::Impossible(format!(
                "no notification is set up; set bot_desktop.notify_url, notify_via or notify_command in {}",
                Config::file(self.profile.home()).display()
            )));
        }
        let link = ShareLink::issue(&self.profile, Role::Watch, TEST_LINK_LIFETIME, "test of notifications")?
            .url(&served::base(root));
        let attempts =
            self.attempt_all(&channels, "This is only a test. Open it to see whether the link works.", &link);
        Ok(Trial { attempts, reach: served::reach(root) })
    }

    /// Says whether any channel has taken it.
    pub(super) fn notify(&self, channels: &[Channel], reason: &str, link: &str) -> bool {
        let attempts = self.attempt_all(channels, reason, link);
        for Attempt { setting, error } in &attempts {
            error.as_ref().inspect(|error| {
                tracing::warn!(profile = self.profile.name(), "cannot notify through {setting}: {error}");
            });
        }
        attempts.iter().any(|attempt| attempt.error.is_none())
    }

    fn attempt_all(&self, channels: &[Channel], reason: &str, link: &str) -> Vec<Attempt> {
        let message = &Message {
            profile: self.profile.name(),
            name: os::quote(&self.profile.card().display_name),
            reason,
            link,
        };
        let send = |channel: &Channel| match channel {
            Channel::Command(script) => Ok(self.run_hook(
                script,
                &[("BOTSCREEN_REASON", reason), ("BOTSCREEN_LINK", link)],
                TIMEOUT,
            )?),
            Channel::Webhook(webhook) => post(webhook, message),
            Channel::Hermes(target, profile) => send_through_hermes(target, profile, message),
            Channel::Unreadable(error) => bail!("{error}"),
        };
        os::side_by_side(channels, |channel| Attempt {
            setting: setting_of(channel),
            error: send(channel).err().map(|error| format!("{error:#}")),
        })
    }
}

pub(super) fn setting_of(channel: &Channel) -> &'static str {
    match channel {
        Channel::Command(_) => "notify_command",
        Channel::Webhook(_) => "notify_url",
        Channel::Hermes(..) => "notify_via",
        Channel::Unreadable(_) => "the root's config",
    }
}

fn post(Webhook { service, url }: &Webhook, message: &Message<'_>) -> anyhow::Result<()> {
    let (client, post, begun) = (http_client::to(url, POST_TIMEOUT)?, message.post(*service), Instant::now());
    let tries = async {
        let mut pauses = PAUSES.into_iter();
        loop {
            let request = client.post(url.clone()).timeout(POST_TIMEOUT).body(post.body.clone());
            let request =
                post.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
            let (cause, may_pass) = match request.send().await.map(|response| response.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status) => (
                    format!("answered {status}"),
                    status.is_server_error() || matches!(status.as_u16(), 408 | 429),
                ),
                Err(error) => (format!("cannot be reached: {}", http_client::cause(&error)), true),
            };
            match pauses.next().filter(|pause| may_pass && begun.elapsed() + *pause + POST_TIMEOUT <= TIMEOUT)
            {
                Some(pause) => tokio::time::sleep(pause).await,
                None => bail!("{} {cause}", url.host_str().unwrap_or_default()),
            }
        }
    };
    let runtime = os::runtime()?;
    let outcome = runtime.block_on(tries);
    // A lookup of the name may hang for longer.
    runtime.shutdown_background();
    outcome
}

fn send_through_hermes(target: &str, profile: &Profile, message: &Message<'_>) -> anyhow::Result<()> {
    let mut command = program::command(profile).context("Hermes is not installed, or is not on PATH")?;
    // The link is a secret, and so stays out of the command line.
    let (input, mut writer) = std::io::pipe()?;
    std::io::Write::write_all(&mut writer, message.for_hermes().as_bytes())?;
    drop(writer);
    hook::run(command.args(["send", "--to", target]).stdin(Stdio::from(input)), TIMEOUT)
        .context("`hermes send` has failed")
}
