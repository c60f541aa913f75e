//! The one browser, and the DevTools gate in front of it.

use std::os::unix::process::CommandExt;

use nix::sys::signal::{Signal, killpg};
use serde_json::{Value, json};

use crate::fixture::{
    DevTools, Machine, PASSWORD, Process, Run, SITE, Server, Site, Viewer, assert_has, wait_for, wait_until,
};

const DOCK_BROWSER: (u16, u16) = (742, 878);

/// The browsers proper, without their helper processes.
fn browsers(machine: &Machine) -> Vec<Process> {
    let is_main = |process: &Process| {
        process.arguments.join(" ").contains("--user-data-dir")
            && !process.arguments.join(" ").contains("--type=")
    };
    machine.all_named("chromium").into_iter().filter(is_main).collect()
}

pub(crate) fn sign_in(machine: &Machine) {
    machine.run(&format!("browser open {SITE}")).ok();
    let login = format!(
        "fetch('/login', {{method: 'POST', body: '{PASSWORD}'}}).then((response) => response.text())"
    );
    assert_has(DevTools::of(machine).page("Login").evaluate(&login).as_str().unwrap(), "Signed in");
}

#[track_caller]
pub(crate) fn assert_signed_in(machine: &Machine) {
    machine.run(&format!("browser open {SITE}/notes")).ok();
    let account =
        DevTools::of(machine).page("Notes").evaluate("fetch('/').then((response) => response.text())");
    assert_has(account.as_str().unwrap(), "Signed in");
}

/// Returns once the window has gone, when the browser may still be on its way out.
fn close_window(machine: &Machine) {
    wait_until("the browser's window", || front_title(machine).contains("Chromium"));
    machine.behind_gate("xdotool").args(["key", "alt+F4"]).run().ok();
    wait_until("the window to close", || !front_title(machine).contains("Chromium"));
}

fn front_title(machine: &Machine) -> String {
    machine.behind_gate("xdotool").args(["getactivewindow", "getwindowname"]).run().stdout
}

fn click_dock_icon(machine: &Machine) {
    let (x, y) = DOCK_BROWSER;
    machine.behind_gate("xdotool").args(format!("mousemove {x} {y} click 1").split(' ')).run().ok();
}

#[test]
fn the_port_is_open_and_stays_the_same_and_the_browser_starts_only_when_asked_for() {
    let machine = Machine::started();
    let devtools = DevTools::of(&machine);
    // The keeper and the guest.
    assert_eq!((machine.all_named("botscreen").len(), browsers(&machine).len()), (2, 0));
    let advertised = machine.read(machine.state("browser-profile/DevToolsActivePort"));
    let (port, path) = advertised.split_once('\n').unwrap();
    assert_eq!(format!("127.0.0.1:{port}"), devtools.address);

    for route in ["/json/version", "/json/version/"] {
        let version: Value = serde_json::from_str(&devtools.get(route, &[]).1).unwrap();
        assert_has(version["Browser"].as_str().unwrap(), "Chrome/");
        assert_eq!(version["webSocketDebuggerUrl"], format!("ws://{}{path}", devtools.address));
    }
    // The rest of Hermes's test for a browser to attach to.
    let [browser] = browsers(&machine).try_into().unwrap();
    assert!(
        machine
            .state("browser-profile/SingletonLock")
            .read_link()
            .unwrap()
            .to_str()
            .unwrap()
            .ends_with(&format!("-{}", browser.pid))
    );
    assert_eq!(machine.sh("ss -Hltn | wc -l"), "1\n");
    let oom_score = |process: &Process| process.proc_file("oom_score_adj").trim().parse::<i32>().ok();
    let is_tab = |process: &Process| process.arguments.join(" ").contains("--type=renderer");
    let xvnc = machine.only("Xvnc");
    wait_until("a tab that the kernel would pick first", || {
        machine.processes().iter().any(|tab| is_tab(tab) && oom_score(tab) > oom_score(&xvnc))
    });

    // No client can close the browser for the others.
    devtools.browser().call("Browser.close", json!({}));
    devtools.browser().call("Browser.getVersion", json!({}));
    assert!(browser.is_alive());

    // A person can. The next client brings it back.
    close_window(&machine);
    wait_until("the browser to leave", || browsers(&machine).is_empty());
    devtools.browser().call("Browser.getVersion", json!({}));

    machine.run("stop").ok();
    machine.assert_nothing_runs();
    machine.run("start").ok();
    assert_eq!(DevTools::of(&machine).address, devtools.address);
}

#[test]
fn a_taken_port_costs_no_screen_and_a_copied_profile_gets_its_own() {
    let machine = Machine::started();
    let usual = DevTools::of(&machine).address;
    machine.run("stop").ok();
    machine.configure("copy", "");
    machine.sh("cp -a $HERMES_HOME/bot-desktop $HERMES_HOME/profiles/copy/");
    machine.run("-p copy start").ok();
    assert!(!machine.run("-p copy browser endpoint").ok().contains(&usual));

    let _squatter = std::net::TcpListener::bind(&usual).unwrap();
    machine.run("start").ok();
    DevTools::of(&machine).browser().call("Browser.getVersion", json!({}));
    assert_has(&machine.run("doctor").ok(), "another program has this profile's port");
}

#[test]
fn several_clients_share_the_browser_and_hear_only_their_own_answers() {
    let (machine, _site) = (Machine::started(), Site::start());
    let devtools = DevTools::of(&machine);
    let (mut first, mut second) = (devtools.browser(), devtools.browser());
    let target =
        first.call("Target.createTarget", json!({"url": format!("{SITE}/notes")}))["targetId"].take();
    let session =
        first.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].take();
    assert_has(&second.call("Target.getTargets", json!({})).to_string(), target.as_str().unwrap());
    assert_eq!(second.backlog, Vec::<Value>::new());

    let call = json!({"id": 99, "method": "Runtime.evaluate", "params": {"expression": "6 * 7"}, "sessionId": session}).to_string();
    for (client, pointer, expected) in
        [(&mut first, "/result/result/value", 42), (&mut second, "/error/code", -32001)]
    {
        client.send(&call);
        assert_eq!(client.receive(|frame| frame["id"] == 99).pointer(pointer), Some(&json!(expected)));
    }
    drop(first);
    assert_eq!(devtools.page("Notes").evaluate("'x'.repeat(20e6)").as_str().unwrap().len(), 20_000_000);
}

#[test]
fn other_users_and_web_pages_are_refused_and_start_no_browser() {
    let machine = Machine::started();
    let devtools = DevTools::of(&machine);
    let (host, port) = devtools.address.split_once(':').unwrap();
    let request = format!(
        "exec 3<>/dev/tcp/{host}/{port}; printf 'GET /json/version HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n' >&3; cat <&3"
    );
    assert_has(&machine.program("bash").uid(65534).args(["-c", &request]).run().ok(), "403 Forbidden");
    for header in [
        ("Origin", "http://127.0.0.1"),
        ("Origin", "null"),
        ("Host", "rebound.example"),
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Mode", "navigate"),
    ] {
        assert_eq!(
            (
                devtools.get("/json/list", &[header]).0,
                devtools.socket("/devtools/browser/x", &[header]).err()
            ),
            (403, Some(403))
        );
    }
    assert_eq!(browsers(&machine), []);
    assert_has(&machine.program("bash").args(["-c", &request]).run().ok(), "200 OK");
}

#[test]
fn a_takeover_shuts_out_every_client_frees_their_requests_and_refuses_new_ones() {
    let (machine, _site) = (Machine::started(), Site::start());
    let devtools = DevTools::of(&machine);
    machine.run(&format!("browser open {SITE}/notes")).ok();
    let (mut silent, mut page) = (devtools.browser(), devtools.page("Notes"));
    page.call("Fetch.enable", json!({}));
    page.evaluate("void fetch('/notes').then(() => { document.title = 'Freed' })");
    page.receive(|frame| frame["method"] == "Fetch.requestPaused");

    // With the gate frozen, the takeover and the client's call reach it together.
    let gate = machine.in_role("guest").remove(0);
    gate.signal(Signal::SIGSTOP);
    let mut person = Viewer::holding(&Server::start(&machine));
    page.send(r#"{"id":77,"method":"Runtime.evaluate","params":{"expression":"window.acted = true"}}"#);
    gate.signal(Signal::SIGCONT);
    assert_eq!(page.receive(|frame| frame["id"] == 77)["error"]["message"], "human_has_control");
    assert_has(&silent.refusal("Target.getTargets", json!({})), "human_has_control");
    assert_eq!(devtools.get("/json/list", &[]), (423, "human_has_control".to_owned()));
    assert_eq!(devtools.socket("/devtools/browser/botscreen", &[]).err(), Some(423));
    wait_until("the paused request to go on", || {
        machine.behind_gate("xdotool").args(["search", "--name", "Freed"]).run().code == Some(0)
    });

    person.hand_back();
    assert_eq!(page.evaluate("window.acted"), Value::Null);
}

#[test]
fn what_pages_logged_during_a_takeover_is_not_replayed_even_from_behind_an_alert() {
    let (machine, _site) = (Machine::started(), Site::start());
    let (devtools, server) = (DevTools::of(&machine), Server::start(&machine));
    // It has no secret field, so it is not reloaded.
    machine.run(&format!("browser open {SITE}/notes")).ok();
    let mut page = devtools.page("Notes");
    page.evaluate(
        "onkeydown = ({key, target}) => { if (key !== 'Enter') return; console.log(target.value); \
         fetch('/missing?' + target.value).then(() => { document.title = 'Asked'; setTimeout(() => window.nag && alert('hi')) }) }",
    );
    let shows =
        |title: &str| machine.behind_gate("xdotool").args(["search", "--name", title]).run().code == Some(0);

    for nag in [false, true] {
        page.evaluate(&format!("window.nag = {nag}; document.title = 'Login'"));
        page.wait_until_ready_for_keys();
        wait_until("the title", || shows("Login"));
        let mut person = Viewer::holding(&server);
        person.type_text(&format!("{PASSWORD}\n"));
        wait_until("the login", || shows("Asked"));
        person.hand_back();

        for (id, domain) in [(101, "Runtime"), (102, "Log"), (103, "Console")] {
            page.send(&json!({"id": id, "method": format!("{domain}.enable")}).to_string());
        }
        wait_until("any alert to go", || {
            machine.behind_gate("xdotool").args(["key", "Escape"]).run().ok();
            page.has_frame(|frame| frame["id"] == 103)
        });
        assert_has(
            page.evaluate("console.log('later'), document.querySelector('textarea').value").as_str().unwrap(),
            PASSWORD,
        );
        let replayed = format!("{:?}", page.backlog);
        assert!(replayed.contains("later") && !replayed.contains("hunter"), "{replayed}");
    }
}

#[test]
fn a_login_outlasts_every_kind_of_stop() {
    let (machine, _site) = (&Machine::new(), Site::start());
    let by_hand = || drop(machine.run("stop").ok());
    let by_hermes = || killpg(nix::unistd::Pid::from_raw(machine.keeper().pid), Signal::SIGTERM).unwrap();
    let by_idleness = || {
        wait_until("the idle stop", || {
            machine.sh("touch -c -d '1 hour ago' $HERMES_HOME/bot-desktop/activity");
            machine.status()["state"] == "stopped"
        });
    };
    for stop in [&by_hand as &dyn Fn(), &by_hermes, &by_idleness] {
        machine.run("start").ok();
        sign_in(machine);
        stop();
        machine.wait_for_state("stopped");
        machine.run("start").ok();
        assert_signed_in(machine);
        machine.run("stop").ok();
        machine.sh("rm -r $HERMES_HOME/bot-desktop/browser-profile");
    }
}

#[test]
fn a_gone_containers_lock_is_cleared_and_a_live_browsers_never_is() {
    let (machine, _site) = (Machine::started(), Site::start());
    sign_in(&machine);
    machine.run("stop").ok();
    let lock = machine.state("browser-profile/SingletonLock");
    let plant = || machine.sh(&format!("ln -sfn 3f9a1c0ffee-1 {}", lock.display()));
    plant();
    machine.run("start").ok();
    assert_signed_in(&machine);
    machine.run("stop").ok();

    machine.run("start").ok();
    let data = format!("--user-data-dir={}", machine.state("browser-profile").display());
    machine
        .on_screen("chromium")
        .args([&data, "--no-sandbox", "--disable-background-networking", SITE])
        .detach();
    wait_until("the other Chromium", || {
        machine.behind_gate("xdotool").args(["search", "--name", "(Login|Account) - Chromium"]).run().code
            == Some(0)
    });
    machine.run("browser open").fails("holds the browser profile, and botscreen did not launch it");
    assert_has(&machine.run("doctor").ok(), "botscreen did not launch it, so the lease does not cover it");

    // The same browser as another container would see it.
    plant();
    machine.run("browser open").fails("a Chromium in another container (3f9a1c0ffee-1)");
    assert_eq!(lock.read_link().unwrap().to_str(), Some("3f9a1c0ffee-1"));
}

#[test]
fn a_heavy_page_survives_a_small_dev_shm() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    machine.mount("tmpfs", "/dev/shm", "size=64m");
    // Debian's wrapper script would add the flag by itself.
    machine.variables.push(("AGENT_BROWSER_EXECUTABLE_PATH", "/usr/lib/chromium/chromium".to_owned()));
    machine.run("start").ok();
    machine.run(&format!("browser open {SITE}/notes")).ok();
    let mut page = DevTools::of(&machine).page("Notes");
    page.evaluate(
        "for (let layer = 0; layer < 40; layer++) { \
           const canvas = Object.assign(document.createElement('canvas'), {width: 1400, height: 800}); \
           canvas.style = 'position: fixed; inset: 0; opacity: 0.5; will-change: transform'; \
           document.body.appendChild(canvas).getContext('2d').fillRect(0, 0, 1400 - layer, 800); }",
    );
    page.call("Page.captureScreenshot", json!({}));
    assert_eq!(page.evaluate("document.querySelectorAll('canvas').length"), 40);
    // Chromium 156 survives this page either way, so the flag that protects other versions is checked too.
    assert_has(&browsers(&machine)[0].arguments.join(" "), "--disable-dev-shm-usage");
}

#[test]
fn the_dock_icon_opens_the_shared_browser_during_a_takeover_and_after_a_rename() {
    let (mut machine, _site) = (Machine::new(), Site::start());
    crate::lifecycle::move_to_long_home(&mut machine);
    machine.run("start").ok();
    sign_in(&machine);
    machine.run("stop").ok();
    let old = machine.root.clone();
    machine.root.set_file_name("y".repeat(170));
    std::fs::rename(&old, &machine.root).unwrap();

    machine.run("start").ok();
    machine.await_dock();
    let mut person = Viewer::holding(&Server::start(&machine));
    click_dock_icon(&machine);
    wait_until("a window", || {
        machine.behind_gate("xdotool").args(["search", "--name", " - Chromium"]).run().code == Some(0)
    });
    let opened = browsers(&machine);
    person.hand_back();
    assert_signed_in(&machine);
    click_dock_icon(&machine);
    assert_eq!((browsers(&machine), old.exists()), (opened, false));
    assert!(!machine.run("doctor").ok().contains("did not launch"));
}

#[test]
fn the_sandbox_is_given_up_only_where_it_cannot_work() {
    let mut machine = Machine::new();
    machine.become_user();
    let flags = |machine: &Machine| {
        machine.run("start").ok();
        machine.run("browser open").ok();
        let flags = wait_for("one browser", || <[Process; 1]>::try_from(browsers(machine)).ok())[0]
            .arguments
            .join(" ");
        machine.run("stop").ok();
        flags
    };
    assert!(!flags(&machine).contains("--no-sandbox"));

    // In a user namespace with no mapping, no further one can be made, as under Docker or AppArmor.
    machine.script("chromium", "exec unshare --user /usr/lib/chromium/chromium \"$@\"");
    assert_has(&flags(&machine), "--no-sandbox");
}

#[test]
fn the_browser_is_found_in_the_contracts_order_and_headless_shells_are_passed_over() {
    let mut machine = Machine::new();
    let found = |machine: &Machine| machine.status()["browser"].take();
    let managed = "/tmp/home/.cache/ms-playwright/chromium-1200/chrome-linux64/chrome";
    machine.script("google-chrome", "");
    machine.script("chrome-headless-shell", "");
    machine.script("mine", "");
    assert_eq!(found(&machine), "/tmp/bin/google-chrome");
    for build in [
        managed,
        &managed.replace("1200", "999"),
        &managed.replace("chromium-1200", "chromium_headless_shell-1300"),
    ] {
        machine.sh(&format!("install -D /tmp/bin/mine {build}"));
    }
    for (explicit, expected) in [
        ("/tmp/bin/mine", "/tmp/bin/mine"),
        ("/tmp/bin/chrome-headless-shell", managed),
        ("/tmp/gone", managed),
    ] {
        machine.write(
            machine.root.join(".env"),
            format!("AGENT_BROWSER_EXECUTABLE_PATH={explicit}\nAGENT_BROWSER_PROFILE=logins\n"),
        );
        assert_eq!(found(&machine), expected);
    }

    machine.mount("tmpfs", "/proc/sys/kernel", "");
    machine.write("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
    assert_eq!(found(&machine), managed);
    machine.become_user();
    assert_eq!(found(&machine), "/tmp/bin/google-chrome");
    machine.run("start").ok();
    assert_eq!(machine.run("env --json").json()["AGENT_BROWSER_PROFILE"], json!(machine.root.join("logins")));
    machine.run("browser open").fails("Chromium did not start");

    machine.sh("rm -r /tmp/home/.cache/ms-playwright");
    machine.variables.push(("PATH", "/tmp/nothing".to_owned()));
    assert_has(&machine.run("status").ok(), "browser: none that can show a window");
}

#[test]
fn a_login_outlasts_the_closing_of_the_window_even_in_a_profile_that_we_did_not_make() {
    let (machine, _site) = (Machine::started(), Site::start());
    machine.write(machine.state("browser-profile/Default/Preferences"), r#"{"enable_do_not_track":true}"#);
    sign_in(&machine);
    close_window(&machine);
    assert_signed_in(&machine);
    assert_has(
        &machine.read(machine.state("browser-profile/Default/Preferences")),
        r#""enable_do_not_track":true"#,
    );
}

#[test]
fn the_page_in_front_is_listed_first_and_a_page_that_navigates_comes_to_the_front() {
    let (machine, _site) = (Machine::started(), Site::start());
    let devtools = DevTools::of(&machine);
    let mut browser = devtools.browser();
    let mut first_listed = || browser.call("Target.getTargets", json!({}))["targetInfos"][0]["url"].take();
    machine.run(&format!("browser open {SITE}")).ok();
    let mut hidden = devtools.page("Login");
    for tab in 0..6 {
        let url = format!("{SITE}/notes#{tab}");
        machine.run(&format!("browser open {url}")).ok();
        wait_until(&url, || first_listed() == url);
    }

    hidden.call("Page.navigate", json!({"url": format!("{SITE}/#again")}));
    wait_until("the page to come forward", || front_title(&machine).starts_with("Login"));
    assert_eq!(hidden.backlog, Vec::<Value>::new());
    machine.run("stop").ok();
    machine.run("start").ok();
    assert_eq!(
        devtools.browser().call("Target.getTargets", json!({}))["targetInfos"][0]["url"],
        format!("{SITE}/#again")
    );
}
