//! One behaviour suite, run against every place.

mod guest;

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use serde_json::json;

use self::guest::{
    a_frozen_or_killed_client_holds_up_nobody_and_leaves_no_button_down,
    a_program_of_exec_neither_hears_nor_acts_during_a_hold, status_starts_no_process_and_writes_no_file,
    the_actions_of_two_clients_never_interleave,
    the_agent_stays_out_until_the_clean_up_is_done_whatever_stalls_or_dies,
    the_programs_of_exec_outlast_a_crash_and_end_with_the_screen,
};
use crate::errand::files::files_get_in_and_out_and_outlast_the_screen;
use crate::fixture::{Bot, DevTools, Mcp, Place, Run, Server, Viewer, assert_has, timeout, wait_until};
use crate::unattended::hangs::a_hang_is_reported_and_the_holder_decides_on_the_restart;

macro_rules! run_in {
    ($($module:ident ($place:ident): [$($behaviour:ident),*],)*) => {$(
        mod $module {$(
            #[test]
            fn $behaviour() {
                super::$behaviour(&super::Bot::new(super::Place::$place));
            }
        )*}
    )*};
}

macro_rules! suite {
    (everywhere: [$($all:ident),*], sandboxes: [$($sandbox:ident),*], with_an_engine: [$($engine:ident),*],) => {
        run_in! {
            host(Host): [$($all),*],
            docker(Docker): [$($all,)* $($sandbox,)* $($engine),*],
            ssh(Ssh): [$($all,)* $($sandbox),*],
            apptainer(Apptainer): [$($all,)* $($sandbox,)* $($engine),*],
        }
    };
}

suite! {
    everywhere: [
        the_lease_decides_who_acts_and_sees,
        the_agents_commands_work_and_a_stop_leaves_nothing,
        the_browser_is_behind_the_lease_and_keeps_its_cookies,
        a_crash_is_mended_and_the_idle_stop_waits_for_the_person,
        the_agent_stays_out_until_the_clean_up_is_done_whatever_stalls_or_dies,
        a_frozen_or_killed_client_holds_up_nobody_and_leaves_no_button_down,
        the_actions_of_two_clients_never_interleave,
        the_programs_of_exec_outlast_a_crash_and_end_with_the_screen,
        status_starts_no_process_and_writes_no_file,
        files_get_in_and_out_and_outlast_the_screen,
        a_program_of_exec_neither_hears_nor_acts_during_a_hold
    ],
    sandboxes: [the_screen_is_found_again_whatever_was_killed_or_changed, a_cut_link_during_a_takeover_is_not_a_stop, a_hang_is_reported_and_the_holder_decides_on_the_restart],
    with_an_engine: [a_sandbox_killed_during_a_takeover_stops_the_screen_and_keeps_the_lease],
}

/// Opens a terminal with the focus, which copies all that is typed to a file.
pub(crate) fn open_terminal(bot: &Bot) {
    let terminal =
        "xfce4-terminal --disable-server -T witness -x sh -c 'stty -icanon; exec cat >/tmp/typed' &";
    bot.machine
        .command("exec -- env LANG=C.UTF-8 sh -c")
        .arg(format!("exec >/dev/null 2>&1; {terminal}"))
        .run()
        .ok();
    wait_until("the terminal to have the focus", || {
        bot.machine.run("exec -- xdotool getwindowfocus getwindowname").stdout == "witness\n"
            && bot.inside("ls /tmp").contains("typed")
    });
}

#[track_caller]
pub(crate) fn expect_typed(bot: &Bot, expected: &str) {
    let (begun, typed) = (Instant::now(), || bot.inside("cat /tmp/typed"));
    while typed().len() < expected.len() && begun.elapsed() < timeout() {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(typed(), expected);
}

/// What the gate answers a program beside the screen, which finds it as Hermes's browser tool does.
fn gate_inside(bot: &Bot) -> String {
    let data = if bot.place == Place::Host { bot.folder() } else { "$HOME/.hermes/bot-desktop".to_owned() };
    let port = format!("$(head -1 {data}/browser-profile/DevToolsActivePort)");
    bot.inside(&format!("curl -s -o /dev/null -w '%{{http_code}}' http://127.0.0.1:{port}/json/version"))
}

fn the_lease_decides_who_acts_and_sees(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    open_terminal(bot);
    let (server, mut agent) = (Server::start(machine), Mcp::start(machine, ""));
    let mut viewer = Viewer::watching(&server);
    viewer.type_text("watcher");
    agent.computer("type", json!({"text": "bot 你好 "})).ok();
    assert_has(
        viewer.rpc.call("display.thumbnail", json!({}))["data_url"].as_str().unwrap(),
        "data:image/jpeg",
    );

    viewer.take_over();
    viewer.type_text("person");
    viewer.rpc.call("botscreen.input", json!({"viewer_id": viewer.id, "text": "人 "}));
    viewer.copy("hunter2");
    agent.computer("type", json!({"text": "never"})).fails("human_has_control");
    agent.computer("screenshot", json!({})).fails("human_has_control");
    machine.run("exec -- true").fails("human_has_control");
    assert_eq!(viewer.rpc.call("display.thumbnail", json!({}))["suppressed"], "human_has_control");
    if bot.place != Place::Host {
        assert!(!bot.inside(&format!("cat {}/lease.json", bot.folder())).contains(&viewer.id));
    }

    viewer.hand_back();
    assert_eq!(machine.run("exec -- xclip -o -selection clipboard").stdout, "");
    viewer.type_text("late");
    agent.computer("type", json!({"text": "again"})).ok();
    expect_typed(bot, "bot 你好 person人 again");

    // A takeover in the middle of an action ends it there.
    agent.begin("computer", json!({"action": "type", "text": "x".repeat(4000)}));
    wait_until("the typing to begin", || bot.inside("cat /tmp/typed").ends_with('x'));
    viewer.take_over();
    viewer.type_text("!");
    agent.finish().fails("human_has_control");
    wait_until("the person's key to come last", || bot.inside("cat /tmp/typed").ends_with("x!"));
}

fn the_agents_commands_work_and_a_stop_leaves_nothing(bot: &Bot) {
    let machine = &bot.machine;
    if bot.place == Place::Host {
        machine.run("start").ok();
    }
    // In a sandbox, the first use starts the screen.
    let mut agent = Mcp::start(machine, "");
    agent.computer("mouse_move", json!({"coordinate": [285, 208]})).ok();
    assert_has(&machine.run("exec -- xdotool getmouselocation").ok(), "x:321 y:234");
    agent.computer("left_click", json!({"coordinate": [5000, 1]})).fails("outside the 1280x800 screen");
    assert_eq!(agent.call("list_windows", json!({})).json(), json!([]));
    // A start does not wait for the backdrop to be painted.
    wait_until("both kinds of screenshot to show the backdrop", || {
        machine.run("screenshot /tmp/home/shot.png").ok();
        let saved = *image::open("/tmp/home/shot.png").unwrap().into_rgb8().get_pixel(700, 300);
        // The model's is shrunk, and may be a JPEG.
        let shrunk = *agent.computer("screenshot", json!({})).picture().get_pixel(622, 266);
        saved.0[2] > 0x40 && saved.0.iter().zip(shrunk.0).all(|(one, other)| one.abs_diff(other) < 8)
    });

    agent
        .call(
            "open_url",
            json!({"url": "data:text/html,<button onclick=\"this.after('Pressed')\">Go</button>"}),
        )
        .ok();
    let button = crate::fixture::reference(&agent.call("read_page", json!({})).ok(), "Go");
    assert_has(&agent.call("page", json!({"steps": [{"action": "click", "ref": button}]})).ok(), "Pressed\n");

    machine.sh("head -c 3000000 /dev/urandom >/tmp/blob");
    assert_eq!(
        machine.program("sh").args(["-c", "botscreen exec -- cat </tmp/blob | cmp - /tmp/blob"]).run().ok(),
        ""
    );
    let ran = machine
        .command("exec -- sh -c")
        .args(["echo \"$1\"; echo err >&2; exit 7", "-", "it's $two words"])
        .run();
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(7), "it's $two words\n", "err\n"));
    assert_eq!(machine.run("exec -- no-such-program").code, Some(127));
    let mut sleeper = machine.command("exec -- sh -c").arg("echo $$ >/tmp/sleeper; exec sleep 600").begin();
    wait_until("the program to run", || bot.inside("cat /tmp/sleeper || true").ends_with('\n'));
    sleeper.kill().and_then(|()| sleeper.wait()).unwrap();
    wait_until("it to end with its caller", || {
        bot.inside("ls /proc/$(cat /tmp/sleeper)/cwd/ || true").is_empty()
    });

    assert_has(&machine.run("logs").ok(), "display :");
    assert!(machine.run("list --json").json()[0]["memory_mb"].as_u64().unwrap() > 30);
    machine.run("doctor").ok();
    if bot.place != Place::Host {
        let status = machine.status();
        assert_has(status["placement"].as_str().unwrap(), "terminal:");
        assert_eq!([&status["pid"], &status["socket"], &status["memory_limit_mb"]], [&json!(null); 3]);
        assert!(!machine.state("Xauthority").exists() && !machine.state("launcher.pid").exists());
        assert_eq!(
            machine.read(machine.state("env")).lines().find(|line| line.starts_with("XAUTHORITY")),
            Some(&*format!("XAUTHORITY={}/Xauthority", bot.folder()))
        );
        assert_eq!(machine.run("exec -- printenv HERMES_HOME").code, Some(1));
    }

    assert_eq!(machine.run("stop").ok(), "default: stopped\n");
    assert_eq!(machine.status()["state"], "stopped");
    assert!(["sandbox.json", "env", "rfb.sock"].iter().all(|name| !machine.state(name).exists()));
    drop(agent);
    wait_until("all but sshd to end", || machine.processes().iter().all(|process| process.name == "sshd"));
    if bot.place == Place::Docker {
        wait_until("the container to be idle", || {
            machine.sh(&format!("docker top {} | wc -l", bot.container())) == "3\n"
        });
    }
}

fn the_browser_is_behind_the_lease_and_keeps_its_cookies(bot: &Bot) {
    let machine = &bot.machine;
    machine.dial_as_user();
    let open_site = || {
        machine.run("start").ok();
        machine.command("exec -- python3 -m http.server -b 127.0.0.1 -d /usr/share/doc 8000").detach();
        wait_until("the site", || machine.run("exec -- curl -s 127.0.0.1:8000").code == Some(0));
        machine.run("browser open 127.0.0.1:8000").ok();
        DevTools::of(machine)
    };
    let devtools = open_site();
    let mut page = devtools.page("Directory listing for /");
    page.evaluate("document.cookie = 'session=kept'");
    assert_has(&devtools.get("/json/version", &[]).1, &format!("ws://{}/", devtools.address));
    assert_eq!(devtools.get("/json/version", &[("Origin", "http://example.com")]).0, 403);
    let stranger = format!(
        "setpriv --reuid 4242 curl -s -o /dev/null -w '%{{http_code}}' {}/json/version",
        devtools.address
    );
    assert_eq!(machine.sh(&stranger), "403");
    assert_eq!(gate_inside(bot), "200");

    let server = Server::start(machine);
    let mut viewer = Viewer::holding(&server);
    assert_eq!(gate_inside(bot), "423");
    assert_has(&page.refusal("Runtime.evaluate", json!({"expression": "1"})), "human_has_control");
    assert_eq!(devtools.get("/json/version", &[]).0, 423);
    viewer.hand_back();
    assert_eq!((gate_inside(bot).as_str(), page.evaluate("6 * 7")), ("200", json!(42)));

    machine.run("stop").ok();
    assert_eq!(open_site().page("Directory listing for /").evaluate("document.cookie"), "session=kept");
}

fn a_crash_is_mended_and_the_idle_stop_waits_for_the_person(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let server = Server::start(machine);
    let mut viewer = Viewer::holding(&server);
    bot.signal_xvnc("KILL");
    assert_eq!(viewer.closed(), "1000 ");
    wait_until("the recovery", || machine.history().last().unwrap().contains("after a crash"));
    assert_has(&machine.history().join("\n"), "crash: Xvnc was killed by SIGKILL");
    assert_eq!(machine.wait_for_state("running")["lease"]["holder"], "human");

    // A second screen with the same limit, and no holder, shows when that limit has passed.
    bot.configure("default", "idle_stop_minutes: 0.01");
    machine.sh("mkdir -p $HERMES_HOME/profiles/clock; chown -R --reference /tmp/home $HERMES_HOME");
    machine.configure("clock", "idle_stop_minutes: 0.07");
    machine.run("-p clock start").ok();
    wait_until("the other screen to stop", || {
        machine.run("-p clock status --json").json()["state"] == "stopped"
    });
    assert_eq!(machine.status()["state"], "running");

    viewer.hand_back();
    assert_eq!(machine.wait_for_state("stopped")["last_stop"]["cause"], "idle");
    assert!(!machine.state("sandbox.json").exists());
    bot.configure("default", "");
    machine.run("exec -- xprop -root").ok();
}

fn the_screen_is_found_again_whatever_was_killed_or_changed(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let keeper = bot.inside(&format!("cat {}/launcher.pid", bot.folder()));
    bot.inside(&format!("kill -0 -{keeper}"));

    // With no tether, nothing tells the sandbox of a takeover, so its gate is closed.
    assert_eq!(gate_inside(bot), "200");
    bot.tether_of("default").kill();
    wait_until("the gate to close", || gate_inside(bot) == "423");
    // One command brings the tether back. Those that come while it connects get the same answer.
    let crowd = "for _ in $(seq 20); do botscreen env 2>&1 | grep ' DISPLAY=' & sleep 0.01; done; wait";
    let displays = machine.program("sh").args(["-c", crowd]).run().ok();
    assert_eq!(displays.matches(":20").count(), 20, "{displays}");
    assert_eq!(machine.status()["state"], "running");
    assert_eq!(gate_inside(bot), "200");

    open_terminal(bot);

    // A takeover made by Hermes reaches it too.
    machine.write(machine.state("lease.json"), r#"{"holder":"human","viewer_id":"theirs","epoch":1}"#);
    wait_until("the gate to close", || gate_inside(bot) == "423");
    Server::start(machine).kill();
    bot.tether_of("default").kill();
    machine.configure("default", "placement: gateway");
    let server = Server::start(machine);
    let mut viewer = Viewer::holding(&server);
    viewer.type_text("here");
    viewer.hand_back();

    machine.sh("mkdir $HERMES_HOME/profiles; cp -a $HERMES_HOME /tmp/copy; mv /tmp/copy $HERMES_HOME/profiles/; chown -R --reference /tmp/home $HERMES_HOME/profiles");
    assert_has(&machine.run("-p copy stop").ok(), "was not running");
    machine.run("start").ok();
    assert_eq!(bot.inside(&format!("cat {}/launcher.pid", bot.folder())), keeper);
    Mcp::start(machine, "").computer("type", json!({"text": "!"})).ok();
    expect_typed(bot, "here!");

    assert_eq!(machine.run("stop").ok(), "default: stopped\n");
    if bot.place != Place::Apptainer {
        assert_eq!(bot.inside(&format!("ls /proc/{keeper}/cwd/ {}/env || true", bot.folder())), "");
    }
    assert_eq!(machine.status()["placement"], "gateway");
}

fn a_cut_link_during_a_takeover_is_not_a_stop(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    open_terminal(bot);
    let server = Server::start(machine);
    let mut viewer = Viewer::holding(&server);
    viewer.type_text("before ");
    viewer.copy("hunter2");

    bot.set_cut(true);
    let status = viewer.rpc.event("display.status", |status| status["state"] == "unreachable");
    assert_eq!((&status["running"], &status["lease"]["holder"]), (&json!(false), &json!("human")));
    assert_has(status["blocker"].as_str().unwrap(), "cannot reach");
    assert_eq!(viewer.closed(), "1000 ");
    assert_has(&machine.run("stop --force").fails("cannot "), "--forget");
    assert_eq!(machine.status()["lease"]["holder"], "human");
    assert!(machine.state("sandbox.json").exists());

    // The person gives up waiting. The agent must still never find their clipboard.
    viewer.hand_back();
    machine.run("exec -- true").fails("cannot ");
    assert!(!machine.state("Xauthority").exists());
    viewer.rpc.backlog.clear();
    bot.set_cut(false);
    viewer.rpc.event("display.status", |status| status["state"] == "running");
    assert_eq!(machine.run("exec -- xclip -o -selection clipboard").stdout, "");
    Viewer::holding(&server).type_text("after");
    expect_typed(bot, "before after");
}

fn a_sandbox_killed_during_a_takeover_stops_the_screen_and_keeps_the_lease(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let server = Server::start(machine);
    let mut viewer = Viewer::holding(&server);
    viewer.rpc.backlog.clear();
    bot.destroy();
    assert_eq!(viewer.closed(), "1000 ");
    viewer.rpc.event("display.status", |status| status["state"] == "stopped");
    let status = machine.status();
    assert_eq!(
        (&status["last_stop"]["cause"], &status["lease"]["holder"]),
        (&json!("sandbox_gone"), &json!("human"))
    );
    assert!(!machine.state("sandbox.json").exists());
    machine.run("exec -- true").fails("human_has_control");

    // A start finds out for itself, if the tether has had no time to.
    viewer.hand_back();
    machine.run("exec -- xprop -root").ok();
    bot.tether_of("default").signal(Signal::SIGSTOP);
    bot.destroy();
    machine.run("start").ok();
    machine.run("exec -- xprop -root").ok();
}
