//! The routes and methods of the server.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tungstenite::Message;

use crate::fixture::{Machine, Run, Server, TOKEN, Viewer, Witness, assert_has};

#[test]
fn the_probes_of_hermes_desktop_get_the_answers_that_it_needs() {
    let machine = Machine::new();
    machine.run("profile create research").ok();
    let server = Server::start(&machine);
    let get = |path, token: Option<&str>| {
        let (status, body) =
            server.get(path, token.map(|token| ("X-Hermes-Session-Token", token)).as_slice());
        (status, serde_json::from_str::<Value>(&body).unwrap_or_default())
    };
    assert_eq!(get("/api/status", None).1["auth_required"], false);
    assert_eq!([None, Some(TOKEN), Some("wrong")].map(|token| get("/api/health", token).0), [200, 200, 401]);
    assert_eq!([None, Some("wrong"), Some("")].map(|token| get("/api/profiles", token).0), [401; 3]);
    let roster = json!({"profiles": [
        {"name": "default", "display_name": "default", "description": "", "path": machine.root, "is_default": true},
        {"name": "research", "display_name": "research", "description": "", "path": machine.home("research"), "is_default": false},
    ]});
    assert_eq!(get("/api/profiles?profile=research", Some(TOKEN)), (200, roster));

    let mut rpc = server.rpc();
    assert_eq!(rpc.receive(|_| true)["params"]["type"], "gateway.ready");
    assert_eq!(rpc.call("gateway.ping", Value::Null), json!({"ok": true}));
    rpc.call("client.capabilities", json!({"server_requests": true}));
}

#[test]
fn token_host_and_origin_are_checked_before_the_upgrade() {
    let machine = Machine::new();
    let server = Server::start_with(&machine, "--public-url https://bots.example/screens");
    let with_token = format!("/api/ws?{}", Server::token_pair());
    let refusal = |path: &str, headers: &[_]| server.socket(path, headers).err();

    assert_eq!([refusal("/api/ws", &[]), refusal("/api/ws?token=s3cret", &[])], [Some(403); 2]);
    for origin in ["file://", "null", "app://hermes", "http://localhost:3000", "https://bots.example"] {
        assert_eq!(refusal(&with_token, &[("Origin", origin)]), None, "{origin}");
    }
    assert_eq!(refusal(&with_token, &[("Host", "bots.example")]), None);
    for header in [
        ("Origin", "https://evil.example"),
        ("Origin", "http://127.0.0.1.evil.example"),
        ("Host", "evil.example"),
    ] {
        assert_eq!([refusal(&with_token, &[header]), refusal("/api/display/ws", &[header])], [Some(403); 2]);
        assert_eq!(server.get("/", &[header]).0, 403);
    }
}

#[test]
fn only_novnc_scripts_are_served_from_its_folder() {
    let machine = Machine::new();
    let server = Server::start(&machine);
    assert_has(&server.get("/novnc/core/rfb.js", &[]).1, "class RFB");
    for path in
        ["/novnc/vnc.html", "/novnc/app/ui.js", "/novnc/core/../app/ui.js", "/novnc/core/%2e%2e/app/ui.js"]
    {
        assert_eq!(server.get(path, &[]).0, 404, "{path}");
    }
}

#[test]
fn a_bad_call_gets_the_contracts_error_and_the_connection_lives_on() {
    let machine = Machine::new();
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    for (frame, id, code) in [
        ("{not json", Value::Null, -32700),
        (&"[".repeat(100_000), Value::Null, -32700),
        ("[]", Value::Null, -32600),
        (r#"{"id":1}"#, json!(1), -32600),
        (r#"{"id":2.5,"method":"display.status","params":[]}"#, json!(2.5), -32602),
    ] {
        rpc.send(frame);
        let reply = rpc.receive(|frame| frame.get("error").is_some());
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
    }
    for (method, params, expected) in [
        ("display.nothing", json!({}), "-32601: method not found"),
        ("display.switchSandboxImage", json!({}), "5300: no switch of image is pending"),
        ("display.status", json!({"profile": "nobody"}), "4064: there is no profile"),
        ("display.status", json!({"profile": "../.."}), "4064: "),
        ("display.status", json!({"profile": 7}), "4000: invalid params: profile"),
        ("display.stop", json!({"force": "yes"}), "4000: invalid params: force"),
        ("display.stop", json!({"forse": true}), "4000: "),
        ("display.lease.acquire", json!({}), "4000: "),
        ("display.observe", json!({}), "5300: the screen is not running"),
    ] {
        assert_has(&rpc.refusal(method, params), expected);
    }
    assert_eq!(rpc.call("display.status", json!({"profile": null}))["running"], false);
}

#[test]
fn every_client_hears_of_starts_and_stops_whoever_makes_them() {
    let machine = Machine::new();
    let server = Server::start(&machine);
    let (mut actor, mut bystander) = (server.rpc(), server.rpc());
    machine.configure("late", "");
    let late = || json!({"profile": "late"});
    let mut hears = |running: bool| {
        bystander
            .event("display.status", |status| status["profile"] == "late" && status["running"] == running);
        bystander.backlog.clear();
    };

    machine.run("-p late start").ok();
    hears(true);
    assert_eq!(actor.call("display.stop", late())["stopped"], true);
    hears(false);
    assert_eq!(actor.call("display.stop", late())["stopped"], false);

    let status = actor.call("display.start", late());
    hears(true);
    let socket = machine.home("late").join("bot-desktop/rfb.sock");
    let expected = json!({
        "profile": "late", "profile_key": machine.home("late"), "supported": true, "installed": true, "missing": [],
        "running": true, "display": ":20", "socket": socket, "geometry": "1440x900", "install_command": null,
        "blocker": null, "placement": "gateway", "image_switch": null,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(status.get(field), Some(value), "{field}");
    }
    machine.sh(&format!("kill -9 {}", status["pid"]));
    hears(false);
}

#[test]
fn a_ticket_opens_one_display_socket_and_nothing_else() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    let (observed, spare) = (rpc.call("display.observe", json!({})), rpc.call("display.observe", json!({})));
    let ticket = observed["ticket"].as_str().unwrap();
    assert_eq!((ticket.len(), observed["viewer_id"].as_str().unwrap().len()), (43, 22));
    assert_eq!(server.socket(&format!("/api/ws?token={ticket}"), &[]).err(), Some(403));

    let offer = format!("botscreen, botscreen.ticket.{ticket}");
    Viewer::greet(
        rpc,
        &observed,
        server.socket("/api/display/ws", &[("Sec-WebSocket-Protocol", &offer)]).unwrap(),
    );
    let close =
        |query: &str| Viewer::close_of(&mut server.socket(&format!("/api/display/ws?{query}"), &[]).unwrap());
    for query in [&format!("display_ticket={ticket}"), &Server::token_pair(), ""] {
        assert_eq!(close(query), "4401 display ticket missing, expired or used");
    }
    machine.run("stop").ok();
    assert_eq!(
        close(&format!("display_ticket={}", spare["ticket"].as_str().unwrap())),
        "4001 Bot Desktop is not running"
    );
}

#[test]
fn what_is_not_rfb_closes_the_link_and_keeps_the_lease() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    for (message, close) in [
        (Message::text("hi"), "1003 RFB is binary"),
        (Message::binary(vec![99]), "1003 unknown RFB client message type 99"),
    ] {
        let mut holder = Viewer::holding(&server);
        holder.socket.send(message).unwrap();
        assert_eq!(holder.closed(), close);
        assert_eq!(machine.status()["lease"]["holder"], "human");
    }
}

#[test]
fn handshakes_left_half_done_lock_nobody_out() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    for _ in 0..12 {
        let ticket = rpc.call("display.observe", json!({}))["ticket"].take();
        let mut socket = server
            .socket(&format!("/api/display/ws?display_ticket={}", ticket.as_str().unwrap()), &[])
            .unwrap();
        assert_eq!(socket.read().unwrap().into_data(), "RFB 003.008\n");
    }
    Viewer::watching(&server);
}

#[test]
fn a_thumbnail_shows_the_screen_unless_a_person_holds_it() {
    let machine = Machine::new();
    let server = Server::start(&machine);
    assert_eq!(server.rpc().call("display.thumbnail", json!({})), json!({"data_url": null}));
    machine.run("start").ok();
    let (_green, mut viewer) = (Witness::new(&machine), Viewer::watching(&server));

    let url = viewer.rpc.call("display.thumbnail", json!({}))["data_url"].take();
    let jpeg =
        STANDARD.decode(url.as_str().unwrap().strip_prefix("data:image/jpeg;base64,").unwrap()).unwrap();
    let picture = image::load_from_memory(&jpeg).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (960, 600));
    let colour = picture.get_pixel(480, 300).0;
    assert!(
        colour.iter().zip([0x20, 0xc0, 0x40]).all(|(got, wanted)| got.abs_diff(wanted) < 8),
        "{colour:?}"
    );

    viewer.take_over();
    assert_eq!(
        viewer.rpc.call("display.thumbnail", json!({})),
        json!({"data_url": null, "suppressed": "human_has_control"})
    );
}

#[test]
fn a_still_screens_link_is_pinged_and_counts_as_activity() {
    let machine = Machine::started();
    let mut viewer = Viewer::watching(&Server::start(&machine));
    machine.sh("rm $HERMES_HOME/bot-desktop/activity");
    assert!(viewer.socket.read().unwrap().is_ping());
    assert!(machine.state("activity").exists());
}

#[test]
fn a_holder_who_reads_nothing_holds_up_nobody_and_still_loses_control() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut stalled = Viewer::holding(&server);
    // Each request is for 5 MB of raw pixels, far more than the sockets on the way can hold.
    for letter in "abcd".chars() {
        stalled.send(&[3, 0, 0, 0, 0, 0, 5, 160, 3, 132]);
        stalled.key(letter.into(), true);
        stalled.key(letter.into(), false);
        witness.expect(&letter.to_string());
    }
    stalled.pointer(1, 4, 4);
    witness.expect("[+1 4,4]");

    Viewer::holding(&server).type_text("next");
    assert_eq!(witness.take(), "[-1 4,4]next");
}

#[test]
fn up_prints_a_link_whose_token_lasts_and_a_second_up_shares_the_server() {
    let machine = Machine::new();
    machine.configure("second", "");
    let mut up = machine.command("up").begin();
    let link = BufReader::new(up.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let file = machine.root.join("botscreen/token");
    let token = machine.read(&file);
    assert_eq!(link, format!("http://127.0.0.1:9120/#token={}&profile=default", token.trim()));
    assert_eq!((token.trim().len(), file.metadata().unwrap().mode() & 0o777), (43, 0o600));

    assert_eq!(machine.run("-p second up").ok(), link.replace("=default", "=second\n"));
    machine.run("serve").fails("already serving");
    machine.command("up").env("BOTSCREEN_TOKEN", "different").run().fails("with another token");
    machine.sh(&format!("kill -INT {}", up.id()));
    assert!(up.wait().unwrap().success());
    assert_eq!(machine.run("list").ok().matches("running").count(), 2);

    let _stranger = std::net::TcpListener::bind("127.0.0.1:9120").unwrap();
    machine.run("up").fails("choose another address with --listen");
}
