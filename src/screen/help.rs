//! The agent's call for a person: how it reaches one, and how the answer comes back.

use std::os::fd::AsFd as _;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Error, Result, Screen};
use crate::guest::CallError;
use crate::hermes::{Channel, Config};
use crate::os;
use crate::os::watch::Watch;
use crate::protocol::{Actor, FrontPage, HelpSent, Notification, Refusal, Reply, Request};
use crate::state::served;
use crate::state::share_link::{self, Role, ShareLink};
use crate::state::{Ending, Help, Notice, Outcome};

/// An open request keeps its link good for longer.
const LINK_LIFETIME: Duration = Duration::from_hours(1);

const LINK_NAME: &str = "request for help";

/// The command may be a whole turn of an agent.
const HANDBACK_TIMEOUT: Duration = Duration::from_hours(1);

/// How often a wait looks at the clock, and whether it is still wanted.
const CHECK_PERIOD: Duration = Duration::from_millis(250);

/// A state file has room for no more, and an address that long is no sign-in page.
const MAX_PAGE: usize = 8000;

/// Where a request stands, for whoever has waited for it.
#[derive(Serialize)]
pub(crate) struct Standing {
    /// An [`Outcome`], or `waiting`.
    pub(crate) outcome: &'static str,
    pub(crate) note: Option<String>,
    pub(crate) page: Option<FrontPage>,
}

pub(super) fn note(text: &str) -> Option<String> {
    Some(os::quote(text)).filter(|note| !note.is_empty())
}

impl Screen {
    /// Shows the screen as needing a person until the request ends. It waits for nobody.
    pub(super) fn ask_for_help(&self, reason: &str, is_hermes: bool) -> Result<HelpSent> {
        let reason = &os::quote(reason);
        if reason.is_empty() {
            return Err(Error::Impossible("say what the person is needed for".to_owned()));
        }
        // The pane shows the request even if the config is broken.
        let loaded = Config::load_help(self.profile.home());
        let settings = loaded.as_ref().cloned().unwrap_or_default();
        let page = self.front_page().map(|page| page.url).filter(|url| url.len() <= MAX_PAGE);
        let channels = settings.notify.channels(&self.profile);
        let link = (!channels.is_empty() || settings.share_link)
            .then(|| {
                ShareLink::issue(
                    &self.profile,
                    Role::Control,
                    LINK_LIFETIME.min(settings.lifetime),
                    LINK_NAME,
                )
            })
            .transpose()?;

        let (locked, now) = (self.lease.lock()?, os::unix_time());
        let lease = locked.read();
        let (id, notice) = Help::update(&self.state, &lease, |stored| {
            let mut help = Help::ask(stored.take(), reason, &lease, now, settings.lifetime.as_secs_f64());
            (help.page, help.delivery.is_for_hermes) = (page.or(help.page), is_hermes);
            let notice = (!channels.is_empty()).then(|| help.take_notice(now));
            if let Some(link) = link.as_ref().filter(|_| settings.share_link || notice == Some(Notice::Due)) {
                help.add_link(link.tag());
            }
            (stored.insert(help).id.clone(), notice)
        })?;
        drop(locked);
        self.note_use();
        loaded?;

        if let Some(unused) = link.as_ref().filter(|_| !settings.share_link && notice != Some(Notice::Due)) {
            share_link::revoke(&self.profile, unused.tag())?;
        }
        let root = self.profile.root();
        let link = link.map(|link| link.url(&served::base(root)));
        let notification = match notice {
            None => Notification::None,
            Some(Notice::Repeated) => Notification::Repeated,
            Some(Notice::OverLimit) => Notification::OverLimit,
            Some(Notice::Due) => {
                self.send_notice(&id, &channels, reason, link.as_deref().unwrap_or_default())?
            }
        };
        Ok(HelpSent {
            id,
            notification,
            link: link.filter(|_| settings.share_link),
            reach: served::reach(root),
        })
    }

    fn send_notice(&self, id: &str, channels: &[Channel], reason: &str, link: &str) -> Result<Notification> {
        let is_sent = self.notify(channels, reason, link);
        self.change_help(|help| (help.id == id).then(|| help.handle_attempt(is_sent, os::unix_time())))?;
        Ok(if is_sent { Notification::Sent } else { Notification::Failed })
    }

    /// Sends a notification that has failed once more, if that is due.
    pub(crate) fn retry_notification(&self) -> Result<()> {
        let claim = |help: &mut Help| help.take_retry(os::unix_time()).then(|| help.clone());
        let Some(Help { id, plea, .. }) = self.change_help(claim)?.flatten() else { return Ok(()) };
        let settings = Config::load_help(self.profile.home())?;
        let link =
            ShareLink::issue(&self.profile, Role::Control, LINK_LIFETIME.min(settings.lifetime), LINK_NAME)?;
        self.change_help(|help| (help.id == id).then(|| help.add_link(link.tag())))?;
        let url = link.url(&served::base(self.profile.root()));
        self.send_notice(&id, &settings.notify.channels(&self.profile), &plea.reason, &url).map(drop)
    }

    pub(super) fn end_help(&self, outcome: Outcome, text: &str) -> Result<()> {
        let locked = self.lease.lock()?;
        let lease = locked.read();
        if outcome == Outcome::Declined && !lease.agent_may_act() {
            return Err(Refusal::of_hold(&lease).into());
        }
        let end = |help: &mut Option<Help>| {
            let help = help.as_mut().filter(|help| help.ending.is_none())?;
            help.end(outcome, note(text), lease.epoch, os::unix_time());
            (help.delivery.is_told, help.delivery.is_claimed) =
                (outcome == Outcome::Withdrawn, outcome == Outcome::Withdrawn);
            Some(())
        };
        Help::update(&self.state, &lease, end)?
            .ok_or_else(|| Error::Impossible("no request for help is open".to_owned()))
    }

    /// `None` if there has been no request.
    pub(crate) fn change_help<T>(&self, change: impl FnOnce(&mut Help) -> T) -> Result<Option<T>> {
        if self.help().is_none() {
            return Ok(None);
        }
        let locked = self.lease.lock()?;
        Ok(Help::update(&self.state, &locked.read(), |help| help.as_mut().map(change))?)
    }

    /// The latest request. Its ending may lack its note for an instant, which [`Self::change_help`] waits for.
    pub(crate) fn help(&self) -> Option<Help> {
        Help::read(&self.state, &self.lease.read())
    }

    /// Waits for the request to end, or for a hold that nobody has asked for. Gives the last ending if there is neither.
    pub(crate) fn await_person(
        &self,
        limit: Option<Duration>,
        is_hermes: bool,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Standing> {
        let (watch, begun) = (Watch::over(&[self.state.path()])?, Instant::now());
        let is_open = || self.help().is_some_and(|help| help.ending.is_none());
        let is_unasked = !is_open() && !self.lease.read().agent_may_act();
        let is_waiting = || if is_unasked { !self.lease.read().agent_may_act() } else { is_open() };
        while is_waiting() {
            if is_cancelled() {
                return Err(CallError::Cancelled.into());
            } else if limit.is_some_and(|limit| begun.elapsed() >= limit) {
                self.change_help(|help| help.delivery.awaited_at = os::unix_time())?;
                return Ok(Standing { outcome: "waiting", note: None, page: None });
            }
            os::readable(&[watch.as_fd()], Some(Instant::now() + CHECK_PERIOD));
            watch.drain();
        }
        let (outcome, note) = match self.tell_ending(is_hermes)?.filter(|_| !is_unasked) {
            Some(Ending { outcome, note, .. }) => (outcome, note),
            None if is_unasked => (Outcome::Done, None),
            None => {
                return Err(Error::Impossible(
                    "nobody has been asked for help, and nobody has control".to_owned(),
                ));
            }
        };
        Ok(Standing { outcome: outcome.word(), note, page: self.front_page() })
    }

    /// Gives the ending of the latest request to a client. If that is of the kind which has asked, nobody has to be woken.
    pub(crate) fn tell_ending(&self, is_hermes: bool) -> Result<Option<Ending>> {
        let tell = |help: &mut Help| {
            help.delivery.is_told |= help.ending.is_some() && help.delivery.is_for_hermes == is_hermes;
            help.ending.clone()
        };
        Ok(self.change_help(tell)?.flatten())
    }

    /// `None` if there is none, or if it cannot be had, as during a hold.
    pub(crate) fn front_page(&self) -> Option<FrontPage> {
        match self.call(&Actor::Operator, Request::FrontPage) {
            Ok(Reply::FrontPage(page)) => page,
            _ => None,
        }
    }

    /// Makes sure that a person who comes for an open request finds the page that it is about.
    pub(crate) fn restore_asked_page(&self) {
        if let Some(url) = self.help().filter(|help| help.ending.is_none()).and_then(|help| help.page)
            && let Err(error) = self.call(&Actor::Operator, Request::RestorePage(url))
        {
            tracing::warn!(
                profile = self.profile.name(),
                "cannot restore the page of a request for help: {error}"
            );
        }
    }

    /// Gives the request if it has ended, and nobody else has claimed the task of waking its asker.
    pub(crate) fn claim_ending(&self, is_wanted: impl FnOnce(&Help) -> bool) -> Result<Option<Help>> {
        let claim = |help: &mut Help| {
            let is_free = help.ending.is_some() && !help.delivery.is_claimed && is_wanted(help);
            help.delivery.is_claimed |= is_free;
            is_free.then(|| help.clone())
        };
        Ok(self.change_help(claim)?.flatten())
    }

    /// Runs `handback_command`, if there is one, once for each request that has ended.
    pub(crate) fn run_handback_command(&self) -> Result<()> {
        let Some(command) =
            Config::load_help(self.profile.home()).ok().and_then(|settings| settings.handback_command)
        else {
            return Ok(());
        };
        if let Some(Help { plea, ending: Some(Ending { outcome, note, .. }), .. }) =
            self.claim_ending(|_| true)?
        {
            let values = [
                ("BOTSCREEN_REASON", &*plea.reason),
                ("BOTSCREEN_OUTCOME", outcome.word()),
                ("BOTSCREEN_NOTE", &note.unwrap_or_default()),
            ];
            self.run_hook(&command, &values, HANDBACK_TIMEOUT)
                .unwrap_or_else(|error| tracing::warn!("bot_desktop.handback_command: {error}"));
        }
        Ok(())
    }
}
