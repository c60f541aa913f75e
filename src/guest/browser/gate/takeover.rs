//! Takes a running browser into a [`Hold`], and out of it again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::json;

use super::error::{GateError, Result};
use super::hold::{self, Hold};
use super::sessions::Sessions;
use crate::os;

/// How often a hold that waits for something is shown the time.
pub(super) const TICK: Duration = Duration::from_millis(25);

/// A browser that takes longer to give up a person's secrets is closed.
const END_TIMEOUT: Duration = Duration::from_secs(25);

/// Returns once the person's first input can go ahead. This person could expose the pages to the next.
pub(super) async fn begin(sessions: &mut Sessions, is_exposed: &AtomicBool) -> Result<()> {
    let was_exposed = is_exposed.swap(true, Ordering::Relaxed);
    sessions.enforce_lease().await;
    close_inspectors(sessions).await?;
    let root = sessions.open_session(None).await?;
    let now_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or_default();
    let since_ms = if was_exposed { now_ms } else { 0 };
    sessions.hold = Some(Hold::new(root.clone(), os::random_text::<12>(), since_ms, Instant::now()));
    sessions.call_in(Some(&root), "Target.setAutoAttach", hold::auto_attach("page")).await?;
    run_until(sessions, |hold| hold.is_ready(Instant::now())).await?;
    sessions.catch_up().await
}

/// Returns once no page has a secret of the person's.
pub(super) async fn end(sessions: &mut Sessions) -> Result<()> {
    let Some(hold) = &mut sessions.hold else { return Ok(()) };
    hold.end(Instant::now());
    let root = hold.root().to_owned();
    let wipe = async {
        close_inspectors(sessions).await?;
        run_until(sessions, Hold::finish).await?;
        sessions.send_for_hold().await;
        sessions.hold = None;
        sessions.close_abandoned_contexts().await;
        sessions.call("Target.detachFromTarget", json!({"sessionId": root})).await.map(drop)
    };
    tokio::time::timeout(END_TIMEOUT, wipe).await.unwrap_or(Err(GateError::Gone))
}

pub(super) async fn tick(sessions: &mut Sessions) {
    if let Some(hold) = &mut sessions.hold {
        hold.advance(Instant::now());
        sessions.send_for_hold().await;
    }
}

async fn run_until(sessions: &mut Sessions, mut is_done: impl FnMut(&mut Hold) -> bool) -> Result<()> {
    loop {
        tick(sessions).await;
        if sessions.hold.as_mut().is_none_or(&mut is_done) {
            return Ok(());
        }
        if let Ok(message) = tokio::time::timeout(TICK, sessions.receive()).await {
            sessions.handle_browser(&message.ok_or(GateError::Gone)?).await;
        }
    }
}

/// Closes the F12 windows.
async fn close_inspectors(sessions: &mut Sessions) -> Result<()> {
    let targets = sessions.targets().await?;
    let (inspectors, others): (Vec<_>, Vec<_>) =
        targets.iter().partition(|target| target.url.starts_with("devtools://"));
    if !inspectors.is_empty() && !others.iter().any(|target| target.r#type == "page") {
        // The browser would quit with its last tab.
        sessions.call("Target.createTarget", json!({"url": "about:blank"})).await?;
    }
    for inspector in inspectors {
        super::pages::unless_closed(
            sessions.call("Target.closeTarget", json!({"targetId": inspector.id})).await,
        )?;
    }
    Ok(())
}
