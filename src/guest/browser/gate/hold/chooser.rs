//! File choosers during a hold. While there is a pane to ask, Chromium shows none, and the person may answer with a file
//! from their own device.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Hold;
use crate::protocol::FileChooser;

/// One that waits for the person.
pub(super) struct Chooser {
    pub(super) session: String,
    /// Its `input`, which `showOpenFilePicker` does not have.
    node: Option<i64>,
    takes_several: bool,
    origin: String,
}

impl Hold {
    pub(super) fn intercept_choosers(&mut self, enabled: bool) {
        self.intercepts_choosers = enabled;
        for session in self.sessions.keys().cloned().collect::<Vec<_>>() {
            self.send(&session, "Page.setInterceptFileChooserDialog", json!({"enabled": enabled}));
        }
    }

    pub(super) fn handle_chooser(&mut self, session: &str, event: &Value) {
        if !self.intercepts_choosers {
            // This one is on the screen, and the next is ours again.
            return self.intercept_choosers(self.has_pane);
        }
        let in_session =
            self.documents.all().filter(|((own, _), _)| own == session).map(|(_, document)| &document.report);
        let origin = in_session
            .max_by_key(|report| (report.has_focus, report.is_top))
            .map(|report| report.origin.clone());
        self.chooser = Some(Chooser {
            session: session.to_owned(),
            node: event["backendNodeId"].as_i64(),
            takes_several: event["mode"] == "selectMultiple",
            origin: origin.unwrap_or_default(),
        });
    }

    pub(super) fn wanted_file(&self) -> Option<FileChooser> {
        let Chooser { node, takes_several, origin, .. } = self.chooser.as_ref()?;
        Some(FileChooser {
            origin: origin.clone(),
            takes_several: *takes_several,
            takes_upload: node.is_some(),
        })
    }

    /// `None` unless a chooser takes these.
    pub(crate) fn choose_files(&mut self, origin: &str, paths: &[PathBuf]) -> Option<()> {
        let Chooser { session, node, .. } = self.chooser.take_if(|chooser| {
            chooser.origin == origin && chooser.node.is_some() && (chooser.takes_several || paths.len() == 1)
        })?;
        let files: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        self.send(&session, "DOM.setFileInputFiles", json!({"files": files, "backendNodeId": node}));
        Some(())
    }

    /// Has the chooser open again, on the screen. [`Self::handle_input_element`] takes the answer.
    pub(super) fn show_chooser(&mut self) {
        let Some(Chooser { session, node, .. }) = self.chooser.take() else { return };
        self.intercept_choosers(false);
        if let Some(node) = node {
            self.send(&session, "DOM.resolveNode", json!({"backendNodeId": node}));
        }
    }

    pub(super) fn handle_input_element(&mut self, session: &str, object: &Value) {
        let call = json!({"objectId": object["objectId"], "functionDeclaration": "function () { this.showPicker() }", "userGesture": true});
        self.send(session, "Runtime.callFunctionOn", call);
    }
}
