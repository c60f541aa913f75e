//! Install, uninstall, the settings, and the takeover from the old plugin.

use super::{configure, configure_hermes, machine};
use crate::fixture::{Machine, assert_has, dsh};

/// Every file, link and folder of DSH's home.
fn snapshot(machine: &Machine) -> String {
    machine.sh(&format!("cd {}; find . | sort; find . -type f | sort | xargs cat", dsh::HOME))
}

#[test]
fn install_and_uninstall_are_idempotent_and_leave_the_rest_alone() {
    let machine = machine();
    // As DSH itself takes it: with tabs, and a comment in Latin-1.
    machine.write(dsh::path("web", "cordis.patch.yml"), b"- id: x\n\t# caf\xe9\n  disabled: true\n\t");
    let before = snapshot(&machine);
    assert_has(
        &machine.run("dsh install --dry-run").ok(),
        "would write /tmp/home/.dsh/profiles/web/package.json",
    );
    assert_eq!(snapshot(&machine), before);
    assert_has(&machine.run("dsh install").ok(), "Restart DSH");
    let installed = snapshot(&machine);
    assert_has(&machine.run("dsh install").ok(), "Nothing to change");
    machine.run("dsh uninstall --dry-run").ok();
    assert_eq!(snapshot(&machine), installed);
    machine.run("dsh doctor").ok();

    machine.run("dsh uninstall").ok();
    assert_has(&machine.run("dsh uninstall").ok(), "Nothing to change");
    std::fs::remove_file(dsh::path("web", "botscreen.yaml")).unwrap();
    assert_eq!(snapshot(&machine), before);
}

#[test]
fn an_install_that_cannot_go_through_changes_nothing() {
    let machine = machine();
    for command in ["install", "uninstall", "tools", "prompt"] {
        machine.run(&format!("dsh {command} --dsh-profile wbe")).fails("choose one of web");
    }
    machine.run("dsh install --dsh-profile ../web").fails("not the name");
    let lock = dsh::path("web", "package.json.lock");
    machine.write(&lock, format!("{}\n", std::process::id()));
    let before = snapshot(&machine);
    machine.run("dsh install").fails("DSH is changing this profile");
    assert_eq!(snapshot(&machine), before);

    machine.write(&lock, "4194304\n");
    machine.write(dsh::path("web", "cordis.patch.yml"), "[]\n- id: x\n");
    machine.run("dsh install").fails("cordis.patch.yml is not a valid patch");
    assert!(!snapshot(&machine).contains("botscreen") && !snapshot(&machine).contains(".lock"));
}

#[test]
fn the_old_plugin_hands_over_its_settings_and_comes_back_at_an_uninstall() {
    let machine = machine();
    let (manifest, patch) = (dsh::path("web", "package.json"), dsh::path("web", "cordis.patch.yml"));
    let old_manifest = machine
        .read(&manifest)
        .replace("\"base\"", "\"base\",\n        \"dsh-hermes-bridge\"")
        .replace("{}", "{\n    \"dsh-hermes-bridge\": \"0.3.4\"\n  }");
    machine.write(&manifest, &old_manifest);
    let own = "# My own notes.
- {id: hermes-bridge-skills, disabled: true}
- id: hermes-bridge-memory-write
  config: {readOnly: true, allowOriginOverride: true}
- id: hermes-bridge-viking
  config: {user: robin, apiKey: !!js ctx.key, hermesHome: /tmp/home/.hermes, enableRemember: false}
- {id: hermes-bridge-provider, disabled: !!js '!process.env.RECALL'}
- {id: hermes-mcp-kiln, disabled: true} # Too hot.
";
    let saved_by_dsh = "- id: ui-settings-general\n  config:\n    welcomeNoticeVersion: 2026-09-28.1\n\n";
    machine.write(
        &patch,
        format!(
            "{own}# >>> dsh-hermes-bridge:mcp (managed block — edit Hermes config.yaml instead) >>>
- insert:
    - id: hermes-mcp-kiln
      config: {{serverName: kiln, env: {{KEY: s3cret}}}}
    - id: hermes-mcp-wheel
      disabled: true
{saved_by_dsh}# <<< dsh-hermes-bridge:mcp (managed block) <<<\n"
        ),
    );
    machine.write(dsh::path("web", "hermes-bridge-skills.json"), r#"{"disabled": ["raku"]}"#);
    configure_hermes(&machine, "mcp_servers:\n  kiln: {command: x}\n  wheel: {command: x}");

    let report = machine.run("dsh install").ok();
    assert_has(&report, "Not carried over: hermes-bridge-memory-write: allowOriginOverride");
    assert_has(&report, "Not carried over: hermes-bridge-viking: apiKey");
    assert_has(&report, "the condition of `disabled`, so provider is off");
    assert_eq!(machine.read(&patch), format!("{own}{saved_by_dsh}"));
    assert_eq!(
        machine.read(dsh::path("web", "botscreen.yaml")).split_whitespace().collect::<Vec<_>>().join(" "),
        r#"memory_writes: read_only: true skills: enabled: false disabled: ["raku"] viking: without: ["remember"] user: "robin" account: "default" hermes: home: "/tmp/home/.hermes" provider: enabled: false mcp: exclude: ["wheel"]"#
    );
    let rows = machine.read(format!("{}/botscreen/web/cordis.patch.yml", dsh::HOME));
    assert!(rows.contains("hermes-mcp-kiln") && !rows.contains("wheel"));
    assert_eq!(machine.read(&manifest).matches("dsh-hermes-bridge").count(), 1);
    assert!(!dsh::tools_of(&machine).tool_names().contains(&"viking_remember".to_owned()));

    machine.run("dsh uninstall").ok();
    assert_eq!(machine.read(&manifest), old_manifest);
}

#[test]
fn a_wrong_setting_breaks_its_own_capability_and_a_switch_needs_no_restart() {
    let machine = machine();
    machine.write(machine.root.join("SOUL.md"), "You are Quill.");
    configure(&machine, "\u{feff}# Mine\r\nmemory:\r\n  maxBytes: 5 # small\r\n");
    let prompt = machine.run("dsh prompt").ok();
    assert!(prompt.starts_with("You are Quill."));
    assert_has(&prompt, "memory.maxBytes is not a setting; the known ones are enabled, max_bytes");

    let mut tools = dsh::tools_of(&machine);
    assert!(tools.tool_names().contains(&"computer".to_owned()));
    machine.run("dsh disable screen memory").ok();
    assert_eq!(tools.dialogue.hear()["method"], "notifications/tools/list_changed");
    assert!(!tools.tool_names().contains(&"computer".to_owned()));
    tools.call("screen_status", serde_json::json!({})).fails("is off");
    assert_eq!(machine.run("dsh prompt").ok(), "You are Quill.");
    assert_has(
        &machine.read(dsh::path("web", "botscreen.yaml")),
        "# Mine\r\nmemory:\r\n  maxBytes: 5 # small\r\n  enabled: false\r\n",
    );

    configure(&machine, "personna:\n  enabled: false\nscreen:\n  enabled: false\n");
    assert!(!tools.tool_names().contains(&"computer".to_owned()));
    machine
        .run("dsh skills")
        .fails("personna is not a setting; the known ones are hermes, persona, memory, memory_writes");
}
