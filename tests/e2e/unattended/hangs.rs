//! Parts that stop answering.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{events, open, tabs};
use crate::fixture::{Bot, Machine, Mcp, Page, Pages, Process, Run, Server, Viewer, assert_has, wait_until};
use crate::peers::python;

const LOOP: &str = "<title>Loop</title>Busy<script>onkeydown = () => { for (;;); }</script>";

fn freeze(machine: &Machine, profile: &str, part: &str) -> Vec<Process> {
    let processes = machine.part(profile, part);
    assert!(!processes.is_empty(), "{part}");
    for process in &processes {
        process.signal(Signal::SIGSTOP);
    }
    processes
}

#[track_caller]
fn await_hang(machine: &Machine, profile: &str, part: &str) {
    wait_until(part, || {
        let status = machine.run(&format!("-p {profile} status --json")).json();
        status["state"] == "unresponsive" && status["unresponsive"]["part"] == part
    });
}

/// Each takes 20 s, so they run side by side.
#[test]
fn a_part_that_hangs_is_named_and_restarted_and_nothing_larger_is() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let url = pages.add("/page", "<title>Page</title>Alive");
    let cases = [
        ("Xvnc", "xvnc"),
        ("xfwm4", "window_manager"),
        ("guest", "guest"),
        ("chromium", "chromium"),
        ("tab", "tab"),
    ];
    let agents = cases.map(|(_, profile)| {
        machine.configure(profile, "");
        let mut agent = Mcp::with(&mut machine.command(&format!("-p {profile} mcp --auto-start")));
        open(&mut agent, &url);
        (agent, ["Xvnc", "chromium"].map(|part| machine.part(profile, part).remove(0)))
    });
    for (part, profile) in cases {
        freeze(&machine, profile, part);
        machine.run(&format!("-p {profile} status"));
    }
    // A navigation that cannot end must not pass for a slow site.
    let mut navigator = Mcp::with(&mut machine.command("-p tab mcp"));
    navigator.begin("page", json!({"steps": [{"action": "goto", "value": url}]}));
    for (_, profile) in cases {
        await_hang(&machine, profile, profile);
    }
    assert_has(&machine.run("-p tab doctor").stdout, "PROBLEM  screen: unresponsive: a tab does not answer");

    for ((part, profile), (mut agent, [xvnc, chromium])) in cases.into_iter().zip(agents) {
        wait_until(part, || !events(&machine, profile, "hang").is_empty());
        wait_until("the cure", || {
            let is_new =
                |old: &Process, part| machine.part(profile, part).first().is_some_and(|now| now != old);
            machine.run(&format!("-p {profile} status --json")).json()["state"] == "running"
                && (matches!(part, "xfwm4" | "tab") || is_new(&chromium, "chromium"))
        });
        assert_eq!(
            [xvnc.is_alive(), chromium.is_alive()],
            [part != "Xvnc", matches!(part, "xfwm4" | "tab")],
            "{part}"
        );
        let told = if part == "tab" { navigator.finish().text() } else { String::new() };
        assert_has(&(told + &open(&mut agent, &url)), "stopped answering");
        assert_has(&agent.call("read_page", json!({})).ok(), "Alive");
        assert_eq!(events(&machine, profile, "hang").len(), 1, "{part}");
    }
}

/// It runs in a sandbox.
pub(crate) fn a_hang_is_reported_and_the_holder_decides_on_the_restart(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let server = Server::start(machine);
    let mut person = Viewer::holding(&server);
    bot.signal_xvnc("STOP");
    await_hang(machine, "default", "xvnc");
    person.rpc.call("botscreen.mend", json!({"viewer_id": person.id}));
    wait_until("the cure", || {
        !events(machine, "default", "hang").is_empty() && machine.status()["state"] == "running"
    });
    assert_eq!(machine.status()["lease"]["holder"], "human");
}

#[test]
fn a_persons_page_is_restarted_only_when_they_say_so_and_a_suspension_is_no_hang() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let (_server, mut agent) = (Server::start(&machine), Mcp::start(&machine, ""));
    open(&mut agent, &pages.add("/page", "<title>Page</title>Alive"));
    machine.configure("suspended", "");
    machine.run("-p suspended start").ok();
    let keeper = machine.part("suspended", "keeper").remove(0);
    let suspended = [vec![keeper.clone()], keeper.descendants()].concat();
    machine.run("-p suspended status");
    for process in &suspended {
        process.signal(Signal::SIGSTOP);
    }

    let pane = Page::open(&machine, &format!("{}&profile=default", Server::link()));
    pane.press("Take over");
    pane.wait_for_text("gets your keys");
    let frozen = freeze(&machine, "default", "chromium");
    pane.wait_for_text("Chromium does not answer");
    pane.shoot("hang");
    // Longer than a part gets while the agent has control.
    std::thread::sleep(Duration::from_secs(20));
    assert!(frozen[0].is_alive());
    for process in &suspended {
        process.signal(Signal::SIGCONT);
    }

    pages.take_requests();
    pane.press("Restart");
    wait_until("the page to come back", || pages.take_requests().contains(&"/page".to_owned()));
    pane.wait_for_text("gets your keys");
    pane.assert_lacks("does not answer");
    assert_eq!(events(&machine, "suspended", "hang"), [""; 0]);
}

#[test]
fn a_page_that_loops_does_not_come_back_loaded_and_keeps_no_client_out() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let mut agent = Mcp::start(&machine, "");
    open(&mut agent, &pages.add("/loop", LOOP));
    wait_until("a key to reach the page", || {
        machine.behind_gate("xdotool").args(["key", "a"]).run().ok();
        machine.status()["state"] == "unresponsive"
    });
    await_hang(&machine, "default", "tab");
    wait_until("the hang to be on record", || {
        machine.read(machine.state("browser-profile/botscreen-tabs.json")).contains("\"has_hung_tab\":true")
    });
    machine.run("stop").ok();
    machine.run("start").ok();
    pages.take_requests();
    let script = "import sys; from playwright.sync_api import sync_playwright as s; print(s().start().chromium.connect_over_cdp(sys.argv[1]).new_page().evaluate('6 * 7'))";
    assert_eq!(python(&machine, script).arg(machine.run("browser endpoint").ok().trim()).run().ok(), "42\n");
    let listed = tabs(&mut agent);
    let id = listed.lines().find_map(|line| line.split_once(" (unloaded) \"Loop\"")).expect(&listed).0;
    assert!(!agent.call("tabs", json!({"action": "close", "id": id})).ok().contains("Loop"));
    assert_eq!(pages.take_requests(), [""; 0]);
}

#[test]
fn a_screen_that_nobody_needs_is_not_checked() {
    let machine = Machine::started();
    let ours = machine.all_named("botscreen");
    machine.run("exec -- true").ok();
    let wakeups = || {
        ours.iter()
            .map(|process| {
                process
                    .proc_file("status")
                    .lines()
                    .find(|line| line.starts_with("voluntary"))
                    .unwrap()
                    .to_owned()
            })
            .collect::<Vec<_>>()
    };
    wait_until("three seconds with no wake-up", || {
        let before = wakeups();
        std::thread::sleep(Duration::from_secs(3));
        wakeups() == before
    });
}

#[test]
fn a_keeper_that_has_been_stopped_is_continued_for_the_next_page() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let mut agent = Mcp::start(&machine, "");
    freeze(&machine, "default", "keeper");
    assert_has(&open(&mut agent, &pages.add("/page", "<title>Page</title>")), "HTTP 200");
    assert_has(&events(&machine, "default", "hang").concat(), "the keeper");
}

#[test]
fn a_goto_fails_if_its_tab_is_unloaded_under_it_and_the_tab_keeps_its_address() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let (mut agent, url) = (Mcp::start(&machine, ""), pages.add("/page", "<title>Page</title>"));
    open(&mut agent, &url);
    wait_until("the tab to be on record", || {
        machine.read(machine.state("browser-profile/botscreen-tabs.json")).contains(&url)
    });
    freeze(&machine, "default", "tab");
    wait_until("the tab to close", || {
        let outcome =
            agent.call("page", json!({"steps": [{"action": "goto", "value": format!("{url}?next")}]})).text();
        let has_closed = outcome.contains("has closed");
        assert!(!has_closed || outcome.contains("Stopped at step 1"), "{outcome}");
        has_closed || !events(&machine, "default", "hang").is_empty()
    });
    assert_has(&tabs(&mut agent), &format!("(unloaded) \"Page\" {url}"));
}
