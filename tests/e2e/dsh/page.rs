//! The settings page, and the pane as a panel of the real DSH.

use std::io::{BufRead as _, BufReader};

use serde_json::json;

use super::{MEMORY, configure, configure_hermes, machine, skill, viking};
use crate::fixture::{Page, Run, Server, Site, assert_has, dsh, wait_for, wait_until};

fn fill(page: &Page, selector: &str, text: &str) {
    page.wait_until(&format!("document.querySelector({})", json!(selector)));
    page.evaluate(&format!("document.querySelector({}).select()", json!(selector)));
    page.insert(text);
}

#[test]
fn the_first_set_up_needs_no_terminal() {
    let machine = machine();
    machine.write(machine.root.join("SOUL.md"), "You are <b>Quill</b>, a potter's assistant.");
    machine.write(
        MEMORY,
        format!("{}\n§\n[hermes] Glaze on Fridays\n§\n[dsh] {}", "Old. ".repeat(100), "New. ".repeat(60)),
    );
    skill(&machine, "craft/raku", "description: Fire a pot quickly, then smoke it");
    skill(&machine, "craft/throwing", "description: Centre clay on the wheel");
    skill(&machine, "office/keynote", "description: Make slides\nplatforms: [macos]");
    skill(&machine, "office/invoices", "description: Bill a gallery");
    configure_hermes(
        &machine,
        "mcp_servers:\n  kiln: {command: x}\n  drive: {url: 'https://x.test', auth: oauth}",
    );
    configure(&machine, "hermes:\n  home: /tmp/nowhere\n");
    viking::serve(&machine, "stand-in", "1933");
    let server = Server::start(&machine);
    let page = Page::open(&machine, &Server::link());
    let settings = || machine.read(dsh::path("web", "botscreen.yaml"));

    page.press("DeepSeek Harness");
    page.wait_for_text("no Hermes home at /tmp/nowhere");
    page.shoot("dsh-first");
    page.press("Install");
    page.wait_for_text("Restart DSH");
    page.press("Choose Hermes’s home");
    fill(&page, "[name=path]", "/tmp/wrong");
    page.type_text("\n");
    page.wait_for_text("no Hermes home at /tmp/wrong");
    page.press("/tmp/home/.hermes");
    page.evaluate("document.querySelector('form').requestSubmit()");
    page.wait_for_text("Saved. It has a persona. Entries of memory: 3. Skills: 4.");

    page.press("Test");
    page.wait_for_text("tenant is not known");
    fill(&page, "[name=account]", "default");
    fill(&page, "[name=user]", "robin");
    fill(&page, "[name=key]", "s3cret-key");
    page.press("Test");
    page.wait_for_text("answers for \"robin\"");
    assert!(!settings().contains("robin"));
    page.press("Save");
    wait_until("the identity", || settings().contains("robin") && settings().contains("s3cret-key"));
    page.wait_for_text("Not in DSH");
    page.press("Sync");
    page.wait_for_text("Synced");
    page.shoot("dsh-connection");

    page.press("Skills");
    page.wait_for_text("4 shown · 3 of 4 on");
    page.press("raku");
    page.wait_for_text("2 of 4 on");
    page.shoot("dsh-skills");
    fill(&page, "[type=search]", "GALLERY");
    page.press("Turn these off");
    page.wait_for_text("1 shown · 1 of 4 on");
    assert_has(&settings(), r#"disabled: ["raku","invoices"]"#);

    page.press("Preview");
    page.wait_for_text("<b>Quill</b>");
    assert_eq!(page.evaluate("document.querySelector('pre').textContent"), machine.run("dsh prompt").ok());
    page.shoot("dsh-preview");
    page.press("Diagnostics");
    page.wait_for_text("in step with Hermes");
    page.shoot("dsh-diagnostics");
    page.press("Overview");
    page.wait_for_text("From DSH: 1");
    page.press("Persona");
    wait_until("the switch", || !machine.run("dsh prompt").ok().contains("Quill"));
    page.set_dark();
    page.shoot("dsh-overview");

    let phone = Page::on_phone(&machine, "zh-CN", &format!("{}&dsh=connection", Server::link()));
    phone.wait_for_text("已同步");
    phone.shoot("dsh-phone");
    assert!(!server.rpc().call("botscreen.dsh.status", json!({})).to_string().contains("s3cret"));
    let link = machine.run("link").ok();
    let guest = Page::open(&machine, &format!("{}&dsh=overview", link.trim()));
    guest.wait_for_text("stopped");
    guest.assert_lacks("DeepSeek");
}

#[test]
fn the_sidebar_of_dsh_shows_the_screen_and_its_server_ends_with_dsh() {
    let mut machine = machine();
    machine.sh(&format!("rm -r {}", dsh::HOME));
    dsh::install(&mut machine);
    machine.run("dsh install").ok();
    machine.run("start").ok();
    machine.write(machine.root.join("SOUL.md"), "You are Quill.");
    // DSH makes its first workspace there.
    machine.script("xdg-user-dir", "echo /tmp/documents");
    let site = Site::start();
    machine.write("/tmp/mend.mjs", include_str!("../scripts/mend-dsh-wheel.mjs"));
    machine.write("/tmp/mend.yml", "- insert: [{id: mend, name: /tmp/mend.mjs}]");
    machine.sh("timeout 60 dsh --profile web --patch /tmp/mend.yml --no-open");
    let mut harness =
        machine.program("dsh").args(["--profile", "web", "--no-open", "--port", "3080"]).begin();
    let mut lines = BufReader::new(harness.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines
        .find_map(|line| line.split_whitespace().find(|word| word.starts_with("http://")).map(str::to_owned))
        .unwrap();
    assert_eq!(machine.sh("curl -so /dev/null -w '%{http_code}' -d http://127.0.0.1:3080 http://127.0.0.1:3080/api/botscreen/pane"), "401");

    let page = Page::open(&machine, "about:blank");
    // With only loopback, the browser takes itself for offline, and DSH's page does not connect.
    page.devtools(
        "Page.addScriptToEvaluateOnNewDocument",
        json!({"source": "Object.defineProperty(navigator, 'onLine', {value: true})"}),
    );
    let page = page.at(&url);
    page.press("Continue");
    // Added while DSH runs. The web profile has a skill tool of its own in each preset.
    page.wait_until(
        "document.querySelector('[contenteditable=true]') && !document.querySelector('[role=dialog]')",
    );
    skill(&machine, "craft/raku", "description: Fire a pot");
    page.evaluate("document.querySelector('[contenteditable=true]').focus()");
    page.insert("Hello");
    page.press("Send message");
    let request = wait_for("a request", || site.take_prompts().pop()).to_string();
    for part in ["You are Quill.", "Fire a pot", "mcp__botscreen__computer"] {
        assert_has(&request, part);
    }
    page.press("Open right sidebar");
    page.wait_for_text("botscreen");
    page.evaluate("[...document.querySelectorAll('button')].findLast((button) => button.innerText.includes('botscreen')).click()");
    page.wait_until("document.querySelector('iframe')");
    page.enter_frame();
    page.wait_for_text("Take over");
    page.shoot("dsh-tab");
    page.reload();

    page.press("Bots");
    page.wait_until("document.querySelector('iframe')");
    page.enter_frame();
    page.wait_until("document.querySelector('#screen canvas')?.width === 1440");
    page.wait_for_text("Take over");
    page.shoot("dsh-panel");

    let is_served = || std::net::TcpStream::connect("127.0.0.1:9121").is_ok();
    assert!(is_served());
    harness.kill().unwrap();
    harness.wait().unwrap();
    wait_until("the pane's server to end", || !is_served());
}
