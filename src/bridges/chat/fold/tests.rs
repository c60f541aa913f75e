use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Deserialize as _;
use serde_json::json;

use super::*;
use crate::bridges::chat::events::Event;

type Script = Vec<(&'static str, Value)>;

fn play(transcript: &mut Transcript, script: &[(&str, Value)], is_live: bool) {
    for (kind, payload) in script {
        let event = Event { kind: (*kind).to_owned(), payload: payload.clone(), ..Event::default() };
        event.of_turn().into_iter().for_each(|event| transcript.handle(event, is_live));
    }
}

fn shown(transcript: &Transcript) -> Vec<String> {
    let show = |block: &Block| match block {
        Block::User { text } => format!("> {text}"),
        Block::Text { text } => text.trim().to_owned(),
        Block::Tool(tool) => format!("[{} {:?}]", tool.name, tool.status),
        Block::Notice { level, text } => format!("({level:?} {text})"),
    };
    transcript.blocks().iter().map(show).collect()
}

fn folded(script: &[(&str, Value)]) -> Vec<String> {
    let mut transcript = Transcript::default();
    play(&mut transcript, script, true);
    shown(&transcript)
}

#[derive(Debug, Clone)]
enum Step {
    /// Its chunks, each with how many earlier characters are sent again before it and whether it is repeated whole.
    Say(Vec<(String, usize, bool)>),
    /// With `true`, the text before it ends its segment.
    Call(bool),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let chunks = prop::collection::vec(("[a-c你🙂é]{1,4}", 0..3_usize, any::<bool>()), 1..5);
    prop::collection::vec((prop::option::of(chunks), any::<bool>()), 0..5).prop_map(|rounds| {
        rounds
            .into_iter()
            .flat_map(|(said, ends)| said.map(Step::Say).into_iter().chain([Step::Call(ends)]))
            .collect()
    })
}

/// The events of a turn, with offsets and repeats or without, and the blocks that they stand for.
fn turn(steps: &[Step], has_offsets: bool) -> (Script, Vec<String>) {
    let (mut script, mut expected) =
        (vec![("message.start", json!({"input": "go"}))], vec!["> go".to_owned()]);
    let (mut segment, mut sent) = (0, String::new());
    for (number, step) in steps.iter().enumerate() {
        match step {
            Step::Say(chunks) => {
                for (chunk, overlap, is_repeated) in chunks {
                    if !has_offsets {
                        script.push(("message.delta", json!({"text": chunk})));
                        continue;
                    }
                    let start = sent
                        .char_indices()
                        .rev()
                        .take(*overlap)
                        .last()
                        .map_or(sent.len(), |(start, _)| start);
                    sent += chunk;
                    let delta = json!({"text": sent[start..], "segment": segment, "offset": sent[..start].encode_utf16().count()});
                    script.extend(vec![("message.delta", delta); 1 + usize::from(*is_repeated)]);
                }
                expected.push(chunks.iter().map(|(chunk, ..)| chunk.as_str()).collect());
            }
            Step::Call(ends_segment) => {
                if *ends_segment {
                    script.push(("message.interim", json!({"text": "again", "already_streamed": true})));
                    (segment, sent) = (segment + 1, String::new());
                }
                let call = json!({"tool_id": format!("call{number}"), "name": "terminal"});
                script.extend([
                    ("message.delta", json!({"text": null})),
                    ("tool.start", call.clone()),
                    ("tool.complete", call),
                ]);
                expected.push("[terminal Done]".to_owned());
            }
        }
    }
    script.extend([
        ("message.delta", json!({"text": "\n\nThe en"})),
        ("message.complete", json!({"text": "The end."})),
    ]);
    expected.push("The end.".to_owned());
    (script, expected)
}

fn any_event() -> impl Strategy<Value = (&'static str, Value)> {
    let kinds = [
        "message.start",
        "message.delta",
        "message.interim",
        "tool.start",
        "tool.complete",
        "message.complete",
        "session.info",
        "error",
    ];
    let offset = prop::option::of(prop_oneof![0..6_u64, Just(u64::MAX)]);
    (prop::sample::select(kinds.to_vec()), prop::option::of("[a🙂\n]{0,3}"), offset, 0..2_u8, any::<bool>()).prop_map(
        |(kind, text, offset, id, flag)| {
            let tool = json!({"tool_id": id.to_string(), "name": "browser_click", "message": "failed"});
            let mut payload = json!({"text": text, "offset": offset, "segment": id, "already_streamed": flag, "running": flag});
            payload.as_object_mut().unwrap().extend(tool.as_object().unwrap().clone());
            (kind, payload)
        },
    )
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn however_a_turn_is_cut_up_or_repeated_its_blocks_are_the_same(steps in steps(), has_offsets: bool) {
        let (script, expected) = turn(&steps, has_offsets);
        prop_assert_eq!(folded(&script), expected);
    }

    #[test]
    fn a_viewer_who_joins_at_any_point_of_any_events_ends_up_with_our_blocks(
        before in prop::collection::vec(any_event(), 0..20),
        after in prop::collection::vec(any_event(), 0..20),
    ) {
        let mut transcript = Transcript::default();
        play(&mut transcript, &before, true);
        transcript.poll_changes();
        let mut copy = transcript.blocks().to_vec();
        play(&mut transcript, &after, true);
        for change in transcript.poll_changes() {
            prop_assert!(!matches!(change, Change::Block { index, .. } if index > copy.len()), "a hole");
            change.apply(&mut copy);
        }
        prop_assert_eq!(copy, transcript.blocks());
    }

    #[test]
    fn a_snapshot_at_any_point_of_a_reply_loses_and_doubles_nothing(
        chunks in prop::collection::vec("[a-c你🙂]{1,3}", 1..8),
        cuts: (prop::sample::Index, prop::sample::Index),
    ) {
        let mut cuts = [cuts.0.index(chunks.len()), cuts.1.index(chunks.len())];
        cuts.sort_unstable();
        let deltas = |chunks: &[String]| chunks.iter().map(|text| ("message.delta", json!({"text": text}))).collect::<Vec<_>>();
        let mut transcript = Transcript::default();
        play(&mut transcript, &deltas(&chunks[..cuts[0]]), true);
        let snapshot = json!({"running": true, "inflight": {"user": "go", "assistant": chunks[..cuts[1]].concat()}});
        transcript.restore(&Snapshot::deserialize(snapshot).unwrap());
        play(&mut transcript, &deltas(&chunks[cuts[1]..]), true);
        prop_assert_eq!(shown(&transcript), ["> go".to_owned(), chunks.concat()]);
    }
}

#[test]
fn the_completion_stands_for_the_last_text_block_alone() {
    let delta = |text| ("message.delta", json!({"text": text}));
    let complete = |text, status| ("message.complete", json!({"text": text, "status": status}));
    let call = ("tool.start", json!({"tool_id": "1", "name": "terminal"}));
    let interim = ("message.interim", json!({"text": "Looking."}));
    for (script, expected) in [
        (vec![interim, complete("Found.", "complete")], &["Looking.", "Found."][..]),
        (
            vec![delta("Wait."), call, complete("Wait.", "interrupted")],
            &["Wait.", "[terminal Failed]", "(Interrupted )"],
        ),
        (vec![delta("Half"), complete("HTTP 500", "error")], &["Half", "(Error HTTP 500)"]),
        (vec![("error", json!({"message": "no model"}))], &["(Error no model)"]),
        (
            vec![("tool.complete", json!({"name": "terminal", "result": {"exit_code": 1}}))],
            &["[terminal Failed]"],
        ),
    ] {
        assert_eq!(folded(&[vec![("message.start", Value::Null)], script].concat()), expected);
    }
}

#[test]
fn a_report_that_nothing_runs_ends_only_a_turn_that_has_got_going() {
    let (mut transcript, idle) = (Transcript::default(), ("session.info", json!({"running": false})));
    play(&mut transcript, &[("message.start", Value::Null), idle.clone()], true);
    assert!(transcript.is_running());
    play(&mut transcript, &[("message.delta", json!({"text": "a"})), idle], true);
    assert!(!transcript.is_running() && transcript.has_gaps);
}

#[test]
fn use_of_the_computer_is_told_once_a_turn_and_never_for_a_replay() {
    let call = |name| ("tool.start", json!({"tool_id": name, "name": name}));
    let mut transcript = Transcript::default();
    let mut told = |script: &[(&str, Value)], is_live| {
        play(&mut transcript, script, is_live);
        transcript.poll_changes().iter().filter(|change| **change == Change::UsesComputer).count()
    };
    let start = ("message.start", Value::Null);
    assert_eq!(told(&[start.clone(), call("terminal"), call("mcp__botscreen__screen_status")], true), 0);
    assert_eq!(told(&[call("mcp__botscreen__computer"), call("browser_click")], true), 1);
    assert_eq!(told(&[start.clone(), call("computer_use")], false), 0);
    assert_eq!(told(&[call("browser_click")], true), 0);
    assert_eq!(told(&[start, call("browser_navigate")], true), 1);
}
