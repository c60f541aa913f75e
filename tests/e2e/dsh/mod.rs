//! `botscreen dsh`, against the real DeepSeek Harness and the real Hermes.

mod harness;
mod import;
mod import_chat;
mod install;
mod memory;
mod page;
mod servers;
mod sources;
mod viking;

use crate::fixture::{Machine, Run, Site, dsh, hermes};

const MEMORY: &str = "/tmp/home/.hermes/memories/MEMORY.md";

/// A machine with Hermes, whose memory tool is on, and a profile of DSH.
fn machine() -> Machine {
    let mut machine = Machine::new();
    hermes::install(&mut machine, &["default"]);
    let config = machine.root.join("config.yaml");
    machine.write(&config, machine.read(&config).replace("[terminal, clarify]", "[memory]"));
    dsh::fake_profile(&machine);
    machine
}

/// Adds to Hermes's `config.yaml`. Of two equal keys, the later one counts.
fn configure_hermes(machine: &Machine, text: &str) {
    let config = machine.root.join("config.yaml");
    machine.write(&config, machine.read(&config) + text + "\n");
}

fn configure(machine: &Machine, text: &str) {
    machine.write(dsh::path("web", "botscreen.yaml"), text);
}

fn skill(machine: &Machine, folder: &str, head: &str) {
    machine.write(
        machine.root.join("skills").join(folder).join("SKILL.md"),
        format!("---\n{head}\n---\nRun ${{HERMES_SKILL_DIR}}/go.\n"),
    );
}

/// The system prompt of a new run of Hermes in this folder.
fn hermes_prompt(machine: &Machine, site: &Site, folder: &str) -> String {
    hermes::command(machine, "default").args(["-z", "hello"]).current_dir(folder).run().ok();
    dsh::text_of(&site.take_prompts().last().unwrap()["messages"][0]["content"])
}
