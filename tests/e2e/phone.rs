//! The pane on a phone, and behind nginx.

use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{
    Machine, Mcp, Page, Process, Run, Server, Site, Terminal, Witness, assert_has, tools, wait_for,
    wait_until,
};
use crate::pane::{IN_CONTROL, take_over};

const PUBLIC: &str = "http://bots.test:8080/a/b";

/// `pass` is its `proxy_pass`, which strips the path if it ends with a slash.
fn nginx(machine: &Machine, pass: &str) {
    machine.write("/tmp/nginx.conf", include_str!("scripts/nginx.conf").replace("PASS", pass));
    machine
        .program(tools().join("servers/usr/sbin/nginx"))
        .args(["-e", "stderr", "-c", "/tmp/nginx.conf"])
        .detach();
    wait_until("nginx", || TcpStream::connect("127.0.0.1:8080").is_ok());
}

/// The addresses from which the server has connections.
fn sockets(machine: &Machine) -> String {
    machine.sh("ss -Htn state established dst 127.0.0.1:9120 | awk '{print $3}' | sort")
}

/// As if the person had done so in an earlier hold.
fn turn_fit_off(phone: &Page, machine: &Machine) {
    phone.evaluate(&format!("localStorage.setItem('botscreen unfitted {}', true)", machine.root.display()));
}

#[test]
fn a_phone_follows_a_link_fetches_a_code_and_types_it() {
    let machine = Machine::started();
    let _server = Server::start_with(&machine, &format!("--public-url {PUBLIC}"));
    nginx(&machine, "http://127.0.0.1:9120/");
    let terminal = Terminal::open(&machine);
    machine.configure("default", "share_link: yes");
    let told = Mcp::start(&machine, "")
        .call("ask_for_help", json!({"reason": "Enter the code from your bank"}))
        .ok();
    let link = told.rsplit(' ').next().unwrap();

    let phone = Page::on_phone(&machine, "en-US", link);
    assert_eq!(
        phone.evaluate("[isSecureContext, crypto.subtle, navigator.clipboard]"),
        json!([false, null, null])
    );
    phone.wait_for_text("Take over");
    phone.shoot("phone-needs-you");
    take_over(&phone);
    let lease = machine.status()["lease"].take();

    // The person goes to another app. The page is frozen, and loses its sockets.
    phone.devtools("Page.setWebLifecycleState", json!({"state": "frozen"}));
    machine.all_named("nginx").iter().for_each(Process::kill);
    nginx(&machine, "http://127.0.0.1:9120/");
    phone.devtools("Page.setWebLifecycleState", json!({"state": "active"}));
    phone.devtools("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
    wait_until("both sockets", || sockets(&machine).lines().count() == 2);
    phone.wait_until(IN_CONTROL);

    phone.press("Keyboard");
    "482910".chars().for_each(|digit| phone.insert(&digit.to_string()));
    phone.evaluate("document.execCommand('delete')");
    phone.devtools("Input.imeSetComposition", json!({"text": "hao", "selectionStart": 3, "selectionEnd": 3}));
    phone.insert("好");
    terminal.expect("482910\x7f好");
    phone.shoot("phone-in-control");
    phone.devtools("Input.imeSetComposition", json!({"text": "me", "selectionStart": 2, "selectionEnd": 2}));
    phone.press("Tab");
    terminal.expect("482910\x7f好me\t");

    phone.devtools(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 667, "height": 320, "deviceScaleFactor": 2, "mobile": true}),
    );
    phone.wait_until("innerHeight === 320 && document.querySelector('canvas').clientHeight > 180");
    phone.shoot("phone-on-its-side");

    // Another tab of the same link has only watched.
    phone.evaluate(r#"Object.keys(localStorage).filter((key) => key.includes("viewer")).forEach((key) => sessionStorage.setItem(key, '{"id": "x", "hash": "y"}'))"#);
    phone.reload();
    phone.wait_until(IN_CONTROL);

    // A chat app's own browser forgets all of a tab that is closed.
    phone.evaluate(&format!("sessionStorage.clear(), history.replaceState(null, '', {})", json!(link)));
    phone.reload();
    phone.wait_until(IN_CONTROL);
    assert_eq!(machine.status()["lease"], lease);
    phone.press("Hand back");
    phone.wait_for_text("The bot is in control");
}

#[test]
fn a_word_that_is_being_composed_arrives_before_the_tap_that_ends_it() {
    let machine = Machine::started();
    let (_server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    turn_fit_off(&phone, &machine);
    take_over(&phone);
    phone.press("Keyboard");
    let word = "alice".repeat(8);
    phone
        .devtools("Input.imeSetComposition", json!({"text": word, "selectionStart": 40, "selectionEnd": 40}));
    phone.tap(phone.locate(900, 500));
    let mut seen = String::new();
    wait_until("the tap", || {
        seen += &witness.take();
        seen.contains("[-1")
    });
    assert!(seen.starts_with(&format!("{word}[+1")) && seen.ends_with(']'), "{seen}");
}

#[test]
fn two_fingers_zoom_and_pan_and_a_tap_lands_where_it_should() {
    let machine = Machine::started();
    let (_server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let phone = Page::on_phone(&machine, "zh-CN", &Server::link());
    turn_fit_off(&phone, &machine);
    phone.press("接管");
    phone.wait_until(IN_CONTROL);
    assert_eq!(phone.evaluate("document.documentElement.lang"), "zh-Hans");

    let [x, y] = phone.locate(720, 450);
    phone.swipe(&[[[x - 40.0, y], [x - 160.0, y]], [[x + 40.0, y], [x + 160.0, y]]]);
    phone.wait_until("document.querySelector('canvas').clientWidth > 3 * innerWidth");
    let zoomed = phone.locate(720, 450);
    assert!((zoomed[0] - x).abs() < 5.0 && (zoomed[1] - y).abs() < 5.0, "{zoomed:?}");
    phone.swipe(&[[[x - 30.0, y], [x - 150.0, y]], [[x + 30.0, y], [x - 90.0, y]]]);
    wait_until("the picture to move", || phone.locate(720, 450)[0] < x - 100.0);
    assert_eq!(witness.take(), "");

    phone.tap(phone.locate(900, 500));
    let seen = wait_for("the tap", || Some(witness.take()).filter(|seen| !seen.is_empty()));
    let at: Vec<i32> =
        seen["[+1 ".len()..seen.find(']').unwrap()].split(',').map(|axis| axis.parse().unwrap()).collect();
    assert!((at[0] - 900).abs() <= 3 && (at[1] - 500).abs() <= 3, "{seen}");
    drop(witness);
    phone.set_dark();
    phone.shoot("phone-zoomed-chinese");
    phone.press("适应");
    phone.wait_until("document.querySelector('canvas').clientWidth <= innerWidth");
}

#[test]
fn a_still_screen_outlasts_the_idle_limit_of_an_nginx_that_keeps_the_path() {
    let machine = Machine::started();
    let _server = Server::start_with(&machine, &format!("--public-url {PUBLIC}"));
    nginx(&machine, "http://127.0.0.1:9120");
    let mut witness = Witness::new(&machine);
    let page = Page::open(&machine, &format!("{PUBLIC}#{}", Server::token_pair()));
    take_over(&page);
    wait_until("the page to have loaded", || sockets(&machine).lines().count() == 2);
    let before = sockets(&machine);

    // Nothing may happen for longer than the limit in nginx.conf, which no condition can stand for.
    std::thread::sleep(Duration::from_secs(17));
    page.type_text("still");
    witness.expect("still");
    assert_eq!(sockets(&machine), before);
}

#[test]
fn only_an_origin_that_the_operator_allows_can_frame_the_pane() {
    let (machine, _site) = (Machine::new(), Site::start());
    assert_has(&machine.run("serve --frame-origin https://a.example/path").stderr, "expected an origin");
    let _server = Server::start_with(&machine, "--frame-origin http://127.0.0.1:8000");
    for (origin, is_allowed) in [("http://127.0.0.1:8000", true), ("http://localhost:8000", false)] {
        let page = Page::open(&machine, &format!("{origin}/notes"));
        let frame = format!(
            "Object.assign(document.createElement('iframe'), {{src: {}, onload}})",
            json!(Server::link())
        );
        page.evaluate(&format!("new Promise((onload) => document.body.append({frame})).then(() => null)"));
        page.enter_frame();
        assert_eq!(page.evaluate("document.querySelector('#bar') !== null"), is_allowed, "{origin}");
    }
}
