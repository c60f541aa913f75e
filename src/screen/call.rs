//! The one entry for a request to a screen. The lease, the limits and activity are applied here, for every door.

use std::time::{Duration, Instant};

use super::{Error, Result, Screen};
use crate::guest::{CallError, Connection, Presence};
use crate::lease::Change;
use crate::place::Place;
use crate::protocol::{Actor, Call, Limits, Refusal, Reply, Request};
use crate::state::Outcome;

/// How often a call that waits looks whether it is still wanted.
const CHECK_PERIOD: Duration = Duration::from_millis(25);

/// How often a long call counts as use.
const TOUCH_PERIOD: Duration = Duration::from_millis(200);

/// Enough for a screenshot over a slow link.
const LOOK_TIMEOUT: Duration = Duration::from_secs(30);

/// Enough to wait out another client's longest action, and then do one.
const ACTION_TIMEOUT: Duration = Duration::from_mins(3);

/// A change of lease stands without the guest, so a screen that hangs delays its answer only this long.
const FOLLOW_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Answer {
    pub(crate) reply: Reply,
    /// A button that the call has left down comes up when this is dropped.
    pub(crate) connection: Option<Connection>,
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, connection: None }
    }
}

impl Screen {
    pub(crate) fn call(&self, actor: &Actor, request: Request) -> Result<Reply> {
        self.call_unless(actor, request, Limits::default(), &|| false).map(|answer| answer.reply)
    }

    /// Like [`Self::call`]. `is_cancelled` stops an action between two strokes.
    pub(crate) fn call_unless(
        &self,
        actor: &Actor,
        request: Request,
        limits: Limits,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Answer> {
        tracing::debug!(profile = self.profile.name(), ?actor, "{}", request.redacted());
        request.check_limits(actor)?;
        let (access, lease) = (request.access(), self.lease.read());
        access.check(actor, &lease)?;

        let change = |change, outcome, note: &str| {
            self.change_lease(&change, outcome, note).map(|lease| Reply::Lease(lease).into())
        };
        let request = match (request, actor) {
            (Request::TakeOver { reason }, Actor::Person(viewer)) => {
                return change(Change::TakeOver { viewer: viewer.clone(), reason }, Outcome::Done, "");
            }
            (Request::HandBack { declines, note }, Actor::Person(viewer)) => {
                return change(
                    Change::HandBack(viewer.clone()),
                    if declines { Outcome::Declined } else { Outcome::Done },
                    &note,
                );
            }
            (Request::Release { force, note }, _) => {
                return change(Change::Release { force }, Outcome::Done, &note);
            }
            (Request::AskForHelp { reason, is_hermes }, _) => {
                return Ok(Reply::HelpSent(self.ask_for_help(&reason, is_hermes)?).into());
            }
            (Request::Decline { note }, _) => {
                return self.end_help(Outcome::Declined, &note).map(|()| Reply::Done.into());
            }
            (Request::WithdrawHelp, _) => {
                return self.end_help(Outcome::Withdrawn, "").map(|()| Reply::Done.into());
            }
            (Request::Mend, Actor::Person(_)) => {
                return Ok(self.attach().mend().map(|()| Reply::Done.into())?);
            }
            (request, _) => request,
        };

        let is_void = || access.is_fenced() && self.lease.read() != lease;
        let outcome = self
            .call_guest(actor, Call { term: lease.term(), request, limits }, &|| is_void() || is_cancelled());
        match actor {
            Actor::Person(_) if outcome.is_err() && is_void() => Err(Refusal::NotHolder.into()),
            // If the lease has changed meanwhile, even there and back, the outcome may show what a person did.
            Actor::Agent { .. } | Actor::Operator if is_void() => Err(Refusal::HumanHolds.into()),
            _ => outcome,
        }
    }

    /// Waits a moment for the guest to do what the present lease calls for, and says whether it has. If not, it does so later.
    pub(crate) fn await_guest(&self) -> bool {
        match self.call(&Actor::Operator, Request::FollowLease) {
            Ok(_) | Err(Error::NotRunning) => return true,
            Err(error) => tracing::debug!(
                profile = self.profile.name(),
                "the screen has yet to follow the lease: {error}"
            ),
        }
        false
    }

    fn call_guest(&self, actor: &Actor, mut call: Call, is_over: &dyn Fn() -> bool) -> Result<Answer> {
        let begun = Instant::now();
        let place = self.running_place(actor)?;
        call.limits.time = call.limits.time.map(|time| time.saturating_sub(begun.elapsed()));
        let timeout = match call.request {
            Request::FollowLease => FOLLOW_TIMEOUT,
            _ if call.request.only_looks() => LOOK_TIMEOUT,
            _ => ACTION_TIMEOUT,
        };
        let note_use = || {
            if !matches!(actor, Actor::Operator) {
                self.state.touch_activity();
            }
        };
        let (deadline, mut last_touch) = (Instant::now() + timeout, Instant::now());
        if is_over() {
            return Err(CallError::Cancelled.into());
        }
        // Dropping the connection is what stops the action.
        let connection = place.call(&call)?;
        while !connection
            .is_readable_by(Instant::now() + CHECK_PERIOD)
            .map_err(|error| place.explain(error))?
        {
            if is_over() {
                return Err(CallError::Cancelled.into());
            }
            if Instant::now() >= deadline {
                return Err(CallError::Lost(std::io::ErrorKind::TimedOut.into()).into());
            }
            if last_touch.elapsed() >= TOUCH_PERIOD {
                last_touch = Instant::now();
                note_use();
            }
        }
        let (reply, _) = connection.reply(Some(LOOK_TIMEOUT)).map_err(|error| place.explain(error))?;
        note_use();
        Ok(Answer { reply, connection: Some(connection) })
    }

    /// The place is settled here once. Asked again after the screen had stopped, the answer would be this host.
    fn running_place(&self, actor: &Actor) -> Result<Box<dyn Place + '_>> {
        if let Actor::Agent { auto_start } = actor {
            return Ok(self.wake(*auto_start)?.0);
        }
        let place = self.attach();
        Presence::of(&self.state).published.map(|_| place).ok_or(Error::NotRunning)
    }
}
