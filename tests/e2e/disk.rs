//! How the server uses the disk.

use std::os::fd::AsRawFd as _;

use serde_json::json;

use crate::fixture::{Machine, Run, Server, Viewer, Witness, wait_until};

#[test]
fn a_disk_that_hangs_stalls_only_the_screen_that_is_on_it() {
    let machine = Machine::started();
    machine.configure("slow", "");
    machine.run("-p slow start").ok();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut stalled = Viewer::attach(&server, json!({"profile": "slow"}), "");

    // A FUSE mount whose daemon never answers. Closing the device ends the stall.
    let device = std::fs::File::options().read(true).write(true).open("/dev/fuse").unwrap();
    let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", device.as_raw_fd());
    machine.mount("fuse", machine.home("slow").join("bot-desktop"), &options);
    stalled.key(0x61, true);
    for method in ["display.status", "display.thumbnail", "display.observe"] {
        stalled.rpc.send(
            &json!({"jsonrpc": "2.0", "id": method, "method": method, "params": {"profile": "slow"}})
                .to_string(),
        );
    }
    let stuck = format!("cat /proc/{}/task/*/stat | grep -c ') D ' || true", server.process().pid);
    wait_until("the server to wait for the disk", || machine.sh(&stuck).trim().parse::<u32>().unwrap() >= 4);

    let mut person = Viewer::holding(&server);
    person.type_text("alive");
    witness.expect("alive");
    assert_eq!(person.hand_back()["holder"], "agent");
    assert_eq!(stalled.rpc.call("display.status", json!({}))["state"], "running");
    assert!(!stalled.rpc.has_frame(|frame| frame["id"] == "display.status"));
    drop(device);
}

#[test]
fn profiles_are_listed_again_only_when_one_has_come_or_gone() {
    let machine = Machine::new();
    machine.configure("other", "");
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    // The server has watched everything once it has heard of a change in each kind of folder.
    let mut change_lease = |epoch: u64| {
        machine.write(
            machine.home("other").join("bot-desktop/lease.json"),
            json!({"holder": "agent", "epoch": epoch}).to_string(),
        );
        rpc.event("display.lease", |event| event["lease"]["epoch"] == epoch);
    };
    change_lease(1);
    let pid = server.process().pid.to_string();
    machine.program("strace").args(["-f", "-o", "/tmp/trace", "-e", "trace=openat", "-p", &pid]).detach();
    let mut epoch = 1;
    wait_until("the trace to begin", || {
        epoch += 1;
        change_lease(epoch);
        machine.read("/tmp/trace").contains("lease.json")
    });
    let listings = || machine.read("/tmp/trace").matches("/profiles\"").count();

    // What Hermes does all day.
    machine.sh("cd $HERMES_HOME; mkdir sessions profiles/other/sessions; rmdir sessions; botscreen link --revoke-all");
    change_lease(epoch + 1);
    assert_eq!(listings(), 0);

    machine.run("profile create new").ok();
    rpc.event("botscreen.bots", |_| true);
    wait_until("a listing", || listings() > 0);
}
