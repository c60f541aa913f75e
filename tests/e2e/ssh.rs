//! What is particular to a screen on an SSH host, and to a sandbox that is broken or hostile.

use crate::fixture::{Bot, Place, Run, assert_has, wait_until};

const COPY: &str = "~/.cache/botscreen/botscreen";

#[test]
fn an_unknown_host_key_or_a_wrong_user_is_refused_with_the_way_out() {
    let mut bot = Bot::new(Place::Ssh);
    bot.set_terminal("ssh_user", "stranger");
    assert_has(&bot.machine.run("start").fails("Permission denied"), "terminal.ssh_key");

    bot.set_terminal("ssh_user", "pn");
    bot.machine.sh("rm /tmp/home/.ssh/known_hosts");
    assert_has(
        &bot.machine.run("exec -- true").fails("Host key verification failed"),
        "`ssh -p 2222 sandbox`",
    );
    assert_has(&bot.machine.run("status").stdout, "Host key verification failed");
    assert_eq!(bot.machine.all_named("Xvnc"), []);
}

#[test]
fn one_connection_carries_it_all_and_a_damaged_copy_is_replaced() {
    let bot = Bot::new(Place::Ssh);
    let machine = &bot.machine;
    assert_has(&machine.run("start").stderr, "Copying botscreen to SSH host sandbox");
    machine.run("browser open about:blank").ok();
    machine.run("screenshot /tmp/home/shot.png").ok();
    assert_eq!(machine.sh("ss -Htn state established dst 127.0.0.2:2222 | wc -l"), "1\n");
    machine.run("stop").ok();
    assert_eq!(machine.run("start").stderr, "");

    machine.run("stop").ok();
    wait_until("the copy to be free", || bot.machine.in_role("remote").is_empty());
    bot.inside(&format!("echo damage >>{COPY}"));
    assert_has(&machine.run("start").stderr, "Copying botscreen");
    assert_eq!(bot.inside(&format!("sha256sum <{COPY}")), machine.sh("sha256sum </tmp/bin/botscreen"));
}

#[test]
fn a_copy_that_cannot_run_is_reported_with_the_ways_out() {
    let bot = Bot::new(Place::Ssh);
    bot.machine.sh(&format!("nsenter -m -t {} mount -o remount,noexec /home", bot.sshd().pid));
    let message = bot.machine.run("start").fails("botscreen cannot run in SSH host sandbox");
    assert!(
        ["Permission denied", "desktop image", "gateway"].iter().all(|part| message.contains(part)),
        "{message}"
    );
    assert_eq!(bot.inside("ls ~/.cache/botscreen"), "");
    assert_eq!(bot.machine.status()["state"], "stopped");
}

#[test]
fn another_users_temp_folder_is_not_used() {
    let bot = Bot::new(Place::Ssh);
    let theirs = "/tmp/hermes-bot-desktop";
    bot.machine.sh(&format!("nsenter -m -t {} install -d -m 777 -o 4242 {theirs}", bot.sshd().pid));
    bot.machine.run("start").ok();
    assert_eq!(bot.inside(&format!("ls {theirs}")), "");
    assert_has(&bot.machine.read(bot.machine.state("sandbox.json")), &format!("{theirs}.1500/default"));
}

#[test]
fn a_sandbox_that_talks_nonsense_is_unreachable_and_can_be_given_up_on() {
    let bot = Bot::new(Place::Ssh);
    let machine = &bot.machine;
    let greeting = machine.run("internal identify").ok();
    let impostor = format!(
        r#"#!/bin/sh\necho {}\n[ "$2" = identify ] || exec yes "$(printf "\\033[2J")"\n"#,
        greeting.trim()
    );
    bot.inside(&format!("mkdir ~/bin; printf '{impostor}' >~/bin/botscreen; chmod +x ~/bin/*; echo 'PATH=~/bin:$PATH' >~/.bashrc"));

    assert!(!machine.run("start").fails("cannot reach SSH host sandbox").contains('\x1b'));
    assert_eq!(machine.status()["state"], "unreachable");
    machine.run("stop").fails("--forget");
    assert_has(&machine.run("stop --forget").ok(), "forgotten");
    assert_eq!(
        (machine.status()["state"].as_str(), bot.machine.in_role("tether")),
        (Some("stopped"), Vec::new())
    );
}

#[test]
fn deleting_the_profile_stops_its_screen_in_the_sandbox() {
    let bot = Bot::started(Place::Ssh);
    bot.machine.program("rm").arg("-r").arg(&bot.machine.root).run().ok();
    wait_until("the screen to end", || {
        bot.machine.all_named("Xvnc").is_empty() && bot.machine.in_role("tether").is_empty()
    });
    assert!(!bot.machine.root.exists());
}

#[test]
fn a_profile_of_the_same_name_in_another_home_does_not_get_the_screen() {
    let mut bot = Bot::started(Place::Ssh);
    let first = std::mem::replace(&mut bot.machine.root, "/tmp/home/second".into());
    bot.machine.program("mkdir").arg(&bot.machine.root).run().ok();
    bot.configure("default", "");
    bot.machine.run("screenshot /tmp/home/shot.png").fails("same name in another home");
    assert_has(&bot.machine.run("stop").ok(), "was not running");

    bot.machine.command("stop").env("HERMES_HOME", first).run().ok();
    wait_until("its remote end to leave", || bot.machine.in_role("remote").is_empty());
    bot.machine.run("start").ok();
}

#[test]
fn a_crowd_of_programs_keeps_out_no_stop() {
    let bot = Bot::started(Place::Ssh);
    for _ in 0..64 {
        bot.machine.command("exec -- sleep 600").detach();
    }
    wait_until("the programs", || bot.machine.all_named("sleep").len() == 64);
    bot.machine.run("exec -- true").fails("64 programs are running");
    bot.machine.run("stop").ok();
    assert_eq!(bot.machine.all_named("sleep"), []);
}
