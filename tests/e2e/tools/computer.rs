//! `computer`: pictures, coordinates, arguments, and where input goes.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::Desk;
use crate::fixture::{Machine, Mcp, Run as _, Terminal, Witness, assert_has, wait_for, wait_until};

/// The middle of all that has a colour.
fn middle_of(picture: &image::RgbImage, colour: [u8; 3]) -> Option<[u32; 2]> {
    let mut found = picture.enumerate_pixels().filter(|(.., pixel)| pixel.0 == colour);
    let (first, last) = (found.next()?, found.last()?);
    Some([first.0.midpoint(last.0), first.1.midpoint(last.1)])
}

#[test]
fn a_picture_fits_a_model_and_a_click_lands_where_the_picture_shows() {
    let machine = Machine::new();
    machine.configure("default", "geometry: 2560x1440");
    machine.run("start").ok();
    let mut desk = Desk::on(machine);
    desk.open(
        "<canvas id=noise width=2500 height=1200></canvas><p style='position: fixed; right: 40px; bottom: 40px; width: 8px; height: 8px; background: #f0f'
        onclick=\"setTimeout(() => { const picture = new ImageData(Uint8ClampedArray.from({length: 12e6}, () => Math.random() * 256), 2500);
        noise.getContext('2d').putImageData(picture, 0, 0) })\"></p>",
    );
    let whole = desk.mcp.computer("screenshot", json!({"screenshot": true})).picture();
    assert_eq!(whole.dimensions(), (1280, 720));
    assert_eq!(desk.mcp.call("screen_status", json!({})).json()["geometry"], "1280x720");
    assert_eq!(desk.mcp.call("list_windows", json!({})).json()[0]["width"], 1280);
    let [x, y] = middle_of(&whole, [255, 0, 255]).unwrap();
    let detail = desk.mcp.computer("zoom", json!({"region": [x - 320, y - 350, x + 20, y + 10]})).picture();
    let (side, scale) =
        (detail.pixels().filter(|pixel| pixel.0 == [255, 0, 255]).count(), detail.dimensions());
    assert_eq!((side, scale), (64, (680, 720)), "a zoom has the screen's own pixels");

    desk.mcp.computer("left_click", json!({"coordinate": [x, y]})).ok();
    assert_eq!(desk.mcp.computer("cursor_position", json!({})).ok(), format!("X={x},Y={y}"));
    let is_noise = |picture: image::RgbImage| picture.get_pixel(600, 300) != picture.get_pixel(601, 300);
    let photograph = wait_for("the noise", || {
        Some(desk.mcp.computer("screenshot", json!({}))).filter(|shot| is_noise(shot.picture()))
    });
    assert!(photograph.picture_as_sent().len() < 1_000_000);

    for (flag, size) in [("full", (2560, 1440)), ("640x640", (640, 360))] {
        let mut other = Mcp::start(&desk.machine, &format!("--picture-size {flag}"));
        assert_eq!(other.computer("screenshot", json!({})).picture().dimensions(), size);
    }
    assert_eq!(desk.machine.run("mcp --picture-size huge").code, Some(2));
}

#[test]
fn arguments_are_read_as_models_send_them_and_what_is_ambiguous_does_nothing() {
    let machine = Machine::started();
    let (mut mcp, mut witness) = (Mcp::start(&machine, "--picture-size full"), Witness::new(&machine));
    let click = |button: u8, times: usize| format!("[+{button} 30,40][-{button} 30,40]").repeat(times);
    for (arguments, expected) in [
        (json!({"action": "left_click", "coordinate": "[30, 40]"}), click(1, 1)),
        (json!({"action": "Left-Click", "coordinate": "(30, 40)", "text": "", "duration": 0}), click(1, 1)),
        (json!({"action": "click", "coordinate": {"x": "30", "y": 40.2}}), click(1, 1)),
        (json!({"type": "click", "button": "right", "x": 30, "y": 40}), click(3, 1)),
        (json!({"action": "scroll", "scroll_direction": "Down", "scroll_amount": "3"}), click(5, 3)),
        (json!({"type": "scroll", "x": 30, "y": 40, "scroll_x": 0, "scroll_y": -240}), click(4, 2)),
        (
            json!({"type": "drag", "path": [{"x": 5, "y": 6}, {"x": 90, "y": 9}, {"x": 30, "y": 40}]}),
            "[+1 5,6][-1 30,40]".to_owned(),
        ),
        (json!({"type": "keypress", "keys": ["SHIFT", "b"]}), "B".to_owned()),
        (json!({"action": "key", "key": "a", "repeat": 2.0}), "aa".to_owned()),
        (json!({"action": "type", "text": 1234, "coordinate": [0, 0]}), "1234".to_owned()),
    ] {
        mcp.call("computer", arguments.clone()).ok();
        assert_eq!(witness.take(), expected, "{arguments}");
    }
    for (arguments, refusal) in [
        (json!({"action": "type", "text": "a", "coordinate": [30, 40]}), "click there first"),
        (json!({"action": "left_click", "coordinate": [0.5, 0.25]}), "not fractions"),
        (json!({"action": "left_click", "coordinate": [1, 2], "x": 3, "y": 4}), "given in two ways"),
        (json!({"action": "left_click", "x": 3}), "unknown field `x`"),
        (json!({"action": "left_click", "coordinate": [1, 2, 3, 4]}), "coordinate"),
        (json!({"action": "left_click", "start_coordinate": [1, 2]}), "only `left_click_drag`"),
        (json!({"action": "left_click", "duration": 2}), "left_mouse_down"),
        (json!({"action": "left_click", "button": "right"}), "buttons"),
        (json!({"action": "key", "keys": ["a", "b"]}), "in turn"),
        (json!({"action": "key", "text": "super+a"}), "would type its letter"),
        (json!({"action": "left_mouse_up"}), "not down"),
    ] {
        mcp.call("computer", arguments.clone()).fails(refusal);
        assert_eq!(witness.take(), "", "{arguments}");
    }
}

#[test]
fn every_parameter_has_one_plain_type() {
    fn assert_plain(name: &str, schema: &Value) {
        let keywords =
            ["type", "description", "enum", "properties", "required", "items", "minItems", "maxItems"];
        assert!(schema["type"].is_string() && schema["type"] != "null", "{name}: {schema}");
        assert!(
            schema.as_object().unwrap().keys().all(|keyword| keywords.contains(&keyword.as_str())),
            "{name}: {schema}"
        );
        assert!(schema["enum"].as_array().into_iter().flatten().all(Value::is_string), "{name}: {schema}");
        assert_eq!(schema["type"] == "array", schema["items"].is_object(), "{name}: {schema}");
        let members = schema["properties"].as_object().into_iter().flatten().map(|(_, member)| member);
        members.chain(schema.get("items")).for_each(|member| assert_plain(name, member));
    }
    let machine = Machine::new();
    let tools = Mcp::start(&machine, "").tools();
    assert_eq!(tools.len(), 11);
    for tool in tools {
        assert_plain(tool["name"].as_str().unwrap(), &tool["inputSchema"]);
    }
}

#[test]
fn a_button_or_a_key_can_be_held_and_a_client_that_dies_lets_go() {
    let machine = Machine::started();
    let (mut mcp, mut witness) = (Mcp::start(&machine, "--picture-size full"), Witness::new(&machine));
    mcp.computer("left_mouse_down", json!({"coordinate": [30, 40]})).ok();
    mcp.computer("wait", json!({"duration": 0.3})).ok();
    mcp.computer("mouse_move", json!({"coordinate": [50, 60]})).ok();
    assert_eq!((witness.take().as_str(), witness.anything_down()), ("[+1 30,40]", true));
    mcp.computer("left_mouse_up", json!({})).ok();
    assert_eq!((witness.take().as_str(), witness.anything_down()), ("[-1 50,60]", false));

    mcp.begin("computer", json!({"action": "hold_key", "text": "shift+a", "duration": 50}));
    wait_until("the key to be down", || witness.take().contains('A') && witness.anything_down());
    mcp.cancel();
    wait_until("the key to come up", || !witness.anything_down());
    mcp.computer("hold_key", json!({"text": "shift", "duration": 0.1})).ok();
    assert!(!witness.anything_down());

    mcp.computer("left_mouse_down", json!({})).ok();
    assert!(witness.anything_down());
    mcp.dialogue.signal(Signal::SIGKILL);
    wait_until("the button to come up", || !witness.anything_down());
}

#[test]
fn a_drag_drops_on_a_narrow_zone_with_its_keys_held() {
    let mut desk = Desk::new();
    desk.open(
        "<p draggable=true style='position: fixed; left: 20px; top: 200px; width: 60px; height: 60px; background: #f0f'></p>
        <p style='position: fixed; right: 20px; top: 300px; width: 80px; height: 80px; background: #0ff' ondragover='event.preventDefault()'
        ondrop=\"document.body.append('Dropped ' + event.ctrlKey + ';')\"></p>",
    );
    let picture = desk.mcp.computer("screenshot", json!({"screenshot": true})).picture();
    let [from, to] = [[255, 0, 255], [0, 255, 255]].map(|colour| middle_of(&picture, colour).unwrap());
    desk.mcp
        .computer("left_click_drag", json!({"start_coordinate": from, "coordinate": to, "text": "ctrl"}))
        .ok();
    desk.steps(&[["wait_for", "", "Dropped true;"]]).ok();
    desk.mcp.computer("left_click_drag", json!({"start_coordinate": from, "coordinate": to})).ok();
    desk.steps(&[["wait_for", "", "Dropped false;"]]).ok();
}

#[test]
fn keys_never_overtake_the_click_that_moves_the_focus_and_the_result_says_where_they_went() {
    let mut desk = Desk::new();
    let type_text = |desk: &mut Desk, text: &str| desk.mcp.computer("type", json!({"text": text})).ok();
    assert_has(&type_text(&mut desk, "x"), "No window had the keyboard");
    desk.open("<textarea aria-label=Notes style='width: 200px; height: 200px; background: #f0f; border: 0'></textarea>");
    assert_has(&type_text(&mut desk, "x"), "none of its fields had the keyboard");
    let field =
        middle_of(&desk.mcp.computer("screenshot", json!({"screenshot": true})).picture(), [255, 0, 255])
            .unwrap();

    Terminal::open(&desk.machine);
    let id = desk.mcp.call("list_windows", json!({})).json()[1]["id"].take();
    let manager = desk.machine.only("xfwm4");
    for digit in 0..4 {
        desk.mcp.call("focus_window", json!({"id": id})).ok();
        // The window manager is late with the click, as it is on a busy machine.
        manager.signal(Signal::SIGSTOP);
        desk.mcp.begin(
            "computer",
            json!({"action": "left_click", "coordinate": [field[0], field[1] + 10 * digit]}),
        );
        desk.mcp.begin("computer", json!({"action": "type", "text": format!("{digit}{digit}")}));
        std::thread::sleep(std::time::Duration::from_millis(150));
        manager.signal(Signal::SIGCONT);
        assert_eq!(desk.mcp.finish().ok(), "Done. The keys went to the window titled \"Page - Chromium\".");
    }
    assert_eq!(desk.machine.read("/tmp/typed"), "");
    desk.steps(&[["wait_for", "", "00112233"]]).ok();

    desk.mcp.computer("key", json!({"text": "cmd+a"})).ok();
    let shot = desk.mcp.computer("type", json!({"text": "all", "screenshot": true}));
    assert_eq!(
        (shot.picture().dimensions(), desk.read().as_str()),
        ((1280, 800), "textbox \"Notes\" multiline = \"all\" [e]")
    );

    desk.mcp.computer("right_click", json!({"coordinate": field})).ok();
    wait_until("the menu", || desk.mcp.call("read_page", json!({})).ok().contains("A menu is open"));
    assert_has(&type_text(&mut desk, "9"), "A menu was open");
    assert_has(
        &desk.mcp.computer("left_click", json!({"coordinate": [1200, 700], "screenshot": true})).ok(),
        "A menu was open",
    );
    desk.mcp.computer("key", json!({"text": "ctrl+l", "screenshot": true})).ok();
    assert_has(&type_text(&mut desk, "x"), "address bar");
    let _grab = Witness::new(&desk.machine);
    assert_has(&type_text(&mut desk, "x"), "has grabbed the keyboard");
}

#[test]
fn a_title_or_a_reason_with_control_characters_stays_text() {
    let machine = Machine::started();
    let (_terminal, mut mcp) = (Terminal::open(&machine), Mcp::start(&machine, ""));
    let hostile = "a\u{9b}31m\u{202e}b";
    machine
        .on_screen("xdotool")
        .env("LC_ALL", "C.UTF-8")
        .args(["getactivewindow", "set_window", "--name", hostile])
        .run()
        .ok();
    mcp.call("ask_for_help", json!({"reason": hostile})).ok();
    assert_eq!(mcp.call("list_windows", json!({})).json()[0]["title"], hostile);
    let tools = [
        mcp.call("list_windows", json!({})),
        mcp.computer("key", json!({"text": "a"})),
        mcp.call("screen_status", json!({})),
    ];
    let commands = ["status", "status --json"].map(|command| machine.run(command).ok());
    for output in tools.iter().map(crate::fixture::Answer::ok).chain(commands) {
        assert!(output.contains("31m") && !output.contains(['\u{9b}', '\u{202e}']), "{output:?}");
    }
}
