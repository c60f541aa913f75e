//! A screen that nobody looks after: what happens when its parts, its keeper or a command are killed.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::fixture::{
    Machine, Process, Run, Server, Terminal, Viewer, Witness, assert_has, wait_for, wait_until,
};
use crate::lifecycle::hermes_sees_it_running;

#[test]
fn a_dead_xfce_part_comes_back_and_open_windows_stay() {
    let machine = Machine::started();
    let (server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    let mut holder = Viewer::holding(&server);
    let window = machine.only("xfce4-terminal");
    for part in ["xfce4-panel", "xfwm4", "xfsettingsd"] {
        let old = machine.only(part);
        old.kill();
        assert_eq!(machine.status()["running"], true);
        assert_ne!(machine.only(part), old);
        assert!(machine.history().contains(&format!("crash: {part} was killed by SIGKILL")));
    }
    assert!(window.is_alive());
    // By then the terminal has heard of the new settings daemon, which makes it change its cursors.
    std::thread::sleep(std::time::Duration::from_secs(1));
    // Keys go nowhere for the moment in which a new window manager adopts the window.
    wait_until("the terminal to take keys, with no click", || {
        holder.type_text("x");
        !terminal.typed().is_empty()
    });
}

#[test]
fn a_part_that_is_restarted_the_xfce_way_is_the_keepers_again() {
    let machine = Machine::started();
    let keeper = machine.keeper();
    for (part, flag) in [("xfce4-panel", "--restart"), ("xfsettingsd", "--replace")] {
        let old = machine.only(part);
        machine.command("exec").args([part, flag]).detach();
        wait_until("one of the keeper's own, and no other", || {
            let is_ours =
                |new: &Process| *new != old && new.arguments.contains(&"--sm-client-disable".to_owned());
            let was_restarted =
                machine.history().iter().any(|entry| entry.starts_with(&format!("crash: {part}")));
            matches!(&machine.all_named(part)[..], [new] if was_restarted && is_ours(new) && keeper.descendants().contains(new))
        });
    }
    assert_eq!(machine.status()["state"], "running");
}

#[test]
fn after_xvnc_or_dbus_dies_the_screen_comes_back_with_its_display_and_lease() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut holder = Viewer::holding(&server);
    let (before, env) = (machine.status(), machine.read(machine.state("env")));
    for victim in ["Xvnc", "dbus-daemon"] {
        let xvnc = machine.only("Xvnc");
        machine.only(victim).kill();
        assert_eq!(holder.closed(), "1000 ");
        assert!(hermes_sees_it_running(&machine).is_some(), "Hermes would start a second screen");
        holder.rpc.event("display.status", |status| status["state"] == "recovering");

        // A start during the recovery waits for it, and starts nothing of its own.
        machine.run("start").ok();
        let after = machine.status();
        assert_eq!(
            [&after["display"], &after["pid"], &after["lease"]],
            [&before["display"], &before["pid"], &before["lease"]]
        );
        assert_eq!(machine.read(machine.state("env")), env);
        assert_ne!(machine.only("Xvnc"), xvnc);

        let mut witness = Witness::new(&machine);
        holder = Viewer::attach(&server, json!({"viewer_id": holder.id}), "");
        holder.type_text("back");
        assert_eq!(witness.take(), "back");
    }
    server.kill();
    machine.run("stop --force").ok();
    machine.assert_nothing_runs();
}

#[test]
fn status_does_not_wait_for_the_keeper_to_notice_a_dead_xvnc() {
    let machine = Machine::started();
    machine.keeper().signal(Signal::SIGSTOP);
    machine.only("Xvnc").kill();
    assert_eq!(machine.status()["state"], "recovering");
    machine.run("stop").ok();
    machine.assert_nothing_runs();
}

#[test]
fn what_a_killed_keeper_leaves_is_swept_up_by_the_next_command() {
    let machine = Machine::new();
    machine.script("xfsettingsd", "setsid -f sleep 600\nexec /usr/bin/xfsettingsd \"$@\"");
    machine.run("start").ok();
    let orphan = machine.only("sleep");
    machine.keeper().kill();
    let status = machine.status();
    assert_eq!((&status["running"], &status["last_stop"]["cause"]), (&json!(false), &json!("killed")));
    wait_until("the parts to follow their keeper", || machine.all_named("Xvnc").is_empty());
    assert!(orphan.is_alive());

    assert_has(&machine.run("stop").ok(), "was not running");
    machine.assert_nothing_runs();
    assert_has(&machine.history().join("\n"), "crash: its keeper was killed");
}

#[test]
fn the_next_start_works_after_everything_was_killed_at_once() {
    let machine = Machine::started();
    machine.keeper().signal(Signal::SIGSTOP);
    machine.only("Xvnc").kill();
    machine.processes().iter().for_each(crate::fixture::Process::kill);
    assert!(machine.state("/tmp/.X20-lock").exists() && machine.state("rfb.sock").exists());
    assert_has(&machine.run("start").ok(), "DISPLAY :20");
}

#[test]
fn a_stranger_who_got_the_recorded_pid_is_never_signalled() {
    let machine = Machine::new();
    machine.program("setsid").args(["sleep", "600"]).detach();
    let stranger = machine.only("sleep");
    machine.write(machine.state("launcher.pid"), format!("{} 1798198306.2", stranger.pid));
    machine.write(machine.state("env"), "DISPLAY=:20\n");
    machine.write("/tmp/.X20-lock", stranger.pid.to_string());
    assert_has(&machine.run("stop").ok(), "was not running");
    assert!(stranger.is_alive() && machine.state("/tmp/.X20-lock").exists());
}

#[test]
fn a_crash_loop_stops_the_screen_and_status_says_why() {
    let machine = Machine::started();
    machine.script("Xvnc", "exit 7");
    machine.only("Xvnc").kill();
    let status = machine.wait_for_state("stopped");
    assert_eq!(status["last_stop"]["cause"], "crash_loop");
    assert_has(
        &machine.run("status").stdout,
        "it crashed 6 times in a row; the last time, Xvnc exited with status 7",
    );
    wait_until("the keeper to exit", || machine.processes().is_empty());
    assert!(!machine.state("/tmp/.X20-lock").exists());
}

#[test]
fn a_start_or_stop_that_is_killed_at_any_point_is_repaired_by_the_next_command() {
    let machine = Machine::new();
    let kill_ours = || machine.all_named("botscreen").iter().for_each(crate::fixture::Process::kill);
    // Each file marks one more step of a start. The command and its keeper are killed as it appears.
    for step in ["start.lock", "keeper.lock", "launcher.pid", "rfb.sock", "env"] {
        let mut start = machine.command("start").begin();
        while !machine.state(step).exists() && start.try_wait().unwrap().is_none() {}
        kill_ours();
        start.wait().unwrap();
        machine.run("start").ok();
        machine.only("Xvnc");

        let mut stop = machine.command("stop").begin();
        while step == "env" && !machine.read(machine.state("keeper.json")).contains("stopp") {}
        kill_ours();
        stop.wait().unwrap();
        machine.run("stop").ok();
        machine.assert_nothing_runs();
        machine.sh("rm $HERMES_HOME/bot-desktop/keeper.lock");
    }
}

#[test]
fn a_keeper_finishes_the_start_of_a_command_that_was_killed() {
    let machine = Machine::new();
    machine.script("xfce4-panel", "until [ -e ~/go ]; do sleep 0.02; done; exec /usr/bin/xfce4-panel \"$@\"");
    let mut start = machine.command("start").begin();
    machine.only("xfwm4");
    start.kill().unwrap();
    start.wait().unwrap();
    assert_eq!(machine.status()["state"], "starting");
    let start_lock = std::fs::File::open(machine.state("start.lock")).unwrap();
    assert!(start_lock.try_lock().is_err(), "Hermes would start a second screen");

    machine.write(machine.state("home/go"), "");
    machine.wait_for_state("running");
}

#[test]
fn screens_outlive_the_server_that_started_them() {
    let machine = Machine::new();
    machine.configure("second", "");
    let server = Server::start(&machine);
    let pids = |server: &Server, method| {
        ["default", "second"]
            .map(|name| server.rpc().call(method, json!({"profile": name}))["pid"].as_u64().unwrap())
    };
    let started = pids(&server, "display.start");
    server.kill();
    let server = Server::start(&machine);
    assert_eq!(pids(&server, "display.status"), started);
    Viewer::attach(&server, json!({"profile": "second"}), "");
}

/// No release of Hermes has its launcher, so this one is written from the contract.
#[test]
fn a_screen_of_hermes_own_launcher_is_viewed_captured_and_stopped() {
    let machine = Machine::new();
    machine.script("launcher", include_str!("scripts/hermes-launcher.sh"));
    machine
        .sh("mkdir $HERMES_HOME/bot-desktop; setsid -f launcher >$HERMES_HOME/bot-desktop/launcher.log 2>&1");
    let pid = wait_for("the launcher to publish", || hermes_sees_it_running(&machine));
    assert_has(&machine.run("start").ok(), &format!("running on DISPLAY :33 (1440x900), pid {pid}"));

    machine.sh("mkdir $HERMES_HOME/profiles; cp -a $HERMES_HOME/bot-desktop /tmp/state; mkdir $HERMES_HOME/profiles/copy; mv /tmp/state $HERMES_HOME/profiles/copy/bot-desktop");
    assert_has(&machine.run("-p copy stop").ok(), "was not running");

    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    let mut viewer = Viewer::watching(&server);
    assert_has(
        viewer.rpc.call("display.thumbnail", json!({}))["data_url"].as_str().unwrap(),
        "data:image/jpeg",
    );
    viewer.take_over();
    viewer.type_text("hi");
    assert_eq!(witness.take(), "hi");
    server.kill();

    assert_eq!(machine.run("stop --force").ok(), "default: stopped\n");
    machine.assert_nothing_runs();
    assert!(!machine.state("launcher.pid").exists());
}

#[test]
fn a_screen_with_the_same_path_in_another_container_is_left_alone() {
    let machine = Machine::new();
    machine.script("launcher", include_str!("scripts/hermes-launcher.sh"));
    machine
        .sh("setsid -f unshare --mount sh -c 'mount -t tmpfs tmpfs $HERMES_HOME; launcher' >/dev/null 2>&1");
    machine.only("xfwm4");
    let theirs = machine.only("Xvnc");

    machine.run("start").ok();
    machine.run("stop").ok();
    assert!(theirs.is_alive());
}

#[test]
fn a_cleaner_that_takes_the_x_lock_does_not_make_a_screen_look_dead() {
    let machine = Machine::started();
    machine.sh("rm /tmp/.X20-lock");
    machine.run("status").ok();
    machine.configure("other", "");
    assert_has(&machine.run("-p other start").ok(), "DISPLAY :21");
}

#[test]
fn a_recovering_screen_keeps_its_display_from_other_screens() {
    let machine = Machine::started();
    machine.script("Xvnc", "[ $1 = :1020 ] && exit 1; exec /usr/bin/Xvnc \"$@\"");
    let keeper = machine.keeper();
    machine.only("Xvnc").kill();
    // Frozen in a pause between two tries.
    wait_until("the reservation", || {
        keeper.signal(Signal::SIGSTOP);
        wait_until("the keeper to freeze", || keeper.proc_file("stat").contains(") T "));
        let reserved = machine.read("/tmp/.X20-lock").trim() == keeper.pid.to_string();
        keeper.signal(if reserved { Signal::SIGSTOP } else { Signal::SIGCONT });
        reserved
    });
    machine.configure("other", "");
    assert_has(&machine.run("-p other start").ok(), "DISPLAY :21");
}

#[test]
fn deleting_a_running_profile_ends_its_screen() {
    let machine = Machine::new();
    machine.configure("doomed", "");
    machine.run("-p doomed start").ok();
    // Xfce may add a file while rm is at work.
    machine.sh("until rm -rf $HERMES_HOME/profiles/doomed; do :; done");
    wait_until("the screen to end", || machine.processes().is_empty());
    assert!(!machine.state("/tmp/.X20-lock").exists());
}
