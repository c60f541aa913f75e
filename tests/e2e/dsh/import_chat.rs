//! The importer in chat mode.

use serde_json::json;

use super::{MEMORY, machine};
use crate::fixture::archive::{header, summary, write};
use crate::fixture::{Machine, Run, Site, assert_has, dsh, wait_until};

const AGENTS: &str = "/tmp/AGENTS.md";

fn archive(number: u32, text: &str) {
    write(&format!("{number}/session.v4.jsonl.zstd"), &[header("/tmp"), summary(number, text)]);
}

#[test]
fn hermes_distils_a_summary_with_the_memory_tool_alone_or_it_goes_into_a_file() {
    let (machine, site) = (machine(), Site::start());
    archive(
        1,
        &format!(
            "DO {}",
            json!([["memory", {"action": "add", "target": "memory", "content": "[dsh] Celadon"}]])
        ),
    );
    archive(2, "The model only talks about this one.");
    let outcome = machine.run("dsh import --mode chat");
    assert_has(&outcome.stderr, "goes into a file instead: Hermes stored nothing");
    outcome.ok();
    assert!(machine.read(MEMORY).starts_with("[dsh] Celadon\n§\n[dsh] /tmp/AGENTS.md"));
    assert!(machine.read(AGENTS).contains("only talks") && !machine.read(AGENTS).contains("Celadon"));
    for request in site.take_prompts() {
        assert_eq!(
            (request["tools"].as_array().unwrap().len(), &request["tools"][0]["function"]["name"]),
            (1, &json!("memory"))
        );
    }

    machine.write(machine.root.join("config.yaml"), "memory: {provider: holographic}");
    archive(3, "A provider has tools of its own.");
    assert_has(&machine.run("dsh import --mode chat").stderr, "the tools of holographic");
    assert_has(&machine.read(AGENTS), "tools of its own");
}

#[test]
fn only_the_record_of_hermes_tells_who_has_stored_an_entry() {
    let (machine, _site) = (machine(), Site::start());
    let real = machine.sh("readlink /tmp/bin/hermes; rm /tmp/bin/hermes");
    machine.script("hermes", &format!("{} \"$@\"; printf 'By another' >{MEMORY}", real.trim()));
    archive(1, "first");
    assert_has(&machine.run("dsh import --mode chat").stderr, "Hermes stored nothing");

    machine.script("hermes", &format!("{} \"$@\"; kill -9 $PPID", real.trim()));
    archive(
        2,
        &format!("DO {}", json!([["memory", {"action": "add", "target": "user", "content": "Celadon"}]])),
    );
    assert_eq!(machine.run("dsh import --mode chat").code, None);
    assert_has(&machine.run("dsh import").ok(), "let Hermes distil");
    assert!(machine.read(AGENTS).contains("first") && !machine.read(AGENTS).contains("Celadon"));
}

#[test]
fn a_hermes_that_hangs_or_fails_is_ended_whole_and_never_asked_twice() {
    let machine = Machine::new();
    dsh::fake_profile(&machine);
    machine.script("hermes", "echo >>/tmp/asked; setsid sleep 600 & env -i sleep 601 & exec sleep 602");
    archive(1, "first");
    assert_has(&machine.run("dsh import --mode chat --chat-timeout 2s").stderr, "Hermes took more than 2 s");
    machine.assert_nothing_runs();

    machine.script("hermes", "echo >>/tmp/asked; setsid sleep 600 & exec sleep 602");
    archive(2, "second");
    machine.command("dsh import --mode chat").detach();
    wait_until("Hermes", || machine.all_named("sleep").len() == 2);
    machine.only("botscreen").kill();
    machine.write(MEMORY, "Written by someone else meanwhile.");
    machine.run("dsh import --mode chat").ok();
    machine.assert_nothing_runs();
    assert_eq!(machine.read("/tmp/asked"), "\n\n");

    machine.script("hermes", "echo no model >&2; exit 1");
    archive(3, "third");
    assert_has(&machine.run("dsh import --mode chat").stderr, "Hermes exited with status 1: no model");
    assert!(
        ["first", "second", "third"].iter().all(|text| machine.read(AGENTS).contains(&format!("\n{text}\n")))
    );
}
