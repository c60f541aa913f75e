//! Screens that the last release has started, after the program has been replaced. `packaging/check` builds that
//! release, and names it in `BOTSCREEN_RELEASED`.

use serde_json::json;

use crate::fixture::{Bot, DevTools, Mcp, Place, Rpc, Run, Server, Viewer, assert_has, released, wait_until};
use crate::places::{expect_typed, open_terminal};

#[test]
#[ignore = "packaging/check runs it"]
fn a_screen_on_the_host_outlasts_an_upgrade() {
    outlasts_an_upgrade(&Bot::new(Place::Host));
}

#[test]
#[ignore = "packaging/check runs it"]
fn a_screen_in_docker_outlasts_an_upgrade() {
    outlasts_an_upgrade(&Bot::new(Place::Docker));
}

#[test]
#[ignore = "packaging/check runs it"]
fn a_screen_on_an_ssh_host_outlasts_an_upgrade() {
    outlasts_an_upgrade(&Bot::new(Place::Ssh));
}

fn outlasts_an_upgrade(bot: &Bot) {
    let machine = &bot.machine;
    machine.dial_as_user();
    machine.sh(&format!("mount --bind {} /tmp/bin/botscreen", released()));
    let open_site = || {
        machine.run("start").ok();
        machine.command("exec -- python3 -m http.server -b 127.0.0.1 -d /usr/share/doc 8000").detach();
        wait_until("the site", || machine.run("exec -- curl -s 127.0.0.1:8000").code == Some(0));
        machine.run("browser open 127.0.0.1:8000").ok();
        DevTools::of(machine).page("Directory listing for /")
    };
    open_site().evaluate("document.cookie = 'session=kept'");
    open_terminal(bot);
    let link = machine.run("link").ok();
    let server = Server::start(machine);
    let mut person = Viewer::holding(&server);
    person.type_text("old ");
    person.copy("hunter2");
    let (holder, history) = (person.id.clone(), machine.history());
    server.kill();
    machine.sh("umount -l /tmp/bin/botscreen");

    let status = machine.status();
    assert_eq!((&status["state"], &status["lease"]["holder"]), (&json!("running"), &json!("human")));
    let server = Server::start(machine);
    let mut agent = Mcp::start(machine, "");
    agent.computer("screenshot", json!({})).fails("human_has_control");
    let mut person = Viewer::attach(&server, json!({"viewer_id": holder}), "");
    person.type_text("new ");
    person.copy("hunter2");
    person.hand_back();
    assert_eq!(machine.run("exec -- xclip -o -selection clipboard").stdout, "");
    agent.computer("type", json!({"text": "bot"})).ok();
    expect_typed(bot, "old new bot");
    agent.call("open_url", json!({})).fails("run `botscreen stop`, then `botscreen start`");

    let token = link.trim().split_once("#token=").unwrap().1;
    let mut linked = Rpc::at(&server.address, &format!("/api/ws?token={token}"));
    assert_has(linked.call("display.thumbnail", json!({}))["data_url"].as_str().unwrap(), "data:image/jpeg");

    assert_eq!(machine.run("stop").ok(), "default: stopped\n");
    assert_eq!(machine.history()[..history.len()], history);
    assert_eq!(machine.in_role("adopt"), []);
    assert_eq!(open_site().evaluate("document.cookie"), "session=kept");
}
