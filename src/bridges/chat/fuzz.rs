//! The rules for what a gateway sends, for any bytes.

use super::events::{Event, ReverseRequest, Snapshot};
use super::fold::Transcript;
use super::model::Answer;
use super::prompts::Prompts;

/// Each line is an event, a reverse request or a snapshot.
pub(crate) fn frames(bytes: &[u8]) {
    let (mut transcript, mut prompts, mut viewers_copy) =
        (Transcript::default(), Prompts::default(), Vec::new());
    for line in bytes.split(|byte| *byte == b'\n') {
        if let Ok(request) = serde_json::from_slice::<ReverseRequest>(line) {
            prompts.handle_request(&request);
        } else if let Some(event) =
            serde_json::from_slice::<Event>(line).ok().filter(|event| !event.kind.is_empty())
        {
            event.of_turn().into_iter().for_each(|of_turn| transcript.handle(of_turn, event.seq.is_none()));
            prompts.handle_event(&event, transcript.is_running().then(|| transcript.running_tools()));
        } else if let Ok(snapshot) = serde_json::from_slice::<Snapshot>(line) {
            transcript.restore(&snapshot);
            prompts.restore(&snapshot);
        }
        for change in transcript.poll_changes() {
            change.apply(&mut viewers_copy);
        }
        assert_eq!(viewers_copy, transcript.blocks(), "the changes add up to the transcript");
    }
    for prompt in prompts.shown() {
        prompts.respond(&prompt.id, &Answer::Choice("deny".to_owned())).ok();
        prompts.respond(&prompt.id, &Answer::Texts(vec![vec![String::new()]])).ok();
        prompts.handle_answered(&prompt.id);
    }
    assert_eq!(prompts.shown(), [], "an answered prompt is gone");
}
