//! Waking the real Hermes when its request for help has ended.

use serde_json::{Value, json};

use crate::fixture::{Chat, Machine, Rpc, Server, Site, Viewer, assert_has, hermes, wait_until};

fn set_up() -> (Machine, Site) {
    let mut machine = Machine::new();
    hermes::install(&mut machine, &["default"]);
    machine.run("connect hermes").ok();
    machine.run("start").ok();
    (machine, Site::start())
}

fn asking(reason: &str) -> Value {
    json!([["ask_for_help", {"reason": reason}]])
}

fn wake_ups(chat: &Chat) -> Vec<String> {
    chat.shown().into_iter().filter(|line| line.starts_with("> [botscreen]")).collect()
}

#[test]
fn a_bot_is_woken_once_after_its_turn_and_not_for_what_it_knows_or_has_not_asked() {
    let (machine, site) = set_up();
    let (server, _second) =
        (Server::start(&machine), Server::start_with(&machine, "--listen 127.0.0.1:9121"));
    let (mut chat, mut person) = (Chat::open(&server, "default"), Viewer::watching(&server));
    chat.ask(&asking("Sign in").to_string());
    chat.send("busy HOLD still");
    chat.wait_for_text("default-model: busy");
    person.take_over();
    person.rpc.call("display.lease.release", json!({"viewer_id": person.id, "note": "All yours"}));
    // Long enough for a wake-up that did not wait.
    std::thread::sleep(std::time::Duration::from_secs(3));
    site.release();
    chat.wait(|chat| wake_ups(chat).len() == 1);
    assert_has(
        &wake_ups(&chat)[0],
        "outcome done. The person has handed the screen back. Their note: \"All yours\"",
    );
    assert!(chat.shown().contains(&"default-model: busy still".to_owned()), "{:?}", chat.shown());
    chat.wait(|chat| chat.shown().last().is_some_and(|last| last.starts_with("default-model: [botscreen]")));
    chat.finish();

    person.take_over();
    person.hand_back();
    chat.send(&json!([["ask_for_help", {"reason": "Pay"}], ["wait_for_person", {}]]).to_string());
    chat.wait(|chat| chat.shown().last().is_some_and(|last| last.ends_with("wait_for_person running]")));
    person.rpc.call("botscreen.help.decline", json!({}));
    assert_has(chat.finish().last().unwrap(), "declined");

    // The next wake-up comes after any that the last two would have caused.
    chat.ask(&asking("Last").to_string());
    person.rpc.call("botscreen.help.decline", json!({}));
    chat.wait(|chat| wake_ups(chat).len() == 2);
    assert_has(&wake_ups(&chat)[1], "You had asked: \"Last\"");
}

#[test]
fn the_conversation_that_has_asked_is_woken_if_it_can_be_reached_and_else_the_bots_own_chat() {
    let (machine, _site) = set_up();
    hermes::run_gateway(&machine, "serve");
    machine.write(machine.root.join(".env"), format!("HERMES_DASHBOARD_SESSION_TOKEN={}", hermes::TOKEN));
    let server = Server::start_with(&machine, &format!("--gateway {}", hermes::ADDRESS));
    let mut desktop = Rpc::at(hermes::ADDRESS, &format!("/api/ws?token={}", hermes::TOKEN));
    let session = desktop.call("session.create", json!({}))["session_id"].take();
    desktop.call("prompt.submit", json!({"session_id": session, "text": asking("From the app").to_string()}));
    desktop.event("message.complete", |_| true);
    server.rpc().call("botscreen.help.decline", json!({"note": "Not today"}));
    wait_until("the reply in that conversation", || {
        let history = desktop.call("session.history", json!({"session_id": session})).to_string();
        history.contains("default-model: [botscreen]") && history.contains("Not today")
    });

    // A terminal's conversation has ended with its process.
    hermes::calls(&machine, "default", &asking("From a terminal"));
    server.rpc().call("botscreen.help.decline", json!({}));
    let mut chat = Chat::open(&server, "default");
    chat.wait(|chat| !wake_ups(chat).is_empty());
    assert_has(&wake_ups(&chat)[0], "From a terminal");
}
