//! Keyboards: a phone's, a Mac's, dead keys and IMEs.

use serde_json::json;

use super::{CODE, PASSWORD, Shop, autofill, tap_field};
use crate::fixture::{Machine, Page, Server};
use crate::pane::take_over;

#[test]
fn a_tap_at_the_very_edge_of_a_field_in_another_sites_frame_raises_its_keyboard_and_a_tap_beside_it_none() {
    let machine = Machine::started();
    let (_server, mut shop) = (Server::start(&machine), Shop::open(&machine, "framed"));
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    take_over(&phone);
    shop.await_fit(&phone);
    let [[left, _], [_, bottom]] = phone.find_colour(CODE);
    assert_eq!(tap_field(&phone, [left + 3.0, bottom - 3.0]), json!(["text", "one-time-code", "numeric"]));
    phone.insert("12");
    autofill(&phone, "482910");
    shop.await_state("the code", |state| state["value"] == "482910");

    let [[_, top], [right, bottom]] = phone.find_colour(PASSWORD);
    assert_eq!(tap_field(&phone, [right - 3.0, top + 3.0]), json!(["text", "username", "email"]));
    phone.tap([right - 3.0, bottom + 8.0]);
    phone.wait_until("!document.activeElement.closest('#soft-keyboard')");
}

#[test]
fn a_password_manager_can_fill_a_password_and_no_field_of_ours_ever_holds_one() {
    let machine = Machine::started();
    let (_server, mut shop) = (Server::start(&machine), Shop::open(&machine, ""));
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    take_over(&phone);
    shop.await_fit(&phone);
    tap_field(&phone, super::middle(phone.find_colour(PASSWORD)));
    // A browser offers to save what has been typed into a password field, which it learns of by this event.
    phone
        .evaluate("(window.typed = 0, addEventListener('input', (event) => typed += event.isTrusted, true))");
    let holds_none = || {
        let fields = "[...document.querySelectorAll('[type=password]')]";
        assert_eq!(
            phone.evaluate(&format!("[typed, {fields}.some((field) => field.value || field.form)]")),
            json!([0, false])
        );
    };
    phone.insert("wrong!");
    phone.chord(&[fantoccini::key::Key::Backspace.into()]);
    shop.await_state("the text", |state| state["value"] == "wrong");
    autofill(&phone, "from the manager");
    shop.await_state("the manager's", |state| state["value"] == "from the manager");
    holds_none();

    phone.press("Type text");
    phone.insert(", and more");
    holds_none();
    phone.type_text("\n");
    shop.await_state("the dialog's", |state| state["value"] == "from the manager, and more");
}

#[test]
fn dead_keys_an_ime_and_a_macs_shortcuts_do_what_the_person_means() {
    const OPTION: u8 = 1;
    const COMMAND: u8 = 4;
    const SHIFT: u8 = 8;
    let machine = Machine::started();
    let (_server, mut shop) = (Server::start(&machine), Shop::open(&machine, "notes"));
    let page = Page::open(&machine, "about:blank");
    page.devtools(
        "Emulation.setUserAgentOverride",
        json!({"userAgent": "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)", "platform": "MacIntel"}),
    );
    let page = page.at(&Server::link());
    take_over(&page);
    let send = |kind: &str, key: &str, code: &str, modifiers: u8| {
        page.devtools(
            "Input.dispatchKeyEvent",
            json!({"type": kind, "key": key, "code": code, "modifiers": modifiers}),
        );
    };
    // A Mac tells of no key's release while Command is down.
    let shortcut = |modifiers: u8, key: &str, code: &str| {
        let (held, place) = if modifiers & OPTION == 0 { ("Meta", "MetaLeft") } else { ("Alt", "AltLeft") };
        send("rawKeyDown", held, place, modifiers);
        send("rawKeyDown", key, code, modifiers);
        send("keyUp", held, place, 0);
    };
    let compose = |first: &str, draft: &str, text: &str| {
        send("rawKeyDown", first, "KeyE", 0);
        page.devtools(
            "Input.imeSetComposition",
            json!({"text": draft, "selectionStart": 1, "selectionEnd": 1}),
        );
        send("keyUp", first, "KeyE", 0);
        send("rawKeyDown", "e", "KeyE", 0);
        page.wait_until(&format!("document.querySelector('.composing')?.value === '{draft}'"));
        page.insert(text);
        send("keyUp", "e", "KeyE", 0);
    };
    let mut expect = |text: &str| drop(shop.await_state(text, |state| state["value"] == text));

    page.type_text("caf");
    compose("Dead", "´", "é");
    page.type_text(" ");
    compose("Process", "nihao", "你好");
    expect("café 你好");
    shortcut(COMMAND, "a", "KeyA");
    shortcut(COMMAND, "c", "KeyC");
    page.type_text("x");
    expect("x");
    shortcut(COMMAND, "z", "KeyZ");
    expect("café 你好");
    shortcut(COMMAND | SHIFT, "z", "KeyZ");
    expect("x");
    page.devtools("Input.dispatchKeyEvent", json!({"type": "rawKeyDown", "key": "v", "code": "KeyV", "modifiers": COMMAND, "commands": ["paste"]}));
    expect("xcafé 你好");
    shortcut(COMMAND, "ArrowLeft", "ArrowLeft");
    page.type_text("one two");
    shortcut(OPTION, "Backspace", "Backspace");
    expect("one xcafé 你好");
}
