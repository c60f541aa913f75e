//! What a change of lease calls for inside a screen.
//!
//! A hand-back is a state, not a call: the clean-up is owed for as long as the lease differs from the last term that
//! the guest has followed. That term is on disk, so the debt survives a stall, a crash of the guest, and a change
//! that Hermes has made.

use std::sync::Arc;
use std::time::Duration;

use super::Guest;
use crate::guest::x11::{Display, XError};
use crate::lease::{Side, Term};
use crate::os::watch::Watch;
use crate::os::{self, file, sys};
use crate::state::ControlDir;

const RETRY_DELAY: Duration = Duration::from_millis(500);

pub(super) fn last_followed(state: &ControlDir) -> Term {
    file::load_record(&state.guest_record()).unwrap_or_default()
}

impl Guest {
    /// Returns once no input of an earlier term is in flight, and nothing is owed for the present one.
    pub(super) fn follow_lease(&self) -> Result<(), XError> {
        // An unreadable lease lets nobody act, and may come back as it was.
        let unfollowed = || {
            Some(self.lease.read().term())
                .filter(|term| term.side != Side::Unknown && *term != *self.followed.borrow())
        };
        if unfollowed().is_none() {
            return Ok(());
        }
        let mut session = self.turn.blocking_lock();
        while let Some(term) = unfollowed() {
            let earlier = *self.followed.borrow();
            let programs = self.x_gate.as_ref().map(|gate| gate.close(&mut session)).transpose()?;
            let has_sent_input = programs.as_ref().is_none_or(|programs| programs.has_sent_input);
            if term.ends_a_hold_since(earlier) {
                if let Some(programs) = &programs {
                    session.run(|display| display.await_browser(programs))?;
                }
                session.run(Display::clean_up)?;
                session.run(|display| display.restore_layout().and_then(|()| display.forget_layout()))?;
                if let Some(programs) = programs.filter(|programs| programs.was_uncovered) {
                    session.run(|display| display.blank_windows(&programs))?;
                }
            } else if programs.is_some() {
                // A program that sleeps cannot let go of what it has pressed.
                session.run(Display::release_everything)?;
            }
            if term.side == Side::Human {
                // What is on the clipboard goes to the holder's own, so it must not be the bot's.
                session.run(Display::empty_selections)?;
                session.run(Display::remember_layout)?;
            }
            if let Some(browser) = &self.browser {
                if has_sent_input {
                    browser.expose();
                }
                tokio::runtime::Handle::current().block_on(browser.follow(term.side == Side::Human));
            }
            if let Some(gate) = &self.x_gate {
                gate.admit(term);
            }
            // Without the record, a new guest only cleans up once more.
            file::save_record(&self.state.guest_record(), &term)
                .unwrap_or_else(|error| tracing::warn!("{error}"));
            self.followed.send_replace(term);
        }
        Ok(())
    }

    /// Follows each change of the lease, whoever has made it, and notes the uses that show in the state folder.
    pub(super) async fn watch_lease(self: &Arc<Self>) -> anyhow::Result<()> {
        let watch = Watch::over(&[self.state.path()])?;
        let events = sys::register(&watch)?;
        loop {
            if let Some(browser) = &self.browser {
                browser.check_lease();
            }
            let guest = Arc::clone(self);
            if let Err(error) = os::blocking(move || guest.follow_lease()).await {
                tracing::warn!("cannot clean up after a hold yet: {error}");
                tokio::time::sleep(RETRY_DELAY).await;
                continue;
            }
            loop {
                events.readable().await?.clear_ready();
                let changed = watch.changes();
                if changed(&self.state.activity()) || changed(&self.state.exec_lock()) {
                    self.last_use.note();
                }
                if changed(&self.state.lease()) {
                    break;
                }
            }
        }
    }

    /// A guest that was killed in the middle of a drag has left a button down.
    pub(super) fn release_input_of_last_guest(&self) {
        if let Ok(mut session) = self.turn.try_lock()
            && self.lease.read().agent_may_act()
            && let Err(error) = session.run(Display::release_everything)
        {
            tracing::warn!("{error}");
        }
    }
}
