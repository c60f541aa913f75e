//! Renaming and deleting.

use std::io::Write as _;
use std::process::Stdio;

use serde_json::json;

use super::{ACCOUNT, opens, opens_door, visit};
use crate::fixture::{
    Bot, Machine, Mcp, Outcome, Pages, Place, Run as _, Server, Viewer, assert_has, hermes,
};
use crate::timeline::moments;

#[test]
fn a_rename_keeps_what_the_bot_has_and_its_old_links_and_tokens_never_mean_another() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let (server, url) = (Server::start(&machine), pages.add("/account", ACCOUNT));
    machine.configure("scout", "# Mine");
    machine.write(machine.root.join("active_profile"), "scout\n");
    machine.run("connect hermes").ok();
    visit(&machine, "scout", &format!("{url}?in"));
    machine.run("files put /etc/passwd").ok();
    let [link, token, endpoint] =
        ["link", "agent-token", "browser endpoint"].map(|command| machine.run(command).ok());
    assert!(opens(&server, &link) && opens_door(&server, "scout", &token));
    let mut old_agent = Mcp::start(&machine, "--auto-start");

    machine.run("profile rename default other").fails("can be neither renamed nor deleted");
    machine.run("profile rename scout default").fails("exists already");
    machine.run("profile rename scout ../x").fails("not a profile name");
    let mut person = Viewer::attach(&server, json!({"profile": "scout"}), "");
    let viewer = json!({"profile": "scout", "viewer_id": person.id});
    person.rpc.call("display.lease.acquire", viewer.clone());
    machine.run("profile rename scout ranger").fails("a person has control");
    person.rpc.call("display.lease.release", viewer);
    assert_has(&machine.run("profile rename scout Ranger").ok(), "scout is now ranger");

    old_agent.computer("screenshot", json!({})).fails("renamed or deleted");
    assert!(!machine.home("scout").exists());
    assert_eq!(machine.status()["profile"], "ranger");
    let config = machine.read(machine.home("ranger").join("config.yaml"));
    assert!(config.contains("# Mine") && config.contains("ranger") && !config.contains("scout"), "{config}");
    assert_has(&visit(&machine, "ranger", &url), "cookie+storage");
    assert_has(&machine.run("files list").ok(), "passwd");
    assert_eq!(machine.run("browser endpoint").ok(), endpoint);
    assert_eq!(moments(&machine, "ranger").iter().filter(|moment| moment["kind"] == "open").count(), 2);

    let assert_dead = || {
        assert!(
            !opens(&server, &link)
                && !["scout", "ranger"].iter().any(|name| opens_door(&server, name, &token))
        );
    };
    machine.run("profile create scout").ok();
    assert_dead();
    machine.run("profile delete scout -y").ok();
    machine.run("profile rename ranger scout").ok();
    assert_dead();
    assert!(opens(&server, &machine.run("link").ok()));
}

#[test]
fn a_delete_says_what_is_lost_asks_and_refuses_during_a_hold() {
    let machine = Machine::new();
    machine.configure("scout", "");
    machine.run("-p scout start").ok();
    machine.run("-p scout link").ok();
    let answer = |text: &str| {
        let mut child = machine.command("profile delete scout").stdin(Stdio::piped()).begin();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        Outcome::from(child.wait_with_output().unwrap())
    };
    let warning = answer("").fails("give -y");
    assert!(
        warning.contains("logins, files, timeline") && warning.contains("Links that end: 1"),
        "{warning}"
    );
    answer("\n").fails("nothing was deleted");
    machine.run("profile delete default -y").fails("can be neither renamed nor deleted");

    let server = Server::start(&machine);
    let mut person = Viewer::attach(&server, json!({"profile": "scout"}), "");
    person.rpc.call("display.lease.acquire", json!({"profile": "scout", "viewer_id": person.id}));
    machine.run("profile delete scout -y").fails("a person has control");
    assert_eq!(machine.run("-p scout status --json").json()["running"], true);
    machine.run("-p scout release --force").ok();
    assert_eq!(answer("Yes\r\n").ok(), "scout: deleted\n");
    server.kill();
    assert!(!machine.home("scout").exists());
    machine.assert_nothing_runs();
}

#[test]
fn a_profile_of_hermes_is_renamed_by_hermes_and_a_delete_leaves_all_of_its_own() {
    let mut machine = Machine::new();
    hermes::install(&mut machine, &["default", "scout"]);
    machine.write(machine.home("scout").join("SOUL.md"), "I scout.");
    let config = machine.read(machine.home("scout").join("config.yaml"));
    machine.run("-p scout connect hermes").ok();
    machine
        .command("profile rename scout ranger")
        .env("HERMES_EXE", "/nowhere")
        .run()
        .fails("its program was not found");
    machine.run("profile rename scout ranger").ok();
    // Only Hermes makes this.
    assert_has(&machine.read("/tmp/home/.local/bin/ranger"), "ranger");
    assert!(!machine.run("-p ranger status").stdout.contains("warning"));

    assert_has(&machine.run("profile delete ranger -y").stderr, "stays for Hermes");
    let home = machine.home("ranger");
    assert_eq!(
        [machine.read(home.join("SOUL.md")), machine.read(home.join("config.yaml"))],
        ["I scout.", &config]
    );
    assert!(!home.join("bot-desktop").exists());
}

fn its_files_in_the_sandbox_follow_a_rename_and_go_with_a_delete(bot: &Bot, name: &str) {
    let (machine, new_name) = (&bot.machine, format!("{name}-2"));
    let files = |profile: &str| {
        machine.run(&format!("-p {profile} start")).ok();
        machine.run(&format!("-p {profile} files list")).ok()
    };
    let create = || {
        machine.run(&format!("profile create {name}")).ok();
        bot.configure(name, "");
    };
    create();
    files(name);
    machine.run(&format!("-p {name} files put /etc/passwd")).ok();
    machine.run(&format!("profile rename {name} {new_name}")).ok();
    assert_has(&files(&new_name), "passwd");
    create();
    assert!(!files(name).contains("passwd"));
    for profile in [&new_name, name] {
        let outcome = machine.run(&format!("profile delete {profile} -y"));
        assert!(!outcome.stderr.contains("may be left") && outcome.code == Some(0), "{outcome:?}");
    }
}

#[test]
fn our_own_container_follows_a_rename_and_goes_with_a_delete() {
    let mut bot = Bot::new(Place::Docker);
    bot.set_terminal("docker_shared_container_key", "");
    its_files_in_the_sandbox_follow_a_rename_and_go_with_a_delete(&bot, &bot.tag);
    assert_eq!(
        bot.machine.sh(&format!("docker ps -aq -f name={0}; docker volume ls -q -f name={0}", bot.tag)),
        ""
    );
}

#[test]
fn files_on_an_ssh_host_follow_a_rename_and_go_with_a_delete() {
    let bot = Bot::new(Place::Ssh);
    its_files_in_the_sandbox_follow_a_rename_and_go_with_a_delete(&bot, "scout");
    assert_eq!(bot.inside("find ~/.hermes -name passwd -o -name 'browser-profile*'"), "");
}

#[test]
fn a_delete_leaves_the_logins_on_an_ssh_host_that_a_bot_of_that_host_uses_too() {
    let bot = Bot::new(Place::Ssh);
    bot.machine.run("profile create scout").ok();
    bot.configure("scout", "");
    bot.machine.run("-p scout start").ok();
    bot.machine.run("-p scout files put /etc/passwd").ok();
    bot.inside("touch ~/.hermes/bot-desktop/history.jsonl");
    assert_has(&bot.machine.run("profile delete scout -y").stderr, "another bot uses it too");
    assert_has(&bot.inside("ls ~/.hermes/bot-desktop/Downloads"), "passwd");
}

#[test]
fn a_delete_leaves_a_browser_profile_that_is_elsewhere_and_says_so() {
    let machine = Machine::new();
    machine.configure("scout", "");
    machine.write(machine.home("scout").join(".env"), "AGENT_BROWSER_PROFILE=/tmp/home/logins\n");
    machine.write("/tmp/home/logins/Cookies", "mine");
    assert_has(&machine.run("profile delete scout -y").stderr, "its logins are left in /tmp/home/logins");
    assert_eq!(machine.read("/tmp/home/logins/Cookies"), "mine");
}
