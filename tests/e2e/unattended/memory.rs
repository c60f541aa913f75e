//! A bot's budget of memory, tabs and disk.

use serde_json::json;

use super::{events, open, tabs};
use crate::fixture::{
    Cgroup, DevTools, Machine, Mcp, PAGES, Pages, Rpc, Run, Server, Viewer, assert_has, reference, wait_until,
};
use crate::peers::python;

/// Takes as many megabytes as its query says.
const HOG: &str = "<script>document.title = 'Hog' + location.search; kept = new Uint8Array(parseInt(location.search.slice(1)) << 20).fill(1)</script>";

fn loaded(agent: &mut Mcp) -> Vec<String> {
    let listed = tabs(agent);
    listed
        .lines()
        .filter(|line| !line.contains("(unloaded)"))
        .filter_map(|line| Some(line.split('"').nth(1)?.to_owned()))
        .collect()
}

#[test]
fn tabs_do_not_pile_up_those_in_use_are_spared_and_a_restart_loads_only_the_front_one() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let mut agent = Mcp::start(&machine, "");
    open(&mut agent, &pages.add("/form", "<title>Form</title><input aria-label=Name>"));
    let field = reference(&agent.call("read_page", json!({})).ok(), "Name");
    agent.call("page", json!({"steps": [{"action": "fill", "ref": field, "value": "unsent"}]})).ok();
    open(&mut agent, &pages.add("/driven", "<title>Driven</title>"));
    let client = DevTools::of(&machine).page("Driven");
    for number in 0..14 {
        open(&mut agent, &pages.add(&format!("/{number}"), &format!("<title>Page {number}</title>")));
    }
    wait_until("old tabs to go", || loaded(&mut agent).len() == 10);
    let kept = loaded(&mut agent);
    assert_eq!([&kept[0], &kept[1], &kept[9]], ["Form", "Driven", "Page 13"]);
    let listed = tabs(&mut agent);
    let first = listed.lines().find_map(|line| line.split_once(" (unloaded) \"Page 0\"")).expect(&listed).0;
    assert_has(&agent.call("tabs", json!({"action": "select", "id": first})).ok(), "(in front) \"Page 0\"");
    wait_until("another to go", || loaded(&mut agent).len() == 10);

    drop(client);
    machine.run("stop").ok();
    machine.run("start").ok();
    pages.take_requests();
    let script = "import sys; from playwright.sync_api import sync_playwright as s; print([page.title() for page in s().start().chromium.connect_over_cdp(sys.argv[1]).contexts[0].pages])";
    assert_eq!(
        python(&machine, script).arg(machine.run("browser endpoint").ok().trim()).run().ok(),
        "['Page 0']\n"
    );
    assert_eq!(loaded(&mut agent).len(), 10);
    let mut fetched = pages.take_requests();
    fetched.retain(|path| path != "/favicon.ico");
    assert_eq!(fetched, ["/0"]);
    // Chromium saves a tab's title some seconds after its address, so only that is sure to be there.
    let gate = DevTools::of(&machine);
    let listed: Vec<serde_json::Value> = serde_json::from_str(&gate.get("/json", &[]).1).unwrap();
    let last = listed.iter().find(|tab| tab["url"] == format!("{PAGES}/13")).unwrap();
    let socket = gate.socket(&format!("/devtools/page/{}", last["id"].as_str().unwrap()), &[]);
    assert_eq!(Rpc::devtools(socket.unwrap()).evaluate("6 * 7"), 42);
}

#[test]
fn over_its_limit_a_screen_loses_its_background_tabs_then_its_front_one_or_a_greedy_program_and_the_bot_is_told()
 {
    let (machine, pages) = (Machine::new(), Pages::start());
    machine.configure("default", "max_memory_mb: 900");
    // Only its own programs count, and this is one.
    let hog = "(until [ -e ~/go ]; do sleep 0.1; done; rm ~/go; head -c 1200m /dev/zero | tail -c 1200m | sleep 600) &";
    machine.script("xfsettingsd", &format!("{hog}\nexec /usr/bin/xfsettingsd \"$@\""));
    let (mut agent, url) = (Mcp::start(&machine, "--auto-start"), pages.add("/hog", HOG));
    open(&mut agent, &format!("{url}?400"));
    let mut told = open(&mut agent, &format!("{url}?401"));
    wait_until("a loss", || !events(&machine, "default", "loss").is_empty());
    told += &tabs(&mut agent);
    assert_has(&told, "a tab in the background was unloaded, since the screen was over its 900 MB");
    wait_until("the tab to go", || loaded(&mut agent) == ["Hog?401"]);

    agent.call("page", json!({"steps": [{"action": "goto", "value": format!("{url}?1000")}]}));
    wait_until("the front tab to go", || {
        events(&machine, "default", "loss").iter().any(|loss| loss.starts_with("the tab in front"))
    });

    machine.write(machine.state("home/go"), "");
    wait_until("the program to go", || {
        machine.run("exec -- true").ok();
        events(&machine, "default", "loss").iter().any(|loss| loss.starts_with("a program with"))
    });
    assert_eq!(machine.status()["state"], "running");
}

#[test]
fn a_bot_that_fills_a_shared_cgroup_loses_its_own_tabs_and_not_the_larger_page_that_a_person_holds() {
    let (machine, pages) = (Machine::new(), Pages::start());
    let (group, url) = (Cgroup::limited_to(&machine, 1700), pages.add("/hog", HOG));
    machine.configure("greedy", "");
    for profile in ["default", "greedy"] {
        group.command(&format!("botscreen -p {profile} start")).run().ok();
    }
    let (server, mut agent) = (Server::start(&machine), Mcp::start(&machine, ""));
    open(&mut agent, &format!("{url}?500"));
    let mut person = Viewer::holding(&server);
    let held = machine.part("default", "tab");
    wait_until("the held page to go last", || {
        held.iter().any(|tab| tab.proc_file("oom_score_adj") == "50\n")
    });

    let mut greedy = Mcp::with(&mut machine.command("-p greedy mcp"));
    for number in 0..6 {
        greedy.call("open_url", json!({"url": format!("{url}?200,{number}")}));
    }
    person.hand_back();
    assert_eq!(DevTools::of(&machine).page("Hog?500").evaluate("kept.length"), 500 << 20);
    assert_eq!(events(&machine, "default", "loss"), [""; 0]);
}

#[test]
fn a_screen_gets_a_cgroup_of_its_own_where_we_have_been_given_one() {
    let machine = Machine::new();
    let group = Cgroup::limited_to(&machine, 4000);
    machine.configure("default", "max_memory_mb: 800");
    let start = || machine.command("start").env("BOTSCREEN_CGROUP", &group.outer).run().ok();
    start();
    machine.run("stop").ok();
    start();
    let own = format!("botscreen-screen-{}", machine.keeper().pid);
    assert_has(&machine.only("Xvnc").proc_file("cgroup"), &own);
    assert_eq!(machine.sh(&format!("cd {}; ls -d botscreen-*", group.outer.display())).trim(), own);
    let limit = ["memory.max", "memory.limit_in_bytes"]
        .map(|name| machine.read(group.outer.join(&own).join(name)))
        .concat();
    assert_eq!(limit.trim(), (1000 << 20).to_string());
}

#[test]
fn past_its_limit_of_files_a_download_is_refused_and_nothing_is_evicted() {
    let (machine, _pages) = (Machine::new(), Pages::start());
    machine.configure("default", "max_files_mb: 2");
    let mut agent = Mcp::start(&machine, "--auto-start");
    assert_has(&open(&mut agent, &format!("{PAGES}/report.csv")), "is complete");
    machine.sh("head -c 3m /dev/zero >/tmp/large; botscreen files put /tmp/large");
    for path in ["held/more.bin", "report.csv"] {
        assert_has(
            &open(&mut agent, &format!("{PAGES}/{path}")),
            "a download was refused, since the bot's files would be over their 2 MB",
        );
    }
    wait_until("the refused files to go", || {
        machine.run("files list --json").json().as_array().unwrap().len() == 2
    });
    assert!(machine.run("list --json").json()[0]["disk_mb"].as_u64().unwrap() >= 3);
}
