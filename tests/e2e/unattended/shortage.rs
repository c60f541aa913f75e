//! A machine with no tasks or descriptors left.

use std::net::TcpStream;

use serde_json::json;

use crate::fixture::{Cgroup, Machine, Mcp, Run, Server, Viewer, assert_has, wait_until};

#[test]
fn with_no_tasks_left_nothing_panics_a_hand_back_works_and_all_is_well_once_there_is_room() {
    let machine = Machine::new();
    machine.configure("other", "");
    let group = Cgroup::of(&machine, "pids");
    group.command("botscreen start").run().ok();
    let server = Server::run(&mut group.command("botscreen serve 2>/tmp/server.log"));
    let mut agent = Mcp::with(&mut group.command("botscreen mcp 2>/tmp/mcp.log"));
    let mut person = Viewer::holding(&server);
    person.close(None);
    // The server's spare threads end by themselves.
    wait_until("an idle server", || server.process().proc_file("status").contains("Threads:\t2\n"));
    group.set("pids.max", "1");

    assert_has(&group.command("botscreen list").run().ok(), "other");
    group
        .command("botscreen -p other start")
        .run()
        .fails("the limit of processes and threads has been reached");
    assert_eq!(person.hand_back()["holder"], "agent");
    agent.call("screen_status", json!({})).ok();
    assert_has(
        &agent.call("open_url", json!({"url": "about:blank"})).text(),
        "the limit of processes and threads",
    );

    group.set("pids.max", "max");
    agent.call("open_url", json!({"url": "data:text/html,<title>Room</title>"})).ok();
    person.take_over();
    group.set("pids.max", "1");
    group.command("botscreen stop --force").run().ok();
    for log in ["/tmp/server.log".into(), "/tmp/mcp.log".into(), machine.state("launcher.log")] {
        assert!(!machine.read(&log).contains("panicked"), "{}", machine.read(&log));
    }
}

#[test]
fn with_no_descriptors_left_the_server_says_so_and_still_takes_a_hand_back() {
    let machine = Machine::started();
    let server = Server::run(machine.program("prlimit").args(["--nofile=100:100", "botscreen", "serve"]));
    let mut person = Viewer::holding(&server);
    let crowd: Vec<_> = (0..120).map(|_| TcpStream::connect(&server.address).unwrap()).collect();
    assert_has(
        &std::io::read_to_string(crowd.last().unwrap()).unwrap(),
        "has reached its limit of open files",
    );
    assert_eq!(person.hand_back()["holder"], "agent");
    drop(crowd);
    wait_until("room", || server.process().descriptors() < 40);
    assert_eq!(Viewer::watching(&server).take_over()["holder"], "human");
}
