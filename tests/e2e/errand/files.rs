//! The bot's folder, by the command line and by the agent's tools.

use serde_json::json;

use super::{names, with_page};
use crate::fixture::{Bot, Machine, Mcp, Run, Server, Viewer, assert_has, reference, wait_until};
use crate::peers::python;

const FORM: &str = "<a href='data:text/csv,a;b' download='Übersicht 报告.csv'>Export</a>\
    <input type=file hidden multiple onchange='Promise.all([...files].map(async (file) => `${file.name}=${await file.text()}`))\
    .then((read) => document.body.append(`Got ${read}`))'><button onclick=previousSibling.click()>Attach</button>";

/// It runs in every place.
pub(crate) fn files_get_in_and_out_and_outlast_the_screen(bot: &Bot) {
    let machine = &bot.machine;
    machine.run("start").ok();
    let mut agent = Mcp::start(machine, "");
    machine.write("/tmp/-my $(notes).txt", "first");
    let put = || machine.command("files put").arg("/tmp/-my $(notes).txt").run().ok();
    let (first, second) = (put(), put());
    assert_eq!([&first, &second], ["-my $(notes).txt\n", "-my $(notes) (1).txt\n"]);

    agent.call("open_url", json!({"url": format!("data:text/html;charset=utf-8,{FORM}")})).ok();
    let outline = agent.call("read_page", json!({})).ok();
    let upload = |name| json!({"steps": [{"action": "upload", "ref": reference(&outline, "Attach"), "value": name}, {"action": "wait_for", "value": "Got"}]});
    agent.call("page", upload("/etc/passwd")).fails("no such file");
    assert_has(&agent.call("page", upload("-my $(notes).txt")).ok(), "Got -my $(notes).txt=first");
    agent.call("page", json!({"steps": [{"action": "click", "ref": reference(&outline, "Export")}]})).ok();
    let (name, folder) = ("Übersicht 报告.csv", machine.run("files path").ok().trim().to_owned());
    assert_has(
        &agent.call("files", json!({"action": "wait", "name": name})).ok(),
        &format!("\"{folder}/{name}\" 3 bytes"),
    );
    assert_eq!(bot.inside(&format!("cat '{folder}/{name}'")), "a;b");

    bot.inside(&format!(
        "cd '{folder}'; ln -s /etc/passwd link; mkfifo pipe; mkdir sub; echo x >sub/x; echo x >../outside"
    ));
    for other in ["link", "pipe", "sub", "sub/x", "../outside", "/etc/passwd", "."] {
        machine.run(&format!("files get {other} /tmp/out")).fails("no such file");
        machine.run(&format!("files rm {other}")).fails("no such file");
    }
    machine.sh("echo mine >/tmp/link; head -c 3000000 /dev/urandom >/tmp/blob");
    assert_eq!(machine.run("files put /tmp/link").ok(), "link (1)\n");
    machine.run("files put /tmp/blob").ok();
    machine.command("files rm --").arg(second.trim_end()).run().ok();

    machine.run("stop").ok();
    assert_eq!(
        names(&machine.run("files list --json").json()),
        ["-my $(notes).txt", "blob", "link (1)", name]
    );
    machine.sh("botscreen files get blob /tmp/home; cmp /tmp/blob /tmp/home/blob");
}

#[test]
fn the_tool_reads_text_and_pictures_and_shows_nothing_during_a_hold() {
    let machine = Machine::started();
    let mut agent = Mcp::start(&machine, "");
    machine.write("/tmp/excel.csv", b"\xff\xfe\xe4\0;\0b\0");
    machine.write("/tmp/long.txt", "line\n".repeat(100_000));
    machine.write("/tmp/data.bin", [0, 1, 2]);
    machine.sh("botscreen screenshot /tmp/shot.png; for file in excel.csv long.txt data.bin shot.png; do botscreen files put /tmp/$file; done");
    let mut read = |name: &str| agent.call("files", json!({"action": "read", "name": name}));
    assert_has(&read("excel.csv").ok(), ">\nä;b\n</untrusted-");
    assert_has(&read("long.txt").ok(), "the first 32000 of its 500000 bytes");
    read("data.bin").fails("neither text");
    assert_eq!(read("shot.png").picture().width(), 1440);

    let server = Server::start(&machine);
    let _person = Viewer::holding(&server);
    read("excel.csv").fails("human_has_control");
    agent.call("files", json!({})).fails("human_has_control");
}

#[test]
fn a_download_of_playwrights_outlasts_a_takeover() {
    let script = "import sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    browser = playwright.chromium.connect_over_cdp(sys.argv[1])
    page = (browser.new_context() if sys.argv[2] == 'own' else browser.contexts[0]).new_page()
    page.set_content(f'<a href=http://127.0.0.1:8002/held/{sys.argv[2]}.bin>Get</a>')
    page.click('a')
    sys.stdin.read()";
    let (machine, pages, server, _agent) = with_page("");
    let mut person = Viewer::watching(&server);
    for context in ["shared", "own"] {
        let mut command = python(&machine, script);
        command.arg(machine.run("browser endpoint").ok().trim()).arg(context);
        let mut playwright = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
        wait_until("the download to begin", || machine.run("files list").ok().contains("downloading"));
        person.take_over();
        // This closes its input, and so it leaves.
        playwright.wait().unwrap();
        pages.release();
        wait_until("the download to end", || {
            machine.run(&format!("files get {context}.bin -")).stdout.ends_with("the end")
        });
        person.hand_back();
    }
    assert_eq!(names(&machine.run("files list --json").json()), ["own.bin", "shared.bin"]);
}
