//! Installing. apt and sudo are the real ones, working on overlays of the system's folders. dnf
//! and pacman are stand-ins, since neither can install on Debian.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::fixture::{Machine, Outcome, Page, Run, Server, assert_has, wait_until};

const PASSWORD: &str = "correct horse";
const NOVNC: &str = "/usr/share/novnc/core/rfb.js";

/// A machine from which noVNC has been removed, with its package in apt's cache.
fn without_novnc() -> Machine {
    let machine = Machine::new();
    for folder in ["/etc", "/usr", "/var"] {
        machine.overlay(folder);
    }
    let tools = crate::fixture::tools();
    machine.sh(&format!(
        "dpkg --purge novnc; cp {}/novnc_*.deb /var/cache/apt/archives/; touch /var/lib/apt/lists",
        tools.display()
    ));
    machine
}

fn give_sudo(machine: &mut Machine, rule: &str) {
    machine.sh(&format!("echo 'nobody:{PASSWORD}' | chpasswd; echo 'Defaults !fqdn, timestamp_timeout=0\nnobody ALL={rule}' >/etc/sudoers"));
    machine.become_user();
}

/// Leaves only the named programs on `PATH`, along with the shell's tools that an install runs.
fn keep_on_path(machine: &mut Machine, programs: &str) {
    machine.sh(&format!(
        "mkdir -p /tmp/few; for name in sh timeout {programs}; do ln -sf $(command -v $name) /tmp/few/; done"
    ));
    machine.variables.push(("PATH", "/tmp/few".to_owned()));
}

#[test]
fn root_installs_what_is_missing_with_apt() {
    let machine = without_novnc();
    let installed = machine.run("install -y");
    assert_has(&installed.stderr, "$ apt-get install -y --no-install-recommends novnc\n");
    assert_has(&installed.stderr, "Setting up novnc");
    assert_eq!(installed.ok(), "Everything is installed.\n");
    assert!(machine.state(NOVNC).exists());
    assert_eq!(machine.run("install").stderr, "");
}

#[test]
fn a_user_with_free_sudo_installs_and_one_who_would_be_asked_gets_the_command() {
    let mut machine = without_novnc();
    give_sudo(&mut machine, "ALL");
    machine.run("install -y").fails("Run this:\nsudo apt-get install -y --no-install-recommends novnc");
    give_sudo(&mut machine, "NOPASSWD:ALL");
    machine.run("install -y").ok();
    assert!(machine.state(NOVNC).exists());
}

#[test]
fn with_neither_root_nor_sudo_the_exact_command_is_printed() {
    let mut machine = Machine::new();
    machine.mount("tmpfs", "/var/lib/apt/lists", "");
    keep_on_path(&mut machine, "apt-get chromium");
    machine.become_user();
    let command = "apt-get update && apt-get install -y --no-install-recommends tigervnc-standalone-server xfce4-panel \
        xfwm4 xfdesktop4 xfce4-settings xfce4-terminal dbus-x11 x11-xserver-utils x11-utils x11-xkb-utils xauth fonts-dejavu-core bubblewrap \
        fonts-noto-cjk fonts-noto-color-emoji librsvg2-common";
    machine.run("install -y").fails(&format!("Run this as root:\n{command}\n"));
    machine.run("start").fails("missing programs: Xvnc, dbus-daemon");
    let status = machine.status();
    assert_eq!(
        [&status["installed"], &status["missing"][0], &status["install_command"]],
        [&json!(false), &json!("Xvnc"), &json!(command)]
    );

    let mut rpc = Server::start(&machine).rpc();
    rpc.call("display.install", json!({}));
    assert_has(rpc.event("display.install.log", |_| true)["line"].as_str().unwrap(), command);
    assert_eq!(rpc.event("display.install.done", |_| true)["code"], -2);
}

#[test]
fn the_sudo_password_is_asked_of_the_caller_alone_and_goes_nowhere_else() {
    let mut machine = without_novnc();
    give_sudo(&mut machine, "ALL");
    let server = Server::start(&machine);
    let (mut caller, mut bystander) = (server.rpc(), server.rpc());
    let mut attempt = |answer: Value| {
        assert_eq!(caller.call("display.install", json!({}))["started"], true);
        let question = caller.receive(|frame| frame["method"] == "display.install.sudo");
        assert_eq!(question["params"], json!({"session_id": "", "profile_key": machine.root}));
        assert_has(&bystander.refusal("display.install", json!({})), "5300: another install is running");
        machine.run("install -y").fails("another install is running");

        caller.send(
            &json!({"jsonrpc": "2.0", "id": question["id"].as_str().unwrap(), "result": answer}).to_string(),
        );
        bystander.event("display.install.done", |_| true)["code"].take()
    };
    assert_eq!(attempt(json!({"value": ""})), -1);
    assert_eq!(attempt(json!({"value": "wrong"})), 1);
    assert_eq!(attempt(json!({"value": PASSWORD})), 0);
    assert!(machine.state(NOVNC).exists());

    let overheard = format!("{:?}", bystander.backlog);
    assert_has(&overheard, "Setting up novnc");
    assert!(!overheard.contains(PASSWORD) && !overheard.contains("display.install.sudo"));
    assert_eq!(machine.sh(&format!("grep -rl '{PASSWORD}' /tmp/home /tmp/layers/var/upper/log || true")), "");
}

#[test]
fn the_pane_offers_the_install_and_then_shows_the_screen() {
    let mut machine = without_novnc();
    let page = Page::open(&machine, "about:blank");
    give_sudo(&mut machine, "ALL");
    let _server = Server::start(&machine);
    page.evaluate(&format!("void setTimeout(() => location.assign({}))", json!(Server::link())));
    page.wait_for_text("This machine lacks noVNC.");
    page.shoot("install");
    page.press("Install");
    page.wait_for_text("The password goes to sudo once");
    page.shoot("sudo");
    page.type_text(&format!("{PASSWORD}\n"));
    page.press("Start");
    page.wait_for_text("Take over");
}

#[test]
fn each_distribution_gets_its_own_packages_and_advice() {
    let mut machine = Machine::new();
    machine.overlay("/etc");
    machine.mount("tmpfs", "/usr/share/novnc", "");
    keep_on_path(&mut machine, "");
    for (manager, release, last_call, advice) in [
        (
            "pacman",
            "ID=arch",
            "ttf-dejavu bubblewrap noto-fonts-cjk noto-fonts-emoji librsvg chromium\n",
            "Arch has noVNC only in the AUR",
        ),
        ("dnf", "ID=fedora", "google-noto-color-emoji-fonts librsvg2 chromium novnc\n", ""),
        ("dnf", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", "chromium novnc\n", "epel-release"),
        ("apt-get", "ID=ubuntu\nID_LIKE=debian", "librsvg2-common novnc\n", "Ubuntu's Chromium is a snap"),
    ] {
        machine.script(manager, "echo \"$@\" >>/tmp/calls");
        machine.sh(&format!(
            "mv /tmp/bin/{manager} /tmp/few/; rm /etc/os-release; echo '{release}' >/etc/os-release"
        ));
        assert_has(&machine.run("install -y").fails("still missing: Xvnc"), advice);
        assert!(machine.read("/tmp/calls").ends_with(last_call), "{}", machine.read("/tmp/calls"));
    }
    assert!(machine.read("/tmp/calls").starts_with("-Sy --noconfirm\n-S --needed --noconfirm tigervnc "));

    machine.script("apt-get", "exit 100");
    machine.sh("mv /tmp/bin/apt-get /tmp/few/");
    assert_eq!(machine.command("install -y").run().code, Some(100));
}

#[test]
fn an_install_from_the_pane_outlives_the_server() {
    let mut machine = Machine::new();
    machine.script(
        "dnf",
        "echo begun; until [ -e /tmp/go ]; do sleep 0.02; done; echo going on; : >/tmp/finished",
    );
    keep_on_path(&mut machine, "dnf sleep");
    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    rpc.call("display.install", json!({}));
    rpc.event("display.install.log", |log| log["line"] == "begun");
    server.kill();
    machine.write("/tmp/go", "");
    wait_until("the install to finish", || machine.state("/tmp/finished").exists());
}

#[test]
fn on_a_terminal_the_user_is_asked_first_and_sudo_asks_for_the_password_itself() {
    let mut machine = without_novnc();
    give_sudo(&mut machine, "ALL");
    let converse = |answers: &[(&str, &str)]| {
        let mut terminal = machine.program("script");
        let mut child =
            terminal.args(["-qefc", "botscreen install", "/tmp/home/shown"]).stdin(Stdio::piped()).begin();
        for (prompt, answer) in answers {
            wait_until(prompt, || machine.read("/tmp/home/shown").contains(prompt));
            writeln!(child.stdin.as_mut().unwrap(), "{answer}").unwrap();
        }
        let _open_until_the_end = child.stdin.take();
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        machine.sh("rm /tmp/home/shown");
        outcome
    };
    assert_has(&converse(&[("[Y/n]", "n")]).stdout, "nothing was installed");
    assert!(!machine.state(NOVNC).exists());

    let shown = converse(&[("[Y/n]", ""), ("password for nobody", PASSWORD)]).ok();
    assert!(shown.contains("Everything is installed") && !shown.contains(PASSWORD), "{shown}");
}
