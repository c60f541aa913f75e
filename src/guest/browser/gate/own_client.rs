//! The guest as a client of its own gate, and so behind the lease like any other. Its methods block.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::Gate;
use super::error::{GateError, Result};
use super::sessions::{Admission, Attachment};
use super::supervisor::Job;
use super::tab_record::UnloadedTab;
use super::tabs::Tab;

pub(crate) struct OwnClient<'a> {
    pub(crate) gate: &'a Gate,
    attachment: Attachment,
    last_call: i32,
}

impl<'a> OwnClient<'a> {
    pub(crate) fn connect(gate: &'a Gate) -> Result<Self> {
        let attachment = Handle::current().block_on(
            gate.ask(|reply| Job::Attach(Admission { is_own: true, ..Admission::default() }, reply)),
        )?;
        Ok(Self { gate, attachment, last_call: 0 })
    }

    /// Gives the call's id. With no session, it is for the browser as a whole.
    pub(crate) fn send(&mut self, session: Option<&str>, method: &str, params: Value) -> i32 {
        self.last_call += 1;
        let mut call = json!({"id": self.last_call, "method": method, "sessionId": session});
        call["params"] = params;
        // A gate that has gone shows in `receive`.
        self.gate.jobs.blocking_send(Job::Send(self.attachment.id.clone(), call.to_string())).ok();
        self.last_call
    }

    /// `None` if no message comes in time.
    pub(crate) fn receive(&mut self, timeout: Duration) -> Result<Option<String>> {
        let Attachment { messages, closed, .. } = &mut self.attachment;
        match Handle::current().block_on(async { tokio::time::timeout(timeout, messages.recv()).await }) {
            Ok(Some((text, _share))) => Ok(Some(text)),
            Ok(None) => Err(closed.try_recv().unwrap_or(GateError::Gone)),
            Err(_) => Ok(None),
        }
    }

    pub(crate) fn tabs(&self) -> Result<Vec<Tab>> {
        Handle::current().block_on(self.gate.ask(Job::Tabs))
    }

    pub(crate) fn unloaded_tabs(&self, forgotten: Option<String>) -> Result<Vec<UnloadedTab>> {
        Handle::current().block_on(self.gate.ask(|reply| Job::Unloaded(forgotten, reply)))
    }

    pub(crate) fn answer_dialog(&self, page: &str, accept: bool, text: &str) -> Result<()> {
        let (page, params) = (page.to_owned(), json!({"accept": accept, "promptText": text}));
        Handle::current().block_on(self.gate.ask(|reply| Job::AnswerDialog { page, params, reply }))
    }

    pub(crate) fn saved_as(&self, download: &str) -> Result<Option<std::path::PathBuf>> {
        Handle::current().block_on(self.gate.queue(|reply| Job::SavedAs(download.to_owned(), reply)))
    }
}

impl Drop for OwnClient<'_> {
    fn drop(&mut self) {
        self.gate.jobs.blocking_send(Job::Detach(self.attachment.id.clone())).ok();
    }
}
