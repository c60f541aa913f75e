//! The player, in the pane and in an exported file.

use std::fmt::Write as _;

use fantoccini::key::Key;
use serde_json::json;

use super::{await_kinds, shop};
use crate::fixture::{Machine, Mcp, Page, Pages, Server, Viewer};

const CAPTION: &str = "document.querySelector('figcaption').textContent";
const HAS_PICTURE: &str = "document.querySelector('.shot img:not([hidden])')?.naturalWidth > 0";

/// A morning's work: a coupon, a request for help, a takeover, and one more click.
fn work(machine: &Machine, server: &Server) {
    let (pages, mut agent) = (Pages::start(), Mcp::start(machine, ""));
    shop(machine, &pages, &mut agent);
    agent.call("ask_for_help", json!({"reason": "Pay </script><b>now</b>"})).ok();
    Viewer::holding(server).hand_back();
    agent.computer("left_click", json!({"coordinate": [900, 600]})).ok();
    await_kinds(machine, ["hand_back", "click", "picture"]);
}

#[track_caller]
fn choose(page: &Page, kind: &str) {
    page.wait_until(&format!("document.querySelector('.of-{kind} button')"));
    page.evaluate(&format!(
        "((row) => (row.focus(), row.click()))(document.querySelector('.of-{kind} button'))"
    ));
}

#[track_caller]
fn assert_plays(page: &Page) {
    choose(page, "click");
    page.wait_until(&format!(
        "{CAPTION}.includes('Clicked') && {HAS_PICTURE} && !document.querySelector('.mark').hidden"
    ));
    // The button is in the upper left of the page.
    let place = "((mark, shot) => [(mark.x - shot.x) / shot.width, (mark.y - shot.y) / shot.height].map((share) => share > 0.1 && share < 0.45))\
        (...['.mark', '.shot img'].map((part) => document.querySelector(part).getBoundingClientRect()))";
    assert_eq!(page.evaluate(place), json!([true, true]));
    page.press("Next step");
    page.wait_until(&format!(
        "{CAPTION}.includes('The screen changed') && document.querySelector('.mark').hidden"
    ));
    choose(page, "takeover");
    page.wait_for_text("A takeover is private");
    assert_eq!(page.evaluate(HAS_PICTURE), false);
    page.chord(&[Key::Up.into()]);
    page.wait_until(&format!("{CAPTION}.includes('Pay </script><b>now</b>') && {HAS_PICTURE}"));
}

#[test]
fn the_pane_plays_a_stretch_back_with_its_clicks_and_jumps_to_what_led_up_to_a_request() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("No agent has used this bot yet");
    page.shoot("first-visit");
    work(&machine, &server);
    page.wait_until("!document.body.innerText.includes('No agent has used')");
    page.press("Timeline");
    assert_plays(&page);
    page.press("Play what led up to it");
    page.wait_until(&format!("{CAPTION}.includes('Typed 7 characters')"));
    page.wait_until(&format!(
        "{CAPTION}.includes('Asked for help') && document.querySelector('[aria-label=Play]')"
    ));
    choose(&page, "click");
    page.wait_until("!document.querySelector('.mark').hidden");
    page.shoot("timeline");

    let phone = Page::on_phone(&machine, "zh-CN", &format!("{}&view=timeline", Server::link()));
    choose(&phone, "click");
    phone.wait_until(&format!("{CAPTION}.includes('点击') && {HAS_PICTURE}"));
    phone.shoot("timeline-phone");
    phone.press("清空时间线");
    phone.press("清空时间线");
    phone.wait_for_text("还没有任何记录");
}

#[test]
fn an_export_needs_nothing_else_and_has_pictures_only_when_asked() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    work(&machine, &server);
    server.kill();
    machine.run("timeline export /tmp/home/plain.html").ok();
    machine.run("timeline export --pictures /tmp/home/full.html").ok();
    // That is how a JPEG begins in Base64.
    assert_eq!(
        ["plain", "full"].map(|name| machine.read(format!("/tmp/home/{name}.html")).contains("/9j/")),
        [false, true]
    );

    let page = Page::open(&machine, "file:///tmp/home/full.html");
    assert_plays(&page);
    page.shoot("export");
    let page = page.at("file:///tmp/home/plain.html");
    page.wait_for_text("Typed 7 characters");
    assert_eq!(page.evaluate("performance.getEntriesByType('resource').length"), 0);
    page.shoot("export-plain");
}

#[test]
fn of_a_long_timeline_the_pane_holds_one_stretch_and_reaches_all_the_others() {
    let machine = Machine::new();
    let begun = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - 80_000;
    for file in 0..20 {
        let mut lines = String::new();
        for number in 500 * file..500 * (file + 1) {
            let moment = json!({"version": 1, "at": begun + 7 * number, "actor": "agent", "kind": "type", "length": number});
            writeln!(lines, "{moment}").unwrap();
        }
        machine.write(machine.state(&format!("timeline/{}000.jsonl", begun + 3500 * (file + 1))), lines);
    }
    let request = json!({"version": 1, "time": begun + 7 * 9000 + 1, "event": "request", "viewer_hash": null, "reason": "Which one?"});
    machine.write(machine.state("history.jsonl"), format!("{request}\n"));
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &format!("{}&view=timeline", Server::link()));
    page.wait_until(&format!("document.querySelector('figcaption') && {CAPTION}.includes('Typed 9999')"));
    assert_eq!(page.evaluate("document.querySelectorAll('[data-index]').length"), 200);
    page.press("Earlier");
    page.wait_until(&format!("{CAPTION}.includes('Typed 9799')"));

    page.evaluate("((list) => (list.selectedIndex = 1, list.dispatchEvent(new Event('change'))))(document.querySelector('select'))");
    page.wait_until(&format!(
        "{CAPTION}.includes('Which one?') && document.querySelector('[aria-label=Play]')"
    ));
    page.press("Next step");
    page.wait_until(&format!("{CAPTION}.includes('Typed 9001')"));
}
