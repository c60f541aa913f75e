//! What holds in every place because one guest owns the screen.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{expect_typed, open_terminal};
use crate::fixture::{
    Bot, DevTools, Mcp, Place, Run, SHIFT, Server, Viewer, assert_has, wait_for, wait_until,
};

const CLIPBOARD: &str = "xclip -o -selection clipboard 2>/dev/null || true";

pub(super) fn the_agent_stays_out_until_the_clean_up_is_done_whatever_stalls_or_dies(bot: &Bot) {
    let machine = &bot.machine;
    machine.dial_as_user();
    machine.run("start").ok();
    let (server, devtools) = (Server::start(machine), DevTools::of(machine));
    let mut person = Viewer::watching(&server);
    let take_over_and_copy = |person: &mut Viewer| {
        person.take_over();
        person.copy("hunter2");
        wait_until("the password to be on the clipboard", || bot.behind_gate(CLIPBOARD) == "hunter2");
    };
    let agents_clipboard = || machine.command("exec -- sh -c").arg(CLIPBOARD).run().ok();

    take_over_and_copy(&mut person);
    bot.signal_xvnc("STOP");
    assert_eq!(person.hand_back()["holder"], "agent");
    // Both wait until the screen is known to hang, which is well before it would be restarted.
    let mut program = machine.command("exec -- true").begin();
    let url = format!("http://{}/json/version", devtools.address);
    let mut client = machine.program("curl").args(["-sf", &url]).begin();
    machine.wait_for_state("unresponsive");
    for waiting in [&mut program, &mut client] {
        assert!(waiting.try_wait().unwrap().is_none_or(|status| !status.success()));
    }
    bot.signal_xvnc("CONT");
    for mut waiting in [program, client] {
        waiting.wait().unwrap();
    }
    assert_eq!(devtools.get("/json/version", &[]).0, 200);
    assert_eq!(agents_clipboard(), "");

    // Hermes hands back while the guest is frozen, and then the guest dies.
    take_over_and_copy(&mut person);
    bot.signal_guest("STOP");
    machine.write(machine.state("lease.json"), r#"{"holder":"agent","epoch":4}"#);
    assert_eq!(bot.behind_gate(CLIPBOARD), "hunter2");
    bot.signal_guest("KILL");
    assert_eq!(agents_clipboard(), "");
    wait_until("the crash to be on record", || {
        machine.history().contains(&"crash: the guest was killed by SIGKILL".to_owned())
    });
}

pub(super) fn a_frozen_or_killed_client_holds_up_nobody_and_leaves_no_button_down(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    open_terminal(bot);
    let (server, mut agent) = (Server::start(machine), Mcp::start(machine, ""));
    let mut person = Viewer::watching(&server);

    agent.begin("computer", json!({"action": "type", "text": "x".repeat(10_000)}));
    wait_until("the typing to begin", || bot.inside("cat /tmp/typed").ends_with('x'));
    agent.dialogue.signal(Signal::SIGSTOP);
    person.take_over();
    person.rpc.call("botscreen.input", json!({"viewer_id": person.id, "text": "mine"}));
    wait_until("the person's text to come last", || bot.inside("cat /tmp/typed").ends_with("xmine"));
    assert!(bot.inside("cat /tmp/typed").len() < 10_000);
    person.hand_back();
    agent.dialogue.signal(Signal::SIGCONT);
    agent.finish().fails("human_has_control");

    let is_button_down =
        || bot.behind_gate(&format!("python3 -c '{}'", include_str!("../scripts/buttons.py"))) != "0\n";
    for victim in ["client", "guest"] {
        let mut agent = Mcp::start(machine, "");
        wait_until("the guest to be frozen in the middle of a drag", || {
            bot.signal_guest("CONT");
            for _ in 0..4 {
                agent.begin("computer", json!({"action": "left_click_drag", "start_coordinate": [9, 300], "coordinate": [9, 600]}));
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
            bot.signal_guest("STOP");
            is_button_down()
        });
        agent.dialogue.signal(Signal::SIGKILL);
        bot.signal_guest(if victim == "guest" { "KILL" } else { "CONT" });
        wait_until("the button to come up", || !is_button_down());
    }
}

pub(super) fn the_actions_of_two_clients_never_interleave(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let [mut first, mut second, mut third] = [(); 3].map(|()| Mcp::start(machine, ""));
    // Once the browser is up, a new tab takes the keyboard from the terminal at once.
    third.call("open_url", json!({})).ok();
    wait_until("the browser's window", || third.call("list_windows", json!({})).json()[0]["focused"] == true);
    open_terminal(bot);

    first.begin("computer", json!({"action": "type", "text": "a".repeat(600)}));
    wait_until("the typing to begin", || bot.inside("cat /tmp/typed").contains('a'));
    second.computer("key", json!({"text": "b", "repeat": 20})).ok();
    first.finish().ok();
    let typed = "a".repeat(600) + &"b".repeat(20);
    expect_typed(bot, &typed);

    first.begin("computer", json!({"action": "type", "text": "c".repeat(600)}));
    wait_until("the typing to begin", || bot.inside("cat /tmp/typed").contains('c'));
    third.call("open_url", json!({"url": "about:blank"})).ok();
    first.finish().ok();
    expect_typed(bot, &(typed + &"c".repeat(600)));
}

pub(super) fn the_programs_of_exec_outlast_a_crash_and_end_with_the_screen(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let scripts = [
        ("plain", "echo $$ >/tmp/plain; exec sleep 600"),
        ("bare", "echo $$ >/tmp/bare; exec env -i sleep 600"),
        ("detached", "setsid sleep 600 >/dev/null 2>&1 & echo $! >/tmp/detached"),
    ];
    let callers = scripts.map(|(_, script)| machine.command("exec -- sh -c").arg(script).begin());
    let pids = scripts.map(|(name, _)| {
        wait_for(name, || bot.inside(&format!("cat /tmp/{name} || true")).trim().parse::<u32>().ok())
    });
    let sleepers = || -> usize {
        if bot.place == Place::Docker {
            pids.iter()
                .filter(|pid| bot.inside(&format!("cat /proc/{pid}/cmdline || true")).starts_with("sleep"))
                .count()
        } else {
            machine.all_named("sleep").len()
        }
    };
    wait_until("the programs to run", || sleepers() == 3);

    bot.signal_xvnc("KILL");
    wait_until("the recovery", || machine.history().last().unwrap().contains("after a crash"));
    assert_eq!(sleepers(), 3);
    machine.run("stop").ok();
    assert_eq!(sleepers(), 0);
    for mut caller in callers {
        caller.wait().unwrap();
    }
}

pub(super) fn status_starts_no_process_and_writes_no_file(bot: &Bot) {
    let machine = &bot.machine;
    let status = || {
        let since = machine.sh("date +%s.%N");
        let mut traced = machine.program("strace");
        traced.args([
            "-f",
            "-o",
            "/tmp/home/trace",
            "-e",
            "trace=%file,fork,vfork",
            "botscreen",
            "status",
            "--json",
        ]);
        let (status, trace) = (traced.run().json(), machine.read("/tmp/home/trace"));
        let signs = ["fork(", "O_WRONLY", "O_RDWR", "O_CREAT", "mkdir", "rename", "unlink", "chmod", "utime"];
        let changes: Vec<_> =
            trace.lines().filter(|call| signs.iter().any(|sign| call.contains(sign))).collect();
        assert_eq!((trace.matches("execve(").count(), changes), (1, Vec::new()));
        if bot.place == Place::Docker && !bot.container().is_empty() {
            let filters = format!("-f container={} -f event=exec_create", bot.container());
            assert_eq!(
                machine
                    .sh(&format!("docker events --since {} --until $(date +%s.%N) {filters}", since.trim())),
                ""
            );
        }
        status
    };
    // An epoch that is higher than any on record.
    machine.program("mkdir").arg(machine.state("")).run().ok();
    machine.write(machine.state("lease.json"), r#"{"holder":"agent","epoch":7}"#);
    assert_eq!(status()["lease"]["epoch"], 7);
    machine.run("start").ok();
    assert_eq!(status()["state"], "running");
    if bot.place != Place::Host {
        bot.tether_of("default").kill();
        let detached = status();
        assert_eq!(detached["state"], "unreachable");
        assert_has(detached["blocker"].as_str().unwrap(), "not attached");
    }
    machine.run("stop").ok();
    let stopped = status();
    assert_eq!((&stopped["state"], &stopped["blocker"]), (&json!("stopped"), &json!(null)));
}

pub(super) fn a_program_of_exec_neither_hears_nor_acts_during_a_hold(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let (server, script) = (Server::start(machine), include_str!("../scripts/listener.py"));
    let note = |name: &str| bot.inside(&format!("cat /tmp/{name} 2>/dev/null || true"));
    let pointer = || bot.behind_gate("xdotool getmouselocation");
    machine.command("exec -- python3 -c").args([script, "/tmp/gated"]).detach();
    bot.behind_gate(&format!("python3 -c '{script}' /tmp/open >/dev/null 2>&1 &"));
    wait_until("both programs", || note("gated") == "listening" && note("open") == "listening");

    let mut person = Viewer::holding(&server);
    person.pointer(0, 99, 99);
    person.sync();
    wait_until("the program that has the real server to act", || pointer().starts_with("x:5 "));
    person.key(SHIFT, true);
    wait_until("it to hear", || note("open") == "heard");
    person.pointer(0, 98, 98);
    person.sync();
    assert_has(&pointer(), "x:98 ");
    person.hand_back();
    wait_until("the other to carry on", || pointer().starts_with("x:5 "));
    bot.inside("touch /tmp/gated.stop");
    wait_until("it to end", || note("gated") != "listening" && !note("gated").is_empty());
    assert_eq!(note("gated"), "nothing");
}
