//! What a client has seen begin in one session, and would wait for ever to see end. It does no I/O.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::guest::browser::gate::GateError;
use crate::guest::browser::gate::message::Message;

/// Chromium never reports the end of some requests.
const CAPACITY: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Request,
    Load,
    Download,
    Dialog,
    Pause,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    request_id: String,
    frame_id: String,
    guid: String,
    state: String,
    timestamp: f64,
}

#[derive(Default)]
pub(super) struct Unfinished(IndexMap<(Kind, String), Event>);

impl Unfinished {
    pub(super) fn handle(&mut self, method: &str, message: &Message<'_>) {
        let (kind, begins) = match method {
            "Network.requestWillBeSent" => (Kind::Request, true),
            "Network.loadingFinished" | "Network.loadingFailed" => (Kind::Request, false),
            "Page.frameStartedLoading" => (Kind::Load, true),
            "Page.frameStoppedLoading" | "Page.frameDetached" => (Kind::Load, false),
            "Browser.downloadWillBegin" => (Kind::Download, true),
            "Browser.downloadProgress" => (Kind::Download, false),
            "Page.javascriptDialogOpening" => (Kind::Dialog, true),
            "Page.javascriptDialogClosed" => (Kind::Dialog, false),
            "Debugger.paused" => (Kind::Pause, true),
            "Debugger.resumed" => (Kind::Pause, false),
            _ => return,
        };
        let event = message.params::<Event>().unwrap_or_default();
        let id = match kind {
            Kind::Request => event.request_id.clone(),
            Kind::Load => event.frame_id.clone(),
            Kind::Download => event.guid.clone(),
            Kind::Dialog | Kind::Pause => String::new(),
        };
        if begins {
            if self.0.len() >= CAPACITY {
                self.0.shift_remove_index(0);
            }
            self.0.insert((kind, id), event);
        } else if event.state != "inProgress" {
            self.0.shift_remove(&(kind, id));
        }
    }

    /// The events that end it all. They are made up, and so tell nothing of a hold.
    pub(super) fn finish(&mut self) -> Vec<(&'static str, Value)> {
        let end = |((kind, id), Event { frame_id, timestamp, .. })| match kind {
            Kind::Request => (
                "Network.loadingFailed",
                json!({"requestId": id, "timestamp": timestamp, "type": "Other", "canceled": true, "errorText": GateError::HumanHolds.to_string()}),
            ),
            Kind::Load => ("Page.frameStoppedLoading", json!({"frameId": id})),
            Kind::Download => (
                "Browser.downloadProgress",
                json!({"guid": id, "state": "canceled", "totalBytes": 0, "receivedBytes": 0}),
            ),
            Kind::Dialog => (
                "Page.javascriptDialogClosed",
                json!({"frameId": frame_id, "result": false, "userInput": ""}),
            ),
            Kind::Pause => ("Debugger.resumed", json!({})),
        };
        self.0.drain(..).map(end).collect()
    }
}
