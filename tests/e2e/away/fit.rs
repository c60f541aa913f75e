//! The screen takes the holder's shape, and gets its own back.

use serde_json::{Value, json};

use super::{PASSWORD, Shop, middle, tap_field};
use crate::fixture::{Machine, Mcp, Page, Run, Server, Terminal, Viewer, wait_until};
use crate::pane::take_over;

fn size(machine: &Machine) -> String {
    machine.behind_gate("xdotool").arg("getdisplaygeometry").run().ok().trim().to_owned()
}

/// The screen's size, and those of all windows with their places, the panels included.
fn layout(machine: &Machine) -> String {
    let each = "xprop -root _NET_CLIENT_LIST | grep -o '0x[0-9a-f]*' | sort | xargs -n1 xwininfo -id | grep 'Absolute\\|Width\\|Height'";
    size(machine) + &machine.behind_gate("sh").args(["-c", each]).run().ok()
}

fn windows(agent: &mut Mcp) -> Value {
    agent.call("list_windows", json!({})).json()
}

#[test]
fn however_a_hold_ends_and_whoever_has_resized_the_screen_all_is_back_before_the_agent_is() {
    let machine = Machine::started();
    let (server, mut shop) = (Server::start(&machine), Shop::open(&machine, "notes"));
    let _terminal = Terminal::open(&machine);
    machine.behind_gate("xdotool").args(["getactivewindow", "windowmove", "--sync", "700", "380"]).run().ok();
    let (before, listed) = (layout(&machine), windows(&mut shop.agent));
    let fit = |viewer: &mut Viewer, width: u16, height: u16| {
        let room = json!({"width": width, "height": height});
        viewer.rpc.call("botscreen.fit", json!({"viewer_id": viewer.id, "room": room}));
    };
    // SetDesktopSize, with one monitor.
    let resize = |viewer: &mut Viewer, width: u16, height: u16| {
        let size = [width.to_be_bytes(), height.to_be_bytes()].concat();
        viewer.send(&[&[251, 0], &size[..], &[1, 0, 0, 0, 0, 7, 0, 0, 0, 0], &size, &[0; 4]].concat());
        wait_until("the new size", || self::size(&machine) == format!("{width} {height}"));
    };
    let mut check = |ending: &str| {
        assert_eq!(windows(&mut shop.agent), listed, "{ending}");
        assert_eq!(layout(&machine), before, "{ending}");
    };

    let mut viewer = Viewer::watching(&server);
    viewer.set_encodings(&[-308]);
    let early = json!({"viewer_id": viewer.id, "room": {"width": 400, "height": 600}});
    assert!(viewer.rpc.refusal("botscreen.fit", early).contains("do not have control"));
    viewer.take_over();
    let huge = json!({"viewer_id": viewer.id, "room": {"width": 9000, "height": 600}});
    assert!(viewer.rpc.refusal("botscreen.fit", huge).contains("5120"));
    fit(&mut viewer, 400, 600);
    assert_eq!(size(&machine), "500 750");
    wait_until("the terminal to come into view", || {
        machine
            .behind_gate("sh")
            .args(["-c", "xwininfo -id $(xdotool getactivewindow)"])
            .run()
            .ok()
            .contains("Absolute upper-left X:  0\n")
    });
    viewer.hand_back();
    check("a hand-back");

    viewer.take_over();
    fit(&mut viewer, 1900, 1100);
    machine.run("release --force").ok();
    check("a force");

    viewer.take_over();
    resize(&mut viewer, 640, 480);
    resize(&mut viewer, 1440, 900);
    viewer.hand_back();
    check("another viewer's own resize, there and back");

    viewer.take_over();
    resize(&mut viewer, 640, 480);
    let _second = Viewer::holding(&server);
    assert_eq!(size(&machine), "1440 900");

    let mut viewer = Viewer::holding(&server);
    fit(&mut viewer, 400, 600);
    machine.in_role("guest").remove(0).kill();
    viewer.hand_back();
    wait_until("a screenshot", || {
        !shop.agent.computer("cursor_position", json!({})).text().contains("guest")
    });
    assert_eq!(size(&machine), "1440 900");
}

#[test]
fn a_phone_can_turn_and_turn_the_fit_off_and_a_large_display_can_turn_it_on() {
    let machine = Machine::started();
    let (_server, mut shop) = (Server::start(&machine), Shop::open(&machine, "long"));
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    take_over(&phone);
    let upright = shop.await_fit(&phone);
    assert_eq!((&upright["layout"], &upright["isTooWide"]), (&json!("mobile"), &json!(false)));
    // The field is 40 px high in the page, so nothing is smaller on the phone than the site has made it.
    let field @ [[_, top], [_, bottom]] = phone.find_colour(PASSWORD);
    assert!((bottom - top - 40.0).abs() < 3.0, "{field:?}");

    tap_field(&phone, middle(field));
    phone.resize(390, 400);
    shop.await_fit(&phone);
    shop.await_state("the field to be scrolled into view", |state| {
        state["isFocusInView"] == true && state["scrolled"] != 0
    });
    phone.resize(800, 380);
    assert_eq!(shop.await_fit(&phone)["layout"], "");

    phone.press("Give the screen this window’s shape");
    shop.await_state("the bot's size", |state| state["width"] == 1440);
    phone.press("Hand back");
    take_over(&phone);
    phone.press("Give the screen this window’s shape");
    shop.await_fit(&phone);

    let desk = Page::open(&machine, &Server::link());
    take_over(&desk);
    shop.await_state("the bot's size", |state| state["width"] == 1440);
    desk.devtools(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 1900, "height": 1150, "deviceScaleFactor": 1, "mobile": false}),
    );
    desk.press("Give the screen this window’s shape");
    shop.await_state("the window's width", |state| state["width"] == 1894);
    desk.wait_until("document.querySelector('canvas').width === 1894");
    desk.find_colour(PASSWORD);
    desk.shoot("fitted-to-a-large-window");
}

#[test]
fn one_finger_scrolls_by_the_pixel_and_drags_when_it_starts_sideways() {
    let machine = Machine::started();
    let (_server, mut shop) = (Server::start(&machine), Shop::open(&machine, "slider"));
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    take_over(&phone);
    shop.await_fit(&phone);
    let slider @ [[left, _], [right, _]] = phone.find_colour(PASSWORD);
    let y = middle(slider)[1];
    phone.swipe(&[[[left + 12.0, y], [right + 5.0, y]]]);
    shop.await_state("the slider to move", |state| state["value"] == "100");

    // The pane has to know where the page is, or else it sends a wheel's notches.
    phone.wait_for_text("gets your keys");
    super::await_answer(&phone, "answer.page?.width === 500");
    for (kind, points) in [
        ("touchStart", json!([{"x": 200, "y": 600}])),
        ("touchMove", json!([{"x": 200, "y": 550}])),
        ("touchMove", json!([{"x": 200, "y": 433}])),
    ] {
        phone.devtools("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
    }
    shop.await_state("the page to follow the finger", |state| {
        state["scrolled"].as_i64().is_some_and(|by| (by - 167).abs() <= 3)
    });
}
