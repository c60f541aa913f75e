//! What the agent can find of a secret after the hand-back.

use std::io::{BufRead as _, Write as _};

use serde_json::json;

use super::bank::{BANK, SECRET};
use super::scene::{Scene, in_every_setting};
use crate::fixture::{Rpc, Run, wait_until};

const VALUES: &str = "[...document.querySelectorAll('input')].map((field) => field.value).join('')";

/// Where it should be there, this waits for it.
fn finds(scene: &Scene, mut look: impl FnMut() -> String) -> bool {
    if !scene.is_guarded {
        wait_until("the secret", || look().contains(SECRET));
    }
    !scene.is_guarded || look().contains(SECRET)
}

fn heap(page: &mut Rpc) -> String {
    page.call("HeapProfiler.takeHeapSnapshot", json!({}));
    page.backlog.drain(..).filter_map(|frame| frame["params"]["chunk"].as_str().map(str::to_owned)).collect()
}

fn leave_in_field(scene: &mut Scene, path: &str, title: &str) -> bool {
    scene.open(path, title);
    scene.take_over();
    scene.type_text(SECRET);
    scene.hand_back();
    let mut page = scene.agent(title);
    let undone =
        format!("{VALUES} + (document.execCommand('undo'), {VALUES}) + document.execCommand('redo')");
    finds(scene, || page.evaluate(&undone).to_string())
}

in_every_setting!(
    a_secret_that_is_left_in_its_field_is_gone_however_the_site_marks_the_field,
    a_secret_that_has_been_sent_is_in_neither_the_heap_nor_the_history
);

fn a_secret_that_is_left_in_its_field_is_gone_however_the_site_marks_the_field(mut scene: Scene) {
    assert!(leave_in_field(&mut scene, "/address", "Address"), "a postal code is no secret");
    scene.assert_stops(&[
        ("a password", &|scene| leave_in_field(scene, "/password", "Password")),
        ("a password that is shown", &|scene| leave_in_field(scene, "/shown", "Shown")),
        ("six boxes", &|scene| leave_in_field(scene, "/boxes", "Boxes")),
        ("a short number", &|scene| leave_in_field(scene, "/token", "Token")),
        ("one that the page fills itself", &|scene| leave_in_field(scene, "/keypad", "Keypad")),
        ("a card's number", &|scene| leave_in_field(scene, "/card", "Card")),
        ("one with only a label", &|scene| leave_in_field(scene, "/unmarked", "Unmarked")),
    ]);
}

fn a_secret_that_has_been_sent_is_in_neither_the_heap_nor_the_history(mut scene: Scene) {
    scene.assert_stops(&[
        ("the state of an application", &|scene| {
            scene.open("/app", "Name").evaluate("localStorage.clear()");
            scene.take_over();
            scene.type_text("robin@bank.test\n");
            scene.await_title("Password");
            // The answer is slow, so the hand-back comes before it.
            scene.type_text(&format!("{SECRET}\n"));
            scene.hand_back();
            let mut page = scene.agent(if scene.is_guarded { "Name" } else { "Account" });
            assert_eq!(
                page.evaluate("localStorage.user"),
                "robin@bank.test",
                "the sign-in must not be cut short"
            );
            heap(&mut page).contains(SECRET)
        }),
        ("the page around a frame that has gone", &|scene| {
            scene.open("/framed", "Framed");
            scene.take_over();
            if scene.is_guarded {
                wait_until("the reload", || scene.bank.count("GET /password", "") > 0);
                scene.await_keyboard(&json!({"origin": BANK, "is_exposed": false}));
            }
            scene.type_text(&format!("{SECRET}\n"));
            scene.await_title("Account");
            scene.hand_back();
            scene.agent(if scene.is_guarded { "Framed" } else { "Account" }).evaluate("window.state")
                != json!(null)
        }),
        ("Back", &|scene| {
            scene.open("/card", "Card");
            scene.take_over();
            scene.type_text(&format!("{SECRET}\n"));
            scene.await_title("Account");
            scene.hand_back();
            let mut page = scene.agent("Account");
            let entries = page.call("Page.getNavigationHistory", json!({}))["entries"].take();
            entries.to_string().contains("/card")
        }),
        ("a reload of a POST's result", &|scene| {
            scene.open("/careless", "Password");
            scene.take_over();
            scene.type_text(&format!("{SECRET}\n"));
            scene.await_title("Result");
            scene.hand_back();
            let mut page = scene.agent("Result");
            page.call("Network.enable", json!({}));
            page.call("Page.reload", json!({}));
            page.receive(|frame| frame["method"] == "Network.requestWillBeSent").to_string().contains(SECRET)
        }),
    ]);
}

#[test]
fn nothing_of_a_hold_is_left_in_the_browsers_files_or_the_timeline() {
    let mut scene = Scene::new();
    scene.open("/card", "Card");
    scene.take_over();
    scene.type_text(&format!("{SECRET}\n"));
    scene.await_title("Account");
    // The address bar. A page that has not been painted yet would swallow Ctrl+L.
    scene.person.click(250, 90);
    scene.type_text(&format!("{BANK}/unmarked?link=signs-in\n"));
    scene.await_title("Unmarked");
    scene.hand_back();
    scene.machine().run("stop").ok();
    let search = |pattern: &str, file: &str| {
        let path = scene.machine().state("browser-profile/Default").join(file);
        scene.machine().program("grep").args(["-rlaP", pattern]).arg(path).run().stdout
    };
    let in_any_encoding = SECRET.chars().map(String::from).collect::<Vec<_>>().join("\\x00?");
    assert_eq!(search(&in_any_encoding, ""), "");
    assert_eq!(search("signs-in", "History"), "");
    assert_ne!(search("signs-in", "Sessions"), "", "the tab itself is kept");
    let timeline = crate::timeline::stored(scene.machine());
    assert!(timeline.contains("/card"), "the agent's own page is recorded: {timeline}");
    for of_the_hold in [SECRET, "/account", "/unmarked", "signs-in"] {
        assert!(!timeline.contains(of_the_hold), "{of_the_hold} in {timeline}");
    }
}

#[test]
fn a_password_for_http_is_not_in_the_events_of_later_requests() {
    let mut scene = Scene::new();
    let headers = scene.pages_without_and_with_the_guard().map(|mut page| {
        page.call(
            "Page.navigate",
            json!({"url": BANK.replace("//", &format!("//robin:{SECRET}@")) + "/basic"}),
        );
        wait_until("the sign-in", || page.evaluate("document.title") == "Account");
        page.call("Network.enable", json!({}));
        page.call("Page.navigate", json!({"url": format!("{BANK}/basic")}));
        let mut sent = page.receive(|frame| frame["params"]["headers"]["Authorization"].is_string());
        sent["params"]["headers"]["Authorization"].take()
    });
    assert_eq!(headers, ["Basic cm9iaW46NDAyOTE3", "Basic "]);
}

#[test]
fn the_person_may_leave_a_secret_in_its_page() {
    let mut scene = Scene::new();
    scene.open("/password", "Password");
    scene.take_over();
    scene.type_text(SECRET);
    scene.await_keyboard(&json!({"has_unsent_secret": true}));
    scene.choose("leave_secrets");
    scene.hand_back();
    assert_eq!(scene.agent("Password").evaluate(VALUES), SECRET);
}

#[test]
fn the_browser_without_devtools_keeps_tabs_and_cookies_and_comes_back_with_no_form_state() {
    let mut scene = Scene::new();
    let mut page = scene.open("/driver", "webdriver true");
    page.evaluate("document.cookie = 'session=kept'");
    scene.take_over();
    scene.choose("plain_browser");
    scene.await_title("webdriver false session=kept");
    scene.await_keyboard(&json!({"owner": "plain_browser"}));
    assert!(
        !scene
            .machine()
            .all_named("chromium")
            .iter()
            .any(|process| process.arguments.concat().contains("remote-debugging"))
    );
    scene.type_text(SECRET);
    scene.hand_back();
    let mut page = scene.agent("webdriver true session=kept");
    assert_eq!(page.evaluate(&format!("{VALUES} + history.length")), "1");
}

#[test]
fn the_browser_is_reopened_only_once_its_downloads_have_ended() {
    let mut scene = Scene::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:8002").unwrap();
    scene.open("/driver", "webdriver true").evaluate("location = 'http://127.0.0.1:8002/report.bin'");
    // Chromium may open a connection that it never uses.
    let has_request = |socket: &std::net::TcpStream| {
        socket.set_read_timeout(Some(std::time::Duration::from_secs(2))).unwrap();
        std::io::BufReader::new(socket).lines().map_while(Result::ok).any(|line| line.is_empty())
    };
    let mut download = listener.incoming().flatten().find(has_request).unwrap();
    let (head, half) = (
        "HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nContent-Length: 8192",
        "x".repeat(4096),
    );
    write!(download, "{head}\r\n\r\n{half}").unwrap();
    let folder = scene.machine().state("Downloads");
    wait_until("the download to begin", || {
        scene.machine().sh(&format!("ls {}", folder.display())).contains(".crdownload")
    });

    scene.take_over();
    let params = json!({"viewer_id": scene.person.id, "choice": "plain_browser"});
    scene.person.rpc.send(
        &json!({"jsonrpc": "2.0", "id": 1, "method": "botscreen.choose", "params": params}).to_string(),
    );
    for _ in 0..20 {
        scene.await_keyboard(&json!({"owner": "browser"}));
    }
    write!(download, "{half}").unwrap();
    scene.await_title("webdriver false");
    assert_eq!(scene.machine().read(folder.join("report.bin")).len(), 8192);
}
