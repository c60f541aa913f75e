//! The chat in the pane, with the real Hermes.

use fantoccini::key::Key;
use nix::sys::signal::Signal;
use serde_json::json;

use crate::fixture::{Machine, Page, Server, Site, hermes, wait_for, wait_until};

const COMPOSER: &str = "document.querySelector('.composer textarea')";

fn set_up(profiles: &[&str]) -> (Machine, Site, Server) {
    let mut machine = Machine::new();
    hermes::install(&mut machine, profiles);
    let server = Server::start(&machine);
    (machine, Site::start(), server)
}

pub(crate) fn say(page: &Page, text: &str) {
    page.evaluate(&format!("{COMPOSER}.focus()"));
    page.insert(text);
    page.type_text("\n");
}

/// Waits until this many turns have ended.
#[track_caller]
fn wait_for_turns(page: &Page, count: usize) {
    page.wait_until(&format!("document.querySelectorAll('.ours:not(.waiting)').length === {count} && !document.querySelector('.working, .waiting, .prompt')"));
}

#[test]
fn a_person_chats_beside_the_screen() {
    let (machine, site, _server) = set_up(&["default"]);
    machine.run("start").ok();
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("Take over");
    assert_eq!(hermes::gateways(&machine), []);
    page.press("Chat");
    let text = "**Plan** HOLD for `today`\n1. [site](https://example.com) <img src=x onerror=alert(1)>\n2. [bad](javascript:alert(1))";
    say(&page, text);
    // The gateway is not even up yet.
    assert_eq!(page.evaluate("document.querySelector('.ours').innerText.trim()"), text);
    page.wait_until("document.querySelector('.theirs strong')?.textContent === 'Plan'");
    site.release();
    page.wait_until("document.querySelectorAll('.theirs li').length === 2");
    wait_for_turns(&page, 1);
    let made = "[...document.querySelectorAll('.theirs :is(a, img, code)')].map((made) => made.href ?? made.tagName)";
    assert_eq!(page.evaluate(made), json!(["CODE", "https://example.com/"]));
    assert_eq!(page.evaluate("document.querySelector('.model').textContent"), "default-model");

    page.press("Copy");
    page.evaluate(&format!("{COMPOSER}.focus()"));
    page.chord(&[Key::Control.into(), 'v']);
    page.wait_until(&format!("{COMPOSER}.value.startsWith('default-model: **Plan**')"));
    page.evaluate(&format!("{COMPOSER}.value = ''"));
    page.press("Send again");
    page.wait_until("document.querySelectorAll('.theirs').length === 2");
    page.shoot("chat-streaming");
    page.press("Stop the reply");
    page.wait_for_text("Stopped");

    std::fs::create_dir("/tmp/old").unwrap();
    say(
        &page,
        r#"[["terminal",{"command":"rm -rf /tmp/old"}],["clarify",{"question":"Which seat?","choices":["Aisle","Window"]}]]"#,
    );
    page.wait_for_text("Allow this command?");
    page.reload();
    page.wait_for_text("Allow this command?");
    page.wait_for_text("Take over");
    page.shoot("chat-approval");
    page.press("Allow once");
    page.press("Window");
    page.set_dark();
    page.shoot("chat-question");
    let phone = Page::on_phone(&machine, "en-US", &Server::link());
    phone.press("Chat");
    phone.wait_for_text("Skip");
    phone.wait_for_text("Take over");
    phone.shoot("phone-chat");
    page.press("Answer");
    wait_for_turns(&page, 3);
    wait_for_turns(&phone, 3);
    assert!(!std::path::Path::new("/tmp/old").exists());
    assert_eq!(
        page.evaluate("[...document.querySelectorAll('.tool')].map((tool) => tool.open)"),
        json!([false, false])
    );
    page.wait_until(
        "/user_response[^,]*Window/.test([...document.querySelectorAll('.theirs')].at(-1).innerText)",
    );

    page.press("Terminal view");
    page.wait_until(
        "document.querySelector('iframe')?.contentDocument?.body?.innerText.includes('Clarify(')",
    );
    page.shoot("chat-terminal");
    page.press("Terminal view");
    say(&page, "back again");
    page.wait_for_text("default-model: back again");
}

#[test]
fn a_terminal_view_that_closes_while_it_starts_does_not_take_the_chat_later() {
    let (machine, _site, _server) = set_up(&["default"]);
    let page = Page::open(&machine, &Server::link());
    // At once, while Hermes still builds the chat's agent.
    page.press("Chat");
    page.press("Terminal view");
    let terminal = wait_for("the terminal's program", || {
        machine.all_named("node").into_iter().find(|node| node.arguments.concat().ends_with("entry.js"))
    });
    terminal.signal(Signal::SIGSTOP);
    page.press("Terminal view");
    wait_until("the terminal's program to end", || !terminal.is_alive());
    say(&page, "back again");
    page.wait_for_text("default-model: back again");
}

#[test]
fn nothing_of_one_bot_shows_up_on_anothers_page() {
    let (machine, site, _server) = set_up(&["default", "scout"]);
    let page = Page::open(&machine, &format!("{}&profile=default", Server::link()));
    page.press("Chat");
    say(&page, "apples HOLD pears");
    page.wait_for_text("default-model: apples");
    page.insert("half a thought");

    page.press("All bots");
    page.press("scout");
    page.press("Chat");
    page.wait_for_text("Tell scout what to do");
    site.release();
    say(&page, "plums");
    page.wait_for_text("scout-model: plums");
    for text in ["apples", "pears", "default-model"] {
        page.assert_lacks(text);
    }

    page.press("All bots");
    page.press("default");
    page.wait_for_text("default-model: apples pears");
    page.assert_lacks("plums");
    assert_eq!(page.evaluate(&format!("{COMPOSER}.value")), "half a thought");
}

#[test]
fn the_screen_comes_forward_when_the_bot_uses_it_if_that_is_asked_for() {
    let (machine, _site, _server) = set_up(&["default"]);
    machine.run("connect hermes").ok();
    let page = Page::open(&machine, &Server::link());
    page.press("Chat");
    page.press("Screen");
    let (uses, asks) = (json!(["botscreen__list_windows", {}]), json!(["clarify", {"question": "Go on?"}]));
    let mut turns = 0;
    let mut is_open_afterwards = || {
        turns += 1;
        wait_for_turns(&page, turns);
        page.evaluate("document.querySelector('#screen-panel') !== null") == true
    };
    let use_screen = || say(&page, &json!([uses]).to_string());
    use_screen();
    assert!(!is_open_afterwards());
    page.shoot("chat-alone");

    page.press("Open the screen when the bot uses it");
    // The page's clock stands still until it is moved on.
    page.evaluate("(window.now = performance.now(), performance.now = () => now, null)");
    use_screen();
    assert!(is_open_afterwards());
    page.wait_for_text("Take over");
    assert_eq!(page.evaluate("document.activeElement.ariaLabel"), "Message");
    page.press("Screen");
    page.evaluate("now += 29000");
    use_screen();
    assert!(!is_open_afterwards());
    page.evaluate("now += 2000");

    // Closed during a turn, it stays closed for that turn alone.
    page.press("Screen");
    say(&page, &json!([asks, uses]).to_string());
    page.wait_for_text("Skip");
    page.press("Screen");
    page.press("Skip");
    assert!(!is_open_afterwards());
    use_screen();
    assert!(is_open_afterwards());
}

#[test]
fn without_hermes_there_is_no_chat() {
    let machine = Machine::new();
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("This screen is stopped");
    page.assert_lacks("Chat");
}
