//! One bot's screen in the pane, in Chromium.

use fantoccini::key::Key;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::fixture::{
    DevTools, Machine, Page, Run, SITE, Server, Site, Terminal, Viewer, Witness, wait_for, wait_until,
};

pub(crate) const IN_CONTROL: &str = "getComputedStyle(document.querySelector('#stage') ?? document.body).borderTopColor === 'rgb(229, 56, 59)'";

pub(crate) fn take_over(page: &Page) {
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

    machine.await_dock();
    take_over(&page);
    let dock_terminal = (695, 878);
    page.click_screen(dock_terminal.0, dock_terminal.1);
    wait_until("the terminal", || {
        machine
            .behind_gate("xdotool")
            .args(["getwindowfocus", "getwindowname"])
            .run()
            .stdout
            .contains("Terminal")
    });
    page.type_text("echo Hello, $((6 * 7)) | tee greeting\n");
    wait_until("the command to run", || machine.read(machine.state("home/greeting")) == "Hello, 42\n");
    page.shoot("in-control");

    page.press("Hand back");
    page.wait_for_text("The bot is in control");
    assert_eq!(
        (page.evaluate(IN_CONTROL), machine.status()["lease"]["holder"].take()),
        (json!(false), json!("agent"))
    );
    page.click_again("Take over");
    page.press("Stop");
    page.wait_for_text("Its programs will close");
    page.shoot("confirm-stop");
    page.press("Stop");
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
    page.wait_for_text("in the middle of a login");
    page.press("Hand back (force)");
    page.wait_for_text("The bot is in control");
    assert_eq!(machine.status()["lease"]["holder"], "agent");
}

#[test]
fn a_watcher_takes_over_and_pastes_chinese_text_and_emoji() {
    let machine = Machine::started();
    let (_server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("Take over");
    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {ariaLabel: 'Other', value: '密码 🔑 ok'})).select()");
    page.chord(&[Key::Control.into(), 'c']);

    take_over(&page);
    page.chord(&[Key::Control.into(), Key::Shift.into(), 'V']);
    terminal.expect("密码 🔑 ok");

    // This key pastes nothing on Linux, and must not claim the next paste for the screen.
    page.chord(&[Key::Meta.into(), 'v']);
    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {ariaLabel: 'Other', value: 'one\\ntwo'})).select()");
    page.chord(&[Key::Control.into(), 'c']);
    page.press("Type text");
    page.chord(&[Key::Control.into(), 'v']);
    page.wait_until("document.querySelector('dialog textarea').value === 'one\\ntwo'");
    page.shoot("type-lines");
    page.evaluate("document.querySelector('dialog .primary').click()");
    terminal.expect("密码 🔑 okone\ntwo");
}

#[test]
fn a_wrong_token_leads_to_a_sign_in_and_a_wrong_profile_says_so() {
    let machine = Machine::new();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, "http://127.0.0.1:9120/#token=wrong&profile=nobody");
    page.wait_for_text("did not accept that token");
    page.shoot("sign-in");
    page.type_text(&format!("{}\n", crate::fixture::TOKEN));
    page.wait_for_text("There is no bot called “nobody”");
}

#[test]
fn a_reason_a_text_box_and_key_buttons_reach_the_screen() {
    let machine = Machine::started();
    let (_server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let page = Page::open(&machine, &Server::link());
    page.press("Take over with a reason");
    page.type_text("Paying");
    page.shoot("reason");
    page.type_text("\n");
    page.wait_until(IN_CONTROL);
    assert_eq!(machine.status()["lease"]["reason"], "Paying");

    // More foreign characters than Xvnc has spare keys for.
    let secret: String = ('一'..).take(60).chain("🔑 pä$$".chars()).collect();
    page.press("Type text");
    page.insert(&secret);
    page.shoot("type-text");
    page.type_text("\n");
    page.press("Tab");
    page.press("Enter");
    terminal.expect(&format!("{secret}\t\n"));
    page.type_text("on");
    terminal.expect(&format!("{secret}\t\non"));

    page.press("Full screen");
    page.wait_until("document.fullscreenElement");
    page.press("Full screen");
    page.wait_until("!document.fullscreenElement");
    page.chord(&[Key::Shift.into(), Key::Escape.into()]);
    page.type_text("\n");
    page.wait_for_text("The bot is in control");
}

#[test]
fn a_real_key_and_a_hand_back_wait_for_text_that_is_being_typed() {
    let machine = Machine::started();
    let (_server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let page = Page::open(&machine, &Server::link());
    take_over(&page);
    // While the guest is frozen, the text cannot be typed.
    let guest = machine.in_role("guest").remove(0);
    guest.signal(Signal::SIGSTOP);
    page.press("Type text");
    page.type_text("hunter2\n");
    page.wait_until("document.activeElement.closest('#screen')");
    page.type_text("!\n");
    page.press("Tab");
    page.press("Hand back");
    guest.signal(Signal::SIGCONT);
    page.wait_for_text("The bot is in control");
    terminal.expect("hunter2!\n\t");
}

#[test]
fn what_waits_behind_text_that_fails_is_dropped() {
    let machine = Machine::started();
    // It answers no pings, so no foreign letter can be typed into it.
    let (_server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let page = Page::open(&machine, &Server::link());
    take_over(&page);
    let guest = machine.in_role("guest").remove(0);
    guest.signal(Signal::SIGSTOP);
    page.press("Type text");
    page.insert("pässword");
    page.type_text("\n");
    page.wait_until("document.activeElement.closest('#screen')");
    page.type_text("!");
    page.press("Hand back");
    guest.signal(Signal::SIGCONT);
    page.wait_for_text("first 1 characters were typed");
    page.evaluate("document.querySelector('canvas').focus()");
    page.type_text("?");
    witness.expect("p?");
    page.press("Hand back");
    page.wait_for_text("The bot is in control");
}

#[test]
fn a_russian_keyboard_types_into_the_browser_and_has_its_shortcuts() {
    let (machine, _site) = (Machine::started(), Site::start());
    machine.run(&format!("browser open {SITE}/notes")).ok();
    DevTools::of(&machine).page("Notes").wait_until_ready_for_keys();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    take_over(&page);
    let send = |kind: &str, key: &str, code: &str, modifiers: u8| {
        let event = json!({"type": kind, "key": key, "code": code, "modifiers": modifiers});
        page.devtools("Input.dispatchKeyEvent", event);
    };
    let tap =
        |key: &str, code, modifiers| ["rawKeyDown", "keyUp"].map(|kind| send(kind, key, code, modifiers));
    page.type_text("old");
    send("rawKeyDown", "Control", "ControlLeft", 2);
    tap("ф", "KeyA", 2);
    send("keyUp", "Control", "ControlLeft", 0);
    let text = "Съешь же ещё этих мягких французских булок, да выпей чаю";
    for letter in text.chars() {
        if letter.is_ascii() {
            page.type_text(&letter.to_string());
        } else {
            tap(&letter.to_string(), "KeyQ", 0);
        }
    }
    page.press("Hand back");
    page.wait_for_text("The bot is in control");
    let mut notes = DevTools::of(&machine).page("Notes");
    let is_whole = |typed: &Value| typed.as_str().unwrap().ends_with('ю');
    assert_eq!(
        wait_for("the text", || Some(notes.evaluate("document.activeElement.value")).filter(is_whole)),
        text
    );
}

#[test]
fn no_key_stays_down_or_goes_astray_when_the_focus_moves() {
    let machine = Machine::started();
    let (_server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let page = Page::open(&machine, &Server::link());
    take_over(&page);
    page.type_text("a");
    page.chord(&[Key::Shift.into(), Key::Escape.into()]);
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()");
    page.press("Esc");
    page.type_text("b");
    witness.expect("ab");
    wait_until("every key to come up", || !witness.anything_down());
}

#[test]
fn text_that_cannot_be_typed_or_pasted_is_refused_with_the_reason() {
    let machine = Machine::started();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    take_over(&page);
    page.press("Type text");
    page.insert(&"x".repeat(4097));
    page.type_text("\n");
    page.wait_until("document.querySelector('dialog input').validationMessage.includes('4096')");
    page.press("Cancel");

    page.evaluate("document.body.appendChild(Object.assign(document.createElement('textarea'), {value: 'line\\n'.repeat(50000)})).select()");
    page.chord(&[Key::Control.into(), 'c']);
    page.click_screen(700, 400);
    page.chord(&[Key::Control.into(), 'v']);
    page.wait_for_text("Nothing was pasted");
}

#[test]
fn a_german_keyboard_types_its_own_characters() {
    let machine = Machine::started();
    let (_server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let page = Page::open(&machine, &Server::link());
    take_over(&page);
    let send = |kind: &str, key: &str, code: &str| {
        page.devtools("Input.dispatchKeyEvent", json!({"type": kind, "key": key, "code": code}));
    };
    for (held, key, code) in [
        (None, "ü", "BracketLeft"),
        (None, "z", "KeyY"),
        (None, "y", "KeyZ"),
        (Some(("AltGraph", "AltRight")), "@", "KeyQ"),
        (None, "ö", "Semicolon"),
        (None, "ß", "Minus"),
        (Some(("Shift", "ShiftLeft")), "/", "Digit7"),
    ] {
        held.inspect(|(key, code)| send("rawKeyDown", key, code));
        send("rawKeyDown", key, code);
        send("keyUp", key, code);
        held.inspect(|(key, code)| send("keyUp", key, code));
    }
    terminal.expect("üzy@öß/");
}

#[test]
fn the_buttons_of_the_bar_stay_where_they_first_appear() {
    let machine = Machine::started();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    let watch = "window.places = new Set();
        new MutationObserver(() => {
            const settings = document.querySelector('#show-settings');
            if (settings) places.add(settings.getBoundingClientRect().x);
        }).observe(document, {childList: true, subtree: true})";
    page.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": watch}));
    page.reload();
    page.wait_for_text("Take over");
    assert_eq!(page.evaluate("places.size"), 1);
}
