//! What goes into a timeline, and what never does.

use std::io::{BufRead as _, BufReader};
use std::time::Duration;

use serde_json::{Value, json};

use super::{SHOP, await_kinds, moments, shop, stored};
use crate::fixture::{
    Bot, DevTools, Machine, Mcp, PAGES, Pages, Place, Rpc, Run as _, Server, Viewer, assert_has, reference,
    wait_until,
};

/// Longer than the recorder waits for its last picture of an action.
const LAST_PICTURE: Duration = Duration::from_secs(3);

fn count(machine: &Machine, kind: &str) -> usize {
    moments(machine, "default").iter().filter(|moment| moment["kind"] == kind).count()
}

#[test]
fn every_door_is_recorded_in_order_with_no_text_and_no_secret_of_an_address() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let mut agent = Mcp::start(&machine, "--auto-start");
    let outline = shop(&machine, &pages, &mut agent);
    agent
        .call("page", json!({"steps": [{"action": "click", "ref": reference(&outline, "Price list")}]}))
        .ok();
    await_kinds(&machine, ["download"]);
    agent.computer("left_click", json!({"coordinate": [640, 600]})).ok();
    agent.computer("key", json!({"text": "h u s h"})).ok();
    agent.computer("key", json!({"text": "ctrl+a"})).ok();
    agent.computer("left_click", json!({"coordinate": [5000, 1]})).fails("outside");
    machine.run("exec -- /bin/echo hush").ok();
    machine.command("exec --").arg("echo /hush").run();
    agent.call("files", json!({})).ok();

    let kinds = ["start", "open", "page", "type", "click", "download", "failure", "exec", "files"];
    let [_, open, page, typed, _, download, _, exec, _] = await_kinds(&machine, kinds);
    assert_eq!([&open["url"], &page["url"]], [&json!(format!("{PAGES}/shop")); 2]);
    assert_eq!((&typed["length"], &typed["actor"]), (&json!(7), &json!("agent")));
    assert_eq!([&download["detail"], &exec["detail"]], ["report.csv", "echo"]);
    let [_, letters, shortcut] = await_kinds(&machine, ["download", "type", "keys"]);
    assert_eq!((&letters["length"], &shortcut["detail"]), (&json!(4), &json!("Control+a")));
    // It is in the screen's pixels, and was given in those of the model's smaller picture.
    assert!(moments(&machine, "default").iter().any(|moment| moment["point"] == json!([720, 675])));

    let mut client = DevTools::of(&machine).page("Shop");
    client.evaluate("onmousedown = (event) => window.at = [event.screenX, event.screenY], 0");
    for kind in ["mousePressed", "mouseReleased"] {
        client.call(
            "Input.dispatchMouseEvent",
            json!({"type": kind, "x": 300, "y": 400, "button": "left", "clickCount": 1}),
        );
    }
    let landed = client.evaluate("at");
    client.call("Input.insertText", json!({"text": "hush hush"}));
    client.call("Page.navigate", json!({"url": format!("{PAGES}/echo?hush")}));
    let [_, click, typed, _, page] = await_kinds(&machine, ["files", "click", "type", "open", "page"]);
    assert_eq!(
        (&click["point"], &typed["length"], &page["url"]),
        (&landed, &json!(9), &json!(format!("{PAGES}/echo")))
    );

    let all = moments(&machine, "default");
    assert!(all.is_sorted_by(|one, other| one["at"].as_f64() <= other["at"].as_f64()));
    assert!(all.iter().all(|moment| moment["at"].is_f64() && moment["actor"].is_string()));
    let text = machine.run("timeline").ok();
    assert_has(&text, "agent   type        7 characters");
    assert!(
        !text.contains("hush") && !stored(&machine).contains("hush") && !stored(&machine).contains("start")
    );
}

#[test]
fn a_hold_shows_as_who_when_and_how_long_and_nothing_else() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let (server, mut agent) = (Server::start(&machine), Mcp::start(&machine, ""));
    let private = pages.add(
        "/private-page",
        "<title>Private</title><body style='background: #ff00ff'><iframe src=/held/private-file></iframe>",
    );
    shop(&machine, &pages, &mut agent);
    agent.call("ask_for_help", json!({"reason": "Please pay"})).ok();
    // Its pictures would fall within the hold.
    agent.computer("key", json!({"text": "ctrl+l"})).ok();

    let mut person = Viewer::watching(&server);
    person.rpc.call("display.lease.acquire", json!({"viewer_id": person.id, "reason": "private reason"}));
    wait_until("the person's download", || {
        person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "keys": ["ctrl+l"]}));
        person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "text": format!("{private}\n")}));
        std::thread::sleep(LAST_PICTURE);
        pages.take_requests().iter().any(|request| request.contains("private-file"))
    });
    person.rpc.call("display.lease.release", json!({"viewer_id": person.id, "note": "private note"}));
    agent.computer("wait", json!({"duration": 0.1})).ok();
    pages.release();
    std::thread::sleep(LAST_PICTURE);

    let [request, takeover, hand_back, answer] =
        await_kinds(&machine, ["request", "takeover", "hand_back", "answer"]);
    assert_eq!([&request["detail"], &answer["detail"], &takeover["actor"]], ["Please pay", "done", "person"]);
    let fields: Vec<_> = takeover.as_object().unwrap().keys().cloned().collect();
    assert_eq!(fields, ["actor", "at", "kind", "seconds", "viewer_hash"]);
    assert!(takeover["seconds"].as_f64().unwrap() >= 3.0 && hand_back["seconds"] == takeover["seconds"]);
    let all = moments(&machine, "default");
    assert_eq!(all.iter().skip_while(|moment| moment["kind"] != "takeover").count(), 4, "{all:?}");

    let has_private_picture = || {
        let files = std::fs::read_dir(machine.state("timeline/pictures")).unwrap().flatten();
        let is_private = |[red, green, _]: [u8; 3]| red > 200 && green < 60;
        files
            .filter_map(|file| image::open(file.path()).ok())
            .any(|picture| is_private(picture.into_rgb8().get_pixel(700, 400).0))
    };
    assert!(!has_private_picture());
    // The same page is recorded once the agent acts on it.
    agent.computer("left_click", json!({"coordinate": [900, 600]})).ok();
    wait_until("a picture of that page", has_private_picture);
    machine.run("timeline export /tmp/home/export.html").ok();
    for text in [stored(&machine), machine.run("timeline --json").ok(), machine.read("/tmp/home/export.html")]
    {
        assert!(
            ["private-page", "private-file", "private reason", "private note"]
                .iter()
                .all(|part| !text.contains(part))
        );
    }
    assert_has(&machine.history().join("\n"), "takeover: private reason");
}

#[test]
fn the_setting_applies_at_once_a_clear_erases_and_the_history_stays() {
    let (bot, pages) = (Bot::started(Place::Host), Pages::start());
    let machine = &bot.machine;
    let mut agent = Mcp::start(machine, "");
    let mut follower = machine.command("timeline --follow --json").begin();
    shop(machine, &pages, &mut agent);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let printed: Vec<_> = lines.by_ref().take_while(|line| !line.contains(r#""click""#)).collect();
    assert_eq!(printed.iter().filter(|line| line.contains(r#""open""#)).count(), 1);
    std::thread::sleep(LAST_PICTURE);
    follower.kill().and_then(|()| follower.wait()).unwrap();
    let has_click = |since| machine.run(&format!("timeline --json --since {since}")).ok().contains("click");
    assert_eq!(["1h", "1s"].map(has_click), [true, false]);

    machine.run("settings set timeline events").ok();
    let (pictures, history) = (count(machine, "picture"), machine.history());
    agent.call("open_url", json!({"url": format!("{PAGES}/echo?other")})).ok();
    await_kinds(machine, ["click", "open"]);
    std::thread::sleep(LAST_PICTURE);
    assert_eq!(count(machine, "picture"), pictures);

    machine.run("timeline clear").ok();
    assert_eq!((moments(machine, "default"), machine.history()), (Vec::new(), history.clone()));
    assert_eq!(machine.sh("find $HERMES_HOME/bot-desktop/timeline -type f"), "");

    machine.run("settings set timeline off").ok();
    agent.computer("left_click", json!({"coordinate": [900, 600]})).ok();
    machine.run("exec true").ok();
    // A new guest does not go back to the settings of the screen's start.
    bot.signal_guest("KILL");
    wait_until("the crash", || machine.history().len() > history.len());
    agent.computer("key", json!({"text": "Escape"})).ok();
    std::thread::sleep(LAST_PICTURE);
    machine.run("stop").ok();
    assert_eq!(stored(machine), "");
    assert!(machine.history().starts_with(&history));
    assert_has(&machine.run("timeline").stderr, "Nothing is being recorded");
}

#[test]
fn a_disk_that_is_nearly_full_stops_the_recording_and_nothing_else() {
    let machine = Machine::new();
    machine.mount("tmpfs", machine.state(""), "size=60m,mode=700");
    machine.run("start").ok();
    let mut agent = Mcp::start(&machine, "");
    machine.sh("cd $HERMES_HOME/bot-desktop; cat /dev/zero >filler || true");
    agent.computer("left_click", json!({"coordinate": [100, 100]})).ok();
    agent.computer("screenshot", json!({})).picture();
    std::thread::sleep(LAST_PICTURE);
    assert_eq!((stored(&machine), &machine.status()["state"]), (String::new(), &json!("running")));
    machine.sh("rm $HERMES_HOME/bot-desktop/filler");
    // The menu, so that the screen changes.
    agent.computer("left_click", json!({"coordinate": [40, 10]})).ok();
    await_kinds(&machine, ["click", "picture"]);
}

#[test]
fn only_the_owner_can_read_it() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let (server, mut agent) = (Server::start(&machine), Mcp::start(&machine, ""));
    shop(&machine, &pages, &mut agent);
    let [picture] = await_kinds(&machine, ["picture"]);
    let by_name = json!({"name": picture["picture"]});
    assert_has(
        server.rpc().call("botscreen.timeline.picture", by_name.clone())["data_url"].as_str().unwrap(),
        "image/jpeg",
    );
    assert_eq!(
        server.rpc().call("botscreen.timeline.picture", json!({"name": "../../lease.json"}))["data_url"],
        Value::Null
    );

    let link = machine.run("link").ok();
    let mut guest =
        Rpc::at(&server.address, &format!("/api/ws?token={}", link.trim().split_once("#token=").unwrap().1));
    for (method, params) in [("read", json!({})), ("picture", by_name), ("clear", json!({}))] {
        assert_has(&guest.refusal(&format!("botscreen.timeline.{method}"), params), "does not allow that");
    }
    let token = machine.run("agent-token").ok();
    assert_eq!(server.socket(&format!("/api/ws?token={}", token.trim()), &[]).err(), Some(403));
    let path = machine.state("timeline/current.jsonl");
    assert!(path.exists());
    agent.call("open_url", json!({"url": format!("file://{}", path.display())})).fails("ERR_");
}

#[test]
fn a_sandboxs_timeline_is_kept_on_the_host() {
    let bot = Bot::new(Place::Docker);
    let mut agent = Mcp::start(&bot.machine, "");
    let page = format!("data:text/html,{}", SHOP.replace('#', "%23"));
    agent.call("open_url", json!({"url": page})).ok();
    agent.computer("left_click", json!({"coordinate": [640, 600]})).ok();
    let [open, click, _] = await_kinds(&bot.machine, ["open", "click", "picture"]);
    assert_eq!((&open["url"], &click["point"]), (&json!("data:"), &json!([720, 675])));
    assert_eq!(bot.inside("find /tmp/hermes-bot-desktop ~/.hermes -name 'timeline*'"), "");

    bot.signal_guest("KILL");
    await_kinds(&bot.machine, ["crash"]);
    agent.computer("key", json!({"text": "Escape"})).ok();
    await_kinds(&bot.machine, ["crash", "keys"]);
}
