//! Real agents: Playwright, cua-driver, the official MCP client, and Hermes with a scripted model.

use std::process::Command;

use serde_json::json;

use crate::fixture::{
    Bot, DevTools, Dialogue, Machine, Mcp, PASSWORD, Page, Place, Run, SITE, Server, Site, Viewer, Witness,
    assert_has, hermes, tools, wait_until,
};

pub(crate) fn python(machine: &Machine, script: &str) -> Command {
    let mut command = machine.program(tools().join("python/bin/python"));
    command.args(["-c", script]);
    command
}

#[test]
fn a_bot_meets_a_login_a_person_signs_in_and_the_bot_carries_on_having_seen_nothing() {
    let (machine, _site) = (Machine::started(), Site::start());
    let (_server, mut mcp) = (Server::start(&machine), Mcp::start(&machine, ""));
    let endpoint = machine.run("browser endpoint").ok();
    let mut playwright = Dialogue::with(&mut python(&machine, include_str!("scripts/playwright_agent.py")));
    let mut received = String::new();
    let mut look = |url: Option<&str>| {
        playwright.say(&json!([endpoint.trim(), url]));
        let answer = playwright.hear();
        received += &answer.to_string();
        answer.get("text").unwrap_or(&answer["error"]).as_str().unwrap().to_owned()
    };
    assert_has(&look(Some(SITE)), "Sign in");
    DevTools::of(&machine).page("Login").wait_until_ready_for_keys();
    mcp.call("ask_for_help", json!({"reason": "Please sign in; the page is open."})).ok();

    let pane = Page::open(&machine, &Server::link());
    pane.wait_for_text("The bot needs you");
    pane.press("Take over");
    pane.wait_for_text("You are in control");
    pane.click_screen(100, 205);
    pane.type_text(PASSWORD);
    pane.shoot("signing-in");
    assert_has(&look(Some(SITE)), "human_has_control");
    mcp.computer("screenshot", json!({})).fails("human_has_control");
    pane.type_text("\n");
    wait_until("the login", || {
        machine.behind_gate("xdotool").args(["search", "--name", "Account"]).run().code == Some(0)
    });
    pane.press("Hand back");
    pane.wait_for_text("The bot is in control");

    assert_eq!(look(None), "Signed in as Robin");
    // More tabs than Chromium loads by itself when it restores them.
    for _ in 0..8 {
        machine.run(&format!("browser open {SITE}/notes")).ok();
    }
    machine.run("stop").ok();
    machine.run("start").ok();
    look(None);
    assert_eq!(look(Some(SITE)), "Signed in as Robin");
    assert!(received.contains("127.0.0.1:8000") && !received.contains("hunter"), "{received}");
    assert_eq!(machine.sh("grep -rl hunter2 $HERMES_HOME --exclude-dir=browser-profile || true"), "");
}

#[test]
fn the_official_mcp_client_lists_the_tools_and_gets_a_picture() {
    let machine = Machine::new();
    let seen = python(&machine, include_str!("scripts/mcp_client.py")).run().json();
    let tools: Vec<_> = seen["tools"].as_object().unwrap().keys().collect();
    assert_eq!(
        tools,
        [
            "ask_for_help",
            "computer",
            "files",
            "focus_window",
            "list_windows",
            "open_url",
            "page",
            "read_page",
            "screen_status",
            "tabs",
            "wait_for_person"
        ]
    );
    assert_eq!(seen["tools"]["computer"]["properties"]["action"]["enum"].as_array().unwrap().len(), 17);
    assert_eq!(seen["type"], "image/png");
}

#[test]
fn cua_driver_sees_and_acts_through_the_x_gate_before_and_after_a_hold() {
    let machine = Machine::started();
    let mut command = machine.command("exec --");
    command.arg(tools().join("python/bin/cua-driver")).args(["mcp", "--direct"]).env("DO_NOT_TRACK", "1");
    let (mut cua, mut witness) = (Mcp::with(&mut command), Witness::new(&machine));
    let mut person = Viewer::watching(&Server::start(&machine));
    for _ in 0..2 {
        assert_eq!(cua.call("get_desktop_state", json!({})).picture().get_pixel(9, 9).0, [0x20, 0xc0, 0x40]);
        cua.call("click", json!({"scope": "desktop", "x": 30, "y": 40})).ok();
        cua.call("type_text", json!({"scope": "desktop", "text": "hello"})).ok();
        witness.expect("[+1 30,40][-1 30,40]hello");
        person.take_over();
        person.hand_back();
    }
}

#[test]
fn connected_hermes_starts_the_screen_acts_on_it_and_is_refused_during_a_takeover() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::set_up(&machine, "bot");
    machine.run("-p bot connect hermes").ok();
    let tabs = json!(["browser_cdp", {"method": "Target.getTargets"}]);
    let typing = json!(["botscreen__computer", {"action": "type", "text": "hello"}]);

    // The screen is stopped, and the browser's first use starts it.
    let told = hermes::calls(
        &machine,
        "bot",
        &json!([tabs, ["botscreen__open_url", {"url": format!("{SITE}/notes")}], tabs]),
    );
    assert_has(&told[0], "targetInfos");
    assert_has(&told[2], "127.0.0.1:8000/notes");

    machine.root = machine.home("bot");
    let mut witness = Witness::new(&machine);
    hermes::calls(&machine, "bot", &json!([typing]));
    assert_eq!(witness.take(), "hello");

    Viewer::holding(&Server::start(&machine));
    let told = hermes::calls(&machine, "bot", &json!([typing, tabs]));
    assert_has(&told[0], "human_has_control");
    assert!(told[1].contains("error") && !told[1].contains("notes"), "{}", told[1]);
    assert_eq!(witness.take(), "");
}

#[test]
fn hermes_is_told_how_to_see_a_picture_and_keeps_its_tools_through_any_number_of_refusals() {
    let (mut machine, site) = (Machine::new(), Site::start());
    hermes::set_up(&machine, "bot");
    machine.root = machine.home("bot");
    machine.run("connect hermes").ok();
    machine.run("start").ok();
    let (look, status) =
        (json!(["botscreen__computer", {"action": "screenshot"}]), json!(["botscreen__screen_status", {}]));
    let told = hermes::calls(&machine, "bot", &json!([look])).remove(0);
    let path = told.split_once("MEDIA:").unwrap().1.split('\\').next().unwrap();
    assert_eq!(image::open(path).unwrap().width(), 1280);
    assert_has(&told, "call vision_analyze with the path after MEDIA: as its image_url");
    let script = "from tools.vision_tools import VISION_ANALYZE_SCHEMA as tool; print(tool['name'], *tool['parameters']['required'])";
    assert_has(&python(&machine, script).run().ok(), "vision_analyze image_url");

    // Hermes Desktop opens its screen for names that begin with `computer_use` or `browser_`, and no server's can.
    let offered = site.take_prompts().remove(0)["tools"].take();
    let names = offered.as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap());
    assert_eq!(
        names.filter(|name| name.ends_with("_computer")).collect::<Vec<_>>(),
        ["mcp__botscreen__computer"]
    );

    let _person = Viewer::holding(&Server::start(&machine));
    let calls = json!([
        look,
        ["botscreen__read_page", {}],
        ["botscreen__tabs", {}],
        ["botscreen__list_windows", {}],
        status
    ]);
    let told = hermes::calls(&machine, "bot", &calls);
    assert!(told[..4].iter().all(|told| told.contains("Error: human_has_control")), "{told:?}");
    assert_has(&told[4], "asked_for_help");

    // Behind a shell that has no Hermes above it, as with ssh, the server cannot tell who its client is.
    machine.script("remote", "exec 3<&0; setsid -f botscreen \"$@\" <&3; exec sleep 600");
    let config = machine.root.join("config.yaml");
    let remote = machine.read(&config).replace("/tmp/bin/botscreen", "/tmp/bin/remote");
    machine.write(&config, &remote);
    assert_has(&hermes::calls(&machine, "bot", &calls)[4], "unreachable");
    machine.write(&config, remote.replace("\"--auto-start\"", "\"--hermes\""));
    assert_has(&hermes::calls(&machine, "bot", &calls)[4], "asked_for_help");
}

#[test]
fn a_clone_drives_neither_the_screen_nor_the_browser_of_its_original() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::set_up(&machine, "bot");
    machine.run("-p bot connect hermes").ok();
    machine.run("-p bot start").ok();
    machine.run(&format!("-p bot browser open {SITE}/notes")).ok();
    let url = format!("{}/json/list", machine.run("-p bot browser endpoint").ok().trim());
    hermes::set_up(&machine, "clone");
    machine.write(
        machine.home("clone").join("config.yaml"),
        machine.read(machine.home("bot").join("config.yaml")),
    );
    let ask = |profile| {
        machine.program("curl").env("HERMES_HOME", machine.home(profile)).args(["-s", &url]).run().ok()
    };
    assert_has(&ask("bot"), "/notes");
    assert_has(&ask("clone"), "cloned from");

    let calls =
        json!([["botscreen__open_url", {"url": SITE}], ["browser_cdp", {"method": "Target.getTargets"}]]);
    let told = hermes::calls(&machine, "clone", &calls);
    assert!(told[1].contains("127.0.0.1:8000") && !told[1].contains("notes"), "{}", told[1]);
    assert!(!ask("bot").contains("Login"));
    machine.root = machine.home("clone");
    assert_eq!(machine.status()["running"], true);
}

#[test]
fn a_sandbox_that_hermes_has_from_its_environment_alone_keeps_the_screen_off_the_host() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::set_up(&machine, "bot");
    machine.run("-p bot connect hermes").ok();
    let engine = "unix:///tmp/no-engine.sock";
    machine.variables.extend([("TERMINAL_ENV", "docker".to_owned()), ("DOCKER_HOST", engine.to_owned())]);
    assert_has(&hermes::calls(&machine, "bot", &json!([["botscreen__list_windows", {}]]))[0], engine);
    assert_eq!(machine.all_named("Xvnc"), []);
}

#[test]
fn a_key_that_only_the_ssh_agent_has_opens_the_sandbox_for_hermes() {
    let (mut bot, _site) = (Bot::new(Place::Ssh), Site::start());
    let machine = &mut bot.machine;
    let config = machine.root.join("config.yaml");
    let place = machine.read(&config);
    hermes::set_up(machine, "default");
    let with_model = machine.read(&config).replace("bot_desktop:\n  min_free_memory_mb: 0\n", &place);
    machine.write(&config, with_model);
    machine.run("connect hermes").ok();
    machine.variables.push(("SSH_AUTH_SOCK", "/tmp/home/agent".to_owned()));
    let load = "ssh-agent -a $SSH_AUTH_SOCK; cd ~/.ssh; ssh-add id_ed25519; rm id_ed25519";
    machine.program("sh").args(["-ec", load]).run().ok();

    hermes::calls(machine, "default", &json!([["botscreen__list_windows", {}]]));
    let status = machine.status();
    assert_eq!((&status["state"], &status["placement"]), (&json!("running"), &json!("terminal:ssh")));
}

#[test]
fn hermes_leaves_the_login_page_open_for_the_person_and_finds_it_signed_in() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    hermes::set_up(&machine, "bot");
    machine.root = machine.home("bot");
    machine.run("connect hermes").ok();
    machine.run("start").ok();
    for _ in 0..3 {
        machine.run(&format!("browser open {SITE}/notes")).ok();
    }
    let snapshot = json!([["browser_snapshot", {"full": true}]]);
    let told = hermes::calls(
        &machine,
        "bot",
        &json!([["browser_navigate", {"url": SITE}], ["botscreen__ask_for_help", {"reason": "Sign in"}]]),
    );
    assert_has(&told[0], "Sign in");

    // Its turn is over. The page is still there, and its dialogs are the browser's own.
    let mut page = DevTools::of(&machine).page("Login");
    assert_has(page.evaluate("String(confirm)").as_str().unwrap(), "native code");
    page.evaluate("document.forms[0].password.focus()");
    page.wait_until_ready_for_keys();
    let mut person = Viewer::holding(&Server::start(&machine));
    person.type_text(&format!("{PASSWORD}\n"));
    assert_has(&hermes::calls(&machine, "bot", &snapshot)[0], "423");
    wait_until("the login", || {
        machine.behind_gate("xdotool").args(["search", "--name", "Account"]).run().code == Some(0)
    });
    person.hand_back();
    assert_has(&hermes::calls(&machine, "bot", &snapshot)[0], "Signed in as Robin");
}

#[test]
fn connecting_is_idempotent_keeps_the_rest_of_the_file_and_can_be_undone() {
    let machine = Machine::new();
    let original = "# my bot\nbrowser:\n  cdp_url: ws://elsewhere  # mine\n  headed: yes\n\nbot_desktop: {min_free_memory_mb: 0}  # small box\n";
    machine.write("/tmp/dotfiles/config.yaml", original);
    machine.sh("mkdir -p $HERMES_HOME/profiles/bot; chmod 640 /tmp/dotfiles/config.yaml; ln -s /tmp/dotfiles/config.yaml $HERMES_HOME/profiles/bot/");
    let file = || machine.read("/tmp/dotfiles/config.yaml");

    assert_has(&machine.run("-p bot connect hermes --dry-run").ok(), "browser.cdp_url: \"ws://127.0.0.1:");
    assert_eq!(file(), original);
    machine.run("-p bot connect hermes").ok();
    assert_has(&machine.run("-p bot connect hermes").ok(), "Nothing to change");
    machine.run("-p bot start").ok();
    let url = machine.run("-p bot browser endpoint").ok().trim().replace("http", "ws")
        + "/devtools/browser/botscreen";
    let server = "mcp_servers:\n  botscreen:\n    args: [\"-p\",\"bot\",\"mcp\",\"--auto-start\"]\n    command: \"/tmp/bin/botscreen\"\n    env:\n      DOCKER_HOST: \"${DOCKER_HOST}\"\n      HERMES_HOME: \"/tmp/home/.hermes\"\n      SSH_AUTH_SOCK: \"${SSH_AUTH_SOCK}\"\n      TERMINAL_ENV: \"${TERMINAL_ENV}\"\n";
    assert_eq!(file(), original.replace("ws://elsewhere", &format!("{url:?}")) + server);
    machine.run("-p bot stop").ok();

    // `hermes profile create --clone` copies the file alone.
    machine.write(machine.home("clone").join("config.yaml"), file());
    assert_has(&machine.run("-p clone status").stdout, "wired to another profile's screen");
    machine.run("-p clone connect hermes").ok();
    assert!(!machine.run("-p clone status").stdout.contains("wired"));
    machine.run("-p clone connect hermes --undo").ok();
    assert!(!machine.read(machine.home("clone").join("config.yaml")).contains("botscreen"));

    machine.sh("mv $HERMES_HOME/profiles/bot $HERMES_HOME/profiles/renamed");
    assert_has(&machine.run("-p renamed doctor").stdout, "Run `botscreen connect hermes` for this profile");
    machine.run("-p renamed connect hermes").ok();
    assert!(file().contains("renamed") && file().contains(url.as_str()));
    machine.run("-p renamed connect hermes --undo").ok();
    assert_eq!(
        (file().as_str(), machine.sh("stat -c %a /tmp/dotfiles/config.yaml").trim()),
        (original, "640")
    );
}

#[test]
fn a_server_entry_of_the_users_own_keeps_its_fields_and_is_never_removed() {
    let machine = Machine::new();
    let config = machine.home("default").join("config.yaml");
    let original = "mcp_servers:\n  botscreen:\n    command: botscreen\n    args: [mcp, --auto-start]\n    env:\n      HERMES_HOME: /x\n      SSH_AUTH_SOCK: ${SSH_AUTH_SOCK}\n      DOCKER_HOST: tcp://box";
    machine.write(&config, original);
    assert!(!machine.run("status").stdout.contains("wired"));
    assert_has(&machine.run("connect hermes --undo").ok(), "Nothing to change");

    machine.run("connect hermes").ok();
    assert_has(&machine.read(&config), "      DOCKER_HOST: tcp://box\n      TERMINAL_ENV: ");
    assert!(!machine.run("status").stdout.contains("wired"));
    for _ in 0..2 {
        machine.run("connect hermes --undo").ok();
        assert_eq!(machine.read(&config), original);
    }
    for (line, field) in [("url: http://127.0.0.1:1/mcp", "url"), ("enabled: no", "enabled")] {
        machine.write(&config, format!("{original}\n    {line}"));
        machine.run("connect hermes").fails(&format!("botscreen.{field} in config.yaml"));
    }
}
