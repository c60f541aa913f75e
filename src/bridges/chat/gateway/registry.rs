//! Which gateway is whose, and the ones that we have started, which alone we stop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use url::Url;

use super::{Gateway, TOKEN_VARIABLE, discovery, launch};
use crate::bridges::chat::connection::Connection;
use crate::bridges::chat::dialect::Dialect;
use crate::bridges::chat::{Error, Result};
use crate::hermes::{Profile, Variables, program};
use crate::os::process::{self, Process};

const STOP_GRACE: Duration = Duration::from_secs(10);

/// The gateway that the server stands in front of.
#[derive(Debug, Clone)]
pub(crate) enum Front {
    /// Whichever runs on this machine for the server's profile.
    Auto,
    At(Url),
}

impl std::str::FromStr for Front {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('/');
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        let url = Url::parse(&format!("{}{text}/", if text.contains("://") { "" } else { "http://" })).ok();
        let is_plain = |url: &Url| {
            url.scheme() == "http"
                && url.username().is_empty()
                && url.query().is_none()
                && url.fragment().is_none()
        };
        url.filter(is_plain)
            .map(Self::At)
            .ok_or("expected auto, or a plain http URL such as http://127.0.0.1:9119")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// One that runs already.
    Running,
    Any,
    /// One that serves the dashboard's page.
    Page,
}

pub(crate) struct Gateways {
    /// With the profile whose `.env` has its token.
    front: Option<(Front, Profile)>,
    /// How long one of ours may go unused.
    idle_limit: Duration,
    started: Mutex<Vec<(Gateway, Arc<Process>)>>,
}

impl Gateways {
    pub(crate) fn new(front: Option<(Front, Profile)>, idle_limit: Duration) -> Self {
        Self { front, idle_limit, started: Mutex::default() }
    }

    pub(crate) fn has_front(&self) -> bool {
        self.front.is_some()
    }

    /// Says whether there is any Hermes to chat with.
    pub(crate) fn are_available(&self) -> bool {
        self.has_front() || program::find().is_some()
    }

    /// Looked up for each use, since a gateway's port and token can change when it restarts.
    pub(crate) async fn front(&self) -> Result<Gateway> {
        match &self.front {
            Some((Front::At(base), profile)) => {
                let token =
                    Variables::load(profile.home())?.get(TOKEN_VARIABLE).filter(|token| !token.is_empty());
                Ok(Gateway { base: base.clone(), token, control: None })
            }
            Some((Front::Auto, profile)) => {
                discovery::find(profile).await?.ok_or_else(|| Error::NoneRuns(profile.name().to_owned()))
            }
            None => Err(Error::down("none was given with --gateway")),
        }
    }

    /// A gateway that serves this profile as its own.
    pub(in crate::bridges::chat) async fn of(
        self: &Arc<Self>,
        profile: &Profile,
        need: Need,
    ) -> Result<Gateway> {
        let mut turn = None;
        loop {
            match self.running(profile).await? {
                Some(gateway) if need != Need::Page || gateway.serves_page().await => return Ok(gateway),
                None if need == Need::Running => return Err(Error::NoneRuns(profile.name().to_owned())),
                // Another process may have started one by the time that it is our turn.
                _ if turn.is_none() => turn = Some(launch::take_turn(profile).await?),
                Some(pageless) => break self.make_way(&pageless).await?,
                None => break,
            }
        }
        let (gateway, process) = launch::start(profile, need == Need::Page).await?;
        if let Some(process) = process.map(Arc::new) {
            tracing::debug!(profile = profile.name(), pid = process.pid(), "started a Hermes gateway");
            self.started.lock().await.push((gateway.clone(), Arc::clone(&process)));
            tokio::spawn(Arc::clone(self).stop_when_idle(gateway.clone(), process));
        }
        Ok(gateway)
    }

    /// Stops the gateways that we have started.
    pub(crate) async fn stop_all(&self) {
        let started = std::mem::take(&mut *self.started.lock().await);
        futures_util::future::join_all(started.into_iter().map(|(_, process)| stop(process))).await;
    }

    pub(crate) async fn has_started_one(&self) -> bool {
        !self.started.lock().await.is_empty()
    }

    /// Says whether a turn is under way in a gateway that we have started, whoever's turn it is.
    pub(crate) async fn are_working(&self) -> bool {
        let started = self.started.lock().await.clone();
        futures_util::future::join_all(started.iter().map(|(gateway, _)| is_working(gateway)))
            .await
            .contains(&true)
    }

    async fn running(&self, profile: &Profile) -> Result<Option<Gateway>> {
        if let Some(front) = self.front_of(profile).await? {
            return Ok(Some(front));
        }
        match discovery::find(profile).await {
            // A gateway that made up its token has no client, and so is in nobody's way.
            Err(Error::Unauthorized) => Ok(None),
            found => found,
        }
    }

    /// Stops a gateway of ours, for one with a page to replace it. Two would each keep their own memory of one chat.
    async fn make_way(&self, pageless: &Gateway) -> Result<()> {
        let ours =
            self.started.lock().await.iter().find(|(gateway, _)| gateway.base == pageless.base).cloned();
        let Some((_, process)) = ours else {
            return Err(Error::NoPage("run `hermes dashboard` in place of `hermes serve`"));
        };
        if is_working(pageless).await {
            return Err(Error::NoPage("it can be replaced once this turn has ended"));
        }
        stop(process).await;
        Ok(())
    }

    /// The gateway at `--gateway URL`, if it is this profile's.
    async fn front_of(&self, profile: &Profile) -> Result<Option<Gateway>> {
        let Some((Front::At(_), ours)) = &self.front else { return Ok(None) };
        let (gateway, is_servers_own) = (self.front().await?, ours.home() == profile.home());
        match gateway.home().await {
            // In a container of its own it sees the same home under another path.
            Ok(Some(home)) => {
                Ok((profile.is_at(&home) || (!home.exists() && profile.is_named_like(&home)))
                    .then_some(gateway))
            }
            Ok(None) => Ok(is_servers_own.then_some(gateway)),
            // A second gateway for the same bot would only be in its way when it comes back.
            Err(error) if is_servers_own => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Any client counts as use, ours or not, and so does a turn that goes on with no client.
    async fn stop_when_idle(self: Arc<Self>, gateway: Gateway, process: Arc<Process>) {
        let mut last_use = Instant::now();
        while !process.wait(Instant::now()) {
            tokio::time::sleep((self.idle_limit / 4).max(Duration::from_millis(250))).await;
            let is_due = last_use.elapsed() >= self.idle_limit;
            if discovery::has_clients(gateway.port()).await || (is_due && is_working(&gateway).await) {
                last_use = Instant::now();
            } else if is_due {
                tracing::debug!(pid = process.pid(), "stopping an idle Hermes gateway");
                stop(Arc::clone(&process)).await;
            }
        }
        self.started.lock().await.retain(|(_, started)| !Arc::ptr_eq(started, &process));
    }
}

async fn is_working(gateway: &Gateway) -> bool {
    let ask = async {
        let mut connection = Connection::to(gateway).await?;
        Dialect::of(&mut connection).await?.is_working(&mut connection).await
    };
    ask.await.unwrap_or(false)
}

async fn stop(process: Arc<Process>) {
    crate::os::blocking(move || process::end(std::slice::from_ref(&process), STOP_GRACE)).await;
}
