//! The idle stop, which needs no server.
//!
//! Time is not waited out: a test backdates `activity`, as if the half hour had passed.

use std::os::unix::net::UnixStream;

use crate::fixture::{Machine, Run, Server, Viewer, assert_has, wait_until};

fn let_an_hour_pass(machine: &Machine) {
    machine.sh("touch -d '1 hour ago' $HERMES_HOME/bot-desktop/activity");
}

/// Returns once the keeper has thought it over, and asserts that it kept the screen.
pub(crate) fn assert_survives_an_hour(machine: &Machine) {
    let_an_hour_pass(machine);
    // The keeper corrects this file in the same pass in which it judges idleness, or in a later one.
    let right = machine.read(machine.state("launcher.pid"));
    for _ in 0..2 {
        machine.write(machine.state("launcher.pid"), format!("{right}1"));
        wait_until("the keeper's next pass", || machine.read(machine.state("launcher.pid")) == right);
    }
    assert_eq!(machine.status()["state"], "running");
}

#[test]
fn a_screen_that_nobody_uses_stops_by_itself_and_says_so() {
    let machine = Machine::new();
    machine.configure("default", "idle_stop_minutes: 0.001");
    machine.run("start").ok();
    assert_eq!(machine.wait_for_state("stopped")["last_stop"]["cause"], "idle");
    assert_has(&machine.run("status").stdout, "nobody used it for 0.001 min");
    wait_until("the keeper to exit", || machine.processes().is_empty());
}

#[test]
fn a_person_in_control_keeps_it_running_with_no_link_and_no_server() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    Viewer::holding(&server).close(None);
    server.kill();
    assert_survives_an_hour(&machine);

    machine.run("release --force").ok();
    wait_until("the idle stop", || {
        let_an_hour_pass(&machine);
        machine.status()["state"] == "stopped"
    });
}

#[test]
fn a_viewer_of_a_still_picture_keeps_it_running_whoever_relays_it() {
    let machine = Machine::started();
    let mut viewer = UnixStream::connect(machine.state("rfb.sock")).unwrap();
    std::io::Read::read_exact(&mut viewer, &mut [0; 12]).unwrap();
    // Programs on the screen are connected to Xvnc as well, and must not count.
    assert_survives_an_hour(&machine);

    drop(viewer);
    wait_until("the idle stop", || {
        let_an_hour_pass(&machine);
        machine.status()["state"] == "stopped"
    });
}

#[test]
fn a_running_command_keeps_it_running_and_one_left_in_the_background_does_not() {
    let machine = Machine::started();
    let script =
        "exec 3>&1; touch /tmp/began; until [ -e /tmp/done ]; do sleep 0.05; done; sleep 600 >&- 2>&- &";
    let mut command = machine.command("exec sh -c").arg(script).begin();
    wait_until("the command", || machine.state("/tmp/began").exists());
    assert_survives_an_hour(&machine);

    machine.write("/tmp/done", "");
    assert!(command.wait().unwrap().success());
    wait_until("the idle stop", || {
        let_an_hour_pass(&machine);
        machine.status()["state"] == "stopped"
    });
}

#[test]
fn zero_means_never_and_a_new_limit_needs_no_restart() {
    let machine = Machine::new();
    machine.configure("default", "idle_stop_minutes: 0");
    machine.run("start").ok();
    assert_survives_an_hour(&machine);
    machine.configure("default", "idle_stop_minutes: soon");
    assert_survives_an_hour(&machine);

    // An editor moves the file aside while it saves.
    machine.sh("mv $HERMES_HOME/config.yaml $HERMES_HOME/config.yaml~");
    machine.configure("default", "idle_stop_minutes: 0");
    assert_survives_an_hour(&machine);

    machine.configure("default", "idle_stop_minutes: 30\n  geometry: ${KEPT_FROM_THE_KEEPER}");
    assert_eq!(machine.wait_for_state("stopped")["last_stop"]["cause"], "idle");
}
