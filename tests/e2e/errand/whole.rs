//! "Sign in to this admin site with a one-time code, download the report, and get it to me", with each kind of agent.

use std::net::TcpStream;

use fantoccini::key::Key;
use serde_json::{Value, json};

use super::{DEVICE, ask, await_file, await_title, open_pane, take_over, token_in};
use crate::fixture::{
    Machine, Mcp, Outcome, PASSWORD, Page, Run, Server, Site, assert_has, hermes, reference, wait_until,
};
use crate::peers::python;

const USERS: &str = "http://127.0.0.1:8003/admin/auth/user/";
const REPORT: &str = "robin,robin@example.com\n";
const SITE: &str = include_str!("admin_site.py");

fn start_site(machine: &Machine) {
    python(machine, SITE).detach();
    wait_until("Django", || TcpStream::connect("127.0.0.1:8003").is_ok());
}

/// The person's whole part.
fn sign_in(machine: &Machine, pane: &Page) {
    pane.wait_for_text("The bot needs you: Sign in to the admin site");
    take_over(pane);
    pane.wait_for_text("The bot cannot see them");
    await_title(machine, "Log in, step 1");
    let code = python(machine, SITE).arg("code").run().ok();
    let tab = char::from(Key::Tab);
    pane.type_text(&format!("robin{tab}{PASSWORD}\n"));
    await_title(machine, "Log in, step 2");
    pane.wait_for_text("The bot cannot see them");
    pane.type_text(&format!("{tab}{tab}{tab}{code}"));
    pane.shoot("errand-sign-in");
    pane.type_text("\n");
    await_title(machine, "Select user to change");
    pane.press("Hand back");
}

/// `at` gives the reference that follows some words of the page.
fn export(at: impl Fn(&str) -> String) -> Value {
    json!({"steps": [
        {"action": "check", "ref": at("Select all objects")},
        {"action": "select", "ref": at("Action:"), "value": "Export report"},
        {"action": "click", "ref": at("\"Go\"")},
    ]})
}

#[test]
fn hermes_is_woken_by_the_hand_back_and_hands_the_report_over_in_the_chat() {
    let mut machine = Machine::new();
    hermes::install(&mut machine, &["default"]);
    machine.run("connect hermes").ok();
    machine.run("start").ok();
    start_site(&machine);
    let (model, _server) = (Site::start(), Server::start(&machine));
    let pane = open_pane(&machine, &Server::link());
    let before = json!([["botscreen__open_url", {"url": USERS}], ["ask_for_help", {"reason": "Sign in to the admin site"}]]);
    let after = json!([["read_page", {}], ["botscreen__page", export(|words| format!("@{words}"))], ["files", {"action": "wait"}]]);
    pane.press("Chat");
    crate::pane_chat::say(&pane, &format!("Get me the report.\nDO {before}\nTHEN {after}"));
    pane.wait_for_text("end your turn");
    pane.wait_until("!document.querySelector('.working')");

    sign_in(&machine, &pane);
    pane.press("Q3 report.csv");
    await_file(&machine, &format!("{DEVICE}/Q3 report.csv"), REPORT);
    pane.shoot("errand-done");
    let prompts = json!(model.take_prompts()).to_string();
    assert!(prompts.contains("outcome done") && !prompts.contains(PASSWORD));
}

#[test]
fn an_mcp_client_waits_for_a_person_who_has_only_the_link() {
    let machine = Machine::started();
    machine.configure("default", "share_link: true");
    start_site(&machine);
    let (_server, mut agent) = (Server::start(&machine), Mcp::start(&machine, ""));
    assert_has(&agent.call("open_url", json!({"url": USERS})).ok(), "Log in");
    let token = token_in(&ask(&mut agent, "Sign in to the admin site"));
    assert_eq!(agent.call("wait_for_person", json!({"timeout_s": 0.1})).json()["outcome"], "waiting");
    sign_in(&machine, &open_pane(&machine, &format!("http://127.0.0.1:9120/#token={token}")));
    let person = agent.call("wait_for_person", json!({})).json();
    assert_eq!((&person["outcome"], &person["page"]["url"]), (&json!("done"), &json!(USERS)));

    let outline = agent.call("read_page", json!({})).ok();
    assert_has(&agent.call("page", export(|words| reference(&outline, words))).ok(), "Q3 report.csv");
    assert_has(&agent.call("files", json!({"action": "wait"})).ok(), "/Downloads/Q3 report.csv");
    assert_has(&agent.call("files", json!({"action": "read", "name": "Q3 report.csv"})).ok(), REPORT);

    let owner = open_pane(&machine, &Server::link());
    owner.press("Files");
    owner.press("Download Q3 report.csv");
    await_file(&machine, &format!("{DEVICE}/Q3 report.csv"), REPORT);
}

#[test]
fn the_playwright_script_of_the_docs_waits_with_ask() {
    let script = include_str!("script.py");
    assert_has(include_str!("../../../docs/agents.md"), script);
    let machine = Machine::started();
    start_site(&machine);
    let (_server, running) = (Server::start(&machine), python(&machine, script).begin());
    sign_in(&machine, &open_pane(&machine, &Server::link()));
    assert_eq!(Outcome::from(running.wait_with_output().unwrap()).ok(), "done\n");
    assert_eq!(machine.read("/tmp/report.csv"), REPORT);
    assert_eq!(machine.command("files get").args(["Q3 report.csv", "-"]).run().ok(), REPORT);
}
