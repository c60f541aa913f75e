//! What each check of the keeper's calls for in the browser: saving logins, probing tabs, and unloading those that have to go.
//!
//! DevTools has no call that discards a tab, so one is unloaded by closing it and keeping its address.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::json;

use super::error::Result;
use super::pages::unless_closed;
use super::sessions::Sessions;
use super::tabs::Tab;
use crate::guest::health::{Check, Message, Order, Pressure};
use crate::state::ControlDir;
use crate::state::history::{Entry, Event};

const MAX_TABS: usize = 10;

/// A tab that has not been in front for this long is unloaded.
const MAX_AGE: Duration = Duration::from_hours(1);

/// A tab that takes longer to say whether it has unsent input is taken to have some.
const ASK_TIMEOUT: Duration = Duration::from_millis(300);

const HAS_UNSENT_INPUT: &str = include_str!("../scripts/unsent.js");

/// In the order in which tabs go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    None,
    /// A client is attached to it, or it has a dialog or unsent input.
    InUse,
    InFront,
}

pub(super) async fn check(sessions: &mut Sessions, check: Check) -> Result<()> {
    let (tabs, is_held) = (sessions.tabs().await?, sessions.hold.is_some());
    sessions.tracker.handle_front(&tabs, Instant::now());
    // During a hold, a tab in the background troubles nobody.
    let silent: Vec<_> = tabs
        .iter()
        .filter(|tab| sessions.tracker.is_silent(&tab.id) && (tab.is_active || !is_held))
        .collect();
    sessions.pulse.has_silent_tab.store(!silent.is_empty(), Ordering::Relaxed);
    for tab in silent.iter().filter(|_| check.has_hung_tab) {
        sessions.tracker.hide(&tab.id);
    }
    sessions.probe_tabs().await;
    if check.saves_logins {
        sessions.save_logins().await;
    }
    // The addresses that a person visits are not ours to keep.
    if !is_held {
        sessions.record.handle_tabs(&tabs, check.has_hung_tab && !silent.is_empty());
    }
    match check.order {
        Some(Order::UnloadHungTabs) => {
            sessions.pulse.has_silent_tab.store(false, Ordering::Relaxed);
            unload(sessions, &tabs, &silent).await?;
            // A person has asked for the page to be restarted.
            for tab in silent.iter().filter(|_| is_held) {
                unless_closed(sessions.call("Target.createTarget", json!({"url": tab.url})).await)?;
            }
            Ok(())
        }
        Some(Order::FreeMemory(pressure)) => free_memory(sessions, &tabs, pressure).await,
        _ if is_held => Ok(()),
        _ => bound(sessions, &tabs).await,
    }
}

async fn bound(sessions: &mut Sessions, tabs: &[Tab]) -> Result<()> {
    let (mut excess, mut doomed) = (tabs.len().saturating_sub(MAX_TABS), Vec::new());
    for (age, tab) in oldest_first(sessions, tabs) {
        if (excess > 0 || (age >= MAX_AGE && sessions.tracker.is_loaded(&tab.id)))
            && claim_on(sessions, tab).await == Claim::None
        {
            excess = excess.saturating_sub(1);
            doomed.push(tab);
        }
    }
    unload(sessions, tabs, &doomed).await
}

async fn free_memory(sessions: &mut Sessions, tabs: &[Tab], pressure: Pressure) -> Result<()> {
    let mut claims = Vec::new();
    for (_, tab) in oldest_first(sessions, tabs).into_iter().filter(|(_, tab)| tab.url != "about:blank") {
        if sessions.tracker.is_loaded(&tab.id) {
            claims.push((claim_on(sessions, tab).await, tab));
        }
    }
    let Some(least) = claims
        .iter()
        .map(|(claim, _)| *claim)
        .min()
        .filter(|least| *least < Claim::InFront || pressure.may_take_front)
    else {
        return Ok(());
    };
    let doomed = claims.into_iter().filter(|(claim, _)| *claim == least).map(|(_, tab)| tab);
    let doomed: Vec<_> = doomed.take(if pressure.is_severe { usize::MAX } else { 1 }).collect();
    let what = match (least, doomed.len()) {
        (Claim::InFront, _) => "the tab in front was".to_owned(),
        (_, 1) => "a tab in the background was".to_owned(),
        (_, count) => format!("{count} tabs in the background were"),
    };
    let cause = match pressure.limit_mb {
        Some(limit) => format!("the screen was over its {limit} MB of memory (bot_desktop.max_memory_mb)"),
        None => "the machine was short of memory".to_owned(),
    };
    Entry::now(Event::Loss, format!("{what} unloaded, since {cause}; `tabs` lists what was"))
        .record(&ControlDir::here());
    // The keeper then measures again.
    Message::Use.send(&ControlDir::here()).ok();
    unload(sessions, tabs, &doomed).await
}

/// Each with the time since it was last in front.
fn oldest_first<'a>(sessions: &Sessions, tabs: &'a [Tab]) -> Vec<(Duration, &'a Tab)> {
    let mut aged: Vec<_> =
        tabs.iter().filter_map(|tab| Some((sessions.tracker.age(&tab.id, Instant::now())?, tab))).collect();
    aged.sort_by_key(|(age, _)| std::cmp::Reverse(*age));
    aged
}

async fn claim_on(sessions: &mut Sessions, tab: &Tab) -> Claim {
    if tab.is_active {
        return Claim::InFront;
    } else if !sessions.tracker.is_loaded(&tab.id) {
        return Claim::None;
    }
    let session = sessions
        .tracker
        .session_of(&tab.id)
        .filter(|_| tab.dialog.is_none() && !sessions.router.is_attached_to(&tab.id));
    let ask = async {
        let session = session.as_deref()?;
        let world = sessions
            .call_in(
                Some(session),
                "Page.createIsolatedWorld",
                json!({"frameId": tab.id, "worldName": "botscreen"}),
            )
            .await
            .ok()?;
        let params = json!({"expression": HAS_UNSENT_INPUT, "contextId": world["executionContextId"]});
        sessions.call_in(Some(session), "Runtime.evaluate", params).await.ok()?["result"]["value"].as_bool()
    };
    if tokio::time::timeout(ASK_TIMEOUT, ask).await == Ok(Some(false)) { Claim::None } else { Claim::InUse }
}

async fn unload(sessions: &mut Sessions, all: &[Tab], doomed: &[&Tab]) -> Result<()> {
    if !doomed.is_empty() && doomed.len() == all.len() {
        // The browser would quit with its last tab.
        sessions.call("Target.createTarget", json!({"url": "about:blank"})).await?;
    }
    for tab in doomed {
        if sessions.hold.is_none() {
            sessions.record.add(tab);
        }
        sessions.tracker.handle_unload(&tab.id);
        unless_closed(sessions.call("Target.closeTarget", json!({"targetId": tab.id})).await)?;
    }
    Ok(())
}
