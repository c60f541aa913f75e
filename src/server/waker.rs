//! Follows a screen's request for help to its end: sends its notification again if that has failed, and wakes the agent that has asked.

use std::sync::Arc;
use std::time::Duration;

use super::screen_events::ScreenEvents;
use crate::agent;
use crate::bridges::chat::{self, Chats};
use crate::hermes::Config;
use crate::os;
use crate::screen::{self, Screen};
use crate::state::Help;

/// In seconds. An agent that is waiting takes the ending within the first, and one that has just waited may wait again
/// within the second.
const GRACE: f64 = 1.0;
const GRACE_AFTER_WAIT: f64 = 15.0;

/// In seconds. An older ending wakes nobody.
const MAX_AGE: f64 = 24.0 * 3600.0;

const TURN_POLL: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_secs(30);

/// Timers stand still while the machine sleeps, and the wall clock does not.
const MAX_SLEEP: Duration = Duration::from_mins(10);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Screen(#[from] screen::Error),
    #[error(transparent)]
    Chat(#[from] chat::Error),
}

/// Never returns.
pub(super) async fn follow(events: &Arc<ScreenEvents>, chats: &Chats) {
    loop {
        let pause = advance(events, chats).await.unwrap_or_else(|error| {
            tracing::warn!(
                profile = events.screen.profile.name(),
                "cannot pass on the end of a request for help yet: {error}"
            );
            Some(RETRY_DELAY)
        });
        tokio::select! {
            () = events.help_may_have_changed.notified() => {}
            () = tokio::time::sleep(pause.unwrap_or_default().min(MAX_SLEEP)), if pause.is_some() => {}
        }
    }
}

/// Does what is due, and gives the time until more may be.
async fn advance(events: &Arc<ScreenEvents>, chats: &Chats) -> Result<Option<Duration>, Error> {
    let until = |time: f64| Duration::try_from_secs_f64(time - os::unix_time()).ok();
    let look = |screen: &Screen| screen.help().filter(|help| !help.delivery.is_claimed);
    let Some(help) = events.run(look).await else { return Ok(None) };
    let Some(ending) = &help.ending else {
        if help.retry_at.is_some_and(|time| until(time).is_none()) {
            events.run(Screen::retry_notification).await?;
            return Ok(Some(Duration::ZERO));
        }
        return Ok(Some(until(help.retry_at.unwrap_or(f64::MAX).min(help.expiry())).unwrap_or_default()));
    };
    let has_command = |screen: &Screen| {
        Config::load_help(screen.profile.home()).is_ok_and(|settings| settings.handback_command.is_some())
    };
    let is_stale = os::unix_time() - ending.time > MAX_AGE;
    if !is_stale && events.run(has_command).await {
        let events = Arc::clone(events);
        // It may run for long, and the next request must not wait for it.
        tokio::spawn(async move { events.run(Screen::run_handback_command).await });
        return Ok(Some(RETRY_DELAY));
    }
    let id = help.id.clone();
    if is_stale || !help.delivery.is_for_hermes || help.delivery.is_told || !chats.gateways.are_available() {
        events.run(move |screen| screen.claim_ending(|now| now.id == id)).await?;
        return Ok(None);
    }
    if let Some(grace) = until((ending.time + GRACE).max(help.delivery.awaited_at + GRACE_AFTER_WAIT)) {
        // This puts an expiry on record, for the pane.
        events.run(|screen| screen.change_help(|_| ())).await?;
        return Ok(Some(grace));
    }
    let profile = &events.screen.profile;
    let Some(listener) = chats.listener(profile, &id).await? else { return Ok(Some(TURN_POLL)) };
    let claim = move |screen: &Screen| screen.claim_ending(|now| now.id == id && !now.delivery.is_told);
    // From here on nothing is tried again, since a message that seems lost may have arrived.
    if let Some(Help { plea, ending: Some(ending), .. }) = events.run(claim).await? {
        chats.tell(profile, listener, agent::wake_up_message(&plea.reason, &ending)).await?;
    }
    Ok(Some(Duration::ZERO))
}
