//! Chats in the dialects that no release of Hermes has, against a scripted gateway.

use serde_json::json;

use crate::fixture::{Chat, Machine, Server, assert_has, hermes, wait_until};

fn chat_in(dialect: &str) -> (Machine, Server, Chat) {
    let mut machine = Machine::new();
    hermes::install_scripted(&mut machine, dialect);
    let server = Server::start_with(&machine, "--gateway-idle 1s");
    let chat = Chat::open(&server, "default");
    (machine, server, chat)
}

#[test]
fn a_canonical_turn_is_folded_by_offsets_and_replayed_after_an_outage() {
    let (machine, _server, mut chat) = chat_in("canonical");
    assert_eq!(chat.ask("segments"), ["a🙂b", "[terminal done]", "c", "d"]);

    chat.send("outage");
    let prompt = chat.prompt();
    chat.call("answer", json!({"prompt_id": prompt["id"], "choice": "once"}));
    assert_eq!(chat.finish(), ["one two", "[browser_click done]", "once"]);
    assert!(!chat.rpc.has_frame(|frame| frame["params"]["type"] == "botscreen.chat.uses_computer"));

    // The gateway takes this one and hangs up before it can say so.
    assert_eq!(chat.ask("unheard segments").len(), 4);
    assert_eq!(chat.shown().iter().filter(|line| line.starts_with("> unheard")).count(), 1);
    assert_eq!(chat.ask("unsupported"), ["-32601"]);

    drop(chat);
    wait_until("the gateway that we started to be stopped", || hermes::gateways(&machine).is_empty());
}

#[test]
fn canonical_prompts_are_fenced_and_an_interrupt_has_the_current_generation() {
    let (machine, server, mut chat) = chat_in("canonical");
    chat.send("several");
    let prompt = chat.prompt();
    chat.call("answer", json!({"prompt_id": prompt["id"], "answers": [["红", "my, own"]]}));
    assert_eq!(chat.finish(), [r#"["红","my, own"]"#]);

    chat.send("several");
    let withdrawn = chat.prompt();
    assert_eq!(chat.call("interrupt", json!({}))["interrupted"], true);
    assert_eq!((chat.finish(), &chat.state["prompts"]), (vec!["(interrupted)".to_owned()], &json!([])));
    assert_has(
        &chat.refusal("answer", json!({"prompt_id": withdrawn["id"], "answers": [[]]})),
        "stale_prompt",
    );

    // A new server learns of an open prompt from the snapshot.
    chat.send("batch");
    chat.prompt();
    server.kill();
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    assert_eq!(
        (chat.prompt()["questions"].as_array().unwrap().len(), chat.shown()[0].as_str()),
        (3, "> several")
    );
    assert_eq!(machine.run("chat interrupt").ok(), "default: interrupted\n");
    chat.wait(|chat| chat.state["prompts"] == json!([]));
}

#[test]
fn an_intermediate_gateway_asks_by_reverse_request() {
    let (machine, _server, mut chat) = chat_in("intermediate");
    assert_eq!(hermes::frames(&machine)[0]["params"], json!({"server_requests": true}));
    chat.send("approval");
    let prompt = chat.prompt();
    assert_has(
        &chat.refusal("answer", json!({"prompt_id": prompt["id"], "choice": "always"})),
        "must be one of",
    );
    chat.call("answer", json!({"prompt_id": prompt["id"], "choice": "deny"}));
    assert_eq!(chat.finish(), [r#"{"choice": "deny"}"#]);

    chat.send("batch");
    let prompt = chat.prompt();
    assert_has(
        &chat.refusal("answer", json!({"prompt_id": prompt["id"], "answers": [[], ["a", "b"], []]})),
        "one answer",
    );
    chat.call("answer", json!({"prompt_id": prompt["id"], "answers": [["红", "blue"], ["because"], []]}));
    assert_eq!(
        chat.finish(),
        [r#"{"answers": {"colours": "[\"红\",\"blue\"]", "when": null, "why": "because"}}"#]
    );

    chat.send("approval");
    chat.prompt();
    chat.call("interrupt", json!({}));
    assert_eq!((chat.finish(), &chat.state["prompts"]), (vec!["(interrupted)".to_owned()], &json!([])));
}

#[test]
fn a_report_of_idleness_that_the_next_turn_has_overtaken_does_not_end_it() {
    let (_machine, _server, mut chat) = chat_in("intermediate");
    assert_eq!(chat.ask("late_idle"), ["[terminal done]", "done"]);

    chat.send("late_idle_and_approval");
    let prompt = chat.prompt();
    assert_eq!(chat.shown().last().unwrap(), "[terminal running]");
    chat.call("answer", json!({"prompt_id": prompt["id"], "choice": "once"}));
    assert_eq!(chat.finish(), ["[terminal done]", "done"]);
}
