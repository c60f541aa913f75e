//! The pane, in Chromium.

use fantoccini::key::Key;
use serde_json::json;

use crate::fixture::{Machine, Page, Run, Server, Terminal, Viewer, Witness, wait_until};

const IN_CONTROL: &str =
    "getComputedStyle(document.querySelector('#stage')).borderTopColor === 'rgb(229, 56, 59)'";

fn take_over(page: &Page) {
    page.press("Take over");
    page.wait_until(IN_CONTROL);
}

#[test]
fn a_person_starts_watches_takes_over_types_into_a_terminal_and_hands_back() {
    let machine = Machine::new();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("This screen is stopped");
    assert!(!page.evaluate("location.href").as_str().unwrap().contains("token"));
    page.shoot("stopped");
    page.press("Start");
    page.wait_for_text("Take over");
    page.wait_for_text("The bot is in control");
    let top_bar = "document.querySelector('canvas').getContext('2d').getImageData(700, 10, 1, 1).data";
    page.wait_until(&format!(
        "[0x12, 0x14, 0x1c].every((value, index) => Math.abs({top_bar}[index] - value) < 4)"
    ));
    page.shoot("watching");

    take_over(&page);
    let dock_terminal = (695, 878);
    page.click_screen(dock_terminal.0, dock_terminal.1);
    wait_until("the terminal", || {
        machine
            .on_screen("xdotool")
            .args(["getwindowfocus", "getwindowname"])
            .run()
            .stdout
            .contains("Terminal")
    });
    page.type_text("echo Hello, $((6 * 7)) | tee greeting\n");
    wait_until("the command to run", || machine.read("/tmp/home/greeting") == "Hello, 42\n");
    page.shoot("in-control");

    page.press("Hand back");
    page.wait_for_text("The bot is in control");
    assert_eq!(
        (page.evaluate(IN_CONTROL), machine.status()["lease"]["holder"].take()),
        (json!(false), json!("agent"))
    );
    page.click_again("Take over");
    page.press("Stop");
    page.confirm();
    page.wait_for_text("This screen is stopped");
}

#[test]
fn a_password_survives_a_reload_a_killed_server_and_a_crashed_screen() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("Take over");
    page.click_screen(100, 100);
    page.type_text("watching");
    take_over(&page);
    let lease = machine.status()["lease"].take();
    page.type_text("hun");
    witness.expect("hun");

    page.reload();
    page.wait_until(IN_CONTROL);
    page.type_text("ter");
    witness.expect("ter");

    server.kill();
    page.wait_for_text("Reconnecting");
    page.shoot("reconnecting");
    let _server = Server::start(&machine);
    page.wait_until(IN_CONTROL);
    page.type_text("2");
    witness.expect("2");

    let keeper = machine.keeper();
    keeper.signal(nix::sys::signal::Signal::SIGSTOP);
    machine.only("Xvnc").kill();
    page.wait_for_text("The desktop crashed and is coming back");
    keeper.signal(nix::sys::signal::Signal::SIGCONT);
    page.wait_until(IN_CONTROL);
    let mut witness = Witness::new(&machine);
    page.type_text("!");
    witness.expect("!");
    assert_eq!(machine.status()["lease"], lease);
}

#[test]
fn a_displaced_person_watches_on_and_can_force_a_hand_back() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    take_over(&page);

    let mut other = Viewer::watching(&server);
    other.rpc.call("display.lease.acquire", json!({"viewer_id": other.id, "reason": "<b>paying</b>"}));
    page.wait_for_text("Someone else is in control: <b>paying</b>");
    page.wait_for_text("Someone else took over");
    page.wait_for_text("Take over");
    page.shoot("displaced");

    page.press("Hand back (force)");
    page.confirm();
    page.wait_for_text("The bot is in control");
    assert_eq!(machine.status()["lease"]["holder"], "agent");
}

#[test]
fn i9_a_watcher_takes_over_and_pastes_chinese_text_and_emoji() {
    let machine = Machine::started();
    let (_server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("Take over");
    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {value: '密码 🔑 ok'})).select()");
    page.chord(&[Key::Control.into(), 'c']);

    take_over(&page);
    page.chord(&[Key::Control.into(), Key::Shift.into(), 'V']);
    terminal.expect("密码 🔑 ok");
}

#[test]
fn a_wrong_token_leads_to_a_sign_in_and_a_wrong_profile_says_so() {
    let machine = Machine::new();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, "http://127.0.0.1:9120/#token=wrong&profile=nobody");
    page.wait_for_text("did not accept that token");
    page.shoot("sign-in");
    page.type_text(&format!("{}\n", crate::fixture::TOKEN));
    page.wait_for_text("there is no profile \"nobody\"");
}
