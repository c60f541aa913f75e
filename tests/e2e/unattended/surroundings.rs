//! The proxy, the time zone, the language and the browser that a bot gets.

use serde_json::json;

use super::open;
use crate::fixture::{DevTools, Machine, Mcp, Pages, Run, assert_has, wait_until};
use crate::peers::python;

#[test]
fn a_proxy_is_used_however_it_is_given_its_password_stays_hidden_and_one_that_fails_is_an_error() {
    let (machine, pages) = (Machine::new(), Pages::start());
    pages.add("/page", "<title>Far</title>");
    python(&machine, include_str!("proxy.py")).detach();
    wait_until("the proxy", || machine.sh("ss -Hltn").contains(":3128"));
    machine.overlay("/etc");
    // A direct connection would reach this.
    machine.sh("rm -f /etc/hosts; echo 127.0.0.1 localhost near.test >/etc/hosts");
    let mut agent = Mcp::start(&machine, "");
    let restart = |variable: &str, in_file: &str| {
        machine.run("stop").ok();
        machine.write(machine.root.join(".env"), in_file);
        machine.command("start").env("https_proxy", variable).run()
    };

    restart("me:p%40ss%231@127.0.0.1:3128", "").ok();
    assert_has(&open(&mut agent, "http://far.test/page"), "Title: Far");
    let environment = machine.only("xfce4-panel").proc_file("environ");
    let forwarder = environment.split('\0').find_map(|line| line.strip_prefix("http_proxy=")).unwrap();
    let curl =
        |flags: &str| machine.sh(&format!("curl -si -x {forwarder} {flags} http://far.test/page || true"));
    assert_has(&curl("--proxytunnel"), "<title>Far");
    assert_has(&curl("-X TRACE"), "405");
    assert_eq!(
        machine.sh(&format!("setpriv --reuid 65534 curl -s -x {forwarder} http://far.test/page || true")),
        ""
    );
    for process in machine.processes().iter().filter(|process| process.name != "python") {
        assert!(
            !["environ", "cmdline"].iter().any(|name| process.proc_file(name).contains("40ss")),
            "{process:?}"
        );
    }
    assert_eq!(machine.sh("grep -rl 40ss $HERMES_HOME || true"), "");

    restart("127.0.0.1:1", "ALL_PROXY='socks5h://me:p@ss#1@127.0.0.1:3128'").ok();
    assert_has(&open(&mut agent, "http://far.test/page"), "Title: Far");
    restart("me:wrong@127.0.0.1:3128", "").ok();
    assert_has(&open(&mut agent, "http://near.test:8002/page"), "HTTP 502");
    restart("127.0.0.1:1", "").ok();
    agent.call("open_url", json!({"url": "http://near.test:8002/page"})).fails("ERR_PROXY_CONNECTION_FAILED");
    assert!(
        !restart("ftp://me:hush@127.0.0.1", "")
            .fails("https_proxy must be a proxy's address")
            .contains("hush")
    );
}

#[test]
fn the_browser_that_hermes_has_installed_gets_the_profiles_time_zone_and_language_and_a_light_scheme() {
    let machine = Machine::new();
    machine.write(machine.root.join("config.yaml"), "{\n\t\"timezone\": \"asia/tokyo\", \"name\": \"\\ud83d\\ude00\",\n\t\"bot_desktop\": {\"min_free_memory_mb\": 0}}");
    machine.write(machine.root.join(".env"), "LANG=de_DE.UTF-8");
    let installed = machine.root.join("tools/chromium-1300/chrome-linux-arm64/chrome").display().to_string();
    machine.script("chrome", "exec /usr/bin/chromium \"$@\"");
    machine.sh(&format!("install -D /tmp/bin/chrome {installed}"));
    machine.run("connect hermes").ok();
    assert_has(
        &machine.read(machine.root.join("config.yaml")),
        "timezone: \"asia/tokyo\"\n\"name\": \"😀\"\nbot_desktop:\n",
    );
    machine.run("start").ok();
    assert_eq!(machine.status()["browser"], installed);

    open(&mut Mcp::start(&machine, ""), "data:text/html,<title>Here</title>");
    let seen = "[Intl.DateTimeFormat().resolvedOptions().timeZone, navigator.language, 1.5.toLocaleString(), matchMedia('(prefers-color-scheme: light)').matches]";
    assert_eq!(
        DevTools::of(&machine).page("Here").evaluate(seen),
        json!(["Asia/Tokyo", "de-DE", "1,5", true])
    );

    machine.run("stop").ok();
    machine.write(machine.root.join("config.yaml"), "timezone: Asia/Tokio");
    machine.run("start").fails("the name of a time zone");
}

#[test]
fn install_offers_fonts_where_pages_in_chinese_would_be_empty_boxes() {
    let machine = Machine::new();
    assert!(!machine.run("doctor").stdout.contains("fonts"));
    machine.mount("tmpfs", "/usr/share/fonts", "");
    machine.mount("tmpfs", "/var/cache/fontconfig", "");
    assert_has(&machine.run("doctor").stdout, "missing: fonts for CJK and emoji");
}
