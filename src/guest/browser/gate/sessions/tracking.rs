//! The calls by which the gate follows the browser's tabs, and lists them.

use serde::Deserialize as _;
use serde_json::{Value, json};

use super::{Sessions, Target};
use crate::guest::browser::gate::error::{GateError, Result};
use crate::guest::browser::gate::hold::Command;
use crate::guest::browser::gate::message::Message;
use crate::guest::browser::gate::tabs::{self, Tab, Tracker};
use crate::guest::health;
use crate::state::ControlDir;
use crate::state::timeline::{Kind, Moment};

impl Sessions {
    pub(in super::super) async fn track_tabs(&mut self) -> Result<()> {
        let root = self.open_session(None).await?;
        self.tracker = Tracker::new(root.clone());
        self.call_in(
            Some(&root),
            "Browser.setDownloadBehavior",
            json!({"behavior": "default", "eventsEnabled": true}),
        )
        .await?;
        self.call_in(
            Some(&root),
            "Target.setDiscoverTargets",
            json!({"discover": true, "filter": [{"type": "tab"}]}),
        )
        .await
        .map(drop)
    }

    pub(super) async fn handle_tracked(&mut self, message: &Message<'_>) {
        match self.tracker.handle(message) {
            Some(tabs::Order::Send(Command { session, method, params })) => {
                self.send(Some(&session), method, &params).await;
                // Chromium formats dates and numbers in the language of its own menus, which is English unless a package adds others.
                if let Some(locale) = self.locale.clone().filter(|_| method == "Page.enable") {
                    self.send(Some(&session), "Emulation.setLocaleOverride", &json!({"locale": locale}))
                        .await;
                }
            }
            Some(tabs::Order::Deliver(introductions))
                if !introductions.is_empty() && self.enforce_lease().await =>
            {
                for (client, text) in introductions {
                    self.deliver(&client, text).await;
                }
            }
            _ => {}
        }
        if let Some(address) = self.tracker.visit.take() {
            self.note_effect(Moment::now(Kind::Page).with_url(&address));
        }
        if std::mem::take(&mut self.tracker.has_navigated) {
            health::report_use(&ControlDir::here());
        }
    }

    pub(in super::super) async fn probe_tabs(&mut self) {
        for Command { session, method, params } in self.tracker.poll_probes() {
            self.send(Some(&session), method, &params).await;
        }
    }

    /// In the order of the tab strip.
    pub(in super::super) async fn tabs(&mut self) -> Result<Vec<Tab>> {
        loop {
            let pages = self.call("Target.getTargets", json!({"filter": [{"type": "page"}]})).await?;
            // The tracker takes two calls to find the page of a new tab, and those are answered before these.
            self.call("Browser.getVersion", json!({})).await?;
            let tabs = self.call("Target.getTargets", json!({"filter": [{"type": "tab"}]})).await?;
            let woken = self
                .tracker
                .dormant
                .take_active(tabs["targetInfos"].as_array().map(Vec::as_slice).unwrap_or_default());
            if woken.is_empty() {
                return Ok(self.tracker.tabs(&tabs, &pages));
            }
            self.follow_tabs(woken).await;
        }
    }

    pub(super) async fn follow_tabs(&mut self, tabs: Vec<String>) {
        for tab in tabs {
            let Command { session, method, params } = self.tracker.follow(&tab);
            self.send(Some(&session), method, &params).await;
        }
    }

    pub(in super::super) async fn answer_dialog(&mut self, page: &str, params: Value) -> Result<()> {
        let session = self.tracker.session_of(page).ok_or(GateError::Gone)?;
        self.call_in(Some(&session), "Page.handleJavaScriptDialog", params).await.map(drop)
    }

    pub(in super::super) async fn targets(&mut self) -> Result<Vec<Target>> {
        Ok(Vec::deserialize(&self.list_targets(json!({})).await?["targetInfos"]).unwrap_or_default())
    }

    /// `Target.getTargets`, with the page that is in front first. Chromium's own order is random, and
    /// agents take the first page, so after a hand-back they would miss the one that the person left.
    pub(super) async fn list_targets(&mut self, params: Value) -> Result<Value> {
        let in_front: Vec<_> =
            self.tabs().await?.into_iter().filter(|tab| tab.is_active).map(|tab| tab.id).collect();
        let mut listed = self.call("Target.getTargets", params).await?;
        if let Some(targets) = listed.get_mut("targetInfos").and_then(Value::as_array_mut) {
            targets.sort_by_key(|target| !in_front.iter().any(|id| target["targetId"] == *id));
        }
        Ok(listed)
    }
}
