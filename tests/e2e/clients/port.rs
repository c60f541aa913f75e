//! The gate's port: how it compares with Chromium's own, and whose it is while the screen is stopped.

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt as _;

use serde_json::{Value, json};

use crate::fixture::{DevTools, Machine, Mcp, Run, SITE, Server, Site, Viewer, assert_has, wait_until};

/// The status and the body.
fn request(machine: &Machine, address: &str, method: &str, path: &str) -> (String, String) {
    let text = machine.sh(&format!("curl -sX {method} -w '\\n%{{http_code}}' 'http://{address}{path}'"));
    text.rsplit_once('\n').map(|(body, status)| (status.to_owned(), body.to_owned())).unwrap()
}

#[test]
fn each_route_answers_as_on_chromiums_own_port() {
    let (machine, _site) = (Machine::started(), Site::start());
    let flags = "--no-sandbox --no-first-run --disable-background-networking --password-store=basic \
        --user-data-dir=/tmp/plain --remote-debugging-port=9333";
    machine.behind_gate("chromium").args(flags.split(' ')).detach();
    wait_until("the other browser", || TcpStream::connect("127.0.0.1:9333").is_ok());

    let [theirs, ours] = ["127.0.0.1:9333".to_owned(), DevTools::of(&machine).address].map(|address| {
        let ask = |method: &str, path: &str| request(&machine, &address, method, path);
        let json = |method: &str, path: &str| {
            let answer = ask(method, path);
            serde_json::from_str::<Value>(&answer.1).unwrap_or_else(|_| panic!("{address}{path}: {answer:?}"))
        };
        // The page of Chromium's own DevTools would be refused, as any page is.
        let names = |target: &Value| {
            let names = target
                .as_object()
                .unwrap()
                .keys()
                .filter(|name| !["devtoolsFrontendUrl", "faviconUrl"].contains(&name.as_str()));
            names.cloned().collect::<Vec<_>>()
        };
        let (mut version, opened) =
            (json("get", "/json/version"), json("PUT", &format!("/json/new?{SITE}/notes")));
        assert_has(
            version["webSocketDebuggerUrl"].take().as_str().unwrap(),
            &format!("ws://{address}/devtools/browser/"),
        );
        let id = opened["id"].as_str().unwrap();
        let listed = ["/json", "/json/list", "/json/list/"].map(|path| {
            names(json("GET", path).as_array().unwrap().iter().find(|target| target["id"] == id).unwrap())
        });
        let refusals = [
            ("GET", "/json/new"),
            ("GET", "/json/activate/none"),
            ("GET", "/json/close/none"),
            ("GET", "/json/none"),
        ];
        let acts = [("GET", "activate"), ("POST", "activate"), ("GET", "close")];
        json!({
            "version": version,
            "by post": ask("POST", "/json/version/").0,
            "protocol": json("GET", "/json/protocol"),
            "opened": [names(&opened), opened["url"]],
            "listed": listed,
            "refusals": refusals.map(|(method, path)| ask(method, path).0),
            "acts": acts.map(|(method, act)| ask(method, &format!("/json/{act}/{id}"))),
        })
    });
    assert!(ours["protocol"]["domains"].as_array().unwrap().len() > 40);
    for (name, expected) in theirs.as_object().unwrap() {
        assert!(
            ours[name] == *expected,
            "{name}: {:.999} against {:.999}",
            ours[name].to_string(),
            expected.to_string()
        );
    }
}

#[test]
fn a_stopped_screens_port_stays_ours_and_a_client_starts_the_screen_where_a_tool_call_would() {
    let machine = Machine::started();
    let devtools = DevTools::of(&machine);
    let is_free = || TcpListener::bind(&devtools.address).is_ok();
    machine.run("stop").ok();
    assert!(is_free(), "with no server and no `mcp`, nothing keeps it");

    // The server comes while the screen runs, and gets the socket from that.
    machine.run("start").ok();
    let server = Server::start(&machine);
    let await_keepers = |count: usize| {
        wait_until("the port's keepers", || {
            machine.sh("ss -Hlx | grep -c botscreen-devtools || true").trim() == count.to_string()
        });
    };
    await_keepers(2);
    machine.run("stop").ok();
    assert!(!is_free());
    let (status, reason) = devtools.get("/json/version", &[]);
    assert_eq!(status, 503);
    assert_has(&reason, "the screen is stopped");

    machine.configure("default", "auto_start: true");
    let stranger = machine.program("curl").uid(65534).args(["-s", &devtools.address]).run().ok();
    assert_has(&stranger, "another OS user");
    assert_eq!(machine.status()["state"], "stopped");
    devtools.browser().call("Browser.getVersion", json!({}));
    assert_eq!(DevTools::of(&machine).address, devtools.address);

    // A hold that has outlasted its screen keeps that stopped.
    Viewer::holding(&server);
    machine.run("shutdown").ok();
    assert_eq!(devtools.get("/json/version", &[]), (423, "human_has_control".to_owned()));
    machine.run("release --force").ok();

    machine.configure("default", "");
    let _agent = Mcp::start(&machine, "--auto-start");
    await_keepers(2);
    // The server, which may not start the screen, leaves the client to this one.
    assert_eq!(devtools.get("/json/version", &[]).0, 200);
    machine.run("stop").ok();
    server.kill();
    assert!(!is_free());
    assert_eq!(devtools.get("/json/version", &[]).0, 200);
}
