//! What the timeline costs an action, and how long a day of it takes to open.

use std::fmt::Write as _;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{Machine, Mcp, Pages, Server, reference};
use crate::gauges;
use crate::report::{Samples, Target, milliseconds, row};

const ROUNDS: usize = 8;

const PAGE: &str = "<title>Counter</title><body onclick='count.textContent++' style='height: 90vh'><h1 id=count>0</h1><button>More</button>";

pub(crate) fn measure() {
    let (machine, pages) = (Machine::started(), Pages::start());
    let mut agent = Mcp::start(&machine, "");
    agent.call("open_url", json!({"url": pages.add("/counter", PAGE)})).ok();
    let outline = agent.call("read_page", json!({})).ok();
    let actions = [
        ("Clicks of `computer`", "computer", json!({"action": "left_click", "coordinate": [700, 400]})),
        (
            "Steps of `page`",
            "page",
            json!({"steps": [{"action": "click", "ref": reference(&outline, "More")}]}),
        ),
    ];
    for (name, tool, arguments) in actions {
        let mut times = <[Samples; 2]>::default();
        for round in 0..2 * ROUNDS {
            // Each side goes first as often as the other.
            let side = (round + round / 2) % 2;
            machine.run(&format!("settings set timeline {}", ["pictures", "off"][side])).ok();
            // The mean of a stretch, so that the actions which meet a picture count too.
            let mut each = Vec::new();
            while each.iter().sum::<f64>() < 1500.0 {
                each.push(milliseconds(|| drop(agent.call(tool, arguments.clone()).ok())));
            }
            times[side].0.push(each.iter().sum::<f64>() / each.len() as f64);
        }
        row(
            &format!("{name}, back to back, against no timeline"),
            "ms",
            &times[0],
            Some(&times[1]),
            &Target::Ratio(1.05),
        );
    }

    machine.run("settings unset timeline").ok();
    agent.computer("left_click", json!({"coordinate": [700, 400]})).ok();
    sleep(Duration::from_secs(4));
    let guest = machine.in_role("guest").remove(0);
    let before = gauges::wakeups(&guest, "recorder");
    sleep(Duration::from_secs(10));
    let wakeups = gauges::wakeups(&guest, "recorder") - before;
    row(
        "Wake-ups of the recorder in 10 s of an idle screen",
        "",
        &wakeups.into(),
        None,
        &Target::AtMost(0.0),
    );

    let server = Server::start(&machine);
    let mut rpc = server.rpc();
    let [day, hour] = [("day", 10_000), ("hour", 417)].map(|(profile, actions)| {
        fill(&machine, profile, actions);
        Samples::of(50, || {
            milliseconds(|| drop(rpc.call("botscreen.timeline.read", json!({"profile": profile}))))
        })
    });
    row("Opening a day of 10,000 actions, against an hour", "ms", &day, Some(&hour), &Target::None);
}

/// Each action has a picture. The files have the size that the recorder gives them.
fn fill(machine: &Machine, profile: &str, actions: u64) {
    let (now, mut lines) = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs(), String::new());
    let folder = machine.home(profile).join("bot-desktop/timeline");
    for at in (1..=actions).rev().map(|number| now - number * 8) {
        let picture = format!("{at}000.jpg");
        writeln!(
            lines,
            "{}",
            json!({"version": 1, "at": at, "actor": "agent", "kind": "click", "point": [7, 4]})
        )
        .unwrap();
        writeln!(
            lines,
            "{}",
            json!({"version": 1, "at": at + 1, "actor": "system", "kind": "picture", "picture": picture})
        )
        .unwrap();
        machine.write(folder.join("pictures").join(picture), "");
        if lines.len() >= 64 << 10 {
            machine.write(folder.join(format!("{}000.jsonl", at + 1)), std::mem::take(&mut lines));
        }
    }
    machine.write(folder.join("current.jsonl"), lines);
}
