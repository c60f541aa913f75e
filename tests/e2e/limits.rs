//! The server's limits, and what is left after load. Past a limit, the owner still gets in.

use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use serde_json::json;

use crate::fixture::{Machine, Rpc, Server, Viewer, Witness, assert_has, timeout, wait_until};
use crate::links::{connect, token};

fn allow_many_sockets() {
    let (_, hard) = getrlimit(RLIMIT_NOFILE).unwrap();
    setrlimit(RLIMIT_NOFILE, hard.min(16_384), hard).unwrap();
}

fn display_path(rpc: &mut Rpc) -> String {
    format!(
        "/api/display/ws?display_ticket={}",
        rpc.call("display.observe", json!({}))["ticket"].as_str().unwrap()
    )
}

#[test]
fn a_message_too_large_or_too_deep_is_refused_with_the_cause() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    for path in [format!("/api/ws?{}", Server::token_pair()), display_path(&mut rpc)] {
        let mut socket = server.socket(&path, &[]).unwrap();
        // The head of a frame is enough.
        socket
            .get_mut()
            .write_all(&[&[0x82, 0xff][..], &1_048_577_u64.to_be_bytes(), &[0; 4]].concat())
            .unwrap();
        assert_eq!(Viewer::close_of(&mut socket), "1009 a message can have at most 1048576 bytes");
    }
    rpc.send(&"[".repeat(129));
    assert_has(
        &rpc.receive(|frame| frame["error"]["code"] == -32700).to_string(),
        "recursion limit exceeded",
    );
    rpc.call("gateway.ping", json!({}));

    let mut socket = TcpStream::connect(&server.address).unwrap();
    socket.write_all(&format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(65_536)).as_bytes()[..65_536]).unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 431");
}

#[test]
fn idle_sockets_and_failed_logins_do_not_keep_the_owner_out() {
    allow_many_sockets();
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut early = Viewer::holding(&server);
    let mut idle: Vec<_> = (0..700).map(|_| TcpStream::connect(&server.address).unwrap()).collect();
    server.rpc().call("gateway.ping", json!({}));
    idle[0].set_read_timeout(Some(timeout())).unwrap();
    assert_eq!(idle[0].read_to_end(&mut Vec::new()).unwrap(), 0);
    wait_until("the oldest to have made room", || server.process().descriptors() < 512 + 30);

    let statuses: Vec<_> = (0..601).map(|_| connect(&server, "wrong").err().unwrap()).collect();
    assert_eq!(statuses, [vec![403; 600], vec![429]].concat());
    let refusal = server.get("/metrics", &[("Authorization", "Bearer wrong")]);
    assert_eq!(refusal, (429, "too many failed logins in a minute: the limit is 600\n".to_owned()));
    assert_eq!(server.socket("/api/display/ws?display_ticket=wrong", &[]).err(), Some(429));

    early.sync();
    connect(&server, &token(&machine, "")).unwrap();
    let mut witness = Witness::new(&machine);
    Viewer::holding(&server).type_text("in");
    witness.expect("in");
}

#[test]
fn a_link_that_takes_all_that_it_may_leaves_the_owner_and_other_links_their_share() {
    let machine = Machine::started();
    let (server, greedy) = (Server::start(&machine), token(&machine, "--watch"));
    let mut connections: Vec<_> = (0..64).map(|_| connect(&server, &greedy).unwrap()).collect();
    assert_eq!(connect(&server, &greedy).err(), Some(429));

    let mut rpc = connections.pop().unwrap();
    let _viewers: Vec<_> =
        connections.drain(..16).map(|rpc| Viewer::over(&server, rpc, json!({}), "")).collect();
    let mut refused = server.socket(&display_path(&mut rpc), &[]).unwrap();
    assert_eq!(Viewer::close_of(&mut refused), "1013 too many viewers of this screen: the limit is 16");
    for _ in 0..64 {
        display_path(&mut rpc);
    }
    assert_eq!(rpc.refusal("display.observe", json!({})), "5300: too many open tickets: the limit is 64");

    Viewer::over(&server, connect(&server, &token(&machine, "")).unwrap(), json!({}), "");
    Viewer::holding(&server);
    drop(rpc);
    wait_until("its place to be free", || connect(&server, &greedy).is_ok());
}

#[test]
fn the_owner_has_limits_too() {
    allow_many_sockets();
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut viewers: Vec<_> = (0..32).map(|_| Viewer::watching(&server)).collect();
    let mut refused = server.socket(&display_path(&mut viewers[0].rpc), &[]).unwrap();
    assert_eq!(Viewer::close_of(&mut refused), "1013 too many viewers of this screen: the limit is 32");
    let _more: Vec<_> = (32..1024).map(|_| server.rpc()).collect();
    assert_eq!(server.socket(&format!("/api/ws?{}", Server::token_pair()), &[]).err(), Some(429));
}

#[test]
fn a_viewer_that_stops_reading_is_sent_no_more_and_holds_up_nobody() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let (mut stalled, mut holder) = (Viewer::watching(&server), Viewer::holding(&server));
    for _ in 0..50 {
        // The whole screen, which is 5 MB.
        stalled.send(&[3, 0, 0, 0, 0, 0, 0x05, 0xa0, 0x03, 0x84]);
        holder.type_text("a");
        witness.expect("a");
    }
    let taken = server.metric(r#"sent_bytes_total{profile="default"}"#);
    let sockets_hold: f64 = machine
        .sh("cut -f3 /proc/sys/net/ipv4/tcp_[rw]mem")
        .lines()
        .map(|size| size.parse::<f64>().unwrap())
        .sum();
    assert!(taken > 0.0 && taken < sockets_hold + 1e6, "{taken} bytes were taken from Xvnc");
}

#[test]
fn a_link_that_asks_for_thumbnails_and_reads_none_holds_up_no_others() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut stalled = server.socket(&format!("/api/ws?token={}", token(&machine, "--watch")), &[]).unwrap();
    // The id comes back in each reply, and so soon fills the socket.
    let call = json!({"id": "x".repeat(900_000), "method": "display.thumbnail"}).to_string();
    stalled.get_ref().set_write_timeout(Some(std::time::Duration::from_secs(3))).unwrap();
    while stalled.send(call.as_str().into()).is_ok() {}
    assert!(server.rpc().call("display.thumbnail", json!({}))["data_url"].is_string());
}

#[test]
fn connects_and_restarts_leave_no_descriptor_task_or_process_behind() {
    let machine = Machine::new();
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    // Counted with the screen stopped. The descriptors that watch a keeper come and go with each look at its status.
    let mut cycle = |connects: usize| {
        rpc.call("display.start", json!({}));
        (0..connects).for_each(|index| Viewer::watching(&server).close((index % 2 == 0).then_some(1000)));
        rpc.call("display.stop", json!({}));
        assert_eq!(machine.processes().len(), 1);
    };
    cycle(1);
    let counts = || (server.process().descriptors(), server.metric("server_tasks"));
    let before = counts();
    (0..3).for_each(|_| cycle(50));
    wait_until("no more than before", || {
        let after = counts();
        after.0 <= before.0 && after.1 <= before.1
    });
}

#[test]
fn with_no_inotify_instance_left_events_still_arrive() {
    let mut machine = Machine::new();
    machine.limit_inotify(0);
    machine.run("start").ok();
    assert_has(&machine.run("doctor").stdout, "no inotify instance left");
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    rpc.call("display.status", json!({}));
    machine
        .write(machine.state("lease.json"), r#"{"holder": "human", "viewer_id": "by-hermes", "epoch": 1}"#);
    rpc.event("display.lease", |event| event["lease"]["holder"] == "human");
    wait_until("the keeper to note it", || machine.history().last().unwrap().starts_with("takeover"));

    machine.run("release --force").ok();
    machine.configure("default", "idle_stop_minutes: 0.01");
    rpc.event("display.status", |status| status["last_stop"]["cause"] == "idle");
}
