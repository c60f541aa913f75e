//! What a screen meets in months with nobody there: hangs, crashes, greedy pages, and a machine at its limits.

pub(crate) mod hangs;
mod logins;
mod memory;
mod shortage;
mod sleep;
mod surroundings;

use serde_json::json;

use crate::fixture::{Machine, Mcp};

#[track_caller]
fn open(agent: &mut Mcp, url: &str) -> String {
    agent.call("open_url", json!({"url": url})).ok()
}

#[track_caller]
fn tabs(agent: &mut Mcp) -> String {
    agent.call("tabs", json!({"action": "list"})).ok()
}

/// Each entry of this kind in a profile's history.
fn events(machine: &Machine, profile: &str, kind: &str) -> Vec<String> {
    let entries = machine.run(&format!("-p {profile} history --json")).json();
    let of_kind = entries.as_array().unwrap().iter().filter(|entry| entry["event"] == kind);
    of_kind.map(|entry| entry["reason"].as_str().unwrap().to_owned()).collect()
}
