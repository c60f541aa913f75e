//! What systemd is told. Outside a unit of `Type=notify`, this does nothing.

use sd_notify::NotifyState;

/// Says that we are ready, and then that we are alive. Never returns.
pub(super) async fn keep_informed(status: &str) {
    tell(&[NotifyState::Ready, NotifyState::Status(status)]);
    let Some(limit) = sd_notify::watchdog_enabled() else { return std::future::pending().await };
    loop {
        tokio::time::sleep(limit / 3).await;
        tell(&[NotifyState::Watchdog]);
    }
}

pub(super) fn announce_stop() {
    tell(&[NotifyState::Stopping]);
}

fn tell(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}
