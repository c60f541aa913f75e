//! What the timeline gets of the traffic: clients' actions, pages and downloads.

use serde_json::{Value, json};

use super::Sessions;
use crate::guest::browser::gate::message::Message;
use crate::guest::recorder::describe;
use crate::state::timeline::Moment;

/// The corner of the page on the screen. The window's toolbar is at its top.
const PAGE_CORNER: &str = "[screenX, screenY + outerHeight - innerHeight].map(Math.round)";

impl Sessions {
    pub(in super::super) fn note_action(&self, moment: &Moment) {
        if let Some(lease) = &self.open_under {
            self.recorder.note_action(moment.clone(), lease.term(), None);
        }
    }

    pub(super) fn note_effect(&self, moment: Moment) {
        if self.hold.is_none() {
            self.recorder.note_effect(moment, self.lease.read().term());
        }
    }

    /// Takes a client's command on its way to the browser.
    pub(super) async fn note_command(&mut self, text: &str) {
        let Ok(command @ Message { method: Some(_), .. }) = serde_json::from_str(text) else { return };
        let method = command.method.as_deref().unwrap_or_default();
        match describe::command(method, || command.params().unwrap_or_default()) {
            Some(click) if click.point.is_some() => {
                let params = json!({"expression": PAGE_CORNER, "returnByValue": true, "silent": true});
                let id = self.send(command.session_id.as_deref(), "Runtime.evaluate", &params).await;
                if let Some((_, earlier)) = self.unplaced_click.replace((id, click)) {
                    self.note_action(&Moment { point: None, ..earlier });
                }
            }
            Some(moment) => self.note_action(&moment),
            None => {}
        }
    }

    pub(super) fn place_click(&mut self, message: &Message<'_>) {
        let Some((_, click)) = self.unplaced_click.take_if(|(id, _)| message.id == Some(*id)) else { return };
        let answer = message.result.and_then(|result| serde_json::from_str::<Value>(result.get()).ok());
        let corner = answer
            .and_then(|mut answer| serde_json::from_value::<[i16; 2]>(answer["result"]["value"].take()).ok());
        let point = corner
            .zip(click.point)
            .map(|(corner, at)| [0, 1].map(|axis| corner[axis].saturating_add(at[axis])));
        self.note_action(&Moment { point, ..click });
    }
}
