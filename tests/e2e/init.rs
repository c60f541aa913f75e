//! botscreen as pid 1, as a uid with no name, and under a service manager.

use std::os::unix::net::UnixDatagram;

use nix::sys::signal::Signal;

use crate::browser::{assert_signed_in, sign_in};
use crate::fixture::{
    Machine, Process, Run, Server, Site, Terminal, Viewer, assert_has, timeout, wait_for, wait_until,
};

/// Runs `serve` as pid 1 of a new namespace, and gives the `unshare` that waits for it, and it.
fn boot(machine: &Machine) -> (std::process::Child, Process) {
    let unshare =
        machine.program("unshare").args(["--pid", "--fork", "--mount-proc", "botscreen", "serve"]).begin();
    wait_until("the server", || machine.run("health").code == Some(0));
    let is_init = |process: &Process| {
        process.proc_file("status").lines().any(|line| line.starts_with("NSpid") && line.ends_with("\t1"))
    };
    (unshare, machine.processes().into_iter().find(is_init).unwrap())
}

/// Runs a script as `docker exec` would.
fn inside(machine: &Machine, init: &Process, script: &str) -> String {
    machine.program("nsenter").args(["-p", "-m", "-t", &init.pid.to_string(), "sh", "-ec", script]).run().ok()
}

#[test]
fn as_pid_1_it_reaps_orphans_and_stops_screens_in_order_on_sigterm() {
    let (machine, _site) = (Machine::new(), Site::start());
    machine.run("health").fails("does not answer");
    let (unshare, init) = boot(&machine);
    inside(&machine, &init, "for _ in $(seq 50); do (sleep 0.1 &); done");
    wait_until("only the server to be left", || {
        init.proc_file(&format!("task/{}/children", init.pid)).split_whitespace().count() == 1
    });

    inside(&machine, &init, "botscreen start");
    sign_in(&machine);
    machine.write(machine.state("lease.json"), r#"{"holder": "human", "viewer_id": "someone", "epoch": 1}"#);
    // As an impatient operator would.
    wait_until("init to end", || {
        init.signal(Signal::SIGTERM);
        !init.is_alive()
    });
    assert_eq!(unshare.wait_with_output().unwrap().status.code(), Some(0));
    machine.assert_nothing_runs();
    let status = machine.status();
    assert_eq!([&status["last_stop"]["cause"], &status["lease"]["holder"]], ["requested", "human"]);

    machine.run("release --force").ok();
    machine.run("start").ok();
    assert_signed_in(&machine);
}

#[test]
fn under_another_init_a_flag_has_it_stop_the_screens_all_the_same() {
    let machine = Machine::new();
    assert_has(&machine.run("--init start").stderr, "default: stopped");
    machine.assert_nothing_runs();
}

#[test]
fn a_shutdown_stops_the_screens_though_the_active_profile_is_gone() {
    let machine = Machine::started();
    machine.write(machine.root.join("active_profile"), "gone");
    machine.run("shutdown").ok();
    machine.assert_nothing_runs();
}

#[test]
fn started_as_root_it_hands_the_home_to_its_user_and_keeps_no_capability() {
    let mut machine = Machine::new();
    machine.variables.push(("BOTSCREEN_USER", "nobody".to_owned()));
    let (_unshare, init) = boot(&machine);
    inside(&machine, &init, "botscreen start");
    for process in [init, machine.only("Xvnc")] {
        let status = process.proc_file("status");
        assert_has(&status, "Uid:\t65534\t65534\t65534\t65534");
        assert_eq!(
            status
                .lines()
                .filter(|line| line.starts_with("Cap") && line.ends_with("\t0000000000000000"))
                .count(),
            5,
            "{status}"
        );
    }
    assert_eq!(machine.sh("find /tmp/home ! -user nobody"), "");
}

#[test]
fn a_home_that_is_someones_already_stays_theirs() {
    let mut machine = Machine::new();
    machine.variables.push(("BOTSCREEN_USER", "nobody".to_owned()));
    machine.sh("chown -R 4321:4321 /tmp/home");
    assert_has(&boot(&machine).1.proc_file("status"), "Uid:\t4321\t");
    assert_eq!(machine.sh("find /tmp/home ! -user 4321"), "");
}

#[test]
fn a_home_that_root_has_used_is_not_given_away() {
    let mut machine = Machine::new();
    machine.variables.push(("BOTSCREEN_USER", "nobody".to_owned()));
    machine.write(machine.root.join(".env"), "API_KEY=secret");
    machine.run("--init list").fails(".hermes/.env is root's");
    assert_eq!(machine.sh("find /tmp/home ! -user root"), "");
}

#[test]
fn a_uid_with_no_name_and_no_home_gets_a_desktop_and_a_browser() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    machine.become_uid(54321);
    machine.variables.push(("HOME", "/nonexistent".to_owned()));
    machine.run("start").ok();
    let (server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let mut viewer = Viewer::holding(&server);
    viewer.type_text("hello");
    terminal.expect("hello");
    viewer.hand_back();
    machine.dial_as_user();
    sign_in(&machine);
}

#[test]
fn with_no_writable_tmp_a_start_says_so() {
    let machine = Machine::new();
    let script = "mount --bind /tmp/home /tmp/home; mount -o remount,bind,ro /tmp; botscreen start";
    machine.program("unshare").args(["--mount", "sh", "-ec", script]).run().fails("cannot write in /tmp");
}

#[test]
fn systemd_hears_that_it_is_ready_alive_and_stopping_and_the_journal_gets_levels() {
    let machine = Machine::new();
    let manager = UnixDatagram::bind("/tmp/notify").unwrap();
    manager.set_read_timeout(Some(timeout())).unwrap();
    let script = "exec 2>/tmp/journal; JOURNAL_STREAM=$(stat -c %d:%i /tmp/journal) WATCHDOG_PID=$$ exec botscreen serve --listen 0.0.0.0:9120";
    machine
        .program("sh")
        .args(["-c", script])
        .env("NOTIFY_SOCKET", "/tmp/notify")
        .env("WATCHDOG_USEC", "300000")
        .detach();
    let hear = || {
        let mut message = [0; 200];
        // A signal can end the read early.
        let length = wait_for("a notice", || manager.recv(&mut message).ok());
        String::from_utf8_lossy(&message[..length]).into_owned()
    };
    assert_eq!(
        [hear(), hear(), hear()],
        ["READY=1\nSTATUS=Listening on 0.0.0.0:9120\n", "WATCHDOG=1\n", "WATCHDOG=1\n"]
    );
    assert!(machine.read("/tmp/journal").starts_with("<4>0.0.0.0:9120 is open to the network"));
    machine.only("botscreen").signal(Signal::SIGTERM);
    wait_until("the farewell", || hear() == "STOPPING=1\n");
}
