//! An errand that a bot and a person finish together: asking and answering, files, and text.

mod clipboard;
pub(crate) mod files;
mod help;
mod transfers;
mod waking;
mod whole;

use serde_json::{Value, json};

use crate::fixture::{Machine, Mcp, Page, Pages, Run, Server, wait_until};

/// Where the person's own browser saves files.
const DEVICE: &str = "/tmp/device";

/// Gives the result's text.
#[track_caller]
fn ask(agent: &mut Mcp, reason: &str) -> String {
    agent.call("ask_for_help", json!({"reason": reason})).ok()
}

#[track_caller]
fn token_in(result: &str) -> String {
    result.split_once("#token=").unwrap().1.trim().to_owned()
}

/// A screen with this page in front, its server, and the agent that has opened the page.
fn with_page(html: &str) -> (Machine, Pages, Server, Mcp) {
    let (machine, pages) = (Machine::started(), Pages::start());
    machine.configure("default", "share_link: true");
    let (server, mut agent) = (Server::start(&machine), Mcp::start(&machine, ""));
    agent
        .call(
            "open_url",
            json!({"url": pages.add("/page", &format!("<!doctype html><title>Page</title>{html}"))}),
        )
        .ok();
    (machine, pages, server, agent)
}

fn open_pane(machine: &Machine, url: &str) -> Page {
    let pane = Page::open(machine, url);
    pane.devtools("Browser.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": DEVICE}));
    pane
}

fn take_over(pane: &Page) {
    pane.press("Take over");
    pane.wait_until(
        "document.querySelector('#stage.in-control') && document.querySelector('#privacy strong')",
    );
}

#[track_caller]
fn await_title(machine: &Machine, title: &str) {
    let active = || machine.behind_gate("xdotool").args(["getactivewindow", "getwindowname"]).run().stdout;
    wait_until(title, || active().starts_with(title));
}

#[track_caller]
fn await_file(machine: &Machine, path: &str, content: &str) {
    wait_until(path, || machine.read(path) == content);
}

fn names(files: &Value) -> Vec<&str> {
    let mut names: Vec<_> =
        files.as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}
