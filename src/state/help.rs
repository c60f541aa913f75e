//! The agent's latest request for a person, and how it has ended.

use serde::{Deserialize, Serialize};

use super::ControlDir;
use super::history::{Entry, Event};
use crate::lease::{Epoch, Lease};
use crate::os::{self, file};

/// In seconds, like all times here.
const HOUR: f64 = 3600.0;
const USUAL_LIFETIME: f64 = 24.0 * HOUR;

/// The same reason is not sent again within this time.
const REPEAT_TIME: f64 = 600.0;

/// How many notifications a bot may send in an hour in which nobody has handed back.
const MAX_NOTIFICATIONS: usize = 3;

/// The pauses before a server sends again a notification that has failed.
const RETRY_PAUSES: [f64; 6] = [10.0, 30.0, 120.0, 600.0, 1800.0, HOUR];

/// How long a link outlasts its request, so that the person can still fetch a download.
const LINK_GRACE: f64 = 600.0;

const MAX_LINKS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Done,
    Declined,
    Expired,
    Withdrawn,
}

impl Outcome {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Declined => "declined",
            Self::Expired => "expired",
            Self::Withdrawn => "withdrawn",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) outcome: Outcome,
    pub(crate) note: Option<String>,
    pub(crate) time: f64,
    /// The lease's epoch afterwards.
    pub(crate) epoch: Epoch,
}

/// What anyone who sees the screen's status may know of an open request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plea {
    pub(crate) reason: String,
    since: f64,
    /// The lease's epoch when the agent asked.
    epoch: Epoch,
    /// No channel has taken the notification.
    #[serde(default)]
    pub(crate) unsent: bool,
}

/// Who has yet to hear of the ending.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Delivery {
    pub(crate) is_for_hermes: bool,
    /// The asker has had it in a tool's result.
    pub(crate) is_told: bool,
    /// Someone has taken it upon themselves to wake the asker, or has found that there is no way to.
    pub(crate) is_claimed: bool,
    /// When the asker last waited for it.
    pub(crate) awaited_at: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Help {
    #[serde(flatten)]
    pub(crate) plea: Plea,
    /// It is in the tool's result, and so in the conversation that has asked.
    #[serde(default)]
    pub(crate) id: String,
    expires: Option<f64>,
    /// The URL that was in front when the agent asked.
    pub(crate) page: Option<String>,
    /// The tags of the links that have been made for it.
    #[serde(default)]
    links: Vec<String>,
    /// The time and the reason of each notification that still counts, those of earlier requests included.
    #[serde(default)]
    notifications: Vec<(f64, String)>,
    /// How often the latest notification has failed, and when it is to be sent again.
    #[serde(default)]
    failures: usize,
    pub(crate) retry_at: Option<f64>,
    pub(crate) ending: Option<Ending>,
    #[serde(default)]
    pub(crate) delivery: Delivery,
}

/// Whether a person is to be notified of a request.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    Due,
    Repeated,
    OverLimit,
}

impl Help {
    /// The request as it stands under this lease. It writes nothing, so an ending may have yet to be put on record.
    pub(crate) fn read(state: &ControlDir, lease: &Lease) -> Option<Self> {
        file::load_record::<Self>(&state.help_record()).map(|help| help.at(lease, os::unix_time()))
    }

    pub(crate) fn open(state: &ControlDir, lease: &Lease) -> Option<Self> {
        Self::read(state, lease).filter(|help| help.ending.is_none())
    }

    /// Call it under the lease's lock. It also puts on record an ending that a hand-back or the time has brought.
    pub(crate) fn update<T>(
        state: &ControlDir,
        lease: &Lease,
        change: impl FnOnce(&mut Option<Self>) -> T,
    ) -> os::Result<T> {
        let stored = file::load_record::<Self>(&state.help_record());
        let before = stored.clone().map(|help| help.at(lease, os::unix_time()));
        let mut after = before.clone();
        let outcome = change(&mut after);
        let Some(after) = after.filter(|after| Some(after) != stored.as_ref()) else { return Ok(outcome) };
        file::save_record(&state.help_record(), &after)?;

        let is_same = before.as_ref().is_some_and(|before| before.id == after.id);
        let earlier = if is_same { Some(&after) } else { before.as_ref() };
        if let Some(Ending { outcome, note, .. }) = earlier.and_then(|help| help.ending.as_ref())
            && stored.is_some_and(|stored| stored.ending.is_none())
        {
            let words = [outcome.word()].into_iter().chain(note.as_deref());
            Entry::now(Event::Answer, words.collect::<Vec<_>>().join(": ")).record(state);
        }
        if !is_same {
            Entry::now(Event::Request, &after.plea.reason).record(state);
        }
        Ok(outcome)
    }

    /// A request never expires under a person who has control.
    fn at(mut self, lease: &Lease, now: f64) -> Self {
        if lease.epoch > self.plea.epoch {
            // A person has come.
            self.retry_at = None;
        }
        if self.ending.is_none() && lease.agent_may_act() {
            if lease.epoch > self.plea.epoch {
                self.end(Outcome::Done, None, lease.epoch, lease.since);
            } else if now >= self.expiry() {
                self.end(Outcome::Expired, None, lease.epoch, self.expiry());
            }
        }
        self
    }

    /// A request that is open keeps its links and its expiry, and gets the new reason.
    pub(crate) fn ask(earlier: Option<Self>, reason: &str, lease: &Lease, now: f64, lifetime: f64) -> Self {
        let notifications = match earlier {
            Some(open) if open.ending.is_none() => {
                return Self { plea: Plea { reason: reason.to_owned(), ..open.plea }, ..open };
            }
            // A new request is no repeat of one that has ended.
            ended => ended
                .into_iter()
                .flat_map(|ended| ended.notifications)
                .map(|(time, _)| (time, String::new()))
                .collect(),
        };
        Self {
            plea: Plea { reason: reason.to_owned(), since: now, epoch: lease.epoch, unsent: false },
            id: format!("help-{}", hex::encode(os::random::<4>())),
            expires: Some(now + lifetime),
            page: None,
            links: Vec::new(),
            notifications,
            failures: 0,
            retry_at: None,
            ending: None,
            delivery: Delivery::default(),
        }
    }

    pub(crate) fn end(&mut self, outcome: Outcome, note: Option<String>, epoch: Epoch, time: f64) {
        if outcome == Outcome::Done {
            self.notifications.clear();
        }
        self.ending = Some(Ending { outcome, note, time, epoch });
    }

    pub(crate) fn expiry(&self) -> f64 {
        self.expires.unwrap_or(self.plea.since + USUAL_LIFETIME)
    }

    /// Counts a notification, if one is due.
    pub(crate) fn take_notice(&mut self, now: f64) -> Notice {
        self.notifications.retain(|(time, _)| (now - time).abs() < HOUR);
        let is_repeat =
            |(time, reason): &(f64, String)| *reason == self.plea.reason && now - time < REPEAT_TIME;
        if !self.plea.unsent && self.notifications.last().is_some_and(is_repeat) {
            return Notice::Repeated;
        } else if self.notifications.len() >= MAX_NOTIFICATIONS {
            return Notice::OverLimit;
        }
        self.notifications.push((now, self.plea.reason.clone()));
        (self.plea.unsent, self.failures, self.retry_at) = (false, 0, None);
        Notice::Due
    }

    pub(crate) fn handle_attempt(&mut self, is_sent: bool, now: f64) {
        self.plea.unsent = !is_sent;
        self.retry_at = RETRY_PAUSES.get(self.failures).filter(|_| !is_sent).map(|pause| now + pause);
        self.failures += usize::from(!is_sent);
    }

    /// Says whether the notification has to be sent again now. Of several servers, only one is told so.
    pub(crate) fn take_retry(&mut self, now: f64) -> bool {
        self.retry_at.take_if(|time| *time <= now).is_some() && self.ending.is_none()
    }

    /// The first are kept, since those have gone to a person.
    pub(crate) fn add_link(&mut self, tag: &str) {
        self.links.truncate(MAX_LINKS - 1);
        self.links.push(tag.to_owned());
    }

    /// Until when this request keeps a link good.
    pub(crate) fn end_of_link(&self, tag: &str) -> Option<f64> {
        self.links.iter().any(|own| own == tag).then(|| match &self.ending {
            None => self.expiry(),
            Some(Ending { outcome: Outcome::Done | Outcome::Declined, time, .. }) => time + LINK_GRACE,
            Some(Ending { time, .. }) => *time,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_of_the_first_release_is_still_open_and_expires_after_a_day() {
        let stored = r#"{"version":1,"reason":"Sign in","since":1000.0,"epoch":0,"unsent":false}"#;
        let at = |now| file::decode_record::<Help>(stored).unwrap().at(&Lease::default(), now);
        assert_eq!((at(2000.0).plea.reason.as_str(), at(2000.0).ending), ("Sign in", None));
        assert_eq!(at(1000.0 + 24.0 * HOUR).ending.unwrap().outcome, Outcome::Expired);
    }

    #[test]
    fn no_wording_and_no_withdrawal_gets_past_the_limit_of_notifications_and_a_hand_back_lifts_it() {
        let (lease, mut help) = (Lease::default(), None::<Help>);
        let mut ask = |reason: &str, now, ending: Option<Outcome>| {
            let asked = Help::ask(help.take(), reason, &lease, now, USUAL_LIFETIME);
            let help = help.insert(asked);
            let notice = help.take_notice(now);
            if let Some(outcome) = ending {
                help.end(outcome, None, lease.epoch, now);
            }
            notice
        };
        assert_eq!([ask("a", 0.0, None), ask("a", 1.0, None)], [Notice::Due, Notice::Repeated]);
        assert_eq!(
            [ask("b", 2.0, Some(Outcome::Withdrawn)), ask("b", 3.0, Some(Outcome::Declined))],
            [Notice::Due, Notice::Due]
        );
        assert_eq!(
            [ask("c", 4.0, None), ask("d", HOUR, None), ask("e", HOUR, Some(Outcome::Done))],
            [Notice::OverLimit, Notice::Due, Notice::OverLimit]
        );
        assert_eq!(ask("e", HOUR, None), Notice::Due);
    }
}
