//! The front door and the terminal view, before the real Hermes and before a scripted one.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::fixture::{
    Chat, Machine, Page, Rpc, Run, Server, Site, TOKEN, Viewer, assert_has, hermes, wait_until,
};

const FRONT: &str = "--gateway http://127.0.0.1:9119";
const AUTHORIZED: [(&str, &str); 1] = [("X-Hermes-Session-Token", TOKEN)];

fn before_scripted() -> (Machine, Server) {
    let mut machine = Machine::new();
    hermes::install_scripted(&mut machine, "intermediate");
    hermes::run_gateway(&machine, "serve");
    machine.write(
        machine.root.join(".env"),
        format!("export HERMES_DASHBOARD_SESSION_TOKEN=\"{}\"\r\n", hermes::TOKEN),
    );
    let server = Server::start_with(&machine, FRONT);
    (machine, server)
}

fn greeting(rpc: &mut Rpc) -> Value {
    rpc.event("gateway.ready", |_| true)
}

#[test]
fn one_socket_has_hermes_chat_and_our_screens_and_the_screens_outlast_hermes() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::install(&mut machine, &["default"]);
    machine.run("connect hermes").ok();
    let gateway = hermes::run_gateway(&machine, "serve");
    let server = Server::start_with(&machine, "--gateway auto");
    assert_has(&server.get("/api/status", &AUTHORIZED).1, "0.19.0");
    assert_has(&server.get("/api/status", &[]).1, "botscreen");
    assert_eq!([server.get("/api/sessions", &[]).0, server.get("/api/sessions", &AUTHORIZED).0], [401, 200]);
    assert_eq!(server.get("/api/sessions", &[("X-Hermes-Session-Token", hermes::TOKEN)]).0, 401);

    let mut desktop = server.rpc();
    assert!(greeting(&mut desktop)["skin"]["name"].is_string());
    // This Hermes lacks the method.
    let roster = desktop.call("profiles.list", json!({}));
    let row = json!({"name": "default", "display_name": "default", "description": "", "is_default": true, "path": "/tmp/home/.hermes"});
    assert_eq!(roster, json!({"profiles": [row]}));
    let session = desktop.call("session.create", json!({}))["session_id"].take();
    let script = json!([["botscreen__computer", {"action": "cursor_position"}]]).to_string();
    desktop.call("prompt.submit", json!({"session_id": session, "text": script}));
    assert_has(desktop.event("message.complete", |_| true)["text"].as_str().unwrap(), "X=");
    assert_eq!(desktop.call("display.status", json!({}))["running"], true);

    let mut chat = Chat::open(&server, "default");
    chat.ask(&script);
    assert_eq!(chat.rpc.event("botscreen.chat.uses_computer", |_| true)["profile_key"], "/tmp/home/.hermes");

    let mut pane = server.pane_rpc();
    gateway.signal(Signal::SIGTERM);
    assert_has(&desktop.closed(), "1012");
    wait_until("the gateway to end", || !gateway.is_alive());
    drop(chat);
    pane.call("gateway.ping", json!({}));
    let mut viewer = Viewer::holding(&server);
    assert_has(&viewer.rpc.refusal("session.list", json!({})), "5400 gateway_down: Hermes's gateway is down");
    viewer.rpc.call("gateway.ping", json!({}));
    assert_eq!(viewer.rpc.call("profiles.list", json!({})), roster);
    assert_eq!(
        [server.get("/api/sessions", &AUTHORIZED).0, server.get("/api/profiles", &AUTHORIZED).0],
        [502, 200]
    );

    hermes::run_gateway(&machine, "serve");
    assert_eq!(viewer.rpc.call("session.list", json!({}))["sessions"].as_array().unwrap().len(), 2);
}

#[test]
fn frames_cross_unchanged_but_for_hermes_own_screen_news_and_token() {
    let (machine, server) = before_scripted();
    let mut socket = server.socket(&format!("/api/ws?{}", Server::token_pair()), &[]).unwrap();
    let push = |text: &str| json!({"id": 1, "method": "test.push", "params": {"text": text}}).to_string();
    let request = r#"{ "id":"srq-0123456789ab",  "method":"approval", "params":{"n":1.10}}"#;
    let doubled = r#"{"method":"event","params":{"type":"display.lease"}}"#;
    for text in [doubled, request, hermes::TOKEN] {
        socket.send(push(text).into()).unwrap();
    }
    let frames = std::iter::repeat_with(|| socket.read().unwrap().into_text().unwrap().to_string());
    let received: Vec<_> = frames.filter(|frame| !frame.contains("profile_key")).take(6).collect();
    assert_has(&received[0], "instance");
    assert_eq!([&received[2], &received[4]], [request, &"x".repeat(hermes::TOKEN.len())]);

    let answer = json!({"id": "srq-0123456789ab", "result": {"attachment": "a".repeat(3 << 20)}});
    socket.send(answer.to_string().into()).unwrap();
    socket.close(Some(tungstenite::protocol::CloseFrame { code: 4100.into(), reason: "".into() })).unwrap();
    wait_until("the close", || {
        hermes::frames(&machine).ends_with(&[answer.clone(), json!({"closed": 4100})])
    });

    let mut rpc = server.rpc();
    (0..500).for_each(|id| rpc.send(&json!({"id": id, "method": "session.title"}).to_string()));
    assert!((0..500).all(|id| rpc.receive(|frame| frame["id"] == id)["result"] == json!({})));
    rpc.send(
        &json!({"id": 1, "method": "test.close", "params": {"code": 4200, "reason": "bye"}}).to_string(),
    );
    assert_eq!(rpc.closed(), "4200 bye");
}

#[test]
fn uploads_and_other_sockets_cross_with_hermes_token_in_place_of_ours() {
    let (machine, server) = before_scripted();
    machine.sh("head -c 20000000 /dev/urandom >/tmp/upload");
    let url = format!("127.0.0.1:9120/api/echo?a=b%20c&{}", Server::token_pair());
    let head = machine.sh(&format!(
        "curl -s -D - -o /tmp/back --data-binary @/tmp/upload '{url}'; cmp /tmp/upload /tmp/back"
    ));
    assert!(head.contains("201") && head.contains("token xxx") && !head.contains(hermes::TOKEN), "{head}");
    let seen = hermes::frames(&machine).pop().unwrap();
    assert_eq!(
        (&seen["query"], &seen["headers"]["x-hermes-session-token"]),
        (&json!("a=b%20c"), &json!(hermes::TOKEN))
    );

    assert_eq!(server.socket("/api/echo", &[]).err(), Some(403));
    let offer = format!("echo, {}", Server::subprotocols());
    let mut socket = server.socket("/api/echo?a=b", &[("Sec-WebSocket-Protocol", &offer)]).unwrap();
    let seen: Value = serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap();
    assert_eq!(
        seen,
        json!({"query": format!("a=b&token={}", "x".repeat(hermes::TOKEN.len())), "offered": ["echo"]})
    );
    socket.send(Message::binary(vec![0, 255])).unwrap();
    assert_eq!(socket.read().unwrap().into_data(), [0, 255][..]);
    assert_eq!(Viewer::close_of(&mut socket), "4321 enough");
}

#[test]
fn a_gateway_whose_token_is_unknown_is_not_blamed_on_the_client() {
    let mut machine = Machine::new();
    hermes::install(&mut machine, &["default"]);
    machine.program("hermes").args(["serve", "--host", "127.0.0.1", "--port", "9119"]).detach();
    wait_until("the gateway", || std::net::TcpStream::connect(hermes::ADDRESS).is_ok());
    for front in [FRONT, "--gateway auto"] {
        let server = Server::start_with(&machine, front);
        let (status, body) = server.get("/api/sessions", &AUTHORIZED);
        assert_eq!(status, 502);
        assert_has(&body, "set HERMES_DASHBOARD_SESSION_TOKEN");
        server.kill();
    }
}

#[test]
fn a_canonical_gateway_is_found_anew_with_each_port_and_ticket() {
    let mut machine = Machine::new();
    hermes::install_scripted(&mut machine, "canonical");
    let server = Server::start_with(&machine, "--gateway auto");
    let mut early = server.rpc();
    early.call("client.capabilities", json!({"server_requests": true}));
    assert_has(&early.refusal("runtime.describe", json!({})), "none runs");

    machine.program("hermes").args(["gateway", "ensure"]).run().ok();
    early.call("runtime.describe", json!({"profile": "another"}));
    assert!(early.call("profiles.list", json!({}))["profiles"][0].get("canonical_session").is_some());
    assert_eq!(hermes::frames(&machine)[0]["method"], "client.capabilities");
    let first = greeting(&mut server.rpc());
    hermes::gateways(&machine)[0].kill();
    machine.program("hermes").args(["gateway", "ensure"]).run().ok();
    let second = greeting(&mut server.rpc());
    assert!(first["instance"].is_string() && second["instance"].is_string() && first != second);
}

#[test]
fn the_terminal_view_is_hermes_dashboard_under_a_prefix_that_dies_with_it() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::install(&mut machine, &["default"]);
    machine.write(machine.root.join(".env"), format!("HERMES_DASHBOARD_SESSION_TOKEN={}\n", hermes::TOKEN));
    let server = Server::start(&machine);
    let mut chat = Chat::open(&server, "default");
    chat.ask("remember the marmalade");
    let view = chat.call("terminal", json!({}));
    let path = format!("/{}", view["path"].as_str().unwrap());
    let prefix = path.split("/chat").next().unwrap();

    let (status, page) = server.get(&path, &[]);
    assert!(
        status == 200 && page.contains(&format!("{prefix}/assets/")) && !page.contains(hermes::TOKEN),
        "{page}"
    );
    assert_eq!(server.get(&format!("{prefix}/api/sessions"), &[]).0, 200);
    assert_eq!(server.get(&format!("{prefix}x/api/sessions"), &[]).0, 404);
    assert_eq!(server.get(&path, &[("Host", "evil.example")]).0, 403);
    let pty = format!("{prefix}/api/pty?token=stand-in&{}", path.split('?').nth(1).unwrap());
    assert_eq!(server.socket(&pty, &[("Origin", "http://127.0.0.1:8000")]).err(), Some(403));

    let browser = Page::open(&machine, view["url"].as_str().unwrap());
    browser.wait_until("document.querySelector('.xterm')");
    let mut terminal = server.socket(&pty, &[("Origin", "http://127.0.0.1:9120")]).unwrap();
    let mut shown = Vec::new();
    wait_until("the chat in the terminal", || {
        shown.extend(terminal.read().unwrap().into_data());
        String::from_utf8_lossy(&shown).contains("marmalade")
    });
    let outside = format!(
        "performance.getEntriesByType('resource').filter(({{name}}) => name.startsWith(location.origin) && !name.includes('{prefix}')).length"
    );
    assert_eq!(browser.evaluate(&outside), 0);

    chat.call("close", json!({}));
    assert_eq!(server.get(&path, &[]).0, 404);
    while terminal.read().is_ok() {}
}
