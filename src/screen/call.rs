//! The one entry for a request to a screen. The lease, the limits and activity are applied here, for every door.

use std::time::{Duration, Instant};

use super::{Error, Result, Screen};
use crate::guest::{CallError, Presence};
use crate::lease::{Change, Lease};
use crate::place::Place;
use crate::protocol::{Actor, Call, Refusal, Reply, Request};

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

impl Screen {
    pub(crate) fn call(&self, actor: &Actor, request: Request) -> Result<Reply> {
        self.call_unless(actor, request, &|| false)
    }

    /// Like [`Self::call`]. `is_cancelled` stops an action between two strokes.
    pub(crate) fn call_unless(
        &self,
        actor: &Actor,
        request: Request,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Reply> {
        tracing::debug!(profile = self.profile.name(), ?actor, "{}", request.redacted());
        request.check_limits(actor)?;
        let (access, lease) = (request.access(), self.lease.read());
        access.check(actor, &lease)?;

        let change = |change| self.change_lease(&change).map(Reply::Lease);
        let request = match (request, actor) {
            (Request::TakeOver { reason }, Actor::Person(viewer)) => {
                return change(Change::TakeOver { viewer: viewer.clone(), reason });
            }
            (Request::HandBack, Actor::Person(viewer)) => return change(Change::HandBack(viewer.clone())),
            (Request::Release { force }, _) => return change(Change::Release { force }),
            (Request::AskForHelp { reason }, _) => return self.ask_for_help(&reason).map(Reply::HelpSent),
            (request, _) => request,
        };

        let is_void = || access.is_fenced() && self.lease.read() != lease;
        let outcome = self.call_guest(actor, request, &lease, &|| is_void() || is_cancelled());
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

    fn call_guest(
        &self,
        actor: &Actor,
        request: Request,
        lease: &Lease,
        is_over: &dyn Fn() -> bool,
    ) -> Result<Reply> {
        let place = self.running_place(actor)?;
        let timeout = match request {
            Request::FollowLease => FOLLOW_TIMEOUT,
            _ if request.only_looks() => LOOK_TIMEOUT,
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
        let connection = place.call(&Call { term: lease.term(), request })?;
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
        Ok(reply)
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
