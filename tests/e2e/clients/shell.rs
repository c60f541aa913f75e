//! The set-up for a bot that has a shell: Hermes as one user, and botscreen as another.

use std::os::unix::process::CommandExt as _;

use serde_json::json;

use super::await_window;
use crate::fixture::{DevTools, Machine, PASSWORD, Run, SITE, Server, Site, Viewer, assert_has, hermes};

const HERMES_USER: u32 = 4242;
const HERMES_HOME: &str = "/tmp/agent/.hermes";

#[test]
fn hermes_as_another_user_has_its_tools_and_its_shell_gets_nothing_of_a_takeover() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::set_up(&machine, "bot");
    machine.sh(&format!(
        "mkdir /tmp/agent; mv $HERMES_HOME/profiles/bot {HERMES_HOME}; sed -i 's/.browser.$/[browser, terminal]/' {HERMES_HOME}/config.yaml
         cp {HERMES_HOME}/config.yaml /tmp/before.yaml; chown -R {HERMES_USER} /tmp/agent"
    ));
    machine.become_user();
    let as_hermes = |mut command: std::process::Command| {
        command.uid(HERMES_USER).gid(HERMES_USER).env("HOME", "/tmp/agent").env("HERMES_HOME", HERMES_HOME);
        command
    };
    let sh = |script: &str| as_hermes(machine.program("sh")).args(["-c", script]).run();
    let calls =
        |calls: serde_json::Value| hermes::calls_of(as_hermes(hermes::command(&machine, "default")), &calls);
    sh("botscreen connect hermes").ok();
    assert_has(&sh("botscreen doctor").stdout, "the bot's shell and its screen share a user");

    let (server, token) = (Server::start(&machine), machine.run("agent-token").ok());
    sh("echo agent1.default.a.b | botscreen connect hermes --url http://127.0.0.1:9120")
        .fails("does not know this token");
    let add_field = "sed -i 's/^  botscreen:$/&\\n    timeout: 9/' $HERMES_HOME/config.yaml";
    sh(&format!("{add_field}; echo {} | botscreen connect hermes --url http://127.0.0.1:9120", token.trim()))
        .fails("timeout in config.yaml would be lost");
    sh("sed -i '/timeout: 9$/d' $HERMES_HOME/config.yaml").ok();
    let printed =
        sh(&format!("echo {} | botscreen connect hermes --url http://127.0.0.1:9120", token.trim())).ok();
    assert!(
        !printed.contains(token.trim()) && !sh("botscreen doctor").stdout.contains("share a user"),
        "{printed}"
    );
    assert_eq!(sh("stat -c %a $HERMES_HOME/config.yaml").ok(), "600\n");
    let told = calls(
        json!([["browser_navigate", {"url": SITE}], ["botscreen__ask_for_help", {"reason": "Sign in"}]]),
    );
    assert_has(&told[0], "Sign in");
    assert_has(&told[1], "wait_for_person");

    machine.dial_as_user();
    let gate = DevTools::of(&machine);
    let mut page = gate.page("Login");
    page.evaluate("document.forms[0].password.focus()");
    page.wait_until_ready_for_keys();
    machine.write("/tmp/ways.py", include_str!("ways.py"));
    let attempt =
        format!("python3 /tmp/ways.py {} {} {}", machine.root.display(), gate.address, machine.keeper().pid);
    let open_to_the_same_user = machine.program("sh").args(["-c", &attempt]).run().ok();
    assert_eq!(open_to_the_same_user.lines().count(), 11, "{open_to_the_same_user}");

    let mut person = Viewer::holding(&server);
    person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "text": PASSWORD}));
    let told = calls(
        json!([["terminal", {"command": attempt}], ["botscreen__read_page", {}], ["browser_snapshot", {}]]),
    );
    assert_has(&told[0], r#""output": "all tried""#);
    assert_has(&told[1], "human_has_control");
    assert_has(&told[2], "423");
    person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "text": "\n"}));
    await_window(&machine, "Account");
    person.hand_back();
    let told = calls(json!([["botscreen__read_page", {}], ["terminal", {"command": attempt}]]));
    assert_has(&told[0], "Signed in as Robin");
    assert_has(&told[1], r#""output": "all tried""#);

    sh("botscreen connect hermes --undo; cmp /tmp/before.yaml $HERMES_HOME/config.yaml").ok();
}
