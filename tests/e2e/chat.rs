//! Chats with the real Hermes 0.19.0, over RPC and on the command line.

use std::io::Write as _;
use std::path::Path;
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::fixture::{Chat, Machine, Rpc, Run, Server, Site, assert_has, hermes, wait_until};

const DOOMED: &str = "/tmp/doomed";

fn with_hermes(profiles: &[&str]) -> (Machine, Site) {
    let mut machine = Machine::new();
    hermes::install(&mut machine, profiles);
    (machine, Site::start())
}

/// A script for the model, in which each command needs an approval.
fn deleting(folders: &[&str]) -> String {
    let call = |folder: &&str| {
        std::fs::create_dir_all(folder).unwrap();
        json!(["terminal", {"command": format!("rm -rf {folder}")}])
    };
    json!(folders.iter().map(call).collect::<Vec<_>>()).to_string()
}

fn choose(prompt: &Value, choice: &str) -> Value {
    json!({"prompt_id": prompt["id"], "choice": choice})
}

/// Another client of the gateway, as Hermes Desktop is one. It takes the chat's stream.
fn intruder() -> (Rpc, Value) {
    let mut rpc = Rpc::at(hermes::ADDRESS, &format!("/api/ws?token={}", hermes::TOKEN));
    let session = rpc.call("session.resume", json!({"session_id": "Bot Chat"}))["session_id"].take();
    (rpc, session)
}

#[test]
fn a_turn_streams_to_every_viewer_over_one_connection() {
    let (machine, site) = with_hermes(&["default"]);
    let server = Server::start(&machine);
    let mut first = Chat::open(&server, "default");
    first.send("你好 🙂 HOLD again");
    first.wait_for_text("default-model: 你好 🙂");
    let mut second = Chat::open(&server, "default");
    assert_eq!((second.shown(), &second.state["model"]), (first.shown(), &json!("default-model")));
    site.release();
    assert_eq!([first.finish(), second.finish()], [["default-model: 你好 🙂 again"]; 2]);
    let port = machine.sh("ss -Htlnp | awk '/hermes/ {print $4}'");
    assert_eq!(machine.sh(&format!("ss -Htn state established dst {} | wc -l", port.trim())), "1\n");

    let reply = first.ask(r#"[["terminal",{"command":"echo hi"}],["terminal",{"command":"exit 3"}]]"#);
    assert_eq!(reply[..4], ["Let me see.", "[terminal done]", "Let me see.", "[terminal failed]"]);
    assert_has(first.blocks[4]["result"].as_str().unwrap(), r#""output": "hi""#);

    first.send("never HOLD ending");
    first.wait_for_text("default-model: never");
    assert_eq!(second.call("interrupt", json!({}))["interrupted"], true);
    assert_eq!(first.finish().last().unwrap(), "(interrupted)");
    // Hermes counts as working for a moment after a turn's last event.
    wait_until("Hermes to be idle", || second.call("interrupt", json!({}))["interrupted"] == false);
    assert_has(&first.refusal("send", json!({"text": " "})), "4000");
    assert_eq!(first.ask("FAIL"), ["(error)"]);
}

#[test]
fn approvals_and_questions_reach_the_person_and_outlast_their_connection() {
    let (machine, _site) = with_hermes(&["default"]);
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    chat.send(&deleting(&[DOOMED]));
    let denied = chat.prompt();
    assert_eq!(denied["command"], "rm -rf /tmp/doomed");
    assert_has(&chat.refusal("answer", choose(&denied, "no")), "must be one of: once");
    chat.call("answer", choose(&denied, "deny"));
    assert_eq!((chat.finish()[1].as_str(), Path::new(DOOMED).exists()), ("[terminal failed]", true));

    chat.send(&deleting(&[DOOMED]));
    let allowed = chat.prompt();
    assert_has(&chat.refusal("answer", choose(&denied, "once")), "stale_prompt");
    drop(chat);
    let mut chat = Chat::open(&server, "default");
    assert_eq!(chat.prompt(), allowed);
    chat.call("answer", choose(&allowed, "once"));
    assert_eq!((chat.finish()[1].as_str(), Path::new(DOOMED).exists()), ("[terminal done]", false));

    let question = r#"[["clarify",{"question":"Which colour?","choices":["red","blue"]}]]"#;
    chat.send(question);
    let prompt = chat.prompt();
    assert_eq!(
        prompt["questions"],
        json!([{"text": "Which colour?", "choices": ["red", "blue"], "multi_select": false}])
    );
    chat.call("answer", json!({"prompt_id": prompt["id"], "answers": [["mauve"]]}));
    assert_has(chat.finish().last().unwrap(), "mauve");

    chat.send(question);
    chat.prompt();
    chat.call("interrupt", json!({}));
    chat.finish();
    assert_eq!(chat.state["prompts"], json!([]));
}

#[test]
fn a_card_that_another_client_has_overtaken_approves_nothing() {
    let (machine, _site) = with_hermes(&["default"]);
    hermes::run_gateway(&machine, "serve");
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    chat.send(&deleting(&["/tmp/harmless", DOOMED]));
    let stale = chat.prompt();

    let (mut other, session) = intruder();
    other.call("approval.respond", json!({"session_id": session, "choice": "once"}));
    other.event("approval.request", |request| request["command"] == "rm -rf /tmp/doomed");
    chat.refusal("answer", choose(&stale, "once"));
    chat.wait(|chat| chat.state["connection"] == "displaced");

    // Reading the history leaves the stream where it is.
    machine.run("chat history").ok();
    assert_eq!(
        other.call("approval.respond", json!({"session_id": session, "choice": "deny"}))["resolved"],
        1
    );
    other.event("message.complete", |_| true);
    assert!(Path::new(DOOMED).exists());
    chat.call("open", json!({}));
    assert_eq!(chat.ask("mine again"), ["default-model: mine again"]);
}

#[test]
fn a_turn_that_another_client_has_had_shows_up() {
    let (machine, _site) = with_hermes(&["default"]);
    hermes::run_gateway(&machine, "serve");
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    chat.ask("mine");
    // Frozen, the server cannot happen to ask in the middle of the turn.
    server.process().signal(Signal::SIGSTOP);
    let (mut other, session) = intruder();
    other.call("prompt.submit", json!({"session_id": session, "text": "theirs"}));
    other.event("message.complete", |done| done["text"] == "default-model: theirs");
    wait_until("Hermes to be idle", || {
        other.call("session.active_list", json!({}))["sessions"][0]["status"] == "idle"
    });
    server.process().signal(Signal::SIGCONT);
    chat.wait_for_text("default-model: theirs");
}

#[test]
fn a_dropped_link_loses_no_text_and_a_restarted_gateway_is_found_again() {
    let (mut machine, site) = with_hermes(&["default"]);
    let gateway = hermes::run_gateway(&machine, "serve");
    let relay = |machine: &Machine| {
        let relay =
            machine.program("socat").args(["TCP-LISTEN:9118,reuseaddr,fork", "TCP:127.0.0.1:9119"]).begin();
        wait_until("socat", || std::net::TcpStream::connect("127.0.0.1:9118").is_ok());
        std::thread::spawn(move || relay.wait_with_output());
    };
    relay(&machine);
    machine.variables.push(("HERMES_DASHBOARD_SESSION_TOKEN", hermes::TOKEN.to_owned()));
    let server = Server::start_with(&machine, "--gateway 127.0.0.1:9118");
    let mut chat = Chat::open(&server, "default");
    chat.send("one HOLD two HOLD three");
    chat.wait_for_text("default-model: one");

    machine.all_named("socat").iter().for_each(crate::fixture::Process::kill);
    chat.wait(|chat| chat.state["connection"] == "reconnecting");
    site.release();
    relay(&machine);
    chat.wait_for_text("default-model: one two");
    site.release();
    assert_eq!(chat.finish(), ["default-model: one two three"]);

    gateway.signal(Signal::SIGTERM);
    wait_until("the gateway to end", || !gateway.is_alive());
    chat.wait(|chat| chat.state["connection"] == "reconnecting");
    assert_has(&chat.refusal("send", json!({"text": "lost"})), "5400 gateway_down");
    let gateway = hermes::run_gateway(&machine, "serve");
    chat.wait(|chat| chat.state["connection"] == "open");
    chat.ask("four");
    assert_eq!(
        chat.shown(),
        ["> one HOLD two HOLD three", "default-model: one two three", "> four", "default-model: four"]
    );
    assert_eq!(hermes::gateways(&machine), [gateway]);
}

#[test]
fn each_bot_has_its_own_chat_and_only_our_own_idle_gateway_is_stopped() {
    let (machine, site) = with_hermes(&["default", "scout"]);
    machine.write(
        machine.home("scout").join("profile.yaml"),
        "\u{feff}ui_meta:\r\n  hermes-bots: {title: 侦察兵}\r\n",
    );
    let theirs = hermes::run_gateway(&machine, "serve");
    let server = Server::start_with(&machine, "--gateway-idle 1s");
    let roster = server.rpc().call("botscreen.chat.list", json!({}));
    assert_eq!((&roster["bots"][1]["display_name"], &roster["available"]), (&json!("侦察兵"), &json!(true)));
    assert_has(&server.rpc().refusal("botscreen.chat.open", json!({"profile": "scuot"})), "4064");
    assert_eq!(hermes::gateways(&machine).len(), 1);

    let (mut default, mut scout) = (Chat::open(&server, "default"), Chat::open(&server, "scout"));
    assert_eq!(default.ask("first"), ["default-model: first"]);
    scout.send("second HOLD late");
    scout.wait_for_text("scout-model: second");
    assert_eq!((hermes::gateways(&machine).len(), scout.blocks.len()), (2, 2));
    assert!(!default.rpc.has_frame(|frame| frame.to_string().contains("second")));
    let ours = hermes::gateways(&machine).into_iter().find(|gateway| *gateway != theirs).unwrap();
    assert!(!ours.proc_file("environ").contains("BOTSCREEN_TOKEN"));

    // Its turn goes on with nobody watching.
    drop((default, scout));
    site.release();
    wait_until("our gateway to be stopped", || !ours.is_alive());
    assert_eq!(hermes::gateways(&machine), [theirs]);
    assert_eq!(
        machine.run("-p scout chat history").ok(),
        "> second HOLD late\n\nscout-model: second late\n\n"
    );
    assert_eq!(hermes::gateways(&machine).len(), 1);
}

#[test]
fn the_command_line_streams_asks_on_a_terminal_and_denies_without_one() {
    let (machine, site) = with_hermes(&["default"]);
    assert_eq!(machine.run("chat interrupt").ok(), "default: no turn is under way\n");
    assert_eq!(machine.run("chat list --json").json()[0]["display_name"], "default");
    assert_eq!(hermes::gateways(&machine), []);
    hermes::run_gateway(&machine, "serve");

    let sent = machine.command("chat send").arg(deleting(&[DOOMED])).run();
    assert_has(&sent.stderr, "rm -rf /tmp/doomed\n[denied");
    assert!(sent.ok().starts_with("Let me see.\n[") && Path::new(DOOMED).exists());

    machine.write("/tmp/message", deleting(&[DOOMED]));
    let typist = "until grep -qs 'deny]: ' /tmp/screen; do sleep 0.1; done; echo maybe; echo y; until grep -qs 'exit_code' /tmp/screen; do sleep 0.1; done";
    machine
        .sh(&format!(r#"({typist}) | script -qefc 'botscreen chat send "$(cat /tmp/message)"' /tmp/screen"#));
    assert!(!Path::new(DOOMED).exists(), "{}", machine.read("/tmp/screen"));

    let slow = machine
        .program("sh")
        .args(["-c", "exec botscreen chat send so far HOLD no more >/tmp/reply"])
        .begin();
    wait_until("the first words", || machine.read("/tmp/reply") == "default-model: so far");
    assert_eq!(machine.run("chat interrupt").ok(), "default: interrupted\n");
    crate::fixture::Outcome::from(slow.wait_with_output().unwrap()).fails("[interrupted]");
    site.release();
    machine.run("chat send FAIL").fails("no model");
}

#[test]
fn two_commands_at_once_share_one_gateway() {
    let (machine, _site) = with_hermes(&["default"]);
    // The one start that is allowed waits until both commands have found that no gateway runs.
    machine.sh("mv /tmp/bin/hermes /tmp/hermes");
    let start = "[ \"$3\" != serve ] || { echo >>/tmp/starts; until [ -e /tmp/go ]; do sleep 0.05; done; }";
    machine.script("hermes", &format!("{start}\nexec /tmp/hermes \"$@\""));
    let first = machine.command("chat history").begin();
    wait_until("the first start", || machine.read("/tmp/starts") == "\n");
    let second = machine.command("chat send hello").begin();
    let files = format!("ls -l /proc/{}/fd || true", second.id());
    wait_until("the second to queue", || machine.sh(&files).contains("gateway-default.lock"));
    machine.write("/tmp/go", "");
    for command in [second, first] {
        crate::fixture::Outcome::from(command.wait_with_output().unwrap()).ok();
    }
    assert_eq!((machine.read("/tmp/starts").as_str(), hermes::gateways(&machine)), ("\n", vec![]));
}

#[test]
fn a_gateway_that_does_not_answer_is_named_to_its_own_bot_alone() {
    let mut machine = Machine::new();
    hermes::install_scripted(&mut machine, "intermediate");
    machine.configure("other", "");
    let gateway = hermes::run_gateway(&machine, "serve");
    gateway.signal(Signal::SIGSTOP);
    let [interrupt, send, other] = ["chat interrupt", "chat send hello", "-p other chat interrupt"]
        .map(|command| machine.command(command).begin())
        .map(|command| crate::fixture::Outcome::from(command.wait_with_output().unwrap()));
    for own in [interrupt, send] {
        own.fails(&format!("does not answer (process {})", gateway.pid));
    }
    assert_has(&other.ok(), "no turn");
}

#[test]
fn a_signal_ends_the_wait_for_a_message_on_stdin() {
    let machine = Machine::new();
    let mut command = machine.command("chat send -").stdin(Stdio::piped()).spawn().unwrap();
    let mut input = command.stdin.take().unwrap();
    // More than a pipe holds, so the command is reading by the time that this returns.
    input.write_all(&vec![b'x'; 1 << 20]).unwrap();
    machine.only("botscreen").signal(Signal::SIGTERM);
    wait_until("the command to end", || command.try_wait().unwrap().is_some());
}

#[test]
fn without_hermes_the_chat_says_so() {
    let machine = Machine::new();
    machine.run("chat send hello").fails("Hermes is not installed");
    let mut rpc = Server::start(&machine).rpc();
    assert_eq!(rpc.call("botscreen.chat.list", json!({}))["available"], false);
    assert_has(&rpc.refusal("botscreen.chat.open", json!({})), "5400 no_hermes");
    machine.script("hermes", "echo 'ImportError: broken' >&2; exit 1");
    machine.run("chat history").fails("ImportError: broken");
}

#[test]
fn an_interrupt_reaches_a_message_whose_turn_has_not_begun() {
    let (machine, site) = with_hermes(&["default"]);
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    // The agent takes seconds to build, and the model would then wait for good.
    chat.call("send", json!({"text": "cold HOLD start"}));
    assert_eq!(chat.call("interrupt", json!({}))["interrupted"], true);
    chat.wait(|chat| !chat.state["queued"].as_array().unwrap().is_empty());
    chat.wait(|chat| chat.state["queued"] == json!([]) && chat.state["running"] == false);
    assert!(chat.shown().last().unwrap().starts_with('('), "{:?}", chat.shown());
    site.release();
    assert_has(&chat.ask("warm")[0], "warm");
}

#[test]
fn a_message_that_steers_a_turn_joins_it_and_a_stream_taken_while_idle_is_noticed() {
    let (machine, site) = with_hermes(&["default"]);
    machine.sh("printf 'display:\\n  busy_input_mode: steer\\n' >>$HERMES_HOME/config.yaml");
    hermes::run_gateway(&machine, "serve");
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    chat.send("one HOLD two");
    chat.wait_for_text("default-model: one");
    chat.send("steer");
    assert_eq!(chat.shown().last().unwrap(), "> steer");
    site.release();
    chat.finish();
    assert_has(&chat.refusal("terminal", json!({})), "run `hermes dashboard`");

    wait_until("Hermes to be idle", || machine.run("chat interrupt").ok().contains("no turn"));
    let (mut other, session) = intruder();
    other.call("prompt.submit", json!({"session_id": session, "text": "theirs HOLD"}));
    chat.wait(|chat| chat.state["connection"] == "displaced");
}
