//! Settings, single links, snippets and sites.

use serde_json::{Value, json};

use super::{ACCOUNT, opens, opens_door, visit};
use crate::fixture::{Machine, Mcp, Pages, Rpc, Run as _, Server, Viewer, assert_has, tools};

#[test]
fn a_setting_changes_with_the_comments_kept_and_one_that_runs_a_command_or_weakens_the_wall_does_not() {
    let machine = Machine::new();
    let (file, text) = (
        machine.root.join("config.yaml"),
        "\u{feff}# Mine\r\nbot_desktop:\r\n  # Small\r\n  geometry: 800x600 # why\r\n",
    );
    machine.write(&file, text);
    for change in
        ["set geometry 1280x720", "set idle_stop_minutes 0.5", "set proxy http://ann:hush@proxy.test:3128"]
    {
        machine.run(&format!("settings {change}")).ok();
    }
    assert_eq!(machine.status()["geometry"], "1280x720");
    let (changed, listed) = (machine.read(&file), machine.run("settings list").ok());
    assert!(
        ["# Mine\r\n", "# Small\r\n", "# why\r\n", "idle_stop_minutes: 0.5\r\n"]
            .iter()
            .all(|part| changed.contains(part)),
        "{changed}"
    );
    assert!(listed.contains("http://…@proxy.test:3128") && !listed.contains("hush"), "{listed}");

    machine.run("settings set geometry huge").fails("bot_desktop.geometry is");
    machine.run("settings set notify_url https://x.test/${OPENAI_API_KEY}").fails("only in config.yaml");
    let server = Server::start(&machine);
    for key in [
        "notify_command",
        "handback_command",
        "notify_via",
        "confine",
        "share",
        "extensions",
        "placement",
        "share_link",
        "webgl",
    ] {
        machine.run(&format!("settings set {key} false")).fails("cannot be changed here");
        let params = json!({"changes": {"auto_start": "true", key: "false"}});
        assert_has(&server.rpc().refusal("botscreen.settings", params), "cannot be changed here");
    }
    assert_eq!(machine.read(&file), changed);
    for change in ["unset proxy", "unset idle_stop_minutes", "unset locale", "set geometry 800x600"] {
        machine.run(&format!("settings {change}")).ok();
    }
    assert_eq!(machine.read(&file).replace('"', ""), text);
}

#[test]
fn one_link_is_revoked_with_its_open_connections_and_the_others_stay() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let [first, second] = ["link --name Ann", "link --watch"].map(|command| machine.run(command).ok());
    let rpc =
        Rpc::at(&server.address, &format!("/api/ws?token={}", first.trim().split_once("#token=").unwrap().1));
    let mut viewer = Viewer::over(&server, rpc, json!({}), "");
    for method in ["links.create", "tokens.create", "settings", "sites.list", "bots.delete", "snippets"] {
        assert_has(&viewer.rpc.refusal(&format!("botscreen.{method}"), json!({})), "does not allow that");
    }
    let listed = machine.run("link list --json").json();
    assert_eq!([&listed[0]["name"], &listed[0]["role"], &listed[1]["role"]], ["Ann", "control", "watch"]);

    let revoke = format!("link revoke {}", listed[0]["id"].as_str().unwrap());
    machine.run(&revoke).ok();
    assert!([viewer.closed(), viewer.rpc.closed()].iter().all(|close| close.contains("link")));
    assert_eq!([opens(&server, &first), opens(&server, &second)], [false, true]);
    machine.run(&revoke).fails("no link has the id");
    machine.run("link --revoke-all").ok();
    assert_eq!(machine.run("link list --json").json(), json!([]));
}

#[test]
fn each_snippet_works_as_it_is_printed() {
    let machine = Machine::new();
    machine.configure("scout", "");
    let server = Server::start(&machine);
    let entry = machine.run("-p scout connect mcp").json()["mcpServers"]["botscreen"].take();
    let mut command = machine.program(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    Mcp::with(&mut command).call("open_url", json!({"url": "data:text/html,Here"})).ok();
    for flag in ["", "--remote"] {
        let script = machine.run(&format!("-p scout connect playwright {flag}")).ok();
        assert_eq!(
            machine.program(tools().join("python/bin/python")).args(["-c", &script]).run().ok(),
            "data:text/html,Here\n"
        );
    }
    let remote = machine.run("-p scout connect mcp --remote").json()["mcpServers"]["botscreen"].take();
    assert_eq!(remote["url"], "http://127.0.0.1:9120/agent/scout/mcp");
    assert!(opens_door(
        &server,
        "scout",
        remote["headers"]["Authorization"].as_str().unwrap().trim_start_matches("Bearer ")
    ));
}

#[test]
fn the_bot_is_signed_out_of_one_site_or_of_all_and_a_crash_does_not_undo_it() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let first = pages.add("/account", ACCOUNT);
    let [second, third] = ["127.0.0.3", "127.0.0.4"].map(|host| first.replace("127.0.0.1", host));
    for url in [&first, &second, &third] {
        visit(&machine, "default", &format!("{url}?in"));
    }
    machine.run("stop").ok();
    let sites = machine.run("sites list --json").json();
    assert_eq!(
        (&sites[1], sites.as_array().unwrap().len()),
        (&json!({"site": "127.0.0.3", "cookies": 1}), 3)
    );

    let server = Server::start(&machine);
    let mut person = Viewer::holding(&server);
    machine.run("sites sign-out --all").fails("a person has control");
    machine.run("sites list").fails("a person has control");
    person.hand_back();

    machine.run(&format!("sites sign-out {second}")).ok();
    assert!(!Mcp::start(&machine, "").call("tabs", json!({"action": "list"})).ok().contains("127.0.0.3"));
    assert_has(&visit(&machine, "default", &second), "nobody");
    assert_has(&visit(&machine, "default", &first), "cookie+storage");
    // That is how old a login has to be to outlast a crash.
    std::thread::sleep(std::time::Duration::from_secs(2));
    machine.all_named("chromium").iter().for_each(crate::fixture::Process::kill);
    assert!(!machine.run("sites list").ok().contains("127.0.0.3"));

    machine.run("sites sign-out --all").ok();
    assert_eq!(machine.run("sites list --json").json(), json!([]));
    assert_has(&visit(&machine, "default", &third), "nobody");
}
