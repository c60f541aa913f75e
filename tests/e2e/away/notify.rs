//! Notifications with no script.

use serde_json::json;

use super::inbox::{INBOX, Inbox};
use crate::fixture::{Machine, Mcp, Page, Server, assert_has, hermes, wait_until};

const PUBLIC: &str = "--public-url https://bots.example";
const LINK: &str = "https://bots.example/#token=link1.";

fn ask(agent: &mut Mcp, reason: &str) -> String {
    let told = agent.call("ask_for_help", json!({"reason": reason})).ok();
    agent.call("ask_for_help", json!({"withdraw": true})).ok();
    told
}

#[test]
fn each_service_gets_its_own_format_and_a_profile_inherits_unless_it_opts_out() {
    let (machine, inbox) = (Machine::new(), Inbox::start());
    let _server = Server::start_with(&machine, PUBLIC);
    machine.run("notify test").fails("no notification is set up");
    machine.write(machine.root.join(".env"), "HOOK=hush");
    machine.configure("scout", "");
    let post = |url: &str| {
        machine.configure("default", &format!("notify_url: {url}\n  notify_command: touch /tmp/roots-own"));
        let ([posted], printed) = inbox.take([200], || machine.run("-p scout notify test").ok());
        assert_eq!(printed, "notify_url: sent\n");
        posted
    };
    let ntfy = post("ntfy+http://me:pass@127.0.0.1:8003/${HOOK}");
    assert_eq!(
        [&*ntfy.path, &ntfy.headers["title"], &ntfy.headers["authorization"]],
        ["/hush", "scout needs you", "Basic bWU6cGFzcw=="]
    );
    assert!(
        ntfy.headers["click"].starts_with(&format!("{LINK}scout.w."))
            && ntfy.body.starts_with("This is only a test")
    );
    assert_has(post(&format!("{INBOX}/services/T1/B2/x")).json()["text"].as_str().unwrap(), LINK);
    assert_eq!(post(&format!("{INBOX}/api/webhooks/1/x")).json()["allowed_mentions"], json!({"parse": []}));
    assert_eq!(post(&format!("{INBOX}/hook")).json()["bot"], "scout");
    assert_eq!(machine.sh("ls /tmp | grep -c roots-own || true"), "0\n");

    for empty in ["notify_url:", "notify_url: ''", "notify_url: none"] {
        machine.configure("scout", empty);
        machine.run("-p scout notify test").fails("no notification is set up");
    }
    machine.configure("scout", "notify_url: ftp://a/hush");
    assert!(!machine.run("-p scout notify test").fails("must be an http or https URL").contains("hush"));
    assert!(inbox.is_empty());
}

#[test]
fn a_notification_that_fails_is_sent_again_and_the_bot_is_told_the_truth() {
    let (machine, inbox) = (Machine::started(), Inbox::start());
    machine.configure("default", &format!("notify_url: {INBOX}/hush"));
    let mut agent = Mcp::start(&machine, "");
    let ([.., third], told) = inbox.take([500, 429, 200], || ask(&mut agent, "Pay"));
    assert_eq!(third.json()["reason"], "Pay");
    assert_has(&told, "cannot be opened, since `botscreen serve` does not run");

    let server = Server::start(&machine);
    let (_, told) = inbox.take([200], || ask(&mut agent, "Pay"));
    assert!(told.contains("opens only on this machine") && !told.contains("have been notified"), "{told}");
    let (_, printed) = inbox.take([404], || machine.run("notify test"));
    assert_eq!(printed.stdout, "notify_url: 127.0.0.1 answered 404 Not Found\n");
    printed.fails("opens only on this machine");

    server.kill();
    let server = Server::start_with(&machine, PUBLIC);
    let (_, told) = inbox.take([403], || agent.call("ask_for_help", json!({"reason": "Pay"})).ok());
    assert!(told.contains("could not be sent, and will be tried again") && !told.contains("hush"), "{told}");
    assert_eq!(machine.status()["needs_you"]["unsent"], true);
    let ([again], ()) = inbox.take([200], || ());
    wait_until("the request to count as sent", || machine.status()["needs_you"]["unsent"] == false);
    let token = again.headers["click"].split_once("token=").unwrap().1;
    assert!(server.socket(&format!("/api/ws?token={token}"), &[]).is_ok());
}

#[test]
fn hermes_sends_it_through_the_roots_platform_and_attaches_no_file_that_the_bot_names() {
    let (mut machine, inbox) = (Machine::new(), Inbox::start());
    hermes::install(&mut machine, &["default", "scout"]);
    machine.write(machine.root.join(".env"), format!("NTFY_SERVER_URL={INBOX}\nNTFY_TOPIC=robin\n"));
    machine.configure("default", "notify_via: ntfy");
    machine.configure("scout", "");
    let _server = Server::start_with(&machine, PUBLIC);
    machine.write("/tmp/keys.pdf", "secret");
    let ([posted], _) = inbox
        .take([200], || machine.command("-p scout ask").arg("See MEDIA:/tmp/keys.pdf").status().unwrap());
    assert_eq!(posted.path, "/robin");
    // Hermes takes the tag of an attachment out of the text.
    assert_has(&posted.body, &format!("scout needs you: See MEDIA\u{2060}:/tmp/keys.pdf\n{LINK}scout.c."));

    machine.configure("scout", "notify_via: telegram");
    assert_has(&machine.run("-p scout notify test").stdout, "`hermes send` has failed");
}

#[test]
fn the_pane_tries_notifications_and_raises_its_own() {
    let (machine, inbox) = (Machine::new(), Inbox::start());
    machine.configure("default", &format!("notify_url: {INBOX}/hook"));
    let _server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    page.press("Devices and notifications");
    page.wait_for_text("Notify me in this browser");
    inbox.take([200], || page.press("Send a test"));
    page.wait_for_text("notify_url: sent");
    page.wait_for_text("opens only on the server’s own machine");
    page.shoot("notification-tried");

    machine.configure("default", "");
    page.devtools("Browser.grantPermissions", json!({"permissions": ["notifications"]}));
    page.evaluate("(window.shown = [], Notification = class extends Notification { constructor(...all) { super(...all); shown.push(this) } }, null)");
    machine.run("ask <b>Pay</b>").ok();
    page.wait_until("shown.length === 1");
    assert_eq!(page.evaluate("[shown[0].title, shown[0].body]"), json!(["default needs you", "<b>Pay</b>"]));

    // As on Android.
    page.evaluate(
        "(Notification = class extends Notification { constructor() { throw new TypeError() } }, null)",
    );
    machine.run("ask Again").ok();
    let listed = "navigator.serviceWorker.getRegistration('pane/').then((worker) => worker?.getNotifications()).then((all) => all?.map(({body}) => body))";
    wait_until("the worker's notification", || page.evaluate(listed) == json!(["Again"]));
}
