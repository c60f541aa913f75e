//! Who holds the lease, through takeovers, dropped links and damage.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::fixture::{Machine, Run, Server, Viewer, Witness, assert_has, wait_until};

fn stored(machine: &Machine) -> Value {
    serde_json::from_str(&machine.read(machine.state("lease.json"))).unwrap()
}

#[test]
fn the_file_has_hermes_format_and_the_epoch_counts_real_changes() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let (mut first, mut second) = (Viewer::watching(&server), Viewer::watching(&server));

    let lease =
        first.rpc.call("display.lease.acquire", json!({"viewer_id": first.id, "reason": "2FA"}))["lease"]
            .take();
    let (since, hash) = (&lease["since"], &hex::encode(Sha256::digest(&first.id))[..12]);
    assert_eq!(
        stored(&machine),
        json!({"holder": "human", "viewer_id": first.id, "since": since, "reason": "2FA", "epoch": 1})
    );
    assert_eq!(
        lease,
        json!({"holder": "human", "viewer_id": null, "viewer_hash": hash, "since": since, "reason": "2FA", "epoch": 1})
    );
    assert_eq!(
        second.rpc.event("display.lease", |_| true),
        json!({"profile_key": machine.root, "lease": lease})
    );
    assert_eq!(first.take_over(), lease);
    assert_eq!(second.hand_back(), lease);

    assert_eq!(second.take_over()["epoch"], 2);
    assert_eq!(first.closed(), "4000 control-taken");
    assert_eq!(second.hand_back()["epoch"], 3);
    machine.run("release --force").ok();
    assert_eq!((&stored(&machine)["viewer_id"], &stored(&machine)["epoch"]), (&Value::Null, &json!(3)));

    // Having handed back, it is a watcher again, and watchers are never closed.
    Viewer::holding(&server);
    second.sync();
}

#[test]
fn a_writer_waits_for_hermes_lock() {
    let machine = Machine::new();
    machine.write(machine.state("lease.lock"), "");
    let lock = std::fs::File::open(machine.state("lease.lock")).unwrap();
    lock.lock().unwrap();
    let release = machine.command("release --force").begin();
    wait_until("it to open the lock", || {
        machine.sh(&format!("ls -l /proc/{}/fd 2>&1 || true", release.id())).contains("lease.lock")
    });
    machine.write(machine.state("lease.json"), r#"{"holder":"human","viewer_id":"x","epoch":41}"#);
    lock.unlock().unwrap();
    assert!(release.wait_with_output().unwrap().status.success());
    assert_eq!(stored(&machine)["epoch"], 42);
}

#[test]
fn a_viewer_id_works_only_where_it_was_given() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let (watcher, holder, mut stranger) = (Viewer::watching(&server), Viewer::holding(&server), server.rpc());

    assert_has(&stranger.refusal("display.lease.acquire", json!({"viewer_id": " "})), "5300: ");
    assert_has(
        &stranger.refusal("display.lease.acquire", json!({"viewer_id": watcher.id})),
        "5300 viewer_mismatch",
    );
    assert_has(
        &stranger.refusal("display.lease.release", json!({"viewer_id": watcher.id})),
        "5300 viewer_mismatch",
    );
    assert_has(&stranger.refusal("display.lease.release", json!({})), "5300 viewer_mismatch");
    machine.run("release").fails("pass --force");
    assert_ne!(stranger.call("display.observe", json!({"viewer_id": watcher.id}))["viewer_id"], watcher.id);
    stranger.call("display.lease.release", json!({"viewer_id": "someone", "force": true}));
    assert_eq!(stored(&machine)["viewer_id"], holder.id);

    assert_eq!(stranger.call("display.lease.release", json!({"force": true}))["lease"]["holder"], "agent");
    assert!(
        !format!("{:?}{}", stranger.backlog, machine.read(machine.state("history.jsonl")))
            .contains(&holder.id)
    );
}

#[test]
fn only_a_deliberate_close_hands_back() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    for (query, code, holder) in [
        ("", Some(1000), "agent"),
        ("", Some(1001), "agent"),
        ("", None, "human"),
        ("", Some(4000), "human"),
        ("&on_close=keep", Some(1001), "human"),
    ] {
        let mut viewer = Viewer::attach(&server, json!({}), query);
        viewer.take_over();
        viewer.close(code);
        assert_eq!(stored(&machine)["holder"], holder, "{query} {code:?}");
    }
    Viewer::watching(&server).close(Some(1000));
    assert_eq!(stored(&machine)["holder"], "human");
}

#[test]
fn a_holder_gets_control_back_after_a_dropped_link_and_a_killed_server() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut half_dead = Viewer::holding(&server);
    half_dead.pointer(1, 3, 3);
    half_dead.sync();
    let (id, lease) = (half_dead.id.clone(), stored(&machine));

    let mut resumed = Viewer::attach(&server, json!({"viewer_id": id}), "");
    wait_until("the old link's button to come up", || !witness.anything_down());
    resumed.type_text("pass");
    server.kill();

    let server = Server::start(&machine);
    let mut resumed = Viewer::attach(&server, json!({"viewer_id": id}), "");
    resumed.type_text("word");
    assert_eq!((witness.take().as_str(), stored(&machine)), ("[+1 3,3][-1 3,3]password", lease));
    assert_eq!(resumed.hand_back()["holder"], "agent");
}

#[test]
fn a_damaged_lease_locks_everyone_out_and_its_repair_keeps_the_epoch_rising() {
    let machine = Machine::started();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    // Hermes has been at work, and an editor has left a byte order mark.
    machine.write(machine.state("lease.json"), "\u{feff}{\"holder\":\"agent\",\"epoch\":7}");
    let mut epoch = machine.status()["lease"]["epoch"].as_u64().unwrap();
    assert_eq!(epoch, 7);
    wait_until("the keeper to have seen it", || {
        machine.read(machine.state("epoch.json")).contains(r#""floor":7"#)
    });

    let damages: [&[u8]; 6] =
        [b"{}", b"[]", b"", b"\xff\xfe{", br#"{"holder":"robot"}"#, &vec![b' '; 100_000]];
    for damage in damages {
        machine.write(machine.state("lease.json"), damage);
        let lease = machine.status()["lease"].take();
        assert_eq!((&lease["holder"], &lease["epoch"]), (&json!("human"), &json!(epoch)));
        machine.run("stop").fails("lease.json is damaged");
        machine.run("screenshot shot.png").fails("human_has_control");

        let mut viewer = Viewer::attach(&server, json!({"viewer_id": "unreadable-lease"}), "");
        viewer.type_text("x");
        assert_eq!(witness.take(), "");
        assert_eq!(viewer.rpc.call("display.thumbnail", json!({}))["suppressed"], "human_has_control");

        machine.run("release --force").ok();
        epoch += 1;
        assert_eq!(
            (&stored(&machine)["holder"], &stored(&machine)["epoch"]),
            (&json!("agent"), &json!(epoch))
        );
    }
}

#[test]
fn a_full_disk_refuses_a_takeover_and_never_a_hand_back_or_a_stop() {
    let machine = Machine::new();
    machine.mount("tmpfs", machine.state(""), "size=4m,mode=700");
    machine.run("start").ok();
    let server = Server::start(&machine);
    let mut holder = Viewer::holding(&server);
    let fill = || machine.sh("cat /dev/zero >>$HERMES_HOME/bot-desktop/filler 2>/dev/null || true");
    fill();

    assert_has(&machine.run("doctor").stdout, "is full");
    assert_eq!(holder.hand_back()["holder"], "agent");
    machine.run("exec -- true").ok();
    fill();
    assert_has(
        &holder.rpc.refusal("display.lease.acquire", json!({"viewer_id": holder.id})),
        "No space left on device",
    );
    assert_eq!(stored(&machine)["holder"], "agent");

    machine.sh("rm $HERMES_HOME/bot-desktop/filler");
    holder.take_over();
    server.kill();
    fill();
    machine.run("stop --force").ok();
    assert_eq!(stored(&machine)["holder"], "agent");
    machine.assert_nothing_runs();
    fill();
    machine.run("start").fails("No space left on device");
}

#[test]
fn events_of_the_lease_go_on_after_the_state_folder_is_replaced() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut viewer = Viewer::holding(&server);
    viewer.hand_back();
    machine.run("stop").ok();
    machine.sh("mv $HERMES_HOME/bot-desktop /tmp/old");
    machine.run("start").ok();

    let hash = Viewer::watching(&server).take_over()["viewer_hash"].take();
    let event = viewer.rpc.event("display.lease", |event| event["lease"]["viewer_hash"] == hash);
    assert!(event["lease"]["epoch"].as_u64() >= Some(2), "{event}");
}
