//! The agent's commands and MCP tools.

use serde_json::{Value, json};

use crate::fixture::{
    DevTools, Machine, Mcp, Page, Run, SITE, Server, Site, Terminal, Viewer, Witness, assert_has, wait_for,
    wait_until,
};

const GREEN: [u8; 3] = [0x20, 0xc0, 0x40];

#[test]
fn commands_are_bound_to_the_screen_and_never_to_an_inherited_display() {
    let mut machine = Machine::new();
    crate::lifecycle::move_to_long_home(&mut machine);
    machine.variables.extend([("DISPLAY", ":0".to_owned()), ("WAYLAND_DISPLAY", "wayland-0".to_owned())]);
    for command in
        ["env", "exec -- touch /tmp/ran", "screenshot shot.png", "browser open", "browser endpoint"]
    {
        assert_has(&machine.run(command).fails("bot_desktop.auto_start"), "mcp --auto-start");
    }
    assert!(!machine.state("/tmp/ran").exists());

    machine.run("start").ok();
    let probe = "xdpyinfo >/dev/null && echo $DISPLAY ${WAYLAND_DISPLAY-none} $GDK_BACKEND";
    assert_eq!(machine.command("exec -- sh -c").arg(probe).run().ok(), ":20 none x11\n");
    assert_eq!(machine.sh(&format!("eval \"$(botscreen env)\"; {probe}")), ":20 none x11\n");
    assert_eq!(
        machine.run("env --json").json()["AGENT_BROWSER_PROFILE"],
        json!(machine.state("browser-profile"))
    );
    assert_eq!(machine.command("exec sh -c").arg("exit 42").run().code, Some(42));
    assert_eq!(machine.run("exec -- no-such-program").code, Some(127));
}

#[test]
fn screenshot_saves_png_or_jpeg_and_like_exec_refuses_during_a_takeover() {
    let machine = Machine::started();
    let _green = Witness::new(&machine);
    for (name, format) in [("shot.png", image::ImageFormat::Png), ("shot.JPG", image::ImageFormat::Jpeg)] {
        machine.run(&format!("screenshot {name}")).ok();
        let picture =
            image::load_from_memory_with_format(&std::fs::read(format!("/tmp/{name}")).unwrap(), format)
                .unwrap()
                .into_rgb8();
        assert_eq!(picture.dimensions(), (1440, 900));
        assert!(picture.get_pixel(9, 9).0.iter().zip(GREEN).all(|(got, wanted)| got.abs_diff(wanted) < 4));
    }
    machine.run("screenshot shot.gif").fails("must end in .png, .jpg or .jpeg");

    Viewer::holding(&Server::start(&machine));
    for command in ["screenshot /tmp/leak.png", "exec -- touch /tmp/leak.png", "browser open"] {
        machine.run(command).fails("human_has_control");
    }
    assert!(!machine.state("/tmp/leak.png").exists());
}

#[test]
fn a_screen_stopped_for_idleness_comes_back_and_one_stopped_by_hand_needs_auto_start() {
    let machine = Machine::started();
    let go_idle = || {
        machine.sh("touch -d '1 hour ago' $HERMES_HOME/bot-desktop/activity");
        assert_eq!(machine.wait_for_state("stopped")["last_stop"]["cause"], "idle");
    };
    let mut mcp = Mcp::start(&machine, "");
    go_idle();
    assert_eq!(mcp.call("screen_status", json!({})).json()["state"], "stopped");
    machine.script("xfsettingsd", "exit 1");
    mcp.computer("screenshot", json!({})).fails("xfsettingsd exited");
    machine.sh("rm /tmp/bin/xfsettingsd");
    mcp.computer("screenshot", json!({})).picture();

    go_idle();
    machine.run("stop").ok();
    mcp.computer("screenshot", json!({})).fails("bot_desktop.auto_start");
    Mcp::start(&machine, "--auto-start").computer("cursor_position", json!({})).ok();

    machine.run("stop").ok();
    machine.configure("default", "auto_start: yes");
    machine.run("exec -- xdpyinfo").ok();
}

#[test]
fn a_screen_whose_profile_is_renamed_under_it_asks_for_a_restart() {
    let mut machine = Machine::started();
    let old = machine.root.clone();
    machine.root.set_file_name("renamed");
    std::fs::rename(old, &machine.root).unwrap();
    machine.run("exec -- xdpyinfo").fails("moved or renamed");
    assert_has(&machine.run("doctor").stdout, "moved or renamed");

    machine.run("stop").ok();
    machine.run("start").ok();
    machine.run("exec -- xdpyinfo").ok();
}

#[test]
fn every_use_counts_as_activity() {
    let machine = Machine::started();
    let (mut mcp, mut browser) = (Mcp::start(&machine, ""), DevTools::of(&machine).browser());
    let counts = |what: &str, action: &mut dyn FnMut()| {
        machine.sh("rm $HERMES_HOME/bot-desktop/activity");
        wait_until(what, || {
            action();
            machine.state("activity").exists()
        });
    };
    for command in ["env", "exec true", "screenshot shot.png", "browser endpoint"] {
        counts(command, &mut || drop(machine.run(command).ok()));
    }
    counts("a tool call", &mut || drop(mcp.call("list_windows", json!({})).ok()));
    counts("a DevTools call", &mut || drop(browser.call("Browser.getVersion", json!({}))));
}

#[test]
fn each_action_does_what_its_name_says() {
    let machine = Machine::started();
    let (mut mcp, mut witness) = (Mcp::start(&machine, "--picture-size full"), Witness::new(&machine));
    let click = |button: u8, times: usize| format!("[+{button} 30,40][-{button} 30,40]").repeat(times);
    for (action, arguments, expected) in [
        ("left_click", json!({"coordinate": [30, 40]}), click(1, 1)),
        ("middle_click", json!({}), click(2, 1)),
        ("right_click", json!({"text": "shift"}), click(3, 1)),
        ("double_click", json!({"coordinate": [30, 40]}), click(1, 2)),
        ("triple_click", json!({"coordinate": null}), click(1, 3)),
        ("scroll", json!({"scroll_direction": "down", "scroll_amount": 2}), click(5, 2)),
        ("scroll", json!({"scroll_direction": "left"}), click(6, 3)),
        (
            "left_click_drag",
            json!({"start_coordinate": [5, 6], "coordinate": [1439, 899]}),
            "[+1 5,6][-1 1439,899]".to_owned(),
        ),
        ("key", json!({"text": "shift+a b", "repeat": 2}), "AbAb".to_owned()),
        ("type", json!({"text": "Hi, <you> (all)!"}), "Hi, <you> (all)!".to_owned()),
        ("mouse_move", json!({"coordinate": [6.6, 8]}), String::new()),
        ("wait", json!({"duration": 0.05}), String::new()),
    ] {
        mcp.computer(action, arguments).ok();
        assert_eq!(witness.take(), expected, "{action}");
        assert!(!witness.anything_down(), "{action}");
    }
    assert_eq!(mcp.computer("cursor_position", json!({})).ok(), "X=7,Y=8");
    let whole = mcp.computer("screenshot", json!({})).picture();
    assert_eq!((whole.dimensions(), whole.get_pixel(700, 10).0), ((1440, 900), GREEN));

    drop(witness);
    wait_until("the top bar to be enlarged", || {
        let zoomed = mcp.computer("zoom", json!({"region": [600, 0, 700, 100]})).picture();
        assert_eq!(zoomed.dimensions(), (900, 900));
        zoomed.get_pixel(450, 150).0 == [0x12, 0x14, 0x1c] && zoomed.get_pixel(450, 450).0[2] > 0x40
    });
}

#[test]
fn a_call_that_cannot_be_done_says_why_and_does_nothing() {
    let machine = Machine::started();
    let (mut mcp, mut witness) = (Mcp::start(&machine, ""), Witness::new(&machine));
    for (action, arguments, expected) in [
        ("left_click", json!({"coordinate": [1280, 5]}), "outside the 1280x800 screen"),
        ("left_click_drag", json!({"coordinate": [-1, 5]}), "outside"),
        ("mouse_move", json!({}), "needs `coordinate`"),
        ("left_click", json!({"at": [5, 5]}), "unknown field `at`, expected one of `action`, `coordinate`"),
        ("zoom", json!({"region": [50, 50, 10, 10]}), "is not [left, top, right, bottom]"),
        ("key", json!({"text": "a hello"}), "\"hello\" is not a key"),
        ("key", json!({"text": "a 中"}), "use `type` for text"),
        ("key", json!({"text": "a", "repeat": 101}), "at most 100"),
        ("type", json!({"text": "ok\u{7}"}), "nothing was typed: U+0007"),
        ("type", json!({"text": "x".repeat(10_001)}), "at most 10000"),
        ("wait", json!({"duration": -1}), "from 0 to 60"),
        ("dance", json!({}), "left_click_drag"),
    ] {
        mcp.computer(action, arguments).fails(expected);
        assert_eq!(witness.take(), "", "{action}");
    }
    // The witness answers no ping, so nothing could show that a foreign letter had arrived.
    mcp.computer("type", json!({"text": "abé"})).fails("only the first 2 characters were typed");
    assert_eq!(witness.take(), "ab");
}

#[test]
fn hundreds_of_han_characters_and_then_ascii_arrive_exactly() {
    let (machine, _site) = (Machine::started(), Site::start());
    let mut mcp = Mcp::start(&machine, "");
    let han: String = ('一'..).take(300).collect();
    let text = format!("{han} ASCII ~ok~ ÀßΩЖ🔑e\u{301}\nnext");

    mcp.call("open_url", json!({"url": format!("{SITE}/notes")})).ok();
    let mut page = DevTools::of(&machine).page("Notes");
    page.wait_until_ready_for_keys();
    let layout = || machine.on_screen("xkbcomp").args([":20", "-"]).run().ok();
    mcp.computer("type", json!({"text": text})).ok();
    let has_ended = |typed: &Value| typed.as_str().unwrap().ends_with("next");
    let typed =
        wait_for("the text", || Some(page.evaluate("document.activeElement.value")).filter(has_ended));
    assert_eq!(typed, text);
    assert!(!layout().contains("U4E"), "borrowed keys are given back");

    let terminal = Terminal::open(&machine);
    mcp.computer("type", json!({"text": text})).ok();
    terminal.expect(&text);
}

#[test]
fn windows_are_listed_and_focused() {
    let machine = Machine::started();
    let (terminal, mut mcp) = (Terminal::open(&machine), Mcp::start(&machine, ""));
    mcp.call("open_url", json!({})).ok();
    let windows = wait_for("the browser's window", || {
        Some(mcp.call("list_windows", json!({})).json()).filter(|windows| windows[1]["focused"] == true)
    });
    assert_eq!(
        [&windows[0]["title"], &windows[0]["program"], &windows[2]],
        [&json!("witness"), &json!("Xfce4-terminal"), &Value::Null]
    );

    mcp.call("focus_window", json!({"id": windows[0]["id"]})).ok();
    mcp.computer("type", json!({"text": "here"})).ok();
    terminal.expect("here");
    mcp.call("focus_window", json!({"id": 12345})).fails("there is no window 12345");
}

#[test]
fn during_a_takeover_every_tool_is_refused_and_afterwards_the_agent_is_told_to_look_again() {
    let machine = Machine::started();
    let (mut mcp, mut witness) = (Mcp::start(&machine, ""), Witness::new(&machine));
    assert_eq!(mcp.computer("wait", json!({"duration": 0})).ok(), "Done.");
    let mut person = Viewer::holding(&Server::start(&machine));

    let everything =
        json!({"coordinate": [1, 1], "text": "a", "region": [0, 0, 9, 9], "scroll_direction": "up"});
    let actions = "screenshot zoom left_click right_click middle_click double_click triple_click mouse_move left_click_drag left_mouse_down left_mouse_up scroll key hold_key type cursor_position wait";
    for action in actions.split(' ') {
        mcp.computer(action, everything.clone()).fails("human_has_control");
    }
    for (tool, arguments) in
        [("list_windows", json!({})), ("focus_window", json!({"id": 1})), ("open_url", json!({}))]
    {
        mcp.call(tool, arguments).fails("human_has_control");
    }
    assert_eq!(
        (witness.take().as_str(), &mcp.call("screen_status", json!({})).json()["control"]),
        ("", &json!("human"))
    );

    person.hand_back();
    assert_has(&mcp.computer("cursor_position", json!({})).ok(), "take a new screenshot");
    assert_eq!(mcp.computer("wait", json!({"duration": 0})).ok(), "Done.");

    // An agent whose tools run in a new process for each turn is told too.
    person.take_over();
    person.hand_back();
    assert_has(
        &Mcp::start(&machine, "").computer("wait", json!({"duration": 0})).ok(),
        "take a new screenshot",
    );
}

#[test]
fn a_takeover_or_a_cancellation_stops_a_long_action() {
    let machine = Machine::started();
    let (mut mcp, mut witness) = (Mcp::start(&machine, ""), Witness::new(&machine));
    let mut person = Viewer::watching(&Server::start(&machine));
    let long = json!({"action": "type", "text": "X".repeat(10_000)});

    mcp.begin("computer", long.clone());
    wait_until("typing to begin", || !witness.take().is_empty());
    person.take_over();
    witness.take();
    mcp.finish().fails("human_has_control");
    assert_eq!((witness.take().as_str(), witness.anything_down()), ("", false));

    // A takeover that is over again by the end of an action voids it all the same.
    person.hand_back();
    machine.sh("rm $HERMES_HOME/bot-desktop/activity");
    mcp.begin("computer", json!({"action": "wait", "duration": 60}));
    wait_until("the wait to begin", || machine.state("activity").exists());
    person.take_over();
    person.hand_back();
    mcp.finish().fails("human_has_control");

    mcp.begin("computer", long);
    wait_until("typing to begin", || !witness.take().is_empty());
    mcp.cancel();
    mcp.computer("cursor_position", json!({})).ok();
    assert!(witness.take().len() < 9_000);
}

#[test]
fn a_request_for_help_shows_in_the_pane_until_the_next_hand_back() {
    let machine = Machine::started();
    let (_server, mut mcp) = (Server::start(&machine), Mcp::start(&machine, ""));
    let page = Page::open(&machine, &Server::link());
    page.wait_for_text("Take over");
    mcp.call("ask_for_help", json!({"reason": " "})).fails("say what the person is needed for");
    mcp.call("ask_for_help", json!({"reason": "Sign in to <i>the bank</i>"})).ok();
    page.wait_for_text("The bot needs you: Sign in to <i>the bank</i>");
    page.wait_until("document.title.startsWith('(1) default needs you')");
    page.shoot("needs-you");
    assert_eq!(machine.status()["lease"]["holder"], "agent");

    page.press("Take over");
    page.wait_for_text("You are in control");
    assert_has(&machine.run("status").ok(), "needs you: Sign in");
    page.press("Hand back");
    page.wait_until("!document.body.innerText.includes('needs you')");
    page.press("Take over");
    page.wait_for_text("You are in control");
    assert_eq!(machine.status()["needs_you"], Value::Null);
}
