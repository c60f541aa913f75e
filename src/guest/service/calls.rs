//! How the guest answers one call. Each runs on a thread of its own.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::Guest;
use crate::guest::Connection;
use crate::guest::browser::gate::{self, Gate, GateError};
use crate::guest::x11::{ActionError, Display};
use crate::os;
use crate::protocol::{Call, Choice, Keyboard, Reply, Request};

/// How often a call that waits looks whether it is still wanted.
const CHECK_PERIOD: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(
        "this version of botscreen did not start this screen, and so has no hold of its browser; run `botscreen stop`, then `botscreen start`"
    )]
    NoBrowser,
    #[error(transparent)]
    Action(#[from] ActionError),
    #[error(transparent)]
    Browser(#[from] GateError),
}

impl Guest {
    pub(super) fn answer(&self, Call { term, request }: Call, client: &Connection) -> Result<Reply, Error> {
        let is_fenced = request.access().is_fenced();
        // A client sends nothing after its call, so its socket is readable only once it has hung up.
        let check = || {
            let is_over = os::is_readable(client) || (is_fenced && self.lease.read().term() != term);
            if is_over { Err(ActionError::Interrupted) } else { Ok(()) }
        };
        if is_fenced || matches!(request, Request::FollowLease) {
            self.follow_lease().map_err(ActionError::from)?;
        }
        check()?;
        match request {
            Request::FollowLease | Request::AdmitExec => {}
            Request::Wait { seconds } => {
                let deadline = Instant::now() + Duration::try_from_secs_f64(seconds).unwrap_or_default();
                while let Some(left) = deadline.checked_duration_since(Instant::now()) {
                    std::thread::sleep(left.min(CHECK_PERIOD));
                    check()?;
                }
            }
            Request::Keyboard => return Ok(Reply::Keyboard(self.keyboard()?)),
            Request::Choose(choice) => {
                while choice == Choice::PlainBrowser && gate::is_downloading(&self.state) {
                    std::thread::sleep(10 * CHECK_PERIOD);
                    check()?;
                }
                Handle::current().block_on(self.browser()?.choose(choice))?;
            }
            Request::OpenUrl(url) => {
                let _turn = self.turn.blocking_lock();
                check()?;
                let runtime = Handle::current();
                let mut opened = std::pin::pin!(self.browser()?.open(url));
                loop {
                    match runtime.block_on(tokio::time::timeout(CHECK_PERIOD, &mut opened)) {
                        Ok(outcome) => break outcome?,
                        Err(_) => check()?,
                    }
                }
            }
            request => {
                let mut session =
                    if request.only_looks() { &self.onlooker } else { &self.turn }.blocking_lock();
                // The turn may have been long in coming, and typing changes the keyboard before its first stroke.
                check()?;
                return Ok(session.run(|display| display.perform(request, &check))?);
            }
        }
        Ok(Reply::Done)
    }

    fn keyboard(&self) -> Result<Keyboard, Error> {
        let Some(gate) = &self.x_gate else { return Ok(Keyboard::Unguarded) };
        let is_gated = |display: &Display| display.is_keyboard_gated(&gate.report()?);
        let is_gated = self.onlooker.blocking_lock().run(is_gated).map_err(ActionError::from)?;
        let in_browser = Handle::current().block_on(self.browser()?.keyboard())?;
        Ok(if is_gated { Keyboard::Program } else { in_browser })
    }

    fn browser(&self) -> Result<&Gate, Error> {
        self.browser.as_ref().ok_or(Error::NoBrowser)
    }
}
