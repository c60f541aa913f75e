//! The pane with several bots.

use serde_json::json;

use crate::fixture::{Bot, Machine, Mcp, Page, Place, Server, Viewer, wait_until};
use crate::pane::{IN_CONTROL, take_over};

fn tile(profile: &str) -> String {
    format!("document.querySelector('li[data-profile={profile}]')")
}

#[track_caller]
fn wait_for_tile(page: &Page, profile: &str, text: &str) {
    page.wait_until(&format!("{}?.innerText.includes({})", tile(profile), json!(text)));
}

/// Counts the calls for thumbnails from now on, in `window.thumbnails`, by profile.
const COUNT_THUMBNAILS: &str = "(window.thumbnails = {}, ((send) => WebSocket.prototype.send = function (text) { \
    const {method, params} = JSON.parse(text); \
    if (method === 'display.thumbnail') thumbnails[params.profile] = (thumbnails[params.profile] ?? 0) + 1; \
    send.call(this, text); })(WebSocket.prototype.send), null)";

#[test]
fn six_bots_show_who_needs_a_person_and_what_stands_in_each_ones_way() {
    let machine = Machine::started();
    for profile in ["buyer", "cloud", "heavy", "sleeper", "travel"] {
        machine.configure(profile, "");
    }
    machine.write(machine.home("travel").join("profile.yaml"), "display_name: <i>Travel</i> desk");
    machine.write(machine.home("cloud").join(".env"), "TERMINAL_ENV=modal");
    machine.configure("heavy", "min_free_memory_mb: 4000000");
    machine.run("-p buyer start").ok();
    machine.run("-p travel start").ok();
    let server = Server::start(&machine);
    let mut buyer = Viewer::attach(&server, json!({"profile": "buyer"}), "");
    buyer.rpc.call(
        "display.lease.acquire",
        json!({"profile": "buyer", "viewer_id": buyer.id, "reason": "Paying"}),
    );

    let page = Page::open(&machine, &Server::link());
    page.wait_until(&format!("{}?.querySelector('img').naturalWidth === 960", tile("default")));
    Mcp::start(&machine, "-p travel")
        .call("ask_for_help", json!({"reason": "Sign in to <the> airline"}))
        .ok();
    wait_for_tile(&page, "travel", "Needs you Sign in to <the> airline");
    assert_eq!(
        page.evaluate("document.title"),
        "(1) <i>Travel</i> desk needs you: Sign in to <the> airline · botscreen"
    );
    wait_for_tile(&page, "buyer", "Someone else is in control: Paying");
    assert_eq!(page.evaluate(&format!("{}.querySelector('img').hidden", tile("buyer"))), true);
    wait_for_tile(&page, "heavy", "Not enough free memory");
    wait_for_tile(&page, "cloud", "No screen can run in its sandbox");
    wait_for_tile(&page, "sleeper", "This screen is stopped");
    page.shoot("overview-light");
    page.set_dark();
    page.shoot("overview-dark");

    page.press("Start");
    wait_for_tile(&page, "sleeper", "The bot is in control");
    page.press("Run on this host");
    page.wait_for_text("outside its sandbox.");
    page.press("Run on this host");
    wait_for_tile(&page, "cloud", "This screen is stopped");
    machine.run("profile create late").ok();
    wait_for_tile(&page, "late", "late");

    // On a phone only the first tiles are in view, and only those are refreshed.
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    phone.wait_until(&format!("{}?.querySelector('img').naturalWidth > 0", tile("travel")));
    phone.shoot("phone-overview");
    phone.evaluate(COUNT_THUMBNAILS);
    phone.wait_until("thumbnails.travel >= 3");
    assert_eq!(phone.evaluate("thumbnails.sleeper"), json!(null));
}

#[test]
fn a_hold_that_is_left_behind_stays_in_view_and_another_bots_plea_reaches_this_page() {
    let machine = Machine::started();
    machine.configure("other", "");
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &format!("{}&profile=default", Server::link()));
    take_over(&page);
    Mcp::start(&machine, "-p other").call("ask_for_help", json!({"reason": "Enter the code"})).ok();
    page.wait_for_text("other needs you: Enter the code");

    page.press("Open");
    page.wait_for_text("You still have control of default");
    page.wait_for_text("This screen is stopped");
    page.shoot("hold-elsewhere");
    page.press("Go back to it");
    page.wait_until(IN_CONTROL);
    page.press("All bots");
    wait_for_tile(&page, "default", "You are in control");
    page.reload();
    page.press("Hand back");
    wait_until("the hand-back", || machine.status()["lease"]["holder"] == "agent");
    page.wait_until("!document.body.innerText.includes('You still have control')");
}

#[test]
fn a_sandbox_that_does_not_answer_says_so_and_comes_back() {
    let bot = Bot::started(Place::Docker);
    bot.machine.configure("other", "");
    let _server = Server::start(&bot.machine);
    let page = Page::open(&bot.machine, &Server::link());
    wait_for_tile(&page, "default", "Docker");
    bot.set_cut(true);
    wait_for_tile(&page, "default", "Try again");
    page.press("default");
    page.wait_for_text("it is paused");
    page.shoot("unreachable");

    bot.set_cut(false);
    take_over(&page);
}
