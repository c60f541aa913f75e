//! Whatever blocks a page is reported, and can be dealt with.

use serde_json::json;

use super::{Desk, body};
use crate::fixture::{Dialogue, Mcp, PAGES, assert_has, wait_until};
use crate::peers::python;

#[test]
fn a_dialog_is_reported_and_answered_and_keeps_no_client_from_connecting() {
    let mut desk = Desk::new();
    desk.open(
        "<p id=out></p><button onclick=\"out.textContent = confirm('Sure?') + ' ' + prompt('Name?', 'Ann')\">Ask</button>
        <button onclick=\"onbeforeunload = () => false\">Guard</button><a href=/slow>Leave</a>",
    );
    let asked = desk.click("Ask").ok();
    assert!(asked.contains("a dialog is open") && body(&asked) == "confirm: \"Sure?\"", "{asked}");
    assert_has(&desk.mcp.call("read_page", json!({})).ok(), "confirm: \"Sure?\"");
    assert_has(&desk.mcp.call("tabs", json!({})).ok(), "(a dialog is open)");
    desk.click("Ask").fails("answer it with the step `dialog`");
    desk.steps(&[["dialog", "", "Bob"]]).fails("takes no text");

    let script = "import sys\nfrom playwright.sync_api import sync_playwright\nwith sync_playwright() as playwright:\n    \
        context = playwright.chromium.connect_over_cdp(sys.argv[1]).contexts[0]\n    context.on('dialog', lambda _: None)\n    \
        with context.expect_page(timeout=0) as page: print(len(context.pages), flush=True)\n    print(page.value.title(), flush=True)";
    let endpoint = desk.machine.run("browser endpoint").ok();
    let mut playwright = Dialogue::with(python(&desk.machine, script).arg(endpoint.trim()));
    assert_eq!(playwright.hear_line(), "0");
    assert_has(&desk.steps(&[["dialog", "", "dismiss"], ["dialog", "", "Bob"]]).ok(), "false Bob");
    assert_eq!(playwright.hear_line(), "Page");
    wait_until("Playwright to leave", || desk.machine.all_named("node").is_empty());

    assert_has(
        &desk.steps(&[["click", "Ask", ""], ["dialog", "", "accept"], ["dialog", "", "accept"]]).ok(),
        "true Ann",
    );
    assert_has(&desk.steps(&[["click", "Guard", ""], ["click", "Leave", ""]]).ok(), "Leave this page?");
    assert_has(&desk.steps(&[["dialog", "", "accept"]]).ok(), "It has come");

    let url = desk.pages.add("/alert", "<script>alert('Hello')</script>Behind");
    assert_has(&desk.mcp.call("open_url", json!({"url": url})).ok(), "alert: \"Hello\"");
    assert_has(&desk.mcp.computer("type", json!({"text": "x"})).ok(), "went to a dialog");
    assert_has(&desk.steps(&[["dialog", "", "accept"]]).ok(), "Behind");
}

#[test]
fn what_chromium_itself_puts_over_a_page_is_reported() {
    let mut desk = Desk::new();
    desk.open("<input type=file aria-label=Photo><select aria-label=Size><option>S<option>L</select><button onclick=print()>Print</button><input aria-label=Name>");
    for (control, report) in
        [("Photo", "file chooser"), ("Size", "A menu is open"), ("Print", "print preview")]
    {
        desk.click(control).ok();
        wait_until(report, || desk.mcp.call("read_page", json!({})).ok().contains(report));
        wait_until("it to close", || {
            desk.mcp.computer("key", json!({"text": "Escape", "screenshot": true})).ok();
            desk.mcp.call("read_page", json!({})).ok().starts_with("<untrusted-")
        });
        assert_has(&desk.steps(&[["fill", "Name", control]]).ok(), &format!("= \"{control}\""));
    }
    assert_has(&desk.mcp.call("open_url", json!({"url": format!("{PAGES}/private")})).ok(), "HTTP 401");
    wait_until("the prompt", || {
        desk.mcp.call("read_page", json!({})).ok().contains("Chromium itself has the keyboard")
    });
}

#[test]
fn a_tab_that_has_crashed_is_reported_and_loaded_again() {
    let mut desk = Desk::new();
    desk.open("Alive");
    let is_tab = |process: &&crate::fixture::Process| {
        let line = process.arguments.join(" ");
        line.contains("--type=renderer") && !line.contains("--top-chrome-webui")
    };
    desk.machine.processes().iter().filter(is_tab).for_each(crate::fixture::Process::kill);
    wait_until("the report", || desk.mcp.call("read_page", json!({})).text().contains("the tab has crashed"));
    assert_eq!(body(&desk.steps(&[["goto", "", &format!("{PAGES}/page")]]).ok()), "Alive");
}

/// Each of these would take over a minute, so they run side by side.
#[test]
fn a_long_call_returns_with_how_far_it_got() {
    let mut desk = Desk::new();
    desk.open("<script>setTimeout(() => { document.title = 'Hung'; for (;;); }, 2000)</script>");
    wait_until("the page to hang", || {
        desk.mcp.call("read_page", json!({})).text().contains("the page does not answer")
    });
    desk.mcp.call("tabs", json!({"action": "close"})).ok();

    desk.machine.configure("other", "");
    desk.machine.configure("stuck", "");
    let start =
        |profile: &str| Mcp::with(&mut desk.machine.command(&format!("-p {profile} mcp --auto-start")));
    let [mut waiting, mut typing, mut stuck] = ["other", "other", "stuck"].map(start);
    typing.computer("cursor_position", json!({})).ok();
    desk.machine.write(desk.machine.home("stuck").join("bot-desktop/start.lock"), "");
    let lock = std::fs::File::open(desk.machine.home("stuck").join("bot-desktop/start.lock")).unwrap();
    lock.lock().unwrap();

    stuck.begin("list_windows", json!({}));
    waiting.begin("computer", json!({"action": "wait", "duration": 60}));
    typing.begin("computer", json!({"action": "hold_key", "text": "shift", "duration": 25}));
    typing.begin("computer", json!({"action": "type", "text": "x".repeat(10_000)}));
    desk.mcp
        .call("open_url", json!({"url": format!("{PAGES}/never")}))
        .fails("the site has not answered yet");
    assert_has(&waiting.finish().ok(), "which is all the time that one call has");
    typing.finish().fails("characters were typed; send the rest");
    stuck.finish().fails("");
}
