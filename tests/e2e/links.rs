//! Links to one screen, and the call for help that carries one.

use serde_json::json;

use crate::fixture::{Machine, Mcp, Page, Rpc, Run, Server, Viewer, Witness, assert_has, wait_until};

const LAPSED: &str = "4403 link expired or revoked";

pub(crate) fn token(machine: &Machine, flags: &str) -> String {
    machine.run(&format!("link {flags}")).ok().trim().split_once("#token=").unwrap().1.to_owned()
}

pub(crate) fn connect(server: &Server, token: &str) -> Result<Rpc, u16> {
    server.socket(&format!("/api/ws?token={token}"), &[]).map(Rpc::new)
}

pub(crate) fn view(server: &Server, token: &str, viewer_id: &str) -> Viewer {
    Viewer::over(server, connect(server, token).unwrap(), json!({"viewer_id": viewer_id}), "")
}

#[test]
fn a_link_opens_one_screen_and_nothing_else() {
    let machine = Machine::started();
    machine.configure("other", "");
    let server = Server::start_with(&machine, "--gateway 127.0.0.1:9119");
    let (token, mut witness) = (token(&machine, ""), Witness::new(&machine));
    let mut viewer = view(&server, &token, "");
    viewer.take_over();
    viewer.type_text("hi");
    viewer.rpc.call("botscreen.input", json!({"viewer_id": viewer.id, "text": "!"}));
    witness.expect("hi!");

    for (method, params) in [
        ("display.status", json!({"profile": "other"})),
        ("display.stop", json!({})),
        ("display.install", json!({})),
        ("display.switchSandboxImage", json!({})),
        ("display.lease.release", json!({"force": true})),
        ("botscreen.placeOnHost", json!({})),
        ("botscreen.chat.list", json!({})),
        ("shell.exec", json!({})),
    ] {
        assert!(viewer.rpc.refusal(method, params).starts_with("4403: "), "{method}");
    }
    for path in ["/api/profiles", "/api/sessions"] {
        assert_eq!(server.get(path, &[("X-Hermes-Session-Token", &token)]).0, 401);
    }
    for forged in [token.replace(".default.", ".other."), token.replace(".c.1", ".c.9"), format!("{token}A")]
    {
        assert_eq!(connect(&server, &forged).err(), Some(403));
    }
    machine.run("-p other start").ok();
    viewer.hand_back();
    assert_has(
        &viewer.rpc.refusal("botscreen.input", json!({"viewer_id": viewer.id, "text": "late"})),
        "viewer_mismatch",
    );
    assert_eq!(viewer.rpc.call("botscreen.bots", json!({}))["bots"].as_array().unwrap().len(), 1);
    assert!(!viewer.rpc.has_frame(|frame| frame.to_string().contains("other")));
}

#[test]
fn a_watch_link_cannot_take_over_and_sees_nothing_of_a_takeover() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let token = token(&machine, "--watch");
    let page = Page::open(&machine, &format!("http://127.0.0.1:9120/#token={token}"));
    page.wait_until("document.querySelector('#stage.live')");
    page.assert_lacks("Take over");
    let mut watcher = view(&server, &token, "");
    assert_has(&watcher.rpc.refusal("display.lease.acquire", json!({"viewer_id": watcher.id})), "4403");
    let early = watcher.rpc.call("display.observe", json!({}))["ticket"].take();

    let mut person = Viewer::holding(&server);
    assert_eq!(watcher.closed(), "4423 human_has_control");
    let mut late =
        server.socket(&format!("/api/display/ws?display_ticket={}", early.as_str().unwrap()), &[]).unwrap();
    assert_eq!(Viewer::close_of(&mut late), "4423 human_has_control");
    assert_has(&watcher.rpc.refusal("display.observe", json!({})), "human_has_control");
    assert_eq!(watcher.rpc.call("display.thumbnail", json!({}))["data_url"], json!(null));
    page.wait_for_text("A person has control");
    page.shoot("watch-link");

    person.hand_back();
    page.wait_until("document.querySelector('#stage.live')");
    machine.run("link --revoke-all").ok();
    page.wait_for_text("This link no longer works");
    page.shoot("link-ended");
}

#[test]
fn a_second_person_with_a_link_sees_nothing_of_a_hold_and_may_take_over() {
    let machine = Machine::started();
    let (server, token) = (Server::start(&machine), token(&machine, ""));
    let page = Page::open(&machine, &format!("http://127.0.0.1:9120/#token={token}"));
    page.wait_until("document.querySelector('#stage.live')");
    let (mut first, mut second) = (view(&server, &token, ""), view(&server, &token, ""));
    let (mut owner, mut witness) = (Viewer::watching(&server), Witness::new(&machine));

    first.take_over();
    assert_eq!(second.closed(), "4423 human_has_control");
    let ticket = second.rpc.call("display.observe", json!({}))["ticket"].take();
    let path = format!("/api/display/ws?display_ticket={}", ticket.as_str().unwrap());
    assert_eq!(Viewer::close_of(&mut server.socket(&path, &[]).unwrap()), "4423 human_has_control");
    first.type_text("a");
    witness.expect("a");
    page.wait_for_text("A person has control");
    page.shoot("link-during-a-hold");

    page.press("Take over");
    assert_eq!(first.closed(), "4000 control-taken");
    page.wait_until("document.querySelector('#stage.in-control')");
    page.type_text("b");
    witness.expect("b");

    // The owner's connection has lasted through both holds.
    owner.take_over();
    owner.type_text("c");
    witness.expect("c");
    page.wait_for_text("Someone else took over");
    page.wait_until("!document.querySelector('#stage.live, canvas')");
    page.shoot("link-displaced");
    owner.hand_back();
    page.wait_until("document.querySelector('#stage.live')");
}

#[test]
fn a_link_expires_for_all_but_its_holder_and_a_revocation_ends_that_too() {
    let machine = Machine::started();
    let (mut server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let brief = token(&machine, "--ttl 8s");
    let (mut holder, mut bystander) = (view(&server, &brief, ""), view(&server, &brief, ""));
    holder.take_over();
    assert_eq!([bystander.closed(), bystander.rpc.closed()], ["4423 human_has_control", LAPSED]);
    holder.type_text("a");
    let mut latecomer = connect(&server, &brief).unwrap();
    assert_has(&latecomer.refusal("display.observe", json!({})), "4403 link_lapsed");
    Page::open(&machine, &format!("http://127.0.0.1:9120/#token={brief}"))
        .wait_for_text("This link no longer works");
    assert_eq!(latecomer.closed(), LAPSED);

    server.kill();
    server = Server::start(&machine);
    let mut holder = view(&server, &brief, &holder.id);
    holder.type_text("b");
    witness.expect("ab");
    assert_eq!(holder.hand_back()["holder"], "agent");
    assert_eq!([holder.closed(), holder.rpc.closed()], [LAPSED; 2]);
    assert_eq!(connect(&server, &brief).err(), Some(403));

    let lasting = token(&machine, "--ttl 2d");
    let mut holder = view(&server, &lasting, "");
    holder.take_over();
    let typing =
        json!({"method": "botscreen.input", "params": {"viewer_id": holder.id, "text": "x".repeat(4096)}});
    (0..3).for_each(|_| holder.rpc.send(&typing.to_string()));
    wait_until("the typing to begin", || !witness.take().is_empty());
    machine.run("link --revoke-all").ok();
    witness.take();
    assert_eq!([holder.closed(), holder.rpc.closed()], [LAPSED; 2]);
    assert!(witness.take().len() <= 1, "only a stroke that had its permit may land");
    assert_eq!(
        (connect(&server, &lasting).err(), &machine.status()["lease"]["holder"]),
        (Some(403), &json!("human"))
    );
    connect(&server, &token(&machine, "")).unwrap();
}

#[test]
fn on_a_terminal_the_link_comes_with_a_code_that_a_camera_can_read() {
    let machine = Machine::new();
    assert_has(&machine.run("link --ttl 60").stderr, "such as 90s");
    let shown = machine.sh("script -qec 'botscreen link --public-url https://bots.example/a' /dev/null");
    let (code, link) = shown.trim().rsplit_once('\n').unwrap();
    let rows: Vec<Vec<char>> =
        code.lines().map(|line| line.chars().filter(|cell| " █▀▄".contains(*cell)).collect()).collect();
    let [width, height] = [rows[0].len(), 2 * rows.len()].map(|cells| 4 * u32::try_from(cells).unwrap());
    let picture = image::GrayImage::from_fn(width, height, |x, y| {
        let is_dark = ["█▀", "█▄"][y as usize / 4 % 2].contains(rows[y as usize / 8][x as usize / 4]);
        image::Luma([if is_dark { 0 } else { 255 }])
    });
    picture.save("/tmp/code.png").unwrap();
    assert_eq!(machine.program("zbarimg").args(["-q", "--raw", "/tmp/code.png"]).run().ok().trim(), link);
    assert!(link.starts_with("https://bots.example/a/#token="));
}

#[test]
fn a_call_for_help_runs_the_notify_command_once_with_the_bots_words_as_data() {
    let machine = Machine::started();
    let server = Server::start_with(&machine, "--public-url https://bots.example/screens");
    machine.write(machine.root.join(".env"), "CHAT_ID=42");
    machine.configure("default", r#"notify_command: echo "$CHAT_ID|$BOTSCREEN_BOT|${BOTSCREEN_REASON}|$BOTSCREEN_LINK" | tee -a /tmp/sent"#);
    let mut agent = Mcp::start(&machine, "");
    let reason = "Pay \"$(touch /tmp/run)\"; `id`";
    let told = agent.call("ask_for_help", json!({"reason": reason})).ok();
    assert!(told.contains("have been notified") && !told.contains("token"), "{told}");
    agent.call("ask_for_help", json!({"reason": reason})).ok();
    let sent = machine.read("/tmp/sent");
    let token =
        sent.strip_prefix(&format!("42|default|{reason}|https://bots.example/screens/#token=")).unwrap();
    assert_eq!(token.lines().count(), 1);
    view(&server, token.trim(), "").take_over();

    machine.configure("default", "notify_command: echo its-secret; exit 3");
    let told = agent.call("ask_for_help", json!({"reason": "Another"})).ok();
    assert!(told.contains("could not be sent") && !told.contains("its-secret"), "{told}");
    assert_eq!(machine.status()["needs_you"]["reason"], "Another");
    machine.configure("default", "notify_command: 'true'");
    assert_has(&agent.call("ask_for_help", json!({"reason": "Another"})).ok(), "have been notified");
}
