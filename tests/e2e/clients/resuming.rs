//! What a client has set up is void during a hold, and holds again after it.

use serde_json::{Value, json};

use super::{Console, await_window, sign_in};
use crate::fixture::{DevTools, Machine, Mcp, Run, SITE, Server, Site, Viewer, assert_has, wait_until};

fn press(person: &mut Viewer, keys: &[&str]) {
    person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "keys": keys}));
}

/// It tries again if need be: with no network, a new tab goes on to a fallback page, which empties the address bar.
fn visit(machine: &Machine, person: &mut Viewer, path: &str, title: &str) {
    wait_until(title, || {
        press(person, &["ctrl+l"]);
        person
            .rpc
            .call("botscreen.input", json!({"viewer_id": person.id, "text": format!("{SITE}{path}\n")}));
        machine.behind_gate("timeout").args(["3", "xdotool", "search", "--sync", "--name", title]).run().code
            == Some(0)
    });
}

#[test]
fn playwright_keeps_its_context_routes_scripts_and_bindings_and_none_of_them_acts_during_a_hold() {
    let (machine, _site) = (Machine::started(), Site::start());
    let (server, devtools) = (Server::start(&machine), DevTools::of(&machine));
    let mut console = Console::attach(&machine, &format!("'http://{}'", devtools.address));
    let set_up = format!(
        "heard = []; own = browser.new_context(viewport={{'width': 700, 'height': 500}}); page = own.new_page()
own.add_init_script('window.runs = (window.runs ?? 0) + 1; fetch(`/init?${{location.pathname}}`)')
own.expose_function('double', lambda number: 2 * number)
own.route('**/login', lambda route: route.fulfill(body='intercepted'))
own.on('request', lambda request: heard.append(f'{{request.url}} {{request.post_data}}'))
own.on('console', lambda message: heard.append(message.text))
page.goto('{SITE}'); page.focus('input'); page.evaluate('[runs, innerWidth]')"
    );
    assert_eq!(console.run(&set_up), json!([1, 700]));
    devtools.page("Login").wait_until_ready_for_keys();

    let mut person = sign_in(&machine, &server);
    assert_has(console.run("page.keyboard.type('stale')").as_str().unwrap(), "human_has_control");
    assert_has(console.run("own.new_page()").as_str().unwrap(), "human_has_control");
    console
        .0
        .say(&json!("page.evaluate('async () => [document.title, runs, innerWidth, await double(21)]')"));
    person.hand_back();
    assert_eq!(console.0.hear(), json!(["Account", 1, 700, 42]));
    assert_eq!(
        console.run("page.evaluate('fetch(`/login`).then((answer) => answer.text())')"),
        "intercepted"
    );
    assert_eq!(console.run("[len(own.cookies()), len(browser.contexts)]"), json!([2, 2]));
    let heard = console.run("heard").to_string();
    assert!(heard.contains("/login None") && !heard.contains("hunter"), "{heard}");

    // A document that has outlasted a hold has had its script.
    person.take_over();
    person.hand_back();
    assert_eq!(console.run("page.evaluate('runs')"), 1);

    // A client that leaves takes no window from under a person.
    person.take_over();
    console.run("browser.close()");
    person.rpc.call("botscreen.keyboard", json!({"viewer_id": person.id}));
    visit(&machine, &mut person, "/notes", "Notes");
    await_window(&machine, "about:blank");
    person.hand_back();
    wait_until("the context to close", || {
        devtools.browser().call("Target.getBrowserContexts", json!({}))["browserContextIds"] == json!([])
    });
}

#[test]
fn playwright_finds_the_tabs_and_frames_as_the_person_has_left_them() {
    let (machine, _site) = (Machine::started(), Site::start());
    let (server, devtools) = (Server::start(&machine), DevTools::of(&machine));
    let mut console = Console::attach(&machine, &format!("'http://{}'", devtools.address));
    let frames =
        "<iframe name=near src=/notes></iframe><iframe name=far src=http://localhost:8000/notes></iframe>";
    let set_up = format!(
        "page.goto('{SITE}/notes'); page.evaluate('document.body.innerHTML = `{frames}`')
page.frame_locator('[name=far]').locator('textarea').fill('far')
doomed = context.new_page(); doomed.goto('data:text/html,<title>Doomed</title>')
session = context.new_cdp_session(page); session.send('Runtime.evaluate', {{'expression': '1'}})['result']['value']"
    );
    assert_eq!(console.run(&set_up), 1);
    await_window(&machine, "Doomed");

    let mut person = Viewer::holding(&server);
    press(&mut person, &["ctrl+w"]);
    await_window(&machine, "Notes");
    press(&mut person, &["ctrl+t"]);
    await_window(&machine, "New Tab");
    visit(&machine, &mut person, "/#typed", "Login");
    person.hand_back();

    assert_eq!(console.run("page.frame_locator('[name=far]').locator('textarea').input_value()"), "far");
    assert_eq!(console.run("page.frame_locator('[name=near]').locator('h1').inner_text()"), "Notes");
    wait_until("the tabs", || {
        console.run("[doomed.is_closed(), [each.title() for each in context.pages]]")
            == json!([true, ["Notes", "Login"]])
    });
    assert_eq!(
        console.run("session.send('Runtime.evaluate', {'expression': 'frames.length'})['result']['value']"),
        2
    );
}

#[test]
fn a_breakpoint_and_a_wait_for_new_pages_stop_nothing_during_a_hold_and_stop_again_after_it() {
    let (machine, _site) = (Machine::started(), Site::start());
    let (server, devtools) = (Server::start(&machine), DevTools::of(&machine));
    machine.run(&format!("browser open {SITE}/notes")).ok();
    let (mut browser, mut page) = (devtools.browser(), devtools.page("Notes"));
    browser.call(
        "Target.setAutoAttach",
        json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true}),
    );
    page.call("Debugger.enable", json!({}));
    page.evaluate("window.act = () => { debugger; document.title = 'Acted' }; onkeydown = act; 1");
    page.wait_until_ready_for_keys();

    let mut person = Viewer::holding(&server);
    browser.has_frame(|_| false);
    browser.backlog.clear();
    page.backlog.clear();
    press(&mut person, &["a"]);
    await_window(&machine, "Acted");
    press(&mut person, &["ctrl+t"]);
    await_window(&machine, "New Tab");
    assert_has(&page.refusal("Runtime.evaluate", json!({"expression": "1"})), "human_has_control");
    assert_has(&browser.refusal("Target.getTargets", json!({})), "human_has_control");
    browser.backlog.retain(|frame| frame["method"] != "Target.detachedFromTarget");
    assert_eq!([&page.backlog, &browser.backlog], [&Vec::<Value>::new(); 2]);
    person.hand_back();

    browser.receive(|frame| {
        frame["method"] == "Target.attachedToTarget" && frame["params"]["targetInfo"]["title"] == "New Tab"
    });
    page.send(r#"{"id":900,"method":"Runtime.evaluate","params":{"expression":"act()"}}"#);
    page.receive(|frame| frame["method"] == "Debugger.paused");
}

#[test]
fn a_page_that_the_person_leaves_behind_an_alert_is_still_the_clients_own() {
    let (machine, _site) = (Machine::started(), Site::start());
    let (server, devtools) = (Server::start(&machine), DevTools::of(&machine));
    let mut console = Console::attach(&machine, &format!("'http://{}'", devtools.address));
    console.run(&format!("page.goto('{SITE}/notes'); page.evaluate('void (onkeydown = () => alert(document.title = `Alerted`))')"));
    devtools.page("Notes").wait_until_ready_for_keys();
    let (mut person, mut agent) = (Viewer::holding(&server), Mcp::start(&machine, ""));
    press(&mut person, &["a"]);
    await_window(&machine, "Alerted");
    person.hand_back();
    assert_eq!(console.run("[len(context.cookies()), page.is_closed()]"), json!([0, false]));
    agent.call("page", json!({"steps": [{"action": "dialog", "value": "accept"}]})).ok();
    assert_eq!(console.run("page.inner_text('h1')"), "Notes");
}
