//! What the gate itself does with the browser's pages.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::error::{GateError, Result};
use super::sessions::{Sessions, Target};

/// How long to wait for pages to clear their consoles. One that is stuck, as behind an `alert`,
/// does so when it wakes, before it hears from any new client.
const CLEAR_TIMEOUT: Duration = Duration::from_secs(3);

/// How long a slow site in a restored tab can hold up the first client.
const FIRST_PAGES_LIMIT: Duration = Duration::from_secs(8);

/// The one in front comes first.
pub(super) async fn pages(sessions: &mut Sessions) -> Result<Vec<Target>> {
    Ok(sessions.targets().await?.into_iter().filter(|target| target.r#type == "page").collect())
}

/// `None` if the target has closed since it was listed.
pub(super) fn unless_closed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(GateError::Refused(_)) => Ok(None),
        other => other.map(Some),
    }
}

async fn activate(sessions: &mut Sessions, target: &str) -> Result<()> {
    unless_closed(sessions.call("Target.activateTarget", json!({"targetId": target})).await).map(drop)
}

pub(super) async fn show(sessions: &mut Sessions) -> Result<()> {
    match pages(sessions).await?.first() {
        Some(page) => activate(sessions, &page.id).await,
        None => sessions.call("Target.createTarget", json!({"url": "about:blank"})).await.map(drop),
    }
}

/// Brings the tab with this URL to the front, or opens one.
pub(super) async fn show_url(sessions: &mut Sessions, url: &str) -> Result<()> {
    match pages(sessions).await?.iter().find(|page| page.url == url) {
        Some(page) => activate(sessions, &page.id).await,
        None => sessions.call("Target.createTarget", json!({"url": url})).await.map(drop),
    }
}

/// Leaves the browser with just these tabs, and the first of them in front.
pub(super) async fn replace_all(sessions: &mut Sessions, urls: &[String]) -> Result<()> {
    let old = pages(sessions).await?;
    for url in urls.iter().rev() {
        unless_closed(sessions.call("Target.createTarget", json!({"url": url})).await)?;
    }
    for page in old.iter().filter(|_| !urls.is_empty()) {
        sessions.tracker.handle_unload(&page.id);
        unless_closed(sessions.call("Target.closeTarget", json!({"targetId": page.id})).await)?;
    }
    await_first(sessions).await
}

/// Waits until the tabs of a new browser have a document. Of restored ones, only those in front are loaded.
///
/// A client that attaches to a tab during its very first navigation may never hear that it ended,
/// and Playwright then waits for ever. We would miss that event too, so this has to ask repeatedly.
pub(super) async fn await_first(sessions: &mut Sessions) -> Result<()> {
    let deadline = Instant::now() + FIRST_PAGES_LIMIT;
    let pause = async || {
        sleep(Duration::from_millis(25)).await;
        Instant::now() < deadline
    };
    while pages(sessions).await?.is_empty() && pause().await {}
    let is_restored = !std::mem::replace(&mut sessions.tracker.has_started, true);
    if is_restored {
        // Only under pressure does Chromium give up loading the restored tabs one by one.
        sessions.send(None, "Memory.simulatePressureNotification", &json!({"level": "moderate"})).await;
    }
    while !pages(sessions).await.map(|pages| sessions.tracker.has_all_of(pages.len()))? && pause().await {}

    for page in sessions.tabs().await? {
        if is_restored && sessions.tracker.session_of(&page.id).is_none() {
            sessions.tracker.dormant.add_page(page.id, page.url);
            continue;
        } else if sessions.tracker.dormant.has_page(&page.id) {
            continue;
        }
        let Some(session) = unless_closed(sessions.open_session(Some(&page.id)).await)? else { continue };
        loop {
            let question = sessions.send(Some(&session), "Page.getFrameTree", &json!({})).await;
            let answer = timeout_at(deadline, sessions.reply_to(question)).await;
            let Ok(Ok(answer)) = answer.inspect_err(|_| sessions.tracker.hide(&page.id)) else { break };
            if !matches!(answer["frameTree"]["frame"]["url"].as_str(), Some("" | ":")) || !pause().await {
                break;
            }
        }
        sessions.end_session(&session).await;
    }
    Ok(())
}

/// Chromium replays a page's console to each new client, and a login page may have logged the password.
pub(super) async fn clear_consoles(sessions: &mut Sessions) -> Result<()> {
    let deadline = Instant::now() + CLEAR_TIMEOUT;
    for target in sessions.targets().await? {
        if sessions.tracker.dormant.has_page(&target.id) {
            continue;
        }
        let Some(session) = unless_closed(sessions.open_session(Some(&target.id)).await)? else { continue };
        sessions.send(Some(&session), "Runtime.discardConsoleEntries", &json!({})).await;
        let last = sessions.send(Some(&session), "Log.clear", &json!({})).await;
        if timeout_at(deadline, sessions.reply_to(last)).await.is_ok() {
            sessions.end_session(&session).await;
        }
    }
    Ok(())
}
