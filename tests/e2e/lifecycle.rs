//! Starting and stopping, and the contract that Hermes's own tools rely on.

use std::collections::HashSet;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::json;

use crate::fixture::{Machine, Outcome, Run, Server, Terminal, Viewer, Witness, assert_has, wait_until};

/// Hermes's own test of a running screen. Gives the pid that it would signal.
pub(crate) fn hermes_sees_it_running(machine: &Machine) -> Option<i32> {
    let recorded = machine.read(machine.state("launcher.pid"));
    let (pid, started) = recorded.trim().split_once(' ')?;
    let script = format!(
        "awk -v hz=$(getconf CLK_TCK) '/^btime/ {{ boot = $2 }} END {{ printf \"%.2f\", boot + $22 / hz }}' /proc/stat /proc/{pid}/stat"
    );
    let actual: f64 = machine.sh(&script).parse().ok()?;
    let published = machine.read(machine.state("env")).contains("DISPLAY=:");
    (published && (actual - started.parse::<f64>().ok()?).abs() < 0.01).then(|| pid.parse().unwrap())
}

#[test]
fn start_returns_a_usable_desktop_and_stop_leaves_nothing() {
    let machine = Machine::new();
    assert_eq!(machine.run("status").code, Some(1));
    assert_eq!(machine.run("stop").ok(), "default: was not running\n");

    assert_has(&machine.run("start").ok(), "default: running on DISPLAY :20 (1440x900)");
    let windows = machine.on_screen("xwininfo").args(["-root", "-tree"]).run().ok();
    for window in ["\"Xfwm4\"", "\"Xfce4-panel\")  1440x29"] {
        assert_has(&windows, window);
    }
    assert_eq!(machine.all_named("xfce4-session"), []);
    let keeper = machine.keeper();
    machine.run("start").ok();
    assert_eq!(machine.keeper(), keeper);
    assert_has(&machine.run("status").ok(), "control: agent");

    assert_eq!(machine.run("stop").ok(), "default: stopped\n");
    machine.assert_nothing_runs();
    for gone in ["env", "launcher.pid", "rfb.sock", "activity", "/tmp/.X20-lock", "/tmp/.X11-unix/X20"] {
        assert!(!machine.state(gone).exists(), "{gone}");
    }
}

#[test]
fn xfdesktop_runs_only_for_a_backdrop_that_a_person_has_chosen() {
    let machine = Machine::started();
    let restart_after = |change: &str| {
        let property = "/backdrop/screen0/monitorVNC-0/workspace0";
        let arguments = format!("-c xfce4-desktop -n -t int -p {property}/{change}");
        machine.on_screen("xfconf-query").args(arguments.split(' ')).run().ok();
        machine.run("stop").ok();
        machine.run("start").ok();
    };
    // xfconfd writes the file anew, in its own spelling.
    restart_after("backdrop-cycle-timer -s 5");
    assert_has(
        &machine.read(machine.state("xdg/xfce4/xfconf/xfce-perchannel-xml/xfce4-desktop.xml")),
        "cycle",
    );
    assert_eq!(machine.all_named("xfdesktop"), []);
    restart_after("image-style -s 5");
    machine.only("xfdesktop");
}

#[test]
fn stop_ends_programs_that_detach_hide_and_ignore_it() {
    let machine = Machine::new();
    let stubborn = "setsid -f env -i sh -c 'trap \"\" TERM HUP; exec sleep 600'";
    machine.script("xfsettingsd", &format!("{stubborn}\nexec /usr/bin/xfsettingsd \"$@\""));
    machine.run("start").ok();
    machine.only("sleep");
    machine.run("stop").ok();
    machine.assert_nothing_runs();
}

#[test]
fn a_screen_is_closed_to_the_network_and_to_other_users() {
    let mut machine = Machine::new();
    machine.variables.extend(
        [("OPENAI_API_KEY", "sk-hush"), ("https_proxy", "http://me:hush@proxy.test"), ("TZ", "UTC")]
            .map(|(name, value)| (name, value.to_owned())),
    );
    machine.run("start").ok();

    // The DevTools gate and the proxy's forwarder.
    assert_eq!(machine.sh("ss -Hltun | awk '{ print $5 }' | cut -d: -f1"), "127.0.0.1\n127.0.0.1\n");
    for (name, mode) in [("", 0o700), ("rfb.sock", 0o600), ("Xauthority", 0o600), ("env", 0o600)] {
        assert_eq!(machine.state(name).metadata().unwrap().mode() & 0o777, mode, "{name}");
    }
    assert_ne!(machine.on_screen("xdpyinfo").env("XAUTHORITY", "/dev/null").run().code, Some(0));
    for process in machine.processes() {
        assert!(!process.proc_file("environ").contains("hush"), "{process:?}");
    }
    assert_has(&machine.only("xfce4-panel").proc_file("environ"), "TZ=UTC");

    let cookie = machine.on_screen("xauth").arg("list").run().ok();
    machine.run("stop").ok();
    machine.run("start").ok();
    assert_ne!(machine.on_screen("xauth").arg("list").run().ok(), cookie);
}

#[test]
fn hermes_takes_the_screen_for_its_own_and_can_stop_it() {
    let machine = Machine::new();
    machine.write(machine.state("display"), "131");
    machine.run("start").ok();
    let pid = hermes_sees_it_running(&machine).unwrap();
    let keys: Vec<_> = machine
        .read(machine.state("env"))
        .lines()
        .map(|line| line.split('=').next().unwrap().to_owned())
        .collect();
    assert_eq!(
        keys,
        [
            "DBUS_SESSION_BUS_ADDRESS",
            "DISPLAY",
            "XAUTHORITY",
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME"
        ]
    );
    assert_eq!(machine.read("/tmp/.X131-lock").trim(), machine.only("Xvnc").pid.to_string());

    // Hermes holds this lock while it stops a screen.
    let start_lock = std::fs::File::open(machine.state("start.lock")).unwrap();
    start_lock.lock().unwrap();
    killpg(Pid::from_raw(pid), Signal::SIGTERM).unwrap();
    wait_until("the screen to end", || machine.processes().is_empty());
    assert_eq!(machine.read(machine.state("display")), "131");
}

#[test]
fn numbers_in_use_are_passed_over_even_beyond_89() {
    let machine = Machine::new();
    for number in 20..90 {
        machine.write(format!("/tmp/.X{number}-lock"), format!("{:10}\n", std::process::id()));
    }
    let address = SocketAddr::from_abstract_name("/tmp/.X11-unix/X90").unwrap();
    let _server_with_another_tmp = UnixListener::bind_addr(&address).unwrap();
    assert_has(&machine.run("start").ok(), "DISPLAY :91 ");
}

#[test]
fn a_failed_start_gives_the_cause_and_the_end_of_the_log() {
    let machine = Machine::new();
    // The two scripts share a file.
    machine.configure("default", "confine: false");
    // What the other programs print as they are ended must not crowd it out.
    machine
        .script("xfce4-panel", "trap 'seq 1000 >&2; exit' TERM; touch /tmp/go; while :; do sleep 0.02; done");
    machine.script("xfwm4", "until [ -e /tmp/go ]; do sleep 0.02; done; echo no theme today >&2; exit 3");
    let message = machine.run("start").fails("cannot start screen \"default\": xfwm4 exited with status 3");
    assert_has(&message, "no theme today");
    wait_until("the keeper to exit", || machine.processes().is_empty());
    assert_eq!(machine.status()["last_stop"]["cause"], "start_failed");
    assert!(!machine.state("display").exists());
}

#[test]
fn stop_refuses_while_a_person_holds_unless_forced() {
    let machine = Machine::started();
    let server = Server::start(&machine);
    let mut viewer = Viewer::holding(&server);
    machine.run("stop").fails("a person has control");
    assert_has(&viewer.rpc.refusal("display.stop", json!({})), "5300 viewer_mismatch");
    viewer.sync();

    machine.run("stop --force").ok();
    let status = machine.status();
    assert_eq!((&status["running"], &status["lease"]["holder"]), (&json!(false), &json!("agent")));
}

#[test]
fn the_dock_is_seeded_once_with_the_programs_that_exist() {
    let machine = Machine::new();
    machine.script("mousepad", "");
    machine.run("start").ok();
    let names =
        || machine.sh("cat $HERMES_HOME/bot-desktop/xdg/xfce4/panel/launcher-*/hermes.desktop | grep ^Name=");
    let files = if Path::new("/usr/bin/thunar").exists() { "Name=Files\n" } else { "" };
    assert_eq!(names(), format!("Name=Terminal\nName=Browser\n{files}Name=Text Editor\n"));

    let size = ["-c", "xfce4-panel", "-p", "/panels/panel-2/size"];
    machine.on_screen("xfconf-query").args(size).args(["-s", "60"]).run().ok();
    machine.run("stop").ok();
    machine.run("start").ok();
    assert_eq!(machine.on_screen("xfconf-query").args(size).run().ok(), "60\n");
}

#[test]
fn profiles_are_made_chosen_and_listed_by_hermes_rules() {
    let mut machine = Machine::new();
    machine.run("profile create Research").ok();
    machine.run("profile create research").fails("exists already");
    machine.run("profile create root").fails("reserved");
    machine.run("-p reserch status").fails("there is no profile \"reserch\"");
    for outside in ["..", "../..", "a/b", "/etc", ".hidden"] {
        machine.run(&format!("-p {outside} start")).fails("is not a profile name");
        machine.run(&format!("profile create {outside}")).fails("is not a profile name");
    }

    machine.configure("research", "geometry: 800X600");
    machine.write(machine.root.join("active_profile"), "\u{feff}research\r\n");
    assert_has(&machine.run("start").ok(), "research: running on DISPLAY :20 (800x600)");
    let rows = machine.run("list --json").json();
    assert_eq!(
        (&rows[0]["profile"], &rows[0]["running"], &rows[1]["running"]),
        (&json!("default"), &json!(false), &json!(true))
    );
    assert!((20..1000).contains(&rows[1]["memory_mb"].as_u64().unwrap()), "{rows}");
    assert_has(&machine.run("list").ok(), "research  running  host   :20");

    machine.run("profile create other").ok();
    machine.root = machine.home("other");
    assert_eq!(machine.status()["profile"], "other");
    assert_eq!(machine.run("status --json -p default").json()["profile_key"], "/tmp/home/.hermes");
}

#[test]
fn a_bot_confined_to_a_sandbox_gets_no_screen_on_the_host() {
    let machine = Machine::new();
    machine.write(machine.root.join("config.yaml"), "terminal:\n  backend: modal\n");
    machine.run("start").fails("set bot_desktop.placement to gateway");
    machine.run("exec -- true").fails("set bot_desktop.placement to gateway");
    assert_eq!(machine.status()["placement"], "terminal:modal");

    // Nor does it keep one that was started before it was confined.
    machine.configure("default", "");
    machine.run("start").ok();
    machine.write(machine.root.join(".env"), "TERMINAL_ENV=daytona");
    machine.configure("default", "geometry: big");
    machine.run("exec -- true").fails("now in a sandbox");
    machine.write(machine.root.join(".env"), "TERMINAL_ENV=ssh");
    machine.run("exec -- true").fails("ssh_host is not set");
    machine.run("stop").ok();

    // The files of a screen that Hermes runs in an instance of its own are left as they are.
    machine.configure("default", "placement: gateway");
    machine.write(machine.state("sandbox.json"), r#"{"display":":20","backend":"SingularityEnvironment"}"#);
    machine.write(machine.state("env"), "DISPLAY=:20\n");
    machine.run("start").fails("hermes computer-use screen stop");
    machine.run("stop").fails("hermes computer-use screen stop");
    assert!(machine.state("env").exists());
    machine.assert_nothing_runs();
}

#[test]
fn eight_profiles_at_once_get_eight_displays() {
    let machine = Machine::new();
    let starts: Vec<_> = (0..8)
        .map(|bot| {
            machine.configure(&format!("bot{bot}"), "");
            // Half of them share no allocation lock with the rest, like another user's screens.
            machine
                .command(&format!("-p bot{bot} start"))
                .env("XDG_RUNTIME_DIR", format!("/tmp/run{}", bot % 2))
                .begin()
        })
        .collect();
    let lines = starts.into_iter().map(|start| Outcome::from(start.wait_with_output().unwrap()).ok());
    let displays: HashSet<_> = lines.map(|line| line.split(' ').nth(4).unwrap().to_owned()).collect();
    assert_eq!((displays.len(), machine.all_named("Xvnc").len()), (8, 8));
    assert_eq!(machine.run("list").ok().matches("running").count(), 8);
}

#[test]
fn one_profile_started_eight_times_at_once_gets_one_xvnc() {
    let machine = Machine::new();
    let starts: Vec<_> = (0..8).map(|_| machine.command("start").begin()).collect();
    let lines: HashSet<_> =
        starts.into_iter().map(|start| Outcome::from(start.wait_with_output().unwrap()).ok()).collect();
    assert_eq!((lines.len(), machine.all_named("Xvnc").len()), (1, 1));
}

#[test]
fn a_copy_of_a_running_profile_is_stopped_and_cannot_stop_the_original() {
    let machine = Machine::new();
    machine.configure("original", "");
    machine.run("-p original start").ok();
    let xvnc = machine.only("Xvnc");
    for (copy, flags) in [("copy", "-a"), ("linked", "-al")] {
        machine.sh(&format!("cd $HERMES_HOME/profiles; cp {flags} original {copy}"));
        let status = machine.run(&format!("-p {copy} status --json")).json();
        assert_eq!((&status["state"], &status["last_stop"]), (&json!("stopped"), &json!(null)));
        assert_has(&machine.run(&format!("-p {copy} stop")).ok(), "was not running");
    }
    assert_has(&machine.run("-p linked start").ok(), "DISPLAY :21");
    machine.run("-p linked stop").ok();
    machine.run("-p original status").ok();
    assert_eq!(machine.only("Xvnc"), xvnc);
}

/// A home of 200 bytes, with spaces and letters beyond ASCII.
pub(crate) fn move_to_long_home(machine: &mut Machine) {
    let start = "/tmp/home/größe 100% 目录/";
    machine.root = format!("{start}{}", "x".repeat(200 - start.len())).into();
    machine.configure("default", "");
}

#[test]
fn a_long_home_starts_and_can_be_used() {
    let mut machine = Machine::new();
    move_to_long_home(&mut machine);
    machine.run("start").ok();
    let (server, terminal) = (Server::start(&machine), Terminal::open(&machine));
    Viewer::holding(&server).type_text("deep");
    terminal.expect("deep");
    assert_has(&machine.run("doctor").ok(), "Hermes cannot dial more than 107");
}

#[test]
fn a_read_only_socket_folder_needs_no_remount() {
    let machine = Machine::new();
    machine.mount("tmpfs", "/tmp/.X11-unix", "mode=1777");
    machine.sh("mount -o remount,ro /tmp/.X11-unix");
    machine.run("start").ok();
    machine.on_screen("xdpyinfo").run().ok();
    assert_eq!(machine.sh("ls /tmp/.X11-unix"), "");
}

#[test]
fn nothing_locks_or_blanks_the_screen() {
    let machine = Machine::new();
    machine.script("locker", "touch /tmp/locked");
    machine.overlay("/etc");
    machine.write(
        "/etc/xdg/autostart/locker.desktop",
        "[Desktop Entry]\nType=Application\nName=Locker\nExec=locker\n",
    );
    machine.run("start").ok();
    assert_has(&machine.on_screen("xset").arg("q").run().ok(), "timeout:  0 ");
    for switch in ["/saver/enabled", "/lock/enabled"] {
        assert_eq!(
            machine.on_screen("xfconf-query").args(["-c", "xfce4-screensaver", "-p", switch]).run().ok(),
            "false\n"
        );
    }
    assert!(!Path::new("/tmp/locked").exists());
}

/// The machine's own clock is left alone. To a reader, a step looks like a start time that is off.
#[test]
fn a_step_of_the_clock_leaves_a_live_screen_live() {
    let machine = Machine::started();
    let keeper = machine.keeper();
    keeper.signal(Signal::SIGSTOP);
    machine.write(machine.state("launcher.pid"), format!("{} 1000000000.00", keeper.pid));
    assert_eq!(hermes_sees_it_running(&machine), None);
    machine.run("status").ok();
    machine.run("start").ok();
    assert_eq!(machine.keeper(), keeper);

    keeper.signal(Signal::SIGCONT);
    wait_until("the keeper to correct the time", || hermes_sees_it_running(&machine) == Some(keeper.pid));
}

#[test]
fn an_ordinary_user_can_run_a_screen() {
    let mut machine = Machine::new();
    machine.become_user();
    machine.run("start").ok();
    let (server, mut witness) = (Server::start(&machine), Witness::new(&machine));
    Viewer::holding(&server).type_text("hi");
    assert_eq!(witness.take(), "hi");
    server.kill();
    machine.run("stop --force").ok();
    machine.assert_nothing_runs();
}

#[test]
fn another_container_sees_the_screen_and_leaves_it_alone() {
    let machine = Machine::started();
    let elsewhere = |command| {
        machine.program("unshare").args(["--pid", "--fork", "--mount-proc", "botscreen", command]).run()
    };
    assert_eq!(elsewhere("start").ok(), "default: running on DISPLAY :20 (1440x900)\n");
    elsewhere("stop").fails("its keeper runs in another container");
    machine.only("Xvnc");
}
