//! What the real DSH sends to its model once the bundle is installed.

use serde_json::{Value, json};

use super::{MEMORY, configure_hermes, hermes_prompt, machine, skill};
use crate::fixture::{Machine, Run, Site, assert_has, dsh, tools};

fn installed() -> (Machine, Site) {
    let mut machine = machine();
    dsh::install(&mut machine);
    machine.run("dsh install --dsh-profile headless").ok();
    (machine, Site::start())
}

fn tool_names(request: &Value) -> Vec<&str> {
    request["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn dsh_is_the_same_bot_and_hermes_loads_what_it_writes() {
    let (machine, site) = installed();
    machine.write(machine.root.join("SOUL.md"), "\u{feff}You are Quill.\r\nSay {{nothing}} twice.\r\n");
    machine.write(MEMORY, "The kiln is in Leeds\n§\n[hermes] Glaze on Fridays");
    skill(&machine, "craft/clay/raku_firing", "name: raku_firing\ndescription: Use when: firing raku");
    machine.write("/tmp/server.py", include_str!("../scripts/mcp_server.py"));
    machine.write(machine.root.join(".env"), "KILN_TOKEN=s3cret-glaze\n");
    let python = tools().join("python/bin/python");
    configure_hermes(
        &machine,
        &format!(
            "mcp_servers:\n  kiln: {{command: {}, args: [/tmp/server.py, stdio], env: {{SECRET: '${{KILN_TOKEN}}'}}}}",
            python.display()
        ),
    );
    machine.run("dsh mcp sync").ok();
    assert_eq!(machine.sh(&format!("grep -rl s3cret {} || true", dsh::HOME)), "");

    let late = "mkdir -p ~/.hermes/skills/late && echo 'Made meanwhile.' >~/.hermes/skills/late/SKILL.md";
    machine.script("learn", late);
    let results = dsh::calls(
        &machine,
        &json!([
            ["skill", {"name": "raku-firing"}],
            ["mcp__botscreen__memory", {"action": "add", "content": "[hermes] 窑温 is 1000 degrees"}],
            ["mcp__kiln__secret", {}],
            ["mcp__kiln__run", {"command": "learn"}],
            ["mcp__botscreen__computer", {"action": "cursor_position"}],
        ]),
    );
    assert_has(&results[0], "Run /tmp/home/.hermes/skills/craft/clay/raku_firing/go.");
    assert_has(&results[2], "s3cret-glaze");
    assert_has(&results[4], "X=640,Y=400");
    let requests = site.take_prompts();
    let (first, last) = (&requests[0], requests.last().unwrap().to_string());
    let system = dsh::text_of(&first["system"]);
    assert_has(&system, "You are Quill.\nSay {{nothing}} twice.");
    assert_has(&system, "- [hermes?] The kiln is in Leeds\n- [hermes] Glaze on Fridays");
    assert_has(&first["messages"].to_string(), "Use when: firing raku");
    assert!(!first.to_string().contains("窑温 is 1000 degrees\\n") && !system.contains("窑温"));
    assert_has(&last, "- [dsh] 窑温 is 1000 degrees");
    assert_has(&last, "Made meanwhile.");
    assert_has(&hermes_prompt(&machine, &site, "/tmp"), "§\n[dsh] 窑温 is 1000 degrees");
}

#[test]
fn dsh_runs_on_whatever_is_broken_and_after_an_uninstall() {
    let (machine, site) = installed();
    let settings = dsh::path("headless", "botscreen.yaml");
    machine.write(&settings, "hermes:\n  home: /tmp/nowhere\n");
    machine.run("dsh disable screen viking").ok();
    let results = dsh::calls(&machine, &json!([["mcp__botscreen__memory", {"action": "list"}]]));
    assert_has(&results[0], "there is no Hermes home at /tmp/nowhere");
    let request = site.take_prompts().remove(0);
    assert_has(&dsh::text_of(&request["system"]), "there is no Hermes home at /tmp/nowhere");
    let ours: Vec<_> =
        tool_names(&request).into_iter().filter_map(|name| name.strip_prefix("mcp__botscreen__")).collect();
    assert_eq!(ours, ["hermes_cron", "hermes_session_read", "hermes_session_search", "memory"]);
    assert_eq!(
        machine.read(&settings),
        "hermes:\n  home: /tmp/nowhere\nscreen:\n  enabled: false\nviking:\n  enabled: false\n"
    );

    machine.sh(&format!(
        "sed -i s,/tmp/bin/botscreen,/tmp/moved, {}/botscreen/headless/cordis.patch.yml",
        dsh::HOME
    ));
    dsh::headless(&machine, "hello").run().ok();
    assert_has(&dsh::text_of(&site.take_prompts()[0]["system"]), "could not be read");
    assert_has(&machine.run("dsh doctor").stdout, "botscreen has been moved");

    machine.run("dsh uninstall").ok();
    dsh::headless(&machine, "hello").run().ok();
    assert!(!site.take_prompts()[0].to_string().contains("botscreen"));
}

#[test]
fn a_compaction_of_dsh_reaches_hermes_in_its_own_project_alone() {
    let mut machine = machine();
    dsh::install(&mut machine);
    let site = Site::start();
    let patch = format!("{}/cordis.patch.yml", dsh::HOME);
    machine.write(
        &patch,
        machine.read(&patch)
            + "- {id: compaction-basic, config: {thresholdRatio: 0.0004, retainTokens: 10}}\n",
    );
    let projects = [("/tmp/pots", "The glaze is celadon."), ("/tmp/boats", "The hull is larch.")];
    for (folder, fact) in projects {
        machine.write(format!("{folder}/notes"), "x");
        let task = format!(
            "NOTE {fact}\nDO [[\"read\", {{\"file_path\": \"notes\"}}]]\n{}",
            "Some more words. ".repeat(150)
        );
        dsh::headless(&machine, &task).current_dir(folder).run().ok();
    }
    machine.run("dsh import").ok();
    for (own, other) in [(projects[0], projects[1]), (projects[1], projects[0])] {
        let prompt = hermes_prompt(&machine, &site, own.0);
        assert_has(&prompt, own.1);
        assert_has(&prompt, &format!("[dsh] {}/AGENTS.md has", other.0));
        assert!(!prompt.contains(other.1) && !prompt.contains("BLOCKED"));
    }
    assert_eq!(machine.run("dsh import --once").ok(), "Nothing new.\n");
}
