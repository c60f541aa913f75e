//! A browser that nobody uses is frozen, and nobody has to know.

use std::io::Read as _;
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::json;

use super::{events, open};
use crate::fixture::{
    Bot, Cgroup, DevTools, Machine, Mcp, Pages, Place, Run as _, Server, Viewer, assert_has, reference,
    wait_until,
};

/// 0.6 s, after which the browser gets one more to save its logins.
const SETTING: &str = "sleep_after_minutes: 0.01";

/// Twice what it takes to fall asleep.
const LONG_ENOUGH: Duration = Duration::from_millis(3200);

/// It tells its site of each tenth of a second in which it runs.
const TICKING: &str = "<title>Form</title><label>Name <input autofocus></label>\
    <script>setInterval(() => navigator.sendBeacon('/tick'), 100)</script>";

fn with_form(machine: &Machine, pages: &Pages, setting: &str) -> (Mcp, String) {
    machine.configure("default", setting);
    let mut agent = Mcp::start(machine, "--auto-start");
    open(&mut agent, &pages.add("/form", TICKING));
    let outline = agent.call("read_page", json!({})).ok();
    (agent, outline)
}

#[track_caller]
fn await_sleep(machine: &Machine) {
    wait_until("every process of the browser to be stopped", || {
        let browser = machine.all_named("chromium");
        !browser.is_empty() && browser.iter().all(crate::fixture::Process::is_stopped)
    });
}

#[track_caller]
fn assert_wakes(machine: &Machine, pages: &Pages, cause: impl FnOnce()) {
    await_sleep(machine);
    pages.take_requests();
    cause();
    wait_until("the page to run", || !pages.take_requests().is_empty());
}

#[track_caller]
fn assert_stays_awake(machine: &Machine, why: &str) {
    std::thread::sleep(LONG_ENOUGH);
    assert!(!machine.part("default", "chromium")[0].is_stopped(), "{why}");
}

#[test]
fn any_use_wakes_the_browser_with_its_form_as_it_was_and_a_thumbnail_or_a_status_does_not() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let (mut agent, outline) = with_form(&machine, &pages, SETTING);
    let step = json!({"action": "fill", "ref": reference(&outline, "Name"), "value": "Ada"});
    agent.call("page", json!({"steps": [step]})).ok();
    let server = Server::start(&machine);
    let mut rpc = server.rpc();

    await_sleep(&machine);
    pages.take_requests();
    // Each status has the keeper look for a hang, which takes it four seconds to find.
    for _ in 0..12 {
        assert_has(rpc.call("display.thumbnail", json!({}))["data_url"].as_str().unwrap(), "image/jpeg");
        assert_eq!(machine.status()["state"], "running");
        std::thread::sleep(Duration::from_millis(500));
    }
    assert_eq!(pages.take_requests(), [""; 0]);

    assert_wakes(&machine, &pages, || assert_has(&agent.call("read_page", json!({})).ok(), "Ada"));
    assert_wakes(&machine, &pages, || drop(Viewer::watching(&server)));
    assert_wakes(&machine, &pages, || {
        let _unannounced_viewer = UnixStream::connect(machine.state("rfb.sock")).unwrap();
        wait_until("a check to find it", || {
            machine.status();
            !machine.part("default", "chromium")[0].is_stopped()
        });
    });
    assert_wakes(&machine, &pages, || {
        machine.on_screen("xdotool").args(["key", "End", "m"]).run().ok();
    });
    assert_wakes(&machine, &pages, || {
        machine.on_screen("xwd").args(["-root", "-silent", "-out", "/dev/null"]).run().ok();
    });
    let viewer = rpc.call("display.observe", json!({}))["viewer_id"].take();
    assert_wakes(&machine, &pages, || drop(rpc.call("display.lease.acquire", json!({"viewer_id": viewer}))));
    assert_stays_awake(&machine, "a person holds it");
    machine.run("release --force").ok();
    await_sleep(&machine);
    assert_eq!(DevTools::of(&machine).page("Form").evaluate("document.querySelector('input').value"), "Adam");
    assert_eq!([events(&machine, "default", "hang"), events(&machine, "default", "crash")].concat(), [""; 0]);
}

#[test]
fn it_stays_awake_for_a_viewer_a_client_a_program_a_download_an_upload_or_a_request_for_help() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let (mut agent, _) = with_form(&machine, &pages, SETTING);
    let server = Server::start(&machine);
    let holds = |why: &str, end: &mut dyn FnMut()| {
        assert_stays_awake(&machine, why);
        end();
        await_sleep(&machine);
    };

    let mut viewer = Viewer::watching(&server);
    holds("a viewer", &mut || viewer.close(None));
    let mut client = Some(DevTools::of(&machine).browser());
    holds("a DevTools client", &mut || client = None);
    let mut program = machine.command("exec sleep 600").begin();
    holds("a program", &mut || program.kill().and_then(|()| program.wait()).map(drop).unwrap());
    DevTools::of(&machine).page("Form").evaluate("location = '/held/report', 0");
    holds("a download", &mut || pages.release());

    let sink = TcpListener::bind("127.0.0.1:8003").unwrap();
    let upload =
        "fetch('http://127.0.0.1:8003', {method: 'POST', mode: 'no-cors', body: new Uint8Array(3e7)}), 0";
    DevTools::of(&machine).page("Form").evaluate(upload);
    let (socket, _) = sink.accept().unwrap();
    holds("an upload", &mut || drop(std::io::copy(&mut (&socket).take(30_000_000), &mut std::io::sink())));

    agent.call("ask_for_help", json!({"reason": "Sign in"})).ok();
    holds("a request for help", &mut || drop(server.rpc().call("botscreen.help.decline", json!({}))));
}

#[test]
fn a_browser_that_sleeps_closes_in_good_order_and_is_not_left_behind_by_a_guest_that_dies() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let (mut agent, _) = with_form(&machine, &pages, SETTING);
    DevTools::of(&machine).page("Form").evaluate("document.cookie = 'session=kept'");
    await_sleep(&machine);
    machine.run("stop").ok();
    assert_eq!(machine.all_named("chromium"), []);
    assert_eq!(events(&machine, "default", "crash"), [""; 0]);
    let preferences = machine.read(machine.state("browser-profile/Default/Preferences"));
    assert_has(&preferences, r#""exit_type":"Normal""#);

    agent.call("read_page", json!({})).ok();
    await_sleep(&machine);
    machine.in_role("guest")[0].kill();
    wait_until("the browser to quit", || machine.all_named("chromium").is_empty());
    assert_eq!(DevTools::of(&machine).page("Form").evaluate("document.cookie"), "session=kept");
}

#[test]
fn zero_means_never() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let _agent = with_form(&machine, &pages, "sleep_after_minutes: 0");
    assert_stays_awake(&machine, "the setting");
}

#[test]
fn in_a_sandbox_it_sleeps_too_and_knows_of_the_hosts_request_for_help() {
    let bot = Bot::new(Place::Docker);
    bot.configure("default", SETTING);
    let is_asleep = || bot.inside("cat /proc/[0-9]*/stat 2>/dev/null || true").contains("(chromium) T");
    let mut agent = Mcp::start(&bot.machine, "");
    open(&mut agent, "data:text/html,Here");
    let server = Server::start(&bot.machine);
    wait_until("sleep", is_asleep);
    let viewer = Viewer::watching(&server);
    wait_until("the viewer to wake it", || !is_asleep());
    agent.call("ask_for_help", json!({"reason": "Sign in"})).ok();
    std::thread::sleep(LONG_ENOUGH);
    drop(viewer);
    std::thread::sleep(LONG_ENOUGH);
    assert!(!is_asleep());
    server.rpc().call("botscreen.help.decline", json!({}));
    wait_until("sleep", is_asleep);
    assert_has(&agent.call("read_page", json!({})).ok(), "Here");
}

#[test]
#[ignore = "it turns swap on for the whole machine; packaging/check runs it"]
fn with_swap_and_a_cgroup_its_memory_is_given_back() {
    struct Swap(String);
    impl Drop for Swap {
        fn drop(&mut self) {
            std::process::Command::new("sh").args(["-c", "swapoff $0; rm $0", &self.0]).run();
        }
    }
    let swap = Swap(crate::fixture::tools().join("swap").display().to_string());
    let (mut machine, pages) = (Machine::new(), Pages::start());
    machine.sh(&format!("umask 77; head -c 512M /dev/zero >{0}; mkswap {0}; swapon {0}", swap.0));
    let outer = Cgroup::of(&machine, "memory").outer.clone();
    machine.variables.push(("BOTSCREEN_CGROUP", outer.display().to_string()));
    let _group = Cgroup::of(&machine, "memory");
    let (mut agent, _) = with_form(&machine, &pages, "sleep_after_minutes: 0.05");
    let resident = || {
        let of =
            |status: String| status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<u64>().ok();
        machine
            .all_named("chromium")
            .iter()
            .filter_map(|process| of(process.proc_file("status")))
            .sum::<u64>()
    };
    let awake = resident();
    await_sleep(&machine);
    wait_until("its memory to go", || resident() < awake / 4);
    assert_has(&agent.call("read_page", json!({})).ok(), "Name");
}
