//! Files between the person's device and the bot's folder.

use serde_json::json;

use super::{DEVICE, ask, await_file, await_title, names, open_pane, take_over, token_in, with_page};
use crate::fixture::{Bot, Machine, Page, Place, Rpc, Run, Server, assert_has, wait_until};
use crate::links::{connect, token, view};

/// Presses a button that opens the device's file chooser, and picks a file there.
fn pick(pane: &Page, label: &str, path: &str) {
    pane.devtools("Page.setInterceptFileChooserDialog", json!({"enabled": true}));
    pane.press(label);
    pane.fill("input[type=file]", path);
}

fn ticket(rpc: &mut Rpc, method: &str, params: serde_json::Value) -> String {
    format!(
        "http://127.0.0.1:9120/{}",
        rpc.call(&format!("botscreen.files.{method}"), params)["url"].as_str().unwrap()
    )
}

#[test]
fn the_owner_uploads_by_button_and_by_drop_downloads_and_deletes() {
    let (machine, pages, _server, mut agent) = with_page("");
    let pane = open_pane(&machine, &Server::link());
    pane.press("Files");
    pane.wait_for_text("There are no files");
    let name = "<img src=x> 报告 #1.html";
    machine.write(format!("/tmp/{name}"), "<script>alert(1)</script>");
    pick(&pane, "Upload", &format!("/tmp/{name}"));
    pane.wait_for_text(name);

    // The drop opens the panel, and the upload is slow enough to be seen.
    pane.press("Files");
    machine.write("/tmp/dropped.bin", vec![7; 3_000_000]);
    let throttle = |rate: i32| {
        pane.devtools(
            "Network.emulateNetworkConditions",
            json!({"offline": false, "latency": 0, "downloadThroughput": -1, "uploadThroughput": rate}),
        );
    };
    pane.devtools("Network.enable", json!({}));
    throttle(50_000);
    for kind in ["dragEnter", "dragOver", "drop"] {
        let data = json!({"items": [], "files": ["/tmp/dropped.bin"], "dragOperationsMask": 1});
        pane.devtools("Input.dispatchDragEvent", json!({"type": kind, "x": 400, "y": 400, "data": data}));
    }
    agent.call("open_url", json!({"url": format!("{}/held/archive.zip", crate::fixture::PAGES)}));
    pane.wait_until("document.querySelector('#files progress[value]')?.value > 0 && document.querySelector('#files progress:not([value])')");
    pane.shoot("files");
    throttle(-1);
    pages.release();
    pane.press("Download dropped.bin");
    await_file(&machine, &format!("{DEVICE}/dropped.bin"), &machine.read("/tmp/dropped.bin"));

    pane.press(&format!("Delete {name}"));
    pane.press("Delete");
    wait_until("the file to go", || {
        names(&machine.run("files list --json").json()) == ["archive.zip", "dropped.bin"]
    });
}

#[test]
fn a_link_reaches_only_the_files_of_its_own_hold_and_no_file_is_shown_on_the_panes_origin() {
    let (machine, _pages, server, mut agent) = with_page(
        "<a href='data:text/html,<b>bill' download=bill.html style='position:fixed;inset:0'>Bill</a>",
    );
    machine.sh("echo x >/tmp/before; botscreen files put /tmp/before");
    let link = token_in(&ask(&mut agent, "Fetch the bill"));
    let (mut person, mut stranger) = (view(&server, &link, ""), view(&server, &token(&machine, ""), ""));
    let mut watcher = connect(&server, &token(&machine, "--watch")).unwrap();
    let (upload, bill) = (json!({"name": "scan", "size": 4}), json!({"name": "bill.html"}));
    assert_has(&person.rpc.refusal("botscreen.files.put", upload.clone()), "only while it has control");

    person.take_over();
    person.click(200, 250);
    wait_until("the download", || {
        names(&person.rpc.call("botscreen.files.list", json!({}))["files"]) == ["bill.html"]
    });
    let curl = |words: &str| machine.sh(&format!("curl -si --noproxy '*' {words}"));
    assert_has(
        &curl(&format!("-X PUT -d scan {}", ticket(&mut person.rpc, "put", upload.clone()))),
        "200 OK",
    );
    assert_has(
        &curl(&format!("-X PUT -d sc {}", ticket(&mut person.rpc, "put", upload.clone()))),
        "has not been kept",
    );
    let escape = ticket(&mut person.rpc, "put", json!({"name": "../lease.json", "size": 4}));
    assert_has(&curl(&format!("-X PUT -d scan {escape}")), "no slash");
    assert_has(
        &person.rpc.refusal("botscreen.files.put", json!({"name": "huge", "size": 5_u64 << 30})),
        "at most 4 GiB",
    );
    assert_has(&stranger.rpc.refusal("botscreen.files.put", upload.clone()), "only while it has control");
    let late = ticket(&mut person.rpc, "put", upload.clone());
    person.hand_back();
    assert_has(&curl(&format!("-X PUT -d late {late}")), "its hold has ended");
    machine.sh("echo x >/tmp/after; botscreen files put /tmp/after");

    let mut again = connect(&server, &link).unwrap();
    assert_eq!(
        names(&again.call("botscreen.files.list", json!({"viewer_id": person.id}))["files"]),
        ["bill.html", "scan"]
    );
    assert_eq!(
        stranger.rpc.call("botscreen.files.list", json!({"viewer_id": person.id}))["files"],
        json!([])
    );
    assert_has(&stranger.rpc.refusal("botscreen.files.get", bill.clone()), "no such file");
    assert_has(&person.rpc.refusal("botscreen.files.get", json!({"name": "before"})), "no such file");
    assert_has(&person.rpc.refusal("botscreen.files.remove", bill.clone()), "4403");
    for (method, params) in [("list", json!({})), ("get", bill.clone()), ("put", upload)] {
        assert_has(&watcher.refusal(&format!("botscreen.files.{method}"), params), "4403");
    }

    let url = ticket(&mut person.rpc, "get", bill);
    let response = curl(&url);
    for part in [
        "application/octet-stream",
        "attachment; filename*=UTF-8''bill%2Ehtml",
        "sandbox",
        "nosniff",
        "<b>bill",
    ] {
        assert_has(&response, part);
    }
    assert_has(&curl(&url), "404");
    assert_eq!(names(&machine.run("files list --json").json()), ["after", "before", "bill.html", "scan"]);
}

#[test]
fn a_sites_file_chooser_takes_a_file_from_the_device_or_opens_in_the_bots_folder() {
    let (machine, _pages, _server, mut agent) = with_page(
        "<label style='position:fixed;inset:0'>Receipt <input type=file \
         onchange='files[0].text().then((text) => document.title = `${files[0].name}=${text}`)'></label>",
    );
    let link = token_in(&ask(&mut agent, "Attach the receipt"));
    let pane = open_pane(&machine, &format!("http://127.0.0.1:9120/#token={link}"));
    take_over(&pane);
    machine.write("/tmp/receipt.txt", "paid");
    pane.click_screen(700, 500);
    pane.wait_for_text("asks for a file");
    pane.shoot("chooser");
    pick(&pane, "From this device", "/tmp/receipt.txt");
    await_title(&machine, "receipt.txt=paid");

    machine.sh("printf old >/tmp/kept.txt; botscreen files put /tmp/kept.txt");
    pane.wait_for_text("gets your keys");
    pane.click_screen(700, 500);
    pane.press("From the bot’s folder");
    await_title(&machine, "Open File");
    // A name without a folder is looked for in the one that is open.
    pane.wait_for_text("gets your keys");
    pane.chord(&[fantoccini::key::Key::Control.into(), 'l']);
    pane.type_text("kept.txt");
    pane.shoot("chooser-on-screen");
    pane.chord(&[fantoccini::key::Key::Alt.into(), 'o']);
    await_title(&machine, "kept.txt=old");

    pane.click_screen(700, 500);
    pane.press("Cancel");
    pane.press("Hand back");
    agent.call("wait_for_person", json!({})).ok();
    agent.call("read_page", json!({})).ok();
}

#[test]
fn a_large_file_goes_to_a_sandbox_and_back_without_being_held_in_memory() {
    const SIZE: u64 = 256 << 20;
    let bot = Bot::started(Place::Ssh);
    let machine: &Machine = &bot.machine;
    let server = Server::start(machine);
    let peaks = || -> u64 {
        let peak = |process: &crate::fixture::Process| {
            let status = process.proc_file("status");
            status.lines().find_map(|line| {
                line.strip_prefix("VmHWM:")?.trim().trim_end_matches(" kB").parse::<u64>().ok()
            })
        };
        machine.all_named("botscreen").iter().filter_map(peak).sum::<u64>() << 10
    };
    let (mut rpc, before) = (server.rpc(), peaks());
    machine.sh(&format!("echo start >/tmp/large; truncate -s {SIZE} /tmp/large"));
    let put = ticket(&mut rpc, "put", json!({"name": "large", "size": SIZE}));
    machine.sh(&format!("curl -sf --noproxy '*' -T /tmp/large {put}"));
    let get = ticket(&mut rpc, "get", json!({"name": "large"}));
    machine.sh(&format!("curl -sf --noproxy '*' {get} | (sleep 2; cmp - /tmp/large)"));
    assert!(peaks() < before + SIZE / 2, "from {before} to {}", peaks());
    machine.command("files rm large").run().ok();
}
