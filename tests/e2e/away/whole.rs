//! From the notification to the hand-back.

use serde_json::json;

use super::inbox::{INBOX, Inbox};
use super::{BUTTON, CODE, PASSWORD, Shop, autofill, middle, tap_field, tls};
use crate::fixture::{Machine, Page, Server, assert_has};
use crate::pane::IN_CONTROL;

/// `size` is the page's on the phone, and `left` the height that a keyboard leaves of it.
fn sign_in(name: &str, [width, height]: [u16; 2], left: u16) {
    let (machine, inbox) = (Machine::started(), Inbox::start());
    tls::certify(&machine, "first");
    let _server = Server::start_with(
        &machine,
        "--listen 0.0.0.0:9120 --tls-cert /tmp/first.pem --tls-key /tmp/first.key",
    );
    machine.configure("default", &format!("notify_url: ntfy+{INBOX}/robin"));
    let mut shop = Shop::open(&machine, "");
    let before = shop.await_state("the page", |state| state["width"] == 1440);
    let ([notification], told) =
        inbox.take([200], || shop.agent.call("ask_for_help", json!({"reason": "Sign in to the shop"})).ok());
    assert_has(&told, "They have been notified.");

    let phone = Page::on_phone(&machine, "en-US", "about:blank");
    phone.resize(width, height);
    let phone = phone.at(&notification.headers["click"]);
    assert_eq!(phone.evaluate("[location.origin, isSecureContext]"), json!(["https://bots.test:9120", true]));
    phone.evaluate("(window.taps = 0, window.keys = 0, addEventListener('touchend', () => taps++, true), addEventListener('keydown', () => keys++, true))");
    let shoot = |step: &str| {
        for scheme in ["dark", "light"] {
            phone.set_scheme(scheme);
            phone.shoot(&format!("{name}-{scheme}-{step}"));
        }
    };
    let press = |label: &str| {
        let button = format!(
            "[...document.querySelectorAll('button')].find((button) => button.textContent === '{label}' && !button.disabled)"
        );
        phone.wait_until(&button);
        let at = phone.evaluate(&format!(
            "((box) => [box.x + box.width / 2, box.y + box.height / 2])({button}.getBoundingClientRect())"
        ));
        for (kind, points) in [("touchStart", json!([{"x": at[0], "y": at[1]}])), ("touchEnd", json!([]))] {
            phone.devtools("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
    };
    phone.find_colour(PASSWORD);
    shoot("1-asked");
    press("Take over");
    phone.wait_until(IN_CONTROL);
    let fitted = shop.await_fit(&phone);
    assert_eq!((&fitted["isTooWide"], fitted["layout"] == "mobile"), (&json!(false), width < 480));
    shoot("2-fitted");

    for (colour, keyboard, text, next) in [
        (PASSWORD, ["password", "current-password", "text"], "pä$$ wörd", "code"),
        (CODE, ["text", "one-time-code", "numeric"], "482910", "done"),
    ] {
        assert_eq!(tap_field(&phone, middle(phone.find_colour(colour))), json!(keyboard));
        phone.resize(width, left);
        shop.await_fit(&phone);
        if colour == CODE {
            autofill(&phone, text);
        } else {
            text.chars().for_each(|letter| phone.insert(&letter.to_string()));
        }
        shop.await_state("the text, in view", |state| {
            state["value"] == text && state["isFocusInView"] == true
        });
        crate::fixture::wait_until("the field to be in the pane's view", || {
            let ([[_, top], [_, bottom]], room) = (
                phone.find_colour(colour),
                phone.evaluate("document.querySelector('#stage').getBoundingClientRect()"),
            );
            top >= room["top"].as_f64().unwrap() && bottom <= room["bottom"].as_f64().unwrap()
        });
        shoot(&format!("3-before-{next}"));
        if left < 300 {
            // Only the field has room, so the keyboard's Go key sends the form.
            phone.chord(&[fantoccini::key::Key::Return.into()]);
            phone.evaluate("(taps++, keys--)");
        } else {
            phone.tap(middle(phone.find_colour(BUTTON)));
        }
        shop.await_state(next, |state| state["step"] == next);
        phone.wait_until("!document.activeElement.closest('#soft-keyboard')");
        phone.resize(width, height);
        shop.await_fit(&phone);
    }
    assert_eq!(shop.state["entered"], json!({"password": "pä$$ wörd", "otp": "482910"}));
    shoot("4-signed-in");
    press("Hand back");
    assert_eq!(shop.agent.call("wait_for_person", json!({})).json()["outcome"], "done");
    shop.await_state("the old size", |state| {
        [&state["width"], &state["height"]] == [&before["width"], &before["height"]]
    });
    phone.wait_for_text("The bot is in control");
    shoot("5-handed-back");
    // The tap on the notification is the seventh.
    assert_eq!(phone.evaluate("[taps, keys]"), json!([6, 0]));
}

#[test]
fn a_password_and_a_code_take_seven_taps_from_the_notification_on_an_upright_phone() {
    sign_in("upright", [390, 740], 420);
}

#[test]
fn a_password_and_a_code_take_seven_taps_from_the_notification_on_a_phone_on_its_side() {
    sign_in("sideways", [820, 350], 170);
}
