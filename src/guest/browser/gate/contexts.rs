//! The browser contexts that are to close when their client leaves. It does no I/O.
//!
//! Chromium would close them at once, and so cancel their downloads. The gate closes them when no download and no hold is under way.

use serde_json::Value;

use super::router::ClientId;

#[derive(Default)]
pub(super) struct Contexts {
    /// The id of each call that makes one, until that is answered.
    asked: Vec<(ClientId, Value)>,
    owned: Vec<(ClientId, Value)>,
    abandoned: Vec<Value>,
}

impl Contexts {
    /// Gives a client's command as the browser is to get it.
    pub(super) fn handle_command(&mut self, client: &ClientId, text: String) -> String {
        let parsed = text
            .contains("\"Target.createBrowserContext\"")
            .then(|| serde_json::from_str::<Value>(&text).ok());
        match parsed.flatten() {
            Some(mut call)
                if call["method"] == "Target.createBrowserContext"
                    && call["params"]["disposeOnDetach"] == true =>
            {
                call["params"]["disposeOnDetach"] = false.into();
                self.asked.push((client.clone(), call["id"].clone()));
                call.to_string()
            }
            _ => text,
        }
    }

    pub(super) fn handle_reply(&mut self, client: &ClientId, text: &str) {
        if self.asked.iter().any(|(asker, _)| asker == client)
            && let Ok(mut reply) = serde_json::from_str::<Value>(text)
            && let Some(place) =
                self.asked.iter().position(|(asker, id)| asker == client && *id == reply["id"])
        {
            self.asked.remove(place);
            self.owned.extend(
                reply.pointer_mut("/result/browserContextId").map(|context| (client.clone(), context.take())),
            );
        }
    }

    pub(super) fn handle_return(&mut self, before: &ClientId, now: &ClientId) {
        self.asked.retain(|(asker, _)| asker != before);
        self.owned
            .iter_mut()
            .filter(|(owner, _)| owner == before)
            .for_each(|(owner, _)| owner.clone_from(now));
    }

    pub(super) fn handle_departure(&mut self, client: &ClientId) {
        self.asked.retain(|(asker, _)| asker != client);
        self.abandoned
            .extend(self.owned.extract_if(.., |(owner, _)| owner == client).map(|(_, context)| context));
    }

    pub(super) fn all(&self) -> Vec<Value> {
        self.owned.iter().map(|(_, context)| context).chain(&self.abandoned).cloned().collect()
    }

    pub(super) fn poll_abandoned(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.abandoned)
    }
}
